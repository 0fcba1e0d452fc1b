// Package kind tests the life of a Helm release on the cluster of `make kind-up`.
package kind

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/utils/ptr"

	"github.com/bulkhead-scheduler/bulkhead/internal/lab/poll"
	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
)

var workloadImage = flag.String("kind-workload-image", "", "run on the cluster of `make kind-up`, with pods of this image")

const (
	root       = "../../"
	kubeconfig = root + "bin/kind.kubeconfig"
	system     = "bulkhead-system"
)

type cluster struct {
	*testing.T
	client kubernetes.Interface
	// namespace is routed to Bulkhead.
	namespace string
}

func TestReleaseLifecycle(t *testing.T) {
	if *workloadImage == "" {
		t.Skip("needs a kind cluster: run `make kind-test`")
	}
	c := connect(t)
	c.deploy()
	c.scale(3)
	c.awaitPods(3, v1alpha1.SchedulerName)
	t.Logf("installed: 3 pods of an unedited Deployment run on app nodes, and %s leads", c.leader())

	before := c.leader()
	c.helm("upgrade", "bulkhead", root+"manifests/chart", "--reuse-values", "--set=config.parallelism=8", "--wait", "--hide-notes")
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

	values := filepath.Join(t.TempDir(), "values.yaml")
	c.must(os.WriteFile(values, []byte(c.helm("get", "values", "bulkhead", "--output=yaml")), 0o600))
	c.helm("uninstall", "bulkhead", "--wait")
	_, err := c.client.Discovery().RESTClient().Get().AbsPath("/apis", v1alpha1.GroupVersion.String(), "placementpolicies/cluster").DoRaw(t.Context())
	c.must(err)
	c.awaitAdmission(v1.DefaultSchedulerName)
	c.scale(47)
	c.awaitPods(2, v1.DefaultSchedulerName)
	t.Log("uninstalled: the policy is kept, and default-scheduler places new pods")

	c.helm("install", "bulkhead", root+"manifests/chart", "--values="+values, "--set=config.parallelism=null", "--wait", "--hide-notes")
	c.awaitAdmission(v1alpha1.SchedulerName)
	t.Log("installed again: pods are routed under the kept policy")
}

func connect(t *testing.T) *cluster {
	c := &cluster{T: t}
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	c.must(err)
	config.QPS = -1
	c.client, err = kubernetes.NewForConfig(config)
	c.must(err)
	namespace, err := c.client.CoreV1().Namespaces().Create(t.Context(), &v1.Namespace{ObjectMeta: metav1.ObjectMeta{
		GenerateName: "shop-", Labels: map[string]string{v1alpha1.AdmissionLabel: v1alpha1.AdmissionRoute},
	}}, metav1.CreateOptions{})
	c.must(err)
	c.namespace = namespace.Name
	t.Cleanup(func() {
		c.must(c.client.CoreV1().Namespaces().Delete(context.WithoutCancel(t.Context()), c.namespace, metav1.DeleteOptions{}))
	})
	return c
}

func (c *cluster) must(err error) {
	c.Helper()
	if err != nil {
		c.Fatal(err)
	}
}

func (c *cluster) await(check func() error) {
	c.Helper()
	if err := poll.Until(c.Context(), 5*time.Minute, func(context.Context) error { return check() }); err != nil {
		c.Fatal(err)
	}
}

func (c *cluster) helm(args ...string) string {
	c.Helper()
	command := exec.CommandContext(c.Context(), root+"bin/tools/helm", append(args, "--kubeconfig="+kubeconfig, "--kube-context=kind-bulkhead", "--namespace="+system)...)
	command.Stderr = os.Stderr
	output, err := command.Output()
	c.must(err)
	return string(output)
}

func podSpec() v1.PodSpec {
	return v1.PodSpec{Containers: []v1.Container{{Name: "web", Image: *workloadImage, ImagePullPolicy: v1.PullIfNotPresent}}}
}

func (c *cluster) deploy() {
	c.awaitAdmission(v1alpha1.SchedulerName)
	web := metav1.ObjectMeta{Name: "web", Labels: map[string]string{"app": "web"}}
	_, err := c.client.AppsV1().Deployments(c.namespace).Create(c.Context(), &appsv1.Deployment{ObjectMeta: web, Spec: appsv1.DeploymentSpec{
		Selector: &metav1.LabelSelector{MatchLabels: web.Labels},
		Template: v1.PodTemplateSpec{ObjectMeta: web, Spec: podSpec()},
	}}, metav1.CreateOptions{})
	c.must(err)
}

func (c *cluster) scale(replicas int) {
	patch := fmt.Appendf(nil, `{"spec": {"replicas": %d}}`, replicas)
	_, err := c.client.AppsV1().Deployments(c.namespace).Patch(c.Context(), "web", types.MergePatchType, patch, metav1.PatchOptions{})
	c.must(err)
}

// awaitAdmission waits until new pods go to the scheduler.
func (c *cluster) awaitAdmission(scheduler string) {
	c.await(func() error {
		pod := &v1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "trial"}, Spec: podSpec()}
		pod, err := c.client.CoreV1().Pods(c.namespace).Create(c.Context(), pod, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		if err == nil && pod.Spec.SchedulerName != scheduler {
			err = fmt.Errorf("a new pod goes to %s, want %s", pod.Spec.SchedulerName, scheduler)
		}
		return err
	})
}

func (c *cluster) pods(fields string) []v1.Pod {
	pods, err := c.client.CoreV1().Pods(c.namespace).List(c.Context(), metav1.ListOptions{FieldSelector: fields})
	c.must(err)
	return pods.Items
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
		node, err := c.client.CoreV1().Nodes().Get(c.Context(), pod.Spec.NodeName, metav1.GetOptions{})
		c.must(err)
		zone := node.Labels[v1.LabelTopologyZone]
		if zones[zone]++; scheduler == v1alpha1.SchedulerName && (node.Labels["pool"] != "app" || zones[zone] > n/3) {
			c.Errorf("pod %s is on a node of pool %q, as pod %d in zone %s", pod.Name, node.Labels["pool"], zones[zone], zone)
		}
	}
	return zones
}

// leader waits for a pod that holds the lease and is not on its way out.
func (c *cluster) leader() (name string) {
	c.await(func() error {
		lease, err := c.client.CoordinationV1().Leases(system).Get(c.Context(), "bulkhead-scheduler", metav1.GetOptions{})
		if err != nil {
			return err
		}
		name, _, _ = strings.Cut(ptr.Deref(lease.Spec.HolderIdentity, ""), "_")
		pod, err := c.client.CoreV1().Pods(system).Get(c.Context(), name, metav1.GetOptions{})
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
