package scheduler

import (
	"errors"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/informers"

	"github.com/bulkhead-scheduler/bulkhead/internal/cluster/trim"
)

// shrinkObjects makes the heap smaller, and with it each collection. It must be called before the informers start.
// Extenders are sent pods and nodes, so a scheduler that has any must keep them whole.
func shrinkObjects(factory informers.SharedInformerFactory) error {
	sharer := trim.NewSharer()
	shrink := func(object any) (any, error) {
		switch o := object.(type) {
		case *v1.Pod:
			if o.Spec.NodeName != "" {
				shrinkBound(o, sharer)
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
func shrinkBound(pod *v1.Pod, sharer *trim.Sharer) {
	trim.Spec(&pod.Spec)
	trim.Status(&pod.Status)
	if metav1.HasAnnotation(pod.ObjectMeta, v1.LastAppliedConfigAnnotation) { // or the map may be shared already
		delete(pod.Annotations, v1.LastAppliedConfigAnnotation)
	}
	sharer.Share(pod)
}
