package audit

import (
	"context"

	"github.com/bulkhead-scheduler/bulkhead/internal/advise/preflight"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/simulate"
)

// InUpgrade is a workload that would block a node upgrade, or that the drain of a single node would take down.
type InUpgrade struct {
	fact
	preflight.Finding
}

// BlocksAutoscalers is a PodDisruptionBudget that allows no disruption. A hold lets a drain pass it, but autoscalers never begin that drain.
type BlocksAutoscalers struct {
	fact
	preflight.HeldDespiteBudget
}

// HoldsDown is a policy that asks for held evictions or a stop delay, while the webhooks do not answer.
type HoldsDown struct {
	fact
	Fault cluster.HoldsFault
}

// evictions makes notes about workloads, since a single replica and a strict PodDisruptionBudget are both choices.
func (a *auditor) evictions(ctx context.Context) error {
	s := a.snapshot
	if s.Policy == nil {
		return nil
	}
	if fault := s.HoldsFault(); fault != "" {
		a.add(Finding{Check: Eviction, Fact: HoldsDown{Fault: fault}})
	}
	a.sim.StartStage(simulate.Draining, nil)
	upgrade, err := preflight.Run(ctx, s, preflight.Upgrade(s), nil)
	if err != nil {
		return err
	}
	if upgrade.IsEstimate {
		a.sim.CutShort(simulate.Draining, nil, 0)
	}
	for _, f := range upgrade.Findings {
		nodes := nodesOf(f.Pods)
		isDownByOneDrain := f.Outcome == preflight.Down && len(nodes) == 1
		// Only preflight lists the stranded pods that these findings would refer to.
		if (f.Outcome == preflight.Blocks || isDownByOneDrain) && f.Cause != preflight.NoReplacement && !cluster.IsBulkhead(f.Pods[0]) {
			a.add(Finding{Check: Eviction, Note: true, Workload: f.Workload, Group: f.Group, Pods: f.Pods, Nodes: nodes, Fact: InUpgrade{Finding: f}})
		}
	}
	for _, held := range upgrade.HeldDespiteBudget {
		a.add(Finding{Check: Eviction, Note: true, Workload: held.Workload, Group: held.Group, Pods: held.Pods, Nodes: nodesOf(held.Pods), Fact: BlocksAutoscalers{HeldDespiteBudget: held}})
	}
	return nil
}
