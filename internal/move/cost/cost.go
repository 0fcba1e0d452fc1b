// Package cost says which pods a ReplicaSet should remove first, by giving them deletion costs.
package cost

import (
	"cmp"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster/workload"
	"github.com/bulkhead-scheduler/bulkhead/internal/move/rules"
	"github.com/bulkhead-scheduler/bulkhead/internal/seq"
	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
)

// Annotation repeats a pod's deletion cost, and so shows that the value is Bulkhead's.
const Annotation = "bulkhead.dev/deletion-cost"

// A ReplicaSet that shrinks removes the pods of lowest cost first. Above these, a pod's cost is minus its place in its
// split, or minus its rank in its zone.
const (
	// Discard is for the successor of a move that is being undone.
	Discard        = -3_000_000
	misplacedCost  = -2_000_000
	overflowedCost = -1_000_000
	offSplitCost   = -500_000
)

// Change is a deletion cost to give a pod. 0 is the default, and means none.
type Change struct {
	Pod   *v1.Pod
	Value int
}

// Own returns the pod's deletion cost, and false if someone else has set it.
func Own(pod *v1.Pod) (int, bool) {
	text, isSet := pod.Annotations[v1.PodDeletionCost]
	value, _ := strconv.Atoi(text) // the API server checks it
	return value, !isSet || text == pod.Annotations[Annotation]
}

// IsOverridden reports whether someone else has set the pod's deletion cost, or has removed Bulkhead's.
func IsOverridden(pod *v1.Pod) bool {
	return pod.Annotations[v1.PodDeletionCost] != pod.Annotations[Annotation]
}

// Changes returns the deletion costs that have to change, so that a scale-down first removes the pods that are outside
// their group, and then keeps the split and the spread over zones.
func Changes(s *cluster.Snapshot, workloads []*workload.Workload) []Change {
	if s.Policy.Rebalances() && s.Policy.MaxMoves() == 0 {
		return nil // paused
	}
	wanted, isMoving := map[*v1.Pod]int{}, sets.New[cluster.Ref]()
	for _, w := range workloads {
		controller := metav1.GetControllerOfNoCopy(w.Sample())
		if rules.IsBeingMoved(s.View, w) {
			isMoving.Insert(w.Ref)
		} else if controller != nil && controller.Kind == cluster.KindReplicaSet {
			rank(s, w, wanted)
			dropNeedless(s, w, wanted)
		}
	}
	var changes []Change
	for _, pod := range s.Pods {
		have, isOurs := Own(pod)
		if isOurs && have != wanted[pod] && !cluster.IsTerminating(pod) && !isMoving.Has(workload.Of(s, pod)) && !awaitsDiscard(s, pod, have) {
			changes = append(changes, Change{pod, wanted[pod]})
		}
	}
	// A scale-down may come between two writes. Rising costs go first, so that a split's base always has the highest costs.
	slices.SortStableFunc(changes, func(a, b Change) int { return seq.TrueFirst(a.rises(), b.rises()) })
	return changes
}

func (c Change) rises() bool {
	have, _ := Own(c.Pod)
	return c.Value > have
}

// awaitsDiscard reports whether the pod is the successor of an undone move, and its ReplicaSet has yet to remove a pod.
func awaitsDiscard(s *cluster.Snapshot, pod *v1.Pod, cost int) bool {
	set, _ := s.Controller(pod).(*appsv1.ReplicaSet)
	if cost != Discard || set == nil {
		return false
	}
	active := seq.Filter(s.PodsIn(pod.Namespace), func(other *v1.Pod) bool { return metav1.IsControlledBy(other, set) && !cluster.IsTerminating(other) })
	return len(active) > int(ptr.Deref(set.Spec.Replicas, 1))
}

func rank(s *cluster.Snapshot, w *workload.Workload, wanted map[*v1.Pod]int) {
	if len(w.Replicas) < 2 {
		return
	}
	var atHome []*v1.Pod
	revisions := sets.New[*workload.Revision]()
	for _, r := range w.Replicas {
		switch {
		case r.Revision != nil && !r.Revision.IsComplete():
			wanted[r.Pod], _ = Own(r.Pod) // a new pod gets a cost with its share, and places would shift with each pod that comes or goes
		case r.Node == nil || r.Revision == nil && w.Home.Rebalance == nil:
		case r.HasOverflowed:
			wanted[r.Pod] = overflowedCost
		case r.IsOutside:
			wanted[r.Pod] = misplacedCost
		case r.IsOffSplit:
			wanted[r.Pod] = offSplitCost
		case r.Revision != nil:
			revisions.Insert(r.Revision)
		default:
			atHome = append(atHome, r.Pod)
		}
	}
	for revision := range revisions {
		for r, place := range revision.Places() {
			wanted[r.Pod] = workload.CostOfPlace(place)
		}
	}
	// Left to itself, a ReplicaSet keeps the spread over nodes.
	if len(atHome) == 0 || workload.SpreadOf(s.View, w.Home, w.Sample()).Zones == v1alpha1.SpreadNone {
		return
	}
	type key struct {
		replicaSet metav1.Object
		zone       string
	}
	for _, inZone := range seq.GroupBy(atHome, func(pod *v1.Pod) key { return key{s.Controller(pod), cluster.Zone(s.Node(pod.Spec.NodeName))} }) {
		rankZone(inZone, wanted)
	}
}

// dropNeedless takes back the costs of each ReplicaSet that would remove the same pods without them.
func dropNeedless(s *cluster.Snapshot, w *workload.Workload, wanted map[*v1.Pod]int) {
	bound := seq.Filter(w.Replicas, func(r *workload.Replica) bool { return r.Node != nil }) // a Pending pod goes first, whatever its cost
	for _, replicas := range seq.GroupBy(bound, func(r *workload.Replica) metav1.Object { return s.Controller(r.Pod) }) {
		if areAlike(replicas) {
			for _, r := range replicas {
				delete(wanted, r.Pod)
			}
		}
	}
}

// areAlike reports whether it makes no difference which of the replicas go first. That is so if all are outside their
// group for one cause, or if all are in one zone of their group, each on a node of its own.
func areAlike(replicas []*workload.Replica) bool {
	first, nodes := replicas[0], sets.New[*v1.Node]()
	for _, r := range replicas {
		_, isOurs := Own(r.Pod)
		if !isOurs || r.Revision != nil || r.IsOutside != first.IsOutside || r.HasOverflowed != first.HasOverflowed {
			return false
		}
		if !r.IsOutside && (cluster.Zone(r.Node) != cluster.Zone(first.Node) || nodes.Has(r.Node)) {
			return false
		}
		nodes.Insert(r.Node)
	}
	return true
}

// rankZone numbers the pods from 0 down: each node's first, then each node's second, and so on. Within such a
// tier, a pod keeps the number that it has if it can, so that one pod's coming or going rewrites few others.
func rankZone(pods []*v1.Pod, wanted map[*v1.Pod]int) {
	cost := func(pod *v1.Pod) int { value, _ := Own(pod); return value }
	slices.SortStableFunc(pods, func(a, b *v1.Pod) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cost(b)-cost(a))
	})
	onNode := map[string]int{}
	first := 0
	for _, tier := range seq.GroupBy(pods, func(pod *v1.Pod) int { onNode[pod.Spec.NodeName]++; return onNode[pod.Spec.NodeName] }) {
		taken := make([]bool, len(tier))
		rest := seq.Filter(tier, func(pod *v1.Pod) bool {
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
