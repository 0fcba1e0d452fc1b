package controller

import (
	"context"
	"encoding/json"
	"strconv"

	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/bulkhead-scheduler/bulkhead/internal/plan"
)

// edit is a merge patch of a pod's metadata. A nil value removes its key. The chart's admission policy lists the keys.
type edit struct {
	ResourceVersion string                   `json:"resourceVersion"`
	Labels          map[string]*string       `json:"labels,omitempty"`
	Annotations     map[string]*string       `json:"annotations,omitempty"`
	OwnerReferences *[]metav1.OwnerReference `json:"ownerReferences,omitempty"`
}

func asJSON[T any](value T) *string {
	data, _ := json.Marshal(value) // these are plain structs
	return new(string(data))
}

// costEdit has the annotations for a deletion cost. 0 is to have none.
func costEdit(cost int) map[string]*string {
	var value *string
	if cost != 0 {
		value = new(strconv.Itoa(cost))
	}
	return map[string]*string{v1.PodDeletionCost: value, plan.CostAnnotation: value}
}

// patch fails unless the pod is still as the snapshot has it, and so does evict. That makes it safe to act on a cache.
func (m *mover) patch(ctx context.Context, pod *v1.Pod, e edit) error {
	e.ResourceVersion = pod.ResourceVersion
	patched, err := m.client.CoreV1().Pods(pod.Namespace).Patch(ctx, pod.Name, types.MergePatchType, []byte(*asJSON(map[string]edit{"metadata": e})), metav1.PatchOptions{})
	if err == nil && patched.ResourceVersion == pod.ResourceVersion {
		return apierrors.NewBadRequest("an admission mutation takes the change back")
	}
	return m.wrote(pod, err)
}

func (m *mover) evict(ctx context.Context, pod *v1.Pod) error {
	return m.wrote(pod, m.client.PolicyV1().RESTClient().Post().AbsPath("/api/v1").Namespace(pod.Namespace).Resource("pods").Name(pod.Name).SubResource("eviction").
		MaxRetries(0). // a budget's refusal asks for a retry, for which the whole pass would wait
		Body(&policyv1.Eviction{
			ObjectMeta:    metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name},
			DeleteOptions: &metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &pod.UID, ResourceVersion: &pod.ResourceVersion}},
		}).Do(ctx).Error())
}

func (m *mover) wrote(pod *v1.Pod, err error) error {
	if err == nil {
		m.outdated[pod.UID] = pod.ResourceVersion
	}
	return err
}
