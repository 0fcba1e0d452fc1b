package integration

import (
	"context"
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bulkhead-scheduler/bulkhead/internal/lab/embedded"
	"github.com/bulkhead-scheduler/bulkhead/internal/lab/labtest"
)

const onlySchedulerConfig = `apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
leaderElection: {resourceNamespace: bulkhead-system}
profiles:
- schedulerName: bulkhead
- schedulerName: default-scheduler
  plugins:
    multiPoint:
      enabled:
      - {name: NodeGroup, weight: 50}
      - {name: GroupTopologySpread, weight: 2}
      - {name: GroupPodAffinity, weight: 2}
      - {name: AgentRoom}
      disabled:
      - {name: PodTopologySpread}
      - {name: InterPodAffinity}
    filter:
      enabled:
      - {name: NodeGroup}
`

// No kube-scheduler runs, and the workloads name no scheduler.
func TestRunningAsTheOnlyScheduler(t *testing.T) {
	t.Parallel()
	c := labtest.Start(t, embedded.Options{Without: embedded.Schedulers | embedded.Admission})
	c.SetPolicy(`groups:
- name: infra
  nodes: [{label: pool, values: [infra]}]
  pods: [{podSelector: {matchLabels: {app: dns}}}]
- name: app
  spread: {nodes: Required}`)
	c.AddNodes(labtest.Node("infra", "4", "pool=infra"), labtest.Node("app-1", "4", ""), labtest.Node("app-2", "4", ""))
	c.AddScheduler(embedded.SchedulerOptions{Config: onlySchedulerConfig})

	for _, workload := range []struct{ kind, name, replicas string }{
		{"DaemonSet", "agent", ""}, {"Deployment", "dns", "replicas: 2"}, {"Deployment", "web", "replicas: 3"},
	} {
		c.Apply(fmt.Sprintf(`apiVersion: apps/v1
kind: %s
metadata: {name: %s}
spec:
  %s
  selector: {matchLabels: {app: %[2]s}}
  template:
    metadata: {labels: {app: %[2]s}}
    spec: {containers: [{name: main, image: %[2]s}]}`, workload.kind, workload.name, workload.replicas))
	}
	want := map[string]int{
		"agent on infra": 1, "agent on app-1": 1, "agent on app-2": 1,
		"dns on infra": 2,
		"web on app-1": 1, "web on app-2": 1, "web unschedulable": 1,
	}
	c.Eventually(func(ctx context.Context) error {
		pods, err := c.Client.CoreV1().Pods("default").List(ctx, metav1.ListOptions{})
		if err != nil {
			return err
		}
		got := map[string]int{}
		for _, pod := range pods.Items {
			if pod.Status.Phase == v1.PodRunning {
				got[pod.Labels["app"]+" on "+pod.Spec.NodeName]++
			} else if labtest.Unschedulable(&pod) != "" {
				got[pod.Labels["app"]+" unschedulable"]++
			}
		}
		if diff := cmp.Diff(want, got); diff != "" {
			return fmt.Errorf("pods (-want +got):\n%s", diff)
		}
		return nil
	})

	// Pods that name Bulkhead keep working.
	c.WaitUnschedulable(c.AddPod(labtest.Pod("default", "huge", "5", "")), `pod is in group "app"`)
	if node := c.WaitBound(c.AddPod(labtest.Pod("default", "named", "1", "app=dns"))); node != "infra" {
		t.Errorf("a pod that names Bulkhead is on %s, want infra", node)
	}
}
