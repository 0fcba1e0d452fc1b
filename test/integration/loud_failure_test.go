package integration

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"github.com/bulkhead-scheduler/bulkhead/internal/lab/embedded"
	"github.com/bulkhead-scheduler/bulkhead/internal/lab/labtest"
	"github.com/bulkhead-scheduler/bulkhead/internal/lab/poll"
	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
)

const loudPolicy = `groups:
- name: infra
  nodes: [{label: pool, values: [infra]}]
  pods: [{podSelector: {matchLabels: {tier: infra}}}]
- name: app`

// An ailing cluster has one node, in the group infra. So whether an app pod is bound shows if a policy is in force.
type ailing struct {
	*labtest.Cluster
	scheduler *embedded.Scheduler
}

// startAiling lets prepare break the cluster before the scheduler starts.
func startAiling(t *testing.T, without embedded.Parts, prepare func(*ailing)) *ailing {
	c := &ailing{Cluster: labtest.Start(t, embedded.Options{Without: embedded.Processes | embedded.Admission | without})}
	c.AddNodes(labtest.Node("infra", "8", "pool=infra"))
	prepare(c)
	var err error
	c.scheduler, err = c.StartScheduler(t.Context(), embedded.SchedulerOptions{})
	c.Must(err)
	return c
}

// waitLog waits for one line that has all the texts.
func (c *ailing) waitLog(texts ...string) {
	c.Eventually(func(context.Context) error {
		for line := range strings.Lines(c.scheduler.Log()) {
			if !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(line, text) }) {
				return nil
			}
		}
		return fmt.Errorf("no line of the log has %q", texts)
	})
}

// waitNotReady also wants the scheduler alive, since a restart would mend nothing.
func (c *ailing) waitNotReady(cause, fix string) {
	c.waitLog(cause, fix)
	c.Eventually(func(ctx context.Context) error {
		if _, err := c.scheduler.Get(ctx, "/readyz"); err == nil || !strings.Contains(err.Error(), cause) {
			return errors.Join(fmt.Errorf("/readyz should fail with %q", cause), err)
		}
		_, err := c.scheduler.Get(ctx, "/livez")
		return err
	})
}

func (c *ailing) waitPolicy(generation, usable float64) {
	c.WaitMetrics(c.scheduler, map[string]float64{"bulkhead_policy_generation": generation, "bulkhead_policy_usable": usable})
}

// wantWorking leaves a pending app pod of the given name.
func (c *ailing) wantWorking(ctx context.Context, name string) {
	c.Must(c.scheduler.WaitReady(ctx))
	c.WaitBound(c.AddPod(labtest.Pod("default", name+"-infra", "10m", "tier=infra")))
	c.WaitUnschedulable(c.AddPod(labtest.Pod("default", name, "10m", "")), `pod is in group "app"`)
}

func (c *ailing) crds() dynamic.ResourceInterface {
	return c.Objects.Dynamic.Resource(apiextensionsv1.SchemeGroupVersion.WithResource("customresourcedefinitions"))
}

func (c *ailing) revoke(ctx context.Context, resource string) {
	roles := c.Client.RbacV1().ClusterRoles()
	role, err := roles.Get(ctx, embedded.BulkheadName, metav1.GetOptions{})
	c.Must(err)
	role.Rules = slices.DeleteFunc(role.Rules, func(rule rbacv1.PolicyRule) bool { return slices.Contains(rule.Resources, resource) })
	_, err = roles.Update(ctx, role, metav1.UpdateOptions{})
	c.Must(err)
}

func TestLoudWithoutTheCRD(t *testing.T) {
	t.Parallel()
	const crd = "placementpolicies.bulkhead.dev"
	ctx := t.Context()
	c := startAiling(t, embedded.CRD, func(*ailing) {})
	c.waitNotReady("CRD "+crd, "install.yaml")
	c.waitPolicy(0, 0)

	mend := func(pod string) {
		c.Must(c.Install(ctx, embedded.CRD))
		c.SetPolicy(loudPolicy)
		c.waitPolicy(1, 1)
		c.wantWorking(ctx, pod)
	}
	mend("first")

	c.Must(c.crds().Delete(ctx, crd, metav1.DeleteOptions{}))
	c.waitLog("PlacementPolicy was deleted")
	c.WaitMetrics(c.scheduler, map[string]float64{"bulkhead_policy_generation": 0})
	c.waitNotReady("CRD "+crd, "install.yaml")
	mend("second")
}

func TestLoudWithoutAPermission(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	c := startAiling(t, 0, func(c *ailing) {
		c.SetPolicy(loudPolicy)
		c.revoke(ctx, "placementpolicies")
	})
	early := c.AddPod(labtest.Pod("default", "early", "10m", ""))
	c.waitNotReady("list placementpolicies.bulkhead.dev", "ClusterRole")
	c.Must(c.Install(ctx, embedded.RBAC))
	c.WaitUnschedulable(early, `pod is in group "app"`) // a policy that it could not read was not taken for none
	c.wantWorking(ctx, "first")

	// No informer misses this one: only a binding would.
	c.revoke(ctx, "pods/binding")
	c.Eventually(func(context.Context) error { // the authorizer hears of the change a moment later
		probe := labtest.Pod("default", "", "0", "tier=infra")
		probe.GenerateName = "probe-"
		probe = c.WaitPod(c.AddPod(probe), "tried", func(pod *v1.Pod) bool { return len(pod.Status.Conditions) > 0 })
		return poll.Unless(probe.Spec.NodeName == "")
	})
	waiting := c.AddPod(labtest.Pod("default", "waiting", "10m", "tier=infra"))
	c.waitNotReady("create pods/binding", "ClusterRole")
	c.Must(c.Install(ctx, embedded.RBAC))
	c.WaitBound(waiting)
	c.wantWorking(ctx, "second")
}

func TestLoudWhenThePolicyIsUnusableOrDeleted(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	// A newer release's CRD lets in a field that this release does not know.
	setFromTheFuture := func(c *ailing) {
		policies := c.Objects.Dynamic.Resource(v1alpha1.Resource)
		c.Eventually(func(ctx context.Context) error {
			stored, err := policies.Patch(ctx, v1alpha1.PolicyName, types.MergePatchType, []byte(`{"spec": {"future": true}}`), metav1.PatchOptions{})
			if err != nil {
				return err
			}
			if _, kept, _ := unstructured.NestedBool(stored.Object, "spec", "future"); !kept {
				return errors.New("the API server still prunes the field")
			}
			return nil
		})
	}
	c := startAiling(t, 0, func(c *ailing) {
		c.SetPolicy(loudPolicy)
		_, err := c.crds().Patch(ctx, v1alpha1.Resource.GroupResource().String(), types.JSONPatchType, []byte(`[{"op": "add",
			"path": "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/future", "value": {"type": "boolean"}}]`), metav1.PatchOptions{})
		c.Must(err)
		setFromTheFuture(c)
	})
	policies := c.Objects.Dynamic.Resource(v1alpha1.Resource)

	c.waitLog("PlacementPolicy cannot be used", "future")
	c.waitPolicy(0, 0)
	early := c.AddPod(labtest.Pod("default", "early", "10m", "tier=infra"))
	c.WaitUnschedulable(early, "PlacementPolicy cannot be used")

	mended, err := policies.Patch(ctx, v1alpha1.PolicyName, types.MergePatchType, []byte(`{"spec": {"future": null}}`), metav1.PatchOptions{})
	c.Must(err)
	c.WaitBound(early)
	c.waitPolicy(float64(mended.GetGeneration()), 1)
	c.wantWorking(ctx, "app")

	setFromTheFuture(c)
	c.waitPolicy(0, 0)
	app := labtest.Pod("default", "app", "10m", "")
	c.WaitUnschedulable(app, "PlacementPolicy cannot be used")

	c.Must(policies.Delete(ctx, v1alpha1.PolicyName, metav1.DeleteOptions{}))
	c.waitLog("PlacementPolicy was deleted")
	c.waitPolicy(0, 1)
	c.WaitBound(app)
}
