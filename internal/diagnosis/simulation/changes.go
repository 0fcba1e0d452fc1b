package simulation

import (
	"fmt"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/bulkhead-scheduler/bulkhead/internal/diagnosis/snapshot"
	"github.com/bulkhead-scheduler/bulkhead/internal/diagnosis/taints"
	"github.com/bulkhead-scheduler/bulkhead/pkg/policy"
)

// Suppose runs f, and then takes back the changes that it made. It may be nested.
func (s *Simulator) Suppose(f func()) {
	mark := len(s.undo)
	f()
	for _, undo := range slices.Backward(s.undo[mark:]) {
		undo()
	}
	s.undo = s.undo[:mark]
}

// Bind puts a copy of the pod on the node.
func (s *Simulator) Bind(pod *v1.Pod, node *v1.Node) {
	bound := *pod
	s.madeUp++
	bound.UID, bound.Spec.NodeName = types.UID(fmt.Sprint("simulated-", s.madeUp)), node.Name
	s.check(s.scheduler.Cache.AddPod(s.logger, &bound))
	s.undo = append(s.undo, func() { s.check(s.scheduler.Cache.RemovePod(s.logger, &bound)) })
}

// Evict takes a pod off its node.
func (s *Simulator) Evict(pod *v1.Pod) {
	s.check(s.scheduler.Cache.RemovePod(s.logger, pod))
	s.undo = append(s.undo, func() { s.check(s.scheduler.Cache.AddPod(s.logger, pod)) })
}

// PodsOn returns the pods that are on the node now.
func (s *Simulator) PodsOn(node *v1.Node) []*v1.Pod {
	info, err := s.scheduler.Cache.GetNode(node.Name)
	if err != nil {
		s.check(err)
		return nil
	}
	var pods []*v1.Pod
	for _, pod := range info.GetPods() {
		pods = append(pods, pod.GetPod())
	}
	return pods
}

// RemoveNodes takes nodes away, and returns the pods that were on them.
func (s *Simulator) RemoveNodes(nodes []*v1.Node) []*v1.Pod {
	// A snapshot notices that nodes have gone by their number alone, so it must see removals apart from additions.
	s.refresh()
	s.undo = append(s.undo, s.refresh)
	var all []*v1.Pod
	for _, node := range nodes {
		pods := s.PodsOn(node)
		for _, pod := range pods {
			s.Evict(pod)
		}
		all = append(all, pods...)
		s.check(s.scheduler.Cache.RemoveNode(s.logger, node))
		s.undo = append(s.undo, func() { s.scheduler.Cache.AddNode(s.logger, node) })
	}
	s.refresh()
	return all
}

func (s *Simulator) refresh() {
	s.check(s.scheduler.Cache.UpdateSnapshot(s.logger, s.view))
}

// AddNode adds a node under a new name, and returns it. If the snapshot has a node of the old name,
// the new one runs the same agents and static pods.
func (s *Simulator) AddNode(model *v1.Node) *v1.Node {
	s.madeUp++
	node := model.DeepCopy()
	node.Name = fmt.Sprint("simulated-", s.madeUp)
	node.UID = types.UID(node.Name)
	metav1.SetMetaDataLabel(&node.ObjectMeta, v1.LabelHostname, node.Name)
	s.scheduler.Cache.AddNode(s.logger, node)
	s.undo = append(s.undo, func() {
		s.check(s.scheduler.Cache.RemoveNode(s.logger, node))
		s.refresh()
	})
	if s.cluster.Node(model.Name) != nil {
		for _, pod := range s.cluster.PodsOn(model.Name) {
			if pod.DeletionTimestamp == nil && (policy.IsAgent(pod) || snapshot.IsMirror(pod)) {
				s.Bind(pod, node)
			}
		}
	}
	return node
}

// UpdateNode replaces a node by a changed copy.
func (s *Simulator) UpdateNode(old, changed *v1.Node) {
	s.scheduler.Cache.UpdateNode(s.logger, old, changed)
	s.undo = append(s.undo, func() { s.scheduler.Cache.UpdateNode(s.logger, changed, old) })
}

// Healthy returns a copy of the node that is in the given zone, not cordoned, and without passing taints.
func Healthy(node *v1.Node, zone string) *v1.Node {
	node = node.DeepCopy()
	node.Spec.Unschedulable = false
	node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, taints.IsPassing)
	if old := snapshot.Zone(node); old != zone {
		// Storage drivers repeat the zone under keys of their own.
		for key, value := range node.Labels {
			if value == old && strings.HasSuffix(key, "/zone") {
				node.Labels[key] = zone
			}
		}
		metav1.SetMetaDataLabel(&node.ObjectMeta, v1.LabelTopologyZone, zone)
	}
	return node
}

// FitsOnNew reports whether one more node like the model would take the pod.
func (s *Simulator) FitsOnNew(profile Profile, pod *v1.Pod, model *v1.Node) (fits bool) {
	s.Suppose(func() {
		node := s.AddNode(model)
		fits = s.Begin(profile, pod, 0).Verdict(node).IsSuccess()
	})
	return fits
}
