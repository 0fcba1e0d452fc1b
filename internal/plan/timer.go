package plan

import (
	"maps"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
)

const (
	// minHeat is how long a node must have been hot, whatever after says. It is timed by the readings, so it takes two or more.
	minHeat = 30 * time.Second
	// drainDelay lets kubectl drain list the pods of the node that it has just cordoned. It refuses to begin if one is moving.
	drainDelay = 2 * time.Second
	// stayAfterLoad is how long the successor of a move for Load is safe from another.
	stayAfterLoad = 30 * time.Minute
)

// Timer remembers, from one round to the next, how long faults have lasted. Its zero value is ready.
type Timer struct {
	since, before map[faultKey]time.Time
	// relieved has the workloads whose pods have lately been moved for Load. Those created since the first such move stay.
	relieved map[cluster.Workload]span
}

type span struct{ first, last time.Time }

type faultKey struct {
	workload cluster.Workload
	reason   v1alpha1.MoveReason
	pod      types.UID
}

// BeginRound forgets the faults that the last round did not ask about.
func (t *Timer) BeginRound(now time.Time) {
	t.since, t.before = map[faultKey]time.Time{}, t.since
	maps.DeleteFunc(t.relieved, func(_ cluster.Workload, moves span) bool { return now.Sub(moves.last) > stayAfterLoad })
}

// Due reports whether the fault has lasted long enough. If it has not, again is when it will have, or zero if that is up to a later reading.
func (t *Timer) Due(s *cluster.Snapshot, fault Fault) (isDue bool, again time.Time) {
	key, now, after := faultKey{workload: fault.Workload, reason: fault.Reason}, s.Now, fault.Group.Rebalance.After
	switch {
	case fault.Hot != nil:
		key.pod, after = fault.Hot.UID, max(after, minHeat)
		_, now = s.Usage.Node(fault.Hot.Spec.NodeName)
	case fault.Reason == v1alpha1.MoveDrain:
		after = drainDelay
	case fault.Reason == v1alpha1.MoveAgentRoom:
		after = 0
	}
	if t.since[key] = t.before[key]; t.since[key].IsZero() {
		t.since[key] = now
	}
	due := t.since[key].Add(after)
	if fault.Hot == nil {
		return !due.After(now), due
	}
	moves, wasRelieved := t.relieved[fault.Workload]
	return !due.After(now) && (!wasRelieved || fault.Hot.CreationTimestamp.Time.Before(moves.first)), time.Time{}
}

// Began notes a move.
func (t *Timer) Began(now time.Time, step Step) {
	if step.Reason != v1alpha1.MoveLoad {
		return
	}
	if t.relieved == nil {
		t.relieved = map[cluster.Workload]span{}
	}
	moves, ok := t.relieved[step.Workload]
	if !ok {
		moves.first = now.Add(-5 * time.Second) // the API server's clock gives the successor its age
	}
	t.relieved[step.Workload] = span{moves.first, now}
}
