package audit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"

	"github.com/bulkhead-scheduler/bulkhead/internal/diagnosis/simulation"
	"github.com/bulkhead-scheduler/bulkhead/internal/diagnosis/snapshot"
	"github.com/bulkhead-scheduler/bulkhead/pkg/policy"
)

// capacity judges losses in the cluster as it is or, for a preview, as it would be once every pod has moved.
func (a *auditor) capacity() {
	if a.cluster.Preview {
		a.relocate()
	} else {
		a.simulator.Suppose(a.relocate)
	}
	for _, group := range a.cluster.Policy.Groups() {
		a.nodeLoss(group)
		a.zoneLoss(group)
	}
}

// relocate moves every misplaced pod home, as if it had been recreated in a labelled namespace.
func (a *auditor) relocate() {
	c := a.cluster
	moving := filter(c.Pods, func(pod *v1.Pod) bool {
		home, host := c.Home(pod), c.Host(pod)
		waiting := c.Preview && pod.Spec.NodeName == "" && len(pod.Spec.SchedulingGates) == 0
		return home != nil && snapshot.IsMovable(pod) && (waiting || c.Node(pod.Spec.NodeName) != nil && host != home)
	})
	for _, pod := range moving {
		if pod.Spec.NodeName != "" {
			a.simulator.Evict(pod)
		}
	}
	for _, pods := range bucket(moving, c.Home) {
		group := c.Home(pods[0])
		a.progress("moving pods to " + group.Name)
		p := &packing{auditor: a, nodes: c.NodesOf(group), profile: a.profileFor(len(pods), "moves to "+group.Name)}
		stranded := p.pack(a.movers(pods, true))
		if p.cut {
			a.limit("moves to %s were simulated only in part", group)
		}
		a.simulator.Suppose(func() {
			models := largestByZone(c.NodesOf(group))
			a.noRoom(group, p.grow(stranded, func(*mover) []*v1.Node { return models }))
		})
	}
}

func largestByZone(nodes []*v1.Node) []*v1.Node {
	var models []*v1.Node
	for _, inZone := range bucket(nodes, snapshot.Zone) {
		node := slices.MaxFunc(inZone, func(x, y *v1.Node) int {
			return cmp.Or(len(y.Spec.Taints)-len(x.Spec.Taints), x.Status.Allocatable.Cpu().Cmp(*y.Status.Allocatable.Cpu()))
		})
		models = append(models, simulation.Healthy(node, snapshot.Zone(node)))
	}
	return models
}

func (a *auditor) noRoom(group *policy.Group, s shortage) {
	report := func(stranded []*mover, fix string) {
		for _, movers := range bucket(stranded, func(m *mover) snapshot.Workload { return snapshot.WorkloadOf(m.old) }) {
			finding := Finding{Check: NoRoom, Workload: snapshot.WorkloadOf(movers[0].old), Group: group.Name, Fix: fix}
			for _, m := range movers {
				finding.Pods = append(finding.Pods, m.old.Name)
			}
			finding.Problem = fmt.Sprintf("%s would not fit in %s: %s", s.count(len(movers), "pod"), group, movers[0].reason)
			a.add(finding)
		}
	}
	report(s.helped, s.fix(group)+" before moving pods there")
	if len(a.cluster.NodesOf(group)) == 0 {
		report(s.tied, "give "+group.Name+" nodes before moving pods there")
	} else {
		report(s.tied, "more nodes like those of "+group.Name+" would not help: add another kind, or change the pod's requests, rules or group")
	}
}

// fix says which nodes to add.
func (s *shortage) fix(group *policy.Group) string {
	if len(s.models) == 0 {
		return ""
	}
	fix := fmt.Sprintf("add %s like %s to %s", s.count(len(s.models), "node"), s.models[0].Name, group)
	switch zones := snapshot.Zones(s.models); len(zones) {
	case 0:
		return fix
	case 1:
		return fix + " in zone " + zones[0]
	default:
		return fix + " over zones " + strings.Join(zones, ", ")
	}
}
