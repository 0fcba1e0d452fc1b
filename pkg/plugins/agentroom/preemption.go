package agentroom

import (
	"context"
	"math"
	"slices"

	v1 "k8s.io/api/core/v1"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	extenderv1 "k8s.io/kube-scheduler/extender/v1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/defaultpreemption"
	"k8s.io/kubernetes/pkg/scheduler/framework/preemption"
	schedutil "k8s.io/kubernetes/pkg/scheduler/util"

	"github.com/bulkhead-scheduler/bulkhead/internal/node/nodesearch"
	"github.com/bulkhead-scheduler/bulkhead/pkg/policy"
)

// spareAgents makes agents the last choice among victims of equal priority, since they have no other node to go to.
// It sets the hooks of the profile's own DefaultPreemption, which so keeps its name and its pluginConfig.
func spareAgents(handle fwk.Handle) {
	profile, ok := handle.(framework.Framework)
	if !ok {
		return
	}
	if pl := nodesearch.Preemption(profile); pl != nil {
		pl.MoreImportantVictim = moreImportant
		pl.Evaluator.Interface = sparing{pl}
	}
}

// moreImportant orders the victims of one node.
func moreImportant(a, b preemption.Victim) bool {
	isAgent := func(victim preemption.Victim) bool { return policy.IsAgent(victim.Pods()[0].GetPod()) }
	if a.Priority() == b.Priority() && isAgent(a) != isAgent(b) {
		return isAgent(a)
	}
	return preemption.MoreImportantVictim(a, b)
}

type sparing struct {
	*defaultpreemption.DefaultPreemption
}

// OrderedScoreFuncs chooses among nodes. It can only replace upstream's criteria, so it repeats them around its own.
func (sparing) OrderedScoreFuncs(_ context.Context, victims map[string]*extenderv1.Victims) []func(node string) int64 {
	highest := func(node string) int32 { return corev1helpers.PodPriority(victims[node].Pods[0]) }
	sum := func(node string, of func(*v1.Pod) int64) (total int64) {
		for _, pod := range victims[node].Pods {
			total += of(pod)
		}
		return total
	}
	return []func(string) int64{
		func(node string) int64 { return -victims[node].NumPDBViolations },
		func(node string) int64 { return -int64(highest(node)) },
		func(node string) int64 { return -agentsFrom(victims[node].Pods, highest(node)) },
		func(node string) int64 {
			return -sum(node, func(pod *v1.Pod) int64 { return int64(corev1helpers.PodPriority(pod)) - math.MinInt32 })
		},
		func(node string) int64 { return -int64(len(victims[node].Pods)) },
		func(node string) int64 { return -agentsFrom(victims[node].Pods, math.MinInt32) },
		func(node string) int64 { return schedutil.GetEarliestPodStartTime(victims[node]).UnixNano() },
	}
}

// agentsFrom counts the agents that have at least the given priority.
func agentsFrom(pods []*v1.Pod, priority int32) int64 {
	return int64(len(slices.DeleteFunc(slices.Clone(pods), func(pod *v1.Pod) bool {
		return !policy.IsAgent(pod) || corev1helpers.PodPriority(pod) < priority
	})))
}
