package plan

import (
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
)

// Survey is what a policy's status says. It takes no simulation.
type Survey struct {
	Groups []v1alpha1.GroupStatus
	// Unplaced are the workloads that something holds to a group, and that have pods Pending or outside it.
	// They and the Skewed ones begin with the one that has most such pods.
	Unplaced, Skewed []Shortfall
	// Moving are the pods for which a successor is being started.
	Moving []*v1.Pod
	Costs  []Cost
}

// Shortfall is pods of one workload.
type Shortfall struct {
	Workload cluster.Workload
	Pods     []*v1.Pod
}

// SurveyOf takes one.
func SurveyOf(s *cluster.Snapshot) *Survey {
	survey, p := &Survey{}, newPlanner(s, Options{})
	for _, group := range s.Policy.Groups() {
		survey.Groups = append(survey.Groups, v1alpha1.GroupStatus{Name: v1alpha1.GroupName(group.Name), Nodes: int32(len(s.NodesOf(group)))})
	}
	for _, w := range p.workloads {
		counts := &survey.Groups[slices.Index(s.Policy.Groups(), w.home)]
		for _, r := range w.replicas {
			count(counts, r)
		}
		if astray := podsOf(w.astray()); len(astray) > 0 && (s.Admission(w.Namespace) != "" || isEnrolled(astray[0])) {
			survey.Unplaced = append(survey.Unplaced, Shortfall{w.Workload, astray})
		}
		if crowded := p.crowded(w, s.NodesOf(w.home)); len(crowded) > 0 {
			counts.Skewed++
			survey.Skewed = append(survey.Skewed, Shortfall{w.Workload, podsOf(crowded)})
		}
	}
	for _, list := range [][]Shortfall{survey.Unplaced, survey.Skewed} {
		slices.SortStableFunc(list, func(a, b Shortfall) int { return len(b.Pods) - len(a.Pods) })
	}
	survey.Moving = filter(s.Pods, func(pod *v1.Pod) bool { return cluster.IsMoving(pod) && !isLeaving(pod) })
	survey.Costs = p.costs()
	return survey
}

func count(counts *v1alpha1.GroupStatus, r *replica) {
	switch {
	case r.now == nil:
		counts.Pending++
		return
	case r.spilled:
		counts.Overflowed++
	case r.astray:
		counts.Misplaced++
	}
	counts.Running++
	if cluster.IsMoving(r.pod) {
		counts.Moving++
	}
}
