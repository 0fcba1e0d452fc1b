// Package victims ranks the pods that a preemption would evict from a node, and bounds that rank without running a plugin.
package victims

import (
	"math"
	"slices"

	v1 "k8s.io/api/core/v1"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	extenderv1 "k8s.io/kube-scheduler/extender/v1"
	schedutil "k8s.io/kubernetes/pkg/scheduler/util"

	"github.com/bulkhead-scheduler/bulkhead/pkg/policy"
)

// The criteria, weightiest first. They are those of upstream's pickOneNodeForPreemption, and two about agents, which have no other node to go to.
const (
	budgetViolations = iota
	highestPriority
	agentsOfHighestPriority
	sumOfPriorities
	numberOfPods
	numberOfAgents
	// age is that of the oldest victim of the highest priority.
	age

	// Criteria is their number.
	Criteria
)

// Rank has a cost for each criterion.
type Rank [Criteria]int64

// Compare is negative if a's victims are the better to preempt.
func Compare(a, b Rank) int {
	return slices.Compare(a[:], b[:])
}

// RankOf takes victims as upstream has selected them: at least one, and the most important first.
func RankOf(victims *extenderv1.Victims) Rank {
	highest := corev1helpers.PodPriority(victims.Pods[0])
	rank := Rank{
		budgetViolations: victims.NumPDBViolations, highestPriority: int64(highest), numberOfPods: int64(len(victims.Pods)),
		age: -schedutil.GetEarliestPodStartTime(victims).UnixNano(),
	}
	for _, pod := range victims.Pods {
		rank[sumOfPriorities] += weightOf(corev1helpers.PodPriority(pod))
		if policy.IsAgent(pod) {
			rank[numberOfAgents]++
			if corev1helpers.PodPriority(pod) == highest {
				rank[agentsOfHighestPriority]++
			}
		}
	}
	return rank
}

// weightOf is never negative, so that one more victim never makes a sum better.
func weightOf(priority int32) int64 {
	return int64(priority) - math.MinInt32
}

// startOf is the latest time for a pod that has not started. Upstream takes the present time for such a pod.
func startOf(pod *v1.Pod) int64 {
	if pod.Status.StartTime == nil {
		return math.MaxInt64
	}
	return pod.Status.StartTime.UnixNano()
}
