package explain

import (
	"fmt"
	"strings"

	"github.com/bulkhead-scheduler/bulkhead/internal/apis/podmove"
)

var causes = map[podmove.Cause]string{
	podmove.Stopped:         "moves were paused, or are no longer asked for",
	podmove.WorkloadChanged: "the %s has changed",
	podmove.TargetDraining:  "its successor's node is being drained",
	podmove.PodRemoved:      "its successor was not yet Ready",
	podmove.Interrupted:     "the move was interrupted",
	podmove.NotCreated:      "the ReplicaSet could not create its successor",
	podmove.Unschedulable:   "its successor found no node",
	podmove.NoNodeAdded:     "its share has no room, and no autoscaler added a node",
	podmove.NoBetter:        "its successor was placed no better",
	podmove.NotReady:        "its successor did not become Ready in time",
	podmove.NotEvicted:      "it could not be evicted in time",
	podmove.HoldExpired:     "its successor was not Ready when the hold ended",
	podmove.SchedulerDown:   "its scheduler has stopped renewing its lease",
}

var waits = map[podmove.Wait]string{
	podmove.ForScheduler: "its scheduler to show that it is running",
	podmove.ForTurn:      "other moves, which use up the workload's maxSurge or a quota",
	podmove.ForDetach:    "the pod to leave its ReplicaSet",
	podmove.ForCreation:  "the successor to be created",
	podmove.ForNode:      "the successor to get a node",
	podmove.ForReadiness: "the successor to become Ready",
	podmove.ForEviction:  "the pod's eviction",
	podmove.ForUndo:      "the pod to return to its ReplicaSet",
}

// MoveStarted returns the Event message for a move that has just started.
func MoveStarted(m *podmove.PodMove) string {
	how := "starting its successor first"
	if m.Spec.Method == podmove.EvictFirst {
		how = "by eviction"
	}
	return fmt.Sprintf("Moving pod %s off %s, %s: %s", m.Spec.Pod.Name, m.Spec.From, how, reasons[m.Spec.Reason])
}

// MoveMessage says what a move waits for, or why it ended. For a move that has ended it is also the Event's message.
func MoveMessage(m *podmove.PodMove) string {
	pod, status := m.Spec.Pod.Name, &m.Status
	cause := strings.Replace(causes[status.Cause], "%s", m.Spec.Owner.Kind, 1)
	switch {
	case m.IsRunning():
		return runningMessage(status, cause)
	case status.Phase == podmove.Succeeded:
		return fmt.Sprintf("Pod %s has left %s, and its successor is Ready", pod, m.Spec.From)
	case status.Cause == podmove.WriteRefused:
		return WriteRefused("pod "+pod, status.Refusal)
	case status.Cause == podmove.SuccessorRefused:
		return fmt.Sprintf("Pod %s stays on %s: the API server would refuse its successor (%s)", pod, m.Spec.From, status.Refusal)
	case status.Phase == podmove.Undone:
		return fmt.Sprintf("Pod %s stays on %s: %s", pod, m.Spec.From, cause)
	case status.Cause == podmove.PodRemoved:
		return fmt.Sprintf("Pod %s was removed by someone else, and %s", pod, cause)
	}
	return fmt.Sprintf("Pod %s was evicted, and %s", pod, cause)
}

func runningMessage(status *podmove.Status, cause string) string {
	text := "Waiting for " + waits[status.WaitingFor]
	if cause != "" {
		text += ", since " + cause
	}
	if status.Refusal != "" {
		text += ". The API server last answered: " + status.Refusal
	}
	return text
}

// WriteRefused returns the Event message for a write that the API server has refused.
func WriteRefused(object, refusal string) string {
	return "The API server refuses a write to " + object + ": " + refusal
}
