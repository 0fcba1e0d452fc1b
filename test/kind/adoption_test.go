package kind

import (
	"fmt"
	"slices"
	"testing"

	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
)

func TestAdoptionUnderTraffic(t *testing.T) {
	c := connect(t, "monitoring")
	values := c.removeBulkhead()
	c.serveOnAppNodes()
	traffic := c.startTraffic()

	file := c.file(c.run("kubectl", "bulkhead", "init", "--rebalance"))
	t.Log(c.run("kubectl", "bulkhead", "plan", "--policy", file))
	c.helm("install", "bulkhead", chart, values, "--wait")
	c.kubectl("label", "namespace", c.namespace, route)
	c.kubectl("apply", "--filename="+file)
	c.kubectl("wait", policy, "--for=condition=Settled", "--timeout=15m")
	if err := c.checkOnInfraNodes(); err != nil {
		t.Errorf("the policy is Settled, but %v", err)
	}
	c.drainTheSingleReplica()
	t.Log(c.kubectl("events", "--for=deployment/single"))

	if failed := traffic.failures(); failed > 0 {
		t.Errorf("%d requests failed", failed)
	}
}

// This is the control. It also shows that the clients notice a gap.
func TestAdoptionByEviction(t *testing.T) {
	c := connect(t, "monitoring")
	c.serveOnAppNodes()
	traffic := c.startTraffic()

	c.kubectl("label", "namespace", c.namespace, route)
	c.awaitAdmission(v1alpha1.SchedulerName)
	c.kubectl("delete", "poddisruptionbudget/single")
	for _, pod := range c.pods("") {
		c.await(func() error {
			return c.client.CoreV1().Pods(c.namespace).EvictV1(c.ctx, &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Name: pod.Name}})
		})
	}
	c.await(c.checkOnInfraNodes)
	c.drainTheSingleReplica()

	if traffic.failures() == 0 {
		t.Error("no request failed, though the single replica was evicted twice")
	}
}

// checkOnInfraNodes wants four Ready pods there, and elsewhere only pods that are on their way out.
func (c *cluster) checkOnInfraNodes() error {
	pods := slices.DeleteFunc(c.pods(""), func(pod v1.Pod) bool { return pod.DeletionTimestamp != nil })
	for _, pod := range pods {
		if !podutil.IsPodReady(&pod) || c.nodeLabel(&pod, "pool") != "infra" {
			return fmt.Errorf("pod %s is not Ready on an infra node: it is %s on %q", pod.Name, pod.Status.Phase, pod.Spec.NodeName)
		}
	}
	if len(pods) != 4 {
		return fmt.Errorf("there are %d pods, want 4", len(pods))
	}
	return nil
}

// drainTheSingleReplica drains its node, and gives it back once it is empty.
func (c *cluster) drainTheSingleReplica() {
	pods := c.pods("")
	node := pods[slices.IndexFunc(pods, func(pod v1.Pod) bool { return pod.Labels["app"] == "single" && pod.DeletionTimestamp == nil })].Spec.NodeName
	func() {
		defer c.kubectl("uncordon", node)
		c.kubectl("drain", node, "--ignore-daemonsets", "--delete-emptydir-data", "--timeout=5m")
	}()
	c.await(c.checkOnInfraNodes)
}
