// Package rules says whether a pod may move, by which method, and what the move loses. It makes no simulation.
package rules

import (
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/bulkhead-scheduler/bulkhead/internal/apis/podmove"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster/workload"
	"github.com/bulkhead-scheduler/bulkhead/internal/move"
	"github.com/bulkhead-scheduler/bulkhead/internal/seq"
	"github.com/bulkhead-scheduler/bulkhead/internal/simulate"
	"github.com/bulkhead-scheduler/bulkhead/pkg/policy"
)

const (
	// leaseRecheck is how often a move that waits for a scheduler looks at its lease. A renewal is no event.
	leaseRecheck = 10 * time.Second
	// failoverSpan is how long after its last renewal a lease is expected to get a new holder.
	failoverSpan = 25 * time.Second
)

// WhyNotEnrolled returns what would keep the workload's new pods from being placed in their group, or "".
func WhyNotEnrolled(sim *simulate.Simulator, w *workload.Workload) move.BlockReason {
	switch pod := w.Sample(); {
	case cluster.HasOwnNodeName(pod):
		return move.HasNodeName
	case cluster.NamesThirdScheduler(sim.Successor(pod)):
		return move.ThirdScheduler
	case cluster.IsEnrolled(sim.Successor(pod)):
		return ""
	case !sim.Snapshot.Stamping.Works():
		return move.NoAdmission
	}
	return move.NotAdmitted
}

// WhyNotRestartable returns what keeps the workload's pods from being replaced on request, or "".
func WhyNotRestartable(w *workload.Workload) move.BlockReason {
	switch {
	case w.Owner.Reference == nil:
		return move.NoController
	case w.Owner.RunsToEnd:
		return move.RunsToEnd
	case w.Owner.IsPaused:
		return move.Paused
	}
	return ""
}

// Check returns how the controller would move a replica, and every reason for which it will not try. The method is empty
// if the pod is not one that the controller could move.
// It makes no simulation, and so says nothing about room.
func Check(sim *simulate.Simulator, m workload.Member, reason *move.Reason) (podmove.Method, []move.Block) {
	s, w, pod := sim.Snapshot.View, m.Workload, m.Pod
	if IsBeingMoved(s, w) {
		return "", []move.Block{{Reason: move.Unsettled, IsTransient: true}}
	}
	notRestartable := WhyNotRestartable(w)
	if notRestartable == move.NoController || notRestartable == move.RunsToEnd {
		return "", []move.Block{{Reason: notRestartable}}
	}

	var blocks []move.Block
	if notRestartable != "" {
		blocks = append(blocks, move.Block{Reason: notRestartable})
	}
	blocks = append(blocks, whyNotPlaceable(sim, m, reason)...)
	blocks = append(blocks, OptOuts(s, pod)...)
	consent := ConsentOf(s, &w.Owner, pod)
	blocks = append(blocks, consent.WhyNotLose(LocalVolumes(pod))...)
	method, againstMethod := chooseMethod(sim, m, reason, &consent)
	blocks = append(blocks, againstMethod...)
	blocks = append(blocks, backoffBlocks(s, w, reason)...)
	if (len(blocks) == 0 || w.Owner.IsHalted) && !isSettled(w) {
		blocks = append(blocks, unsettled(s, w))
	}
	return method, blocks
}

// whyNotPlaceable returns what would keep the successor from the nodes that the move is for.
func whyNotPlaceable(sim *simulate.Simulator, m workload.Member, reason *move.Reason) (blocks []move.Block) {
	notEnrolled := WhyNotEnrolled(sim, m.Workload)
	onlyLacksStamp := notEnrolled == move.NotAdmitted || notEnrolled == move.NoAdmission
	if notEnrolled != "" && (reason.NeedsStamp || !onlyLacksStamp) {
		blocks = append(blocks, move.Block{Reason: notEnrolled})
	}
	followsSplit := m.Revision != nil && !reason.PodLeavesAnyway
	isRoutedWithoutStamp := notEnrolled == "" && !cluster.IsStamped(sim.Successor(m.Pod))
	if followsSplit && (sim.Snapshot.CannotSplit || reason.NeedsShare && isRoutedWithoutStamp) {
		blocks = append(blocks, move.Block{Reason: move.NoShare})
	}
	if policy.IsPinned(m.Pod) {
		blocks = append(blocks, move.Block{Reason: move.IsPinned})
	}
	return blocks
}

// chooseMethod returns StartFirst if the pod can start first, and what speaks against the method that it returns.
func chooseMethod(sim *simulate.Simulator, m workload.Member, reason *move.Reason, consent *Consent) (podmove.Method, []move.Block) {
	s, w, successor := sim.Snapshot.View, m.Workload, sim.Successor(m.Pod)
	obstacles := WhyNotStartFirst(s, &w.Owner, m.Pod, successor)
	if len(obstacles) == 0 && isSettled(w) && !IsNeverEvictable(s, m.Pod) && !budgetIsMet(s, m.Pod) {
		return podmove.StartFirst, []move.Block{{Reason: move.OverBudget}}
	}
	if len(obstacles) == 0 || reason.NeverEvictsFirst {
		return podmove.StartFirst, obstacles
	}
	var blocks []move.Block
	switch refusal := consent.WhyNotEvict(lossByEviction(m), reason, sim.Admission(w.Namespace) != ""); refusal.Reason {
	case "":
	case move.NeedsDowntime:
		for _, obstacle := range obstacles {
			obstacle.Downtime = refusal.Downtime
			blocks = append(blocks, obstacle)
		}
	default:
		blocks = append(blocks, refusal)
	}
	// These are given also while downtime is not allowed, so that allowing it does not just bring up the next reason.
	return podmove.EvictFirst, append(blocks, whyNotEvictFirst(s, w, m.Pod, successor)...)
}

// lossByEviction supposes that the workload has settled, since no pod is evicted before that.
func lossByEviction(m workload.Member) ReadyLoss {
	others := max(len(m.Workload.Replicas), m.Workload.Owner.Replicas) - 1
	return LossOf(m.Pod, podmove.EvictFirst, others).Ready
}

// MayEvictInstead reports whether a pod that could start first may also be evicted first. That helps if the pod itself
// keeps its successor from a node, as by anti-affinity over zones. It is never done to the only replica.
func MayEvictInstead(sim *simulate.Simulator, m workload.Member, reason *move.Reason) bool {
	s, w := sim.Snapshot, m.Workload
	consent := ConsentOf(s.View, &w.Owner, m.Pod)
	refusal := consent.WhyNotEvict(OneReplica, reason, sim.Admission(w.Namespace) != "")
	return !reason.NeverEvictsFirst && len(w.Replicas) > 1 && refusal.Reason == "" && len(whyNotEvictFirst(s.View, w, m.Pod, sim.Successor(m.Pod))) == 0
}

// unsettled is transient until the workload has gone without a new pod for its progress deadline. After that it needs a person.
func unsettled(s *cluster.View, w *workload.Workload) move.Block {
	newest := slices.MaxFunc(workload.Pods(w.Replicas), func(a, b *v1.Pod) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
	isUnready := slices.ContainsFunc(w.Replicas, func(r *workload.Replica) bool { return !podutil.IsPodReady(r.Pod) })
	stuckAt := newest.CreationTimestamp.Add(w.Owner.ProgressDeadline)
	switch {
	case w.Owner.IsHalted && len(w.Replicas) >= w.Owner.Replicas: // a pod that is being replaced counts as not updated
		return move.Block{Reason: move.Halted}
	case s.Now.Before(stuckAt):
		return move.Block{Reason: move.Unsettled, IsTransient: true, Until: stuckAt}
	case isUnready:
		return move.Block{Reason: move.Unsettled}
	case len(w.Replicas) >= w.Owner.Replicas:
		return move.Block{Reason: move.Unsettled, IsTransient: true} // a rollout is about to begin, or its status lags
	}
	// A StatefulSet replaces a pod once the pod has stopped.
	for _, pod := range seq.Filter(workload.PodsOf(s, w.Ref), cluster.IsTerminating) {
		if until := pod.DeletionTimestamp.Add(StatusLag); s.Now.Before(until) {
			return move.Block{Reason: move.Unsettled, IsTransient: true, Until: until}
		}
	}
	return move.Block{Reason: move.Unsettled}
}

// WhyNotStartFirst returns what keeps a pod and its successor from running side by side.
func WhyNotStartFirst(s *cluster.View, owner *workload.Owner, pod, successor *v1.Pod) []move.Block {
	if _, isReplicaSet := s.Controller(pod).(*appsv1.ReplicaSet); !isReplicaSet || owner.MaxSurge == 0 {
		return []move.Block{{Reason: move.NeedsDowntime}}
	}
	if volume := ExclusiveVolume(s, pod); volume != "" {
		return []move.Block{{Reason: move.NeedsDowntime, Detail: volume}}
	}
	if name := ExceededQuota(s, successor, nil); name != "" {
		return []move.Block{{Reason: move.NoQuota, Detail: name}}
	}
	return nil
}

// whyNotEvictFirst returns the doubts that an evicted pod would come back. An eviction cannot be undone.
func whyNotEvictFirst(s *cluster.View, w *workload.Workload, pod, successor *v1.Pod) []move.Block {
	var blocks []move.Block
	if w.Owner.Object == nil && len(s.BudgetsOf(pod)) == 0 {
		blocks = append(blocks, move.Block{Reason: move.NeedsBudget})
	}
	if isSettled(w) && !IsNeverEvictable(s, pod) && !s.BudgetAllowsEviction(pod) {
		blocks = append(blocks, move.Block{Reason: move.OverBudget})
	}
	if claim := sharedClaim(s, pod); claim != "" {
		blocks = append(blocks, move.Block{Reason: move.SharedDisk, Detail: claim})
	}
	if field := workload.Unsimulated(s, pod); field != "" {
		blocks = append(blocks, move.Block{Reason: move.NotSimulated, Detail: field})
	}
	if name := ExceededQuota(s, successor, pod); name != "" {
		blocks = append(blocks, move.Block{Reason: move.NoQuota, Detail: name})
	}
	if scheduler := s.SchedulerOf(successor); !scheduler.Running {
		isFailingOver := s.Now.Sub(scheduler.Renewed) < failoverSpan
		blocks = append(blocks, move.Block{Reason: move.SchedulerDown, Detail: successor.Spec.SchedulerName, Until: s.Now.Add(leaseRecheck), IsTransient: isFailingOver})
	}
	return blocks
}

// IsBeingMoved reports whether one of the workload's pods has a move under way.
func IsBeingMoved(s *cluster.View, w *workload.Workload) bool {
	return slices.ContainsFunc(s.MovesOf(w.Ref), (*podmove.PodMove).IsRunning) ||
		slices.ContainsFunc(w.Replicas, func(r *workload.Replica) bool { return cluster.IsMoving(r.Pod) })
}

// isSettled reports whether the workload has exactly the pods that it wants, and all of them are Ready.
func isSettled(w *workload.Workload) bool {
	if slices.ContainsFunc(w.Replicas, func(r *workload.Replica) bool { return !podutil.IsPodReady(r.Pod) }) {
		return false
	}
	return w.Owner.Object == nil || w.Owner.IsSteady && len(w.Replicas) == w.Owner.Replicas
}

// budgetIsMet reports whether the API server would evict the pod once a successor is Ready beside it.
func budgetIsMet(s *cluster.View, pod *v1.Pod) bool {
	budgets := s.BudgetsOf(pod)
	return len(budgets) == 0 || len(budgets) == 1 && budgets[0].Status.CurrentHealthy >= budgets[0].Status.DesiredHealthy
}

// StatusLag is how long the status of a PodDisruptionBudget, a quota or a workload may lag behind its pods.
const StatusLag = 3 * time.Second
