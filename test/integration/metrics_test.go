package integration

import (
	"context"
	"fmt"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bulkhead-scheduler/bulkhead/internal/lab/embedded"
	"github.com/bulkhead-scheduler/bulkhead/internal/lab/labtest"
)

func TestMetricsFollowTheCluster(t *testing.T) {
	t.Parallel()
	c := labtest.Start(t, embedded.Options{Without: embedded.Processes&^embedded.Bulkhead | embedded.Admission})
	want := func(values map[string]float64) {
		t.Helper()
		c.WaitMetrics(c.Bulkhead, values)
	}
	want(map[string]float64{
		"bulkhead_policy_generation": 0, "bulkhead_policy_usable": 1, "bulkhead_agent_holds": 0,
		`leader_election_master_status{name="bulkhead-scheduler"}`: 1,
	})

	const policy = `groups:
- name: infra
  nodes: [{label: pool, values: [infra]}]
  pods: [{podSelector: {matchLabels: {tier: infra}}}]
  overflow: {to: [app]}
- name: app`
	c.SetPolicy(policy)
	c.AddNodes(labtest.Node("infra", "1", "pool=infra"), labtest.Node("app-1", "4", ""), labtest.Node("app-2", "4", ""))
	want(map[string]float64{
		"bulkhead_policy_generation":          1,
		`bulkhead_group_nodes{group="infra"}`: 1, `bulkhead_group_pending_pods{group="infra"}`: 0,
		`bulkhead_group_nodes{group="app"}`: 2, `bulkhead_group_pending_pods{group="app"}`: 0,
	})

	// Neither a gated pod nor another scheduler's waits for us.
	gated, foreign := labtest.Pod("default", "gated", "1", ""), labtest.Pod("default", "foreign", "1", "")
	gated.Spec.SchedulingGates = []v1.PodSchedulingGate{{Name: "example.com/gate"}}
	foreign.Spec.SchedulerName = "another"
	c.AddPod(gated)
	c.AddPod(foreign)
	for _, name := range []string{"home", "spills", "spills-too"} {
		c.WaitBound(c.AddPod(labtest.Pod("default", name, "600m", "tier=infra")))
	}
	for name, labels := range map[string]string{"huge-infra": "tier=infra", "huge-1": "", "huge-2": ""} {
		c.WaitUnschedulable(c.AddPod(labtest.Pod("default", name, "100", labels)), "")
	}
	want(map[string]float64{
		`bulkhead_group_pending_pods{group="infra"}`:       1,
		`bulkhead_group_pending_pods{group="app"}`:         2,
		`bulkhead_overflows_total{from="infra", to="app"}`: 2,
	})

	// No controller runs, so each node waits for its agent until the test supplies one.
	c.Apply(`apiVersion: apps/v1
kind: DaemonSet
metadata: {name: agent}
spec:
  selector: {matchLabels: {app: agent}}
  template:
    metadata: {labels: {app: agent}}
    spec: {containers: [{name: main, image: agent, resources: {requests: {cpu: 100m}}}]}`)
	want(map[string]float64{"bulkhead_agent_holds": 3})
	set, err := c.Client.AppsV1().DaemonSets("default").Get(t.Context(), "agent", metav1.GetOptions{})
	c.Must(err)
	agent := labtest.Pod("default", "agent", "100m", "app=agent")
	agent.Spec.NodeName = "app-1"
	agent.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "DaemonSet", Name: set.Name, UID: set.UID, Controller: new(true)}}
	c.AddPod(agent)
	want(map[string]float64{"bulkhead_agent_holds": 2})

	// Labels stay bounded because a group's series go with it.
	c.SetPolicy("groups: [{name: all}]")
	want(map[string]float64{
		"bulkhead_policy_generation": 2, `bulkhead_group_nodes{group="all"}`: 3, `bulkhead_group_pending_pods{group="all"}`: 3,
	})
	c.Eventually(func(ctx context.Context) error {
		values, err := labtest.Scrape(ctx, c.Bulkhead)
		for series := range values {
			if strings.HasPrefix(series, "bulkhead_") && (strings.Contains(series, `"infra"`) || strings.Contains(series, `"app"`)) {
				return fmt.Errorf("%s has outlived its group", series)
			}
		}
		return err
	})
}
