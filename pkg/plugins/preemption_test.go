package plugins_test

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/wait"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	extenderv1 "k8s.io/kube-scheduler/extender/v1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/preemption"
	st "k8s.io/kubernetes/pkg/scheduler/testing"
	schedutil "k8s.io/kubernetes/pkg/scheduler/util"

	"github.com/bulkhead-scheduler/bulkhead/internal/node/nodesearch"
	"github.com/bulkhead-scheduler/bulkhead/internal/node/victims"
	"github.com/bulkhead-scheduler/bulkhead/internal/scheduler/search"
	"github.com/bulkhead-scheduler/bulkhead/internal/seq"
	"github.com/bulkhead-scheduler/bulkhead/pkg/policy"
)

// crowd is a cluster of full nodes, whose pods differ in priority, size and age.
type crowd struct {
	*cluster
	*random
	// plain is Bulkhead's profile, narrowed is that profile as the command runs it, and theirs is kube-scheduler's.
	plain, narrowed, theirs framework.Framework
	upstream, command       *scheduler.Scheduler
	priorities              []int32
	sizes                   []int
	hasAges                 bool
	seen                    map[string]int
}

func newCrowd(t *testing.T, seed uint64, nodes int, seen map[string]int) *crowd {
	c := &crowd{cluster: newCluster(t), random: &random{Rand: rand.New(rand.NewPCG(seed, 0))}, seen: seen}
	c.priorities = pick(c.random, []int32{0}, []int32{0, 0, 0, 10}, []int32{math.MinInt32, -1e9, 0, 5, 5, 10, 10, 10, 20, 20, 20, 20})
	c.sizes, c.hasAges = pick(c.random, []int{500}, []int{100, 300, 500, 1500}), c.chance(80)
	c.preempts = true
	c.plain, c.theirs = c.bulkhead(nil), c.stock()
	for _, profile := range []framework.Framework{c.plain, c.theirs} {
		for _, plugin := range profile.EnqueueExtensions() {
			_, err := plugin.EventsToRegister(c.ctx) // as the scheduler does, once the profile is complete
			c.must(err)
		}
		nodesearch.Preemption(profile).Executor.PreemptPod = func(context.Context, preemption.Candidate, preemption.ExecutorPreemptor, *v1.Pod, string) (bool, error) {
			return false, nil
		}
	}
	c.upstream, _ = c.schedulers(0)
	c.command = &scheduler.Scheduler{Cache: c.cache, SchedulePod: c.upstream.SchedulePod, Profiles: map[string]framework.Framework{"": c.plain}}
	search.Install(c.command, nil)
	c.narrowed = c.command.Profiles[""]

	for i := range nodes {
		c.addFullNode(fmt.Sprint("node-", i), fmt.Sprint("zone-", i%3))
	}
	for app := range 4 {
		if c.chance(40) {
			c.must(c.informers.Policy().V1().PodDisruptionBudgets().Informer().GetStore().Add(&policyv1.PodDisruptionBudget{
				ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: fmt.Sprint(app)},
				Spec:       policyv1.PodDisruptionBudgetSpec{Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": fmt.Sprint(app)}}},
				Status:     policyv1.PodDisruptionBudgetStatus{DisruptionsAllowed: c.Int32N(2)},
			}))
		}
	}
	return c
}

func (c *crowd) sized(milliCPU int) *st.PodWrapper {
	name := c.name("pod")
	return st.MakePod().Namespace("shop").Name(name).UID(name).Label("app", fmt.Sprint(c.IntN(4))).
		Req(map[v1.ResourceName]string{v1.ResourceCPU: fmt.Sprint(milliCPU, "m"), v1.ResourceMemory: fmt.Sprint(milliCPU*pick(c.random, 1, 1, 2), "Mi")})
}

func (c *crowd) addFullNode(name, zone string) {
	capacity := map[v1.ResourceName]string{v1.ResourceCPU: "3", v1.ResourceMemory: "5000Mi", v1.ResourcePods: pick(c.random, "6", "110", "110")}
	c.addNodes(st.MakeNode().Name(name).Label(v1.LabelHostname, name).Label(zoneKey, zone).Capacity(capacity).Obj())
	for free := 3000; free > 0; {
		size := min(pick(c.random, c.sizes...), free)
		free -= size
		pod := c.sized(size).Node(name).Priority(pick(c.random, c.priorities...))
		if c.hasAges {
			pod.StartTime(metav1.NewTime(time.Unix(int64(c.IntN(1e6)), 0)))
		}
		if c.chance(10) {
			pod.OwnerReference("agent", appsv1.SchemeGroupVersion.WithKind("DaemonSet"))
		}
		if c.chance(2) {
			pod.PodAntiAffinityIn("app", v1.LabelHostname, []string{"0"}, st.PodAntiAffinityWithRequiredReq)
		}
		c.addPods(pod.Obj())
	}
	if c.chance(10) {
		c.nominate(c.sized(500).Priority(pick[int32](c.random, 0, 100)).Obj(), name)
	}
}

func (c *crowd) preemptor() *v1.Pod {
	pod := c.sized(pick(c.random, 100, 500, 800, 1600, 2900)).Priority(pick[int32](c.random, 0, 7, 15, 100, 100))
	switch c.IntN(6) {
	case 0:
		pod.PodAntiAffinityIn("app", v1.LabelHostname, []string{"1"}, st.PodAntiAffinityWithRequiredReq)
	case 1:
		pod.PodAffinityIn("app", v1.LabelHostname, []string{pick(c.random, "2", "none")}, st.PodAffinityWithRequiredReq)
	case 2:
		pod.SpreadConstraint(1, zoneKey, v1.DoNotSchedule, st.MakeLabelSelector().Label("app", "3").Obj(), nil, nil, nil, nil)
	}
	c.must(c.informers.Core().V1().Pods().Informer().GetStore().Add(pod.Obj()))
	return pod.Obj()
}

// choice is the outcome of a preemption. best has the victims of the best node of all, by the profile's own ranking.
type choice struct {
	node          string
	victims, best *extenderv1.Victims
	message       string
}

func (c *crowd) preempt(profile framework.Framework, pod *v1.Pod) (chosen choice) {
	nodes, state := c.nodes(), framework.NewCycleState()
	schedule := c.upstream.SchedulePod
	if profile == c.narrowed {
		schedule = c.command.SchedulePod
	}
	_, err := schedule(c.ctx, profile, state, &framework.QueuedPodInfo{PodInfo: &framework.PodInfo{Pod: pod}})
	statuses := err.(*framework.FitError).Diagnosis.NodeToStatus //nolint:errorlint // every node is full
	result, status := profile.RunPostFilterPlugins(c.ctx, state, pod, statuses)
	if !status.IsSuccess() {
		return choice{message: status.Message()}
	}
	evaluator := nodesearch.Preemption(profile).Evaluator
	budgets, err := evaluator.PdbLister.List(labels.Everything())
	c.must(err)
	potential := seq.Filter(nodes, func(node fwk.NodeInfo) bool { return statuses.Get(node.Node().Name).Code() == fwk.Unschedulable })
	candidates, _, err := evaluator.DryRunPreemption(c.ctx, state, pod, potential, budgets, 0, int32(len(nodes)+1))
	c.must(err)
	i := slices.IndexFunc(candidates, func(candidate preemption.Candidate) bool { return candidate.Name() == result.NominatedNodeName })
	return choice{node: result.NominatedNodeName, victims: candidates[i].Victims(), best: evaluator.SelectCandidate(c.ctx, candidates).Victims()}
}

// upstreamsCost is pickOneNodeForPreemption's criteria. Pods that have not started are all of one age.
func upstreamsCost(v *extenderv1.Victims) []int64 {
	var sum, age int64
	for _, pod := range v.Pods {
		sum += int64(corev1helpers.PodPriority(pod)) + math.MaxInt32 + 1
	}
	if v.Pods[0].Status.StartTime != nil {
		age = -schedutil.GetEarliestPodStartTime(v).UnixNano()
	}
	return []int64{v.NumPDBViolations, int64(corev1helpers.PodPriority(v.Pods[0])), sum, int64(len(v.Pods)), age}
}

func (c *crowd) compare(pod *v1.Pod) error {
	got, want := c.preempt(c.narrowed, pod), c.preempt(c.theirs, pod)
	if got.victims == nil || want.victims == nil {
		c.seen["no victims"]++
		if plain := c.preempt(c.plain, pod); got.victims != nil || want.victims != nil || got.message != plain.message {
			return fmt.Errorf("got %+v, want %+v with the message %q", got, want, plain.message)
		}
		return nil
	}
	// The last criterion is left out where the pods have not started.
	gotRank, bestRank := victims.RankOf(got.victims), victims.RankOf(got.best)
	if end := victims.Criteria - map[bool]int{false: 1}[c.hasAges]; !slices.Equal(gotRank[:end], bestRank[:end]) {
		return fmt.Errorf("the victims on %s rank %v, and the best rank %v", got.node, gotRank, bestRank)
	}
	switch order := slices.Compare(upstreamsCost(got.victims), upstreamsCost(want.victims)); {
	case slices.ContainsFunc(want.victims.Pods, policy.IsAgent):
		c.seen["stock preempts an agent"]++ // Bulkhead spares an agent at the price of more pods of its priority
	case order > 0:
		return fmt.Errorf("the victims on %s cost %v, and stock's on %s cost %v", got.node, upstreamsCost(got.victims), want.node, upstreamsCost(want.victims))
	case order < 0:
		c.seen["better than stock"]++
	default:
		c.seen["as good as stock"]++
	}
	if len(got.victims.Pods) > 2 {
		c.seen["many victims"]++
	}
	if got.victims.NumPDBViolations > 0 {
		c.seen["breaks a budget"]++
	}
	return nil
}

// TestOracleForPreemption holds the command's choice of victims to the best of all nodes, and to kube-scheduler's.
func TestOracleForPreemption(t *testing.T) {
	seen := map[string]int{}
	for seed := range *seeds / 5 {
		c := newCrowd(t, seed, []int{5, 30, 30, 250}[seed%4], seen)
		for step := range 6 {
			if err := c.compare(c.preemptor()); err != nil {
				t.Fatalf("seed %d, step %d: %v", seed, step, err)
			}
			// The command remembers each node's pods.
			for _, node := range c.nodes()[:3] {
				old := node.GetPods()[0].GetPod()
				changed := old.DeepCopy()
				changed.Spec.Priority = new(pick(c.random, c.priorities...) / 2)
				c.must(c.cache.UpdatePod(c.logger, old, changed))
			}
		}
	}
	t.Log(seen)
	for _, wanted := range []string{"no victims", "better than stock", "as good as stock", "many victims", "breaks a budget"} {
		if seen[wanted] < 2 {
			t.Errorf("only %d cases have %s: the random cases are too poor", seen[wanted], wanted)
		}
	}
}

// Where a budget protects the cheapest pods of nearly every node, the bounds lead astray. Upstream's sample then finds the one good node.
func TestPreemptionGoesOnPastLooseBounds(t *testing.T) {
	c := newCrowd(t, 0, 0, nil)
	budget := &policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "kept"},
		Spec:       policyv1.PodDisruptionBudgetSpec{Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": "kept"}}},
	}
	c.must(c.informers.Policy().V1().PodDisruptionBudgets().Informer().GetStore().Replace([]any{budget}, ""))
	for i := range 800 {
		name, app, priority := fmt.Sprint("node-", i), "kept", int32(0)
		if i == 0 {
			app, priority = "free", 1
		}
		c.addNodes(st.MakeNode().Name(name).Capacity(map[v1.ResourceName]string{v1.ResourceCPU: "1", v1.ResourceMemory: "8Gi", v1.ResourcePods: "110"}).Obj())
		c.addPods(c.sized(1000).Node(name).Label("app", app).Priority(priority).Obj())
	}
	pod := c.sized(1000).Priority(100).Obj()
	c.must(c.informers.Core().V1().Pods().Informer().GetStore().Add(pod))
	if got := c.preempt(c.narrowed, pod); got.node != "node-0" {
		t.Errorf("got %+v", got)
	}
}

func TestAPodThatMayShareItsVictimIsWoken(t *testing.T) {
	preemptBeside := func(nominees int) (isWoken func() bool) {
		c := newCrowd(t, 0, 1, nil)
		clear(c.nominated.byNode)
		for range nominees {
			c.nominate(c.sized(500).Priority(100).Obj(), "node-0")
		}
		pod := c.sized(500).Priority(100).Obj()
		c.must(c.informers.Core().V1().Pods().Informer().GetStore().Add(pod))
		if got := c.preempt(c.narrowed, pod); got.node == "" {
			t.Fatal(got.message)
		}
		return func() bool { _, ok := c.nominated.activated.Load(pod.Name); return ok }
	}
	isFirstWoken, isSecondWoken := preemptBeside(0), preemptBeside(1)
	if err := wait.PollUntilContextTimeout(t.Context(), 10*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) { return isSecondWoken(), nil }); err != nil {
		t.Error("the pod that preempted beside another was not woken")
	}
	if isFirstWoken() {
		t.Error("a pod was woken, though its victim is its own")
	}
}
