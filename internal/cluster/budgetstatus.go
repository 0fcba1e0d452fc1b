package cluster

import (
	"cmp"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	"k8s.io/utils/ptr"

	"github.com/bulkhead-scheduler/bulkhead/internal/apis/podmove"
	"github.com/bulkhead-scheduler/bulkhead/internal/seq"
)

// PodsOfBudgets returns the pods that each budget selects. A namespace can have a budget for each of its workloads, so
// a budget is compared only with the pods that have the rarest of its labels.
func (s *Snapshot) PodsOfBudgets() map[*policyv1.PodDisruptionBudget][]*v1.Pod {
	type label struct{ namespace, key, value string }
	having := map[label][]*v1.Pod{}
	for _, budget := range s.Budgets {
		for key, value := range ptr.Deref(budget.Spec.Selector, metav1.LabelSelector{}).MatchLabels {
			having[label{budget.Namespace, key, value}] = nil
		}
	}
	for _, pod := range s.Pods {
		for key, value := range pod.Labels {
			if pods, isAsked := having[label{pod.Namespace, key, value}]; isAsked {
				having[label{pod.Namespace, key, value}] = append(pods, pod)
			}
		}
	}
	selected := map[*policyv1.PodDisruptionBudget][]*v1.Pod{}
	for _, budget := range s.Budgets {
		selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector)
		if err != nil || budget.Spec.Selector == nil {
			continue
		}
		candidates := s.PodsIn(budget.Namespace)
		for key, value := range budget.Spec.Selector.MatchLabels {
			if pods := having[label{budget.Namespace, key, value}]; len(pods) < len(candidates) {
				candidates = pods
			}
		}
		selected[budget] = seq.Filter(candidates, func(pod *v1.Pod) bool { return selector.Matches(labels.Set(pod.Labels)) })
	}
	return selected
}

// BudgetStatus returns the counts that the disruption controller writes for a budget that selects these pods. The stored
// status can be older than the pods, and a file may have none. ExpectedPods is 0 if the controller cannot count the pods.
func (s *View) BudgetStatus(budget *policyv1.PodDisruptionBudget, pods []*v1.Pod) (status policyv1.PodDisruptionBudgetStatus) {
	status.CurrentHealthy = int32(len(seq.Filter(pods, Serves)))

	// The API server has validated both percentages.
	switch least, most := budget.Spec.MinAvailable, budget.Spec.MaxUnavailable; {
	case most != nil:
		status.ExpectedPods = s.expectedScale(budget, pods)
		unavailable, _ := intstr.GetScaledValueFromIntOrPercent(most, int(status.ExpectedPods), true)
		status.DesiredHealthy = max(status.ExpectedPods-int32(unavailable), 0)
	case least != nil && least.Type == intstr.Int:
		status.ExpectedPods, status.DesiredHealthy = int32(len(pods)), least.IntVal
	case least != nil:
		status.ExpectedPods = s.expectedScale(budget, pods)
		available, _ := intstr.GetScaledValueFromIntOrPercent(least, int(status.ExpectedPods), true)
		status.DesiredHealthy = int32(available)
	}
	status.DisruptionsAllowed = DisruptionsAllowed(&status)
	return status
}

// DisruptionsAllowed returns what follows from the status's other counts.
func DisruptionsAllowed(status *policyv1.PodDisruptionBudgetStatus) int32 {
	if status.ExpectedPods <= 0 {
		return 0
	}
	return max(status.CurrentHealthy-status.DesiredHealthy, 0)
}

// expectedScale adds up the replicas of the pods' controllers. It is 0 if a controller has no scale subresource.
func (s *View) expectedScale(budget *policyv1.PodDisruptionBudget, pods []*v1.Pod) (sum int32) {
	scales, unknown := map[types.UID]int32{}, int32(0)
	for _, pod := range pods {
		owner := metav1.GetControllerOfNoCopy(pod)
		if owner == nil || owner.Kind == podmove.Kind {
			continue
		}
		if owner.Kind == KindDaemonSet || owner.Kind == KindJob {
			return 0
		}
		if uid, scale := s.scaleOf(pod); uid != "" {
			scales[uid] = scale
		} else {
			unknown++
		}
	}
	for _, scale := range scales {
		sum += scale
	}
	if unknown == 0 {
		return sum
	}
	// Only the disruption controller has read the scale of an operator's kind.
	allowed := meta.FindStatusCondition(budget.Status.Conditions, policyv1.DisruptionAllowedCondition)
	if allowed != nil && allowed.Reason == policyv1.SyncFailedReason {
		return 0
	}
	return cmp.Or(budget.Status.ExpectedPods, sum+unknown)
}

// scaleOf returns no UID for a pod whose controller the view lacks.
func (s *View) scaleOf(pod *v1.Pod) (types.UID, int32) {
	switch owner := s.Controller(pod).(type) {
	case *appsv1.StatefulSet:
		return owner.UID, ptr.Deref(owner.Spec.Replicas, 1)
	case *appsv1.ReplicaSet:
		if d, isDeployment := s.Resolve(pod.Namespace, metav1.GetControllerOfNoCopy(owner)).(*appsv1.Deployment); isDeployment {
			return d.UID, ptr.Deref(d.Spec.Replicas, 1)
		}
		return owner.UID, ptr.Deref(owner.Spec.Replicas, 1)
	}
	return "", 0
}

// Serves reports whether the pod is Ready and not terminating. A PodDisruptionBudget counts such a pod as healthy.
func Serves(pod *v1.Pod) bool {
	return podutil.IsPodReady(pod) && !IsTerminating(pod)
}
