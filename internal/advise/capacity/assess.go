package capacity

import (
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/bulkhead-scheduler/bulkhead/internal/cluster/workload"
	"github.com/bulkhead-scheduler/bulkhead/internal/seq"
	"github.com/bulkhead-scheduler/bulkhead/internal/simulate"
)

// Assessment is what would go wrong for lack of room, if every pod were held to its group.
type Assessment struct {
	Misfits       []Misfit
	ShutOut       []ShutOut
	StuckRollouts []StuckRollout
}

// Misfit is a workload whose pods would not fit in their group. Exactly one of Unschedulable and Shortage is set.
type Misfit struct {
	Workload *workload.Workload
	// Pods are the workload's pods that are outside the group or off their split. If there are none, it is a restart that would fail.
	Pods []*v1.Pod
	// Unschedulable is set if no added node would help, and Shortage if some would.
	Unschedulable *UnschedulablePod
	Shortage      *Shortage
}

// Assess supposes that the namespaces which need it are labelled, and that their pods move.
// It leaves the simulator as the cluster would be once every pod that fits on today's nodes has moved.
func Assess(sim *simulate.Simulator) *Assessment {
	p, s, a := newPlanner(sim, Options{}), sim.Snapshot, &Assessment{}
	labels := map[string]string{}
	for _, w := range sim.Workloads {
		runsOutside := slices.ContainsFunc(w.Outside(), func(r *workload.Replica) bool { return r.Node != nil })
		if s.Admission(w.Namespace) == "" && (s.Preview || runsOutside) {
			labels[w.Namespace] = s.BestAdmission(w.Namespace)
		}
	}
	for _, dormant := range workload.ListDormant(s) {
		if s.Admission(dormant.Namespace) == "" && s.Preview {
			labels[dormant.Namespace] = s.BestAdmission(dormant.Namespace)
		}
	}
	sim.SupposeLabels(labels)
	t := p.solve()
	for _, w := range sim.Workloads {
		misfit := Misfit{Workload: w, Pods: workload.Pods(w.ReplicasToPlace()), Unschedulable: p.stranded[w]}
		if shortage := p.shortages[w]; misfit.Unschedulable == nil && shortage != nil {
			shortage.Models = seq.Filter(t.models, func(model *v1.Node) bool { return s.Policy.NodeGroup(model) == w.Home })
			misfit.Shortage = shortage
		}
		if misfit.Unschedulable != nil || misfit.Shortage != nil && len(misfit.Shortage.Models) > 0 {
			a.Misfits = append(a.Misfits, misfit)
		}
	}
	a.ShutOut, a.StuckRollouts = p.shutOut(), t.stuckRollouts()
	p.removeAddedNodes()
	return a
}

func (p *planner) removeAddedNodes() {
	for _, w := range p.sim.Workloads {
		for _, r := range w.Replicas {
			if r.Node != nil && simulate.IsMadeUp(r.Node.Name) {
				p.sim.Stop(r)
			}
		}
	}
	p.sim.RemoveNodes(seq.Filter(p.sim.Nodes(nil), func(node *v1.Node) bool { return simulate.IsMadeUp(node.Name) }))
}
