package move

import (
	"time"

	"github.com/bulkhead-scheduler/bulkhead/internal/apis/podmove"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
)

const (
	// A namespace is slow while one of its moves has run for slowAfter, and failing for failingSpan after one was given up.
	slowAfter   = 30 * time.Second
	failingSpan = 15 * time.Minute
)

// trouble orders namespaces: moves are chosen first in those that have least.
type trouble int

const (
	slow trouble = iota + 1
	failing
)

// slots shares out rebalance.maxMoves.
type slots struct {
	limit int
	// taken counts the moves that hold a slot, and drains those of them that are for Drain.
	taken, drains                  int
	byNamespace, drainsByNamespace map[string]int
	trouble                        map[string]trouble
	// isAskingForNode says that a move waits for an autoscaler's node. That can take minutes, so the move holds no slot.
	isAskingForNode bool
}

func newSlots(s *cluster.Snapshot) *slots {
	all := &slots{limit: s.Policy.MaxMoves(), byNamespace: map[string]int{}, drainsByNamespace: map[string]int{}, trouble: map[string]trouble{}}
	for _, m := range s.Moves {
		if m.Spec.Reason == podmove.Eviction {
			continue // the evictor sets the pace of these
		}
		if holdsSlot(m) && s.Now.Before(slotEnd(m)) && asksForNode(m) && m.Status.To == "" {
			all.isAskingForNode = true
		} else if holdsSlot(m) && s.Now.Before(slotEnd(m)) {
			all.take(Problem{Workload: cluster.WorkloadOfMove(m), Reason: m.Spec.Reason})
		}
		hasFailed := IsFailure(m.Status.Cause) || IsRefusal(m.Status.Cause)
		switch {
		case hasFailed && (m.Status.EndTime == nil || s.Now.Sub(m.Status.EndTime.Time) < failingSpan):
			all.trouble[m.Namespace] = failing
		case m.IsRunning() && s.Now.Sub(m.CreationTimestamp.Time) > slowAfter:
			all.trouble[m.Namespace] = max(all.trouble[m.Namespace], slow)
		}
	}
	return all
}

// holdsSlot is false for a move that has been given up, since an admission rule can refuse its undo for ever. It is also
// false for a recovered move, since anyone who can create a pod can cause one.
func holdsSlot(m *podmove.PodMove) bool {
	return m.IsRunning() && m.Status.Cause == "" && !m.Spec.Recovered
}

// slotEnd is when a move that still runs gives up its slot. A workload's minReadySeconds has no upper limit.
func slotEnd(m *podmove.PodMove) time.Time {
	return m.CreationTimestamp.Add(maxProgressDeadline)
}

// hasFree reports whether a move may start. A drain waits only for other drains, and a failing namespace gets half the slots at most.
func (s *slots) hasFree(p Problem) bool {
	namespace := p.Workload.Namespace
	taken, own := s.taken, s.byNamespace[namespace]
	if p.Reason == v1alpha1.MoveDrain {
		taken, own = s.drains, s.drainsByNamespace[namespace]
	}
	return taken < s.limit && (s.trouble[namespace] != failing || own < max(s.limit/2, 1))
}

func (s *slots) take(p Problem) {
	s.taken++
	s.byNamespace[p.Workload.Namespace]++
	if p.Reason == v1alpha1.MoveDrain {
		s.drains++
		s.drainsByNamespace[p.Workload.Namespace]++
	}
}
