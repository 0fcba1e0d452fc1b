package nodegroup

import (
	"context"
	"fmt"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	"k8s.io/kubernetes/pkg/scheduler/framework/preemption"
	schedutil "k8s.io/kubernetes/pkg/scheduler/util"

	"github.com/bulkhead-scheduler/bulkhead/pkg/plugins/internal/metrics"
	"github.com/bulkhead-scheduler/bulkhead/pkg/plugins/placement"
)

// ReasonOverflowed is the reason of the Event on a pod that was bound outside its group.
const ReasonOverflowed = "Overflowed"

// overflow decides on the attempt that follows a failed one, and says what it decided.
func (pl *NodeGroup) overflow(ctx context.Context, pod *v1.Pod, p *placement.Placement, statuses fwk.NodeToStatusReader) string {
	to := quoted(p.Home.OverflowTo, ", then ")
	if len(p.Open) > len(p.Home.OverflowTo) {
		return "it does not fit by overflowing to " + to + " either" // nothing is planned: only an event wakes it
	}
	if !p.Overflowing() {
		if pl.awaitsVictims(pod, p, statuses) {
			return "it is waiting there for the pods it preempted to leave"
		}
		if after := p.Home.OverflowAfter; after > 0 {
			if due := pl.startClock(ctx, pod).Add(after); time.Now().Before(due) {
				pl.resolver.RetryAt(pod, due)
				return fmt.Sprintf("it may overflow to %s after %s", to, after)
			}
		}
	}
	pl.resolver.RetryWider(pod, p)
	return "it may overflow to " + to
}

// awaitsVictims reports whether a nomination at home stands, by the test that DefaultPreemption applies.
func (pl *NodeGroup) awaitsVictims(pod *v1.Pod, p *placement.Placement, statuses fwk.NodeToStatusReader) bool {
	name := pod.Status.NominatedNodeName
	if name == "" || statuses.Get(name).Code() == fwk.UnschedulableAndUnresolvable {
		return false
	}
	node, err := pl.handle.SnapshotSharedLister().NodeInfos().Get(name)
	return err == nil && p.Policy.NodeGroup(node.Node()) == p.Home && slices.ContainsFunc(node.GetPods(), func(other fwk.PodInfo) bool {
		return corev1helpers.PodPriority(other.GetPod()) < corev1helpers.PodPriority(pod) && preemption.PodTerminatingByPreemption(other.GetPod())
	})
}

// UnschedulableSince returns the time from which the pod's wait for overflow is counted, if it has begun. The time
// is kept in the pod's PodScheduled condition, so that it outlives a scheduler. That drops the fraction of a second,
// and we round up so as never to spill early.
func UnschedulableSince(pod *v1.Pod) (time.Time, bool) {
	_, condition := podutil.GetPodCondition(&pod.Status, v1.PodScheduled)
	if condition == nil || condition.Status != v1.ConditionFalse || condition.Reason == v1.PodReasonSchedulingGated || condition.LastTransitionTime.IsZero() {
		return time.Time{}, false
	}
	return condition.LastTransitionTime.Add(time.Second), true
}

// startClock is UnschedulableSince for a pod that has just failed. A pod that had scheduling gates has had a false
// condition since it was created, and the scheduler would leave that time in it; so we move it.
func (pl *NodeGroup) startClock(ctx context.Context, pod *v1.Pod) time.Time {
	if since, ok := UnschedulableSince(pod); ok {
		return since
	}
	now := metav1.Now().Rfc3339Copy()
	status := pod.Status.DeepCopy()
	if _, condition := podutil.GetPodCondition(status, v1.PodScheduled); condition != nil {
		condition.LastTransitionTime = now
		if err := schedutil.PatchPodStatus(ctx, pl.handle.ClientSet(), pod.Name, pod.Namespace, &pod.Status, status); err != nil {
			klog.FromContext(ctx).Error(err, "Could not record when the pod became unschedulable; it may overflow early", "pod", klog.KObj(pod))
		}
	}
	return now.Add(time.Second)
}

// PreScore skips scoring unless the pod is overflowing.
func (pl *NodeGroup) PreScore(_ context.Context, state fwk.CycleState, pod *v1.Pod, _ []fwk.NodeInfo) *fwk.Status {
	p, status := pl.resolver.For(state, pod)
	if status.IsSuccess() && !p.Overflowing() {
		return fwk.NewStatus(fwk.Skip)
	}
	return status
}

// Score keeps the order among the open groups, in case an earlier one has gained room since it was tried.
func (pl *NodeGroup) Score(_ context.Context, state fwk.CycleState, pod *v1.Pod, nodeInfo fwk.NodeInfo) (int64, *fwk.Status) {
	p, status := pl.resolver.For(state, pod)
	if !status.IsSuccess() || !p.Overflowing() {
		return 0, status
	}
	rank, last := slices.Index(p.Open, p.Policy.NodeGroup(nodeInfo.Node())), len(p.Open)-1
	if rank < 0 {
		return 0, nil
	}
	return fwk.MaxScore * int64(last-rank) / int64(last), nil
}

// ScoreExtensions implements fwk.ScorePlugin.
func (*NodeGroup) ScoreExtensions() fwk.ScoreExtensions {
	return nil
}

// PostBind records a spill. It asks the informer for the node, since the snapshot now belongs to another cycle.
func (pl *NodeGroup) PostBind(ctx context.Context, state fwk.CycleState, pod *v1.Pod, nodeName string) {
	p, status := pl.resolver.For(state, pod)
	if !status.IsSuccess() || !p.Overflowing() {
		return
	}
	node, err := pl.nodes.Get(nodeName)
	if err != nil {
		return
	}
	if to := p.Policy.NodeGroup(node); to != p.Home {
		metrics.Overflows.WithLabelValues(p.Home.Name, to.Name).Inc()
		pl.handle.EventRecorder().WithLogger(klog.FromContext(ctx)).Eventf(pod, nil, v1.EventTypeNormal, ReasonOverflowed, "Binding",
			"Did not fit in group %q, and overflowed to node %s in group %q", p.Home.Name, nodeName, to.Name)
	}
}
