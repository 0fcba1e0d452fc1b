package integration

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/bulkhead-scheduler/bulkhead/internal/lab/embedded"
	"github.com/bulkhead-scheduler/bulkhead/internal/lab/labtest"
	"github.com/bulkhead-scheduler/bulkhead/internal/lab/poll"
)

// BenchmarkController watches the controller and the scheduler on 5,000 nodes with 50,000 pods, in which no move is to
// be made. Filling the cluster takes minutes:
//
//	go test ./test/integration -run '^$' -bench Controller -benchtime 1x -timeout 30m
func BenchmarkController(b *testing.B) {
	c := labtest.Start(b, embedded.Options{Without: embedded.Processes | embedded.Admission})
	fillLargeCluster(b.Context(), c)
	// Without zone spread there are no deletion costs to write first, which would take a quarter of an hour.
	c.Apply(strings.NewReplacer(", zones: Required}", "}\n    rebalance: {}", ", zones: Preferred}", "}\n    rebalance: {}").Replace(fmt.Sprintf(largePolicy, "ops")))
	scheduler := c.AddScheduler(embedded.SchedulerOptions{})
	controller, err := c.StartController(b.Context())
	c.Must(err)
	const passes, passTime, cpu, memory = "bulkhead_controller_pass_seconds_count", "bulkhead_controller_pass_seconds_sum", "process_cpu_seconds_total", "process_resident_memory_bytes"
	c.WaitMetrics(controller, map[string]float64{`bulkhead_controller_running_pods{group="app"}`: 45000})
	s := &stage{c, b}
	for i := range 3 {
		done := c.WaitMetrics(controller, nil)[passes]
		s.patch("nodes/node-0", fmt.Sprintf(`{"metadata": {"labels": {"round": "%d"}}}`, i))
		c.Eventually(func(context.Context) error { return poll.Unless(c.WaitMetrics(controller, nil)[passes] > done) })
	}
	time.Sleep(10 * time.Second)

	for b.Loop() {
		// Each node reports its status every five minutes.
		const span, rate = time.Minute, 17
		before := c.WaitMetrics(controller, nil)
		for i := range rate * int(span.Seconds()) {
			s.patch(fmt.Sprintf("nodes/node-%d/status", i), fmt.Sprintf(`{"status": {"nodeInfo": {"bootID": "%d"}}}`, time.Now().UnixNano()))
			time.Sleep(time.Second / rate)
		}
		after := c.WaitMetrics(controller, nil)
		b.ReportMetric(100*(after[cpu]-before[cpu])/span.Seconds(), "idle-%core")
		b.ReportMetric(after[passes]-before[passes], "idle-passes")
		b.ReportMetric(after[passTime]/after[passes], "s/pass")
		b.ReportMetric(after[memory]/(1<<20), "controller-MiB")
		b.ReportMetric(c.WaitMetrics(scheduler, nil)[memory]/(1<<20), "scheduler-MiB")
	}
}
