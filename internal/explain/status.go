package explain

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/duration"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/bulkhead-scheduler/bulkhead/internal/advise/audit"
	"github.com/bulkhead-scheduler/bulkhead/internal/advise/capacity"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster/workload"
	"github.com/bulkhead-scheduler/bulkhead/internal/move"
	"github.com/bulkhead-scheduler/bulkhead/internal/move/choose"
	"github.com/bulkhead-scheduler/bulkhead/internal/move/rules"
	"github.com/bulkhead-scheduler/bulkhead/internal/seq"
	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
)

// Status is the output of kubectl bulkhead status.
type Status struct {
	*capacity.Status
	Drains audit.Protection `json:"drains"`
	Moves  []MoveUnderWay   `json:"moves,omitempty"`
	// Blocked are the problems that a group wants fixed, and that the controller cannot fix now.
	Blocked []Blocked `json:"blocked,omitempty"`
	// Causes has Blocked arranged for reading.
	Causes []SharedCause `json:"-"`
	// LastDay is nil if no move has ended in the last 24 hours.
	LastDay *EndedMoves `json:"lastDay,omitempty"`
	Paused  bool        `json:"paused,omitempty"`
	// Windows has an entry for each group whose moves wait for a window to open.
	Windows []Opening `json:"windows,omitempty"`
	// ControllerIsDown says that no replica holds the controller's lease, so that the policy's status is out of date.
	ControllerIsDown bool `json:"controllerIsDown,omitempty"`
}

// SharedCause is the workloads whose pods stay for the same reasons.
type SharedCause struct {
	Text      string
	Workloads []BlockedPod
}

// BlockedPod is a workload under a SharedCause. Brief leaves out what the cause says.
type BlockedPod struct {
	Blocked
	Brief string
}

// Opening is when a group's next window opens.
type Opening struct {
	Group string    `json:"group"`
	Opens time.Time `json:"opens"`
}

func (o Opening) String() string {
	return fmt.Sprintf("The next window of %s opens %s.", o.Group, openingText(o.Opens))
}

// MoveUnderWay is a pod that is being moved.
type MoveUnderWay struct {
	Workload cluster.Ref `json:"workload"`
	Pod      string      `json:"pod"`
	From     string      `json:"from"`
	Reason   string      `json:"reason"`
	// Message says what the move waits for. It is empty in a snapshot file.
	Message string `json:"message,omitempty"`
}

// StatusOf returns the status of a snapshot, with the blocked problems of a round.
func StatusOf(s *cluster.Snapshot, round *choose.Round) *Status {
	status := &Status{Status: capacity.StatusOf(s), Drains: audit.ProtectionOf(s), Moves: movesUnderWay(s), Paused: s.Policy.Rebalances() && s.Policy.MaxMoves() == 0}
	status.LastDay = lastDay(s)
	status.ControllerIsDown = s.IsControllerDown()
	for _, group := range s.Policy.Groups() {
		if opening, err := rules.NextOpening(group, s.Now); err == nil && opening.After(s.Now) {
			status.Windows = append(status.Windows, Opening{group.Name, opening})
		}
	}
	var causes []SharedCause
	for i := range round.Blocked {
		b := &round.Blocked[i]
		isMoving := slices.ContainsFunc(status.Moves, func(m MoveUnderWay) bool { return m.Workload == b.Workload })
		reason := b.Blocks[0].Reason
		// With no move under way, only the round's own moves have taken the slots, and those are about to start.
		if isMoving || reason == move.NoSlot && (status.Paused || len(status.Moves) == 0) {
			continue
		}
		blocked := Blocked{Workload: b.Workload, Group: b.Group.Name, Pods: []string{b.Pod.Name}, Reason: reason, Problem: MoveBlocked(b) + timeLeft(s, b) + consentToLoss(s, b)}
		if !b.IsTransient() {
			blocked.Fix = unblock(s, b)
		}
		status.Blocked = append(status.Blocked, blocked)
		causes = append(causes, sharedCauseOf(s, b, blocked))
	}
	for _, same := range seq.GroupBy(causes, func(cause SharedCause) string { return cause.Text }) {
		shared := SharedCause{Text: same[0].Text}
		for _, cause := range same {
			shared.Workloads = append(shared.Workloads, cause.Workloads...)
		}
		status.Causes = append(status.Causes, shared)
	}
	return status
}

// sharedCauseOf parts a problem into what other workloads may share, and the details that are this workload's own.
func sharedCauseOf(s *cluster.Snapshot, b *move.Blocked, blocked Blocked) SharedCause {
	brief := fmt.Sprintf("pod %s on %s (%s)", b.Pod.Name, b.Pod.Spec.NodeName, b.Reason)
	general := slices.Clone(b.Blocks)
	var details []string
	for i, block := range b.Blocks {
		if block.Detail != "" {
			details = append(details, block.Detail)
		}
		general[i].Detail = ""
	}
	if len(details) > 0 {
		brief += ": " + strings.Join(details, "; ")
	}
	return SharedCause{Text: blocksText(general) + timeLeft(s, b), Workloads: []BlockedPod{{blocked, brief + consentToLoss(s, b)}}}
}

// timeLeft continues the problem of a pod that waits only for rebalance.after. It is empty for any other pod.
func timeLeft(s *cluster.Snapshot, b *move.Blocked) string {
	if block := b.Blocks[0]; block.Reason == move.NotDue && block.Until.After(s.Now) {
		return "; the next move is due within " + duration.HumanDuration(max(block.Until.Sub(s.Now), time.Second))
	}
	return ""
}

func movesUnderWay(s *cluster.Snapshot) []MoveUnderWay {
	var moves []MoveUnderWay
	recorded := sets.New[types.UID]()
	for _, m := range s.Moves {
		if m.IsRunning() && !recorded.Has(m.Spec.Pod.UID) {
			recorded.Insert(m.Spec.Pod.UID)
			moves = append(moves, MoveUnderWay{cluster.WorkloadOfMove(m), m.Spec.Pod.Name, m.Spec.From, string(m.Spec.Reason), m.Status.Message})
		}
	}
	for _, pod := range s.Pods {
		if cluster.IsMoving(pod) && !cluster.IsTerminating(pod) && !recorded.Has(pod.UID) {
			moves = append(moves, MoveUnderWay{Workload: workload.Of(s, pod), Pod: pod.Name, From: pod.Spec.NodeName, Reason: pod.Labels[v1alpha1.MovingLabel]})
		}
	}
	return moves
}
