package simulate

import (
	"cmp"
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/node/agentwait"
	"github.com/bulkhead-scheduler/bulkhead/internal/node/nodesearch"
	"github.com/bulkhead-scheduler/bulkhead/internal/node/usage"
	"github.com/bulkhead-scheduler/bulkhead/internal/seq"
	"github.com/bulkhead-scheduler/bulkhead/pkg/plugins/agentroom"
	"github.com/bulkhead-scheduler/bulkhead/pkg/plugins/placement"
)

// Cycle judges one pod on single nodes. It is good until the next change or the next Cycle.
type Cycle struct {
	simulator *Simulator
	framework framework.Framework
	state     fwk.CycleState
	pod       *v1.Pod
	// rejection is PreFilter's, and so applies to every node.
	rejection *fwk.Status
}

// Begin runs PreFilter for a pod that has its first overflow groups open.
func (s *Simulator) Begin(profile Profile, pod *v1.Pod, overflow int) *Cycle {
	if s.Snapshot.LacksDisks() && cluster.HasClaims(pod) {
		pod = withoutClaims(pod) // or the plugins would refuse every node
	}
	c := &Cycle{simulator: s, framework: s.frameworks[string(profile)], state: framework.NewCycleState(), pod: pod}
	s.refresh()
	if err := s.Err(); err != nil {
		c.rejection = fwk.AsStatus(err)
		return c
	}
	placement.OpenOverflow(c.state, overflow)
	c.state.Write(usage.StateKey, s.Usage)
	c.state.Write(agentwait.ClockKey, agentwait.Clock(s.now))
	// The node names that PreFilter may return only save time: Filter rejects the others too, and says why.
	_, c.rejection, _ = c.framework.RunPreFilterPlugins(s.ctx, c.state, pod)
	return c
}

func withoutClaims(pod *v1.Pod) *v1.Pod {
	diskless := *pod
	diskless.Spec.Volumes = seq.Filter(pod.Spec.Volumes, func(v v1.Volume) bool { return v.PersistentVolumeClaim == nil && v.Ephemeral == nil })
	return &diskless
}

// Verdict is that of the first plugin to reject the node, or a success. A plugin's error, such as for a
// volume that is gone, is a verdict too: the real scheduler leaves that pod Pending and carries on.
func (c *Cycle) Verdict(node *v1.Node) *fwk.Status {
	if !c.rejection.IsSuccess() {
		return c.rejection
	}
	info, err := c.simulator.view.Get(node.Name)
	if err != nil {
		c.simulator.check(fmt.Errorf("judging pod %s/%s: %w", c.pod.Namespace, c.pod.Name, err))
		return fwk.AsStatus(err)
	}
	return c.framework.RunFilterPluginsWithNominatedPods(c.simulator.ctx, c.state, c.pod, info)
}

// best returns the feasible nodes that have the highest score. The scheduler takes one of them at random.
// An error fails only this pod, as it does in the real scheduler.
func (c *Cycle) best(feasible []*v1.Node) ([]*v1.Node, error) {
	if len(feasible) < 2 {
		return feasible, nil
	}
	infos := make([]fwk.NodeInfo, len(feasible))
	for i, node := range feasible {
		infos[i] = c.NodeInfo(node)
	}
	scores, err := nodesearch.Score(c.simulator.ctx, c.framework, c.state, c.pod, infos)
	if err != nil {
		return nil, err
	}
	var best []*v1.Node
	highest := slices.MaxFunc(scores, func(a, b fwk.NodePluginScores) int { return cmp.Compare(a.TotalScore, b.TotalScore) }).TotalScore
	for i, score := range scores {
		if score.TotalScore == highest {
			best = append(best, feasible[i])
		}
	}
	return best, nil
}

// Reservations returns the room that the node keeps for agents.
func (c *Cycle) Reservations(node *v1.Node) []agentroom.Reservation {
	return c.simulator.agents.Reservations(c.simulator.logger, c.NodeInfo(node))
}

// NodeInfo returns the node as the plugins see it in this cycle, or nil if it is gone.
func (c *Cycle) NodeInfo(node *v1.Node) fwk.NodeInfo {
	info, err := c.simulator.view.Get(node.Name)
	if err != nil {
		return nil
	}
	return info
}
