//go:build faults

package faults

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/tools/cache"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/explain"
	"github.com/bulkhead-scheduler/bulkhead/internal/lab/embedded"
	"github.com/bulkhead-scheduler/bulkhead/internal/lab/labtest"
	"github.com/bulkhead-scheduler/bulkhead/internal/lab/observe"
	"github.com/bulkhead-scheduler/bulkhead/internal/lab/scenario"
	"github.com/bulkhead-scheduler/bulkhead/internal/move"
	"github.com/bulkhead-scheduler/bulkhead/internal/simulate"
	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
)

// flippingPolicy puts the pods on one side. Flipping it makes every one misplaced.
const flippingPolicy = `{rebalance: {maxMoves: 12, paused: %t}, groups: [
  {name: infra, nodes: [{label: side, values: ["%d"]}], pods: [{namespaces: [moving]}], rebalance: {after: 0s}}, {name: app}]}`

var moveSteps = []string{"begun", "successor created", "successor Ready", "evicted", "successor discarded", "label restored", "taken back"}

// stepOf names what a change to a pod shows of a move, or is empty.
func stepOf(before, after *v1.Pod) string {
	const hash = "pod-template-hash"
	cost := func(pod *v1.Pod) bool { value, _ := move.OwnCost(pod); return value == move.DiscardCost }
	switch {
	case before == nil:
		return "successor created"
	case !cluster.IsMoving(before) && cluster.IsMoving(after):
		return "begun"
	case !podutil.IsPodReady(before) && podutil.IsPodReady(after):
		return "successor Ready"
	case cluster.IsMoving(after) && before.DeletionTimestamp == nil && after.DeletionTimestamp != nil:
		return "evicted"
	case !cost(before) && cost(after):
		return "successor discarded"
	case before.Labels[hash] == "" && after.Labels[hash] != "":
		return "label restored"
	case cluster.IsMoving(before) && !cluster.IsMoving(after):
		return "taken back"
	}
	return ""
}

func TestMovesSurviveKills(t *testing.T) {
	const deployments, wantMoves = 24, 500
	// Without the cache, a watch resumes after a restart. A new list would show the test changes out of their order.
	a := &adoption{Cluster: labtest.Start(t, embedded.Options{Without: embedded.Schedulers, APIServerFlags: []string{"--watch-cache-sizes=pods#0"}}), t: t}
	a.AddScheduler(embedded.SchedulerOptions{Flags: []string{"--leader-elect=false"}}) // a slow restart would cost it its lease
	for i := range 4 {
		a.AddNodes(labtest.Node(fmt.Sprint("node-", i), "64", fmt.Sprint("side=", i%2)))
	}
	// Its pods name Bulkhead, so they need no stamp, which an API server that has just started may not give.
	a.AddNamespace("moving", "")
	for i := range deployments {
		name := fmt.Sprint("web-", i)
		a.Apply(fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: %[1]s, namespace: moving}, spec: {replicas: %[2]d, selector: {matchLabels: {app: %[1]s}},
			template: {metadata: {labels: {app: %[1]s}, annotations: {%[3]s: 500ms}}, spec: {schedulerName: bulkhead, containers: [{name: main, image: main}]}}}}
---
{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: %[1]s, namespace: moving}, spec: {selector: {matchLabels: {app: %[1]s}}, %[4]s}}`,
			name, 1+i%3, embedded.ReadyAfterAnnotation, []string{fmt.Sprint("minAvailable: ", 1+i%3), "maxUnavailable: 1"}[i%2]))
	}
	a.Eventually(a.settled)
	readiness, err := observe.WatchReadiness(t.Context(), a.Client, &scenario.KeepReady{Pods: scenario.Pods{Namespace: "moving"}}, nil)
	a.Must(err)

	var moves atomic.Int32
	steps := make(chan string)
	seen := func(before, after *v1.Pod) {
		step := stepOf(before, after)
		if step == "evicted" {
			moves.Add(1)
		}
		select {
		case steps <- step:
		default:
		}
	}
	factory := informers.NewSharedInformerFactoryWithOptions(a.Client, 0, informers.WithNamespace("moving"))
	_, err = factory.Core().V1().Pods().Informer().AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc: func(pod any) { seen(nil, pod.(*v1.Pod)) }, UpdateFunc: func(before, after any) { seen(before.(*v1.Pod), after.(*v1.Pod)) },
	})
	a.Must(err)
	factory.Start(t.Context().Done())

	dice, side, kills := rand.New(rand.NewPCG(16, 0)), 0, map[string]int{}
	for round := 0; moves.Load() < wantMoves || len(kills) < len(moveSteps); round++ {
		if round > 200 {
			t.Fatalf("only %d moves, and kills at %v", moves.Load(), kills)
		}
		// The last three steps are those of an undo, which a pause brings about.
		target := moveSteps[round%len(moveSteps)]
		pauses := slices.Index(moveSteps, target) >= 4
		if a.allOn(t.Context(), side) == nil {
			side = 1 - side
		}
		a.SetPolicy(fmt.Sprintf(flippingPolicy, false, side))
		controller, err := a.StartController(t.Context(), "--leader-elect=false")
		a.Must(err)
		if pauses && awaitStep(steps, "successor created") {
			a.SetPolicy(fmt.Sprintf(flippingPolicy, true, side))
		} else {
			time.Sleep(time.Duration(dice.IntN(2500)) * time.Millisecond)
		}
		if awaitStep(steps, target) {
			kills[target]++
		}
		if round%25 == 14 {
			a.Must(a.RestartAPIServer(t.Context()))
			t.Logf("restarted the API server after %d moves", moves.Load())
		}
		controller.Kill()
	}

	a.SetPolicy(fmt.Sprintf(flippingPolicy, false, side))
	a.clearBackoffs()
	_, err = a.StartController(t.Context())
	a.Must(err)
	a.Eventually(func(ctx context.Context) error { return errors.Join(a.allOn(ctx, side), a.settled(ctx)) })
	_, err = readiness.Check()
	a.Must(err)
	t.Logf("%d moves, with kills at %v", moves.Load(), kills)
}

func awaitStep(steps <-chan string, want string) bool {
	for timeout := time.After(3 * time.Second); ; {
		select {
		case step := <-steps:
			if step == want {
				return true
			}
		case <-timeout:
			return false
		}
	}
}

// clearBackoffs spares the test the wait after a move that an outage has made fail.
func (a *adoption) clearBackoffs() {
	pods, err := a.Client.CoreV1().Pods("moving").List(a.t.Context(), metav1.ListOptions{})
	a.Must(err)
	for _, pod := range pods.Items {
		if metav1.HasAnnotation(pod.ObjectMeta, move.BackoffAnnotation) {
			patch := fmt.Appendf(nil, `{"metadata": {"annotations": {%q: null}}}`, move.BackoffAnnotation)
			_, err := a.Client.CoreV1().Pods("moving").Patch(a.t.Context(), pod.Name, types.MergePatchType, patch, metav1.PatchOptions{})
			a.Must(err)
		}
	}
}

// allOn is nil if every pod is on that side, with its ReplicaSet as its only owner and no mark of a move.
func (a *adoption) allOn(ctx context.Context, side int) error {
	s, err := a.load(ctx)
	if err != nil {
		return err
	}
	for _, pod := range s.Pods {
		if node := s.Node(pod.Spec.NodeName); node == nil || node.Labels["side"] != fmt.Sprint(side) || cluster.IsMoving(pod) || len(pod.OwnerReferences) != 1 || s.Controller(pod) == nil {
			return fmt.Errorf("pod %s is on %q, with %v and %v", pod.Name, pod.Spec.NodeName, pod.Labels, pod.Annotations)
		}
	}
	return nil
}

func TestTheControllerDoesWhatThePlanSays(t *testing.T) {
	byController := 0
	for seed := range *planSeeds / 2 {
		t.Run(fmt.Sprint("seed-", seed), func(t *testing.T) {
			a := &adoption{Cluster: labtest.Start(t, embedded.Options{}), t: t, dice: rand.New(rand.NewPCG(uint64(seed), 16))}
			a.build()
			p := a.prepare("--rebalance")
			byHand := slices.DeleteFunc(slices.Clone(p.Moves), func(m explain.Move) bool { return m.Reason != "" })
			byController += len(p.Moves) - len(byHand)
			a.Eventually(func(ctx context.Context) error {
				s, err := a.load(ctx)
				if err != nil {
					return err
				}
				sim, err := simulate.New(ctx, s)
				if err != nil {
					return err
				}
				round := move.Choose(sim, move.Options{})
				if len(round.Moves) > 0 || slices.ContainsFunc(round.Blocked, func(b move.Blocked) bool { return b.IsTransient() }) {
					err = errors.New("the controller has moves to make")
				}
				return errors.Join(err, a.settled(ctx))
			})
			for _, m := range slices.CompactFunc(byHand, func(x, y explain.Move) bool { return x.Workload == y.Workload }) {
				a.restart(m.Workload)
			}
			a.wantPlaced(p)
		})
	}
	if t.Logf("the controller was to make %d moves", byController); byController == 0 {
		t.Error("the random cases are too poor")
	}
}

// During an upgrade, the new controller writes a status while the old scheduler still leads.
func TestTheReleasedSchedulerWorksBesideAStatus(t *testing.T) {
	binary := os.Getenv("RELEASED_SCHEDULER")
	if binary == "" {
		t.Fatal("set RELEASED_SCHEDULER to the path of the last release's bulkhead-scheduler, as `make test-faults` does")
	}
	c := labtest.Start(t, embedded.Options{Without: bare})
	_, err := c.StartController(t.Context())
	c.Must(err)
	c.SetPolicy(wakePolicy)
	c.Eventually(func(ctx context.Context) error {
		stored, err := c.Objects.Dynamic.Resource(v1alpha1.Resource).Get(ctx, v1alpha1.PolicyName, metav1.GetOptions{})
		if err == nil && stored.Object["status"] == nil {
			err = errors.New("the policy has no status")
		}
		return err
	})
	placesPods(t, c, c.AddScheduler(embedded.SchedulerOptions{Binary: binary}))
}
