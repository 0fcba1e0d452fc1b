package choose

import (
	"cmp"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/bulkhead-scheduler/bulkhead/internal/apis/podmove"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/move"
	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
)

const (
	// minHeat is how long a node must have been hot, whatever after says. It is timed by the readings, so it takes two or more.
	minHeat = 30 * time.Second
	// stayAfterLoad is how long the successor of a move for Load is safe from another.
	stayAfterLoad = 30 * time.Minute
)

// Timer remembers, from one round to the next, how long problems have lasted. Its zero value is ready.
type Timer struct {
	since, before map[problemKey]time.Time
}

type problemKey struct {
	workload cluster.Ref
	reason   v1alpha1.MoveReason
	pod      types.UID
}

// BeginRound forgets the problems that the last round did not ask about.
func (t *Timer) BeginRound() {
	t.since, t.before = map[problemKey]time.Time{}, t.since
}

// Due reports whether the problem has lasted long enough. If it has not, again is when it will have, or zero if that is up to a later reading.
func (t *Timer) Due(s *cluster.Snapshot, problem move.Problem) (isDue bool, again time.Time) {
	key, now, after := problemKey{workload: problem.Workload, reason: problem.Reason}, s.Now, delayOf(problem)
	if problem.HotPod != nil {
		key.pod, after = problem.HotPod.UID, max(after, minHeat)
		_, now = s.Usage.Node(problem.HotPod.Spec.NodeName)
	}
	t.since[key] = cmp.Or(t.before[key], now)
	due := t.since[key].Add(after)
	if problem.HotPod == nil {
		return !due.After(now), due
	}
	return !due.After(now) && !mustStay(problem.HotPod, s.MovesOf(problem.Workload), s.Now), time.Time{}
}

// delayOf returns how long a problem must have lasted.
func delayOf(problem move.Problem) time.Duration {
	return ptr.Deref(move.ReasonNamed(problem.Reason).Delay, problem.Group.Rebalance.After)
}

// DueByStatus is Timer.Due for a command, which knows the controller's timer only by the policy's status. That has the
// first time of each group. The controller starts a move that is due, so a move that could start and has not is not due.
func DueByStatus(s *cluster.Snapshot, problem move.Problem) (isDue bool, again time.Time) {
	if problem.HotPod != nil {
		return false, time.Time{}
	}
	again = s.Now.Add(delayOf(problem)) // if the controller has yet to see the group
	for _, group := range s.PolicyStatus.Groups {
		if first := ptr.Deref(group.NextMoveDue, metav1.Time{}).Time; string(group.Name) == problem.Group.Name && first.Before(again) {
			again = first
		}
	}
	return !again.After(s.Now), again
}

// mustStay reports whether the pod may be the successor of a recent move for Load. A workload's moves for Load form a series
// while each begins within stayAfterLoad of the last. Until the series ends, every pod created since its first move stays.
func mustStay(pod *v1.Pod, moves []*podmove.PodMove, now time.Time) bool {
	var starts []time.Time
	for _, m := range moves {
		if move.ReasonOf(m).IsOfReadings {
			starts = append(starts, m.CreationTimestamp.Time)
		}
	}
	slices.SortFunc(starts, time.Time.Compare)
	next := now
	for _, start := range slices.Backward(starts) {
		if next.Sub(start) > stayAfterLoad {
			return false
		}
		if !pod.CreationTimestamp.Time.Before(start) {
			return true
		}
		next = start
	}
	return false
}
