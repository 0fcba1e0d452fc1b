package why

import (
	"cmp"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"
	deploymentutil "k8s.io/kubernetes/pkg/controller/deployment/util"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/interpodaffinity"
	"k8s.io/utils/ptr"

	"github.com/bulkhead-scheduler/bulkhead/internal/diagnosis/phrase"
	"github.com/bulkhead-scheduler/bulkhead/internal/diagnosis/simulation"
	"github.com/bulkhead-scheduler/bulkhead/internal/diagnosis/snapshot"
	"github.com/bulkhead-scheduler/bulkhead/internal/diagnosis/taints"
)

// maxTrials bounds the nodes or pods on which one kind of change is tried.
const maxTrials = 20

// fitsWithout reports whether one of the nodes would take the pod once the others have gone.
func (q *inquiry) fitsWithout(pod *v1.Pod, others []*v1.Pod, nodes []*v1.Node) (fits bool) {
	q.simulator.Suppose(func() {
		for _, other := range others {
			q.simulator.Evict(other)
		}
		fits = q.simulator.Begin(q.profile, pod, 0).FirstFit(nodes) != nil
	})
	return fits
}

func (q *inquiry) awaitLeavers(pod *v1.Pod) string {
	var leaving []*v1.Pod
	for _, node := range q.nodes {
		for _, other := range q.cluster.PodsOn(node.Name) {
			if other.DeletionTimestamp != nil {
				leaving = append(leaving, other)
			}
		}
	}
	if len(leaving) == 0 || !q.fitsWithout(pod, leaving, q.nodes) {
		return ""
	}
	return "wait for " + phrase.Count(len(leaving), "terminating pod") + " to go"
}

// unblockRollout recognises a rolling update that waits for this pod, while this pod waits for an old one to go.
func (q *inquiry) unblockRollout(pod *v1.Pod) string {
	d := q.deployment
	if d == nil || !deploymentutil.IsRollingUpdate(d) || d.Spec.Paused || q.isOldRevision() {
		return ""
	}
	// The controller takes an old pod down only while more than replicas - maxUnavailable are available.
	needed := ptr.Deref(d.Spec.Replicas, 1) - d.Status.AvailableReplicas + 1
	if needed <= deploymentutil.MaxUnavailable(*d) {
		return ""
	}
	old := q.otherRevisions()
	if !slices.ContainsFunc(old[:min(len(old), maxTrials)], func(other *v1.Pod) bool { return q.fitsWithout(pod, []*v1.Pod{other}, q.nodes) }) {
		return ""
	}
	cause := "the old pods have the room that it needs"
	if slices.ContainsFunc(q.Obstacles, func(o Obstacle) bool {
		return o.Reason == interpodaffinity.ErrReasonAntiAffinityRulesNotMatch || o.Reason == interpodaffinity.ErrReasonExistingAntiAffinityRulesNotMatch
	}) {
		cause = "the workload's own anti-affinity keeps it off the old pods' nodes"
	}
	q.note(Deadlock, "the rollout is deadlocked: %s, and no old pod goes until it runs", cause)
	return fmt.Sprintf("set spec.strategy.rollingUpdate.maxUnavailable to %d in deployment/%s", needed, d.Name)
}

// otherRevisions returns the bound pods of the Deployment's other ReplicaSets.
func (q *inquiry) otherRevisions() []*v1.Pod {
	const hash = appsv1.DefaultDeploymentUniqueLabelKey
	workload := snapshot.WorkloadOf(q.pod)
	var pods []*v1.Pod
	for _, other := range q.cluster.Pods {
		if other.Namespace == workload.Namespace && other.Labels[hash] != q.pod.Labels[hash] && snapshot.WorkloadOf(other) == workload &&
			other.DeletionTimestamp == nil && q.cluster.Node(other.Spec.NodeName) != nil {
			pods = append(pods, other)
		}
	}
	return pods
}

// isOldRevision reports whether the pod is from before the rollout, which then does not wait for it.
func (q *inquiry) isOldRevision() bool {
	return !slices.ContainsFunc(q.otherRevisions(), func(other *v1.Pod) bool { return !q.pod.CreationTimestamp.Before(&other.CreationTimestamp) })
}

// restoreNode looks for a node that would take the pod if it were not cordoned or unwell.
func (q *inquiry) restoreNode(pod *v1.Pod) (text string) {
	trials := 0
	for _, node := range q.selected(pod) {
		passing := slices.DeleteFunc(taints.Untolerated(node, pod.Spec.Tolerations), func(t v1.Taint) bool {
			return !taints.IsPassing(t) || t.Key == v1.TaintNodeUnschedulable
		})
		if len(passing) == 0 && !node.Spec.Unschedulable {
			continue
		}
		q.simulator.Suppose(func() {
			q.simulator.UpdateNode(node, simulation.Healthy(node, snapshot.Zone(node)))
			switch {
			case !q.simulator.Begin(q.profile, pod, 0).Verdict(node).IsSuccess():
			case len(passing) == 0:
				text = "`kubectl uncordon " + node.Name + "`"
			case node.Spec.Unschedulable:
				text = fmt.Sprintf("get %s rid of %s, and uncordon it", node.Name, taints.Names(passing))
			default:
				text = fmt.Sprintf("get %s rid of %s", node.Name, taints.Names(passing))
			}
		})
		if trials++; text != "" || trials == maxTrials {
			break
		}
	}
	return text
}

// makeRoom is for a pod that is tied to certain nodes. It finds pods to move off one of them, sparing all it can.
func (q *inquiry) makeRoom(pod *v1.Pod) string {
	cycle := q.simulator.Begin(q.profile, pod, 0)
	curable := slices.DeleteFunc(q.selected(pod), func(node *v1.Node) bool { return cycle.Verdict(node).Code() != fwk.Unschedulable })
	for _, node := range curable[:min(len(curable), maxTrials)] {
		here := []*v1.Node{node}
		moving := slices.DeleteFunc(slices.Clone(q.cluster.PodsOn(node.Name)), func(other *v1.Pod) bool { return !snapshot.IsMovable(other) })
		if !q.fitsWithout(pod, moving, here) {
			continue
		}
		slices.SortStableFunc(moving, func(a, b *v1.Pod) int { return cmp.Compare(request(a, v1.ResourceCPU), request(b, v1.ResourceCPU)) })
		var names []string
		for i := 0; i < len(moving); {
			if fewer := slices.Delete(slices.Clone(moving), i, i+1); q.fitsWithout(pod, fewer, here) {
				moving = fewer
			} else {
				names, i = append(names, podName(moving[i])), i+1
			}
		}
		return fmt.Sprintf("move %s off %s", phrase.Some(names), node.Name)
	}
	return ""
}
