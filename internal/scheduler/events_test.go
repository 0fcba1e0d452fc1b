package scheduler

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	v1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	"k8s.io/client-go/tools/events"
	st "k8s.io/kubernetes/pkg/scheduler/testing"
)

// stuckSink keeps the counts of the Events about the pod "stuck", by name.
type stuckSink struct {
	events.EventSink
	down atomic.Bool

	mu     sync.Mutex
	counts map[string]int32
}

func (s *stuckSink) Create(_ context.Context, event *eventsv1.Event) (*eventsv1.Event, error) {
	if event.Regarding.Name != "stuck" {
		return event, nil
	}
	if s.down.Load() {
		return nil, errors.New("connection refused")
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.counts[event.Name] = 1
	if event.Series != nil {
		s.counts[event.Name] = event.Series.Count
	}
	return event, nil
}

func (s *stuckSink) Patch(ctx context.Context, event *eventsv1.Event, _ []byte) (*eventsv1.Event, error) {
	return s.Create(ctx, event)
}

func (s *stuckSink) written() (objects int, occurrences int32) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, count := range s.counts {
		occurrences += count
	}
	return len(s.counts), occurrences
}

// inFakeTime runs a test in which sleeping takes no time.
func inFakeTime(t *testing.T, test func(t *testing.T, sink *stuckSink, send func(pod string))) {
	synctest.Test(t, func(t *testing.T) {
		sink, broadcaster := &stuckSink{counts: map[string]int32{}}, &renewingBroadcaster{}
		if err := broadcaster.start(t.Context(), sink); err != nil {
			t.Fatal(err)
		}
		synctest.Wait()
		test(t, sink, func(pod string) {
			broadcaster.recorder("bulkhead").Eventf(st.MakePod().Name(pod).Obj(), nil, v1.EventTypeWarning, "FailedScheduling", "Scheduling", "no room")
			synctest.Wait()
		})
	})
}

func burst(send func(pod string), size int) {
	for i := range size {
		send(fmt.Sprint("pod-", i))
	}
}

func liveHeap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // a sync.Pool takes two collections to empty
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestBurstOfEventsLeavesNothing(t *testing.T) {
	inFakeTime(t, func(t *testing.T, _ *stuckSink, send func(string)) {
		heap, goroutines := liveHeap(), runtime.NumGoroutine()
		burst(send, 50_000) // their table takes over 1 MiB when it is empty again
		time.Sleep(renewInterval + retirement)
		synctest.Wait()
		if grown := liveHeap() - heap; grown > 512<<10 {
			t.Errorf("the heap kept %d KiB", grown>>10)
		}
		if grown := runtime.NumGoroutine() - goroutines; grown > 0 {
			t.Errorf("%d goroutines stayed", grown)
		}
	})
}

func TestRenewalLosesNoEvent(t *testing.T) {
	for name, tc := range map[string]struct{ others, wantObjects int }{
		"a quiet scheduler keeps one series": {others: 100, wantObjects: 1},
		"a busy one starts a second":         {others: renewAfter, wantObjects: 2},
	} {
		t.Run(name, func(t *testing.T) {
			inFakeTime(t, func(t *testing.T, sink *stuckSink, send func(string)) {
				burst(send, tc.others)
				// The pod is turned down ten times, during an outage that spans the check.
				time.Sleep(renewInterval - 45*time.Second)
				sink.down.Store(true)
				for range 10 {
					send("stuck")
					time.Sleep(10 * time.Second)
				}
				sink.down.Store(false)
				time.Sleep(renewInterval + retirement)
				if objects, occurrences := sink.written(); objects != tc.wantObjects || occurrences != 10 {
					t.Errorf("got %d occurrences in %d Events, want 10 in %d", occurrences, objects, tc.wantObjects)
				}
			})
		})
	}
}
