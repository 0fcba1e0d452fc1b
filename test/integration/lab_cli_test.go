package integration

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/shirou/gopsutil/v4/process"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/bulkhead-scheduler/bulkhead/internal/lab/embedded"
	"github.com/bulkhead-scheduler/bulkhead/internal/lab/labtest"
	"github.com/bulkhead-scheduler/bulkhead/internal/lab/poll"
)

func TestLabScripts(t *testing.T) {
	t.Parallel()
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata/lab",
		RequireExplicitExec: true,
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			// exits CODE ARGS... runs bulkhead-lab, and checks its exit code and that it left no file behind.
			"exits": func(ts *testscript.TestScript, _ bool, args []string) {
				code := 0
				err := ts.Exec("bulkhead-lab", args[1:]...)
				if exit, ok := errors.AsType[*exec.ExitError](err); ok {
					code = exit.ExitCode()
				} else {
					ts.Check(err)
				}
				if strconv.Itoa(code) != args[0] {
					ts.Fatalf("exit code %d, want %s", code, args[0])
				}
				if files, err := os.ReadDir(ts.Getenv("TMPDIR")); err != nil || len(files) > 0 {
					ts.Fatalf("left behind: %v, %v", files, err)
				}
			},
		},
	})
}

// labProcess is bulkhead-lab in the background, with a temporary directory of its own.
type labProcess struct {
	*exec.Cmd
	t            *testing.T
	tmp, logFile string
}

func startLab(t *testing.T, args ...string) *labProcess {
	t.Helper()
	// The directory is too deep for a socket's path.
	lab := &labProcess{Cmd: exec.Command("bulkhead-lab", args...), t: t, tmp: filepath.Join(t.TempDir(), strings.Repeat("deep", 30))}
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	if err = errors.Join(err, os.Mkdir(lab.tmp, 0o700)); err != nil {
		t.Fatal(err)
	}
	lab.Env, lab.Stdout, lab.Stderr, lab.logFile = append(os.Environ(), "TMPDIR="+lab.tmp), log, log, log.Name()
	if err := errors.Join(lab.Start(), log.Close()); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = lab.Process.Kill()
		_ = lab.Wait()
	})
	return lab
}

func (l *labProcess) log() string {
	data, _ := os.ReadFile(l.logFile)
	return string(data)
}

func (l *labProcess) until(what string, done func() bool) {
	l.t.Helper()
	if poll.Until(l.t.Context(), 2*labtest.Patience, func(context.Context) error { return poll.Unless(done()) }) != nil {
		l.t.Fatalf("no %s; the lab printed:\n%s", what, l.log())
	}
}

func (l *labProcess) untilPrinted(text string) {
	l.t.Helper()
	l.until(strconv.Quote(text), func() bool { return strings.Contains(l.log(), text) })
}

// children finds the components by the directory in their arguments, which also works once they are orphans.
func (l *labProcess) children() []*process.Process {
	all, err := process.Processes()
	if err != nil {
		l.t.Fatal(err)
	}
	return slices.DeleteFunc(all, func(p *process.Process) bool {
		command, _ := p.Cmdline()
		return !strings.Contains(command, l.tmp)
	})
}

func (l *labProcess) clean() bool {
	files, err := os.ReadDir(l.tmp)
	return err == nil && len(files) == 0 && len(l.children()) == 0
}

func (l *labProcess) stop(signal syscall.Signal, wantCode int) {
	l.t.Helper()
	if len(l.children()) == 0 {
		l.t.Fatal("the lab has no children to clean up")
	}
	if err := l.Process.Signal(signal); err != nil {
		l.t.Fatal(err)
	}
	l.ended(wantCode)
}

func (l *labProcess) ended(wantCode int) {
	l.t.Helper()
	_ = l.Wait()
	if code := l.ProcessState.ExitCode(); code != wantCode {
		l.t.Errorf("exit code %d, want %d:\n%s", code, wantCode, l.log())
	}
	if wantCode < 0 {
		l.until("clean-up by the orphans", l.clean)
	} else if !l.clean() {
		l.t.Error("the lab left a process or file behind")
	}
}

func TestLabUp(t *testing.T) {
	t.Parallel()
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	lab := startLab(t, "up", "--kubeconfig", kubeconfig)
	lab.until("kubeconfig", func() bool { _, err := os.Stat(kubeconfig); return err == nil })

	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	if err != nil {
		t.Fatal(err)
	}
	core := kubernetes.NewForConfigOrDie(config).CoreV1()
	if _, err := core.Nodes().Create(t.Context(), labtest.Node("only", "1", ""), metav1.CreateOptions{}); err != nil {
		t.Fatal(err)
	}
	wantPlaced := func(name string) {
		if _, err := core.Pods("default").Create(t.Context(), labtest.Pod("default", name, "100m", ""), metav1.CreateOptions{}); err != nil {
			t.Fatal(err)
		}
		lab.until("running pod", func() bool {
			pod, err := core.Pods("default").Get(t.Context(), name, metav1.GetOptions{})
			return err == nil && pod.Status.Phase == "Running"
		})
	}
	release := func(args ...string) {
		if _, err := helm(t, append(args, "--namespace="+embedded.BulkheadNamespace, "--kubeconfig="+kubeconfig)...); err != nil {
			t.Fatal(err)
		}
	}
	wantPlaced("first")

	chart := copyChart(t)
	release("install", "bulkhead", chart)
	release("uninstall", "bulkhead")
	lab.untilPrinted("bulkhead-scheduler has ended")
	lab.untilPrinted("bulkhead-controller has ended")
	release("install", "bulkhead", chart)
	lab.untilPrinted("bulkhead-controller runs again")
	wantPlaced("second")

	lab.stop(syscall.SIGTERM, 0)
	if _, err := os.Stat(kubeconfig); !os.IsNotExist(err) {
		t.Error("the kubeconfig outlived its cluster")
	}
}

func TestLabLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	t.Run("interrupted while starting", func(t *testing.T) {
		t.Parallel()
		lab := startLab(t, "run", "separation")
		lab.until("API server", func() bool { return len(lab.children()) >= 2 })
		lab.stop(syscall.SIGINT, 130)
	})
	t.Run("interrupted while keeping", func(t *testing.T) {
		t.Parallel()
		lab := startLab(t, "run", "--keep", "--timeout", labtest.Patience.String(), "spread-within-group")
		lab.untilPrinted("export KUBECONFIG=")
		lab.stop(syscall.SIGINT, 0)
	})
	t.Run("killed", func(t *testing.T) {
		t.Parallel()
		lab := startLab(t, "run", "--keep", "separation")
		lab.untilPrinted("set up the cluster")
		lab.stop(syscall.SIGKILL, -1)
	})
	t.Run("a component dies", func(t *testing.T) {
		t.Parallel()
		lab := startLab(t, "up", "--kubeconfig", filepath.Join(t.TempDir(), "kubeconfig"))
		lab.untilPrinted("Ready in")
		children := lab.children()
		etcd := slices.IndexFunc(children, func(p *process.Process) bool {
			command, _ := p.Cmdline()
			return strings.HasPrefix(command, embedded.ProcessPrefix+embedded.EtcdProgram)
		})
		if err := children[etcd].Kill(); err != nil {
			t.Fatal(err)
		}
		lab.ended(3)
		lab.untilPrinted("ended (signal: killed)")
	})
}
