package draintest

import (
	"fmt"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/seq"
)

// Kind is a kind of harm.
type Kind string

// The kinds of harm.
const (
	Dip         Kind = "Ready pods lacking at the worst moment"
	Lack        Kind = "Ready pods lacking at the end"
	Preempted   Kind = "pods preempted"
	BelowBudget Kind = "healthy pods lacking under a PodDisruptionBudget"
	BrokenRule  Kind = "pods placed against a hard rule at the end"
	Returned    Kind = "new pods on the drained node at the end"
	Stuck       Kind = "pods that the drain has not removed"
)

// Harm is a kind of harm to the Deployment or the PodDisruptionBudget of that name.
type Harm struct {
	Kind Kind
	To   string
}

// Outcome has the amount of each harm that a drain has done.
type Outcome map[Harm]int

// Tally measures one drain of a case.
type Tally struct {
	c         *Case
	original  sets.Set[types.UID]
	preempted sets.Set[types.UID]
	outcome   Outcome
}

// NewTally takes the pods as they are before the drain.
func NewTally(c *Case, pods []*v1.Pod) *Tally {
	t := &Tally{c: c, original: sets.New[types.UID](), preempted: sets.New[types.UID](), outcome: Outcome{}}
	for _, pod := range pods {
		t.original.Insert(pod.UID)
	}
	return t
}

func selected(selector *metav1.LabelSelector, pods []*v1.Pod) []*v1.Pod {
	matcher := labels.SelectorFromValidatedSet(selector.MatchLabels)
	return seq.Filter(pods, func(pod *v1.Pod) bool { return matcher.Matches(labels.Set(pod.Labels)) })
}

func lacking(d *appsv1.Deployment, pods []*v1.Pod) int {
	return int(*d.Spec.Replicas) - len(seq.Filter(selected(d.Spec.Selector, pods), cluster.Serves))
}

// statusOf returns what the disruption controller would write. No case changes its number of replicas.
func (c *Case) statusOf(budget *policyv1.PodDisruptionBudget, pods []*v1.Pod) policyv1.PodDisruptionBudgetStatus {
	expected := int32(len(selected(budget.Spec.Selector, c.Pods)))
	healthy := int32(len(seq.Filter(selected(budget.Spec.Selector, pods), cluster.Serves)))
	var desired int32
	if budget.Spec.MinAvailable != nil {
		expected, desired = int32(len(selected(budget.Spec.Selector, pods))), budget.Spec.MinAvailable.IntVal
	} else {
		desired = expected - budget.Spec.MaxUnavailable.IntVal
	}
	return policyv1.PodDisruptionBudgetStatus{ExpectedPods: expected, CurrentHealthy: healthy, DesiredHealthy: desired, DisruptionsAllowed: max(healthy-desired, 0)}
}

func (t *Tally) note(kind Kind, to string, amount int) {
	if harm := (Harm{kind, to}); amount > t.outcome[harm] {
		t.outcome[harm] = amount
	}
}

// Observe must be given all the pods after each change.
func (t *Tally) Observe(pods []*v1.Pod) {
	// A shared budget says that its pods stand in for one another, and so one workload's successor may let another's pod go.
	if t.c.hasSharedBudget && len(t.c.Budgets) > 0 {
		t.note(Dip, t.c.Budgets[0].Name, len(t.original)-len(seq.Filter(pods, cluster.Serves)))
	} else {
		for _, d := range t.c.Deployments {
			t.note(Dip, d.Name, lacking(d, pods))
		}
	}
	for _, budget := range t.c.Budgets {
		status := t.c.statusOf(budget, pods)
		t.note(BelowBudget, budget.Name, int(status.DesiredHealthy-status.CurrentHealthy))
	}
	for _, pod := range pods {
		_, condition := podutil.GetPodCondition(&pod.Status, v1.DisruptionTarget)
		if condition != nil && condition.Reason == v1.PodReasonPreemptionByScheduler && !cluster.IsTerminating(pod) && !t.preempted.Has(pod.UID) {
			t.preempted.Insert(pod.UID)
			t.outcome[Harm{Preempted, pod.Labels["app"]}]++
		}
	}
}

// ToEvict returns the pods that the drain has yet to evict. Like kubectl drain, it leaves out pods that came later.
func (t *Tally) ToEvict(pods []*v1.Pod) []*v1.Pod {
	return seq.Filter(pods, func(pod *v1.Pod) bool {
		return pod.Spec.NodeName == t.c.Drained && t.original.Has(pod.UID) && !cluster.IsTerminating(pod)
	})
}

// IsDone reports whether the drain has ended, and has left as many pods as it found, all of them Ready.
func (t *Tally) IsDone(pods []*v1.Pod) bool {
	return len(pods) == len(t.original) && len(t.ToEvict(pods)) == 0 && len(seq.Filter(pods, cluster.Serves)) == len(pods)
}

// End takes the pods as the drain has left them.
func (t *Tally) End(pods []*v1.Pod) Outcome {
	for _, d := range t.c.Deployments {
		placed := seq.Filter(selected(d.Spec.Selector, pods), func(pod *v1.Pod) bool { return !cluster.IsPending(pod) && !cluster.IsTerminating(pod) })
		t.note(Lack, d.Name, lacking(d, pods))
		t.note(Stuck, d.Name, len(t.ToEvict(placed)))
		t.note(Returned, d.Name, len(seq.Filter(placed, func(pod *v1.Pod) bool { return pod.Spec.NodeName == t.c.Drained && !t.original.Has(pod.UID) })))
		t.note(BrokenRule, d.Name, t.c.misplaced(&d.Spec.Template.Spec, placed))
	}
	return t.outcome
}

// misplaced returns by how many pods the replicas miss their hard rule. A drawn Deployment has one rule at most.
func (c *Case) misplaced(spec *v1.PodSpec, replicas []*v1.Pod) int {
	count := func(key string) (fewest, most int) {
		domains := map[string]int{}
		for _, node := range c.Nodes {
			domains[node.Labels[key]] += len(seq.Filter(replicas, func(pod *v1.Pod) bool { return pod.Spec.NodeName == node.Name }))
		}
		counts := slices.Collect(maps.Values(domains))
		return slices.Min(counts), slices.Max(counts)
	}
	switch {
	case len(spec.TopologySpreadConstraints) > 0:
		fewest, most := count(spec.TopologySpreadConstraints[0].TopologyKey)
		return most - fewest - int(spec.TopologySpreadConstraints[0].MaxSkew)
	case spec.Affinity == nil:
		return 0
	case spec.Affinity.PodAntiAffinity != nil:
		_, most := count(spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution[0].TopologyKey)
		return most - 1
	}
	_, most := count(spec.Affinity.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution[0].TopologyKey)
	return len(replicas) - most
}

// stockRuns is how many drains on stock may be needed to come upon an unlikely harm.
const stockRuns = 500

// WorseThanStock describes each harm of the outcome that no drain on stock equals. A drain's outcome depends on the
// scheduler's choices and on timing, so it tries the model of stock until each harm has occurred. It starts with the given outcomes on stock.
func (c *Case) WorseThanStock(outcome Outcome, onStock ...Outcome) (worse []string) {
	left := maps.Clone(outcome)
	excuse := func(stock Outcome) {
		maps.DeleteFunc(left, func(harm Harm, amount int) bool { return stock[harm] >= amount })
	}
	for _, stock := range onStock {
		excuse(stock)
	}
	for run := uint64(0); run < stockRuns && len(left) > 0; run++ {
		excuse(c.Drain(run, nil))
	}
	for harm, amount := range left {
		worse = append(worse, fmt.Sprintf("%s: %d %s", harm.To, amount, harm.Kind))
	}
	slices.Sort(worse)
	return worse
}
