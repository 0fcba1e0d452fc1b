//go:build unix

package integration

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/bulkhead-scheduler/bulkhead/internal/lab/embedded"
	"github.com/bulkhead-scheduler/bulkhead/internal/lab/labtest"
)

// BenchmarkKubectl runs the built plugin against 5,000 nodes and 50,000 pods. If RELEASED names a directory with
// the released plugin, that runs too. Filling the cluster takes minutes:
//
//	go test ./test/integration -run '^$' -bench Kubectl -benchtime 1x -timeout 30m
func BenchmarkKubectl(b *testing.B) {
	dir := b.TempDir()
	plugin, swapped := filepath.Join(dir, "kubectl-bulkhead"), filepath.Join(dir, "policy.yaml")
	if out, err := exec.CommandContext(b.Context(), "go", "build", "-ldflags=-s -w", "-o", plugin, "../../cmd/kubectl-bulkhead").CombinedOutput(); err != nil {
		b.Fatalf("%v: %s", err, out)
	}
	c := labtest.Start(b, embedded.Options{Without: embedded.Processes | embedded.Admission})
	kubeconfig := readerKubeconfig(b, c)
	fillLargeCluster(b.Context(), c)
	c.Must(os.WriteFile(swapped, fmt.Appendf(nil, largePolicy, "shop"), 0o600))

	for _, format := range []string{"yaml", "json"} {
		b.Run("snapshot-"+format, func(b *testing.B) {
			for b.Loop() {
				snapshot := measureKubectl(b, exec.CommandContext(b.Context(), plugin, "snapshot", "-o", format, "--kubeconfig", kubeconfig), "List")
				c.Must(os.WriteFile(filepath.Join(dir, format), snapshot, 0o600))
				b.ReportMetric(float64(len(snapshot))/(1<<20), "file-MiB")
			}
		})
	}
	for _, command := range []struct {
		name, want string
		args       []string
	}{
		{"status", "45000", []string{"status"}},
		{"why", "Insufficient cpu", []string{"why", "-n", "shop", "large"}},
		{"preflight-one", "Draining 1 node", []string{"preflight", "node-1000"}},
		{"preflight-all", "Replacing all 5000 nodes", []string{"preflight"}},
		{"audit", "on 5000 nodes with 50001 pods", []string{"audit"}},
		{"preview", "would not fit in infra", []string{"audit", "--policy", swapped}}, // every pod changes group
		{"plan", "nodes to infra in zone", []string{"plan", "--policy", swapped}},
		{"markdown", "shortened to fit", []string{"plan", "--policy", swapped, "-o", "markdown"}},
		{"report", "5000 nodes", []string{"report", "--policy", swapped}},
		{"status-from-yaml", "45000", []string{"status", "--snapshot", filepath.Join(dir, "yaml")}},
		{"status-from-json", "45000", []string{"status", "--snapshot", filepath.Join(dir, "json")}},
	} {
		b.Run(command.name, func(b *testing.B) {
			for b.Loop() {
				measureKubectl(b, exec.CommandContext(b.Context(), plugin, append(command.args, "--kubeconfig", kubeconfig)...), command.want)
			}
		})
		if released := os.Getenv("RELEASED"); released != "" && (command.name == "preview" || command.name == "plan") {
			b.Run(command.name+"-released", func(b *testing.B) {
				for b.Loop() {
					measureKubectl(b, exec.CommandContext(b.Context(), filepath.Join(released, "kubectl-bulkhead"), append(command.args, "--kubeconfig", kubeconfig)...), command.want)
				}
			})
		}
	}
}

func measureKubectl(b *testing.B, command *exec.Cmd, want string) []byte {
	var out, progress bytes.Buffer
	command.Stdout, command.Stderr = &out, &progress
	err := command.Run()
	if exit, ok := errors.AsType[*exec.ExitError](err); err != nil && (!ok || exit.ExitCode() != 1) {
		b.Fatalf("%v: %s", err, &progress)
	}
	isLive := !slices.Contains(command.Args, "--snapshot")
	if !strings.Contains(out.String(), want) || isLive && !strings.Contains(progress.String(), "reading pods: 47500") {
		b.Fatalf("want %q and progress, got:\n%s%.5000s", want, &progress, &out)
	}
	state := command.ProcessState
	peak := float64(state.SysUsage().(*syscall.Rusage).Maxrss) / 1024
	if runtime.GOOS == "darwin" { // in bytes there, and in KiB elsewhere
		peak /= 1024
	}
	b.ReportMetric((state.UserTime() + state.SystemTime()).Seconds(), "cpu-s")
	b.ReportMetric(peak, "peak-MiB")
	return out.Bytes()
}
