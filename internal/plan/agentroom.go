package plan

import (
	"cmp"
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"
	daemonutil "k8s.io/kubernetes/pkg/controller/daemon/util"

	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
	"github.com/bulkhead-scheduler/bulkhead/pkg/policy"
)

// waitingAgents returns, by node, the agents that a scheduler has turned down and is not preempting for.
func (p *planner) waitingAgents() map[string][]*v1.Pod {
	waiting := map[string][]*v1.Pod{}
	for _, pod := range p.snapshot.PodsOn("") {
		if !policy.IsAgent(pod) || !cluster.IsPending(pod) || cluster.LastVerdict(pod) == "" || pod.Status.NominatedNodeName != "" {
			continue
		}
		if node, err := daemonutil.GetTargetNodeName(pod); err == nil && p.snapshot.Node(node) != nil {
			waiting[node] = append(waiting[node], pod)
		}
	}
	return waiting
}

func (b *rebalancer) findRoomForAgents(willing []*workload) {
	b.inAgentsWay = map[*replica]bool{}
	waiting, residents := b.waitingAgents(), map[string][]resident{}
	for _, w := range filter(willing, func(w *workload) bool { return len(waiting) > 0 && w.home.MovesFor(v1alpha1.MoveAgentRoom) }) {
		for _, r := range filter(w.replicas, func(r *replica) bool {
			return r.now == r.pod && waiting[r.pod.Spec.NodeName] != nil && !cluster.IsMoving(r.pod)
		}) {
			residents[r.pod.Spec.NodeName] = append(residents[r.pod.Spec.NodeName], residentOf(w, r))
		}
	}
	for _, node := range slices.Sorted(maps.Keys(residents)) {
		if len(b.Steps)+len(b.inAgentsWay) >= b.slots || b.failures > b.affordable() || !b.prepare() {
			return
		}
		for _, r := range b.roomFor(waiting[node][0], b.snapshot.Node(node), residents[node]) {
			b.inAgentsWay[r] = true
		}
	}
}

// roomFor returns the smallest resident, or else a few, that can move, and whose room the agent needs beyond what is being vacated.
// It returns none if they would not suffice.
func (b *rebalancer) roomFor(agent *v1.Pod, node *v1.Node, residents []resident) (needed []*replica) {
	fits := func() bool { return b.simulator.Begin(cluster.ProfileOf(agent), agent, 0).Verdict(node).IsSuccess() }
	slices.SortStableFunc(residents, func(x, y resident) int {
		return cmp.Or(cmp.Compare(y.milliCPU, x.milliCPU), cmp.Compare(y.memory, x.memory))
	})
	b.simulator.Suppose(func() {
		for _, pod := range filter(b.simulator.PodsOn(node), b.isVacating) {
			b.simulator.Evict(pod)
		}
		if fits() {
			return
		}
		for _, r := range slices.Backward(residents) {
			suffices := false
			b.simulator.Suppose(func() { suffices = !b.isStepping(r.pod) && b.moveForAgent(r) && fits() })
			if suffices {
				needed = []*replica{r.replica}
				return
			}
		}
		var movable []resident
		b.simulator.Suppose(func() {
			movable = filter(residents, func(r resident) bool { return !b.isStepping(r.pod) && b.moveForAgent(r) })
		})
		for _, r := range movable {
			b.simulator.Evict(r.pod)
		}
		if !fits() {
			b.failures += len(residents)
			return
		}
		// Spare each that the agent can do with, the largest first.
		for _, r := range movable {
			if !b.simulator.Try(func() bool { b.simulator.Bind(r.pod, node); return fits() }) {
				needed = append(needed, r.replica)
			}
		}
	})
	return needed
}

// moveForAgent supposes the move, if it can be made. A workload that is only busy will be free later.
func (b *rebalancer) moveForAgent(r resident) bool {
	method, hindrance := b.mayMove(r.workload, r.replica, v1alpha1.MoveAgentRoom)
	if hindrance != "" && hindrance != Unsettled {
		return false
	}
	to, _, _ := b.prove(r.workload, r.replica, v1alpha1.MoveAgentRoom, cmp.Or(method, ByStartingFirst))
	if to != nil {
		b.carryOut(r.workload, r.replica, to, true)
	}
	return to != nil
}
