package audit

import (
	"slices"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster/workload"
	"github.com/bulkhead-scheduler/bulkhead/internal/move/cost"
	"github.com/bulkhead-scheduler/bulkhead/internal/seq"
	"github.com/bulkhead-scheduler/bulkhead/pkg/policy"
)

type (
	// OffSplit is a revision whose replicas are not shared out as its split says.
	OffSplit struct {
		fact
		workload.Tally
	}
	// UnlabelledSplit is a split whose label no node of its group has.
	UnlabelledSplit struct {
		fact
		*policy.Split
	}
	// NodesOutsideSplit are nodes of a split's group that are in none of its shares. The split's pods leave those nodes.
	NodesOutsideSplit struct {
		fact
		*policy.Split
	}
	// ForeignCosts are deletion costs that someone else has set or removed on a split's pods. The controller leaves
	// another's value alone, so the ReplicaSet no longer shrinks in the split's order.
	ForeignCosts struct{ fact }
	// NoShares says that new pods get no share, since the webhook for splits is off or unreachable.
	NoShares struct{ fact }
)

// splitRules finds what keeps the policy's splits from working.
func (a *auditor) splitRules() {
	s := a.snapshot
	if s.CannotSplit {
		a.add(Finding{Check: Split, Fact: NoShares{}})
	}
	for _, group := range s.Policy.Groups() {
		for _, split := range group.Splits {
			nodes := s.NodesOf(group)
			outside := seq.Filter(nodes, func(node *v1.Node) bool { return workload.ShareOfNode(split, node) == workload.NoShare })
			switch {
			case len(outside) == 0:
			case !slices.ContainsFunc(nodes, func(node *v1.Node) bool { return metav1.HasLabel(node.ObjectMeta, split.Label) }):
				a.add(Finding{Check: Split, Group: group, Rule: split.Path, Fact: UnlabelledSplit{Split: split}})
			default:
				a.add(Finding{Check: Split, Note: true, Group: group, Rule: split.Path, Nodes: namesOf(outside), Fact: NodesOutsideSplit{Split: split}})
			}
		}
	}
}

func (a *auditor) offSplits() {
	for _, revision := range a.sim.Revisions {
		if pods := workload.Pods(revision.Off()); len(pods) > 0 {
			a.add(Finding{Check: Split, Workload: a.workloadOf(pods[0]), Group: revision.Home, Pods: pods, Nodes: nodesOf(pods), Fact: OffSplit{Tally: revision.Tally()}})
		}
	}
}

func (a *auditor) foreignCosts() {
	for _, w := range a.sim.Workloads {
		foreign := seq.Filter(w.Replicas, func(r *workload.Replica) bool { return r.Revision != nil && cost.IsOverridden(r.Pod) })
		controller := metav1.GetControllerOfNoCopy(w.Sample())
		goesByCosts := controller != nil && controller.Kind == cluster.KindReplicaSet && len(w.Replicas) > 1
		if len(foreign) > 0 && goesByCosts {
			a.add(Finding{Check: Split, Note: true, Workload: w.Ref, Group: w.Home, Pods: workload.Pods(foreign), Fact: ForeignCosts{}})
		}
	}
}
