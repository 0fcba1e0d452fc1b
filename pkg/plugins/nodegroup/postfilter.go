package nodegroup

import (
	"context"
	"fmt"

	v1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	fwk "k8s.io/kube-scheduler/framework"

	"github.com/bulkhead-scheduler/bulkhead/pkg/plugins/placement"
	"github.com/bulkhead-scheduler/bulkhead/pkg/policy"
)

// PostFilter runs when preemption has found nothing. It names the pod's group in its message, and moves overflow on.
// The message holds nothing that changes between attempts, or each attempt would write to the pod.
func (pl *NodeGroup) PostFilter(ctx context.Context, state fwk.CycleState, pod *v1.Pod, statuses fwk.NodeToStatusReader) (*fwk.PostFilterResult, *fwk.Status) {
	pl.resolver.RetryIfChanged(pod)
	p, status := pl.resolver.For(state, pod)
	if !status.IsSuccess() {
		return nil, fwk.NewStatus(fwk.Unschedulable) // PreFilter has given the reason
	}
	oldStamp := p.Policy.HasOldStamp(pod, p.Namespace)
	const recreate = "it was stamped under an older policy: recreate the pod"
	if p.Home == nil {
		if oldStamp {
			return nil, fwk.NewStatus(fwk.Unschedulable, "pod is in no group; "+recreate)
		}
		return nil, fwk.NewStatus(fwk.Unschedulable)
	}

	message := fmt.Sprintf("pod is in group %q", p.Home.Name)
	nodes, selected, err := pl.survey(pod, p)
	switch {
	case err != nil:
		return nil, fwk.AsStatus(err)
	case nodes == 0:
		message += ", which has no nodes"
	case selected == 0 && !oldStamp:
		message += ", but its own nodeSelector or node affinity matches none of that group's nodes"
	}
	if selected == 0 && policy.IsPinned(pod) {
		message += "; it is pinned, and pinnedPods: Anywhere on the group would let it go there"
	}
	if oldStamp {
		message += "; " + recreate
	} else if p.Policy.HasNarrowStamp(pod, p.Namespace) {
		message += "; its node affinity leaves out nodes that the policy allows: if it was stamped under an older policy, recreate the pod"
	}
	if len(p.Home.OverflowTo) > 0 {
		message += "; " + pl.overflow(ctx, pod, p, statuses)
	}
	return nil, fwk.NewStatus(fwk.Unschedulable, message)
}

// survey counts the home nodes, and those that the pod's own rules select. It stops at the first of the latter.
func (pl *NodeGroup) survey(pod *v1.Pod, p *placement.Placement) (nodes, selected int, err error) {
	all, err := pl.handle.SnapshotSharedLister().NodeInfos().List()
	own := nodeaffinity.GetRequiredNodeAffinity(pod)
	for _, info := range all {
		if p.Policy.NodeGroup(info.Node()) != p.Home {
			continue
		}
		nodes++
		if match, _ := own.Match(info.Node()); match {
			return nodes, 1, nil
		}
	}
	return nodes, 0, err
}
