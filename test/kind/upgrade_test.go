package kind

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"
	v1 "k8s.io/api/core/v1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/bulkhead-scheduler/bulkhead/internal/lab/observe"
	"github.com/bulkhead-scheduler/bulkhead/internal/lab/scenario"
	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
)

// released has the last release's source, and its image.
const released = root + "bin/tools/released/"

// The pods of this Deployment become Ready only when the test says so. That keeps a move under way for as long as the test needs.
const gatedDeployment = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: gated}, spec: {progressDeadlineSeconds: 3600, selector: {matchLabels: {app: gated}},
  template: {metadata: {labels: {app: gated}}, spec: {readinessGates: [{conditionType: example.com/open}], containers: [{name: main, image: %q}]}}}}`

func TestUpgradeAndRollback(t *testing.T) {
	c := connect(t, "upgrade")
	values := c.removeBulkhead()
	spec := func() string { return c.kubectl("get", policy, "--output=jsonpath={.spec}") }
	patch := func(operations string) { c.kubectl("patch", policy, "--type=json", "--patch="+operations) }

	mover := connect(t, "logging")
	mover.startGatedOnAppNode()
	readiness, err := observe.WatchReadiness(t.Context(), c.client, &scenario.KeepReady{Pods: scenario.Pods{Namespace: mover.namespace}}, nil)
	c.must(err)

	c.installReleased()
	c.deployRouted(3)
	c.awaitPods(3, v1alpha1.SchedulerName)
	c.kubectl("label", "namespace", mover.namespace, route)
	mover.awaitAdmission(v1alpha1.SchedulerName)
	patch(`[{"op": "add", "path": "/spec/groups/0/rebalance", "value": {"after": "0s"}}]`)
	mover.awaitMoving(1)
	mover.awaitRunningPodMoves(1)
	if owners := mover.kubectl("get", "pods", "--selector="+v1alpha1.MovingLabel, "--output=jsonpath={..ownerReferences[?(@.controller==true)].kind}"); owners != "Deployment" {
		t.Fatalf("the moving pod's controller is %q, want its Deployment", owners)
	}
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
	t.Log("released: a policy is stored, 3 stamped pods run, and a move waits for its successor")

	c.helm("upgrade", "bulkhead", chart, "--reset-then-reuse-values", values, "--wait")
	mover.awaitRunningPodMoves(1)
	mover.awaitMoving(1)
	c.scale(6)
	c.awaitPods(6, v1alpha1.SchedulerName)
	wantUnchanged()
	t.Log("upgraded: the policy is unchanged, the move still waits, and 3 new pods are spread with the old ones")

	pause := func() {
		c.kubectl("patch", policy, "--type=merge", `--patch={"spec": {"rebalance": {"paused": true}}}`)
		mover.awaitRunningPodMoves(0)
		mover.awaitMoving(0)
	}
	pause()
	patch(`[{"op": "remove", "path": "/spec/rebalance"}]`)
	mover.awaitRunningPodMoves(1)
	mover.awaitMoving(1)
	t.Log("the new controller has undone that move at a pause, and has started a move of its own")

	// These are the steps of docs/upgrade.md.
	pause()
	c.helm("rollback", "bulkhead", "1", "--wait")
	patch(`[{"op": "remove", "path": "/spec/rebalance"}]`)
	c.scale(9)
	c.awaitPods(9, v1alpha1.SchedulerName)
	wantUnchanged()
	if programs := c.run("kubectl", "get", "deployments", "--namespace="+system, "--output=jsonpath={..image}"); programs != "bulkhead-scheduler:released bulkhead-scheduler:released" {
		t.Errorf("the images are %s, want the released scheduler and controller", programs)
	}
	t.Log("rolled back in the middle of that move: the released scheduler spreads 3 more pods, and the first 3 never restarted")

	mover.awaitMoving(1)
	mover.openGates()
	mover.awaitMoving(0)
	if pod := mover.pods("")[0]; mover.nodeLabel(&pod, "pool") != "infra" {
		t.Errorf("pod %s is still on %s", pod.Name, pod.Spec.NodeName)
	}
	_, err = readiness.Check()
	c.must(err)
	t.Log("the released controller has finished the move, and its Deployment had a Ready pod throughout")
}

func TestUpgradeDuringAHeldDrain(t *testing.T) {
	c := connect(t, "held")
	values := c.removeBulkhead()
	c.installReleased()
	c.kubectl("patch", policy, "--type=json", `--patch=[{"op": "add", "path": "/spec/groups/1/rebalance", "value": {"holdEvictions": "5m"}}]`)
	c.kubectl("label", "namespace", c.namespace, route)
	c.awaitAdmission(v1alpha1.SchedulerName)
	c.startGatedOnAppNode()
	readiness, err := observe.WatchReadiness(t.Context(), c.client, &scenario.KeepReady{Pods: scenario.Pods{Namespace: c.namespace}}, nil)
	c.must(err)

	c.drainGated(func() { c.helm("upgrade", "bulkhead", chart, "--reset-then-reuse-values", values, "--wait") })
	t.Log("the new controller has finished a drain that the released controller held")

	// These are the steps of docs/upgrade.md.
	c.kubectl("patch", policy, "--type=merge", `--patch={"spec": {"rebalance": {"paused": true}}}`)
	newer := strings.Fields(c.run("kubectl", "get", "pods", "--namespace="+system, "--output=name"))
	c.helm("rollback", "bulkhead", "1", "--wait")
	c.run("kubectl", append([]string{"wait", "--namespace=" + system, "--for=delete", "--timeout=2m"}, newer...)...)
	c.kubectl("patch", policy, "--type=merge", `--patch={"spec": {"rebalance": {"paused": false}}}`)
	c.drainGated(func() {})
	cost, err := readiness.Check()
	if c.must(err); cost.PodsRestarted != 2 {
		t.Errorf("%d pods were restarted, want one for each drain", cost.PodsRestarted)
	}
	t.Log("after a rollback the released controller has held another drain, and the Deployment had a Ready pod throughout")
}

// drainGated drains the node of the namespace's only pod, and calls whileHeld before it lets the successor become Ready.
func (c *cluster) drainGated(whileHeld func()) {
	c.kubectl("wait", policy, "--for=condition=Ready", "--timeout=2m")
	node := c.pods("")[0].Spec.NodeName
	defer c.kubectl("uncordon", node)
	var drain errgroup.Group
	drain.Go(func() error {
		_, err := c.tryKubectl("drain", node, "--ignore-daemonsets", "--timeout=4m")
		return err
	})
	c.awaitMoving(1)
	whileHeld()
	c.awaitMoving(1)
	c.openGates()
	c.must(drain.Wait())
	c.awaitMoving(0)
	c.awaitRunningPodMoves(0)
}

func (c *cluster) installReleased() {
	archive, err := os.ReadFile(released + "image.tar")
	c.must(err)
	c.loadImage(archive)
	c.helm("install", "bulkhead", released+".source/manifests/chart", "--set=image.tag=released,image.pullPolicy=Never,nodeSelector.pool=infra", "--wait")
	c.kubectl("apply", "--filename="+released+".source/hack/kind/policy.yaml")
}

func (c *cluster) startGatedOnAppNode() {
	c.kubectl("cordon", "--selector=pool=infra")
	defer c.kubectl("uncordon", "--selector=pool=infra")
	c.kubectl("apply", "--filename="+c.file(fmt.Sprintf(gatedDeployment, *workloadImage)))
	c.awaitMoving(0)
	c.openGates()
}

// openGates makes the namespace's pods Ready.
func (c *cluster) openGates() {
	for _, pod := range c.pods("") {
		c.kubectl("patch", "pod", pod.Name, "--subresource=status", `--patch={"status": {"conditions": [{"type": "example.com/open", "status": "True"}]}}`)
	}
	c.await(func() error {
		for _, pod := range c.pods("") {
			if pod.DeletionTimestamp == nil && !podutil.IsPodReady(&pod) {
				return fmt.Errorf("pod %s is not Ready", pod.Name)
			}
		}
		return nil
	})
}

// awaitMoving waits until the namespace has only one running replica, and that many pods that are being moved.
func (c *cluster) awaitMoving(want int) {
	c.await(func() error {
		pods, running, moving := c.pods(""), 0, 0
		for _, pod := range pods {
			if pod.Status.Phase == v1.PodRunning && pod.DeletionTimestamp == nil {
				running++
			}
			if pod.Labels[v1alpha1.MovingLabel] != "" {
				moving++
			}
		}
		if len(pods) != 1+want || running != len(pods) || moving != want {
			return fmt.Errorf("of %d pods, %d run and %d are being moved; want %d to be moved", len(pods), running, moving, want)
		}
		return nil
	})
}

// awaitRunningPodMoves waits until that many of the namespace's PodMoves are under way.
func (c *cluster) awaitRunningPodMoves(want int) {
	c.await(func() error {
		got := strings.Fields(c.kubectl("get", "podmoves", "--field-selector=status.phase=Running", "--output=name"))
		if len(got) != want {
			return fmt.Errorf("the running PodMoves are %q, want %d", got, want)
		}
		return nil
	})
}
