package nodegroup

import (
	"context"
	"slices"

	v1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"
)

// PreScore skips scoring unless the pod may go to several groups, as in a simulation that opens them.
func (pl *NodeGroup) PreScore(_ context.Context, state fwk.CycleState, pod *v1.Pod, _ []fwk.NodeInfo) *fwk.Status {
	p, status := pl.resolver.For(state, pod)
	if status.IsSuccess() && (!p.Overflowing() || p.Into != nil) {
		return fwk.NewStatus(fwk.Skip)
	}
	return status
}

// Score keeps the order among the open groups.
func (pl *NodeGroup) Score(_ context.Context, state fwk.CycleState, pod *v1.Pod, nodeInfo fwk.NodeInfo) (int64, *fwk.Status) {
	p, status := pl.resolver.For(state, pod)
	if !status.IsSuccess() || !p.Overflowing() {
		return 0, status
	}
	rank, last := slices.Index(p.Open, p.Policy.NodeGroup(nodeInfo.Node())), len(p.Open)-1
	if rank < 0 {
		return 0, nil
	}
	return fwk.MaxScore * int64(last-rank) / int64(last), nil
}

// ScoreExtensions implements fwk.ScorePlugin.
func (*NodeGroup) ScoreExtensions() fwk.ScoreExtensions {
	return nil
}
