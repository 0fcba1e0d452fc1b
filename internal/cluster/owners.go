package cluster

import (
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/bulkhead-scheduler/bulkhead/internal/apis/podmove"
)

// The kinds that Bulkhead knows by name.
const (
	KindPod         = "Pod"
	KindStaticPod   = "StaticPod"
	KindDeployment  = "Deployment"
	KindStatefulSet = "StatefulSet"
	KindDaemonSet   = "DaemonSet"
	KindReplicaSet  = "ReplicaSet"
	KindJob         = "Job"
	KindCronJob     = "CronJob"
	KindService     = "Service"
	KindClaim       = "PersistentVolumeClaim"
	KindVolume      = "PersistentVolume"
)

// CustomOwners are the kinds of workload that a CRD brings, by kind. Only RegisterOwner writes to the map.
var CustomOwners = map[string]CustomOwner{}

// CustomOwner says how to read a kind of workload.
type CustomOwner struct {
	Resource schema.GroupVersionResource
	// Fields are those that a snapshot file keeps.
	Fields []string
}

// RegisterOwner has every snapshot include the objects of a custom kind of workload, if the cluster serves that kind.
// They are among its Controllers, as unstructured objects without their pod template. A snapshot file has only their
// metadata and the given fields, such as spec.replicas. Call it from an init function.
func RegisterOwner(kind string, resource schema.GroupVersionResource, fields ...string) {
	CustomOwners[kind] = CustomOwner{resource, fields}
}

// Ref names a workload, or another object that a finding is about.
type Ref struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

// String is NAMESPACE KIND/NAME.
func (w Ref) String() string {
	return fmt.Sprintf("%s %s/%s", w.Namespace, strings.ToLower(w.Kind), w.Name)
}

// RefOf names one of a snapshot's Controllers.
func RefOf(controller metav1.Object) Ref {
	return Ref{kindOf(controller), controller.GetNamespace(), controller.GetName()}
}

func kindOf(controller metav1.Object) string {
	switch o := controller.(type) {
	case *unstructured.Unstructured:
		return o.GetKind()
	case *appsv1.Deployment:
		return KindDeployment
	case *appsv1.ReplicaSet:
		return KindReplicaSet
	case *appsv1.StatefulSet:
		return KindStatefulSet
	case *batchv1.CronJob:
		return KindCronJob
	default:
		return KindJob
	}
}

// WorkloadOfMove returns the workload whose pod a PodMove moves.
func WorkloadOfMove(m *podmove.PodMove) Ref {
	return Ref{m.Spec.Owner.Kind, m.Namespace, m.Spec.Owner.Name}
}

// ControllerReference returns the reference to the object that would replace the pod, or nil. That is the pod's
// controller, unless a move has taken the pod from its ReplicaSet.
func ControllerReference(pod *v1.Pod) *metav1.OwnerReference {
	controller := metav1.GetControllerOfNoCopy(pod)
	isDetached := controller != nil && controller.Kind == podmove.Kind || controller == nil && IsMoving(pod)
	if !isDetached {
		return controller
	}
	// Release 0.2 left only the Deployment as an owner.
	for _, kind := range []string{KindReplicaSet, KindDeployment} {
		if i := slices.IndexFunc(pod.OwnerReferences, func(owner metav1.OwnerReference) bool { return owner.Kind == kind }); i >= 0 {
			return &pod.OwnerReferences[i]
		}
	}
	return controller
}

// Controller returns the object that ControllerReference names, or nil if the snapshot does not have it.
func (s *View) Controller(pod *v1.Pod) metav1.Object {
	return s.Resolve(pod.Namespace, ControllerReference(pod))
}

// Resolve returns the object that an owner reference names, or nil. It compares UIDs, since an operator's kind can have
// the name of a built-in kind, and anyone who can edit a pod can write a reference.
func (s *View) Resolve(namespace string, owner *metav1.OwnerReference) metav1.Object {
	if owner == nil {
		return nil
	}
	if object := s.Object(Ref{owner.Kind, namespace, owner.Name}); object != nil && object.GetUID() == owner.UID {
		return object
	}
	return nil
}

// ControllerOf returns the pod's controller, or the pod itself if it has none.
func ControllerOf(pod *v1.Pod) Ref {
	if controller := metav1.GetControllerOfNoCopy(pod); controller != nil {
		return Ref{controller.Kind, pod.Namespace, controller.Name}
	}
	return Ref{KindPod, pod.Namespace, pod.Name}
}
