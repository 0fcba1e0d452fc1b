package kind

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
)

func TestReleaseLifecycle(t *testing.T) {
	c := connect(t, "lifecycle")
	c.deployRouted(3)
	c.awaitPods(3, v1alpha1.SchedulerName)
	t.Logf("installed: 3 pods of an unedited Deployment run on app nodes, and %s leads", c.leader())

	before := c.leader()
	c.helm("upgrade", "bulkhead", chart, "--reuse-values", "--set=config.parallelism=8", "--wait")
	t.Logf("upgraded: the new config restarted the scheduler, and %s leads", c.awaitLeaderOtherThan(before))

	// The leader goes as soon as it has bound one more pod, while most are still to be created.
	before = c.leader()
	c.scale(45)
	c.await(func() error {
		if len(c.pods("spec.nodeName!=")) <= 3 {
			return errors.New("no further pod is bound")
		}
		return nil
	})
	c.must(c.client.CoreV1().Pods(system).Delete(t.Context(), before, metav1.DeleteOptions{}))
	bound, deleted := len(c.pods("spec.nodeName!=")), time.Now()
	after := c.awaitLeaderOtherThan(before)
	t.Logf("deleted the leader with %d of 45 pods bound: %s leads after %v", bound, after, time.Since(deleted).Round(100*time.Millisecond))
	t.Logf("45 pods run on app nodes, by zone %v", c.awaitPods(45, v1alpha1.SchedulerName))

	values := c.file(c.helm("get", "values", "bulkhead", "--output=yaml"))
	c.helm("uninstall", "bulkhead", "--wait")
	c.kubectl("wait", policy, "--for=condition=Ready=Unknown", "--timeout=0")
	c.awaitAdmission(v1.DefaultSchedulerName)
	c.scale(47)
	c.awaitPods(2, v1.DefaultSchedulerName)
	t.Log("uninstalled: the policy is kept, and default-scheduler places new pods")

	c.helm("install", "bulkhead", chart, "--values="+values, "--set=config.parallelism=null", "--wait")
	c.awaitAdmission(v1alpha1.SchedulerName)
	t.Log("installed again: pods are routed under the kept policy")
}

func (c *cluster) deployRouted(replicas int) {
	c.kubectl("label", "namespace", c.namespace, route)
	c.awaitAdmission(v1alpha1.SchedulerName)
	c.kubectl("create", "deployment", "web", "--image="+*workloadImage, fmt.Sprint("--replicas=", replicas))
}

func (c *cluster) scale(replicas int) {
	c.kubectl("scale", "deployment/web", fmt.Sprint("--replicas=", replicas))
}

// awaitPods waits until n of the scheduler's pods run, and counts them by zone. Bulkhead's must be even over the app nodes.
func (c *cluster) awaitPods(n int, scheduler string) map[string]int {
	var pods []v1.Pod
	c.await(func() error {
		if pods = c.pods("status.phase=Running,spec.schedulerName=" + scheduler); len(pods) != n {
			return fmt.Errorf("%d pods of %s run, want %d", len(pods), scheduler, n)
		}
		return nil
	})
	zones := map[string]int{}
	for _, pod := range pods {
		zone, pool := c.nodeLabel(&pod, v1.LabelTopologyZone), c.nodeLabel(&pod, "pool")
		if zones[zone]++; scheduler == v1alpha1.SchedulerName && (pool != "app" || zones[zone] > n/3) {
			c.Errorf("pod %s is on a node of pool %q, as pod %d in zone %s", pod.Name, pool, zones[zone], zone)
		}
	}
	return zones
}

// leader waits for a pod that holds the lease and is not on its way out.
func (c *cluster) leader() (name string) {
	c.await(func() error {
		lease, err := c.client.CoordinationV1().Leases(system).Get(c.ctx, "bulkhead-scheduler", metav1.GetOptions{})
		if err != nil {
			return err
		}
		name, _, _ = strings.Cut(ptr.Deref(lease.Spec.HolderIdentity, ""), "_")
		pod, err := c.client.CoreV1().Pods(system).Get(c.ctx, name, metav1.GetOptions{})
		if err == nil && pod.DeletionTimestamp != nil {
			err = fmt.Errorf("the leader %s is terminating", name)
		}
		return err
	})
	return name
}

func (c *cluster) awaitLeaderOtherThan(old string) (name string) {
	c.await(func() error {
		if name = c.leader(); name == old {
			return fmt.Errorf("%s still leads", old)
		}
		return nil
	})
	return name
}
