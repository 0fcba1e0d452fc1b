package cluster

import (
	"cmp"
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"github.com/bulkhead-scheduler/bulkhead/internal/usage"
	"github.com/bulkhead-scheduler/bulkhead/pkg/plugins/agentroom"
	"github.com/bulkhead-scheduler/bulkhead/pkg/plugins/placement"
)

// Cycle is one attempt to schedule a pod, up to Score. It is good until the next change or the next Cycle.
type Cycle struct {
	simulator *Simulator
	framework framework.Framework
	state     fwk.CycleState
	pod       *v1.Pod
	// rejection is PreFilter's, and so holds for every node.
	rejection *fwk.Status
}

// Begin runs PreFilter for a pod that has its first overflow groups open.
func (s *Simulator) Begin(profile Profile, pod *v1.Pod, overflow int) *Cycle {
	c := &Cycle{simulator: s, framework: s.scheduler.Profiles[string(profile)], state: framework.NewCycleState(), pod: pod}
	s.refresh()
	if err := s.Err(); err != nil {
		c.rejection = fwk.AsStatus(err)
		return c
	}
	placement.OpenOverflow(c.state, overflow)
	c.state.Write(usage.StateKey, s.Usage)
	// The node names that PreFilter may return only save time: Filter rejects the others too, and says why.
	_, c.rejection, _ = c.framework.RunPreFilterPlugins(s.ctx, c.state, pod)
	return c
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

// FirstFit returns the first of the nodes that takes the pod, or nil.
func (c *Cycle) FirstFit(nodes []*v1.Node) *v1.Node {
	for _, node := range nodes {
		if c.Verdict(node).IsSuccess() {
			return node
		}
	}
	return nil
}

// sampleSize is how many feasible nodes Bulkhead scores on a large cluster.
const sampleSize = 100

// Feasible returns the nodes that take the pod, up to a sample's worth from nodes[start] on. The reason is the commonest
// of those that it was refused for.
func (c *Cycle) Feasible(nodes []*v1.Node, start int) (feasible []*v1.Node, reason string) {
	reasons := map[string]int{}
	for i := 0; i < len(nodes) && len(feasible) < sampleSize; i++ {
		node := nodes[(start+i)%len(nodes)]
		verdict := c.Verdict(node)
		if verdict.IsSuccess() {
			feasible = append(feasible, node)
			continue
		}
		message := verdict.Message()
		if reasons[message]++; reasons[message] > reasons[reason] {
			reason = message
		}
	}
	return feasible, reason
}

// Best returns the feasible nodes that have the highest score. The scheduler takes one of them at random.
func (c *Cycle) Best(feasible []*v1.Node) []*v1.Node {
	if len(feasible) < 2 {
		return feasible
	}
	infos := make([]fwk.NodeInfo, len(feasible))
	for i, node := range feasible {
		infos[i] = c.NodeInfo(node)
	}
	s := c.simulator
	s.check(c.framework.RunPreScorePlugins(s.ctx, c.state, c.pod, infos).AsError())
	scores, status := c.framework.RunScorePlugins(s.ctx, c.state, c.pod, infos)
	if s.check(status.AsError()); len(scores) == 0 {
		return feasible
	}
	var best []*v1.Node
	highest := slices.MaxFunc(scores, func(a, b fwk.NodePluginScores) int { return cmp.Compare(a.TotalScore, b.TotalScore) }).TotalScore
	for i, score := range scores {
		if score.TotalScore == highest {
			best = append(best, feasible[i])
		}
	}
	return best
}

// Holds returns the room that the node keeps for agents.
func (c *Cycle) Holds(node *v1.Node) []agentroom.Hold {
	return c.simulator.agents.Holds(c.simulator.logger, c.NodeInfo(node))
}

// NodeInfo returns the node as the plugins see it in this cycle, or nil if it is gone.
func (c *Cycle) NodeInfo(node *v1.Node) fwk.NodeInfo {
	info, err := c.simulator.view.Get(node.Name)
	if err != nil {
		return nil
	}
	return info
}
