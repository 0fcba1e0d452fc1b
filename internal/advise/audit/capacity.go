package audit

import (
	"context"
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/bulkhead-scheduler/bulkhead/internal/advise/capacity"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster/workload"
	"github.com/bulkhead-scheduler/bulkhead/internal/simulate"
)

// The facts that package capacity finds.
type (
	// Stranded is a workload that no added node would let run in its group.
	Stranded struct {
		fact
		*capacity.UnschedulablePod
	}
	// Shortage is a workload that would run in its group only on added nodes.
	Shortage struct {
		fact
		*capacity.Shortage
	}
	// ShutOut is a workload that has no pod now, and whose next pod selects only nodes that its group forbids.
	ShutOut struct{ fact }
	// Gathered is a workload that is on several nodes, and that a plan leaves on one.
	Gathered struct{ fact }
	// StuckRollout is a Deployment whose next rollout would wait for ever.
	StuckRollout struct {
		fact
		capacity.StuckRollout
	}
)

// capacity simulates outages in the cluster as it is or, for a preview, once the pods have moved. It changes the simulator.
func (a *auditor) capacity() {
	if !a.snapshot.Preview {
		a.losses(capacity.SurviveNode, capacity.SurviveZone)
	}
	assessment := capacity.Assess(a.sim)
	for _, misfit := range assessment.Misfits {
		a.misfit(misfit)
	}
	for _, dormant := range assessment.ShutOut {
		a.add(Finding{Check: Restart, Workload: dormant.Workload, Group: dormant.Group, Fact: ShutOut{}})
	}
	a.rollouts(assessment.StuckRollouts)
	if a.snapshot.Preview {
		a.losses(capacity.SurviveNode, capacity.SurviveZone)
	}
}

func (a *auditor) misfit(m capacity.Misfit) {
	w := m.Workload
	finding := Finding{Check: NoRoom, Workload: w.Ref, Group: w.Home, Pods: m.Pods, Fact: Stranded{UnschedulablePod: m.Unschedulable}}
	if len(m.Pods) == 0 {
		finding.Check, finding.Pods = Restart, workload.Pods(w.Replicas)
	} else if !a.snapshot.Preview && !slices.ContainsFunc(m.Pods, func(pod *v1.Pod) bool { return !cluster.IsPending(pod) }) {
		return // Pending pods have a check of their own
	}
	if m.Shortage != nil {
		finding.Pods, finding.Fact = m.Shortage.Pods, Shortage{Shortage: m.Shortage}
	}
	a.add(finding)
}

// rollouts counts it as a fault if a Deployment's own pods block its rollout. To lack the room for a surge is only a note.
func (a *auditor) rollouts(all []capacity.StuckRollout) {
	for _, stuck := range all {
		a.add(Finding{Check: Rollout, Note: !stuck.Repels, Workload: stuck.Workload.Ref, Group: stuck.Workload.Home, Fact: StuckRollout{StuckRollout: stuck}})
	}
}

// CheckedPlan is a plan, and the findings about the cluster as it would be after the plan.
type CheckedPlan struct {
	*capacity.Plan
	Warnings []Finding
	Limits   []simulate.Limit
}

// Plan plans for a snapshot that has a policy, and checks the outcome. Progress may be nil.
func Plan(ctx context.Context, snapshot *cluster.Snapshot, options capacity.Options, progress func(simulate.Stage)) (*CheckedPlan, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	a, err := newAuditor(ctx, snapshot, progress)
	if err != nil {
		return nil, err
	}
	a.groups() // before the simulator changes
	plan := capacity.Make(a.sim, options)
	a.agentsAtDestinations(plan)
	a.stamping()
	a.splitRules()
	a.typos()
	a.zones()
	a.rollouts(plan.StuckRollouts)
	for _, w := range plan.Gathered {
		a.add(Finding{Check: Spread, Workload: w.Ref, Group: w.Home, Pods: workload.Pods(w.Replicas), Fact: Gathered{}})
	}
	if options.Survive != "" {
		a.losses(options.Survive)
	}
	a.overfilled(plan.After)
	return &CheckedPlan{Plan: plan, Warnings: a.sorted(), Limits: a.sim.Limits}, a.sim.Err()
}
