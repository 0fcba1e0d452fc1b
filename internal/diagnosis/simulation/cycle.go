package simulation

import (
	"fmt"

	v1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"github.com/bulkhead-scheduler/bulkhead/pkg/plugins/placement"
)

// Cycle is one attempt to schedule a pod, up to Filter. It is good until the next change or the next Cycle.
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
	s.check(s.scheduler.Cache.UpdateSnapshot(s.logger, s.view))
	if err := s.Err(); err != nil {
		c.rejection = fwk.AsStatus(err)
		return c
	}
	placement.OpenOverflow(c.state, overflow)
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

// NodeInfo returns the node as the plugins see it in this cycle, or nil if it is gone.
func (c *Cycle) NodeInfo(node *v1.Node) fwk.NodeInfo {
	info, err := c.simulator.view.Get(node.Name)
	if err != nil {
		return nil
	}
	return info
}

// Handle is what the plugins were given.
func (c *Cycle) Handle() fwk.Handle {
	return c.framework
}
