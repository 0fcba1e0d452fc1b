package plan

import (
	"cmp"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/pkg/policy"
)

// Loss is the node or zone without which most of a group's pods would not fit.
type Loss struct {
	Name string
	// Shortage has no models if no added node would help.
	Shortage
	// Others are those whose loss would strand pods too.
	Others []string
}

// outage is a node or zone that fails, and what follows.
type outage struct {
	name  string
	nodes []*v1.Node
	// zone is set if all of it fails.
	zone string
	pods int
	// helped pods fit on added nodes. Those do not help the tied ones, whose own rules or disks are in the way.
	helped, tied Shortage
}

// survive adds what the groups need to outlast the loss that was asked for.
func (t *trial) survive() {
	t.losses = nil
	if t.Survive == "" {
		return
	}
	check := map[Survival]Check{SurviveNode: NodeLoss, SurviveZone: ZoneLoss}[t.Survive]
	for _, group := range t.snapshot.Policy.Groups() {
		outages := t.suffer(check, group, t.prepareFor)
		t.losses = append(t.losses, worst(check, group, outages, true)...)
	}
}

// suffer tries each loss of one kind within the wrapper, which takes it back.
func (t *trial) suffer(check Check, group *policy.Group, wrapper func(func())) []*outage {
	residents := map[string][]resident{}
	for _, w := range filter(t.workloads, func(w *workload) bool { return w.home == group && !t.snapshot.Pinned.Has(w.sample().UID) }) {
		for _, r := range filter(w.replicas, func(r *replica) bool { return r.now != nil }) {
			residents[r.now.Spec.NodeName] = append(residents[r.now.Spec.NodeName], residentOf(w, r))
		}
	}
	budget, roughly := t.affordable()/max(len(t.snapshot.Policy.Groups()), 2), false
	var outages []*outage
	if check == NodeLoss {
		t.begin(LosingNode, group)
		outages = t.nodeOutages(group, residents, budget)
	} else {
		t.begin(LosingZone, group)
		outages = t.zoneOutages(group, residents)
		for _, o := range outages {
			budget -= o.pods
		}
		if roughly = budget < 0; roughly {
			t.limit(LosingZone, group, 0)
		}
	}
	for _, o := range outages {
		wrapper(func() { t.endure(o, group, residents, roughly) })
	}
	return outages
}

type resident struct {
	*workload
	*replica
	milliCPU, memory int64
}

func residentOf(w *workload, r *replica) resident {
	return resident{w, r, cluster.Request(r.pod, v1.ResourceCPU), cluster.Request(r.pod, v1.ResourceMemory)}
}

// nodeOutages has the nodes whose pods ask for most first, by CPU and by memory in turn.
func (t *trial) nodeOutages(group *policy.Group, residents map[string][]resident, budget int) []*outage {
	nodes := filter(t.simulator.Nodes(group), func(node *v1.Node) bool { return len(residents[node.Name]) > 0 })
	loads := map[*v1.Node][2]int64{}
	for _, node := range nodes {
		for _, r := range residents[node.Name] {
			loads[node] = [2]int64{loads[node][0] + r.milliCPU, loads[node][1] + r.memory}
		}
	}
	var outages []*outage
	for len(nodes) > 0 && budget > 0 {
		next := slices.MaxFunc(nodes, func(a, b *v1.Node) int { return cmp.Compare(loads[a][len(outages)%2], loads[b][len(outages)%2]) })
		nodes, budget = slices.DeleteFunc(nodes, func(node *v1.Node) bool { return node == next }), budget-len(residents[next.Name])-1
		outages = append(outages, &outage{name: next.Name, nodes: []*v1.Node{next}})
	}
	if len(nodes) > 0 {
		t.limit(LosingNode, group, len(outages))
	}
	return outages
}

func (t *trial) zoneOutages(group *policy.Group, residents map[string][]resident) []*outage {
	if len(cluster.Zones(t.snapshot.Nodes)) < 2 {
		return nil // no group can outlast a cluster's only zone
	}
	var outages []*outage
	for _, zone := range cluster.Zones(t.simulator.Nodes(group)) {
		o := &outage{name: zone, zone: zone, nodes: filter(t.simulator.Nodes(group), func(node *v1.Node) bool { return cluster.Zone(node) == zone })}
		for _, node := range o.nodes {
			o.pods += len(residents[node.Name])
		}
		outages = append(outages, o)
	}
	return outages
}

// endure removes the nodes, and places their pods on the rest of the group, largest first.
func (t *trial) endure(o *outage, group *policy.Group, residents map[string][]resident, roughly bool) {
	var lost []resident
	for _, node := range o.nodes {
		lost = append(lost, residents[node.Name]...)
	}
	slices.SortStableFunc(lost, func(a, b resident) int {
		return cmp.Or(cmp.Compare(b.milliCPU, a.milliCPU), cmp.Compare(b.memory, a.memory))
	})
	t.simulator.RemoveNodes(o.nodes)
	t.grows, t.short = true, nil
	cluster.Set(t.simulator, &t.avoid, o.zone)
	had, packer, taken := len(t.models), &packer{trial: t, home: group}, map[*workload]sets.Set[string]{}
	for _, r := range lost {
		var stall *Stall
		if roughly {
			if _, ok := taken[r.workload]; !ok {
				taken[r.workload] = packer.nodesToAvoid(r.workload)
			}
			_, stall = packer.pack(r.pod, taken[r.workload])
		} else {
			_, stall = t.start(group, r.pod, t.successor(r.pod, r.now.Labels[hashLabel] != r.pod.Labels[hashLabel]), true)
		}
		if stall != nil {
			o.tied.Pods, o.tied.Reason = append(o.tied.Pods, r.pod), cmp.Or(o.tied.Reason, stall.Reason)
		}
	}
	if len(t.models) > had {
		o.helped = *t.short
		o.helped.Models = t.models[had:]
	}
}

// worst returns a finding, if any outage has tied pods, or else helped ones.
func worst(check Check, group *policy.Group, outages []*outage, tied bool) []Finding {
	of := func(o *outage) Shortage {
		if tied {
			return o.tied
		}
		return o.helped
	}
	outages = filter(outages, func(o *outage) bool { return len(of(o).Pods) > 0 })
	if len(outages) == 0 {
		return nil
	}
	slices.SortFunc(outages, func(a, b *outage) int { return cmp.Or(len(of(b).Pods)-len(of(a).Pods), cmp.Compare(a.name, b.name)) })
	loss := Loss{Name: outages[0].name, Shortage: of(outages[0])}
	for _, o := range outages[1:] {
		loss.Others = append(loss.Others, o.name)
	}
	return []Finding{{Check: check, Note: tied, Group: group, Nodes: namesOf(outages[0].nodes), Fact: loss}}
}
