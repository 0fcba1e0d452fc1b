package simulate

import (
	"cmp"
	"slices"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster/workload"
	"github.com/bulkhead-scheduler/bulkhead/internal/seq"
)

// Admission returns the admission label that the namespace has, or is supposed to get.
func (s *Simulator) Admission(namespace string) string {
	return cmp.Or(s.Labels[namespace], s.Snapshot.Admission(namespace))
}

// SupposeLabels sets Labels, and has splits apply in those namespaces too. It must be called before any change.
func (s *Simulator) SupposeLabels(labels map[string]string) {
	s.Labels = labels
	s.Revisions, s.splitReplicas = workload.RevisionsOf(s.Snapshot, s.Workloads, s.Admission), map[types.UID]*workload.Replica{}
	for _, revision := range s.Revisions {
		for _, r := range revision.Replicas {
			s.splitReplicas[r.Pod.UID] = r
		}
	}
}

type successorKey struct {
	uid       types.UID
	admission string
	restarted bool
	share     int
}

// Successor returns the pod that would replace a pod, under the supposed labels, with the share that it would get. It must not be modified.
func (s *Simulator) Successor(pod *v1.Pod) *v1.Pod {
	return s.successor(pod, false, s.nextPlace(pod))
}

// Restarted is Successor after kubectl rollout restart.
func (s *Simulator) Restarted(pod *v1.Pod) *v1.Pod {
	return s.RestartedAt(pod, s.nextPlace(pod))
}

// IsRestarted reports whether the simulation has given the replica a pod of a new revision.
func IsRestarted(r *workload.Replica) bool {
	return r.Current != nil && r.Current.Labels[workload.HashLabel] != r.Pod.Labels[workload.HashLabel]
}

// RestartedAt is Restarted for a pod that takes a given place in the split of the new revision.
func (s *Simulator) RestartedAt(pod *v1.Pod, place int) *v1.Pod {
	return s.successor(pod, true, place)
}

func (s *Simulator) nextPlace(pod *v1.Pod) int {
	if r := s.splitReplicas[pod.UID]; r != nil {
		return r.Revision.NextPlace(r)
	}
	return 0
}

func (s *Simulator) successor(pod *v1.Pod, restarted bool, place int) *v1.Pod {
	key, r := successorKey{uid: pod.UID, admission: s.Admission(pod.Namespace), restarted: restarted}, s.splitReplicas[pod.UID]
	if r != nil {
		key.share = r.Revision.Split.ShareAt(place)
	}
	// A ReplicaSet's pods share one successor, but for a pod whose spec has been changed, as by a resize.
	if owner := metav1.GetControllerOfNoCopy(pod); owner != nil && owner.Kind == cluster.KindReplicaSet && pod.Generation <= 1 && s.Snapshot.Controller(pod) != nil {
		key.uid = owner.UID
	}
	if next := s.successors[key]; next != nil {
		return next
	}
	create := workload.Successor
	if restarted {
		create = workload.Restarted
	}
	next := create(s.Snapshot.View, pod, key.admission)
	if r != nil && cluster.IsStamped(next) {
		next = r.Revision.Assign(next, key.share)
	}
	s.successors[key] = next
	return next
}

// Stop takes the replica's current pod off its node, if it has one.
func (s *Simulator) Stop(r *workload.Replica) {
	if r.Current != nil {
		s.Evict(r.Current)
		s.Assign(r, nil, nil)
	}
}

// Assign makes a pod that Bind has put on the node the replica's current pod.
func (s *Simulator) Assign(r *workload.Replica, pod *v1.Pod, node *v1.Node) {
	Set(s, &r.Current, pod)
	Set(s, &r.Node, node)
}

// Replace stops the replica's current pod, and binds the given pod to the node in its place.
func (s *Simulator) Replace(r *workload.Replica, pod *v1.Pod, node *v1.Node) {
	s.Stop(r)
	s.Assign(r, s.Bind(pod, node), node)
}

// SortForMoving puts workloads in the order in which they should move. Workloads that leave dedicated nodes make room,
// and so go first. Then come the workloads that have fewest nodes to choose from, and then the largest, which packs best.
func (s *Simulator) SortForMoving(workloads []*workload.Workload) {
	type rank struct {
		leaves, hasDisk, isChoosy bool
		milliCPU, memory          int64
	}
	ranks := map[*workload.Workload]rank{}
	for _, w := range workloads {
		pod := w.Sample()
		ranks[w] = rank{
			leaves:   len(w.Home.NodeRules) == 0,
			hasDisk:  len(s.Snapshot.Disks(pod)) > 0,
			isChoosy: len(pod.Spec.NodeSelector) > 0 || cluster.HasHardSpread(s.Successor(pod)),
			milliCPU: cluster.Request(pod, v1.ResourceCPU),
			memory:   cluster.Request(pod, v1.ResourceMemory),
		}
	}
	slices.SortStableFunc(workloads, func(v, w *workload.Workload) int {
		a, b := ranks[v], ranks[w]
		return cmp.Or(seq.TrueFirst(a.leaves, b.leaves), seq.TrueFirst(a.hasDisk, b.hasDisk), seq.TrueFirst(a.isChoosy, b.isChoosy),
			cmp.Compare(b.milliCPU, a.milliCPU), cmp.Compare(b.memory, a.memory))
	})
}
