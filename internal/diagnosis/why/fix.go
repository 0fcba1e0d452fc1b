package why

import (
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/bulkhead-scheduler/bulkhead/internal/diagnosis/simulation"
	"github.com/bulkhead-scheduler/bulkhead/internal/diagnosis/snapshot"
	"github.com/bulkhead-scheduler/bulkhead/internal/diagnosis/taints"
	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
	"github.com/bulkhead-scheduler/bulkhead/pkg/policy"
)

// fix first corrects what is wrong with the pod, then looks for room for the corrected one.
// Whatever it offers has made the pod fit in a simulation.
func (q *inquiry) fix() {
	pod := q.pod
	if !policy.IsAgent(pod) {
		pod = q.tolerate(q.dropContradiction(q.restamp(pod)))
	}
	if pod != q.pod && q.fit(pod) != nil {
		return
	}
	for _, option := range []func(*v1.Pod) string{q.restampToOverflow, q.awaitLeavers, q.unblockRollout, q.restoreNode, q.addNode, q.dropSelector} {
		if text := option(pod); text != "" {
			q.Options = append(q.Options, text)
		}
	}
	if len(q.Options) > 0 {
		return
	}
	if text := q.makeRoom(pod); text != "" {
		q.Options = append(q.Options, text)
		return
	}
	q.note(NoFix, "neither a new node nor room on one of these would help: what is in the way is the pod's own rule or volume")
}

// selected returns the nodes at home that the pod's nodeSelector and node affinity admit.
func (q *inquiry) selected(pod *v1.Pod) []*v1.Node {
	return slices.DeleteFunc(slices.Clone(q.nodes), func(node *v1.Node) bool { return !snapshot.Selects(pod, node) })
}

// recreated returns the pod that would take this one's place.
func (q *inquiry) recreated(pod *v1.Pod) *v1.Pod {
	next := q.cluster.Successor(pod, false)
	if q.cluster.Admission(pod) == "" {
		return next
	}
	return q.cluster.Policy.Stamp(next, q.cluster.NamespaceLabels(pod.Namespace))
}

func (q *inquiry) restamp(pod *v1.Pod) *v1.Pod {
	// A stamp that is narrower than the policy passes for the pod's own rule, until its template shows otherwise.
	if !snapshot.IsStamped(pod) {
		return pod
	}
	next := q.recreated(pod)
	contradicts := len(q.selected(pod)) == 0 && len(q.imagine(pod)) == 0 && len(q.imagine(next)) > 0
	if !contradicts && len(q.selected(next)) == len(q.selected(pod)) && q.fit(next) == nil {
		return pod
	}
	q.noteOldStamp()
	q.Steps = append(q.Steps, "recreate the pod")
	return next
}

func (q *inquiry) noteOldStamp() {
	q.note(OldStamp, "it was stamped for %s under an earlier policy or other labels, and that stamp is now in its way", q.pod.Annotations[v1alpha1.StampAnnotation])
}

// restampToOverflow offers to recreate a pod that only its stamp keeps from overflowing.
func (q *inquiry) restampToOverflow(pod *v1.Pod) string {
	if pod != q.pod || !snapshot.IsStamped(pod) || q.profile != simulation.Bulkhead || q.home == nil || q.spill(pod) != nil {
		return ""
	}
	group := q.spill(q.recreated(pod))
	if group == nil {
		return ""
	}
	q.noteOldStamp()
	return fmt.Sprintf("recreate the pod, so that it can overflow to %s", group)
}

// dropContradiction removes node selection that no node of the group could ever satisfy.
func (q *inquiry) dropContradiction(pod *v1.Pod) *v1.Pod {
	if q.home == nil || len(q.selected(pod)) > 0 || len(q.imagine(pod)) > 0 {
		return pod
	}
	loose, what := loosen(pod, func(pod *v1.Pod) bool { return len(q.selected(pod)) > 0 || len(q.imagine(pod)) > 0 })
	if loose == nil {
		return pod
	}
	q.note(Contradiction, "its %s contradicts its group: no %s node matches it, nor would a new one", what, q.home)
	other := "change the policy so that the pod is in the group of those nodes"
	if policy.IsPinned(pod) {
		other = fmt.Sprintf("set pinnedPods: Anywhere on %s and recreate the pod", q.home)
	}
	q.Steps = append(q.Steps, fmt.Sprintf("remove the %s, or %s", what, other))
	return loose
}

// dropSelector offers to do without node selection that no node satisfies at present.
func (q *inquiry) dropSelector(pod *v1.Pod) string {
	if len(q.selected(pod)) > 0 || policy.IsAgent(pod) {
		return ""
	}
	if loose, what := loosen(pod, func(pod *v1.Pod) bool { return q.fit(pod) != nil }); loose != nil {
		return "remove the " + what
	}
	return ""
}

// tolerate adds the group's tolerations where they are missing. It offers others only if taints bar every node:
// a full group is no reason to move into a dedicated pool.
func (q *inquiry) tolerate(pod *v1.Pod) *v1.Pod {
	var fewest []v1.Taint
	untainted := false
	for _, node := range q.selected(pod) {
		barring := taints.Lasting(node, pod.Spec.Tolerations)
		switch {
		case len(barring) == 0:
			untainted = true
		case q.home != nil && !slices.ContainsFunc(barring, func(t v1.Taint) bool { return !taints.Tolerated(t, q.home.Tolerations) }):
			return q.tolerating(pod, barring, true)
		case !slices.ContainsFunc(barring, taints.IsSystem) && (fewest == nil || len(barring) < len(fewest)):
			fewest = barring
		}
	}
	if untainted || fewest == nil {
		return pod
	}
	return q.tolerating(pod, fewest, false)
}

func (q *inquiry) tolerating(pod *v1.Pod, barring []v1.Taint, groupHasThem bool) *v1.Pod {
	tolerations, yaml := taints.Tolerations(barring)
	step := "add the toleration " + yaml
	switch {
	case !groupHasThem:
	case q.cluster.Admission(pod) != "":
		step = "recreate the pod, so that admission gives it the group's tolerations, or " + step
	case q.profile == simulation.Bulkhead:
		step += ", or " + snapshot.LabelNamespace(pod.Namespace, v1alpha1.AdmissionRoute) + " and recreate the pod"
	default:
		step += ", or " + snapshot.LabelNamespace(pod.Namespace, v1alpha1.AdmissionStamp) + " and recreate the pod"
	}
	q.Steps = append(q.Steps, step)
	pod = pod.DeepCopy()
	pod.Spec.Tolerations = append(pod.Spec.Tolerations, tolerations...)
	return pod
}
