package cluster

import (
	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// BudgetsOf returns the disruption budgets that select the pod.
func (s *View) BudgetsOf(pod *v1.Pod) []*policyv1.PodDisruptionBudget {
	var budgets []*policyv1.PodDisruptionBudget
	for _, budget := range s.BudgetsIn(pod.Namespace) {
		// To compile a selector takes a hundred times as long as to compare its labels.
		if budget.Spec.Selector == nil || !labels.ValidatedSetSelector(budget.Spec.Selector.MatchLabels).Matches(labels.Set(pod.Labels)) {
			continue
		}
		if selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector); err == nil && selector.Matches(labels.Set(pod.Labels)) {
			budgets = append(budgets, budget)
		}
	}
	return budgets
}

// BudgetAllowsEviction reports whether the API server would evict the pod now. It refuses a pod that has several PodDisruptionBudgets.
func (s *View) BudgetAllowsEviction(pod *v1.Pod) bool {
	budgets := s.BudgetsOf(pod)
	return len(budgets) == 0 || len(budgets) == 1 && budgets[0].Status.DisruptionsAllowed > 0
}
