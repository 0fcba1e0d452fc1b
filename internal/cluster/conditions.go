package cluster

import (
	"cmp"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
)

// ReportsFault reports whether one of the conditions that Ready sums up has the reason. An older snapshot file has only Ready.
func (s *Snapshot) ReportsFault(conditionType, reason string) bool {
	conditions := s.PolicyStatus.Conditions
	condition := cmp.Or(meta.FindStatusCondition(conditions, conditionType), meta.FindStatusCondition(conditions, v1alpha1.ConditionReady))
	return condition != nil && condition.Reason == reason
}

// HoldsFault is why the webhook that holds evictions does not answer.
type HoldsFault string

// The faults. They are part of the JSON output of kubectl bulkhead status.
const (
	ControllerDown HoldsFault = "ControllerDown" // The controller is not running.
	// WebhookUnreachable is also the reason of the condition HeldEvictionsAvailable.
	WebhookUnreachable HoldsFault = "WebhookUnreachable" // The API server does not reach Bulkhead's webhook.
)

// HoldsFault returns "" if nothing shows a fault. A preview needs nothing installed.
func (s *Snapshot) HoldsFault() HoldsFault {
	switch {
	case s.Preview || !s.Policy.ProtectsDrains():
		return ""
	case s.IsControllerDown() || len(s.PolicyStatus.Conditions) == 0:
		return ControllerDown
	case s.ReportsFault(v1alpha1.ConditionHeldEvictionsAvailable, string(WebhookUnreachable)):
		return WebhookUnreachable
	}
	return ""
}
