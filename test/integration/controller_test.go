package integration

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/lab/embedded"
	"github.com/bulkhead-scheduler/bulkhead/internal/lab/labtest"
	"github.com/bulkhead-scheduler/bulkhead/internal/lab/observe"
	"github.com/bulkhead-scheduler/bulkhead/internal/lab/poll"
	"github.com/bulkhead-scheduler/bulkhead/internal/lab/scenario"
	"github.com/bulkhead-scheduler/bulkhead/internal/plan"
	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
)

const movingSpec = `{rebalance: {maxMoves: 20}, groups: [
  {name: infra, nodes: [{label: pool}], pods: [{namespaceSelector: {matchLabels: {pool: infra}}}], rebalance: {after: 0s}}, {name: app}]}`

// moveStory is a namespace with a Deployment of two pods on the app node. They belong in infra once it is enrolled.
type moveStory struct {
	*stage
	namespace string
	old       []v1.Pod
	readiness *observe.Readiness
}

func newMoveStory(s *stage, namespace string) *moveStory {
	m := &moveStory{stage: s, namespace: namespace}
	s.AddNamespace(namespace, v1alpha1.AdmissionLabel+"=route")
	s.Apply(fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: %s}, spec: {replicas: 2, selector: {matchLabels: {app: web}},
		template: {metadata: {labels: {app: web}}, spec: {containers: [{name: main, image: main}]}}}}`, namespace))
	m.old = m.await("two Ready pods", func(pods []v1.Pod) bool { return count(pods, podutil.IsPodReady) == 2 })
	var err error
	m.readiness, err = observe.WatchReadiness(s.t.Context(), s.Client, &scenario.KeepReady{Pods: scenario.Pods{Namespace: namespace}}, nil)
	s.Must(err)
	return m
}

func count(pods []v1.Pod, is func(*v1.Pod) bool) int {
	return len(slices.DeleteFunc(slices.Clone(pods), func(pod v1.Pod) bool { return !is(&pod) }))
}

func (m *moveStory) await(what string, check func([]v1.Pod) bool) (pods []v1.Pod) {
	m.t.Helper()
	m.Eventually(func(ctx context.Context) error {
		list, err := m.Client.CoreV1().Pods(m.namespace).List(ctx, metav1.ListOptions{})
		if pods = list.Items; err == nil && !check(pods) {
			err = fmt.Errorf("want %s, but have", what)
			for _, pod := range pods {
				err = fmt.Errorf("%w\n%s %s on %s %v %v", err, pod.Name, pod.Status.Phase, pod.Spec.NodeName, pod.Labels, pod.Annotations)
			}
		}
		return err
	})
	return pods
}

func (m *moveStory) enrol() {
	m.patch("namespaces/"+m.namespace, `{"metadata": {"labels": {"pool": "infra"}}}`)
}

// mutate changes each new pod of the namespace, as a webhook might.
func (m *moveStory) mutate(patch string) {
	m.Apply(fmt.Sprintf(`
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicy
metadata: {name: %[1]s}
spec:
  reinvocationPolicy: IfNeeded
  matchConstraints:
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %[1]s}}
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
  mutations: [{patchType: JSONPatch, jsonPatch: {expression: "[JSONPatch{op: 'add', path: '/spec/hostname', value: 'mutated'}, %s]"}}]
---
{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingAdmissionPolicyBinding, metadata: {name: %[1]s}, spec: {policyName: %[1]s}}`, m.namespace, patch))
	m.Eventually(func(ctx context.Context) error {
		pod, err := m.Client.CoreV1().Pods(m.namespace).Create(ctx, labtest.Pod("", "probe", "0", ""), metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		if err == nil && pod.Spec.Hostname == "" {
			err = errors.New("the mutation is not in force")
		}
		return err
	})
}

const neverReady = "JSONPatch{op: 'add', path: '/metadata/annotations', value: {'lab.bulkhead.dev/ready-after': '1h'}}"

// halfway returns the old pod's path once a move is under way, and will stay so.
func (m *moveStory) halfway() string {
	m.mutate(neverReady)
	m.enrol()
	pods := m.await("a move", func(pods []v1.Pod) bool { return len(pods) == 3 && count(pods, cluster.IsMoving) == 1 })
	return "namespaces/" + m.namespace + "/pods/" + pods[slices.IndexFunc(pods, func(pod v1.Pod) bool { return cluster.IsMoving(&pod) })].Name
}

func (m *moveStory) patchDeployment(patch string) {
	_, err := m.Client.AppsV1().Deployments(m.namespace).Patch(m.t.Context(), "web", types.MergePatchType, []byte(patch), metav1.PatchOptions{})
	m.Must(err)
}

// wantUndone waits until the old pods are as they were, beside so many others.
func (m *moveStory) wantUndone(because string, others, failures int) {
	m.t.Helper()
	d, err := m.Client.AppsV1().Deployments(m.namespace).Get(m.t.Context(), "web", metav1.GetOptions{})
	m.Must(err)
	m.waitEvent(d, "MoveUndone", because)
	isRestored := func(pod *v1.Pod) bool {
		return slices.ContainsFunc(m.old, func(old v1.Pod) bool { return old.UID == pod.UID }) && !cluster.IsMoving(pod) &&
			len(pod.OwnerReferences) == 1 && pod.OwnerReferences[0].Kind == "ReplicaSet" && pod.DeletionTimestamp == nil
	}
	m.await("the old pods", func(pods []v1.Pod) bool {
		hasFailed := func(pod *v1.Pod) bool { return plan.BackoffOf(pod).Failures > 0 }
		return len(pods) == 2+others && count(pods, isRestored) == 2 && count(pods, hasFailed) == failures
	})
	_, err = m.readiness.Check()
	m.Must(err)
}

func (m *moveStory) wantNoPods() {
	m.await("no pods", func(pods []v1.Pod) bool { return len(pods) == 0 })
}

func TestMovesAreSafe(t *testing.T) {
	c := labtest.Start(t, embedded.Options{})
	c.AddNodes(labtest.Node("infra", "8", "pool=infra"), labtest.Node("app", "8", ""), labtest.Node("other", "8", "", v1.Taint{Key: "other", Effect: v1.TaintEffectNoSchedule}))
	(&stage{c, t}).usePolicy(movingSpec)
	c.AddNamespace("probe", v1alpha1.AdmissionLabel+"=route")
	(&stampCluster{Cluster: c}).awaitStamp(replicaPod("probe", ""), "app")

	for name, tell := range map[string]func(m *moveStory){
		"never-ready": func(m *moveStory) {
			m.patchDeployment(`{"spec": {"progressDeadlineSeconds": 3}}`)
			m.mutate(neverReady)
			m.enrol()
			m.wantUndone("did not become Ready", 0, 1)
		},
		"quota": func(m *moveStory) {
			m.Apply(`{apiVersion: v1, kind: ResourceQuota, metadata: {name: two, namespace: quota}, spec: {hard: {pods: 2}}}`)
			m.Eventually(func(ctx context.Context) error {
				if _, err := m.Client.CoreV1().Pods("quota").Create(ctx, labtest.Pod("", "probe", "0", ""), metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}}); err == nil {
					return errors.New("the quota is not in force")
				}
				return nil
			})
			m.enrol()
			m.wantUndone("could not create", 0, 1)
		},
		"no-better": func(m *moveStory) {
			m.mutate("JSONPatch{op: 'add', path: '/spec/nodeName', value: 'other'}")
			m.enrol()
			m.wantUndone("no better", 0, 1)
		},
		"scaled-up": func(m *moveStory) {
			m.halfway()
			m.patchDeployment(`{"spec": {"replicas": 3}}`)
			m.wantUndone("Deployment has changed", 1, 0)
		},
		"scaled-to-nothing": func(m *moveStory) {
			m.halfway()
			m.patchDeployment(`{"spec": {"replicas": 0}}`)
			m.wantNoPods()
		},
		"rolled-out": func(m *moveStory) {
			m.halfway()
			m.patchDeployment(`{"spec": {"template": {"metadata": {"labels": {"version": "2"}}}}}`)
			m.wantUndone("Deployment has changed", 1, 0)
		},
		"no-longer-asked": func(m *moveStory) {
			m.halfway()
			m.patch("namespaces/"+m.namespace, `{"metadata": {"labels": {"pool": null}}}`)
			m.wantUndone("no longer asked for", 0, 0)
		},
		"taken-out-by-hand": func(m *moveStory) {
			m.patch(m.halfway(), `{"metadata": {"labels": {"app": "debugging"}}}`)
			m.patch("namespaces/"+m.namespace, `{"metadata": {"labels": {"pool": null}}}`)
			m.await("no move", func(pods []v1.Pod) bool { return len(pods) == 3 && count(pods, cluster.IsMoving) == 0 })
		},
		"state-lost": func(m *moveStory) {
			m.patch(m.halfway(), `{"metadata": {"annotations": {"bulkhead.dev/move": null}}}`)
			m.patchDeployment(`{"spec": {"replicas": 0}}`)
			m.wantNoPods()
		},
		"deleted": func(m *moveStory) {
			m.halfway()
			m.Must(m.Client.AppsV1().Deployments(m.namespace).Delete(m.t.Context(), "web", metav1.DeleteOptions{}))
			m.wantNoPods()
		},
		"namespace-deleted": func(m *moveStory) {
			m.halfway()
			m.Must(m.Client.CoreV1().Namespaces().Delete(m.t.Context(), m.namespace, metav1.DeleteOptions{}))
			m.wantNoPods()
		},
		"completed": func(m *moveStory) {
			m.patchDeployment(`{"spec": {"minReadySeconds": 1}}`)
			m.enrol()
			m.await("both on infra", func(pods []v1.Pod) bool {
				return len(pods) == 2 && count(pods, func(pod *v1.Pod) bool { return pod.Spec.NodeName == "infra" }) == 2
			})
			m.WaitMetrics(m.Controller, map[string]float64{`bulkhead_controller_moves_total{group="infra", outcome="Completed", reason="Misplaced"}`: 2})
		},
	} {
		t.Run(name, func(t *testing.T) { tell(newMoveStory(&stage{c.For(t), t}, name)) })
	}

	t.Run("paused", func(t *testing.T) {
		m := newMoveStory(&stage{c.For(t), t}, "paused")
		m.halfway()
		m.SetPolicy(strings.Replace(movingSpec, "maxMoves: 20", "paused: true", 1))
		m.wantUndone("paused", 0, 0)
	})
	t.Run("the controller may change nothing else", func(t *testing.T) {
		c := c.For(t)
		config := rest.CopyConfig(c.Config)
		config.Impersonate.UserName = "system:serviceaccount:bulkhead-system:bulkhead-controller"
		client, err := kubernetes.NewForConfig(config)
		c.Must(err)
		pod := labtest.Pod("default", "guarded", "0", "app=web")
		pod.Spec.SchedulerName = "none"
		c.AddPod(pod)
		for patch, allowed := range map[string]bool{
			`{"metadata": {"labels": {"pod-template-hash": "h"}, "annotations": {"bulkhead.dev/move": "{}"}}}`:   true,
			`{"spec": {"containers": [{"name": "main", "image": "other"}]}}`:                                     false,
			`{"metadata": {"labels": {"app": null}}}`:                                                            false,
			`{"metadata": {"annotations": {"other": ""}}}`:                                                       false,
			`{"metadata": {"finalizers": ["example.com/stay"]}}`:                                                 false,
			`{"metadata": {"ownerReferences": [{"apiVersion": "v1", "kind": "Node", "name": "a", "uid": "a"}]}}`: false,
		} {
			_, err := client.CoreV1().Pods("default").Patch(t.Context(), pod.Name, types.StrategicMergePatchType, []byte(patch), metav1.PatchOptions{DryRun: []string{metav1.DryRunAll}})
			if (err == nil) != allowed || err != nil && !strings.Contains(err.Error(), "may change only") {
				t.Errorf("%s: %v", patch, err)
			}
		}
	})
}

// awaitStatus waits for the policy's conditions and the first group's counts, and returns the policy.
func awaitStatus(c *labtest.Cluster, want string) (policy *v1alpha1.PlacementPolicy) {
	c.Eventually(func(ctx context.Context) error {
		stored, err := c.Objects.Dynamic.Resource(v1alpha1.Resource).Get(ctx, v1alpha1.PolicyName, metav1.GetOptions{})
		if err != nil {
			return err
		}
		policy = &v1alpha1.PlacementPolicy{}
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(stored.Object, policy); err != nil || policy.Status.ObservedGeneration != policy.Generation {
			return errors.Join(err, errors.New("the status is outdated"))
		}
		got := fmt.Sprintf("%+v", policy.Status.Groups[0])
		for _, condition := range policy.Status.Conditions {
			if condition.Status != metav1.ConditionTrue {
				got += fmt.Sprintf("\n%s: %s", condition.Type, condition.Message)
			}
		}
		if got != want {
			return fmt.Errorf("the status is\n%s\nwant\n%s", got, want)
		}
		return nil
	})
	return policy
}

func TestControllerReports(t *testing.T) {
	c := labtest.Start(t, embedded.Options{Without: embedded.Controllers | embedded.Kubelets | embedded.DefaultScheduler | embedded.Admission})
	s := &stage{c, t}
	c.AddNamespace("dns", v1alpha1.AdmissionLabel+"=stamp")
	c.AddNodes(labtest.Node("app", "1", ""))
	c.SetPolicy(specWithGroup("spread: {nodes: Preferred}"))
	inDNS := func(pod *v1.Pod) { pod.Namespace, pod.Spec.SchedulerName = "dns", v1.DefaultSchedulerName }
	waiting := s.pod("waiting", "0", "", inDNS)
	awaitStatus(c, `{Name:infra Nodes:0 Running:0 Pending:1 Misplaced:0 Overflowed:0 Skewed:0 Moving:0}
Ready: Group infra has 1 pod and no nodes. See kubectl bulkhead plan.
Placed: dns pod/waiting has 1 pod Pending. See kubectl bulkhead why -n dns waiting.`)
	c.WaitMetrics(c.Controller, map[string]float64{`bulkhead_controller_pending_pods{group="infra"}`: 1, "bulkhead_controller_leader": 1})

	s.remove(waiting)
	c.AddNodes(labtest.Node("infra-1", "1", "pool=infra"), labtest.Node("infra-2", "1", "pool=infra"))
	var pods []*v1.Pod
	for i, node := range []string{"infra-1", "app", "infra-1"} {
		pods = append(pods, s.pod(fmt.Sprint("dns-", i), "0", "app=dns", inDNS, ofReplicaSet))
		c.Must(c.Client.CoreV1().Pods("dns").Bind(t.Context(), &v1.Binding{ObjectMeta: metav1.ObjectMeta{Name: pods[i].Name}, Target: v1.ObjectReference{Name: node}}, metav1.CreateOptions{}))
	}
	awaitStatus(c, `{Name:infra Nodes:2 Running:3 Pending:0 Misplaced:1 Overflowed:0 Skewed:1 Moving:0}
Placed: dns replicaset/owner has 1 pod outside its group. See kubectl bulkhead why -n dns dns-1.
Spread: dns replicaset/owner could be more even. See kubectl bulkhead audit.`)

	s.remove(pods[1])
	s.remove(pods[2])
	const sound = "{Name:infra Nodes:2 Running:1 Pending:0 Misplaced:0 Overflowed:0 Skewed:0 Moving:0}"
	written := awaitStatus(c, sound).ResourceVersion
	for i := range 2 {
		const passes = "bulkhead_controller_pass_seconds_count"
		before := c.WaitMetrics(c.Controller, nil)[passes]
		s.patch("nodes/app", fmt.Sprintf(`{"metadata": {"labels": {"round": "%d"}}}`, i))
		c.Eventually(func(context.Context) error { return poll.Unless(c.WaitMetrics(c.Controller, nil)[passes] > before) })
	}
	if now := awaitStatus(c, sound).ResourceVersion; now != written || len(s.current(pods[0]).Annotations) > 0 {
		t.Errorf("passes that found nothing new have written the policy (%s, then %s), or a pod", written, now)
	}
}
