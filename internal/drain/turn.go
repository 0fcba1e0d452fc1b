package drain

import (
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/bulkhead-scheduler/bulkhead/internal/apis/podmove"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster/workload"
	"github.com/bulkhead-scheduler/bulkhead/internal/move/step"
	"github.com/bulkhead-scheduler/bulkhead/internal/seq"
	"github.com/bulkhead-scheduler/bulkhead/pkg/policy"
)

// replicasOf returns how many pods stand in for one another in the pod's workload. A Job's pods and agents do not, and
// an operator's pods may, unless they run to an end. The request is nil if the pod has none yet.
func replicasOf(s *cluster.View, pod *v1.Pod, owner *workload.Owner, request *podmove.PodMove) int {
	runsToEnd := owner.RunsToEnd || pod.Spec.RestartPolicy == v1.RestartPolicyNever || pod.Spec.RestartPolicy == v1.RestartPolicyOnFailure
	switch {
	case owner.Reference == nil || runsToEnd || policy.IsAgent(pod):
		return 1
	case owner.Object != nil:
		return owner.Replicas
	case request != nil:
		return int(request.Spec.Replicas) // an operator's pod that has gone shows nowhere else
	}
	return len(workload.PodsOf(s, workload.Of(s, pod)))
}

// TakesTurns reports whether Bulkhead lets the workload's pods go one at a time. Under a PodDisruptionBudget, that budget decides how many go.
func TakesTurns(s *cluster.View, pod *v1.Pod, request *podmove.PodMove) bool {
	return len(s.BudgetsOf(pod)) == 0 && replicasOf(s, pod, new(workload.OwnerOf(s, pod)), request) > 1
}

// mayWaitForTurn is true of every pod that takes turns. Only the leader can tell that no other pod has the turn.
func mayWaitForTurn(s *cluster.View, pod *v1.Pod) bool {
	return TakesTurns(s, pod, nil) || !arePeersAvailable(s, pod, nil)
}

// arePeersAvailable reports whether the workload can do without the pod now.
func arePeersAvailable(s *cluster.View, pod *v1.Pod, request *podmove.PodMove) bool {
	owner, budgets := workload.OwnerOf(s, pod), s.BudgetsOf(pod)
	if len(budgets) > 0 && owner.MinReadySeconds == 0 {
		return true // the budget counts Ready pods, and those are all available
	}
	replicas := replicasOf(s, pod, &owner, request)
	if replicas <= 1 {
		return true
	}
	peers := seq.Filter(workload.PodsOf(s, workload.Of(s, pod)), func(other *v1.Pod) bool { return other.UID != pod.UID })
	unavailable := replicas - 1 - len(seq.Filter(peers, func(peer *v1.Pod) bool { return owner.IsAvailable(peer, s.Now) }))
	tolerated := 0
	if len(budgets) > 0 {
		// The pod itself takes one of the disruptions that the budget allows when all its pods are healthy.
		tolerated = max(int(budgets[0].Status.ExpectedPods-budgets[0].Status.DesiredHealthy)-1, 0)
	}
	return unavailable <= tolerated
}

// isItsTurn reports whether the pod may be released. The view must have the API server's latest pods and PodMoves.
func isItsTurn(p *step.Progress) bool {
	hasTheTurn := func(other *podmove.PodMove) bool { return other.Name != p.Move.Name && isReleased(other) }
	if TakesTurns(p.View, p.Pod, p.Move) && slices.ContainsFunc(p.View.MovesOf(cluster.WorkloadOfMove(p.Move)), hasTheTurn) {
		return false
	}
	return arePeersAvailable(p.View, p.Pod, p.Move)
}
