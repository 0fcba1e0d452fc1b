package move

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bulkhead-scheduler/bulkhead/internal/apis/podmove"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster/clustertest"
	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
)

// splitCluster has the node od-a, and the Deployment shop/web with a pod on each of the nodes.
func splitCluster(fields string, nodes ...string) *clustertest.Cluster {
	c := clustertest.New("", clustertest.SpotSplit+", "+fields)
	c.Label("shop", "route")
	c.AddNode("od-a", "8")
	c.AddDeployment("shop/web", "1", nodes)
	return c
}

func TestChooseForSplit(t *testing.T) {
	type fixture = clustertest.Cluster
	const asks = "a new node"
	withSpot := func(c *fixture) { c.AddNode("spot-a", "8", "spot:NoSchedule") }
	unanswered := func(c *fixture, agos ...time.Duration) {
		for _, ago := range agos {
			m := addMove(c, "shop", "web", v1alpha1.MoveSplit)
			m.Status = podmove.Status{Phase: podmove.Undone, Cause: podmove.NoNodeAdded, EndTime: new(metav1.NewTime(c.Now.Add(-ago)))}
		}
	}
	for name, test := range map[string]struct {
		fields string
		build  func(*fixture)
		want   string
	}{
		"its share has room":      {build: withSpot, want: "spot-a"},
		"the split is right":      {build: func(c *fixture) { withSpot(c); c.Pods[1].Spec.NodeName = "spot-a" }},
		"not among the reasons":   {fields: "reasons: [Spread]", build: withSpot},
		"an unlabelled namespace": {build: func(c *fixture) { withSpot(c); c.Label("shop", "") }},
		"no gate":                 {build: func(c *fixture) { withSpot(c); c.CannotSplit = true }, want: string(NoShare)},
		"no stamp":                {build: func(c *fixture) { withSpot(c); c.Stamping = cluster.StampingMissing }, want: string(NoAdmission)},
		"no room":                 {build: func(*fixture) {}, want: asks},
		"it would preempt": {build: func(c *fixture) {
			withSpot(c)
			c.AddPod("shop/hog", "8", "spot-a")
			c.Pods[0].Spec.Priority, c.Pods[1].Spec.Priority = new(int32(9)), new(int32(9))
		}, want: string(WouldPreempt)},
		"another move asks":           {build: func(c *fixture) { addMove(c, "shop", "other", v1alpha1.MoveSplit) }, want: string(NoRoom)},
		"it has just asked":           {build: func(c *fixture) { unanswered(c, 4*time.Minute) }, want: string(NoRoom)},
		"it asked some time ago":      {build: func(c *fixture) { unanswered(c, 6*time.Minute) }, want: asks},
		"it waits twice as long then": {build: func(c *fixture) { unanswered(c, time.Hour, 6*time.Minute) }, want: string(NoRoom)},
		"room ends the wait":          {build: func(c *fixture) { unanswered(c, time.Second); withSpot(c) }, want: "spot-a"},
		"a move that asks holds no slot": {build: func(c *fixture) {
			withSpot(c)
			addMove(c, "shop", "asking", v1alpha1.MoveSplit)
			addMove(c, "shop", "other", v1alpha1.MoveSpread)
		}, want: "spot-a"},
	} {
		t.Run(name, func(t *testing.T) {
			c := splitCluster("rebalance: {"+test.fields+"}", "od-a", "od-a")
			test.build(c)
			round, got := Choose(simulator(t, c.Index()), Options{}), asks
			if len(round.Moves) == 0 || round.Moves[0].To != nil {
				got = outcomes(round)["web"]
			}
			if got != test.want {
				t.Errorf("got %q, want %q", got, test.want)
			}
		})
	}
}

func TestAMoveThatAsksForANode(t *testing.T) {
	start := func(t *testing.T) *moveStory {
		s := &moveStory{Cluster: splitCluster("rebalance: {}", "od-a", "od-a")}
		s.deployment = s.Controllers[0].(*appsv1.Deployment)
		sim := simulator(t, s.Index())
		planned := Choose(sim, Options{}).Moves[0]
		s.old, s.move = planned.Pod, Record(sim, planned)
		s.Moves = append(s.Moves, s.move)
		s.addSuccessor()
		s.successor.Namespace, s.successor.Spec.NodeName = "shop", "spot-a"
		s.AddNode("spot-a", "8")
		s.detach()
		return s
	}
	refused := func(s *moveStory) {
		s.successor.Spec.NodeName, s.successor.Status.Conditions = "", []v1.PodCondition{{Type: v1.PodScheduled, Message: "no room"}}
	}
	runSteps(t, start, map[string]stepCase{
		"a node has come":  {want: summary{Wait: podmove.ForEviction, Action: Evict}},
		"it waits":         {changes: []change{refused, later(time.Minute)}, want: summary{Wait: podmove.ForNode}},
		"none has come":    {changes: []change{refused, later(3 * time.Minute)}, want: summary{Wait: podmove.ForUndo, Cause: podmove.NoNodeAdded, Action: Discard}},
		"with no back-off": {changes: []change{refused, later(3 * time.Minute), discarded}, want: summary{Wait: podmove.ForUndo, Cause: podmove.NoNodeAdded, Action: Reattach}},
		"the wrong share": {
			changes: []change{func(s *moveStory) { s.AddNode("od-b", "8"); s.successor.Spec.NodeName = "od-b" }},
			want:    summary{Wait: podmove.ForUndo, Cause: podmove.NoBetter, Action: Discard},
		},
	})
}

// Whatever size a ReplicaSet shrinks to, the pods that are left are a right split, and even over the zones.
func TestCostsKeepTheSplitAndTheZones(t *testing.T) {
	zones := []string{"a", "b", "c"}
	for seed := range uint64(100) {
		dice := rand.New(rand.NewPCG(seed, 0))
		c := clustertest.New("", clustertest.SpotSplit+", spread: {zones: Preferred}")
		c.Label("shop", "route")
		split := c.Policy.Groups()[1].Splits[0]
		for _, zone := range zones {
			c.AddNode("od-"+zone, "8")
			c.AddNode("spot-"+zone, "8")
		}
		// Each pod goes where Bulkhead would put it: to the zone that has fewest of its share, and then fewest of all.
		counts := map[string]int{}
		nodes := make([]string, 2+dice.IntN(30))
		for place := range nodes {
			pool := split.Shares[split.ShareAt(place)].Value + "-"
			dice.Shuffle(len(zones), reflect.Swapper(zones))
			zone := slices.MinFunc(zones, func(a, b string) int { return 100*(counts[pool+a]-counts[pool+b]) + counts[a] - counts[b] })
			nodes[place] = pool + zone
			counts[pool+zone]++
			counts[zone]++
		}
		dice.Shuffle(len(nodes), reflect.Swapper(nodes))
		c.AddDeployment("shop/web", "0", nodes)
		for _, cost := range Costs(c.Index(), simulator(t, c.Index()).Workloads) {
			cost.Pod.Annotations = map[string]string{v1.PodDeletionCost: strconv.Itoa(cost.Value), CostAnnotation: strconv.Itoa(cost.Value)}
		}
		if again := Costs(c.Snapshot, simulator(t, c.Snapshot).Workloads); len(again) > 0 {
			t.Errorf("seed %d: a second pass writes %d costs", seed, len(again))
		}

		cost := func(pod *v1.Pod) int { value, _ := OwnCost(pod); return value }
		slices.SortFunc(c.Pods, func(a, b *v1.Pod) int { return cost(b) - cost(a) })
		inZone := make([]int, len(zones))
		for place, pod := range c.Pods {
			pool, zone, _ := strings.Cut(pod.Spec.NodeName, "-")
			inZone[slices.Index(zones, zone)]++
			if pool != split.Shares[split.ShareAt(place)].Value || slices.Max(inZone)-slices.Min(inZone) > 1 {
				t.Fatalf("seed %d: at %d replicas the last pod is on %s, and the zones have %v", seed, place+1, pod.Spec.NodeName, inZone)
			}
		}
	}
}

func TestTheBaseKeepsTheHighestCostWhileCostsChange(t *testing.T) {
	c := clustertest.New("", clustertest.SpotSplit)
	c.Label("shop", "route")
	for _, node := range []string{"other-a", "od-a", "spot-a"} {
		c.AddNode(node, "8")
	}
	// The first pod's node is in no share, so the base has to pass to the last pod.
	c.AddDeployment("shop/web", "0", []string{"other-a", "spot-a", "spot-a", "od-a"})
	setCost := func(pod *v1.Pod, cost int) {
		pod.Annotations = map[string]string{v1.PodDeletionCost: strconv.Itoa(cost), CostAnnotation: strconv.Itoa(cost)}
	}
	for place, pod := range c.Pods {
		setCost(pod, -place)
	}
	cost := func(pod *v1.Pod) int { value, _ := OwnCost(pod); return value }
	changes := Costs(c.Index(), simulator(t, c.Index()).Workloads)
	for _, change := range changes {
		setCost(change.Pod, change.Value)
		if cost(c.Pods[0]) != 0 && cost(c.Pods[3]) != 0 {
			t.Errorf("once %s has the cost %d, a scale-down to one replica keeps a spot pod", change.Pod.Name, change.Value)
		}
	}
	if cost(c.Pods[3]) != 0 || cost(c.Pods[0]) == 0 {
		t.Errorf("the base has not passed to the on-demand pod: %v", changes)
	}
}
