package integration

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bulkhead-scheduler/bulkhead/internal/lab/bench"
)

func runBench(t *testing.T, args ...string) (stdout []byte, err error) {
	var out bytes.Buffer
	cmd := bench.NewCommand()
	cmd.SetArgs(append([]string{"--nodes=30", "--pods=60", "--repeats=1"}, args...))
	cmd.SetOut(&out)
	cmd.SetErr(t.Output())
	err = cmd.ExecuteContext(t.Context())
	return out.Bytes(), err
}

// Bulkhead's pods carry no rules here, so it has no violations only if it enforces the policy.
func TestBenchMeasuresEveryScheduler(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	chart := filepath.Join(dir, "chart.svg")
	// The kernel counts CPU time in ticks of 10 ms, so fewer pods could take none.
	stdout, err := runBench(t, "--pods=150", "--daemonsets=1", "--profile-dir="+dir, "--chart="+chart, "-o", "json")
	if err != nil {
		t.Fatal(err)
	}
	// Not bench.Report: these names are what users' scripts read.
	var report struct {
		Results []struct {
			Scheduler     string  `json:"scheduler"`
			Workload      string  `json:"workload"`
			Nodes         int     `json:"nodes"`
			PodsPerSecond float64 `json:"podsPerSecond"`
			CPUMsPerPod   float64 `json:"cpuMsPerPod"`
			PeakMemoryMiB float64 `json:"peakMemoryMiB"`
			Violations    *int    `json:"violations"`
		} `json:"results"`
	}
	if err := json.Unmarshal(stdout, &report); err != nil {
		t.Fatal(err)
	}
	want := []string{"bulkhead", "bulkhead-stock-sampling", "default-scheduler", "default-scheduler-tuned"}
	if len(report.Results) != len(want) {
		t.Fatalf("want results for %v, got:\n%s", want, stdout)
	}
	image, err := os.ReadFile(chart)
	if err != nil {
		t.Fatal(err)
	}
	for i, r := range report.Results {
		if r.Scheduler != want[i] || r.Workload != "required" || r.Nodes != 30 || r.Violations == nil || *r.Violations != 0 ||
			r.PodsPerSecond <= 0 || r.CPUMsPerPod <= 0 || r.PeakMemoryMiB < 10 {
			t.Errorf("result %d should be a clean run of %s:\n%s", i, want[i], stdout)
		}
		if !bytes.Contains(image, []byte(">"+want[i]+"<")) {
			t.Errorf("the chart lacks %s", want[i])
		}
		if err := checkCPUProfile(filepath.Join(dir, fmt.Sprintf("required.%s.1.pprof", want[i]))); err != nil {
			t.Error(err)
		}
	}
}

func TestBenchPlaysTheUntidyWorkloads(t *testing.T) {
	t.Parallel()
	// Each pair of a scheduler and a workload starts a cluster. floor decides nothing, so one workload is enough for it.
	for scheduler, workloads := range map[string][]string{"bulkhead": {"large-pods", "backlog", "overflow", "preemption", "usage"}, "floor": {"overflow", "preemption"}} {
		stdout, err := runBench(t, "--nodes=150", "--pods=30", "--rate=100", "--scheduler="+scheduler, "--workload="+strings.Join(workloads, ","), "--chart=", "-o", "json")
		want := len(workloads)
		if scheduler == "floor" {
			want-- // floor does not preempt
		}
		var report bench.Report
		if err := errors.Join(err, json.Unmarshal(stdout, &report)); err != nil || len(report.Results) != want {
			t.Fatalf("%v:\n%s", err, stdout)
		}
		for _, r := range report.Results {
			if r.WrongGroup > 0 || r.Workload == "preemption" && r.OvercommittedNodes > 0 || r.BindP50Ms <= 0 || r.BindP99Ms < r.BindP50Ms {
				t.Errorf("%+v", r)
			}
		}
	}
}

// checkCPUProfile asks for no sample. A run this small takes few of the profiler's ticks, and so may have none in the scheduler's code.
func checkCPUProfile(path string) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	unzipped, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return err
	}
	if data, err = io.ReadAll(unzipped); err == nil && !bytes.Contains(data, []byte("nanoseconds")) {
		return fmt.Errorf("%s is no profile of CPU time", path)
	}
	return err
}

func TestBenchShowsWhyASchedulerEnded(t *testing.T) {
	t.Parallel()
	binary := filepath.Join(t.TempDir(), "scheduler")
	if err := os.WriteFile(binary, []byte("#!/bin/sh\necho unknown flag\nexit 2\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	if _, err := runBench(t, "--scheduler=broken="+binary, "--chart="); err == nil || !strings.Contains(err.Error(), "unknown flag") {
		t.Errorf("the error is %v, and should have the scheduler's last words", err)
	}
}
