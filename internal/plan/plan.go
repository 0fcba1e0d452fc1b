// Package plan judges a cluster by its policy: what is wrong, which pods should move, and which nodes to add.
// It does no I/O, and its results are data. Package explain has the words for them.
package plan

import (
	"context"
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
	"github.com/bulkhead-scheduler/bulkhead/pkg/policy"
)

// Survival is a loss that each group should outlast.
type Survival string

// The losses. Empty is none.
const (
	SurviveNode Survival = "node"
	SurviveZone Survival = "zone"
)

// Options are the choices that a plan leaves to its user.
type Options struct {
	Survive Survival
	// NodeSize, if set, is the allocatable of every node that is added.
	NodeSize v1.ResourceList
	// Progress, if set, is told of each stage on a large cluster.
	Progress func(Stage)
}

// Plan is the way from a cluster to its policy.
type Plan struct {
	// Labels has the value of the admission label for each namespace that needs one.
	Labels map[string]string
	// NodesToAdd has a model of each. A model has the name of the node that it is like, or none.
	NodesToAdd []*v1.Node
	// Steps are in the order in which they are to be taken, each once the one before has ended.
	Steps   []Step
	Blocked []Blocked
	// Warnings are about the cluster as it would then be.
	Warnings []Finding
	After    *Status
	Limits   []Limit
}

// Method is how a workload's pods are made anew.
type Method string

// The methods. They are part of the JSON output.
const (
	ByRestart  Method = "Restart"
	ByDeletion Method = "Delete"
	// ByWaiting is for Pending pods that need only room.
	ByWaiting Method = "Wait"
	// ByStartingFirst and ByEviction are the controller's.
	ByStartingFirst Method = "StartFirst"
	ByEviction      Method = "Evict"
)

// Step replaces pods of one workload.
type Step struct {
	Workload cluster.Workload
	Group    *policy.Group
	Method   Method
	// Reason is set if the controller takes the step, and Hindrance if it is asked to and will not.
	Reason    v1alpha1.MoveReason
	Hindrance Hindrance
	// Moves are those of the pods that are not in their group now. A restart replaces the others too.
	Moves []Move
}

// Move is one pod's way to its group.
type Move struct {
	Pod *v1.Pod
	// To is where one simulation put its successor. The scheduler may choose another node that is as good.
	To *v1.Node
}

// Hindrance is why pods do not move.
type Hindrance string

// The hindrances. They are part of the JSON output.
const (
	NoController   Hindrance = "NoController"
	RunsToEnd      Hindrance = "Job"
	HasNodeName    Hindrance = "NodeName"
	ThirdScheduler Hindrance = "OtherScheduler"
	Paused         Hindrance = "Paused"
	// NotAdmitted pods would be recreated with neither a stamp nor Bulkhead as their scheduler.
	NotAdmitted Hindrance = "NotAdmitted"
	// Stranded pods would be recreated, and stay Pending.
	Stranded Hindrance = "Stranded"

	// The rest hinder only the controller.
	IsPinned      Hindrance = "Pinned"
	OptedOut      Hindrance = "OptedOut"
	HasLocalData  Hindrance = "LocalData"
	NeedsDowntime Hindrance = "NeedsDowntime"
	// NeedsBudget is a pod of an operator's kind. Only a budget can say how many of those there should be.
	NeedsBudget Hindrance = "NeedsBudget"
	OverBudget  Hindrance = "Budget"
	BackedOff   Hindrance = "BackedOff"
	// Unsettled is a workload that is rolling out, lacks Ready pods, or has a move under way.
	Unsettled     Hindrance = "Unsettled"
	HasNoRoom     Hindrance = "NoRoom"
	NoBetterPlace Hindrance = "NoBetterPlace"
)

// Blocked pods stay where they are.
type Blocked struct {
	Workload  cluster.Workload
	Group     *policy.Group
	Pods      []*v1.Pod
	Hindrance Hindrance
	// Stall is set for Stranded.
	Stall *Stall
}

// Works reports whether today's nodes suffice, and nothing would be stranded.
func (p *Plan) Works() bool {
	return len(p.NodesToAdd) == 0 && !slices.ContainsFunc(p.Blocked, func(b Blocked) bool { return b.Hindrance == Stranded })
}

// Make plans for a snapshot that has a policy.
func Make(ctx context.Context, snapshot *cluster.Snapshot, options Options) (*Plan, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	p := newPlanner(snapshot, options)
	if err := p.simulate(ctx); err != nil {
		return nil, err
	}
	p.labels, p.withController = labelsToSet(snapshot), snapshot.Policy.Rebalances() && snapshot.Policy.MaxMoves() > 0
	t := p.solve()
	plan := &Plan{Labels: p.labels, NodesToAdd: t.models, Steps: t.steps(), Blocked: p.blocked()}
	a := &auditor{planner: p}
	a.typos()
	a.zones()
	a.rollouts(t)
	a.add(t.losses...)
	plan.After = StatusOf(p.simulator.Outcome(p.stillPending()))
	a.overfilled(plan.After)
	plan.Warnings, plan.Limits = a.sorted(), p.limits
	return plan, p.simulator.Err()
}

// labelsToSet routes wherever it may, since only Bulkhead knows Preferred spread, overflow and disks. It leaves a
// namespace that has the label as it is.
func labelsToSet(s *cluster.Snapshot) map[string]string {
	labels := map[string]string{}
	for _, pod := range s.Pods {
		if group, _ := s.Policy.Match(pod, s.NamespaceLabels(pod.Namespace)); group != nil && !cluster.IsMirror(pod) && !cluster.NamesThirdScheduler(pod) {
			labels[pod.Namespace] = v1alpha1.AdmissionRoute
		}
	}
	maps.DeleteFunc(labels, func(namespace, _ string) bool { return s.Admission(namespace) != "" || s.CannotStamp })
	for namespace := range labels {
		if !s.MayRoute(namespace) {
			labels[namespace] = v1alpha1.AdmissionStamp
		}
	}
	return labels
}
