package controller

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/bulkhead-scheduler/bulkhead/internal/audit"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/explain"
	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
)

// writeStatus writes only a change. It leaves the spec as it is, since that may have fields of a later release.
func (c *controller) writeStatus(ctx context.Context, stored *cluster.StoredPolicy, summary *audit.Summary) error {
	object := stored.Object
	var old v1alpha1.PlacementPolicyStatus
	if fields, ok := object.Object["status"].(map[string]any); ok {
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &old); err != nil {
			return err
		}
	}
	status := v1alpha1.PlacementPolicyStatus{ObservedGeneration: object.GetGeneration(), Conditions: slices.Clone(old.Conditions), Groups: summary.Groups}
	for _, condition := range explain.Conditions(summary, stored.Err, stored.Compiled.HoldsEvictions() && c.webhookIsUnreachable.Load()) {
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
	_, err = c.Dynamic.Resource(v1alpha1.Resource).UpdateStatus(ctx, object, metav1.UpdateOptions{})
	if isOutdated(err) {
		return nil // the change to the policy brings another pass
	}
	return err
}
