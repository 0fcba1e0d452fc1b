package nodesearch

import (
	"context"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/defaultpreemption"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"
	"k8s.io/utils/ptr"
)

// Score runs PreScore and Score. The scores are in the order of the nodes.
func Score(ctx context.Context, profile framework.Framework, state fwk.CycleState, pod *v1.Pod, nodes []fwk.NodeInfo) ([]fwk.NodePluginScores, error) {
	if status := profile.RunPreScorePlugins(ctx, state, pod, nodes); !status.IsSuccess() {
		return nil, status.AsError()
	}
	scores, status := profile.RunScorePlugins(ctx, state, pod, nodes)
	return scores, status.AsError()
}

// MayPreempt reports whether the pod's preemptionPolicy lets it preempt.
func MayPreempt(pod *v1.Pod) bool {
	return ptr.Deref(pod.Spec.PreemptionPolicy, "") != v1.PreemptNever
}

// ChecksResources reports whether the profile filters with NodeResourcesFit. The profile must be complete.
func ChecksResources(profile framework.Framework) bool {
	return slices.ContainsFunc(profile.ListPlugins().Filter.Enabled, func(p config.Plugin) bool { return p.Name == names.NodeResourcesFit })
}

// Preemption returns the profile's DefaultPreemption plugin, or nil if that is disabled.
func Preemption(profile framework.Framework) *defaultpreemption.DefaultPreemption {
	for _, plugin := range profile.EnqueueExtensions() {
		if found, ok := plugin.(*defaultpreemption.DefaultPreemption); ok {
			return found
		}
	}
	return nil
}

// FitsWithout reports whether the node would take the pod once the victims had left, as preemption's dry run does.
// The state is that after PreFilter. Neither the state nor the node is changed.
func FitsWithout(ctx context.Context, profile framework.Framework, state fwk.CycleState, pod *v1.Pod, node fwk.NodeInfo, victims []fwk.PodInfo) bool {
	node, state = node.Snapshot(), state.Clone()
	for _, victim := range victims {
		if node.RemovePod(klog.FromContext(ctx), victim.GetPod()) != nil {
			return false
		}
		if !profile.RunPreFilterExtensionRemovePod(ctx, state, pod, victim, node).IsSuccess() {
			return false
		}
	}
	return profile.RunFilterPluginsWithNominatedPods(ctx, state, pod, node).IsSuccess()
}
