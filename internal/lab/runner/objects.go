package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/util/retry"

	"github.com/bulkhead-scheduler/bulkhead/internal/lab/scenario"
)

func (r *Run) apply(ctx context.Context, step *scenario.Apply, result *StepResult) error {
	for _, object := range step.Objects {
		why := leftOut(object)
		if _, err := r.objects.Mapping(object.GroupVersionKind()); meta.IsNoMatchError(err) && !scheme.Scheme.Recognizes(object.GroupVersionKind()) {
			why = "the cluster has no CRD for " + object.GetAPIVersion()
		}
		if why != "" {
			result.Notes = append(result.Notes, fmt.Sprintf("left out %s %s: %s", object.GetKind(), object.GetName(), why))
		} else if err := r.applyObject(ctx, object.DeepCopy(), step); err != nil {
			return err
		}
	}
	return nil
}

// leftOut says why an object that helm template prints has no place in the lab, or "".
func leftOut(object *unstructured.Unstructured) string {
	switch object.GetKind() {
	case "MutatingWebhookConfiguration", "ValidatingWebhookConfiguration", "APIService":
		return "the API server would depend on a program that may not run here"
	}
	if hook := object.GetAnnotations()["helm.sh/hook"]; hook != "" && !strings.Contains(hook, "install") {
		return "Helm does not install a " + hook + " hook"
	}
	return ""
}

func (r *Run) applyObject(ctx context.Context, object *unstructured.Unstructured, step *scenario.Apply) error {
	mapping, err := r.objects.Mapping(object.GroupVersionKind())
	if err != nil {
		return err
	}
	var namespace *v1.Namespace
	if mapping.Scope.Name() == meta.RESTScopeNameRoot {
		object.SetNamespace("")
	} else {
		object.SetNamespace(cmp.Or(object.GetNamespace(), step.Namespace, metav1.NamespaceDefault))
		if namespace, err = r.ensureNamespace(ctx, object.GetNamespace()); err != nil {
			return err
		}
	}
	if err := errors.Join(r.findOwners(ctx, object), r.prepare(object, namespace, step.KeepScheduler)); err != nil {
		return fmt.Errorf("%s %s: %w", object.GetKind(), object.GetName(), err)
	}

	resource := r.objects.Resource(mapping, object.GetNamespace())
	if object.GetName() == "" {
		if object, err = resource.Create(ctx, object, metav1.CreateOptions{}); err == nil {
			r.created = append(r.created, object)
		}
		return err
	}
	if _, err := resource.Get(ctx, object.GetName(), metav1.GetOptions{}); apierrors.IsNotFound(err) {
		r.created = append(r.created, object)
	}
	if err := r.objects.Apply(ctx, object); err != nil {
		return err
	}
	return r.propagate(ctx, object.GetKind())
}

func (r *Run) ensureNamespace(ctx context.Context, name string) (*v1.Namespace, error) {
	namespace, err := r.client.CoreV1().Namespaces().Get(ctx, name, metav1.GetOptions{})
	if !apierrors.IsNotFound(err) {
		return namespace, err
	}
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(v1.SchemeGroupVersion.WithKind("Namespace"))
	object.SetName(name)
	r.created = append(r.created, object)
	return r.client.CoreV1().Namespaces().Create(ctx, &v1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{})
}

// findOwners fills in the UIDs that a file cannot know, so that it can stand in for an operator.
func (r *Run) findOwners(ctx context.Context, object *unstructured.Unstructured) error {
	owners := object.GetOwnerReferences()
	for i, owner := range owners {
		if owner.UID != "" {
			continue
		}
		mapping, err := r.objects.Mapping(schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind))
		if err != nil {
			return err
		}
		stored, err := r.objects.Resource(mapping, object.GetNamespace()).Get(ctx, owner.Name, metav1.GetOptions{})
		if err != nil {
			return fmt.Errorf("its owner: %w", err)
		}
		owners[i].UID = stored.GetUID()
		object.SetOwnerReferences(owners)
	}
	return nil
}

func (r *Run) find(target scenario.Target) (dynamic.ResourceInterface, schema.GroupVersionKind, error) {
	mapping, err := r.objects.Find(target.Kind)
	if meta.IsNoMatchError(err) {
		err = fmt.Errorf("the cluster has no kind %q", target.Kind)
	}
	if err != nil {
		return nil, schema.GroupVersionKind{}, err
	}
	return r.objects.Resource(mapping, target.Namespace), mapping.GroupVersionKind, nil
}

// patch has the API server work out the result in a dry run, so that it can be adjusted before it takes effect.
func (r *Run) patch(ctx context.Context, step *scenario.Patch) error {
	resource, kind, err := r.find(step.Target)
	if err != nil {
		return err
	}
	patchType := types.MergePatchType
	if scheme.Scheme.Recognizes(kind) {
		patchType = types.StrategicMergePatchType
	}
	dryRun := metav1.PatchOptions{DryRun: []string{metav1.DryRunAll}, FieldValidation: metav1.FieldValidationStrict}
	patiently := retry.DefaultRetry
	patiently.Steps = 50
	if err := retry.RetryOnConflict(patiently, func() error {
		object, err := resource.Patch(ctx, step.Name, patchType, step.Merge, dryRun)
		if err != nil {
			return err
		}
		if err := r.adjust(object); err != nil {
			return err
		}
		_, err = resource.Update(ctx, object, metav1.UpdateOptions{})
		return err
	}); err != nil {
		return err
	}
	return r.propagate(ctx, kind.Kind)
}

func (r *Run) scale(ctx context.Context, step *scenario.Scale) error {
	resource, _, err := r.find(step.Target)
	if err != nil {
		return err
	}
	patch := fmt.Appendf(nil, `{"spec":{"replicas":%d}}`, *step.Replicas)
	_, err = resource.Patch(ctx, step.Name, types.MergePatchType, patch, metav1.PatchOptions{}, "scale")
	return err
}

func (r *Run) delete(ctx context.Context, step *scenario.Delete) error {
	resource, kind, err := r.find(step.Target)
	if err != nil {
		return err
	}
	names := []string{step.Name}
	if step.Name == "" {
		list, err := resource.List(ctx, metav1.ListOptions{LabelSelector: string(step.Selector)})
		if err != nil {
			return err
		}
		if len(list.Items) == 0 {
			return errors.New("nothing matches")
		}
		names = nil
		for _, item := range list.Items {
			names = append(names, item.GetName())
		}
	}
	for _, name := range names {
		// Without a policy, a Job would leave its pods behind.
		if err := resource.Delete(ctx, name, metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)}); err != nil {
			return err
		}
	}
	return r.propagate(ctx, kind.Kind)
}
