package nodegroup

import (
	"context"

	v1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	schedutil "k8s.io/kubernetes/pkg/scheduler/util"

	"github.com/bulkhead-scheduler/bulkhead/pkg/plugins/internal/profilecheck"
)

// EventsToRegister leaves out the policy and namespaces, for which the resolver wakes pods.
func (pl *NodeGroup) EventsToRegister(ctx context.Context) ([]fwk.ClusterEventWithHint, error) {
	return append(pl.overflowEvents(ctx),
		fwk.ClusterEventWithHint{Event: fwk.ClusterEvent{Resource: fwk.Node, ActionType: fwk.Add | fwk.UpdateNodeLabel}, QueueingHintFn: pl.isSchedulableAfterNodeChange},
		fwk.ClusterEventWithHint{Event: fwk.ClusterEvent{Resource: fwk.TargetPod, ActionType: fwk.UpdatePodLabel}},
	), profilecheck.Handle(pl.handle)
}

func (pl *NodeGroup) isSchedulableAfterNodeChange(_ klog.Logger, pod *v1.Pod, oldObj, newObj any) (fwk.QueueingHint, error) {
	before, after, err := schedutil.As[*v1.Node](oldObj, newObj)
	if err != nil {
		return fwk.Queue, err
	}
	p, _ := pl.resolver.Classify(pod) // a pod that cannot be classified is in no group, and so reaches every node
	if p.Reaches(after) && (before == nil || p.Policy.NodeGroup(before) != p.Policy.NodeGroup(after)) {
		return fwk.Queue, nil
	}
	return fwk.QueueSkip, nil
}

// overflowEvents repeats the other plugins' hints. A pod that fits in none of its groups fails at home, so to the
// queue it is this plugin that refused the overflow groups' nodes, whichever did in the search.
func (pl *NodeGroup) overflowEvents(ctx context.Context) []fwk.ClusterEventWithHint {
	// In a search, this plugin itself refuses only for the platform, which follows from the labels of the home nodes.
	events := []fwk.ClusterEventWithHint{{
		Event:          fwk.ClusterEvent{Resource: fwk.Node, ActionType: fwk.UpdateNodeLabel | fwk.Delete},
		QueueingHintFn: pl.ifRefusedBy(Name, nil),
	}}
	profile, ok := pl.handle.(framework.Framework)
	if !ok {
		return events
	}
	for _, other := range profile.EnqueueExtensions() {
		if other.Name() == Name {
			continue
		}
		theirs, _ := other.EventsToRegister(ctx) // the scheduler asks too, and reports any error
		for _, event := range theirs {
			events = append(events, fwk.ClusterEventWithHint{Event: event.Event, QueueingHintFn: pl.ifRefusedBy(other.Name(), event.QueueingHintFn)})
		}
	}
	return events
}

func (pl *NodeGroup) ifRefusedBy(plugin string, hint fwk.QueueingHintFn) fwk.QueueingHintFn {
	return func(logger klog.Logger, pod *v1.Pod, oldObj, newObj any) (fwk.QueueingHint, error) {
		switch {
		case !pl.resolver.RefusedBy(pod, plugin):
			return fwk.QueueSkip, nil
		case hint == nil:
			return fwk.Queue, nil
		}
		return hint(logger, pod, oldObj, newObj)
	}
}
