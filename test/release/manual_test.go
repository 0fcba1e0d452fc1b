//go:build release

package release

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/bulkhead-scheduler/bulkhead/internal/lab/observe"
	"github.com/bulkhead-scheduler/bulkhead/internal/lab/scenario"
)

// pages are followed by a new user. testdata/NAME.sh has what the page leaves to its reader: the shell function "before"
// prepares the cluster, and the function "after" checks that the page has kept its promise.
var pages = map[string]string{
	"readme":            "README.md",
	"adopt":             "docs/guides/adopt.md",
	"node-pool-upgrade": "docs/guides/node-pool-upgrade.md",
	"karpenter":         "docs/guides/karpenter.md",
	"spot":              "docs/guides/spot.md",
	"dedicated-pool":    "docs/guides/dedicated-pool.md",
	"gitops":            "docs/guides/gitops.md",
	"way-back":          "docs/guides/way-back.md",
}

var (
	codeBlock = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```")
	fileName  = regexp.MustCompile(`^# (\S+\.yaml)\n`)
	prompt    = regexp.MustCompile(`(?m)^\$ (.*)$`)

	hasFindings = regexp.MustCompile(`^kubectl bulkhead (audit|preflight)`)
)

// scriptOf returns a page's commands. A YAML block that begins with a file's name is saved as that file.
func scriptOf(page string) string {
	var script strings.Builder
	for _, block := range codeBlock.FindAllStringSubmatch(page, -1) {
		language, text := block[1], block[2]
		switch name := fileName.FindStringSubmatch(text); {
		case language == "sh" && !strings.HasPrefix(text, "make "):
			script.WriteString(text)
		case language == "yaml" && name != nil:
			fmt.Fprintf(&script, "cat >%s <<'EOF'\n%sEOF\n", name[1], text)
		case language == "console":
			for _, command := range prompt.FindAllStringSubmatch(text, -1) {
				if hasFindings.MatchString(command[1]) {
					command[1] += " || test $? = 1" // findings are no failure
				}
				fmt.Fprintln(&script, command[1])
			}
		}
	}
	return script.String()
}

// startLab plays a scenario with the released lab, and returns the kubeconfig of its cluster.
func (s *site) startLab(t *testing.T, args ...string) string {
	lab := exec.CommandContext(t.Context(), s.programs+"/bulkhead-lab", append([]string{"run", "--keep", "--timeout=3m"}, args...)...)
	lab.Cancel = func() error { return lab.Process.Signal(os.Interrupt) }
	output, err := lab.StdoutPipe()
	must(t, err)
	lab.Stderr = lab.Stdout
	must(t, lab.Start())
	t.Cleanup(func() { _ = lab.Wait() }) // it exits with 130 once it is interrupted

	var seen strings.Builder
	for lines := bufio.NewScanner(io.TeeReader(output, &seen)); lines.Scan(); {
		if _, path, found := strings.Cut(lines.Text(), "export KUBECONFIG="); found && strings.Contains(seen.String(), " passed in ") {
			return path
		} else if found {
			break
		}
	}
	t.Fatalf("the lab did not start:\n%s", &seen)
	return ""
}

func watchShop(t *testing.T, kubeconfig string) *observe.Readiness {
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	must(t, err)
	client, err := kubernetes.NewForConfig(config)
	must(t, err)
	readiness, err := observe.WatchReadiness(t.Context(), client, &scenario.KeepReady{Pods: scenario.Pods{Namespace: "shop"}}, nil)
	must(t, err)
	return readiness
}

func (s *site) followManual(t *testing.T) {
	if guides, _ := filepath.Glob(s.root + "/docs/guides/*.md"); len(guides) != len(pages)-1 {
		t.Errorf("the guides are %v, and this test follows %v", guides, pages)
	}
	toLoopback := strings.NewReplacer("https://github.com", s.URL, "ghcr.io", s.host())
	for name, page := range pages {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			start := []string{"sample-cluster"}
			if name == "karpenter" {
				start = []string{"--karpenter=../../bin/tools/karpenter", "--karpenter-crds=../../bin/tools/karpenter-crds.yaml", "testdata/karpenter.yaml"}
			}
			kubeconfig := s.startLab(t, start...)
			readiness := watchShop(t, kubeconfig)

			home := t.TempDir()
			path := s.root + "/bin/tools:" + os.Getenv("PATH") // Helm is among the tools
			if name != "readme" {
				path = s.programs + ":" + path // the README says how to get the plugin
			}
			env := append([]string{"HOME=" + home, "KUBECONFIG=" + kubeconfig, "PATH=" + path, "VERSION=" + s.version}, s.env...)
			script := read(t, "testdata/common.sh") + read(t, "testdata", name+".sh") + "before\nset -x\n" + scriptOf(read(t, s.root, page)) + "after\n"
			t.Log(shell(t, home, env, toLoopback.Replace(script)))
			_, err := readiness.Check()
			must(t, err)
		})
	}
}
