package integration

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"

	"github.com/bulkhead-scheduler/bulkhead/internal/apis/podmove"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster/workload"
	"github.com/bulkhead-scheduler/bulkhead/internal/controller/webhook"
	"github.com/bulkhead-scheduler/bulkhead/internal/kubectl"
	"github.com/bulkhead-scheduler/bulkhead/internal/lab/embedded"
	"github.com/bulkhead-scheduler/bulkhead/internal/lab/labtest"
	"github.com/bulkhead-scheduler/bulkhead/internal/lab/poll"
	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
)

// holdStories need the real API server and controllers. The tables of package drain have the other cases.
var holdStories = map[string]func(m *holdStory){
	"asked-once": func(m *holdStory) {
		m.deploy(1)
		m.cordon()
		node := m.addRoom()
		if err := m.evict(&m.old[0], metav1.DeleteOptions{GracePeriodSeconds: new(int64(7))}); !isHeld(err) {
			m.t.Fatalf("the eviction should be held, got %v", err)
		}
		if done := m.awaitMove(podmove.Succeeded, ""); done.Spec.Reason != podmove.Eviction || *done.Spec.GracePeriodSeconds != 7 || done.Status.To != node {
			m.t.Errorf("the record is %+v", done)
		}
		m.wantMoved(node)
	},
	"under-a-strict-budget": func(m *holdStory) {
		m.deploy(2)
		m.addBudget("minAvailable: 100%")
		m.wantDrained()
	},
	"budget-counts-it-once": func(m *holdStory) {
		m.deploy(3)
		m.addBudget("maxUnavailable: 2")
		m.hold()
		m.addBudget("maxUnavailable: 1") // so that the status is from after the pod has left its ReplicaSet
		m.awaitBudget(func(status policyv1.PodDisruptionBudgetStatus) bool {
			return status.ExpectedPods == 3 && status.DisruptionsAllowed == 1
		})
		m.wantDrained()
	},
	"selected-by-the-hash": func(m *holdStory) {
		m.deploy(1)
		hash := fmt.Sprintf("{pod-template-hash: %q}", m.old[0].Labels[workload.HashLabel])
		m.apply(`{apiVersion: v1, kind: Service, metadata: {name: web, namespace: NAMESPACE}, spec: {ports: [{port: 80}], selector: ` + hash + `}}`)
		m.apply(`{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: web, namespace: NAMESPACE},
			spec: {podSelector: {}, ingress: [{from: [{namespaceSelector: {}, podSelector: {matchLabels: ` + hash + `}}]}]}}`)
		m.hold()
		m.wantDrained()
	},
	"rollout-in-mid-hold": func(m *holdStory) {
		m.addWorkload(cluster.KindDeployment, "web", "replicas: 2, strategy: {rollingUpdate: {maxUnavailable: 1}},", "")
		m.settle(2)
		m.keepReady(new(1))
		held := m.hold()
		m.patchDeployment(`{"spec": {"template": {"metadata": {"labels": {"version": "2"}}}}}`)
		isNew := func(pod *v1.Pod) bool { return pod.Labels["version"] == "2" }
		m.await("the rollout to go as far as it can", func(pods []v1.Pod) bool { return count(pods, isNew) == 2 })
		m.wantHeld(held)
		node := m.addRoom()
		m.await("only the new revision", func(pods []v1.Pod) bool { return len(pods) == 2 && count(pods, isNew) == 2 })
		m.wantMoved(node)
	},
	"broken-rollout": func(m *holdStory) {
		m.deploy(1)
		m.cordon()
		m.patchDeployment(`{"spec": {"template": {"metadata": {"labels": {"version": "2"}}}}}`)
		m.await("a new pod", func(pods []v1.Pod) bool { return len(pods) == 2 })
		m.awaitCaches()
		m.drain()
	},
	"scaled-to-zero": func(m *holdStory) {
		m.deploy(1)
		m.addBudget("minAvailable: 1")
		m.hold()
		m.patchDeployment(`{"spec": {"replicas": 0}}`)
		m.wantNoPods()
	},
	"uninstalled": func(m *holdStory) {
		m.deploy(1)
		m.hold()
		m.Must(m.Client.AppsV1().Deployments(m.namespace).Delete(m.t.Context(), "web", metav1.DeleteOptions{}))
		m.wantNoPods()
	},
	"orphaned": func(m *holdStory) {
		m.deploy(1)
		held := m.hold()
		m.Must(m.Client.AppsV1().Deployments(m.namespace).Delete(m.t.Context(), "web", metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationOrphan)}))
		m.WaitPod(held, "back in its ReplicaSet", func(pod *v1.Pod) bool {
			return !cluster.IsMoving(pod) && ptr.Deref(metav1.GetControllerOf(pod), metav1.OwnerReference{}).Kind == cluster.KindReplicaSet
		})
	},
	"terminating-namespace": func(m *holdStory) {
		m.deploy(1)
		m.hold()
		m.Must(m.Client.CoreV1().Namespaces().Delete(m.t.Context(), m.namespace, metav1.DeleteOptions{}))
		m.wantNoPods()
	},
	"move-deleted": func(m *holdStory) {
		m.deploy(1)
		held := m.hold()
		m.Must(m.podMoves().Delete(m.t.Context(), metav1.GetControllerOf(held).Name, metav1.DeleteOptions{}))
		m.WaitPod(held, "unmarked", func(pod *v1.Pod) bool { return !cluster.IsMoving(pod) })
		m.wantHandedBack()
		m.awaitCaches()
		m.wantPassed(metav1.DeleteOptions{})
	},

	"dry-run": func(m *holdStory) {
		m.deploy(1)
		m.cordon()
		m.wantPassed(metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}})
	},
	"node-in-use": func(m *holdStory) {
		m.deploy(2)
		m.wantPassed(metav1.DeleteOptions{})
	},
	"failing-precondition": func(m *holdStory) {
		m.deploy(1)
		m.cordon()
		m.patch("namespaces/"+m.namespace+"/pods/"+m.old[0].Name, `{"metadata": {"annotations": {"changed": ""}}}`)
		if err := m.evict(&m.old[0], *metav1.NewRVDeletionPrecondition(m.old[0].ResourceVersion)); !apierrors.IsConflict(err) {
			m.t.Errorf("want a conflict, got %v", err)
		}
		m.wantNoMove()
		m.wantHandedBack()
	},

	"successor-never-ready": func(m *holdStory) {
		m.deploy(1)
		m.hold()
		m.endHolds()
		m.drain()
		// The move is Failed, or Undone if the evictor was slow to ask again.
		m.Eventually(func(context.Context) error {
			return poll.Unless(m.moves()[0].Status.Cause == podmove.HoldExpired)
		})
	},
	"successor-refused-at-first": func(m *holdStory) {
		m.deploy(1)
		allow := m.deny("CREATE", "true", m.tryCreate)
		m.cordon()
		m.wantHeld(&m.old[0])
		m.Eventually(func(context.Context) error { return poll.Unless(len(m.events("FailedCreate")) > 0) })
		m.wantHeld(&m.old[0])
		allow()
		m.wantDrained()
	},
	"drained-again": func(m *holdStory) {
		m.deploy(1)
		m.hold()
		m.endHolds()
		m.awaitMove(podmove.Undone, podmove.HoldExpired)
		m.wantHandedBack()
		m.patch("namespaces/"+m.namespace, `{"metadata": {"labels": {"hold": null}}}`)
		m.uncordon()
		m.Eventually(func(context.Context) error { return poll.Unless(m.moves()[0].Status.DrainEnded) })
		m.awaitCaches()
		m.hold()
		m.wantDrained()
	},
	"shared-budget": func(m *holdStory) {
		// The successor of web becomes Ready, which the budget counts, and never available, which would finish the move.
		m.addWorkload(cluster.KindDeployment, "web", "minReadySeconds: 3000, progressDeadlineSeconds: 3600,", "")
		m.addWorkload(cluster.KindDeployment, "other", "strategy: {type: Recreate},", "")
		m.settle(2)
		m.keepReady(new(1))
		held := m.hold()
		m.addBudget("minAvailable: 2") // had it come sooner, web would not have started first
		m.addRoom()
		m.awaitWaits(1, podmove.ForReadiness)
		m.stallNewPods()
		m.awaitEviction(m.oldOf("other"))
		m.endHolds()
		m.awaitWaits(1, podmove.ForUndo)
		m.WaitPod(held, "marked as the surplus", func(pod *v1.Pod) bool { return pod.Annotations[v1.PodDeletionCost] != "" })
		m.awaitCaches()
		if pod := m.current(held); cluster.IsTerminating(pod) || !cluster.IsMoving(pod) {
			m.t.Fatal("the pod was handed back, though the budget counts on both it and its successor")
		}
		m.Must(m.Client.PolicyV1().PodDisruptionBudgets(m.namespace).Delete(m.t.Context(), "all", metav1.DeleteOptions{}))
		m.awaitMove(podmove.Undone, podmove.HoldExpired)
		m.await("the old pods to have gone", func(pods []v1.Pod) bool { return count(pods, m.isOld) == 0 })
	},

	"full-quota": func(m *holdStory) {
		m.deploy(1)
		m.limitPods(1)
		m.drain()
	},
	"a-dozen-share-a-quota": func(m *holdStory) {
		const singles = 12
		for i := range singles {
			m.addWorkload(cluster.KindDeployment, fmt.Sprint("single-", i), "", "")
		}
		m.settle(singles)
		m.limitPods(singles + 1)
		m.wantDrained()
		if refusals := m.events("FailedCreate"); len(refusals) > 0 {
			m.t.Errorf("a successor was started with no quota for it: %s", refusals[0].Message)
		}
	},

	// A backup tool creates each object anew, with no status. The UIDs in a restored spec are those of objects that have gone.
	"restored": func(m *holdStory) {
		m.deploy(1)
		m.cordon()
		for _, method := range []podmove.Method{podmove.StartFirst, podmove.EvictFirst, podmove.Wait} {
			restored := restoredMove(&m.old[0], method)
			_, err := m.podMoves().Create(m.t.Context(), restored, metav1.CreateOptions{})
			m.Must(err)
		}
		m.Eventually(func(context.Context) error {
			if all := m.moves(); slices.ContainsFunc(all, func(move podmove.PodMove) bool { return move.IsRunning() }) {
				return fmt.Errorf("a restored move is running:%s", describeMoves(all))
			}
			return nil
		})
		m.wantHandedBack()
		m.wantDrained()
	},
}

func restoredMove(pod *v1.Pod, method podmove.Method) *podmove.PodMove {
	restored := &podmove.PodMove{ObjectMeta: metav1.ObjectMeta{Name: strings.ToLower(string(method))}, Spec: podmove.Spec{
		Workload: "deployment/web", Owner: podmove.Owner{APIVersion: "apps/v1", Kind: cluster.KindDeployment, Reference: podmove.Reference{Name: "web", UID: "gone"}},
		Pod: podmove.Reference{Name: pod.Name, UID: "gone"}, Group: "app", Reason: podmove.Eviction, Method: method, From: pod.Spec.NodeName,
		Deadline: metav1.NewTime(time.Now().Add(-time.Hour)), Replicas: 1,
	}}
	if method == podmove.EvictFirst {
		restored.Spec.Reason = v1alpha1.MoveMisplaced
	}
	return restored
}

func TestHeldEvictions(t *testing.T) {
	t.Parallel()
	c := labtest.Start(t, embedded.Options{})
	c.AddNodes(labtest.Node("app", "8", ""), labtest.Node("short", "8", "pool=short"))
	(&stage{c, t}).usePolicy(holdingSpec)
	c.AddNamespace("probe", v1alpha1.AdmissionLabel+"=route")
	(&stampCluster{Cluster: c}).awaitStamp(replicaPod("probe", ""), "app")
	c.WaitMetrics(c.Controller, map[string]float64{"bulkhead_controller_webhook_reachable": 1})
	start := func(t *testing.T, name string) *holdStory { return newHoldStory(&stage{c.For(t), t}, name) }

	stories := maps.Clone(holdStories)
	maps.Copy(stories, waitStories)
	tellSideBySide(t, c, newHoldStory, stories)
	t.Run("a lowered hold ends a drain that hangs", func(t *testing.T) {
		const timedOut = `bulkhead_controller_evictions_timed_out_total{group="app"}`
		m := start(t, "lowered")
		m.deploy(1)
		m.hold()
		before := m.WaitMetrics(c.Controller, nil)[timedOut]
		m.SetPolicy(strings.Replace(holdingSpec, "10m", "1s", 1))
		m.drain()
		m.WaitMetrics(c.Controller, map[string]float64{timedOut: before + 1})
		m.usePolicy(holdingSpec)
	})
	tellAcrossOutage(t, c)
	t.Run("the controller may change only how the webhook is called", func(t *testing.T) {
		config := rest.CopyConfig(c.Config)
		config.Impersonate.UserName = controllerUser
		configuration, err := c.Client.AdmissionregistrationV1().ValidatingWebhookConfigurations().Get(t.Context(), webhook.Name, metav1.GetOptions{})
		c.For(t).Must(err)
		configuration.Webhooks[0].Rules[0].Resources = []string{"secrets"}
		_, err = kubernetes.NewForConfigOrDie(config).AdmissionregistrationV1().ValidatingWebhookConfigurations().Update(t.Context(), configuration, metav1.UpdateOptions{DryRun: []string{metav1.DryRunAll}})
		if !apierrors.IsForbidden(err) {
			t.Errorf("pointing the webhook at Secrets: %v", err)
		}
	})

	// This hold lasts until the last subtest.
	orphan := start(t, "crd-deleted")
	orphan.deploy(1)
	orphan.hold()
	t.Run("a hung controller holds nothing", func(t *testing.T) {
		m := start(t, "hung")
		m.deploy(1)
		m.cordon()
		m.Must(c.Controller.Suspend(t.Context()))
		m.wantPassed(metav1.DeleteOptions{})
	})
	c.Controller.Kill()
	t.Run("the status and the audit say that the webhook is not reached", func(t *testing.T) {
		c := c.For(t)
		restartController(t, c)
		c.Must(c.Client.AdmissionregistrationV1().ValidatingWebhookConfigurations().Delete(t.Context(), webhook.Name, metav1.DeleteOptions{}))
		c.WaitMetrics(c.Controller, map[string]float64{"bulkhead_controller_webhook_reachable": 0})
		c.Eventually(func(ctx context.Context) error {
			policy, err := c.Objects.Dynamic.Resource(v1alpha1.Resource).Get(ctx, v1alpha1.PolicyName, metav1.GetOptions{})
			return errors.Join(err, poll.Unless(strings.Contains(fmt.Sprint(policy), string(cluster.WebhookUnreachable))))
		})
		var out strings.Builder
		code := kubectl.Run(t.Context(), []string{"kubectl-bulkhead", "audit", "--kubeconfig=" + c.Kubeconfig}, genericiooptions.IOStreams{Out: &out, ErrOut: &out})
		if code != 1 || !strings.Contains(out.String(), "the API server does not reach") {
			t.Errorf("exit code %d:\n%s", code, &out)
		}
	})
	t.Run("without the controller and the CRD, the garbage collector hands a pod back", func(t *testing.T) {
		orphan.stage = &stage{c.For(t), t}
		c.Controller.Kill()
		orphan.awaitSuccessor()
		orphan.Must(c.Objects.Dynamic.Resource(apiextensionsv1.SchemeGroupVersion.WithResource("customresourcedefinitions")).
			Delete(t.Context(), podmove.Resource.GroupResource().String(), metav1.DeleteOptions{}))
		orphan.wantHandedBack()
	})
}
