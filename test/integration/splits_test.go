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
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster/clustertest"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster/read"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster/workload"
	"github.com/bulkhead-scheduler/bulkhead/internal/lab/embedded"
	"github.com/bulkhead-scheduler/bulkhead/internal/lab/labtest"
	"github.com/bulkhead-scheduler/bulkhead/internal/lab/poll"
	"github.com/bulkhead-scheduler/bulkhead/internal/move/cost"
	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
)

// splitSpec has no rebalance, so that no move can put right what the gate got wrong.
const splitSpec = "groups: [{name: app, " + clustertest.SpotSplit + "}]"

func startSplitStage(t testing.TB) *stage {
	s := &stage{labtest.Start(t, embedded.Options{}), t}
	for i := range 5 {
		s.AddNodes(labtest.Node(fmt.Sprint("od-", i), "8", "pool=od"), labtest.Node(fmt.Sprint("spot-", i), "8", "pool=spot", v1.Taint{Key: "spot", Effect: v1.TaintEffectNoSchedule}))
	}
	s.AddNamespace("probe", v1alpha1.AdmissionLabel+"=route")
	return s
}

// awaitGate waits until a new pod of a StatefulSet would be gated, or would not be.
func (s *stage) awaitGate(want bool) {
	s.t.Helper()
	const namespace = "probe"
	pod := labtest.Pod(namespace, "probe", "0", "")
	clustertest.Own(pod, cluster.KindStatefulSet, "probe")
	s.Eventually(func(ctx context.Context) error {
		admitted, err := s.Client.CoreV1().Pods(namespace).Create(ctx, pod, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		return errors.Join(err, poll.Unless(cluster.AwaitsShare(admitted) == want && (!want || cluster.IsStamped(admitted))))
	})
}

// deploy creates a routed namespace with a Deployment. The fields are further ones of its pods' spec.
func (s *stage) deploy(namespace string, replicas int, fields string) *moveStory {
	s.AddNamespace(namespace, v1alpha1.AdmissionLabel+"=route")
	s.Eventually(func(ctx context.Context) error {
		admitted, err := s.Client.CoreV1().Pods(namespace).Create(ctx, labtest.Pod(namespace, "probe", "0", ""), metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		return errors.Join(err, poll.Unless(cluster.IsStamped(admitted)))
	})
	m := &moveStory{stage: s, namespace: namespace}
	m.apply(fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: NAMESPACE}, spec: {replicas: %d, selector: {matchLabels: {app: web}},
		template: {metadata: {labels: {app: web}}, spec: {containers: [{name: main, image: main}], %s}}}}`, replicas, fields))
	return m
}

// wantShares waits until the story's pods run, so many on on-demand nodes and so many on spot nodes.
func (m *moveStory) wantShares(onDemand, spot int) []v1.Pod {
	m.t.Helper()
	return m.await(fmt.Sprintf("%d on-demand and %d spot", onDemand, spot), func(pods []v1.Pod) bool {
		on := func(pool string) int {
			return count(pods, func(pod *v1.Pod) bool { return strings.HasPrefix(pod.Spec.NodeName, pool) })
		}
		return len(pods) == onDemand+spot && on("od") == onDemand && on("spot") == spot
	})
}

// awaitCosts waits until the controller has no deletion cost left to write.
func (s *stage) awaitCosts() {
	s.t.Helper()
	client, err := read.NewClient(s.Config)
	s.Must(err)
	s.Eventually(func(ctx context.Context) error {
		snapshot, err := read.Load(ctx, client, read.Options{Simulate: true})
		if err != nil {
			return err
		}
		workloads := workload.List(snapshot)
		workload.RevisionsOf(snapshot, workloads, snapshot.Admission)
		return poll.Unless(len(cost.Changes(snapshot, workloads)) == 0)
	})
}

// swapGateTimeout sets the seconds that the API server waits for the gate's webhook, and returns the earlier value.
func (s *stage) swapGateTimeout(seconds int32) (earlier int32) {
	configurations := s.Client.AdmissionregistrationV1().MutatingWebhookConfigurations()
	s.Eventually(func(ctx context.Context) error {
		configuration, err := configurations.Get(ctx, "bulkhead-split", metav1.GetOptions{})
		if err != nil {
			return err
		}
		earlier, configuration.Webhooks[0].TimeoutSeconds = *configuration.Webhooks[0].TimeoutSeconds, &seconds
		_, err = configurations.Update(ctx, configuration, metav1.UpdateOptions{})
		return err
	})
	return earlier
}

// TestSplits is not parallel, since its burst of pods would starve other clusters.
func TestSplits(t *testing.T) {
	root := startSplitStage(t)
	root.usePolicy(splitSpec)
	root.awaitGate(true)
	story := func(name string, tell func(*stage)) {
		t.Run(name, func(t *testing.T) { tell(&stage{root.For(t), t}) })
	}

	story("the policy is not Settled while the webhook is being switched on", testSettledAfterASplitIsAdded)
	story("500 pods at once are all narrowed and right", func(s *stage) {
		defer s.swapGateTimeout(s.swapGateTimeout(30)) // on a busy machine, the burst outlasts the chart's timeout
		m := s.deploy("burst", 500, "")
		if narrowed := count(m.wantShares(151, 349), cluster.IsNarrowed); narrowed != 500 {
			s.t.Errorf("%d pods are narrowed", narrowed)
		}
		s.awaitCosts()
		m.patchDeployment(`{"spec": {"replicas": 10}}`)
		m.wantShares(4, 6)
	})
	story("another controller's gate stays", func(s *stage) {
		s.deploy("other-gate", 2, "schedulingGates: [{name: example.com/wait}]").await("two narrowed pods behind the other gate", func(pods []v1.Pod) bool {
			return count(pods, func(pod *v1.Pod) bool {
				return cluster.IsNarrowed(pod) && slices.Equal(pod.Spec.SchedulingGates, []v1.PodSchedulingGate{{Name: "example.com/wait"}})
			}) == 2
		})
	})
	story("a pod whose share is refused goes without", func(s *stage) {
		m := s.deploy("refused", 0, "")
		victim := s.AddPod(labtest.Pod("refused", "victim", "0", ""))
		m.deny("UPDATE", "'bulkhead.dev/share' in object.metadata.?annotations.orValue({})", func(ctx context.Context) error {
			patch := []byte(`{"metadata": {"annotations": {"bulkhead.dev/share": ""}}}`)
			_, err := s.Client.CoreV1().Pods("refused").Patch(ctx, victim.Name, types.MergePatchType, patch, metav1.PatchOptions{DryRun: []string{metav1.DryRunAll}})
			return err
		})
		s.remove(victim)
		m.patchDeployment(`{"spec": {"replicas": 2}}`)
		m.wantShares(2, 0)
		s.WaitMetrics(s.Controller, map[string]float64{`bulkhead_controller_off_split_pods{group="app"}`: 1})
		s.Eventually(func(ctx context.Context) error {
			policy, err := s.Objects.Dynamic.Resource(v1alpha1.Resource).Get(ctx, v1alpha1.PolicyName, metav1.GetOptions{})
			return errors.Join(err, poll.Unless(strings.Contains(fmt.Sprint(policy), "refused deployment/web has 1 pod off its split")))
		})
	})
	story("the controller may change only the share of a gated pod", testGateRights)
	story("a cluster with no split pays for no call", func(s *stage) {
		s.usePolicy("groups: [{name: app}]")
		s.Eventually(func(ctx context.Context) error {
			configuration, err := s.Client.AdmissionregistrationV1().MutatingWebhookConfigurations().Get(ctx, cluster.SplitWebhookName, metav1.GetOptions{})
			return errors.Join(err, poll.Unless(err == nil && configuration.Webhooks[0].MatchConditions[0].Expression == "false"))
		})
		s.usePolicy(strings.Replace(splitSpec, "name: app,", "name: app, rebalance: {after: 0s},", 1))
		s.awaitGate(true)
	})
	story("with the controller down, pods are scheduled, and put right later", func(s *stage) {
		s.Controller.Kill()
		m := s.deploy("down", 3, "")
		m.wantShares(3, 0)
		// This pod stands for one that was gated just before the crash.
		left := s.deploy("left", 1, "schedulingGates: [{name: "+v1alpha1.SplitGate+"}]")
		// One pod to a node: the sixth and the seventh fit only on spot nodes, whose taint they do not tolerate.
		stuck := s.deploy("stuck", 7, "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: "+
			"[{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: web}}}]}}")
		stuck.await("two refused pods", func(pods []v1.Pod) bool {
			return count(pods, func(pod *v1.Pod) bool { return cluster.LastVerdict(pod) != "" }) == 2
		})
		_, err := s.StartController(s.t.Context(), "--leader-elect=false")
		s.Must(err)
		left.wantShares(1, 0)
		m.wantShares(1, 2)
		stuck.wantShares(3, 4)
	})
	story("an uninstall during a scale-up leaves no pod gated", testUninstallDuringScaleUp)
}

// testUninstallDuringScaleUp has a second replica of the controller, so that one replica does not get the uninstall's call.
func testUninstallDuringScaleUp(s *stage) {
	t := s.t.(*testing.T)
	release := func(args ...string) {
		_, err := helm(t, append(args, "--namespace="+embedded.BulkheadNamespace, "--kubeconfig="+s.Kubeconfig)...)
		s.Must(err)
	}
	release("install", "bulkhead", copyChart(t), "--set=admission.stampWith=Policy")
	standby, err := s.StartController(t.Context())
	s.Must(err)
	s.Must(standby.WaitReady(t.Context()))
	s.awaitGate(true)

	const replicas = 300
	m := s.deploy("uninstall", 0, "nodeSelector: {pool-size: none}")
	m.patchDeployment(fmt.Sprintf(`{"spec": {"replicas": %d}}`, replicas))
	m.await("a pod with its share", func(pods []v1.Pod) bool { return count(pods, cluster.IsNarrowed) > 0 })
	release("uninstall", "bulkhead")
	pods := m.await("every pod", func(pods []v1.Pod) bool { return len(pods) == replicas })
	t.Logf("%d of %d pods got a share", count(pods, cluster.IsNarrowed), replicas)
	if gated := count(pods, cluster.AwaitsShare); gated > 0 {
		t.Errorf("%d pods are gated", gated)
	}
}

func testGateRights(s *stage) {
	config := rest.CopyConfig(s.Config)
	config.Impersonate.UserName = controllerUser
	// The controller is stopped, or it would lift the gate itself.
	s.Must(s.Controller.Suspend(s.t.Context()))
	defer func() { s.Must(s.Controller.Resume()) }()
	pod := s.pod("gated", "0", "", func(pod *v1.Pod) {
		pod.Spec.SchedulingGates = []v1.PodSchedulingGate{{Name: v1alpha1.SplitGate}, {Name: "example.com/wait"}}
	})
	const lift = `"schedulingGates": [{"name": "example.com/wait"}]`
	const affinity = `"affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [{"matchExpressions": [{"key": "a", "operator": "Exists"}]}]}}}`
	for patch, allowed := range map[string]bool{
		`{"spec": {` + lift + `, ` + affinity + `}, "metadata": {"annotations": {"bulkhead.dev/share": "a=b"}}}`: true,
		`{"spec": {` + affinity + `}}`:                                   false,
		`{"metadata": {"annotations": {"bulkhead.dev/share": "a=b"}}}`:   false,
		`{"spec": {"schedulingGates": null}}`:                            false,
		`{"spec": {` + lift + `, "activeDeadlineSeconds": 1}}`:           false,
		`{"spec": {` + lift + `, "nodeSelector": {"a": "b"}}}`:           false,
		`{"spec": {` + lift + `}, "metadata": {"labels": {"app": "b"}}}`: false,
	} {
		_, err := kubernetes.NewForConfigOrDie(config).CoreV1().Pods(pod.Namespace).Patch(s.t.Context(), pod.Name, types.MergePatchType, []byte(patch), metav1.PatchOptions{DryRun: []string{metav1.DryRunAll}})
		if (err == nil) != allowed || err != nil && !strings.Contains(err.Error(), "may change only") {
			s.t.Errorf("%s: %v", patch, err)
		}
	}
}
