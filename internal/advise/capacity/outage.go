package capacity

import (
	"cmp"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster/workload"
	"github.com/bulkhead-scheduler/bulkhead/internal/seq"
	"github.com/bulkhead-scheduler/bulkhead/internal/simulate"
	"github.com/bulkhead-scheduler/bulkhead/pkg/policy"
)

// Outage is a node or zone that fails.
type Outage struct {
	// Name is that of the node or zone, and Nodes are the group's nodes that go with it.
	Name  string
	Nodes []*v1.Node
	// Zone is set if all of it fails.
	Zone string
	// IsRough says that the group has too many pods to ask every plugin about each.
	IsRough bool
	// residents are the group's pods on the nodes.
	residents []workload.Member
}

// Outages returns the group's outages of one kind, in the cluster as the simulator has it.
func Outages(sim *simulate.Simulator, kind Survival, group *policy.Group) []Outage {
	sim.StartStage(kind.task(), group)
	residents := map[string][]workload.Member{}
	for _, w := range seq.Filter(sim.Workloads, func(w *workload.Workload) bool {
		return w.Home == group && !w.IsPlaceholder() && !cluster.HasOwnNodeName(w.Sample())
	}) {
		for _, r := range seq.Filter(w.Replicas, func(r *workload.Replica) bool { return r.Current != nil }) {
			residents[r.Current.Spec.NodeName] = append(residents[r.Current.Spec.NodeName], workload.Member{Replica: r, Workload: w})
		}
	}
	budget := sim.Affordable() / max(len(sim.Snapshot.Policy.Groups()), 2)
	if kind == SurviveNode {
		return nodeOutages(sim, group, residents, budget)
	}
	return zoneOutages(sim, group, residents, budget)
}

func (kind Survival) task() simulate.Task {
	if kind == SurviveNode {
		return simulate.LosingNode
	}
	return simulate.LosingZone
}

// nodeOutages has the nodes whose pods ask for most first, by CPU and by memory in turn.
func nodeOutages(sim *simulate.Simulator, group *policy.Group, residents map[string][]workload.Member, budget int) []Outage {
	nodes := seq.Filter(sim.Nodes(group), func(node *v1.Node) bool { return len(residents[node.Name]) > 0 })
	loads := map[*v1.Node][2]int64{}
	for _, node := range nodes {
		for _, r := range residents[node.Name] {
			size := r.Requests()
			loads[node] = [2]int64{loads[node][0] + size.MilliCPU, loads[node][1] + size.Memory}
		}
	}
	var outages []Outage
	for len(nodes) > 0 && budget > 0 {
		next := slices.MaxFunc(nodes, func(a, b *v1.Node) int { return cmp.Compare(loads[a][len(outages)%2], loads[b][len(outages)%2]) })
		nodes, budget = slices.DeleteFunc(nodes, func(node *v1.Node) bool { return node == next }), budget-len(residents[next.Name])-1
		outages = append(outages, Outage{Name: next.Name, Nodes: []*v1.Node{next}, residents: residents[next.Name]})
	}
	if len(nodes) > 0 {
		sim.CutShort(simulate.LosingNode, group, len(outages))
	}
	return outages
}

func zoneOutages(sim *simulate.Simulator, group *policy.Group, residents map[string][]workload.Member, budget int) []Outage {
	if len(cluster.Zones(sim.Snapshot.Nodes)) < 2 {
		return nil // no group can outlast a cluster's only zone
	}
	var outages []Outage
	for _, zone := range cluster.Zones(sim.Nodes(group)) {
		o := Outage{Name: zone, Zone: zone, Nodes: seq.Filter(sim.Nodes(group), func(node *v1.Node) bool { return cluster.Zone(node) == zone })}
		for _, node := range o.Nodes {
			o.residents = append(o.residents, residents[node.Name]...)
		}
		outages, budget = append(outages, o), budget-len(o.residents)
	}
	if budget < 0 {
		sim.CutShort(simulate.LosingZone, group, 0)
		for i := range outages {
			outages[i].IsRough = true
		}
	}
	return outages
}

// addNodesForOutages adds the nodes that the groups need to outlast the loss that was asked for.
func (t *trial) addNodesForOutages() {
	if t.Survive == "" {
		return
	}
	t.task = t.Survive.task()
	for _, group := range t.snapshot.Policy.Groups() {
		for _, o := range Outages(t.sim, t.Survive, group) {
			t.keepAddedNodes(func() { t.outlast(o, group) })
		}
	}
}

// outlast removes the nodes, and places their pods on the rest of the group, largest first. It adds a node wherever one helps.
func (t *trial) outlast(o Outage, group *policy.Group) {
	workload.LargestFirst(o.residents)
	t.sim.RemoveNodes(o.Nodes)
	t.grows, t.short = true, nil
	simulate.Set(t.sim, &t.avoid, o.Zone)
	packer, taken := &packer{trial: t, home: group}, map[*workload.Workload]sets.Set[string]{}
	for _, r := range o.residents {
		switch {
		case o.IsRough:
			if _, ok := taken[r.Workload]; !ok {
				taken[r.Workload] = packer.nodesToAvoid(r.Workload)
			}
			packer.pack(r.Pod, taken[r.Workload])
		case simulate.IsRestarted(r.Replica):
			t.start(group, r.Pod, t.sim.Restarted(r.Pod), true)
		default:
			t.start(group, r.Pod, t.sim.Successor(r.Pod), true)
		}
	}
}
