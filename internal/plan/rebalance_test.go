package plan

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bulkhead-scheduler/bulkhead/internal/cluster/clustertest"
	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
)

func always(Fault) bool { return true }

func untidyCluster(dice *rand.Rand) *clustertest.Cluster {
	spread := func() string {
		modes := []string{"None", "Preferred", "Preferred", "Required"}
		return fmt.Sprintf("rebalance: {}, spread: {nodes: %s, zones: %s}", modes[dice.IntN(4)], modes[dice.IntN(4)])
	}
	c := clustertest.New(spread()+", overflow: {to: [app]}", spread())
	for _, namespace := range []string{"ops", "shop"} {
		c.Label(namespace, []string{"stamp", "route", "route"}[dice.IntN(3)])
	}
	for i := range 4 + dice.IntN(6) {
		c.AddNode(fmt.Sprintf("%s-%c%d", []string{"infra", "app"}[i%2], 'a'+dice.IntN(3), i), fmt.Sprint(2+dice.IntN(3)))
	}
	for i := range 2 + dice.IntN(6) {
		var nodes []string
		for range 1 + dice.IntN(5) {
			nodes = append(nodes, c.Nodes[dice.IntN(len(c.Nodes))].Name)
		}
		c.AddDeployment(fmt.Sprint([]string{"ops", "shop"}[i%2], "/web", i), fmt.Sprint(100+dice.IntN(600), "m"), nodes)
	}
	for _, pod := range c.Pods {
		if pod.Namespace == "ops" && dice.IntN(2) == 0 {
			c.Spill(pod)
		}
	}
	return c
}

func TestMovesEnd(t *testing.T) {
	seen := map[v1alpha1.MoveReason]int{}
	for seed := range uint64(100) {
		snapshot := untidyCluster(rand.New(rand.NewPCG(seed, 1))).Index()
		p := newPlanner(snapshot, Options{})
		if err := p.simulate(t.Context()); err != nil {
			t.Fatal(err)
		}
		trial := p.newTrial(nil, int(seed), false)
		if trial.rebalanceFully(); len(trial.moved) > 3*len(snapshot.Pods) {
			t.Fatalf("seed %d: %d moves for %d pods", seed, len(trial.moved), len(snapshot.Pods))
		}
		for _, step := range trial.moved {
			seen[step.Reason]++
		}

		after := p.simulator.Outcome(nil)
		for _, pod := range after.Pods {
			pod.Status.Conditions = []v1.PodCondition{{Type: v1.PodReady, Status: v1.ConditionTrue}}
		}
		again, err := NextRound(t.Context(), after, 100, always)
		if err != nil || len(again.Steps) > 0 {
			t.Fatalf("seed %d: a second pass makes %+v, %v", seed, again.Steps, err)
		}
		for _, refusal := range again.Refusals {
			if refusal.Hindrance != HasNoRoom && refusal.Hindrance != NoBetterPlace {
				t.Fatalf("seed %d: the second pass did not try: %+v", seed, refusal.Hindrance)
			}
		}
	}
	if t.Log(seen); min(seen[v1alpha1.MoveMisplaced], seen[v1alpha1.MoveOverflowed], seen[v1alpha1.MoveSpread]) < 50 {
		t.Error("the random cases are too poor")
	}
}

func TestMovesOfARoundDoNotShareRoom(t *testing.T) {
	c := clustertest.New("rebalance: {}", "")
	c.Label("ops", "route")
	c.AddNode("infra-a", "3")
	c.AddNode("app-a", "8")
	for i := range 5 {
		c.AddDeployment(fmt.Sprint("ops/web", i), "1", []string{"app-a"})
	}
	for slots, want := range map[int]int{0: 0, 2: 2, 9: 3} {
		if round, err := NextRound(t.Context(), c.Index(), slots, always); err != nil || len(round.Steps) != want {
			t.Errorf("with %d slots: %d moves, %v; want %d", slots, len(round.Steps), err, want)
		}
	}
}

func TestAnOperatorsPodsNeedABudget(t *testing.T) {
	c := clustertest.New("rebalance: {downtime: WithinBudget}", "")
	c.AddNode("infra-a", "8")
	c.AddNode("app-a", "8")
	clustertest.Own(c.AddPod("ops/kafka-0", "1", "app-a"), "PodSet", "kafka")
	if round, err := NextRound(t.Context(), c.Index(), 1, always); err != nil || len(round.Refusals) != 1 || round.Refusals[0].Hindrance != NeedsBudget {
		t.Errorf("got %+v, %v", round, err)
	}
}

func TestAMovingPodIsNotSaidToBeBlocked(t *testing.T) {
	c := clustertest.New("rebalance: {}", "")
	c.Label("ops", "route")
	c.AddNode("infra-a", "8")
	c.AddNode("app-a", "8")
	c.AddDeployment("ops/web", "1", []string{"app-a"})
	pod := c.Pods[0]
	delete(pod.Labels, hashLabel)
	pod.Labels[v1alpha1.MovingLabel], pod.OwnerReferences = "true", []metav1.OwnerReference{{Kind: "Deployment", Name: "web"}}
	if round, err := NextRound(t.Context(), c.Index(), 1, always); err != nil || len(round.Refusals) != 1 || round.Refusals[0].Hindrance != Unsettled {
		t.Errorf("got %+v, %v", round, err)
	}
}

func TestADrainGetsAHeadStart(t *testing.T) {
	c := clustertest.New("rebalance: {after: 1h}", "")
	s, timer := c.Index(), &Timer{}
	fault, began := Fault{Group: s.Policy.Groups()[0], Reason: v1alpha1.MoveDrain}, s.Now
	for _, since := range []time.Duration{0, time.Second, 2 * time.Second} {
		s.Now = began.Add(since)
		timer.BeginRound(s.Now)
		if isDue, _ := timer.Due(s, fault); isDue != (since == 2*time.Second) {
			t.Errorf("after %v: due = %t", since, isDue)
		}
	}
}

func TestCosts(t *testing.T) {
	c := clustertest.New("", "rebalance: {}, spread: {zones: Preferred}")
	for _, node := range []string{"app-a1", "app-a2", "app-b", "infra-a"} {
		c.AddNode(node, "8")
	}
	c.AddDeployment("shop/web", "0", []string{"app-a1", "app-a1", "app-a2", "app-b", "app-b", "infra-a", "infra-a"})
	c.AddDeployment("ops/dns", "0", []string{"infra-a", "app-b"})
	c.Pods[6].Annotations = map[string]string{v1.PodDeletionCost: "7"}
	c.Pods[7].Annotations = map[string]string{v1.PodDeletionCost: "-1", CostAnnotation: "-1"}
	apply := func() (changes string) {
		for _, cost := range SurveyOf(c.Index()).Costs {
			changes += fmt.Sprint(cost.Pod.Name, "=", cost.Value, " ")
			cost.Pod.Annotations = map[string]string{v1.PodDeletionCost: fmt.Sprint(cost.Value), CostAnnotation: fmt.Sprint(cost.Value)}
		}
		return changes
	}
	if got, want := apply(), "web-1=-2 web-2=-1 web-4=-1 web-5=-2000000 dns-0=0 "; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if again := apply(); again != "" {
		t.Errorf("a second pass changes %s", again)
	}
}
