package bench

import (
	"context"
	"io"
	"strings"
	"testing"
)

// The context has ended, so that flags which wrongly pass cannot start a cluster.
func TestBadFlagsAreRefusedBeforeAnyWork(t *testing.T) {
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	for flags, want := range map[string]string{
		"--nodes 29":                             "--nodes is 29, and must be from 30 to 5000",
		"--nodes 1000000000":                     "--nodes is 1000000000",
		"--pods 0":                               "--pods is 0",
		"--repeats -1":                           "--repeats is -1",
		"--daemonsets 41":                        "--daemonsets is 41",
		"--nodes 30 --pods 100 --workload all":   "workload full has room for 80 pods on 30 nodes",
		"--workload nope":                        `no workload is named "nope"`,
		"--workload all,plain":                   `workload "plain" is named twice`,
		"--workload=":                            "at least one scheduler and one workload",
		"--scheduler nope":                       `no scheduler is named "nope"`,
		"--scheduler bulkhead,bulkhead":          `scheduler "bulkhead" is named twice`,
		"--scheduler bulkhead=./other":           "is built in",
		"--scheduler mine=":                      "no path",
		"--scheduler mine=./absent":              `scheduler mine: exec: "./absent"`,
		"--scheduler ../up=./absent":             "a name is lower-case letters",
		"-o yaml":                                "must be table or json",
		"--chart chart.png":                      "must end in .svg",
		"--chart absent/chart.svg":               "--chart: open absent",
		"--profile-dir command_test.go/profiles": "--profile-dir: mkdir command_test.go",
	} {
		cmd := NewCommand()
		cmd.SetArgs(strings.Fields(flags))
		cmd.SetOut(io.Discard)
		cmd.SetErr(io.Discard)
		if err := cmd.ExecuteContext(ended); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: error is %v, want one with %q", flags, err, want)
		}
	}
}

func TestOnlyBulkheadsViolationsFailTheRun(t *testing.T) {
	for scheduler, fails := range map[string]bool{"bulkhead": true, "bulkhead-stock-sampling": true, baseline: false} {
		report := &Report{Results: []Result{{Scheduler: scheduler, Quality: Quality{Violations: 1}}}}
		if err := verdict(Schedulers(), report); (err != nil) != fails {
			t.Errorf("a violation by %s gave the error %v", scheduler, err)
		}
	}
}
