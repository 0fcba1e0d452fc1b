package audit

import (
	"cmp"
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/resource"

	"github.com/bulkhead-scheduler/bulkhead/internal/diagnosis/phrase"
	"github.com/bulkhead-scheduler/bulkhead/internal/diagnosis/simulation"
	"github.com/bulkhead-scheduler/bulkhead/internal/diagnosis/snapshot"
	"github.com/bulkhead-scheduler/bulkhead/pkg/policy"
)

// loss is a node or zone that fails, and what follows.
type loss struct {
	name  string
	nodes []*v1.Node
	// zones are where nodes could be added to prepare for it.
	zones []string
	shortage
}

// residents are the group's pods among these that would need another node.
func (a *auditor) residents(group *policy.Group, pods []*v1.Pod) []*v1.Pod {
	return filter(pods, func(pod *v1.Pod) bool {
		return a.cluster.Home(pod) == group && snapshot.IsMovable(pod) && !a.cluster.Pinned.Has(pod.UID)
	})
}

// nodeLoss tries the nodes whose pods ask for most first, by CPU and by memory in turn.
func (a *auditor) nodeLoss(group *policy.Group) {
	a.progress("losing a node of " + group.Name)
	type load struct {
		node             *v1.Node
		pods             int
		milliCPU, memory int64
	}
	var loads []load
	options := resource.PodResourcesOptions{Reuse: v1.ResourceList{}}
	for _, node := range a.cluster.NodesOf(group) {
		l := load{node: node}
		for _, pod := range a.residents(group, a.simulator.PodsOn(node)) {
			requests := resource.PodRequests(pod, options)
			l.pods, l.milliCPU, l.memory = l.pods+1, l.milliCPU+requests.Cpu().MilliValue(), l.memory+requests.Memory().Value()
		}
		if l.pods > 0 {
			loads = append(loads, l)
		}
	}
	var losses []*loss
	for budget := a.affordable(); len(loads) > 0 && budget > 0; {
		next := slices.MaxFunc(loads, func(x, y load) int {
			if len(losses)%2 == 0 {
				return cmp.Compare(x.milliCPU, y.milliCPU)
			}
			return cmp.Compare(x.memory, y.memory)
		})
		loads, budget = slices.DeleteFunc(loads, func(l load) bool { return l == next }), budget-next.pods-1
		l := &loss{name: next.node.Name, nodes: []*v1.Node{next.node}, zones: []string{snapshot.Zone(next.node)}}
		a.suffer(l, group, simulation.Bulkhead)
		losses = append(losses, l)
	}
	if len(loads) > 0 {
		a.limit("node losses in %s were simulated for its %s", group, phrase.Count(len(losses), "fullest node"))
	}
	a.reportLosses(NodeLoss, group, "", losses)
}

func (a *auditor) zoneLoss(group *policy.Group) {
	all, nodes := snapshot.Zones(a.cluster.Nodes), a.cluster.NodesOf(group)
	if len(all) < 2 {
		return // no group can outlast a cluster's only zone
	}
	pods := 0
	for _, node := range nodes {
		pods += len(a.residents(group, a.simulator.PodsOn(node)))
	}
	profile, own := a.profileFor(pods, "zone losses in "+group.Name), snapshot.Zones(nodes)
	var losses []*loss
	for _, zone := range own {
		a.progress(fmt.Sprintf("losing zone %s of %s", zone, group))
		other := func(z string) bool { return z != zone }
		l := &loss{name: zone, nodes: filter(nodes, func(node *v1.Node) bool { return snapshot.Zone(node) == zone }), zones: filter(own, other)}
		l.zones = append(l.zones, filter(all, func(z string) bool { return !slices.Contains(own, z) })...)
		a.suffer(l, group, profile)
		losses = append(losses, l)
	}
	a.reportLosses(ZoneLoss, group, "zone ", losses)
}

// suffer removes the nodes and places their pods on the rest of the group, without preemption or overflow.
func (a *auditor) suffer(l *loss, group *policy.Group, profile simulation.Profile) {
	lost := map[string]*v1.Node{}
	for _, node := range l.nodes {
		lost[node.Name] = node
	}
	p := &packing{auditor: a, profile: profile, nodes: filter(a.cluster.NodesOf(group), func(node *v1.Node) bool { return lost[node.Name] == nil })}
	a.simulator.Suppose(func() {
		stranded := p.pack(a.movers(a.residents(group, a.simulator.RemoveNodes(l.nodes)), a.cluster.Preview))
		if p.cut && len(stranded) == 0 {
			a.limit("the loss of %s in %s was simulated only in part", l.name, group)
		}
		l.shortage = p.grow(stranded, func(m *mover) []*v1.Node {
			var models []*v1.Node
			for _, zone := range l.zones {
				models = append(models, simulation.Healthy(lost[m.old.Spec.NodeName], zone))
			}
			return models
		})
	})
}

func (a *auditor) reportLosses(check Check, group *policy.Group, noun string, losses []*loss) {
	if finding, worst := describeLosses(noun, losses, func(l *loss) []*mover { return l.helped }); worst != nil {
		finding.Check, finding.Group, finding.Fix = check, group.Name, worst.fix(group)
		if len(group.OverflowTo) > 0 {
			finding.Problem += "; they would have to overflow"
		}
		a.add(finding)
	}
	if finding, worst := describeLosses(noun, losses, func(l *loss) []*mover { return l.tied }); worst != nil {
		finding.Check, finding.Group, finding.Note = check, group.Name, true
		finding.Problem += "; their spread, affinity or volumes allow no other place, so more nodes in the present zones would not help"
		a.add(finding)
	}
}

// describeLosses tells of the loss that strands most pods, and names the others that strand any.
func describeLosses(noun string, losses []*loss, stranded func(*loss) []*mover) (Finding, *loss) {
	losses = filter(losses, func(l *loss) bool { return len(stranded(l)) > 0 })
	if len(losses) == 0 {
		return Finding{}, nil
	}
	slices.SortFunc(losses, func(x, y *loss) int { return cmp.Or(len(stranded(y))-len(stranded(x)), cmp.Compare(x.name, y.name)) })
	worst, movers := losses[0], stranded(losses[0])
	finding := Finding{Nodes: phrase.Names(worst.nodes)}
	var workloads, others []string
	for _, same := range bucket(movers, func(m *mover) snapshot.Workload { return snapshot.WorkloadOf(m.old) }) {
		workloads = append(workloads, snapshot.WorkloadOf(same[0].old).String())
	}
	for _, l := range losses[1:] {
		others = append(others, noun+l.name)
	}
	finding.Problem = fmt.Sprintf("without %s%s, %s of %s would not fit (%s)", noun, worst.name, worst.count(len(movers), "pod"), phrase.Some(workloads), movers[0].reason)
	if len(others) > 0 {
		finding.Problem += "; likewise without " + phrase.Some(others)
	}
	return finding, worst
}
