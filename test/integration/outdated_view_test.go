package integration

import (
	"context"
	"errors"
	"strings"
	"testing"

	coordinationv1 "k8s.io/api/coordination/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/bulkhead-scheduler/bulkhead/internal/lab/embedded"
	"github.com/bulkhead-scheduler/bulkhead/internal/lab/labtest"
)

// In each case a pod waits only for the room that a DaemonSet holds on the one node. Then something else rules the
// node out, a standby's watch on that is held back, the DaemonSet goes, and the standby takes over. By its view,
// the pod now fits.
func TestNoPlacementByAnOutdatedView(t *testing.T) {
	t.Parallel()
	cluster := labtest.Start(t, embedded.Options{Without: embedded.Processes | embedded.Admission})
	cluster.AddNamespace("ops", "")
	unlabel := []byte(`{"metadata": {"labels": {"tier": null}}}`)
	for _, test := range []struct {
		name, resource string
		change         func(ctx context.Context, c *labtest.Cluster) error
		want           string
	}{
		{"the node fills up", "pods", func(_ context.Context, c *labtest.Cluster) error {
			rival := labtest.Pod("ops", "rival", "1", "")
			rival.Spec.NodeName = "only"
			c.AddPod(rival)
			return nil
		}, "Insufficient cpu"},
		{"the node leaves the group", "nodes", func(ctx context.Context, c *labtest.Cluster) error {
			_, err := c.Client.CoreV1().Nodes().Patch(ctx, "only", types.MergePatchType, unlabel, metav1.PatchOptions{})
			return err
		}, "which has no nodes"},
		{"the node is deleted", "nodes", func(ctx context.Context, c *labtest.Cluster) error {
			return c.Client.CoreV1().Nodes().Delete(ctx, "only", metav1.DeleteOptions{})
		}, "no nodes available"},
		{"the namespace leaves the group", "namespaces", func(ctx context.Context, c *labtest.Cluster) error {
			_, err := c.Client.CoreV1().Namespaces().Patch(ctx, "ops", types.MergePatchType, unlabel, metav1.PatchOptions{})
			return err
		}, `pod is in group "app"`},
		{"the policy changes", "placementpolicies", func(_ context.Context, c *labtest.Cluster) error {
			c.SetPolicy(tierPolicy("other"))
			return nil
		}, `pod is in group "app"`},
	} {
		t.Run(test.name, func(t *testing.T) {
			c, ctx := cluster.For(t), t.Context()
			pod := waitingForHeldRoom(ctx, c)
			giveLease(ctx, c, "another")
			tap := newTap(t, c, test.resource)
			scheduler := c.AddScheduler(embedded.SchedulerOptions{Server: tap.url, Flags: []string{"--leader-elect-retry-period=100ms"}})
			defer scheduler.Kill()

			tap.hold()
			c.Must(test.change(ctx, c))
			c.Must(c.Client.AppsV1().DaemonSets("ops").Delete(ctx, "holder", metav1.DeleteOptions{}))
			giveLease(ctx, c, "")
			c.WaitPod(pod, "held up, with the log saying why", func(pod *v1.Pod) bool {
				return pod.Spec.NodeName != "" || strings.Contains(scheduler.Log(), `catch up" resource="`+test.resource)
			})
			tap.release()
			c.WaitUnschedulable(pod, test.want)
		})
	}
}

func tierPolicy(podTier string) string {
	return `groups:
- name: infra
  nodes: [{label: tier, values: [infra]}]
  pods: [{namespaceSelector: {matchLabels: {tier: ` + podTier + `}}}]
- name: app`
}

// waitingForHeldRoom undoes whatever the last case did.
func waitingForHeldRoom(ctx context.Context, c *labtest.Cluster) *v1.Pod {
	c.Must(errors.Join(
		c.Client.CoreV1().Pods("ops").DeleteCollection(ctx, *metav1.NewDeleteOptions(0), metav1.ListOptions{}),
		c.Client.CoreV1().Nodes().DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{})))
	c.SetPolicy(tierPolicy("infra"))
	c.AddNodes(labtest.Node("only", "1", "tier=infra"))
	c.Apply(`
apiVersion: v1
kind: Namespace
metadata: {name: ops, labels: {tier: infra}}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: holder, namespace: ops}
spec:
  selector: {matchLabels: {app: holder}}
  template:
    metadata: {labels: {app: holder}}
    spec:
      containers: [{name: main, image: pause, resources: {requests: {cpu: 1}}}]`)
	return c.AddPod(labtest.Pod("ops", "waiting", "1", ""))
}

// giveLease frees the lease if the holder is empty.
func giveLease(ctx context.Context, c *labtest.Cluster, holder string) {
	leases := c.Client.CoordinationV1().Leases(embedded.BulkheadNamespace)
	c.Must(leases.DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{}))
	if holder != "" {
		_, err := leases.Create(ctx, &coordinationv1.Lease{
			ObjectMeta: metav1.ObjectMeta{Name: embedded.BulkheadName},
			Spec:       coordinationv1.LeaseSpec{HolderIdentity: &holder, LeaseDurationSeconds: new(int32(3600))},
		}, metav1.CreateOptions{})
		c.Must(err)
	}
}
