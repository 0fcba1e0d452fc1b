package controller

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/bulkhead-scheduler/bulkhead/internal/explain"
	"github.com/bulkhead-scheduler/bulkhead/internal/plan"
	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
)

// writeStatus writes only a change. It leaves the spec as it is, since that may have fields of a later release.
func (c *controller) writeStatus(ctx context.Context, object *unstructured.Unstructured, survey *plan.Survey, unusable error) error {
	var old v1alpha1.PlacementPolicyStatus
	if fields, ok := object.Object["status"].(map[string]any); ok {
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &old); err != nil {
			return err
		}
	}
	status := v1alpha1.PlacementPolicyStatus{ObservedGeneration: object.GetGeneration(), Conditions: slices.Clone(old.Conditions), Groups: survey.Groups}
	for _, condition := range explain.Conditions(survey, unusable) {
		condition.ObservedGeneration = status.ObservedGeneration
		meta.SetStatusCondition(&status.Conditions, condition)
	}
	if equality.Semantic.DeepEqual(old, status) {
		return nil
	}
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&status)
	if err != nil {
		return err
	}
	object = object.DeepCopy()
	object.Object["status"] = fields
	_, err = c.status.UpdateStatus(ctx, object, metav1.UpdateOptions{})
	return ignoreOutdated(err)
}

// ignoreOutdated is for a write to an object that has changed or gone. That change brings another pass.
func ignoreOutdated(err error) error {
	if apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
