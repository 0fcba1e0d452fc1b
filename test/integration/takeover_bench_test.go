package integration

import (
	"fmt"
	"syscall"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/bulkhead-scheduler/bulkhead/internal/lab/embedded"
	"github.com/bulkhead-scheduler/bulkhead/internal/lab/labtest"
)

// BenchmarkTakeover times the pause from a leader's SIGTERM to the standby's first binding, on 5,000 nodes with 50,000 pods.
// The standby asks for the lease every 100 ms, so nearly all of it is the comparison of its view. Filling the cluster takes minutes:
//
//	go test ./test/integration -run '^$' -bench Takeover -benchtime 3x -timeout 30m
func BenchmarkTakeover(b *testing.B) {
	c := labtest.Start(b, embedded.Options{Without: embedded.Processes | embedded.Admission})
	fillLargeCluster(b.Context(), c)
	options := embedded.SchedulerOptions{Flags: []string{"--leader-elect-retry-period=100ms"}}
	pods := 0
	placeOne := func() {
		pods++
		pod := labtest.Pod("shop", fmt.Sprint("probe-", pods), "1m", "")
		pod.Spec.Tolerations = []v1.Toleration{{Operator: v1.TolerationOpExists}} // no kubelet has made the nodes ready
		c.WaitBound(c.AddPod(pod))
	}
	leader := c.AddScheduler(options)
	placeOne()
	for b.Loop() {
		b.StopTimer()
		standby := c.AddScheduler(options)
		c.Must(leader.Signal(syscall.SIGTERM))
		b.StartTimer()
		start := time.Now()
		c.Must(leader.Wait(b.Context()))
		placeOne()
		b.Logf("paused for %v", time.Since(start).Round(time.Millisecond))
		leader = standby
	}
}
