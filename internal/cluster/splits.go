package cluster

import (
	"slices"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
)

const (
	// SplitWebhookName is that of the MutatingWebhookConfiguration that gates the pods of splits.
	SplitWebhookName = "bulkhead-split"
	// HasSplitsCondition names the match condition that the controller gives that webhook while the policy has a split.
	HasSplitsCondition = "policy-has-splits"
	// SplitsUnavailable is a reason of the policy's conditions.
	SplitsUnavailable = "SplitsUnavailable" // SplitsAvailable and Ready are False: a group has splits, and their webhook is off or unreachable.

	// MaxGateWait is how long a pod waits for its share. After that, any replica of the controller lets it go without one.
	MaxGateWait = 30 * time.Second
)

// GatesPods reports whether the controller has turned the webhook for splits on.
func GatesPods(configuration *admissionv1.MutatingWebhookConfiguration) bool {
	return slices.ContainsFunc(configuration.Webhooks, func(webhook admissionv1.MutatingWebhook) bool {
		return slices.ContainsFunc(webhook.MatchConditions, func(c admissionv1.MatchCondition) bool { return c.Name == HasSplitsCondition })
	})
}

// AwaitsShare reports whether the pod has Bulkhead's scheduling gate.
func AwaitsShare(pod *v1.Pod) bool {
	return slices.Contains(pod.Spec.SchedulingGates, v1.PodSchedulingGate{Name: v1alpha1.SplitGate})
}

// IsOverdue reports whether the pod has waited for its share for longer than MaxGateWait.
func IsOverdue(pod *v1.Pod, now time.Time) bool {
	return AwaitsShare(pod) && !IsTerminating(pod) && now.Sub(pod.CreationTimestamp.Time) > MaxGateWait
}

// IsNarrowed reports whether the pod is held to one share of a split.
func IsNarrowed(pod *v1.Pod) bool {
	return metav1.HasAnnotation(pod.ObjectMeta, v1alpha1.ShareAnnotation) && !metav1.HasAnnotation(pod.ObjectMeta, v1alpha1.AnyShareAnnotation)
}

// WaitsOnSplit reports whether the pod waits for its share, or for a node of that share.
func WaitsOnSplit(pod *v1.Pod) bool {
	return IsPending(pod) && (AwaitsShare(pod) || IsNarrowed(pod))
}
