package simulate

import (
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/uuid"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/noderesources"

	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster/taints"
	"github.com/bulkhead-scheduler/bulkhead/internal/seq"
	"github.com/bulkhead-scheduler/bulkhead/pkg/policy"
)

// madeUpPrefix begins the names of what a simulation adds. It is not valid in a real name.
const madeUpPrefix = "new#"

// Suppose runs f, and then takes back the changes that it made. It may be nested.
func (s *Simulator) Suppose(f func()) {
	s.Try(func() bool { f(); return false })
}

// Try runs f, and takes back its changes unless it returns true.
func (s *Simulator) Try(f func() bool) bool {
	mark := len(s.undo)
	s.depth++
	isKept := f()
	s.depth--
	if isKept {
		if s.depth == 0 {
			s.undo = nil // nothing can take these changes back any more
		}
		return true
	}
	for _, undo := range slices.Backward(s.undo[mark:]) {
		undo()
	}
	s.undo = s.undo[:mark]
	return false
}

// Set assigns to a variable of the caller's, as a change that is taken back with the others.
func Set[T any](s *Simulator, variable *T, value T) {
	old := *variable
	*variable = value
	s.undo = append(s.undo, func() { *variable = old })
}

// Bind puts a copy of the pod on the node, and returns it.
func (s *Simulator) Bind(pod *v1.Pod, node *v1.Node) *v1.Pod {
	bound := *pod
	bound.UID, bound.Spec.NodeName = uuid.NewUUID(), node.Name
	s.Add(&bound)
	return &bound
}

// Add puts a pod on the node that it names. No pod there may have its UID.
func (s *Simulator) Add(pod *v1.Pod) {
	s.check(s.cache().AddPod(s.logger, pod))
	s.undo = append(s.undo, func() { s.check(s.cache().RemovePod(s.logger, pod)) })
}

// Nodes returns the nodes that the group has now. Given nil, it returns every node.
func (s *Simulator) Nodes(group *policy.Group) []*v1.Node {
	if group != nil {
		return s.nodes[group]
	}
	all := slices.Clone(s.nodes[nil])
	for _, group := range s.Snapshot.Policy.Groups() {
		all = append(all, s.nodes[group]...)
	}
	return all
}

// NodesByZone is Nodes with each zone's nodes in a list of their own. The result must not be modified.
func (s *Simulator) NodesByZone(group *policy.Group) [][]*v1.Node {
	if _, isKnown := s.byZone[group]; !isKnown {
		s.byZone[group] = seq.GroupBy(s.Nodes(group), cluster.Zone)
	}
	return s.byZone[group]
}

func (s *Simulator) setNodes(group *policy.Group, nodes []*v1.Node) {
	set := func(nodes []*v1.Node) {
		s.nodes[group] = nodes
		clear(s.byZone)
		clear(s.searchOrders)
	}
	old := s.nodes[group]
	set(nodes)
	s.undo = append(s.undo, func() { set(old) })
}

// Outcome returns the cluster as it is now, with the given pods as its Pending ones.
func (s *Simulator) Outcome(pending []*v1.Pod) *cluster.Snapshot {
	outcome := *s.Snapshot
	outcome.Nodes, outcome.Pods = s.Nodes(nil), slices.Clone(pending)
	for _, node := range outcome.Nodes {
		outcome.Pods = append(outcome.Pods, s.survivorsOn(node)...)
	}
	return outcome.Index()
}

// survivorsOn returns the node's pods without the placeholders that they would have preempted. Bind leaves those in place.
func (s *Simulator) survivorsOn(node *v1.Node) []*v1.Pod {
	pods := s.PodsOn(node)
	if !slices.ContainsFunc(pods, cluster.IsPlaceholder) {
		return pods
	}
	info := framework.NewNodeInfo(slices.DeleteFunc(slices.Clone(pods), cluster.IsPlaceholder)...)
	info.SetNode(node)
	return seq.Filter(pods, func(pod *v1.Pod) bool {
		if !cluster.IsPlaceholder(pod) {
			return true
		}
		fits := len(noderesources.Fits(pod, info, nil, noderesources.ResourceRequestsOptions{EnablePodLevelResources: true})) == 0
		if fits {
			info.AddPod(pod)
		}
		return fits
	})
}

// Evict takes a pod off its node.
func (s *Simulator) Evict(pod *v1.Pod) {
	s.check(s.cache().RemovePod(s.logger, pod))
	s.undo = append(s.undo, func() { s.check(s.cache().AddPod(s.logger, pod)) })
}

// PodsOn returns the pods that are on the node now. A node that has been removed has none.
func (s *Simulator) PodsOn(node *v1.Node) []*v1.Pod {
	info, err := s.cache().GetNode(node.Name)
	if err != nil {
		return nil
	}
	var pods []*v1.Pod
	for _, pod := range info.GetPods() {
		pods = append(pods, pod.GetPod())
	}
	return pods
}

// NodeInfosWithout returns every node as it would be without some of its pods. Later changes do not show in the result.
func (s *Simulator) NodeInfosWithout(isGone func(*v1.Pod) bool) []fwk.NodeInfo {
	s.refresh()
	all, err := s.view.List()
	s.check(err)
	all = slices.Clone(all)
	for i, info := range all {
		all[i] = info.Snapshot() // the view overwrites its own in place
		for _, pod := range info.GetPods() {
			if isGone(pod.GetPod()) {
				s.check(all[i].RemovePod(s.logger, pod.GetPod()))
			}
		}
	}
	return all
}

// RemoveNodes takes nodes away, and returns the pods that were on them.
func (s *Simulator) RemoveNodes(nodes []*v1.Node) []*v1.Pod {
	// A snapshot notices that nodes have gone by their number alone, so it must see removals apart from additions.
	s.refresh()
	var all []*v1.Pod
	for _, node := range nodes {
		pods := s.PodsOn(node)
		for _, pod := range pods {
			s.Evict(pod)
		}
		all = append(all, pods...)
		s.check(s.cache().RemoveNode(s.logger, node))
		s.undo = append(s.undo, func() { s.cache().AddNode(s.logger, node) })
	}
	s.undo = append(s.undo, s.refresh)
	removed := sets.New(nodes...)
	for group, have := range s.nodes {
		s.setNodes(group, slices.DeleteFunc(slices.Clone(have), removed.Has))
	}
	s.refresh()
	return all
}

func (s *Simulator) refresh() {
	s.shrunk = false
	s.check(s.cache().UpdateSnapshot(s.logger, s.view))
}

// AddNode adds a node under a new name, and returns it. It runs every agent that should run there and, if the
// snapshot has a node of the old name, that node's static pods.
func (s *Simulator) AddNode(model *v1.Node) *v1.Node {
	if s.shrunk {
		s.refresh()
	}
	s.madeUp++
	node := model.DeepCopy()
	node.Name = fmt.Sprint(madeUpPrefix, s.madeUp)
	node.UID, node.CreationTimestamp = types.UID(node.Name), metav1.Time{}
	metav1.SetMetaDataLabel(&node.ObjectMeta, v1.LabelHostname, node.Name)
	s.cache().AddNode(s.logger, node)
	s.undo = append(s.undo, func() { s.check(s.cache().RemoveNode(s.logger, node)); s.shrunk = true })
	group := s.Snapshot.Policy.NodeGroup(node)
	s.setNodes(group, append(slices.Clip(s.nodes[group]), node))

	empty := framework.NewNodeInfo()
	empty.SetNode(node)
	for _, reservation := range s.agents.Reservations(s.logger, empty) {
		agent := *reservation.Agent.Pod
		agent.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(reservation.Agent.DaemonSet, appsv1.SchemeGroupVersion.WithKind(cluster.KindDaemonSet))}
		s.Bind(&agent, node)
	}
	if s.Snapshot.Node(model.Name) != nil {
		for _, pod := range s.Snapshot.PodsOn(model.Name) {
			// Some operators have DaemonSets of their own.
			if pod.DeletionTimestamp == nil && (cluster.IsMirror(pod) || policy.IsAgent(pod) && s.Snapshot.Controller(pod) == nil) {
				s.Bind(pod, node)
			}
		}
	}
	return node
}

// IsMadeUp reports whether AddNode gave the name.
func IsMadeUp(node string) bool {
	return strings.HasPrefix(node, madeUpPrefix)
}

// UpdateNode replaces a node by a changed copy.
func (s *Simulator) UpdateNode(old, changed *v1.Node) {
	s.cache().UpdateNode(s.logger, old, changed)
	s.undo = append(s.undo, func() { s.cache().UpdateNode(s.logger, changed, old) })
}

// Healthy returns a copy of the node that is in the given zone, not cordoned, and without passing taints.
func Healthy(node *v1.Node, zone string) *v1.Node {
	node = node.DeepCopy()
	node.Spec.Unschedulable = false
	node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, taints.IsPassing)
	if old := cluster.Zone(node); old != zone {
		for key, value := range node.Labels {
			if value == old && cluster.IsZoneKey(key) {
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
		fits = s.Fits(profile, pod, node)
	})
	return fits
}
