package plan

import (
	"cmp"
	"math"
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster/taints"
	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
	"github.com/bulkhead-scheduler/bulkhead/pkg/policy"
)

// tally counts a workload's pods at home, on the keys over which its group spreads it. The other maps stay empty.
type tally struct {
	home           *policy.Group
	policy         *policy.Policy
	byZone, byNode map[string]int
}

func (p *planner) tally(home *policy.Group, sample *v1.Pod, pods []*v1.Pod) tally {
	t := tally{home: home, policy: p.snapshot.Policy, byZone: map[string]int{}, byNode: map[string]int{}}
	overNodes, overZones := p.modes(home, sample)
	for _, pod := range pods {
		node := p.node(pod)
		if node == nil || t.policy.NodeGroup(node) != home {
			continue
		}
		if overZones != v1alpha1.SpreadNone && cluster.Zone(node) != "" {
			t.byZone[cluster.Zone(node)]++
		}
		if overNodes != v1alpha1.SpreadNone {
			t.byNode[node.Name]++
		}
	}
	return t
}

// rank is 0 at home, and then counts the overflow groups.
func (t tally) rank(node *v1.Node) int {
	if rank := slices.Index(t.home.Reach(), t.policy.NodeGroup(node)); rank >= 0 {
		return rank
	}
	return math.MaxInt
}

// crowding compares two nodes by the peers in their zones, and then on themselves.
func (t tally) crowding(a, b *v1.Node) int {
	return cmp.Or(t.byZone[cluster.Zone(a)]-t.byZone[cluster.Zone(b)], t.byNode[a.Name]-t.byNode[b.Name])
}

// improves reports whether a pod that the tally leaves out is better off on another node for this reason, and no worse
// off for any that outranks it. Each move thus lowers one count of faults and raises no earlier one, and so moves end.
func (t tally) improves(reason v1alpha1.MoveReason, from, to *v1.Node) bool {
	if from.Name == to.Name || taints.IsDraining(to) {
		return false
	}
	switch reason {
	case v1alpha1.MoveDrain:
		return true
	case v1alpha1.MoveMisplaced:
		return t.rank(to) == 0
	case v1alpha1.MoveOverflowed:
		return t.rank(to) < t.rank(from)
	case v1alpha1.MoveSpread:
		return t.rank(to) == 0 && t.crowding(to, from) < 0 && (len(t.byZone) == 0 || cluster.Zone(to) != "")
	default:
		return t.rank(to) < t.rank(from) || t.rank(to) == t.rank(from) && t.crowding(to, from) <= 0
	}
}

// Improves reports whether the successor, which has a node, is where a move of the old pod for that reason should put it.
// The others are the rest of their workload.
func Improves(s *cluster.Snapshot, reason v1alpha1.MoveReason, old, successor *v1.Pod, others []*v1.Pod) bool {
	home, from, to := s.Home(successor), s.Node(old.Spec.NodeName), s.Node(successor.Spec.NodeName)
	if home == nil || from == nil || to == nil {
		return from == nil // the old pod has gone with its node
	}
	if reason == v1alpha1.MoveLoad && s.Usage != nil {
		// A later reading has the successor's start in it, which says little.
		_, read := s.Usage.Node(to.Name)
		others := filter(s.PodsOn(to.Name), func(pod *v1.Pod) bool { return pod != successor })
		if read.Before(successor.CreationTimestamp.Time) && pressureWith(s, to, others, old) > 1 {
			return false
		}
	}
	return (&planner{snapshot: s}).tally(home, successor, others).improves(reason, from, to)
}

func nowOf(replicas []*replica, except *replica) []*v1.Pod {
	var pods []*v1.Pod
	for _, r := range replicas {
		if r.now != nil && r != except {
			pods = append(pods, r.now)
		}
	}
	return pods
}

// crowded returns the replicas for which one of the nodes would be better if it had room, the most crowded first.
// A disk has chosen its pod's zone, and a pinned pod its node.
func (p *planner) crowded(w *workload, nodes []*v1.Node) []*replica {
	if len(w.replicas) < 2 || w.Kind == cluster.KindJob || policy.IsPinned(w.sample()) || p.snapshot.Pinned.Has(w.sample().UID) {
		return nil
	}
	settled := filter(w.replicas, func(r *replica) bool { return r.now != nil && !r.astray && !cluster.IsMoving(r.pod) })
	t := p.tally(w.home, w.sample(), nowOf(settled, nil))
	isShared := func(r *replica) bool {
		return t.byNode[r.now.Spec.NodeName] > 1 || t.byZone[cluster.Zone(p.node(r.now))] > 1
	}
	if settled = filter(settled, isShared); len(settled) == 0 {
		return nil
	}
	emptiest := p.emptiestByZone(w, t, nodes)
	settled = filter(settled, func(r *replica) bool {
		from := p.node(r.now)
		own, disks := cluster.Zone(from), p.snapshot.Disks(r.pod)
		return slices.ContainsFunc(emptiest, func(to *v1.Node) bool {
			zone, zoneGain := cluster.Zone(to), 0
			if slices.ContainsFunc(disks, func(disk cluster.Disk) bool { return len(disk.Nodes) > 0 || zone != own }) {
				return false
			}
			if zone != own && len(t.byZone) > 0 {
				zoneGain = t.byZone[own] - 1 - t.byZone[zone]
			}
			return cmp.Or(zoneGain, t.byNode[from.Name]-1-t.byNode[to.Name]) > 0
		})
	})
	slices.SortStableFunc(settled, func(a, b *replica) int { return t.crowding(p.node(b.now), p.node(a.now)) })
	return settled
}

// emptiestByZone returns, of the nodes that the workload's pods could use, one in each zone that has fewest of them.
func (p *planner) emptiestByZone(w *workload, t tally, nodes []*v1.Node) []*v1.Node {
	var emptiest []*v1.Node
	next := p.successor(w.sample(), false)
	for _, node := range nodes {
		zone := cluster.Zone(node)
		i := slices.IndexFunc(emptiest, func(other *v1.Node) bool { return cluster.Zone(other) == zone })
		switch {
		case i >= 0 && t.byNode[node.Name] >= t.byNode[emptiest[i].Name]:
		case zone == "" && len(t.byZone) > 0 || node.Spec.Unschedulable || len(taints.Untolerated(node, next.Spec.Tolerations)) > 0 || !cluster.Selects(next, node):
		case i >= 0:
			emptiest[i] = node
		default:
			emptiest = append(emptiest, node)
		}
	}
	return emptiest
}
