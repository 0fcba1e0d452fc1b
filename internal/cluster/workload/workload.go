package workload

import (
	"cmp"
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/node/usage"
	"github.com/bulkhead-scheduler/bulkhead/internal/seq"
	"github.com/bulkhead-scheduler/bulkhead/pkg/policy"
)

// Workload is those pods of one owner that belong to one group.
type Workload struct {
	cluster.Ref
	Home     *policy.Group
	Owner    Owner
	Replicas []*Replica
}

// Replica is a pod, and the pod that stands in its place in a simulation. Only a simulator changes a Replica.
type Replica struct {
	Pod *v1.Pod
	// Current is Pod or its simulated successor, and Node is the node of Current. Both are nil while the replica has no node.
	Current *v1.Pod
	Node    *v1.Node
	// IsOutside says that the replica is Pending, or on a node that is not of its group.
	IsOutside bool
	// HasOverflowed says that the replica is outside its group by overflow.
	HasOverflowed bool
	// Revision is nil unless the replica follows a split. IsOffSplit says that the replica has to move for that split to be right.
	Revision   *Revision
	IsOffSplit bool
}

// List groups the pods that would need another node if they lost their own. It leaves out pods that are in no group,
// are terminating or gated, or are bound to a node that does not exist.
func List(s *cluster.Snapshot) []*Workload {
	return list(s, true)
}

// ListUngrouped is List for the pods that are in no group.
func ListUngrouped(s *cluster.Snapshot) []*Workload {
	return list(s, false)
}

func list(s *cluster.Snapshot, isGrouped bool) []*Workload {
	type key struct {
		ref  cluster.Ref
		home *policy.Group
	}
	var all []*Workload
	byKey := map[key]*Workload{}
	for _, pod := range s.Pods {
		home, node := s.Home(pod), s.Node(pod.Spec.NodeName)
		if isGrouped != (home != nil) || !cluster.IsMovable(pod) || node == nil && (pod.Spec.NodeName != "" || len(pod.Spec.SchedulingGates) > 0) {
			continue
		}
		k := key{Of(s, pod), home}
		if byKey[k] == nil {
			byKey[k] = &Workload{Ref: k.ref, Home: home, Owner: OwnerOf(s.View, pod)}
			all = append(all, byKey[k])
		}
		r := &Replica{Pod: pod, Node: node, IsOutside: isGrouped && s.Host(pod) != home}
		if node != nil {
			r.Current = pod
			r.HasOverflowed = r.IsOutside && s.Cause(pod) == cluster.Overflow
		}
		byKey[k].Replicas = append(byKey[k].Replicas, r)
	}
	return all
}

// Sample returns one of the workload's pods. It prefers a pod that is not moving, since a moving pod has left its ReplicaSet.
func (w *Workload) Sample() *v1.Pod {
	i := slices.IndexFunc(w.Replicas, func(r *Replica) bool { return !cluster.IsMoving(r.Pod) })
	return w.Replicas[max(i, 0)].Pod
}

// IsPlaceholder reports whether the workload's pods only keep spare room.
func (w *Workload) IsPlaceholder() bool {
	return cluster.IsPlaceholder(w.Sample())
}

// Outside returns the replicas that are Pending or outside their group.
func (w *Workload) Outside() []*Replica {
	return seq.Filter(w.Replicas, func(r *Replica) bool { return r.IsOutside })
}

// ReplicasToPlace returns the replicas that are Pending, outside their group, or off their split.
func (w *Workload) ReplicasToPlace() []*Replica {
	return seq.Filter(w.Replicas, func(r *Replica) bool { return r.IsOutside || r.IsOffSplit })
}

// Pods returns the replicas' pods as the snapshot has them.
func Pods(replicas []*Replica) []*v1.Pod {
	pods := make([]*v1.Pod, len(replicas))
	for i, r := range replicas {
		pods[i] = r.Pod
	}
	return pods
}

// Member is a replica together with its workload.
type Member struct {
	*Replica
	Workload *Workload
}

// MembersByPod returns the member for each pod of the workloads.
func MembersByPod(workloads []*Workload) map[*v1.Pod]Member {
	members := map[*v1.Pod]Member{}
	for _, w := range workloads {
		for _, r := range w.Replicas {
			members[r.Pod] = Member{Replica: r, Workload: w}
		}
	}
	return members
}

// LargestFirst sorts members by their requests: by CPU, and then by memory.
func LargestFirst(members []Member) {
	sizes := make(map[*Replica]usage.Amount, len(members))
	for _, m := range members {
		sizes[m.Replica] = m.Requests()
	}
	slices.SortStableFunc(members, func(a, b Member) int {
		x, y := sizes[a.Replica], sizes[b.Replica]
		return cmp.Or(cmp.Compare(y.MilliCPU, x.MilliCPU), cmp.Compare(y.Memory, x.Memory))
	})
}

// Requests returns the CPU and memory that the replica's pod requests.
func (r *Replica) Requests() usage.Amount {
	return usage.Amount{MilliCPU: cluster.Request(r.Pod, v1.ResourceCPU), Memory: cluster.Request(r.Pod, v1.ResourceMemory)}
}
