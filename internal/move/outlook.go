package move

import (
	"slices"
	"time"

	"github.com/bulkhead-scheduler/bulkhead/internal/apis/podmove"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
)

// statusLag is how long a move still counts as under way once it has ended and its old pod has gone. Until then the
// status of a PodDisruptionBudget or a quota can lag, so that the next move would seem blocked for good.
const statusLag = 3 * time.Second

// MovesOff is counted in an Outlook for the pods that a controller without the right to move them would move.
const MovesOff BlockReason = "MovesOff"

// Outlook says whether the cluster has settled.
type Outlook struct {
	// IsMoving says that a move is under way or about to start.
	IsMoving bool
	// Waiting counts the pods that will move by themselves later, and NeedHelp the pods that will not. Both go by each pod's first reason.
	Waiting, NeedHelp map[BlockReason]int
	// Again is when time alone may change the outlook, or zero.
	Again time.Time
}

// OutlookOf sums up a round. If carriesOut is false, the round's moves will not be made.
func OutlookOf(s *cluster.Snapshot, round *Round, carriesOut bool) Outlook {
	o := Outlook{IsMoving: carriesOut && len(round.Moves) > 0, Waiting: map[BlockReason]int{}, NeedHelp: map[BlockReason]int{}}
	if !carriesOut && len(round.Moves) > 0 {
		o.Waiting[MovesOff] = len(round.Moves)
	}
	for _, m := range s.Moves {
		if until := quietAt(s, m); m.IsRunning() || until.After(s.Now) {
			o.IsMoving = true
			o.lookAgainAt(s, until)
		}
		if holdsSlot(m) {
			o.lookAgainAt(s, slotEnd(m))
		}
	}
	for i := range round.Blocked {
		b := &round.Blocked[i]
		for _, block := range b.Blocks {
			o.lookAgainAt(s, block.Until)
		}
		if lasting := slices.IndexFunc(b.Blocks, func(block Block) bool { return !block.IsTransient }); lasting >= 0 {
			o.NeedHelp[b.Blocks[lasting].Reason] += b.Pods
		} else {
			o.Waiting[b.Blocks[0].Reason] += b.Pods
		}
	}
	return o
}

// quietAt returns from when an ended move can no longer make way for another. Its old pod has its room until it has
// stopped. A pod that is stuck terminating counts for its grace period only.
func quietAt(s *cluster.Snapshot, m *podmove.PodMove) time.Time {
	if m.Status.EndTime == nil {
		return time.Time{}
	}
	for _, pod := range s.PodsOn(m.Spec.From) {
		if pod.UID == m.Spec.Pod.UID && cluster.IsTerminating(pod) {
			return pod.DeletionTimestamp.Add(statusLag)
		}
	}
	return m.Status.EndTime.Add(statusLag)
}

func (o *Outlook) lookAgainAt(s *cluster.Snapshot, at time.Time) {
	if at.After(s.Now) && (o.Again.IsZero() || at.Before(o.Again)) {
		o.Again = at
	}
}
