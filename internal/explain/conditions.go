package explain

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bulkhead-scheduler/bulkhead/internal/advise/audit"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/move"
	"github.com/bulkhead-scheduler/bulkhead/internal/move/choose"
	"github.com/bulkhead-scheduler/bulkhead/internal/seq"
	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
)

// The reasons of the policy's conditions. docs/names.md is generated from their comments.
const (
	reasonUsable          = "Usable"          // Ready is True.
	reasonUnusable        = "Unusable"        // Ready is False: the policy has a field or a value that this release cannot use.
	reasonAvailable       = "Available"       // The feature is in use, and no fault is known.
	reasonNotNeeded       = "NotNeeded"       // The feature is not in use.
	reasonBadWindows      = "BadWindows"      // Ready is False: rebalance.windows or timeZone is wrong, so no window opens.
	reasonNoScheduler     = "NoScheduler"     // Ready is False: a namespace is routed, and the chart has scheduler.enabled=false.
	reasonGroupHasNoNodes = "GroupHasNoNodes" // Ready is False: a group has pods and no nodes.
	reasonAllInGroup      = "AllInGroup"      // Placed is True. It counts only pods that are stamped, name Bulkhead, or are in a labelled namespace.
	reasonOutsideGroup    = "OutsideGroup"    // Placed is False: a pod is misplaced or has overflowed.
	reasonPending         = "Pending"         // Placed is False: a pod has no node.
	reasonOffSplit        = "OffSplit"        // Placed is False: a pod is off its split.
	reasonEven            = "Even"            // Spread is True.
	reasonSkewed          = "Skewed"          // Spread is False: a workload could be more even.
	reasonNothingToMove   = "NothingToMove"   // Settled is True.
	reasonMoving          = "Moving"          // Settled is False: a move is under way.
	reasonWaiting         = "Waiting"         // Settled is False: a move is still to come.
)

// ConditionTypes returns the types of all the conditions that a policy has.
func ConditionTypes() []string {
	return []string{
		v1alpha1.ConditionReady, v1alpha1.ConditionPlaced, v1alpha1.ConditionSpread, v1alpha1.ConditionSettled,
		v1alpha1.ConditionStampingAvailable, v1alpha1.ConditionHeldEvictionsAvailable, v1alpha1.ConditionSplitsAvailable,
	}
}

// Missing says which parts of Bulkhead the cluster lacks. Only the controller knows that.
type Missing struct {
	// EvictionWebhook is off or unreachable. The webhook for the stop delay is then too.
	EvictionWebhook bool
	// Scheduler was left out of the installation.
	Scheduler bool
}

// Conditions returns the conditions of a policy, without their times and generation. The error is why the policy cannot be used.
func Conditions(summary *audit.Summary, outlook choose.Outlook, unusable error, missing Missing) []metav1.Condition {
	if unusable != nil {
		return unusableConditions(unusable)
	}
	parts := []metav1.Condition{stampingAvailable(summary), heldEvictionsAvailable(summary, missing), splitsAvailable(summary)}
	return append([]metav1.Condition{readyCondition(summary, parts, missing), placedCondition(summary), spreadCondition(summary), settledCondition(outlook)}, parts...)
}

func unusableConditions(unusable error) []metav1.Condition {
	var conditions []metav1.Condition
	for _, conditionType := range ConditionTypes() {
		condition := metav1.Condition{Type: conditionType, Status: metav1.ConditionUnknown, Reason: reasonUnusable, Message: "The policy cannot be used."}
		if conditionType == v1alpha1.ConditionReady {
			condition.Status, condition.Message = metav1.ConditionFalse, fmt.Sprintf("Correct the policy, or upgrade Bulkhead: %.2000v", unusable)
		}
		conditions = append(conditions, condition)
	}
	return conditions
}

func available(conditionType string, isNeeded bool) metav1.Condition {
	if !isNeeded {
		return metav1.Condition{Type: conditionType, Status: metav1.ConditionTrue, Reason: reasonNotNeeded}
	}
	return metav1.Condition{Type: conditionType, Status: metav1.ConditionTrue, Reason: reasonAvailable}
}

func falseCondition(conditionType, reason, message string) metav1.Condition {
	return metav1.Condition{Type: conditionType, Status: metav1.ConditionFalse, Reason: reason, Message: message}
}

func stampingAvailable(summary *audit.Summary) metav1.Condition {
	if summary.Stamping.Works() {
		return available(v1alpha1.ConditionStampingAvailable, summary.NeedsStamping)
	}
	cause, repair := stampingFault(summary.Stamping)
	return falseCondition(v1alpha1.ConditionStampingAvailable, summary.Stamping.String(), fmt.Sprintf("New pods are neither stamped nor routed, since %s: %s.", cause, repair))
}

func heldEvictionsAvailable(summary *audit.Summary, missing Missing) metav1.Condition {
	if !missing.EvictionWebhook || !summary.ProtectsDrains {
		return available(v1alpha1.ConditionHeldEvictionsAvailable, summary.ProtectsDrains)
	}
	return falseCondition(v1alpha1.ConditionHeldEvictionsAvailable, string(cluster.WebhookUnreachable),
		"The API server does not reach Bulkhead's webhook, so no eviction is held and no pod gets a stop delay. See kubectl bulkhead audit.")
}

func splitsAvailable(summary *audit.Summary) metav1.Condition {
	if !summary.CannotSplit {
		return available(v1alpha1.ConditionSplitsAvailable, summary.HasSplits)
	}
	return falseCondition(v1alpha1.ConditionSplitsAvailable, cluster.SplitsUnavailable,
		"A group has splits, and new pods get no share, since "+noSharesCause+". See kubectl bulkhead audit.")
}

// readyCondition has the reason of the worst fault, and the message of every fault. The parts begin with the one that matters most.
func readyCondition(summary *audit.Summary, parts []metav1.Condition, missing Missing) metav1.Condition {
	faults := seq.Filter(parts, func(part metav1.Condition) bool { return part.Status == metav1.ConditionFalse })
	if missing.Scheduler && summary.RoutedNamespace != "" {
		message := fmt.Sprintf("Namespace %s is routed to Bulkhead's scheduler, which is not installed. Set the chart's scheduler.enabled, or label the namespace %s=%s.",
			summary.RoutedNamespace, v1alpha1.AdmissionLabel, v1alpha1.AdmissionStamp)
		faults = append(faults, metav1.Condition{Reason: reasonNoScheduler, Message: message})
	}
	if summary.BadWindows != nil {
		message := fmt.Sprintf("Correct rebalance.windows or rebalance.timeZone, since no window opens: %.500v.", summary.BadWindows)
		faults = append(faults, metav1.Condition{Reason: reasonBadWindows, Message: message})
	}
	for _, group := range summary.Groups {
		if pods := int(group.Running + group.Pending); group.Nodes == 0 && pods > 0 {
			message := fmt.Sprintf("Group %s has %s and no nodes. See kubectl bulkhead plan.", group.Name, Count(pods, "pod"))
			faults = append(faults, metav1.Condition{Reason: reasonGroupHasNoNodes, Message: message})
		}
	}
	if len(faults) == 0 {
		return metav1.Condition{Type: v1alpha1.ConditionReady, Status: metav1.ConditionTrue, Reason: reasonUsable}
	}
	var messages []string
	for _, fault := range faults {
		messages = append(messages, fault.Message)
	}
	return falseCondition(v1alpha1.ConditionReady, faults[0].Reason, strings.Join(messages, " "))
}

func placedCondition(summary *audit.Summary) metav1.Condition {
	placed := metav1.Condition{Type: v1alpha1.ConditionPlaced, Status: metav1.ConditionTrue, Reason: reasonAllInGroup}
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
	return placed
}

func spreadCondition(summary *audit.Summary) metav1.Condition {
	if len(summary.Skewed) == 0 {
		return metav1.Condition{Type: v1alpha1.ConditionSpread, Status: metav1.ConditionTrue, Reason: reasonEven}
	}
	return falseCondition(v1alpha1.ConditionSpread, reasonSkewed,
		fmt.Sprintf("%s could be more even%s. See kubectl bulkhead audit.", summary.Skewed[0].Workload, andOthers(summary.Skewed)))
}

func settledCondition(outlook choose.Outlook) metav1.Condition {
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
