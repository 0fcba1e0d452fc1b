package kind

import (
	"fmt"
	"os"
	"slices"
	"testing"

	v1 "k8s.io/api/core/v1"

	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
)

// released has the last release's source, and its image.
const released = root + "bin/tools/released/"

func TestUpgradeAndRollback(t *testing.T) {
	c := connect(t, "upgrade")
	values := c.removeBulkhead()
	archive, err := os.ReadFile(released + "image.tar")
	c.must(err)
	c.loadImage(archive)
	spec := func() string { return c.kubectl("get", policy, "--output=jsonpath={.spec}") }
	patch := func(operations string) { c.kubectl("patch", policy, "--type=json", "--patch="+operations) }

	c.helm("install", "bulkhead", released+".source/manifests/chart", "--set=image.tag=released,image.pullPolicy=Never,nodeSelector.pool=infra", "--wait")
	c.kubectl("apply", "--filename="+released+".source/hack/kind/policy.yaml")
	c.deployRouted(3)
	c.awaitPods(3, v1alpha1.SchedulerName)
	stored, stamped := spec(), c.pods("")
	wantUnchanged := func() {
		t.Helper()
		if now := spec(); now != stored {
			t.Errorf("the policy is %s, want %s", now, stored)
		}
		pods := c.pods("status.phase=Running")
		for _, old := range stamped {
			if !slices.ContainsFunc(pods, func(pod v1.Pod) bool { return pod.UID == old.UID && pod.DeletionTimestamp == nil }) {
				t.Errorf("pod %s no longer runs", old.Name)
			}
		}
	}
	t.Log("released: a policy is stored, and 3 stamped pods run")

	c.helm("upgrade", "bulkhead", chart, "--reset-then-reuse-values", values, "--wait")
	c.kubectl("wait", policy, "--for=condition=Placed", "--timeout=5m")
	c.scale(6)
	c.awaitPods(6, v1alpha1.SchedulerName)
	wantUnchanged()
	t.Log("upgraded: the policy is unchanged and Placed, and 3 new pods are spread with the old ones")

	patch(`[{"op": "add", "path": "/spec/groups/1/rebalance", "value": {"after": "0s"}}]`)
	c.await(func() error {
		for _, pod := range c.pods("") {
			if pod.Annotations[v1.PodDeletionCost] != "" {
				return nil
			}
		}
		return fmt.Errorf("no pod has %s", v1.PodDeletionCost)
	})

	patch(`[{"op": "add", "path": "/spec/rebalance", "value": {"paused": true}}]`)
	patch(`[{"op": "remove", "path": "/spec/groups/1/rebalance"}, {"op": "remove", "path": "/spec/rebalance"}]`)
	c.helm("rollback", "bulkhead", "1", "--wait")
	c.scale(9)
	c.awaitPods(9, v1alpha1.SchedulerName)
	wantUnchanged()
	if programs := c.run("kubectl", "get", "deployments", "--namespace="+system, "--output=jsonpath={..image}"); programs != "bulkhead-scheduler:released bulkhead-scheduler:released" {
		t.Errorf("the images are %s, want the released scheduler and controller", programs)
	}
	t.Log("rolled back, after rebalance was on: the released scheduler spreads 3 more pods, and the first 3 never restarted")
}
