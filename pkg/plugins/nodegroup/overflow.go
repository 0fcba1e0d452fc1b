package nodegroup

import (
	"context"
	"fmt"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	"k8s.io/kubernetes/pkg/scheduler/framework/preemption"
	schedutil "k8s.io/kubernetes/pkg/scheduler/util"

	"github.com/bulkhead-scheduler/bulkhead/pkg/plugins/internal/waiting"
	"github.com/bulkhead-scheduler/bulkhead/pkg/plugins/placement"
)

// overflow plans the attempt that follows a failed one, and says what the pod is waiting for.
func (pl *NodeGroup) overflow(ctx context.Context, pod *v1.Pod, p *placement.Placement, statuses fwk.NodeToStatusReader) string {
	to := quoted(p.Home.OverflowTo, ", then ")
	if until := pl.awaitsVictims(pod, p, statuses); !until.IsZero() {
		pl.resolver.RetryAt(pod, until)
		return "it is waiting there for the pods it preempted to leave"
	}
	if p.Refusals != nil {
		return "it does not fit by overflowing to " + to + " either" // nothing is planned: only an event wakes it
	}
	if after := p.Home.OverflowAfter; after > 0 {
		if due := pl.startClock(ctx, pod).Add(after); time.Now().Before(due) {
			pl.resolver.RetryAt(pod, due)
			return fmt.Sprintf("it may overflow to %s after %s", to, after)
		}
	}
	if p.Into == nil { // otherwise the room has gone since the search, and the resolver follows that up
		pl.resolver.RetryWider(pod, p)
	}
	return "it may overflow to " + to
}

// awaitsVictims returns until when a nomination at home is worth waiting for, or the zero time.
func (pl *NodeGroup) awaitsVictims(pod *v1.Pod, p *placement.Placement, statuses fwk.NodeToStatusReader) (until time.Time) {
	name := pod.Status.NominatedNodeName
	if name == "" || statuses.Get(name).Code() == fwk.UnschedulableAndUnresolvable {
		return until
	}
	node, err := pl.handle.SnapshotSharedLister().NodeInfos().Get(name)
	if err != nil || p.Policy.NodeGroup(node.Node()) != p.Home {
		return until
	}
	for _, info := range node.GetPods() {
		if victim := info.GetPod(); preemption.PodTerminatingByPreemption(victim) && waiting.MakesWay(victim, pod) && waiting.GoneBy(victim).After(until) {
			until = waiting.GoneBy(victim)
		}
	}
	return until
}

// UnschedulableSince returns the time from which the pod's wait for overflow is counted, if it has begun.
func UnschedulableSince(pod *v1.Pod) (time.Time, bool) {
	return waiting.Since(pod)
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
