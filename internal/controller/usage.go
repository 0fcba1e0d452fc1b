package controller

import (
	"context"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	metricsclient "k8s.io/metrics/pkg/client/clientset/versioned/typed/metrics/v1beta1"

	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
)

// readUsage serves every proof, since the scheduler scores by real use. A reading brings a pass only if a node is hot, or was.
func (c *controller) readUsage(ctx context.Context, client metricsclient.MetricsV1beta1Interface) {
	wasHot := false
	c.usage.Client, c.usage.Pods = client, c.informers.Pods
	c.usage.Wanted = func() bool { p := c.policy.Load(); return p.HasUsage() && p.Rebalances() }
	c.usage.Done = func() {
		isHot := c.hasHotNode()
		if isHot || wasHot {
			c.queue.Add(struct{}{})
		}
		wasHot = isHot
	}
	c.usage.Run(ctx)
}

func (c *controller) hasHotNode() bool {
	s := &cluster.Snapshot{Policy: c.policy.Load(), Usage: c.usage.Current()}
	nodes, _ := c.informers.Core().V1().Nodes().Lister().List(labels.Everything()) // a store has no errors
	return s.Usage != nil && slices.ContainsFunc(nodes, func(node *v1.Node) bool {
		used, _ := s.Usage.Node(node.Name)
		return s.Policy.NodeGroup(node).MovesFor(v1alpha1.MoveLoad) && s.Pressure(node, used) > 1
	})
}
