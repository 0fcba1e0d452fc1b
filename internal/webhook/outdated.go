package webhook

import (
	"context"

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
	LabelChanged Change = "LabelChanged"
	// Uninstalled is the removal of Bulkhead. The policy stays, and nothing will update its status.
	Uninstalled Change = "Uninstalled"
)

// Invalidate marks the policy's status as out of date.
type Invalidate func(context.Context, Change) error

// noteChange is called before the change is stored. The chart's webhooks select the requests, and none is refused.
func (s *Server) noteChange(ctx context.Context, request *reviewv1.AdmissionRequest) {
	if ptr.Deref(request.DryRun, false) {
		return
	}
	change := Uninstalled
	if request.Resource.Resource == "namespaces" {
		change = LabelChanged
	}
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	if err := s.Invalidate(ctx, change); err != nil {
		klog.FromContext(ctx).Error(err, "Cannot mark the policy's status as out of date", "change", change)
	}
}
