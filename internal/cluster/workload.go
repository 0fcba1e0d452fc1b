package cluster

import (
	"fmt"
	"slices"
	"strings"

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
		// A pod that is being moved has left its ReplicaSet, and not its Deployment.
		if i := slices.IndexFunc(pod.OwnerReferences, func(o metav1.OwnerReference) bool { return o.Kind == KindDeployment }); i >= 0 && IsMoving(pod) {
			return Workload{KindDeployment, pod.Namespace, pod.OwnerReferences[i].Name}
		}
		return Workload{KindPod, pod.Namespace, pod.Name}
	case owner.Kind == KindReplicaSet:
		if i := strings.LastIndex(owner.Name, "-"); i > 0 && IsMoving(pod) { // it has lost the label, and is about to leave
			return Workload{KindDeployment, pod.Namespace, owner.Name[:i]}
		}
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

func (s *Snapshot) indexWorkloads() {
	s.workloads = map[Workload]metav1.Object{}
	for _, ds := range s.DaemonSets {
		s.workloads[Workload{KindDaemonSet, ds.Namespace, ds.Name}] = ds
	}
	for _, object := range s.Controllers {
		kind := KindJob
		switch object.(type) {
		case *appsv1.Deployment:
			kind = KindDeployment
		case *appsv1.ReplicaSet:
			kind = KindReplicaSet
		case *appsv1.StatefulSet:
			kind = KindStatefulSet
		}
		s.workloads[Workload{kind, object.GetNamespace(), object.GetName()}] = object
	}
}

// Object returns the workload's object. It is nil for a pod, and for a kind that a snapshot does not have.
func (s *Snapshot) Object(w Workload) metav1.Object {
	return s.workloads[w]
}

// Controller returns the object that controls the pod, or nil. An operator's kind can have the name of a built-in one.
func (s *Snapshot) Controller(pod *v1.Pod) metav1.Object {
	if owner := metav1.GetControllerOfNoCopy(pod); owner != nil {
		if object := s.workloads[Workload{owner.Kind, pod.Namespace, owner.Name}]; object != nil && object.GetUID() == owner.UID {
			return object
		}
	}
	return nil
}

// Deployment returns the one behind the pod, or nil.
func (s *Snapshot) Deployment(pod *v1.Pod) *appsv1.Deployment {
	deployment, _ := s.workloads[WorkloadOf(pod)].(*appsv1.Deployment)
	return deployment
}
