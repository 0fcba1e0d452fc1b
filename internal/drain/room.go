package drain

import (
	"slices"

	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster/workload"
	"github.com/bulkhead-scheduler/bulkhead/internal/move/step"
	"github.com/bulkhead-scheduler/bulkhead/internal/seq"
	"github.com/bulkhead-scheduler/bulkhead/internal/simulate"
)

// Without Bulkhead, a pod whose PodDisruptionBudget refuses its eviction stays, and leaves the cluster's free room to the
// node's other pods. Such a pod's successor must not take room that those pods need. So if room is short, they go first.

// roomTrials is how many orders of pods and nodes crowdsOut tries. The scheduler's order is not known.
const roomTrials = 4

// isKeptByBudget reports whether a PodDisruptionBudget would refuse the pod's eviction even if all its pods were healthy.
func isKeptByBudget(s *cluster.View, pod *v1.Pod) bool {
	return cluster.Serves(pod) && slices.ContainsFunc(s.BudgetsOf(pod), func(budget *policyv1.PodDisruptionBudget) bool {
		expected := int(budget.Status.ExpectedPods)
		if least := budget.Spec.MinAvailable; least != nil && least.Type == intstr.Int && expected > int(least.IntVal) {
			// Such a budget expects every pod that it selects, also the old pod of a move.
			expected -= len(seq.Filter(s.PodsIn(pod.Namespace), func(other *v1.Pod) bool {
				return (cluster.IsMoving(other) || cluster.IsTerminating(other)) && slices.Contains(s.BudgetsOf(other), budget)
			}))
			// For a moment, such a pod has no successor.
			expected = max(expected, workload.OwnerOf(s, pod).Replicas)
		}
		return expected <= int(budget.Status.DesiredHealthy)
	})
}

// isRoomShort reports whether the successors of the node's kept pods could leave another pod without room, or be preempted for that pod.
func isRoomShort(sim *simulate.Simulator, node string) (isShort bool) {
	s := sim.Snapshot.View
	var kept []*v1.Pod
	others := podsOnTheirWay(sim)
	sim.Suppose(func() {
		for _, pod := range s.PodsOn(node) {
			switch {
			case IsTied(s, pod) || cluster.IsMoving(pod) || cluster.IsPlaceholder(pod):
			case isKeptByBudget(s, pod):
				kept = append(kept, sim.Successor(pod))
			default:
				others = append(others, sim.Successor(pod))
				sim.Evict(pod)
			}
		}
		// What a pod's spread and affinity allow changes as its peers move, so the pod is tried without those rules too.
		isShort = crowdsOut(sim, kept, others) || slices.ContainsFunc(others, cluster.HasHardSpread) && crowdsOut(sim, kept, withoutPeerRules(others))
	})
	return isShort
}

// crowdsOut reports whether some of the other pods find no free room once the first pods have theirs.
func crowdsOut(sim *simulate.Simulator, first, others []*v1.Pod) (isCrowded bool) {
	// A pod that fits nowhere has nothing to lose.
	others = seq.Filter(others, func(pod *v1.Pod) bool {
		result := firstFit(sim, pod, 0)
		return result.First() != nil || result.Preempts
	})
	for trial := 0; trial < roomTrials && len(others) > 0 && !isCrowded; trial++ {
		sim.Suppose(func() { isCrowded = bindAll(sim, first, trial) > 0 && bindAll(sim, others, trial) < len(others) })
		slices.Reverse(first)
		slices.Reverse(others)
	}
	return isCrowded
}

func withoutPeerRules(pods []*v1.Pod) []*v1.Pod {
	var all []*v1.Pod
	for _, pod := range pods {
		free := *pod
		free.Spec.TopologySpreadConstraints = nil
		if pod.Spec.Affinity != nil {
			free.Spec.Affinity = &v1.Affinity{NodeAffinity: pod.Spec.Affinity.NodeAffinity}
		}
		all = append(all, &free)
	}
	return all
}

// podsOnTheirWay returns the pods that a scheduler has yet to try, and the successors that have yet to be created.
func podsOnTheirWay(sim *simulate.Simulator) []*v1.Pod {
	pods := seq.Filter(sim.Snapshot.PodsOn(""), func(pod *v1.Pod) bool {
		return cluster.IsPending(pod) && cluster.LastVerdict(pod) == "" && len(pod.Spec.SchedulingGates) == 0
	})
	for _, reserved := range step.Reservations(sim) {
		if !reserved.IsCreated {
			pods = append(pods, reserved.Pod)
		}
	}
	return pods
}

// bindAll puts each pod on the first node that takes it, from that position on. It returns how many have found a node.
func bindAll(sim *simulate.Simulator, pods []*v1.Pod, start int) (bound int) {
	for _, pod := range pods {
		if node := firstFit(sim, pod, start).First(); node != nil {
			sim.Bind(pod, node)
			bound++
		}
	}
	return bound
}

func firstFit(sim *simulate.Simulator, pod *v1.Pod, start int) simulate.Result {
	return sim.Schedule(simulate.Request{Pod: pod, Home: sim.Snapshot.Home(pod), Overflow: true, MayPreempt: true, FirstFit: true, Start: start})
}
