package integration

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/bulkhead-scheduler/bulkhead/internal/explain"
	"github.com/bulkhead-scheduler/bulkhead/internal/kubectl"
	"github.com/bulkhead-scheduler/bulkhead/internal/lab/embedded"
	"github.com/bulkhead-scheduler/bulkhead/internal/lab/labtest"
	"github.com/bulkhead-scheduler/bulkhead/internal/lab/observe"
	"github.com/bulkhead-scheduler/bulkhead/internal/lab/scenario"
	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
)

// adoption is a cluster whose namespace monitoring runs the shapes of real charts, on the app nodes.
type adoption struct {
	*moveStory
}

func (a adoption) plugin(args ...string) string {
	var out, problems bytes.Buffer
	if kubectl.Run(a.t.Context(), append([]string{"kubectl-bulkhead", "--kubeconfig", a.Kubeconfig}, args...), genericiooptions.IOStreams{Out: &out, ErrOut: &problems}) > 1 {
		a.t.Fatalf("%v: %s", args, &problems)
	}
	return out.String()
}

// settled returns the condition as kubectl wait would see it: Unknown unless it is of the policy's generation.
func (a adoption) settled() metav1.Condition {
	stored, err := a.Objects.Dynamic.Resource(v1alpha1.Resource).Get(a.t.Context(), v1alpha1.PolicyName, metav1.GetOptions{})
	a.Must(err)
	var policy v1alpha1.PlacementPolicy
	a.Must(runtime.DefaultUnstructuredConverter.FromUnstructured(stored.Object, &policy))
	if c := meta.FindStatusCondition(policy.Status.Conditions, v1alpha1.ConditionSettled); c != nil && c.ObservedGeneration == policy.Generation {
		return *c
	}
	return metav1.Condition{Status: metav1.ConditionUnknown}
}

func (a adoption) awaitSettled(status metav1.ConditionStatus, text string) {
	a.t.Helper()
	a.Eventually(func(context.Context) error {
		if c := a.settled(); c.Status != status || !strings.Contains(c.Message, text) {
			return fmt.Errorf("the condition Settled is %s: %s\n%s", c.Status, c.Message, a.plugin("status"))
		}
		return nil
	})
}

// apps returns the workloads that have a pod for which is returns true.
func (a adoption) apps(is func(*v1.Pod) bool) []string {
	names := sets.New[string]()
	for _, pod := range a.await("pods", func([]v1.Pod) bool { return true }) {
		if is(&pod) {
			names.Insert(pod.Labels["app"])
		}
	}
	return sets.List(names)
}

func (a adoption) keepReady(want scenario.KeepReady) *observe.Readiness {
	readiness, err := observe.WatchReadiness(a.t.Context(), a.Client, &want, nil)
	a.Must(err)
	return readiness
}

func TestChartShapesSettle(t *testing.T) {
	t.Parallel()
	var options embedded.Options
	if os.Getenv("OLD_APISERVER") != "" {
		options = beforePolicies()
	}
	c := labtest.Start(t, options)
	a := adoption{&moveStory{stage: &stage{c, t}, namespace: "monitoring"}}
	taint := v1.Taint{Key: "dedicated", Value: "infra", Effect: v1.TaintEffectNoSchedule}
	for _, zone := range []string{"a", "b", "c"} {
		c.AddNodes(labtest.Node("app-"+zone, "4", "pool=app,"+v1.LabelTopologyZone+"="+zone), labtest.Node("infra-"+zone, "4", "pool=infra,"+v1.LabelTopologyZone+"="+zone, taint))
	}
	c.AddNamespace(a.namespace, "")
	shapes, err := os.ReadFile("../../scenarios/manifests/chart-shapes.yaml")
	c.Must(err)
	c.Apply(string(shapes))
	a.await("25 Ready pods", func(pods []v1.Pod) bool { return count(pods, podutil.IsPodReady) == 25 })
	whole := a.keepReady(scenario.KeepReady{Pods: scenario.Pods{Selector: "moves!=evict-first"}})
	partial := a.keepReady(scenario.KeepReady{Pods: scenario.Pods{Selector: "moves=evict-first"}, AtLeast: new(1)})
	movable, staying := a.apps(func(pod *v1.Pod) bool { return pod.Labels["moves"] != "never" }), []string{"dashboards", "frozen", "metrics", "pair", "recreate", "sealed", "single"}

	policy := a.plugin("init", "--rebalance")
	file := filepath.Join(t.TempDir(), "policy.yaml")
	c.Must(os.WriteFile(file, []byte(policy), 0o600))
	// The statuses of the workloads and their budgets follow the pods.
	c.Eventually(func(context.Context) error {
		var plan explain.Plan
		c.Must(json.Unmarshal([]byte(a.plugin("plan", "--policy", file, "-o", "json")), &plan))
		predicted := sets.New[string]()
		for _, m := range plan.Moves {
			if m.Reason != "" {
				predicted.Insert(m.Workload.Name)
			}
		}
		if diff := cmp.Diff(movable, sets.List(predicted)); diff != "" || len(plan.NodesToAdd) > 0 {
			return fmt.Errorf("the plan adds %v, and its moves differ (-want +got):\n%s\n%s", plan.NodesToAdd, diff, a.plugin("plan", "--policy", file))
		}
		return nil
	})

	label := func(value string) {
		a.patch("namespaces/monitoring", fmt.Sprintf(`{"metadata": {"labels": {%q: %q}}}`, v1alpha1.AdmissionLabel, value))
	}
	label(v1alpha1.AdmissionRoute)
	c.Apply(policy)
	a.awaitSettled(metav1.ConditionFalse, "NotDue")
	c.Eventually(func(context.Context) error {
		if status := a.plugin("status"); !strings.Contains(status, "the next move is due within") || strings.Contains(status, "maxMoves") {
			return fmt.Errorf("status does not blame rebalance.after:\n%s", status)
		}
		return nil
	})

	policy = strings.ReplaceAll(policy, "\n    rebalance:\n", "\n    rebalance:\n      after: 0s\n")
	c.Apply(strings.Replace(policy, "\nspec:\n", "\nspec:\n  rebalance: {maxMoves: 10}\n", 1))
	// Each wait has a deadline of its own, which a slow machine needs.
	isOnApp := func(pod *v1.Pod) bool { return strings.HasPrefix(pod.Spec.NodeName, "app-") }
	for left := 21; left >= 11 && a.settled().Status != metav1.ConditionTrue; left-- {
		a.await("another move", func(pods []v1.Pod) bool {
			return count(pods, isOnApp) <= left || a.settled().Status == metav1.ConditionTrue
		})
	}
	a.awaitSettled(metav1.ConditionTrue, "3 LocalData, 2 NeedsBudget, 2 NeedsDowntime, 3 OnDelete, 1 OptedOut")
	if got := a.apps(isOnApp); !slices.Equal(got, staying) {
		t.Errorf("the policy is Settled with %v on app nodes, want %v", got, staying)
	}
	for _, readiness := range []*observe.Readiness{whole, partial} {
		_, err := readiness.Check()
		c.Must(err)
	}

	const fix = "kubectl -n monitoring annotate --overwrite statefulset/single bulkhead.dev/downtime=WithinBudget"
	status := a.plugin("status")
	if t.Log(a.settled().Message, "\n", status); !strings.Contains(status, fix) {
		t.Errorf("status lacks the command %s", fix)
	}
	_, err = c.Client.AppsV1().StatefulSets(a.namespace).Patch(t.Context(), "single", types.MergePatchType,
		[]byte(`{"metadata": {"annotations": {"bulkhead.dev/downtime": "WithinBudget"}}}`), metav1.PatchOptions{})
	c.Must(err)
	a.awaitSettled(metav1.ConditionTrue, "1 NeedsDowntime, 3 OnDelete")

	// An eviction would roll out the new revision, which its author has kept for a person to do.
	_, err = c.Client.AppsV1().StatefulSets(a.namespace).Patch(t.Context(), "sealed", types.MergePatchType,
		[]byte(`{"metadata": {"annotations": {"bulkhead.dev/downtime": "Partial"}}, "spec": {"template": {"metadata": {"annotations": {"new": "revision"}}}}}`), metav1.PatchOptions{})
	c.Must(err)
	a.awaitSettled(metav1.ConditionTrue, "3 Halted")

	label(v1alpha1.AdmissionStamp)
	if got := a.settled(); got.Status != metav1.ConditionUnknown {
		t.Errorf("right after a change of label, Settled is %s", got.Status)
	}
	a.awaitSettled(metav1.ConditionTrue, "")

	// This is the chart's pre-delete hook.
	c.Apply("{apiVersion: v1, kind: ConfigMap, metadata: {name: bulkhead-uninstalling, namespace: bulkhead-system}}")
	a.awaitSettled(metav1.ConditionUnknown, "uninstalled")
	awaitReasons(c, map[string]string{v1alpha1.ConditionReady: "Uninstalled", v1alpha1.ConditionStampingAvailable: "Uninstalled"})
}
