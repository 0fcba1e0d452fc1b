package snapshot

import (
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
)

// Cause is how a bound pod came to be at odds with the policy.
type Cause string

// The causes. They are part of the JSON output.
const (
	Mirror         Cause = "Mirror"
	NodeName       Cause = "NodeName"
	NodeRegrouped  Cause = "NodeRegrouped"
	Overflow       Cause = "Overflow"
	PolicyChanged  Cause = "PolicyChanged"
	OtherScheduler Cause = "OtherScheduler"
)

// Cause returns "" for a pod that is where the policy wants it, or on no node.
func (s *Snapshot) Cause(pod *v1.Pod) Cause {
	node := s.Node(pod.Spec.NodeName)
	if node == nil {
		return ""
	}
	_, stamped := pod.Annotations[v1alpha1.StampAnnotation]
	if stamped && !s.Pinned.Has(pod.UID) && !Selects(pod, node) {
		return NodeRegrouped
	}
	home, host := s.Home(pod), s.Host(pod)
	ours := pod.Spec.SchedulerName == v1alpha1.SchedulerName
	switch {
	case home == nil || home == host:
		return ""
	case IsMirror(pod):
		return Mirror
	case s.Pinned.Has(pod.UID):
		return NodeName
	case slices.Contains(home.OverflowTo, host) && overflowedFrom(pod) == home.Name:
		return Overflow
	case ours || stamped:
		return PolicyChanged
	default:
		return OtherScheduler
	}
}

// overflowedFrom takes a stamp without a record for a spill: the release that wrote such stamps recorded no spills either.
func overflowedFrom(pod *v1.Pod) string {
	if pod.Spec.SchedulerName == v1alpha1.SchedulerName && IsStamped(pod) && !metav1.HasAnnotation(pod.ObjectMeta, v1alpha1.StampRecordAnnotation) {
		return pod.Annotations[v1alpha1.StampAnnotation]
	}
	return pod.Annotations[v1alpha1.OverflowAnnotation]
}

// Selects reports whether the pod's nodeSelector and required node affinity admit the node.
func Selects(pod *v1.Pod, node *v1.Node) bool {
	match, err := nodeaffinity.GetRequiredNodeAffinity(pod).Match(node)
	return match && err == nil
}

// Story says how a pod with a Cause got where it is, and what brings its workload home.
func (s *Snapshot) Story(pod *v1.Pod) (how, fix string) {
	recreate := WorkloadOf(pod).Recreate()
	switch s.Cause(pod) {
	case Mirror:
		return "a kubelet runs static pods where their files are", ""
	case NodeName:
		return "spec.nodeName was set, so no scheduler was asked", "remove spec.nodeName from the manifest, or set pinnedPods: Anywhere on " + s.Home(pod).Name
	case NodeRegrouped:
		return fmt.Sprintf("the node's labels no longer match the stamp for %s, so a kubelet restart would fail the pod", pod.Annotations[v1alpha1.StampAnnotation]),
			"restore the node's labels, or " + recreate
	case Overflow:
		if WorkloadOf(pod).Kind == KindDeployment { // a restart surges, and so could fill home and overflow again
			recreate = "delete the pods that overflowed, so that their controller recreates them"
		}
		return fmt.Sprintf("overflow, when %s was full", s.Home(pod)), fmt.Sprintf("once %s has room, %s", s.Home(pod), recreate)
	case PolicyChanged:
		if s.Preview {
			return "placed under the current policy", "apply the policy, then " + recreate
		}
		return "the policy or a label has changed since placement", recreate
	case OtherScheduler:
		how = "placed by " + pod.Spec.SchedulerName + " without a stamp"
		switch {
		case pod.Spec.SchedulerName != v1.DefaultSchedulerName:
			return how, fmt.Sprintf("add node affinity for %s to the manifest, or list the pods under spec.exempt", s.Home(pod))
		case s.Admission(pod) == "":
			return how, LabelNamespace(pod.Namespace, v1alpha1.AdmissionStamp) + ", then " + recreate
		default:
			return how, recreate
		}
	}
	return "", ""
}

// LabelNamespace is the command that has a namespace's new pods stamped.
func LabelNamespace(namespace, mode string) string {
	return fmt.Sprintf("`kubectl label --overwrite namespace %s %s=%s`", namespace, v1alpha1.AdmissionLabel, mode)
}
