package preflight

import (
	"slices"

	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/drain"
	"github.com/bulkhead-scheduler/bulkhead/internal/seq"
	"github.com/bulkhead-scheduler/bulkhead/internal/simulate"
)

// course is what Bulkhead does about an eviction. The zero value lets the eviction pass.
type course struct {
	startsFirst, takesTurns bool
}

// courseKey has only the app in an estimate, which asks about one replica for all.
type courseKey struct {
	app     *app
	replica *replica
}

func (t *trial) isHeld(pod *v1.Pod) bool {
	hold, _ := drain.HoldOf(t.view, pod)
	return t.holdsWork && hold > 0
}

// courseOf asks the webhook's code, and then the leader's.
func (t *trial) courseOf(r *replica) course {
	if r.state != ready || t.haveHoldsEnded || !t.isHeld(r.Pod) {
		return course{}
	}
	isExact := !r.hasLeft && t.affords(r)
	key := courseKey{app: r.app}
	if !t.isRough || isExact {
		key.replica = r
	}
	c, isKnown := t.courses[key]
	if !isKnown {
		c = t.askDrain(r, isExact)
		t.courses[key] = c
	}
	// A replacement that is evicted again has come back to a cordoned node, and so would its own successor.
	c.startsFirst = c.startsFirst && !r.hasLeft
	return c
}

func (t *trial) askDrain(r *replica, isExact bool) course {
	request := drain.AnswerTo(t.view, r.Pod, metav1.DeleteOptions{}).Move
	if request == nil {
		return course{}
	}
	c := course{takesTurns: drain.TakesTurns(t.view, r.Pod, request), startsFirst: drain.AwaitsVerdict(t.view, request) != nil}
	if c.startsFirst && isExact {
		t.sim.Suppose(func() { c.startsFirst = drain.NewJudge(t.sim).Decide(request, r.Pod).Start != nil })
	}
	return c
}

// evict reports whether the replica's pod has gone. Unless mayWait is set, no new pod becomes Ready for that.
func (t *trial) evict(r *replica, mayWait bool) bool {
	if !mayWait && !t.budgetAdmits(r) {
		return false // the leader too lets such a pod wait, so that its successor does not take the others' room
	}
	c := t.courseOf(r)
	if c.startsFirst && !t.doubled.Has(r) && r.sharesBudget() && !t.awaitBudget(r) {
		return false // the leader starts no successor while a shared budget is used up
	}
	if c.startsFirst || t.doubled.Has(r) { // a move whose successor is Ready outlasts the hold
		return t.startFirst(r)
	}
	for c.takesTurns && r.app.ready < r.app.size {
		if !mayWait || !t.startOneOf(r.app.replicas, nil) {
			return false
		}
	}
	if !t.awaitBudget(r) {
		return false
	}
	t.stop(r, "")
	return true
}

// startFirst reports whether a successor has become Ready beside the replica's pod, and that pod has then gone.
func (t *trial) startFirst(r *replica) bool {
	if !t.doubled.Has(r) && len(t.doubled) > 0 && len(seq.Filter(r.app.replicas, t.doubled.Has)) >= r.app.owner.MaxSurge {
		return false
	}
	t.schedule()
	var node *v1.Node
	t.sim.Suppose(func() {
		t.sim.MarkMoving(r.Current)
		node = t.findNode(r, nil).node
	})
	if node == nil {
		t.unplaced.Insert(r)
		return false
	}
	t.unplaced.Delete(r)
	if !t.doubled.Has(r) {
		t.doubled.Insert(r)
		t.countHealthy(r, 1)
		// The eviction of another workload's pod may be the first to use what the successor adds to a shared budget.
		if r.sharesBudget() && t.random.IntN(2) == 0 {
			return false
		}
	}
	if !t.awaitBudget(r) {
		return false
	}
	t.undouble(r)
	t.sim.Stop(r.Replica)
	t.bind(r, node)
	simulate.Set(t.sim, &r.hasLeft, true)
	t.found.startedFirst.Insert(r)
	return true
}

// undouble leaves the replica with one pod in its budgets' counts.
func (t *trial) undouble(r *replica) {
	if t.doubled.Has(r) {
		t.doubled.Delete(r)
		t.countHealthy(r, -1)
	}
}

// sharesBudget reports whether the replica's budget also covers another workload's pod that has yet to be evicted.
func (r *replica) sharesBudget() bool {
	return len(r.budgets) > 0 && slices.ContainsFunc(r.budgets[0].replicas, func(other *replica) bool {
		return other.app != r.app && other.state == ready && !other.hasLeft && other.origin != nil && other.origin.Spec.Unschedulable
	})
}

// awaitBudget lets pods become Ready until the replica's budget admits its eviction, and reports whether the budget does.
func (t *trial) awaitBudget(r *replica) bool {
	for !t.budgetAdmits(r) {
		// It is worst for a workload if its own pods are the slowest of those that share the budget.
		if len(r.budgets) > 1 || !t.startOneOf(r.budgets[0].replicas, r.app) {
			return false
		}
	}
	return true
}

// budgetAdmits decides as the API server's eviction subresource does.
func (t *trial) budgetAdmits(r *replica) bool {
	if len(r.budgets) == 0 || r.Current.Status.Phase == v1.PodPending {
		return true
	}
	if len(r.budgets) > 1 {
		return false
	}
	b := r.budgets[0]
	isMet := b.Status.CurrentHealthy >= b.Status.DesiredHealthy && b.Status.DesiredHealthy > 0
	alwaysAllows := ptr.Deref(b.Spec.UnhealthyPodEvictionPolicy, "") == policyv1.AlwaysAllow
	return b.Status.DisruptionsAllowed > 0 || r.state != ready && (alwaysAllows || isMet)
}

// startOneOf makes one of the replicas Ready, and reports whether any could become so. Those of the slowest app come last.
func (t *trial) startOneOf(replicas []*replica, slowest *app) bool {
	t.schedule()
	i := slices.IndexFunc(replicas, func(r *replica) bool { return r.app != slowest && r.canStart() })
	if i < 0 {
		i = slices.IndexFunc(replicas, (*replica).canStart)
	}
	if i >= 0 {
		t.start(replicas[i])
	}
	return i >= 0
}

func (r *replica) canStart() bool {
	keepsDisk := func(peer *replica) bool { return !peer.hasLeft && peer.origin != nil && peer.origin != r.Node }
	return r.state == starting && (!r.app.sharesDisk || !slices.ContainsFunc(r.app.replicas, keepsDisk))
}

func (t *trial) start(r *replica) {
	t.setState(r, ready)
	if r.app.isOrdered {
		t.recreate(r)
	}
}

// recreate is the workload's controller, after the replica has stopped or started.
func (t *trial) recreate(r *replica) {
	if r.app.isOrdered {
		first := slices.IndexFunc(r.app.replicas, func(member *replica) bool { return member.state != ready })
		if first < 0 {
			return
		}
		r = r.app.replicas[first]
	}
	if r.state == absent && r.isReplaced() && t.exceededQuota(r) == "" {
		t.setState(r, pending)
		t.queue = append(t.queue, r)
	}
}

// isReplaced is false of the old pod of a move, whose successor exists already.
func (r *replica) isReplaced() bool {
	return r.app.owner.Reference != nil && !cluster.IsMoving(r.Pod) && !r.app.failsAfter(1)
}
