package move

import (
	v1 "k8s.io/api/core/v1"

	"github.com/bulkhead-scheduler/bulkhead/internal/apis/podmove"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/seq"
)

// These are the steps in which a held eviction differs from a planned StartFirst move. The pod is going in any case, so
// the successor needs no better node, and may be Pending until the hold ends.

func (p *progress) isHeldEviction() bool {
	return p.move.Spec.Reason == podmove.Eviction
}

// hasRoomToSurge reports whether the workload's maxSurge and the namespace's quotas allow one more pod now.
func (p *progress) hasRoomToSurge() bool {
	surging := seq.Filter(p.siblings, func(pod *v1.Pod) bool { return isDetached(pod, &p.owner) })
	return len(surging) < p.owner.MaxSurge && busyQuota(p.s, p.pod, nil) == ""
}

func (p *progress) awaitTurn() Step {
	if p.isLate() {
		return p.end(podmove.Undone, podmove.HoldExpired)
	}
	return p.wait(podmove.ForTurn, p.move.Spec.Deadline.Time)
}

func (p *progress) awaitAnySuccessor() Step {
	if len(p.successors) > 0 {
		p.noteSuccessor(p.successors[0])
	}
	undoAt := p.move.Spec.Deadline.Add(undoDelay)
	switch {
	case p.canSparePod():
		return p.act(podmove.ForEviction, Evict, p.pod)
	case p.s.Now.After(undoAt):
		return p.undo(podmove.HoldExpired)
	case len(p.successors) == 0:
		// The ReplicaSet retries a refused creation. The webhook that refused may itself be on its way to a new node.
		return p.wait(podmove.ForCreation, undoAt)
	case cluster.IsPending(p.successors[0]):
		return p.wait(podmove.ForNode, undoAt)
	}
	return p.wait(podmove.ForReadiness, undoAt)
}
