package scheduler

import (
	"errors"
	"reflect"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/informers"
	"k8s.io/utils/lru"

	"github.com/bulkhead-scheduler/bulkhead/internal/cluster/trim"
)

// maxModels bounds the controllers of which a pod is remembered. A list has each one's pods in a row, so few are needed.
const maxModels = 1024

// shrinkObjects makes the heap smaller, and with it each collection. It must be called before the informers start.
// Extenders are sent pods and nodes, so a scheduler that has any must keep them whole.
func shrinkObjects(factory informers.SharedInformerFactory) error {
	models := lru.New(maxModels)
	shrink := func(object any) (any, error) {
		switch o := object.(type) {
		case *v1.Pod:
			if o.Spec.NodeName != "" {
				shrinkBound(o, models)
			}
		case *appsv1.ReplicaSet:
			o.Spec.Template = v1.PodTemplateSpec{} // only the selector is read
		}
		if metadata, ok := object.(metav1.Object); ok {
			metadata.SetManagedFields(nil)
		}
		return object, nil
	}
	core := factory.Core().V1()
	return errors.Join(
		core.Pods().Informer().SetTransform(shrink), core.Nodes().Informer().SetTransform(shrink), factory.Apps().V1().ReplicaSets().Informer().SetTransform(shrink))
}

// shrinkBound trims the pod, and has it share what it has in common with the last pod of its controller.
// Nothing may change an informer's objects, so they can share memory.
func shrinkBound(pod *v1.Pod, models *lru.Cache) {
	trim.Spec(&pod.Spec)
	trim.Status(&pod.Status)
	if metav1.HasAnnotation(pod.ObjectMeta, v1.LastAppliedConfigAnnotation) { // or the map may be shared already
		delete(pod.Annotations, v1.LastAppliedConfigAnnotation)
	}
	owner := metav1.GetControllerOfNoCopy(pod)
	if owner == nil {
		return
	}
	if found, ok := models.Get(owner.UID); ok {
		model := found.(*v1.Pod)
		share(&pod.Labels, model.Labels)
		share(&pod.Annotations, model.Annotations)
		share(&pod.OwnerReferences, model.OwnerReferences)
		share(&pod.Spec.Containers, model.Spec.Containers)
		share(&pod.Spec.InitContainers, model.Spec.InitContainers)
		share(&pod.Spec.Volumes, model.Spec.Volumes)
		share(&pod.Spec.Affinity, model.Spec.Affinity)
		share(&pod.Spec.Tolerations, model.Spec.Tolerations)
		share(&pod.Spec.TopologySpreadConstraints, model.Spec.TopologySpreadConstraints)
		share(&pod.Status.ContainerStatuses, model.Status.ContainerStatuses)
	}
	models.Add(owner.UID, pod)
}

func share[T any](own *T, model T) {
	if reflect.DeepEqual(*own, model) {
		*own = model
	}
}
