package integration

import (
	"context"
	"errors"
	"regexp"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/bulkhead-scheduler/bulkhead/internal/lab/embedded"
	"github.com/bulkhead-scheduler/bulkhead/internal/lab/labtest"
	"github.com/bulkhead-scheduler/bulkhead/internal/lab/poll"
)

const agentsFirstPolicy = `
waitForAgents: {agents: [{podSelector: {matchLabels: {app: mesh}}}], timeout: TIMEOUT}
groups:
- {name: infra, nodes: [{label: pool, values: [infra]}], pods: [{namespaces: [default]}], overflow: {to: [app]}}
- name: app`

// meshAgent runs on the nodes that have the label mesh. Its pods are Ready only once the test says so.
const meshAgent = `{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: mesh, namespace: kube-system}, spec: {selector: {matchLabels: {app: mesh}}, template: {
  metadata: {labels: {app: mesh}, annotations: {lab.bulkhead.dev/ready-after: 1h}}, spec: {nodeSelector: {mesh: "yes"}, containers: [{name: main, image: main}]}}}}`

func TestAgentsFirst(t *testing.T) {
	t.Parallel()
	c := labtest.Start(t, embedded.Options{Without: embedded.Controller})
	c.SetPolicy(strings.Replace(agentsFirstPolicy, "TIMEOUT", "1h", 1))
	c.Apply(meshAgent)
	c.AddNodes(labtest.Node("full", "1", "pool=infra"), labtest.Node("app", "8", ""))
	c.WaitMetrics(c.Bulkhead, map[string]float64{"bulkhead_policy_generation": 1, `bulkhead_group_nodes{group="infra"}`: 1})
	victim := c.AddPod(labtest.Pod("default", "victim", "1", ""))
	c.WaitBound(victim)
	addNode := func(name string) (agent *v1.Pod) {
		c.AddNodes(labtest.Node(name, "1", "pool=infra,mesh=yes"))
		c.Eventually(func(ctx context.Context) error {
			pods, err := c.Client.CoreV1().Pods("kube-system").List(ctx, metav1.ListOptions{FieldSelector: "spec.nodeName=" + name})
			if err != nil || len(pods.Items) == 0 {
				return errors.Join(err, errors.New("the node has no agent"))
			}
			agent = &pods.Items[0]
			return nil
		})
		return agent
	}

	agent := addNode("new")
	urgent := labtest.Pod("default", "urgent", "1", "")
	urgent.Spec.PriorityClassName = "system-cluster-critical"
	c.AddPod(urgent)
	if message := c.WaitUnschedulable(urgent, "waited for DaemonSet kube-system/mesh"); !strings.Contains(message, "agents of node new for at most ") {
		t.Errorf("the message lacks the time: %s", message)
	}
	why, _, _ := runPlugin(t, "why", "urgent", "--kubeconfig", c.Kubeconfig)
	if !regexp.MustCompile(`new takes it once kube-system/mesh is Ready there, and in \d+m at the latest`).MatchString(why) || strings.Contains(why, "add one more") {
		t.Errorf("why says:\n%s", why)
	}
	_, err := c.Client.CoreV1().Pods(agent.Namespace).Patch(t.Context(), agent.Name, types.MergePatchType,
		[]byte(`{"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}}`), metav1.PatchOptions{}, "status")
	c.Must(err)
	if node := c.WaitBound(urgent); node != "new" {
		t.Errorf("the pod has not waited, and is on %s", node)
	}
	c.WaitPod(victim, "not preempted", func(pod *v1.Pod) bool { return pod.DeletionTimestamp == nil })

	c.SetPolicy(strings.Replace(agentsFirstPolicy, "TIMEOUT", "10s", 1))
	c.WaitMetrics(c.Bulkhead, map[string]float64{"bulkhead_policy_generation": 2})
	addNode("broken")
	if node := c.WaitBound(c.AddPod(labtest.Pod("default", "patient", "1", ""))); node != "broken" {
		t.Errorf("the pod has not waited for the timeout, and is on %s", node)
	}
	c.WaitMetrics(c.Bulkhead, map[string]float64{"bulkhead_agent_wait_timeouts_total": 1})
	c.Eventually(func(ctx context.Context) error {
		events, err := c.Client.CoreV1().Events("").List(ctx, metav1.ListOptions{FieldSelector: "reason=AgentsTimedOut,involvedObject.kind=Node,involvedObject.name=broken"})
		return errors.Join(err, poll.Unless(err == nil && len(events.Items) == 1))
	})
}
