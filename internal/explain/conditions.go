package explain

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bulkhead-scheduler/bulkhead/internal/audit"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/move"
	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
)

// The reasons of the policy's conditions. docs/names.md explains each.
const (
	reasonUsable          = "Usable"
	reasonUnusable        = "Unusable"
	reasonBadWindows      = "BadWindows"
	reasonGroupHasNoNodes = "GroupHasNoNodes"
	reasonAllInGroup      = "AllInGroup"
	reasonOutsideGroup    = "OutsideGroup"
	reasonPending         = "Pending"
	reasonOffSplit        = "OffSplit"
	reasonEven            = "Even"
	reasonSkewed          = "Skewed"
	reasonNothingToMove   = "NothingToMove"
	reasonMoving          = "Moving"
	reasonWaiting         = "Waiting"
)

// Conditions returns the conditions of a policy, without their times and generation. The error is why the policy cannot be used.
func Conditions(summary *audit.Summary, outlook move.Outlook, unusable error, webhookIsUnreachable bool) []metav1.Condition {
	if unusable != nil {
		const unknown = "The policy cannot be used."
		return []metav1.Condition{
			{Type: v1alpha1.ConditionReady, Status: metav1.ConditionFalse, Reason: reasonUnusable, Message: fmt.Sprintf("Correct the policy, or upgrade Bulkhead: %.2000v", unusable)},
			{Type: v1alpha1.ConditionPlaced, Status: metav1.ConditionUnknown, Reason: reasonUnusable, Message: unknown},
			{Type: v1alpha1.ConditionSpread, Status: metav1.ConditionUnknown, Reason: reasonUnusable, Message: unknown},
			{Type: v1alpha1.ConditionSettled, Status: metav1.ConditionUnknown, Reason: reasonUnusable, Message: unknown},
		}
	}
	ready := metav1.Condition{Type: v1alpha1.ConditionReady, Status: metav1.ConditionTrue, Reason: reasonUsable}
	placed := metav1.Condition{Type: v1alpha1.ConditionPlaced, Status: metav1.ConditionTrue, Reason: reasonAllInGroup}
	spread := metav1.Condition{Type: v1alpha1.ConditionSpread, Status: metav1.ConditionTrue, Reason: reasonEven}
	if summary.BadWindows != nil {
		ready.Status, ready.Reason = metav1.ConditionFalse, reasonBadWindows
		ready.Message = fmt.Sprintf("Correct rebalance.windows or rebalance.timeZone, since no window opens: %.500v", summary.BadWindows)
	}
	if summary.CannotSplit {
		ready.Status, ready.Reason = metav1.ConditionFalse, cluster.SplitsUnavailable
		ready.Message = "A group has splits, and new pods get no share, since " + noSharesCause + ". See kubectl bulkhead audit."
	}
	if webhookIsUnreachable {
		ready.Status, ready.Reason = metav1.ConditionFalse, audit.WebhookUnreachable
		ready.Message = "A group has rebalance.holdEvictions, and the API server does not reach Bulkhead's webhook, so no eviction is held. See kubectl bulkhead audit."
	}
	if !summary.Stamping.Works() {
		cause, repair := stampingFault(summary.Stamping)
		ready.Status, ready.Reason = metav1.ConditionFalse, summary.Stamping.String()
		ready.Message = fmt.Sprintf("New pods are neither stamped nor routed, since %s: %s.", cause, repair)
	}
	for _, group := range summary.Groups {
		if pods := int(group.Running + group.Pending); group.Nodes == 0 && pods > 0 && ready.Status == metav1.ConditionTrue {
			ready.Status, ready.Reason = metav1.ConditionFalse, reasonGroupHasNoNodes
			ready.Message = fmt.Sprintf("Group %s has %s and no nodes. See kubectl bulkhead plan.", group.Name, Count(pods, "pod"))
		}
	}
	if len(summary.OffSplit) > 0 {
		worst := summary.OffSplit[0]
		placed.Status, placed.Reason = metav1.ConditionFalse, reasonOffSplit
		placed.Message = fmt.Sprintf("%s has %s off its split%s. See kubectl bulkhead audit.", worst.Workload, Count(len(worst.Pods), "pod"), andOthers(summary.OffSplit))
	}
	if len(summary.Unplaced) > 0 {
		worst, state := summary.Unplaced[0], "outside its group"
		placed.Status, placed.Reason = metav1.ConditionFalse, reasonOutsideGroup
		if worst.Pods[0].Spec.NodeName == "" {
			placed.Reason, state = reasonPending, "Pending"
		}
		placed.Message = fmt.Sprintf("%s has %s %s%s. See kubectl bulkhead why -n %s %s.",
			worst.Workload, Count(len(worst.Pods), "pod"), state, andOthers(summary.Unplaced), worst.Workload.Namespace, worst.Pods[0].Name)
	}
	if len(summary.Skewed) > 0 {
		spread.Status, spread.Reason = metav1.ConditionFalse, reasonSkewed
		spread.Message = fmt.Sprintf("%s could be more even%s. See kubectl bulkhead audit.", summary.Skewed[0].Workload, andOthers(summary.Skewed))
	}
	return []metav1.Condition{ready, placed, spread, settled(outlook)}
}

func settled(outlook move.Outlook) metav1.Condition {
	condition := metav1.Condition{Type: v1alpha1.ConditionSettled, Status: metav1.ConditionFalse}
	var sentences []string
	switch {
	case outlook.IsMoving:
		condition.Reason, sentences = reasonMoving, []string{"Pods are being moved."}
	case len(outlook.Waiting) > 0:
		condition.Reason, sentences = reasonWaiting, []string{"Moves are still to come: " + countsText(outlook.Waiting) + "."}
	default:
		condition.Status, condition.Reason = metav1.ConditionTrue, reasonNothingToMove
	}
	if len(outlook.NeedHelp) > 0 {
		sentences = append(sentences, "Pods that need a person: "+countsText(outlook.NeedHelp)+".")
	}
	if len(sentences) > 0 {
		condition.Message = strings.Join(sentences, " ") + " See kubectl bulkhead status."
	}
	return condition
}

func countsText(counts map[move.BlockReason]int) string {
	var parts []string
	for _, reason := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, fmt.Sprintf("%d %s", counts[reason], reason))
	}
	return strings.Join(parts, ", ")
}

func andOthers(all []audit.WorkloadPods) string {
	if len(all) == 1 {
		return ""
	}
	return "; likewise " + strings.Replace(Count(len(all)-1, "workload"), " ", " more ", 1)
}
