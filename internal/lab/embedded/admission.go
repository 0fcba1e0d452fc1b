package embedded

import (
	"context"
	"fmt"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
)

// proveAdmission waits until a trial pod is stamped under a trial policy, then takes the trial back.
// No API says when an admission policy is in force, and until then pods would pass unstamped.
func (c *Cluster) proveAdmission(ctx context.Context) error {
	policy := &unstructured.Unstructured{Object: map[string]any{
		"spec": map[string]any{"groups": []any{map[string]any{"name": "trial"}}},
	}}
	policy.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind(v1alpha1.Kind))
	policy.SetName(v1alpha1.PolicyName)
	policies := c.Objects.Dynamic.Resource(v1alpha1.Resource)

	if _, err := policies.Create(ctx, policy, metav1.CreateOptions{}); err != nil {
		return fmt.Errorf("create a trial policy: %w", err)
	}
	if err := c.labelTrialNamespace(ctx, `"`+v1alpha1.AdmissionStamp+`"`); err != nil {
		return err
	}
	if err := c.awaitStamp(ctx, "trial"); err != nil {
		return err
	}
	if err := policies.Delete(ctx, v1alpha1.PolicyName, metav1.DeleteOptions{}); err != nil {
		return err
	}
	if err := c.awaitStamp(ctx, ""); err != nil {
		return err
	}
	return c.labelTrialNamespace(ctx, "null")
}

func (c *Cluster) labelTrialNamespace(ctx context.Context, jsonValue string) error {
	patch := fmt.Appendf(nil, `{"metadata":{"labels":{%q:%s}}}`, v1alpha1.AdmissionLabel, jsonValue)
	_, err := c.Client.CoreV1().Namespaces().Patch(ctx, metav1.NamespacePublic, types.MergePatchType, patch, metav1.PatchOptions{})
	return err
}

func (c *Cluster) awaitStamp(ctx context.Context, group string) error {
	pod := &v1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: "trial"},
		Spec:       v1.PodSpec{Containers: []v1.Container{{Name: "trial", Image: "trial"}}},
	}
	return c.APIServer().Await(ctx, "admission", func(ctx context.Context) error {
		admitted, err := c.Client.CoreV1().Pods(metav1.NamespacePublic).Create(ctx, pod, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		if err == nil && admitted.Annotations[v1alpha1.StampAnnotation] != group {
			err = fmt.Errorf("a trial pod was stamped for %q, not %q", admitted.Annotations[v1alpha1.StampAnnotation], group)
		}
		return err
	})
}
