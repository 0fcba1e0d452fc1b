package snapshot

import (
	"fmt"
	"strings"

	"al.essio.dev/pkg/shellescape"
	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The kinds of Workload that are treated apart.
const (
	KindPod         = "Pod"
	KindStaticPod   = "StaticPod"
	KindDeployment  = "Deployment"
	KindStatefulSet = "StatefulSet"
	KindDaemonSet   = "DaemonSet"
	KindReplicaSet  = "ReplicaSet"
	KindJob         = "Job"
	KindCronJob     = "CronJob"
)

// Workload is what a user edits to change a pod.
type Workload struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

// WorkloadOf returns the pod's controller, the Deployment behind it, or the pod itself.
func WorkloadOf(pod *v1.Pod) Workload {
	owner := metav1.GetControllerOfNoCopy(pod)
	switch {
	case IsMirror(pod):
		return Workload{KindStaticPod, pod.Namespace, strings.TrimSuffix(pod.Name, "-"+pod.Spec.NodeName)}
	case owner == nil:
		return Workload{KindPod, pod.Namespace, pod.Name}
	case owner.Kind == KindReplicaSet:
		if name, ok := strings.CutSuffix(owner.Name, "-"+pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey]); ok {
			return Workload{KindDeployment, pod.Namespace, name}
		}
	}
	return Workload{owner.Kind, pod.Namespace, owner.Name}
}

// String is NAMESPACE KIND/NAME.
func (w Workload) String() string {
	return fmt.Sprintf("%s %s/%s", w.Namespace, strings.ToLower(w.Kind), w.Name)
}

// Recreate says how to have the workload's pods made anew.
func (w Workload) Recreate() string {
	switch w.Kind {
	case KindDeployment, KindStatefulSet, KindDaemonSet:
		// The API server accepts any text as the name of an owner.
		return fmt.Sprintf("`kubectl -n %s rollout restart %s`", w.Namespace, shellescape.Quote(strings.ToLower(w.Kind)+"/"+w.Name))
	case KindPod:
		return "recreate the pod"
	default:
		return "delete the pods, so that their controller recreates them"
	}
}
