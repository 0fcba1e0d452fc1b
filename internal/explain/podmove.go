package explain

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/bulkhead-scheduler/bulkhead/internal/apis/podmove"
	"github.com/bulkhead-scheduler/bulkhead/internal/drain"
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
	podmove.CalledOff:       "its node is no longer being emptied",
	podmove.SchedulerDown:   "its scheduler has stopped renewing its lease",
}

var waits = map[podmove.Need]string{
	podmove.ForScheduler:  "its scheduler to show that it is running",
	podmove.ForTurn:       "the pod's turn, which comes once its workload's other pods are available",
	podmove.ForNeighbours: "the node's other held pods to go first",
	podmove.ForDetach:     "the pod to leave its ReplicaSet",
	podmove.ForCreation:   "the successor to be created",
	podmove.ForNode:       "the successor to get a node",
	podmove.ForReadiness:  "the successor to become Ready",
	podmove.ForEviction:   "the pod's eviction",
	podmove.ForUndo:       "the pod to return to its ReplicaSet",
}

// passCauses say why a pod whose eviction is held does not start first.
var passCauses = map[podmove.PassCause]string{
	drain.PassCannotStartFirst: "its workload, a volume or a quota allows no second pod",
	drain.PassRollingOut:       "a rollout is replacing the pod",
	drain.PassBudget:           "its PodDisruptionBudgets refuse the eviction in any case",
	drain.PassTied:             "the pod can run on no other node",
	drain.PassNotSimulated:     "the simulation cannot tell where the successor would go",
	drain.PassWouldPreempt:     "the successor would preempt another pod",
	drain.PassWouldReturn:      "the successor could land on a node that is being emptied",
	drain.PassWouldMisplace:    "the successor could land where its spread or affinity allows only while the pod is there",
	drain.PassNeedsItsRoom:     "the successor can run only once the pod has gone",
}

func waitText(m *podmove.PodMove) string {
	switch {
	case m.Spec.Method == podmove.Wait && m.Status.WaitingFor == podmove.ForEviction:
		return "the drain to ask for the eviction again"
	case m.Status.WaitingFor == podmove.ForTurn && m.Status.PassCause == "":
		return "other moves, which use up the workload's maxSurge, a quota or the free room"
	}
	return cmp.Or(waits[m.Status.WaitingFor], "bulkhead-controller to decide how the pod moves")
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
	if m.Spec.Method == podmove.Wait && status.Cause == podmove.HoldExpired {
		cause = "the hold ended while it was waiting"
	}
	switch {
	case m.IsRunning():
		return runningMessage(m, cause)
	case status.Phase == podmove.Succeeded && m.Spec.Method == podmove.Wait:
		return fmt.Sprintf("Pod %s has left %s", pod, m.Spec.From) + notFirstText(status)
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

func notFirstText(status *podmove.Status) string {
	if status.PassCause == "" {
		return ""
	}
	return ". Its successor does not start first, since " + passCauses[status.PassCause]
}

func runningMessage(m *podmove.PodMove, cause string) string {
	status := &m.Status
	text := "Waiting for " + waitText(m) + notFirstText(status)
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
