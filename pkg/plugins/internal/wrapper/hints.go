package wrapper

import (
	"context"

	v1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	schedutil "k8s.io/kubernetes/pkg/scheduler/util"

	"github.com/bulkhead-scheduler/bulkhead/pkg/plugins/internal/profilecheck"
)

// EventsToRegister returns the in-tree plugin's hints, asked about the pod's group rules, and adds the events
// that change a node's group or the pod's.
func (pl *Plugin) EventsToRegister(ctx context.Context) ([]fwk.ClusterEventWithHint, error) {
	events, err := pl.inTree.EventsToRegister(ctx)
	if err != nil {
		return nil, err
	}
	for i := range events {
		events[i].QueueingHintFn = pl.withRules(events[i].QueueingHintFn)
	}
	return append(events,
		fwk.ClusterEventWithHint{Event: fwk.ClusterEvent{Resource: fwk.Node, ActionType: fwk.Add}, QueueingHintFn: pl.isSchedulableAfterNodeJoined},
		fwk.ClusterEventWithHint{Event: fwk.ClusterEvent{Resource: fwk.Node, ActionType: fwk.UpdateNodeLabel | fwk.Delete}},
		fwk.ClusterEventWithHint{Event: fwk.ClusterEvent{Resource: fwk.TargetPod, ActionType: fwk.UpdatePodLabel}},
	), profilecheck.Handle(pl.handle)
}

func (pl *Plugin) withRules(hint fwk.QueueingHintFn) fwk.QueueingHintFn {
	if hint == nil {
		return nil
	}
	return func(logger klog.Logger, pod *v1.Pod, oldObj, newObj any) (fwk.QueueingHint, error) {
		if p, _ := pl.resolver.Classify(pod); p.Home != nil {
			pod = p.Home.OpenRules(pod, p.Namespace, nil) // the hints read no node affinity
		}
		return hint(logger, pod, oldObj, newObj)
	}
}

func (pl *Plugin) isSchedulableAfterNodeJoined(_ klog.Logger, pod *v1.Pod, oldObj, newObj any) (fwk.QueueingHint, error) {
	_, node, err := schedutil.As[*v1.Node](oldObj, newObj)
	if p, _ := pl.resolver.Classify(pod); err != nil || p.Reaches(node) {
		return fwk.Queue, err
	}
	return fwk.QueueSkip, nil
}
