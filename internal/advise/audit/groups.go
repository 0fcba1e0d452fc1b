package audit

import (
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster/taints"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster/workload"
	"github.com/bulkhead-scheduler/bulkhead/internal/node/platform"
	"github.com/bulkhead-scheduler/bulkhead/internal/seq"
	"github.com/bulkhead-scheduler/bulkhead/pkg/policy"
)

// StrayNodes have the taint that reserves another group's nodes, but that group's rules do not select them.
// Pods of neither group can run there.
type StrayNodes struct {
	fact
	Taint v1.Taint
	// Meant is the group that tolerates the taint.
	Meant *policy.Group
}

// MixedPlatforms is a group whose pods can meet several operating systems or architectures.
type MixedPlatforms struct {
	fact
	Key    string
	Values []string
	// Exposed counts the workloads that do not select a value.
	Exposed int
}

// OverflowAsRoom is a group that overflows in a cluster with Cluster Autoscaler.
type OverflowAsRoom struct{ fact }

// groups checks that each group's nodes are what its pods expect.
func (a *auditor) groups() {
	for _, group := range a.snapshot.Policy.Groups() {
		workloads := seq.Filter(a.sim.Workloads, func(w *workload.Workload) bool { return w.Home == group })
		a.strayNodes(group)
		a.oneDomain(group, workloads)
		a.platforms(group, workloads)
		if len(group.OverflowTo) > 0 && hasClusterAutoscaler(a.snapshot) {
			a.add(Finding{Check: Autoscaler, Note: true, Group: group, Fact: OverflowAsRoom{}})
		}
	}
}

func (a *auditor) strayNodes(group *policy.Group) {
	s := a.snapshot
	refusing := map[string][]*v1.Node{}
	var found []v1.Taint
	for _, node := range s.NodesOf(group) {
		for _, taint := range taints.Lasting(node, group.Tolerations) {
			if refusing[taint.ToString()] == nil {
				found = append(found, taint)
			}
			refusing[taint.ToString()] = append(refusing[taint.ToString()], node)
		}
	}
	for _, taint := range found {
		i := slices.IndexFunc(s.Policy.Groups(), func(other *policy.Group) bool { return isReservedBy(s, other, taint) })
		if i >= 0 && !taints.IsSystem(taint) {
			a.add(Finding{Check: Stray, Group: group, Nodes: namesOf(refusing[taint.ToString()]), Fact: StrayNodes{Taint: taint, Meant: s.Policy.Groups()[i]}})
		}
	}
}

// isReservedBy is false for a taint that a group tolerates only in order to overflow, as its own nodes lack that taint.
func isReservedBy(s *cluster.Snapshot, group *policy.Group, taint v1.Taint) bool {
	hasTaint := func(node *v1.Node) bool {
		return slices.ContainsFunc(node.Spec.Taints, func(t v1.Taint) bool { return t.MatchTaint(&taint) && t.Value == taint.Value })
	}
	nodes := s.NodesOf(group)
	return len(group.NodeRules) > 0 && taints.Tolerated(taint, seq.Filter(group.Tolerations, taints.IsForReservedNode)) &&
		(len(nodes) == 0 || slices.ContainsFunc(nodes, hasTaint))
}

// platforms looks at the nodes that the group's pods may use, and at those that its misplaced pods are leaving.
func (a *auditor) platforms(group *policy.Group, workloads []*workload.Workload) {
	s := a.snapshot
	open := seq.Filter(s.NodesOf(group), func(node *v1.Node) bool { return len(taints.Lasting(node, group.Tolerations)) == 0 })
	for _, label := range platform.Labels {
		exposed := seq.Filter(workloads, func(w *workload.Workload) bool { return !label.IsSelectedBy(w.Sample(), s.Policy) })
		nodes := slices.Clone(open)
		for _, w := range exposed {
			for _, r := range seq.Filter(w.Outside(), func(r *workload.Replica) bool { return r.Node != nil }) {
				nodes = append(nodes, r.Node)
			}
		}
		if values := labelValues(nodes, label.Key); len(values) > 1 && (len(exposed) > 0 || len(workloads) == 0) {
			a.add(Finding{Check: Platforms, Note: true, Group: group, Fact: MixedPlatforms{Key: label.Key, Values: values, Exposed: len(exposed)}})
		}
	}
}

func labelValues(nodes []*v1.Node, key string) []string {
	values := sets.New[string]()
	for _, node := range nodes {
		values.Insert(node.Labels[key])
	}
	return sets.List(values.Delete(""))
}

// hasClusterAutoscaler goes by its pod or, where a provider runs it out of sight, by the marks that it leaves on nodes.
func hasClusterAutoscaler(s *cluster.Snapshot) bool {
	const name = "cluster-autoscaler"
	isAutoscaler := func(pod *v1.Pod) bool {
		return strings.Contains(pod.Name, name) || strings.HasSuffix(pod.Labels["app.kubernetes.io/name"], name) || pod.Labels["app"] == name
	}
	isMarked := func(node *v1.Node) bool {
		return slices.ContainsFunc(node.Spec.Taints, func(t v1.Taint) bool { return strings.HasSuffix(t.Key, "ClusterAutoscaler") })
	}
	return slices.ContainsFunc(s.Pods, isAutoscaler) || slices.ContainsFunc(s.Nodes, isMarked)
}
