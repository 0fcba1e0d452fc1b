package audit

import (
	"cmp"
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/bulkhead-scheduler/bulkhead/internal/advise/capacity"
	"github.com/bulkhead-scheduler/bulkhead/internal/advise/preflight"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/seq"
	"github.com/bulkhead-scheduler/bulkhead/pkg/policy"
)

// Loss is the node or zone without which most of a group's pods would need added nodes.
type Loss struct {
	fact
	// Name is that of the node or zone. Others are the nodes or zones whose loss would need added nodes too.
	Name   string
	Others []string
	// Reason is the commonest for which the remaining nodes refuse the first pod. Models are those of the nodes to add.
	Reason string
	Models []*v1.Node
}

// LostReplicas is what remains of a workload without the node or zone that is worst for it.
type LostReplicas struct {
	fact
	Name string
	preflight.Finding
}

var lossChecks = map[capacity.Survival]Check{capacity.SurviveNode: NodeLoss, capacity.SurviveZone: ZoneLoss}

// outage is a node or zone that fails, and the workloads that it strands.
type outage struct {
	capacity.Outage
	stranded []preflight.Finding
	// helped are the stranded pods that fit on nodes like models.
	helped []*v1.Pod
	models []*v1.Node
}

// losses asks preflight about each group's outages of the given kinds. It takes the pods from where the simulator has them.
func (a *auditor) losses(kinds ...capacity.Survival) {
	if !a.snapshot.Policy.HasGroups() {
		return
	}
	outages := preflight.NewOutages(a.sim)
	for _, group := range a.snapshot.Policy.Groups() {
		for _, kind := range kinds {
			var all []outage
			for _, o := range capacity.Outages(a.sim, kind, group) {
				all = append(all, outageOf(o, outages.Lose(group, o.Nodes, o.Zone, o.IsRough)))
			}
			a.worstLoss(lossChecks[kind], group, all)
			a.lostReplicas(lossChecks[kind], group, all)
		}
	}
}

func outageOf(o capacity.Outage, result *preflight.Result) outage {
	found := outage{Outage: o, models: result.NodesToAdd}
	found.stranded = seq.Filter(result.Findings, func(f preflight.Finding) bool { return f.Outcome == preflight.Stranded })
	for _, f := range seq.Filter(found.stranded, isHelpedByNodes) {
		found.helped = append(found.helped, f.Pods...)
	}
	return found
}

func isHelpedByNodes(f preflight.Finding) bool {
	return f.Cause == preflight.NoRoom || f.Cause == preflight.DiskZone
}

// worstLoss counts it as a fault if added nodes would help.
func (a *auditor) worstLoss(check Check, group *policy.Group, all []outage) {
	all = seq.Filter(all, func(o outage) bool { return len(o.helped) > 0 })
	if len(all) == 0 {
		return
	}
	slices.SortFunc(all, func(x, y outage) int { return cmp.Or(len(y.helped)-len(x.helped), cmp.Compare(x.Name, y.Name)) })
	worst := all[0]
	loss := Loss{Name: worst.Name, Models: worst.models}
	if i := slices.IndexFunc(worst.stranded, func(f preflight.Finding) bool { return f.Cause == preflight.NoRoom }); i >= 0 {
		loss.Reason = worst.stranded[i].Detail
	}
	for _, o := range all[1:] {
		loss.Others = append(loss.Others, o.Name)
	}
	a.add(Finding{Check: check, Group: group, Pods: worst.helped, Nodes: namesOf(worst.Nodes), Fact: loss})
}

// lostReplicas makes a note for each workload that an outage would leave out of service, or that no added node would help.
func (a *auditor) lostReplicas(check Check, group *policy.Group, all []outage) {
	var notes []Finding
	for _, o := range all {
		for _, f := range o.stranded {
			if !isHelpedByNodes(f) || f.ReadyAtEnd == 0 || f.LacksMajorityAtEnd() {
				notes = append(notes, Finding{Check: check, Note: true, Workload: f.Workload, Group: group, Pods: f.Pods, Nodes: namesOf(o.Nodes), Fact: LostReplicas{Name: o.Name, Finding: f}})
			}
		}
	}
	for _, same := range seq.GroupBy(notes, func(f Finding) cluster.Ref { return f.Workload }) {
		a.add(slices.MinFunc(same, func(x, y Finding) int {
			first, second := x.Fact.(LostReplicas), y.Fact.(LostReplicas)
			return cmp.Or(first.ReadyAtEnd-second.ReadyAtEnd, cmp.Compare(first.Name, second.Name))
		}))
	}
}
