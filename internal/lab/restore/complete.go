package restore

import (
	"context"
	"encoding/json"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
)

// complete gives a copy what could not be set when it was created.
func (c *copier) complete(ctx context.Context, original runtime.Object, created *unstructured.Unstructured) error {
	switch o := original.(type) {
	case *v1.Node:
		return c.restoreTaints(ctx, o)
	case *v1.Pod:
		return c.start(ctx, o)
	case *appsv1.StatefulSet:
		return c.addRevision(ctx, o, created)
	}
	return nil
}

// restoreTaints takes off the not-ready taint that admission gives each new node.
func (c *copier) restoreTaints(ctx context.Context, original *v1.Node) error {
	node, err := c.typed.CoreV1().Nodes().Get(ctx, original.Name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	node.Spec.Taints = original.Spec.Taints
	_, err = c.typed.CoreV1().Nodes().Update(ctx, node, metav1.UpdateOptions{})
	return err
}

// start binds the pod, and makes it as Ready as it was. The lab's kubelets start a pod that had not started yet.
func (c *copier) start(ctx context.Context, original *v1.Pod) error {
	pods := c.typed.CoreV1().Pods(original.Namespace)
	if isBoundLater(original) {
		binding := &v1.Binding{ObjectMeta: metav1.ObjectMeta{Name: original.Name}, Target: v1.ObjectReference{Kind: "Node", Name: original.Spec.NodeName}}
		if err := pods.Bind(ctx, binding, metav1.CreateOptions{}); err != nil {
			return err
		}
	}
	if original.Status.Phase != v1.PodRunning {
		return nil
	}
	patch, err := json.Marshal(struct {
		Status v1.PodStatus `json:"status"`
	}{v1.PodStatus{Phase: v1.PodRunning, Conditions: original.Status.Conditions, StartTime: original.Status.StartTime}})
	if err != nil {
		return err
	}
	_, err = pods.Patch(ctx, original.Name, types.MergePatchType, patch, metav1.PatchOptions{}, "status")
	return err
}

// addRevision records the copy's template under the name of the original's revision, in the form in which the
// StatefulSet controller does. Otherwise the controller would make a revision of another name, and replace every pod.
func (c *copier) addRevision(ctx context.Context, original *appsv1.StatefulSet, created *unstructured.Unstructured) error {
	template, _, err := unstructured.NestedMap(created.Object, "spec", "template")
	if err != nil || original.Status.UpdateRevision == "" {
		return err
	}
	template["$patch"] = "replace"
	data, err := json.Marshal(map[string]any{"spec": map[string]any{"template": template}})
	if err != nil {
		return err
	}
	_, err = c.typed.AppsV1().ControllerRevisions(original.Namespace).Create(ctx, &appsv1.ControllerRevision{
		ObjectMeta: metav1.ObjectMeta{
			Name: original.Status.UpdateRevision, Labels: original.Spec.Template.Labels,
			OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(created, created.GroupVersionKind())},
		},
		Data: runtime.RawExtension{Raw: data}, Revision: 1,
	}, metav1.CreateOptions{})
	return err
}
