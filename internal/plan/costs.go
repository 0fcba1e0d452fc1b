package plan

import (
	"cmp"
	"slices"
	"strconv"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
)

// CostAnnotation repeats a pod's deletion cost, and so shows that the value is Bulkhead's.
const CostAnnotation = "bulkhead.dev/deletion-cost"

// A ReplicaSet that shrinks removes the pods of lowest cost first. Above these, a pod's cost is minus its rank in its zone.
const (
	// DiscardCost is for the successor of a move that is being undone.
	DiscardCost    = -3_000_000
	misplacedCost  = -2_000_000
	overflowedCost = -1_000_000
)

// Cost is a deletion cost to give a pod. 0 is the default, and means none.
type Cost struct {
	Pod   *v1.Pod
	Value int
}

// OwnCost returns the pod's deletion cost, and false if someone else has set it.
func OwnCost(pod *v1.Pod) (int, bool) {
	text, isSet := pod.Annotations[v1.PodDeletionCost]
	value, _ := strconv.Atoi(text) // the API server checks it
	return value, !isSet || text == pod.Annotations[CostAnnotation]
}

// costs returns those that have to change for a scale-down to remove the pods that are astray, and then keep the spread.
func (p *planner) costs() []Cost {
	if p.snapshot.Policy.Rebalances() && p.snapshot.Policy.MaxMoves() == 0 {
		return nil // paused
	}
	wanted, isMoving := map[*v1.Pod]int{}, map[cluster.Workload]bool{}
	for _, w := range filter(p.workloads, func(w *workload) bool { return w.home.Rebalance != nil }) {
		if owner := metav1.GetControllerOfNoCopy(w.sample()); owner != nil && owner.Kind == cluster.KindReplicaSet {
			p.rank(w, wanted)
		}
	}
	for _, pod := range filter(p.snapshot.Pods, cluster.IsMoving) {
		isMoving[cluster.WorkloadOf(pod)] = true
	}
	var changes []Cost
	for _, pod := range p.snapshot.Pods {
		if have, isOurs := OwnCost(pod); isOurs && have != wanted[pod] && !isLeaving(pod) && !isMoving[cluster.WorkloadOf(pod)] {
			changes = append(changes, Cost{pod, wanted[pod]})
		}
	}
	return changes
}

func (p *planner) rank(w *workload, wanted map[*v1.Pod]int) {
	if len(w.replicas) < 2 {
		return
	}
	var atHome []*v1.Pod
	for _, r := range filter(w.replicas, func(r *replica) bool { return r.now != nil }) {
		switch {
		case r.spilled:
			wanted[r.pod] = overflowedCost
		case r.astray:
			wanted[r.pod] = misplacedCost
		default:
			atHome = append(atHome, r.pod)
		}
	}
	// Left to itself, a ReplicaSet keeps the spread over nodes.
	if _, overZones := p.modes(w.home, w.sample()); overZones == v1alpha1.SpreadNone {
		return
	}
	for _, inZone := range bucket(atHome, func(pod *v1.Pod) string { return pod.Labels[hashLabel] + " " + cluster.Zone(p.node(pod)) }) {
		rankZone(inZone, wanted)
	}
}

// rankZone numbers the pods from 0 down: each node's first, then each node's second, and so on. Within such a
// tier, a pod keeps the number that it has if it can, so that one pod's coming or going rewrites few others.
func rankZone(pods []*v1.Pod, wanted map[*v1.Pod]int) {
	cost := func(pod *v1.Pod) int { value, _ := OwnCost(pod); return value }
	slices.SortStableFunc(pods, func(a, b *v1.Pod) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cost(b)-cost(a))
	})
	onNode := map[string]int{}
	first := 0
	for _, tier := range bucket(pods, func(pod *v1.Pod) int { onNode[pod.Spec.NodeName]++; return onNode[pod.Spec.NodeName] }) {
		taken := make([]bool, len(tier))
		rest := filter(tier, func(pod *v1.Pod) bool {
			i := -cost(pod) - first
			if i < 0 || i >= len(tier) || taken[i] {
				return true
			}
			taken[i], wanted[pod] = true, cost(pod)
			return false
		})
		for _, pod := range rest {
			i := slices.Index(taken, false)
			taken[i], wanted[pod] = true, -first-i
		}
		first += len(tier)
	}
}
