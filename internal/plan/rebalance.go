package plan

import (
	"context"
	"math"
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster/taints"
	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
	"github.com/bulkhead-scheduler/bulkhead/pkg/policy"
)

// MoveReasons has each before those that it outranks.
var MoveReasons = []v1alpha1.MoveReason{
	v1alpha1.MoveDrain, v1alpha1.MoveMisplaced, v1alpha1.MoveOverflowed, v1alpha1.MoveSpread, v1alpha1.MoveAgentRoom, v1alpha1.MoveLoad,
}

// maxProofs bounds the pods that are tried for one fault.
const maxProofs = 4

// Fault is a reason to move some pod of a workload.
type Fault struct {
	Workload cluster.Workload
	Group    *policy.Group
	Reason   v1alpha1.MoveReason
	// Hot is set for Load, which is the fault of one pod on one node.
	Hot *v1.Pod
}

// Refusal is a fault that no move can mend at present.
type Refusal struct {
	Fault
	Pod       *v1.Pod
	Hindrance Hindrance
	// Verdict is the commonest reason for which nodes refuse the successor, under HasNoRoom.
	Verdict string
}

// Round is what the controller should do next.
type Round struct {
	// Steps each move one pod, of different workloads. They can all be under way at once.
	Steps    []Step
	Refusals []Refusal
}

// NextRound chooses and proves up to so many moves. It asks of each fault that a group wants mended whether it is due.
func NextRound(ctx context.Context, s *cluster.Snapshot, moves int, isDue func(Fault) bool) (*Round, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	p := newPlanner(s, Options{})
	var err error
	b := &rebalancer{trial: p.newTrial(nil, 0, false), slots: moves, isDue: isDue, prepare: func() bool {
		if p.simulator == nil && err == nil {
			err = p.simulate(ctx)
		}
		return err == nil
	}}
	if b.round(); err == nil && p.simulator != nil {
		err = p.simulator.Err()
	}
	return &b.Round, err
}

// rebalanceFully makes moves, each after the one before, until there is none to make. One reading is no reason for one.
func (t *trial) rebalanceFully() {
	for t.simulator.Err() == nil {
		b := &rebalancer{trial: t, slots: math.MaxInt, finishes: true, isDue: func(f Fault) bool { return f.Hot == nil }, prepare: func() bool { return true }}
		if b.round(); len(b.Steps) == 0 {
			return
		}
		t.moved = append(t.moved, b.Steps...)
		if t.spent > maxSearchWork {
			t.limit(Trimming, nil, 0)
			return
		}
	}
}

type rebalancer struct {
	*trial
	Round
	slots int
	isDue func(Fault) bool
	// finishes has each move end before the next begins.
	finishes bool
	// prepare sees to it that there is a simulator.
	prepare func() bool

	// inAgentsWay has the replicas whose moves together would let an agent onto their node.
	inAgentsWay map[*replica]bool
	failures    int
}

// isStepping reports whether this round moves the pod.
func (b *rebalancer) isStepping(pod *v1.Pod) bool {
	return slices.ContainsFunc(b.Steps, func(step Step) bool { return step.Moves[0].Pod == pod })
}

// isVacating reports whether the pod is on its way off its node.
func (b *rebalancer) isVacating(pod *v1.Pod) bool {
	return isLeaving(pod) || cluster.IsMoving(pod) || b.isStepping(pod)
}

func (b *rebalancer) round() {
	willing := filter(b.workloads, func(w *workload) bool { return w.home.Rebalance != nil })
	busy := map[*workload]bool{}
	for _, reason := range MoveReasons {
		if reason == v1alpha1.MoveLoad {
			b.relieveNodes(willing, busy)
			continue
		}
		if reason == v1alpha1.MoveAgentRoom {
			b.findRoomForAgents(willing)
		}
		candidates := map[*workload][]*replica{}
		faulty := filter(willing, func(w *workload) bool {
			if w.home.MovesFor(reason) {
				candidates[w] = b.candidates(w, reason)
			}
			return len(candidates[w]) > 0 && b.isDue(Fault{Workload: w.Workload, Group: w.home, Reason: reason})
		})
		for _, w := range b.inOrder(faulty) {
			for !busy[w] && b.mend(w, reason, candidates[w]) {
				busy[w], candidates[w] = !b.finishes, b.candidates(w, reason)
			}
		}
	}
}

func (b *rebalancer) candidates(w *workload, reason v1alpha1.MoveReason) []*replica {
	if reason == v1alpha1.MoveSpread {
		if b.simulator == nil {
			return b.crowded(w, b.snapshot.NodesOf(w.home))
		}
		return b.crowded(w, b.simulator.Nodes(w.home))
	}
	return filter(w.replicas, func(r *replica) bool {
		switch {
		case r.now == nil:
			return false
		case reason == v1alpha1.MoveDrain:
			return taints.IsDraining(b.node(r.now)) && !b.budgetAllows(r.pod, ByEviction)
		case reason == v1alpha1.MoveAgentRoom:
			return b.inAgentsWay[r] && r.now == r.pod
		}
		return r.astray && r.fault() == reason
	})
}

// mend moves the first of the replicas that it can. If it can move none, it notes why not the first.
func (b *rebalancer) mend(w *workload, reason v1alpha1.MoveReason, candidates []*replica) bool {
	var refusal *Refusal
	proofs := 0
	for _, r := range candidates {
		method, hindrance := b.mayMove(w, r, reason)
		verdict := ""
		if hindrance == "" {
			if len(b.Steps) >= b.slots || b.failures > b.affordable() || !b.prepare() {
				return false
			}
			var to *v1.Node
			if to, hindrance, verdict = b.prove(w, r, reason, method); to != nil {
				b.carryOut(w, r, to, b.finishes || method == ByEviction)
				b.Steps = append(b.Steps, Step{Workload: w.Workload, Group: w.home, Method: method, Reason: reason, Moves: []Move{{r.pod, to}}})
				return true
			}
			b.failures, proofs = b.failures+1, proofs+1
		}
		if refusal == nil {
			refusal = &Refusal{Fault{Workload: w.Workload, Group: w.home, Reason: reason}, r.pod, hindrance, verdict}
		}
		// Pods that have disks differ in where they can go.
		if hindrance == Unsettled || hindrance == BackedOff || proofs >= maxProofs && !cluster.HasClaims(r.pod) {
			break
		}
	}
	if refusal != nil {
		b.Refusals = append(b.Refusals, *refusal)
	}
	return false
}

// prove returns a node that the successor's scheduler would choose, if every node that it might choose is an improvement.
func (b *rebalancer) prove(w *workload, r *replica, reason v1alpha1.MoveReason, method Method) (to *v1.Node, _ Hindrance, verdict string) {
	from, others := b.node(r.now), b.tally(w.home, r.pod, nowOf(w.replicas, r))
	var best []*v1.Node
	b.simulator.Suppose(func() {
		b.simulator.Evict(r.now)
		if method == ByStartingFirst {
			b.simulator.Add(released(r.now))
		}
		best, verdict = b.schedule(w.home, b.successor(r.pod, false))
	})
	if len(best) == 0 {
		return nil, HasNoRoom, verdict
	}
	if slices.ContainsFunc(best, func(to *v1.Node) bool {
		return !others.improves(reason, from, to) || reason == v1alpha1.MoveAgentRoom && len(b.waitingAgents()[to.Name]) > 0 ||
			reason == v1alpha1.MoveLoad && pressureWith(b.snapshot, to, b.simulator.PodsOn(to), r.pod) > coolPressure
	}) {
		if others.rank(best[0]) > 0 && isEnrolled(b.successor(r.pod, false)) {
			return nil, HasNoRoom, verdict
		}
		return nil, NoBetterPlace, ""
	}
	return best[b.dice.IntN(len(best))], "", ""
}

// released returns the pod as it is once its ReplicaSet has let it go.
func released(pod *v1.Pod) *v1.Pod {
	pod = pod.DeepCopy()
	delete(pod.Labels, hashLabel)
	pod.OwnerReferences = nil
	return pod
}

// schedule returns the nodes among which the pod's scheduler would choose, without preemption, and the commonest refusal at home.
func (b *rebalancer) schedule(home *policy.Group, pod *v1.Pod) (best []*v1.Node, verdict string) {
	groups := []*policy.Group{home}
	if cluster.ProfileOf(pod) == cluster.Bulkhead {
		groups = home.Reach()
	} else if !cluster.IsStamped(pod) {
		groups[0] = nil
	}
	for open, group := range groups {
		b.spent += len(b.snapshot.Nodes) + cycleWork
		cycle, nodes := b.simulator.Begin(cluster.ProfileOf(pod), pod, open), b.simulator.Nodes(group)
		feasible, reason := cycle.Feasible(nodes, b.dice.IntN(len(nodes)+1))
		if len(feasible) > 0 {
			return cycle.Best(feasible), verdict
		}
		if open == 0 {
			verdict = reason
		}
	}
	return nil, verdict
}

// carryOut starts the successor. The old pod keeps its room unless it stops.
func (b *rebalancer) carryOut(w *workload, r *replica, to *v1.Node, stops bool) {
	bound := b.simulator.Bind(b.successor(r.pod, false), to)
	if stops {
		b.stop(r)
		cluster.Set(b.simulator, &r.now, bound)
		cluster.Set(b.simulator, &r.astray, b.snapshot.Policy.NodeGroup(to) != w.home)
		cluster.Set(b.simulator, &r.spilled, r.astray && cluster.ProfileOf(bound) == cluster.Bulkhead)
	}
}
