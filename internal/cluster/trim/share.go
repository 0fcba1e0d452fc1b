package trim

import (
	"reflect"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/lru"
)

// maxModels bounds the controllers of which a pod is remembered. A list has each one's pods in a row, so few are needed.
const maxModels = 1024

// Sharer has replicas share the memory of what they have in common. It is safe for concurrent use.
type Sharer struct {
	models *lru.Cache
}

// NewSharer returns a Sharer that has seen no pod.
func NewSharer() *Sharer {
	return &Sharer{models: lru.New(maxModels)}
}

// Share points the pod's fields at those of its controller's last pod, where they are equal. Nothing may change the pod afterwards.
func (s *Sharer) Share(pod *v1.Pod) {
	owner := metav1.GetControllerOfNoCopy(pod)
	if owner == nil {
		return
	}
	if found, ok := s.models.Get(owner.UID); ok {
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
	s.models.Add(owner.UID, pod)
}

func share[T any](own *T, model T) {
	if reflect.DeepEqual(*own, model) {
		*own = model
	}
}
