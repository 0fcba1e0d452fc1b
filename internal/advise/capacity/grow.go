package capacity

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	kubeletapis "k8s.io/kubelet/pkg/apis"

	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster/taints"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster/workload"
	"github.com/bulkhead-scheduler/bulkhead/internal/seq"
	"github.com/bulkhead-scheduler/bulkhead/internal/simulate"
	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
	"github.com/bulkhead-scheduler/bulkhead/pkg/policy"
)

// maxKinds bounds the kinds of node that are tried for one pod.
const maxKinds = 8

// join adds a node like the model.
func (t *trial) join(model *v1.Node) *v1.Node {
	node := t.sim.AddNode(model)
	simulate.Set(t.sim, &t.models, append(slices.Clip(t.models), model))
	return node
}

// grow adds so many nodes of a kind that takes the successor of an unschedulable pod, and returns them, or none if no kind does.
// It prefers the group's commonest kind, and the zone in which the group has fewest nodes.
func (t *trial) grow(home *policy.Group, profile simulate.Profile, refused *UnschedulablePod, next *v1.Pod, count int) []*v1.Node {
	pod, tried := refused.Pod, 0
	for _, kind := range t.kindsOf(home) {
		suitable := seq.Filter(kind, func(node *v1.Node) bool { return suits(node, next) })
		for _, zone := range t.zonesToTry(home, pod) {
			like := kind[0]
			if i := slices.IndexFunc(suitable, func(node *v1.Node) bool { return cluster.Zone(node) == zone }); len(suitable) > 0 {
				like = suitable[max(i, 0)]
			}
			model := t.resized(simulate.Healthy(like, zone))
			t.putInShare(model, home, next)
			// No new node has the name that a pod asks for.
			delete(model.Labels, v1.LabelHostname)
			if !suits(model, next) || t.snapshot.Policy.NodeGroup(model) != home {
				continue
			}
			tried++
			if t.sim.FitsOnNew(profile, next, model) {
				t.needs[model] = Need{Task: t.task, Workload: workload.Of(t.snapshot, pod), Reason: refused.Reason}
				var added []*v1.Node
				for range count {
					added = append(added, t.join(model))
				}
				return added
			}
		}
		if tried > 3*maxKinds {
			break
		}
	}
	return nil
}

// putInShare makes a model of the pod's share from a node of another, if the group has no node of that share to go by.
func (p *planner) putInShare(model *v1.Node, home *policy.Group, pod *v1.Pod) {
	label, value, _ := strings.Cut(pod.Annotations[v1alpha1.ShareAnnotation], "=")
	if !cluster.IsNarrowed(pod) || slices.ContainsFunc(p.snapshot.NodesOf(home), func(node *v1.Node) bool { return node.Labels[label] == value }) {
		return
	}
	model.Labels[label] = value
	split := home.SplitOf(pod, p.snapshot.NamespaceLabels(pod.Namespace))
	if split == nil {
		return
	}
	for _, share := range split.Shares {
		model.Spec.Taints = taints.Untolerated(model, share.Tolerations)
	}
	for _, toleration := range seq.Filter(split.Shares[workload.ShareOfNode(split, model)].Tolerations, taints.IsForReservedNode) {
		model.Spec.Taints = append(model.Spec.Taints, taints.ToleratedBy(toleration))
	}
}

// suits reports whether the pod selects the node, and tolerates it when it is well.
func suits(node *v1.Node, pod *v1.Pod) bool {
	return len(taints.Lasting(node, pod.Spec.Tolerations)) == 0 && cluster.Selects(pod, node)
}

func sameModel(a, b *v1.Node) bool {
	return a.Name == b.Name && maps.Equal(a.Labels, b.Labels)
}

func (p *planner) resized(model *v1.Node) *v1.Node {
	maps.Copy(model.Status.Allocatable, p.NodeSize)
	return model
}

// zonesToTry has the group's own zones first. Without any zones it is the one zone "".
func (t *trial) zonesToTry(home *policy.Group, pod *v1.Pod) []string {
	nodes := map[string]int{}
	for _, node := range t.sim.Nodes(home) {
		nodes[cluster.Zone(node)]++
	}
	zones := t.snapshot.ZonesFor(pod)
	isNew := len(t.snapshot.NodesOf(home)) == 0
	if len(zones) == 0 || !isNew && len(cluster.Zones(t.snapshot.NodesOf(home))) == 0 {
		return []string{""}
	}
	slices.SortStableFunc(zones, func(a, b string) int {
		return cmp.Or(seq.TrueFirst(isNew || nodes[a] > 0, isNew || nodes[b] > 0), nodes[a]-nodes[b])
	})
	return seq.Filter(zones, func(zone string) bool { return zone != t.avoid })
}

// kindsOf returns the group's nodes by size and taints, commonest first.
func (p *planner) kindsOf(group *policy.Group) [][]*v1.Node {
	if kinds, ok := p.kinds[group]; ok {
		return kinds
	}
	type kind struct {
		milliCPU, gibibytes int64
		taints              string
	}
	kinds := seq.GroupBy(p.snapshot.NodesOf(group), func(node *v1.Node) kind {
		return kind{node.Status.Allocatable.Cpu().MilliValue(), node.Status.Allocatable.Memory().Value() >> 30, taints.Names(taints.Lasting(node, nil))}
	})
	slices.SortStableFunc(kinds, func(a, b []*v1.Node) int {
		return cmp.Or(len(b)-len(a), b[0].Status.Allocatable.Cpu().Cmp(*a[0].Status.Allocatable.Cpu()))
	})
	if len(kinds) == 0 && p.NodeSize != nil {
		kinds = [][]*v1.Node{{p.firstNode(group)}}
	}
	p.kinds[group] = kinds
	return kinds
}

// firstNode makes up a node for a group that has none. The node has the taints that the group tolerates, and the usual platform.
func (p *planner) firstNode(group *policy.Group) *v1.Node {
	node := &v1.Node{Status: v1.NodeStatus{
		Conditions:  []v1.NodeCondition{{Type: v1.NodeReady, Status: v1.ConditionTrue}},
		Allocatable: v1.ResourceList{v1.ResourcePods: resource.MustParse("110"), v1.ResourceEphemeralStorage: resource.MustParse("100Gi")},
	}}
	node.Labels = map[string]string{v1.LabelOSStable: "linux", v1.LabelArchStable: "amd64"}
	if len(p.snapshot.Nodes) > 0 {
		usual := seq.Longest(seq.GroupBy(p.snapshot.Nodes, func(n *v1.Node) string { return n.Labels[v1.LabelOSStable] + n.Labels[v1.LabelArchStable] }))[0]
		for key, value := range usual.Labels {
			isCommon := slices.Contains([]string{v1.LabelOSStable, v1.LabelArchStable, v1.LabelTopologyRegion, v1.LabelFailureDomainBetaRegion}, key)
			if isCommon || value == cluster.Zone(usual) && value != "" {
				node.Labels[key] = value
			}
		}
	}
	// Every kubelet sets the older names too.
	node.Labels[kubeletapis.LabelOS], node.Labels[kubeletapis.LabelArch] = node.Labels[v1.LabelOSStable], node.Labels[v1.LabelArchStable]
	if len(group.NodeRules) > 0 {
		node.Labels[group.NodeRules[0].Label] = cluster.ValuesOrAny(group.NodeRules[0].Values)[0]
	}
	for _, toleration := range seq.Filter(group.Tolerations, taints.IsForReservedNode) {
		node.Spec.Taints = append(node.Spec.Taints, taints.ToleratedBy(toleration))
	}
	return node
}
