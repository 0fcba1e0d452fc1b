package explain

import (
	"fmt"
	"strings"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/plan"
	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
)

var reasons = map[v1alpha1.MoveReason]string{
	v1alpha1.MoveMisplaced:  "it is outside its group",
	v1alpha1.MoveOverflowed: "it has overflowed",
	v1alpha1.MoveSpread:     "its replicas are uneven",
	v1alpha1.MoveAgentRoom:  "a DaemonSet's pod needs its room",
	v1alpha1.MoveDrain:      "its node is being drained",
	v1alpha1.MoveLoad:       "its node is over its group's usage",
}

var hindrances = map[plan.Hindrance]string{
	plan.NoController:   "no controller would recreate it",
	plan.RunsToEnd:      "a Job's pods run to their end",
	plan.HasNodeName:    "spec.nodeName is set, so no scheduler is asked",
	plan.ThirdScheduler: "it names a third scheduler",
	plan.Paused:         "its rollouts are paused",
	plan.NotAdmitted:    "its successor would be neither stamped nor routed; label its namespace",
	plan.IsPinned:       "it is pinned",
	plan.OptedOut:       "an annotation, or a budget of maxUnavailable: 0, asks to leave it alone",
	plan.HasLocalData:   `it has an emptyDir or hostPath; annotate it cluster-autoscaler.kubernetes.io/safe-to-evict: "true", or allow downtime: WithinBudget`,
	plan.NeedsDowntime:  "its successor cannot start first; restart it yourself, or allow downtime: WithinBudget",
	plan.NeedsBudget:    "nothing says how many pods its controller wants; give them a disruption budget",
	plan.OverBudget:     "its disruption budgets would not let it go",
	plan.BackedOff:      "an earlier move failed, so it is backed off; see the workload's Events",
	plan.Unsettled:      "its workload is rolling out, is being moved, or lacks Ready pods",
	plan.HasNoRoom:      "no better node has room for its successor",
	plan.NoBetterPlace:  "its scheduler might put its successor somewhere no better",
}

// Begun is a move that has.
func Begun(step plan.Step) string {
	move, how := step.Moves[0], "starting its successor first"
	if step.Method == plan.ByEviction {
		how = "by eviction"
	}
	return fmt.Sprintf("Moving pod %s off %s, %s: %s", move.Pod.Name, move.Pod.Spec.NodeName, how, reasons[step.Reason])
}

// Refused says what is wrong with a pod, and why it is not moved.
func Refused(r plan.Refusal) string {
	text := fmt.Sprintf("pod %s stays on %s, though %s: %s", r.Pod.Name, r.Pod.Spec.NodeName, reasons[r.Reason], hindrances[r.Hindrance])
	if r.Verdict != "" {
		text += " (" + r.Verdict + ")"
	}
	return text
}

// Status is the output of kubectl bulkhead status.
type Status struct {
	*plan.Status
	Moves []MoveUnderWay `json:"moves,omitempty"`
	// Blocked are the faults that a group wants mended, and that the controller cannot mend now.
	Blocked []Blocked `json:"blocked,omitempty"`
	Paused  bool      `json:"paused,omitempty"`
}

// MoveUnderWay is a pod whose successor is being started.
type MoveUnderWay struct {
	Workload cluster.Workload `json:"workload"`
	Pod      string           `json:"pod"`
	From     string           `json:"from"`
	Reason   string           `json:"reason"`
}

// StatusOf words the moves, if there is a round.
func StatusOf(s *cluster.Snapshot, round *plan.Round) *Status {
	status := &Status{Status: plan.StatusOf(s), Paused: s.Policy.Rebalances() && s.Policy.MaxMoves() == 0}
	moving := map[cluster.Workload]bool{}
	for _, pod := range s.Pods {
		if cluster.IsMoving(pod) && pod.DeletionTimestamp == nil {
			moving[cluster.WorkloadOf(pod)] = true
			status.Moves = append(status.Moves, MoveUnderWay{cluster.WorkloadOf(pod), pod.Name, pod.Spec.NodeName, pod.Labels[v1alpha1.MovingLabel]})
		}
	}
	for _, r := range round.Refusals {
		if !moving[r.Workload] {
			status.Blocked = append(status.Blocked, Blocked{Workload: r.Workload, Group: r.Group.Name, Pods: []string{r.Pod.Name}, Reason: r.Hindrance, Problem: Refused(r)})
		}
	}
	return status
}

// Conditions returns a policy's, without their times and generation. The error is why it cannot be used.
func Conditions(survey *plan.Survey, unusable error) []metav1.Condition {
	if unusable != nil {
		const unknown = "The policy cannot be used."
		return []metav1.Condition{
			{Type: v1alpha1.ConditionReady, Status: metav1.ConditionFalse, Reason: "Unusable", Message: fmt.Sprintf("Correct the policy, or upgrade Bulkhead: %.2000v", unusable)},
			{Type: v1alpha1.ConditionPlaced, Status: metav1.ConditionUnknown, Reason: "Unusable", Message: unknown},
			{Type: v1alpha1.ConditionSpread, Status: metav1.ConditionUnknown, Reason: "Unusable", Message: unknown},
		}
	}
	ready := metav1.Condition{Type: v1alpha1.ConditionReady, Status: metav1.ConditionTrue, Reason: "Usable"}
	placed := metav1.Condition{Type: v1alpha1.ConditionPlaced, Status: metav1.ConditionTrue, Reason: "AllInGroup"}
	spread := metav1.Condition{Type: v1alpha1.ConditionSpread, Status: metav1.ConditionTrue, Reason: "Even"}
	for _, group := range survey.Groups {
		if pods := int(group.Running + group.Pending); group.Nodes == 0 && pods > 0 && ready.Status == metav1.ConditionTrue {
			ready.Status, ready.Reason = metav1.ConditionFalse, "GroupHasNoNodes"
			ready.Message = fmt.Sprintf("Group %s has %s and no nodes. See kubectl bulkhead plan.", group.Name, Count(pods, "pod"))
		}
	}
	if len(survey.Unplaced) > 0 {
		worst, state := survey.Unplaced[0], "outside its group"
		if placed.Status, placed.Reason = metav1.ConditionFalse, "OutsideGroup"; worst.Pods[0].Spec.NodeName == "" {
			placed.Reason, state = string(v1.PodPending), "Pending"
		}
		placed.Message = fmt.Sprintf("%s has %s %s%s. See kubectl bulkhead why -n %s %s.",
			worst.Workload, Count(len(worst.Pods), "pod"), state, andOthers(survey.Unplaced), worst.Workload.Namespace, worst.Pods[0].Name)
	}
	if len(survey.Skewed) > 0 {
		spread.Status, spread.Reason = metav1.ConditionFalse, "Skewed"
		spread.Message = fmt.Sprintf("%s could be more even%s. See kubectl bulkhead audit.", survey.Skewed[0].Workload, andOthers(survey.Skewed))
	}
	return []metav1.Condition{ready, placed, spread}
}

func andOthers(all []plan.Shortfall) string {
	if len(all) == 1 {
		return ""
	}
	return "; likewise " + strings.Replace(Count(len(all)-1, "workload"), " ", " more ", 1)
}
