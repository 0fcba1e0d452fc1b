package bench

import (
	"fmt"
	"time"

	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// In a mixed workload the choice of victims matters.

const (
	// priorityLevels is the number of PriorityClasses. Each is twice as common as the one below, so cheap victims are rare.
	priorityLevels = 8
	// One set in protectedEvery has a PodDisruptionBudget.
	protectedEvery = 10
)

func (l *layout) preemptorMilliCPU() int64 {
	if !l.workload.isMixed {
		return l.slotMilliCPU
	}
	return l.slotMilliCPU << l.random.IntN(3) / 2
}

func (l *layout) victimMilliCPU() int64 {
	if !l.workload.isMixed {
		return l.slotMilliCPU
	}
	return l.slotMilliCPU * int64(2+l.random.IntN(3)) / 4
}

func priorityClasses() (classes []*schedulingv1.PriorityClass) {
	for level := range int32(priorityLevels) {
		classes = append(classes, &schedulingv1.PriorityClass{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("level-", level)}, Value: level * 100})
	}
	return classes
}

// vary gives a set's pods a priority, each an age, and perhaps a PodDisruptionBudget.
func (l *layout) vary(pods []*v1.Pod) {
	level := priorityLevels - 1
	for level > 0 && l.random.IntN(2) == 0 {
		level--
	}
	class, began := priorityClasses()[level], time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	for _, pod := range pods {
		pod.Spec.PriorityClassName, pod.Spec.Priority = class.Name, &class.Value
		pod.Status.StartTime = new(metav1.NewTime(began.Add(time.Duration(l.random.IntN(1<<20)) * time.Second)))
	}
	if first := pods[0]; l.random.IntN(protectedEvery) == 0 {
		l.budgets = append(l.budgets, &policyv1.PodDisruptionBudget{
			ObjectMeta: metav1.ObjectMeta{Namespace: first.Namespace, Name: first.OwnerReferences[0].Name},
			Spec:       policyv1.PodDisruptionBudgetSpec{MaxUnavailable: new(intstr.FromInt32(0)), Selector: &metav1.LabelSelector{MatchLabels: first.Labels}},
		})
	}
}
