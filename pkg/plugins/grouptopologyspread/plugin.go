// Package grouptopologyspread is the in-tree PodTopologySpread plugin, given the nodes and rules of the pod's group.
// Beside a plain group filter, the in-tree plugin would count the other groups' nodes and zones as empty domains.
package grouptopologyspread

import (
	"context"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/podtopologyspread"
	schedutil "k8s.io/kubernetes/pkg/scheduler/util"

	"github.com/bulkhead-scheduler/bulkhead/pkg/plugins/internal/wrapper"
	"github.com/bulkhead-scheduler/bulkhead/pkg/plugins/names"
	"github.com/bulkhead-scheduler/bulkhead/pkg/plugins/placement"
	"github.com/bulkhead-scheduler/bulkhead/pkg/plugins/podindex"
)

// Name is the plugin's name in a profile. Its args are those of PodTopologySpread.
const Name = names.GroupTopologySpread

// GroupTopologySpread is the plugin.
type GroupTopologySpread struct {
	*wrapper.Plugin
	resolver *placement.Resolver
}

var _ wrapper.Hooks = &GroupTopologySpread{}

// New returns the plugin.
func New(ctx context.Context, rawArgs runtime.Object, handle fwk.Handle, resolver *placement.Resolver, index *podindex.Index) (*GroupTopologySpread, error) {
	args, err := wrapper.DecodeArgs[*config.PodTopologySpreadArgs](rawArgs, "PodTopologySpreadArgs")
	if err != nil {
		return nil, err
	}
	n := newNarrower(klog.FromContext(ctx), args, handle.SharedInformerFactory())
	wrapping := wrapper.Config{Name: Name, New: podtopologyspread.New, Args: args, ForFilter: n.forFilter, ForScore: n.forScore}
	wrapped, err := wrapper.New(ctx, wrapping, handle, resolver, index)
	return &GroupTopologySpread{Plugin: wrapped, resolver: resolver}, err
}

// EventsToRegister adds hints for what the in-tree ones overlook.
func (pl *GroupTopologySpread) EventsToRegister(ctx context.Context) ([]fwk.ClusterEventWithHint, error) {
	events, err := pl.Plugin.EventsToRegister(ctx)
	return append(events,
		fwk.ClusterEventWithHint{
			Event:          fwk.ClusterEvent{Resource: fwk.AssignedPod, ActionType: fwk.Update},
			QueueingHintFn: isSchedulableAfterPeerTerminating,
		},
		fwk.ClusterEventWithHint{
			Event:          fwk.ClusterEvent{Resource: fwk.AssignedPod, ActionType: fwk.Add | fwk.UpdatePodLabel | fwk.Delete},
			QueueingHintFn: pl.isSchedulableInFewerGroups,
		},
	), err
}

// isSchedulableAfterPeerTerminating spares a pod its peer's grace period: spread stops counting a pod as soon
// as it is terminating.
func isSchedulableAfterPeerTerminating(_ klog.Logger, pod *v1.Pod, oldObj, newObj any) (fwk.QueueingHint, error) {
	before, after, err := schedutil.As[*v1.Pod](oldObj, newObj)
	if err != nil || beganTerminating(before, after) && after.Namespace == pod.Namespace {
		return fwk.Queue, err
	}
	return fwk.QueueSkip, nil
}

func beganTerminating(before, after *v1.Pod) bool {
	return before != nil && after != nil && before.DeletionTimestamp == nil && after.DeletionTimestamp != nil
}

// isSchedulableInFewerGroups is for pods that overflow. The queue remembers only what rejected the widest attempt.
// Spread may have rejected a node there that, in a narrower attempt, it left to affinity or to an agent's hold.
func (pl *GroupTopologySpread) isSchedulableInFewerGroups(_ klog.Logger, pod *v1.Pod, oldObj, _ any) (fwk.QueueingHint, error) {
	if oldObj == nil && len(fwk.GetPodAffinityTerms(pod.Spec.Affinity)) == 0 {
		return fwk.QueueSkip, nil
	}
	if p, _ := pl.resolver.Classify(pod); p.Home != nil && len(p.Home.OverflowTo) > 0 {
		return fwk.Queue, nil
	}
	return fwk.QueueSkip, nil
}
