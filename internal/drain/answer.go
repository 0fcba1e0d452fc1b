package drain

import (
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/bulkhead-scheduler/bulkhead/internal/apis/podmove"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster/workload"
	"github.com/bulkhead-scheduler/bulkhead/internal/move"
	"github.com/bulkhead-scheduler/bulkhead/internal/move/rules"
	"github.com/bulkhead-scheduler/bulkhead/internal/move/step"
)

// LeaderPatience is how long a request waits for the leader's verdict.
const LeaderPatience = 15 * time.Second

// Answer is the webhook's answer to a request to evict a pod. Exactly one of Pass and Move is set.
type Answer struct {
	Pass podmove.PassCause
	// Move is the PodMove for which the eviction waits, until Until at most. IsNew says that the PodMove has yet to be created.
	Move  *podmove.PodMove
	Until time.Time
	IsNew bool
}

// AnswerTo decides about a request to evict the pod. It makes no simulation.
// PassNoDrain is the last cause that it looks for, so the pod's node need be read afresh only for that answer.
func AnswerTo(s *cluster.View, pod *v1.Pod, options metav1.DeleteOptions) Answer {
	preconditions := ptr.Deref(options.Preconditions, metav1.Preconditions{})
	if preconditions.ResourceVersion != nil || ptr.Deref(preconditions.UID, pod.UID) != pod.UID {
		return Answer{Pass: PassPrecondition}
	}
	if running := runningRequest(s, pod); running != nil {
		return AnswerAgain(s, pod, running)
	}
	if cause := whyNotHold(s, pod); cause != "" {
		return Answer{Pass: cause}
	}
	cause := whyNotStartFirst(s, pod)
	if cause != "" && !mayWaitToGoLast(s, pod) && !mayWaitForTurn(s, pod) {
		return Answer{Pass: cause}
	}

	request := step.NewRecord(s, pod, podmove.Eviction, podmove.Wait)
	request.CreationTimestamp, request.Spec.GracePeriodSeconds = metav1.NewTime(s.Now), options.GracePeriodSeconds
	until := endOfHold(s, pod, request)
	request.Spec.Deadline = metav1.NewTime(until)
	switch {
	case !until.After(s.Now):
		return Answer{Pass: PassNoTime}
	case !isBeingEmptied(s, pod):
		return Answer{Pass: PassNoDrain}
	}
	return Answer{Move: request, Until: until, IsNew: true}
}

// AnswerAgain decides about a pod whose eviction has a PodMove already.
func AnswerAgain(s *cluster.View, pod *v1.Pod, request *podmove.PodMove) Answer {
	until := endOfHold(s, pod, request)
	switch _, notAsked := HoldOf(s, pod); {
	case notAsked != "":
		return Answer{Pass: notAsked}
	case !cluster.Serves(pod):
		return Answer{Pass: PassNotReady}
	case !request.IsRunning() || request.Status.Cause != "" || !s.Now.Before(until):
		return Answer{Pass: PassHoldEnded}
	case request.Status.WaitingFor == "" && s.Now.Sub(request.CreationTimestamp.Time) > LeaderPatience:
		return Answer{Pass: PassNoLeader}
	case isReleased(request) && arePeersAvailable(s, pod, request):
		return Answer{Pass: request.Status.PassCause}
	}
	// The controller evicts a pod whose successor has started first. If the webhook let the request through instead, two
	// pods of a workload could both go for the same successor.
	return Answer{Move: request, Until: until}
}

func runningRequest(s *cluster.View, pod *v1.Pod) *podmove.PodMove {
	requests := requestsFor(s, pod)
	if i := slices.IndexFunc(requests, (*podmove.PodMove).IsRunning); i >= 0 {
		return requests[i]
	}
	return nil
}

// whyNotHold returns why a pod that has no running request neither starts first nor waits, or "".
func whyNotHold(s *cluster.View, pod *v1.Pod) podmove.PassCause {
	switch _, notAsked := HoldOf(s, pod); {
	case notAsked != "":
		return notAsked
	case !cluster.Serves(pod):
		return PassNotReady
	case hasHadItsHold(s, pod):
		return PassHoldEnded
	}
	return ""
}

// whyNotStartFirst returns what keeps the pod from starting first, as far as that shows without a simulation, or "".
func whyNotStartFirst(s *cluster.View, pod *v1.Pod) podmove.PassCause {
	if IsTied(s, pod) {
		return PassTied
	}
	if len(Obstacles(s, pod)) > 0 {
		return PassCannotStartFirst
	}
	owner := workload.OwnerOf(s, pod)
	switch set := s.Controller(pod).(*appsv1.ReplicaSet); {
	case !owner.IsCurrent(set) || owner.Object.GetDeletionTimestamp() != nil:
		return PassRollingOut
	case rules.IsNeverEvictable(s, pod) || len(s.BudgetsOf(pod)) > 1:
		return PassBudget
	case IsBeyondSimulation(pod):
		return PassNotSimulated
	}
	return ""
}

// IsBeyondSimulation reports whether the pod has a third scheduler, devices or a gang.
func IsBeyondSimulation(pod *v1.Pod) bool {
	return cluster.NamesThirdScheduler(pod) || len(pod.Spec.ResourceClaims) > 0 || pod.Spec.SchedulingGroup != nil
}

// Obstacles returns what keeps a pod and its successor from running side by side.
func Obstacles(s *cluster.View, pod *v1.Pod) []move.Block {
	return rules.WhyNotStartFirst(s, new(workload.OwnerOf(s, pod)), pod, workload.Successor(s, pod, s.Admission(pod.Namespace)))
}
