package integration

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster/clustertest"
	"github.com/bulkhead-scheduler/bulkhead/internal/lab/labtest"
	"github.com/bulkhead-scheduler/bulkhead/internal/lab/poll"
	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
)

// currentConditions returns nil unless the status is about the policy's present spec. kubectl wait does the same.
func currentConditions(c *labtest.Cluster, object *unstructured.Unstructured) []metav1.Condition {
	var policy v1alpha1.PlacementPolicy
	c.Must(runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &policy))
	if policy.Status.ObservedGeneration != policy.Generation {
		return nil
	}
	return policy.Status.Conditions
}

// awaitReasons waits until the policy's conditions have these reasons, by type.
func awaitReasons(c *labtest.Cluster, want map[string]string) {
	c.Eventually(func(ctx context.Context) error {
		stored, err := c.Objects.Dynamic.Resource(v1alpha1.Resource).Get(ctx, v1alpha1.PolicyName, metav1.GetOptions{})
		if err != nil {
			return err
		}
		for conditionType, reason := range want {
			if got := meta.FindStatusCondition(currentConditions(c, stored), conditionType); got == nil || got.Reason != reason {
				return fmt.Errorf("%s is %+v, want the reason %s", conditionType, got, reason)
			}
		}
		return nil
	})
}

// watchSettled sets the policy, and calls isLast with every status that is written for the new spec, until isLast returns true.
func watchSettled(t testing.TB, c *labtest.Cluster, spec string, isLast func(settled *metav1.Condition, all []metav1.Condition) bool) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), labtest.Patience)
	defer cancel()
	policies := c.Objects.Dynamic.Resource(v1alpha1.Resource)
	before, err := policies.Get(ctx, v1alpha1.PolicyName, metav1.GetOptions{})
	c.Must(err)
	watcher, err := policies.Watch(ctx, metav1.ListOptions{ResourceVersion: before.GetResourceVersion()})
	c.Must(err)
	defer watcher.Stop()
	c.SetPolicy(spec)
	var conditions []metav1.Condition
	for event := range watcher.ResultChan() {
		object, isPolicy := event.Object.(*unstructured.Unstructured)
		if !isPolicy || object.GetGeneration() == before.GetGeneration() {
			continue
		}
		conditions = currentConditions(c, object)
		if conditions != nil && isLast(meta.FindStatusCondition(conditions, v1alpha1.ConditionSettled), conditions) {
			return
		}
	}
	t.Fatalf("the watch has ended with the conditions %+v", conditions)
}

// freezeWebhooks refuses every update of a MutatingWebhookConfiguration.
func (s *stage) freezeWebhooks() (thaw func()) {
	s.Apply(`
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: frozen}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [admissionregistration.k8s.io], apiVersions: [v1], operations: [UPDATE], resources: [mutatingwebhookconfigurations]}]
  validations: [{expression: "false"}]
---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: frozen}, spec: {policyName: frozen, validationActions: [Deny]}}`)
	admission := s.Client.AdmissionregistrationV1()
	s.Eventually(func(ctx context.Context) error {
		_, err := admission.MutatingWebhookConfigurations().Patch(ctx, cluster.SplitWebhookName, types.MergePatchType, []byte("{}"), metav1.PatchOptions{DryRun: []string{metav1.DryRunAll}})
		return poll.Unless(apierrors.IsInvalid(err))
	})
	return func() {
		s.Must(admission.ValidatingAdmissionPolicyBindings().Delete(s.t.Context(), "frozen", metav1.DeleteOptions{}))
	}
}

// testSettledAfterASplitIsAdded lets the controller switch the webhook on only after the first status, which is the usual order.
func testSettledAfterASplitIsAdded(s *stage) {
	const group = "name: app, rebalance: {after: 0s, holdEvictions: 5m}"
	s.usePolicy("groups: [{" + group + "}]")
	s.Eventually(func(ctx context.Context) error {
		configuration, err := s.Client.AdmissionregistrationV1().MutatingWebhookConfigurations().Get(ctx, cluster.SplitWebhookName, metav1.GetOptions{})
		return errors.Join(err, poll.Unless(err == nil && !cluster.GatesPods(configuration)))
	})
	m := s.deploy("added", 2, "")
	m.wantShares(2, 0)
	awaitReasons(s.Cluster, map[string]string{v1alpha1.ConditionSettled: "NothingToMove", v1alpha1.ConditionSplitsAvailable: "NotNeeded"})

	thaw, isFrozen := s.freezeWebhooks(), true
	watchSettled(s.t, s.Cluster, "groups: [{"+group+", "+clustertest.SpotSplit+"}]", func(settled *metav1.Condition, all []metav1.Condition) bool {
		s.t.Logf("Settled is %s: %s", settled.Status, settled.Message)
		if isFrozen {
			if !meta.IsStatusConditionFalse(all, v1alpha1.ConditionSplitsAvailable) || !meta.IsStatusConditionTrue(all, v1alpha1.ConditionHeldEvictionsAvailable) {
				s.t.Errorf("before the webhook is on, the conditions are %+v", all)
			}
			thaw()
			isFrozen = false
		}
		isSettled := settled.Status == metav1.ConditionTrue
		if isSettled && !meta.IsStatusConditionTrue(all, v1alpha1.ConditionPlaced) {
			s.t.Errorf("the policy is Settled with moves to come: %+v", all)
		}
		return isSettled
	})
	m.wantShares(1, 1)
	s.usePolicy(splitSpec)
}

// addMisplacedDeployment does the work of the controllers and the scheduler, which the cluster lacks.
func (c *stampCluster) addMisplacedDeployment(ctx context.Context, namespace string) {
	c.AddNodes(labtest.Node("app", "1", ""), labtest.Node("infra", "1", "pool=infra"))
	pod := labtest.Pod(namespace, "web", "0", "app=web")
	pod.Spec.SchedulerName = v1.DefaultSchedulerName
	selector, template := &metav1.LabelSelector{MatchLabels: pod.Labels}, v1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: pod.Labels}, Spec: pod.Spec}
	ownedBy := func(owner metav1.Object, kind string) []metav1.OwnerReference {
		return []metav1.OwnerReference{*metav1.NewControllerRef(owner, appsv1.SchemeGroupVersion.WithKind(kind))}
	}
	deployment, err := c.Client.AppsV1().Deployments(namespace).Create(ctx, &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Name: "web"}, Spec: appsv1.DeploymentSpec{Selector: selector, Template: template},
	}, metav1.CreateOptions{})
	c.Must(err)
	set, err := c.Client.AppsV1().ReplicaSets(namespace).Create(ctx, &appsv1.ReplicaSet{
		ObjectMeta: metav1.ObjectMeta{Name: "web", OwnerReferences: ownedBy(deployment, cluster.KindDeployment)}, Spec: appsv1.ReplicaSetSpec{Selector: selector, Template: template},
	}, metav1.CreateOptions{})
	c.Must(err)
	pod.OwnerReferences = ownedBy(set, cluster.KindReplicaSet)
	c.AddPod(pod)
	c.Must(c.Client.CoreV1().Pods(namespace).Bind(ctx, &v1.Binding{ObjectMeta: metav1.ObjectMeta{Name: pod.Name}, Target: v1.ObjectReference{Name: "app"}}, metav1.CreateOptions{}))
}

// rebalancing is admissionSpec with moves for the group infra.
func rebalancing(fields string) string {
	return strings.Replace(admissionSpec, "- name: infra\n", "- name: infra\n  rebalance: {"+fields+"}\n", 1)
}

// checkSettledBeforeTheWebhookIsReached starts a controller that is not yet among its Service's endpoints.
func checkSettledBeforeTheWebhookIsReached(t *testing.T, c *stampCluster) {
	c.Controller.Kill()
	c.addMisplacedDeployment(t.Context(), "routed")
	controller, err := c.StartController(t.Context(), "--leader-elect=false", "--webhook-address=127.0.0.1:0")
	c.Must(err)
	defer controller.Kill()
	watchSettled(t, c.Cluster, rebalancing(""), func(settled *metav1.Condition, all []metav1.Condition) bool {
		if settled.Status == metav1.ConditionTrue {
			t.Errorf("the policy is Settled with a move to come: %+v", all)
		}
		return meta.IsStatusConditionFalse(all, v1alpha1.ConditionStampingAvailable) && strings.Contains(settled.Message, "1 NoAdmission")
	})
}

// checkConditionsWithoutMoves leaves a controller that stamps pods, and has no eviction webhook to probe.
func checkConditionsWithoutMoves(t *testing.T, c *stampCluster) {
	c.SetPolicy(rebalancing("holdEvictions: 5m"))
	var err error
	c.Controller, err = c.StartController(t.Context(), "--leader-elect=false", "--moves=false")
	c.Must(err)
	c.awaitStamp(replicaPod("routed", ""), "infra")
	c.WaitMetrics(c.Controller, map[string]float64{"bulkhead_controller_webhook_reachable": 0})
	c.SetPolicy(rebalancing("holdEvictions: 6m")) // so that the status is from after the probe's verdict
	awaitReasons(c.Cluster, map[string]string{
		v1alpha1.ConditionStampingAvailable: "Available", v1alpha1.ConditionHeldEvictionsAvailable: string(cluster.WebhookUnreachable), v1alpha1.ConditionReady: string(cluster.WebhookUnreachable),
	})
}
