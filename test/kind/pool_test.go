package kind

import (
	"strings"
	"testing"

	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
)

// replacePool drains the infra nodes one after another, as a node pool upgrade does, and returns how many requests failed.
// The servers have no PodDisruptionBudget. Bulkhead's own pods are on those nodes too.
func replacePool(t *testing.T, holds bool) int {
	c := connect(t, "monitoring")
	c.kubectl("label", "namespace", c.namespace, route)
	// The group wants one replica to a node and to a zone. While a node is away, that would leave one of three Pending.
	spread := `{"op": "replace", "path": "/spec/groups/0/spread", "value": {"nodes": "Preferred"}}`
	if holds {
		spread += `, {"op": "add", "path": "/spec/groups/0/rebalance", "value": {"holdEvictions": "5m"}}`
	}
	c.kubectl("patch", policy, "--type=json", "--patch=["+spread+"]")
	t.Cleanup(func() { c.kubectl("replace", "--force", "--filename="+root+"hack/kind/policy.yaml") })
	c.awaitAdmission(v1alpha1.SchedulerName)
	c.loadServerImage()
	c.serve()
	c.kubectl("delete", "poddisruptionbudgets", "--all")
	traffic := c.startTraffic()

	for node := range strings.FieldsSeq(c.kubectl("get", "nodes", "--selector=pool=infra", "--output=name")) {
		func() {
			defer c.kubectl("uncordon", node)
			c.kubectl("drain", node, "--ignore-daemonsets", "--delete-emptydir-data", "--timeout=5m")
		}()
	}
	c.await(c.checkOnInfraNodes)
	t.Log(c.kubectl("get", "podmoves"))
	return traffic.failures()
}

func TestPoolReplacementUnderTraffic(t *testing.T) {
	if failed := replacePool(t, true); failed > 0 {
		t.Errorf("%d requests failed", failed)
	}
}

// This is the control.
func TestPoolReplacementWithoutHolds(t *testing.T) {
	if replacePool(t, false) == 0 {
		t.Error("no request failed, though the single replica was evicted")
	}
}
