package explain

import (
	"fmt"
	"strings"
	"time"

	"github.com/bulkhead-scheduler/bulkhead/internal/apis/podmove"
	"github.com/bulkhead-scheduler/bulkhead/internal/move"
	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
)

var reasons = map[v1alpha1.MoveReason]string{
	v1alpha1.MoveMisplaced:  "it is outside its group",
	v1alpha1.MoveOverflowed: "it has overflowed",
	v1alpha1.MoveSplit:      "it is off its split",
	v1alpha1.MoveSpread:     "its replicas are uneven",
	v1alpha1.MoveAgentRoom:  "a DaemonSet's pod needs its room",
	v1alpha1.MoveDrain:      "its node is being drained",
	podmove.Eviction:        "its eviction was requested",
	v1alpha1.MoveLoad:       "its node is over its group's usage",
}

var blockTexts = map[move.BlockReason]string{
	move.NoController:   "no controller would recreate it",
	move.RunsToEnd:      "a Job's pods run to their end",
	move.HasNodeName:    "spec.nodeName is set, so no scheduler is asked",
	move.ThirdScheduler: "it names a third scheduler",
	move.Paused:         "its rollouts are paused",
	move.NotAdmitted:    "its successor would be neither stamped nor routed; label its namespace",
	move.NoAdmission:    "its successor would be neither stamped nor routed, since Bulkhead's admission is missing or unreachable",
	move.AwaitsAgents:   "it waits for a new node's agents to be Ready; see waitForAgents",
	move.NoShare:        "its successor would get no share of its split, since it would have no stamp, or " + noSharesCause,
	move.IsPinned:       "it is pinned",
	move.OptedOut:       "an annotation, or a PodDisruptionBudget of maxUnavailable: 0, asks to leave it alone",
	move.HasLocalData:   "a move would lose its data",
	move.NotCovered:     "its successor cannot start first, and the group's rebalance.downtime does not cover this eviction",
	move.OnDelete:       "its StatefulSet updates OnDelete, which leaves restarts to a person",
	move.Halted:         "its workload has a rollout that only a person can finish: the rollout has timed out, or waits behind OnDelete or a partition",
	move.NeedsDowntime:  "its successor cannot start first, and rebalance.downtime does not allow an eviction",
	move.NoQuota:        "a ResourceQuota has no room for its successor",
	move.NeedsBudget:    "it would be evicted first, and nothing says how many of its workload's pods may be down; give them a PodDisruptionBudget",
	move.OverBudget:     "its PodDisruptionBudgets would not let it go",
	move.NotSimulated:   "it would have to be evicted first, and its successor needs something that the simulation leaves out",
	move.SharedDisk:     "another pod keeps its ReadWriteOnce claim on this node",
	move.OutsideWindow:  "it waits for one of rebalance.windows",
	move.SchedulerDown:  "it would have to be evicted first, and its scheduler does not hold its lease",
	move.BackedOff:      "an earlier move failed, so it is backed off; see the workload's Events",
	move.Repeated:       "its workload's moves for this reason have not lasted, so it is backed off; see kubectl get podmoves, and look for what undoes them",
	move.NoRoom:         "no better node has room for its successor",
	move.NoBetterPlace:  "its scheduler might put its successor somewhere no better",
	move.WouldPreempt:   "its successor could preempt a pod that lacks the label " + v1alpha1.PlaceholderLabel + "=true",
	move.OtherPlatform:  "its successor might get a node of another operating system or architecture; select kubernetes.io/os or kubernetes.io/arch in its template to allow that",
	move.NeededByPod:    "another pod's required affinity depends on it",
	move.Unsettled:      "its workload is rolling out, is being moved, or lacks Ready pods",
	move.NotDue:         "the problem has not lasted for rebalance.after",
	move.NoSlot:         "it waits for other moves to end; see rebalance.maxMoves",
	move.NotTried:       "its move has yet to be simulated, since one pass cannot try so many pods",
	move.RoomReserved:   "it waits for another move that needs the same room or quota",
}

// blocksText gives every reason for which a pod is not moved.
func blocksText(blocks []move.Block) string {
	var texts []string
	for _, block := range blocks {
		text := blockTexts[block.Reason]
		if block.Reason == move.OutsideWindow && !block.Until.IsZero() {
			text += ", which opens " + openingText(block.Until)
		}
		if block.Detail != "" {
			text += " (" + block.Detail + ")"
		}
		texts = append(texts, text)
	}
	return strings.Join(texts, "; also, ")
}

// MoveBlocked says what is wrong with a pod, and why it is not moved.
func MoveBlocked(b *move.Blocked) string {
	return fmt.Sprintf("pod %s stays on %s, though %s: %s", b.Pod.Name, b.Pod.Spec.NodeName, reasons[b.Reason], blocksText(b.Blocks))
}

func openingText(opening time.Time) string {
	return opening.Format("Mon 2006-01-02 15:04 MST")
}

// MoveRefused returns the Event message for a problem that needs a person. It has no command, since the controller
// does not simulate a blocked move, and so cannot tell whether the pod would come back.
func MoveRefused(b *move.Blocked) string {
	return MoveBlocked(b) + ". kubectl bulkhead status has a command for it."
}
