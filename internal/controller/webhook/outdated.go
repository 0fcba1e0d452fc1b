package webhook

import (
	"context"
	"time"

	reviewv1 "k8s.io/api/admission/v1"
	"k8s.io/klog/v2"
	"k8s.io/utils/ptr"
)

// Change is something that is about to make the policy's status out of date. It is the reason of the conditions that it makes Unknown.
type Change string

// The changes.
const (
	// LabelChanged is a change to a namespace's admission label. Without the mark, kubectl wait could return on the
	// Settled condition from before the label.
	LabelChanged Change = "LabelChanged" // Settled is Unknown: a namespace's admission label has just changed.
	// Uninstalled is the removal of Bulkhead. The policy stays, and nothing will update its status.
	Uninstalled Change = "Uninstalled" // All conditions are Unknown: Bulkhead has been uninstalled.
)

// uninstallTimeout is within the timeout of the chart's webhook uninstall.bulkhead.dev.
const uninstallTimeout = 28 * time.Second

// Invalidate marks the policy's status as out of date.
type Invalidate func(context.Context, Change) error

// noteChange is called before the change is stored. The chart's webhooks select the requests, and none is refused.
func (s *Server) noteChange(ctx context.Context, request *reviewv1.AdmissionRequest) {
	if ptr.Deref(request.DryRun, false) {
		return
	}
	if request.Resource.Resource == "namespaces" {
		ctx, cancel := context.WithTimeout(ctx, answerTimeout)
		defer cancel()
		s.invalidate(ctx, LabelChanged)
		return
	}
	// The uninstall waits for this answer, and then takes away the rights that removing a gate needs.
	ctx, cancel := context.WithTimeout(ctx, uninstallTimeout)
	defer cancel()
	s.invalidate(ctx, Uninstalled)
	if err := s.ReleaseGatedPods(ctx); err != nil {
		klog.FromContext(ctx).Error(err, "Cannot remove the scheduling gate from every pod before the uninstall")
	}
}

func (s *Server) invalidate(ctx context.Context, change Change) {
	if err := s.Invalidate(ctx, change); err != nil {
		klog.FromContext(ctx).Error(err, "Cannot mark the policy's status as out of date", "change", change)
	}
}
