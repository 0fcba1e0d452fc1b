package plugins_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	frameworkruntime "k8s.io/kubernetes/pkg/scheduler/framework/runtime"
)

// TestOracleForSearch holds the command's search to upstream's: it finds as many nodes, takes one that scores as
// well if it has seen them all, and fails with the same diagnosis.
func TestOracleForSearch(t *testing.T) {
	seen := map[string]int{}
	for seed := range *seeds / 5 {
		o := newOracle(t, seed, seen, false)
		for range 250 {
			o.addNode()
			o.bind()
		}
		upstream, ours := o.schedulers([]int32{0, 1, 100}[seed%3])
		var pod *v1.Pod
		for step := range podsPerWorld {
			o.churn()
			// The search remembers the refusals of a pod that fits nowhere, so the last pod often comes again.
			if pod == nil || o.chance(60) {
				pod = o.pod()
			}
			if o.chance(10) {
				pod.Status.NominatedNodeName = pick(o.random, o.nodes()...).Node().Name
			}
			if err := o.compareSearch(upstream, ours, pod); err != nil {
				t.Fatalf("seed %d, step %d: %v", seed, step, err)
			}
		}
	}
	if t.Log(seen); min(seen["unfit"], seen["sampled"], seen["scored"]) < 20 {
		t.Error("the random cases are too poor")
	}
}

func (o *oracle) compareSearch(upstream, ours *scheduler.Scheduler, pod *v1.Pod) error {
	want, wantUnfit := o.schedule(upstream, o.ours, pod)
	got, gotUnfit := o.schedule(ours, o.ours, pod)
	if wantUnfit != nil || gotUnfit != nil {
		o.seen["unfit"]++
		if wantUnfit == nil || gotUnfit == nil || gotUnfit.Error() != wantUnfit.Error() || !gotUnfit.Diagnosis.UnschedulablePlugins.Equal(wantUnfit.Diagnosis.UnschedulablePlugins) {
			return fmt.Errorf("got %s, want %s", fmt.Sprint(gotUnfit), fmt.Sprint(wantUnfit))
		}
		return nil
	}
	cycle := o.start(o.ours, pod, framework.NewCycleState())
	feasible := slices.DeleteFunc(slices.Clone(o.nodes()), func(node fwk.NodeInfo) bool { return !cycle.filter(node).IsSuccess() })
	chosen := slices.IndexFunc(feasible, func(node fwk.NodeInfo) bool { return node.Node().Name == got.SuggestedHost })
	if chosen < 0 || got.FeasibleNodes != want.FeasibleNodes {
		return fmt.Errorf("got %+v, which is feasible: %t; want %+v", got, chosen >= 0, want)
	}
	if nominated := pod.Status.NominatedNodeName; want.SuggestedHost == nominated && got.SuggestedHost != nominated {
		return fmt.Errorf("got %+v, want %+v", got, want)
	}
	if len(feasible) > got.FeasibleNodes {
		o.seen["sampled"]++
		return nil
	}
	o.seen["scored"]++
	scores := cycle.score(feasible)
	if i := slices.IndexFunc(scores, func(other fwk.NodePluginScores) bool { return other.TotalScore > scores[chosen].TotalScore }); i >= 0 {
		return fmt.Errorf("got %+v, though there is %+v", scores[chosen], scores[i])
	}
	return nil
}

func TestARefusalLastsOnlyUntilItsNodeChanges(t *testing.T) {
	c := newBusyCluster(t, 200, 50)
	f := c.bulkhead(c.policy)
	_, ours := c.schedulers(1)
	large := cpuPod("large", "1000").Obj()
	for range 2 {
		if _, unfit := c.schedule(ours, f, large); unfit == nil {
			t.Fatal("the pod fits")
		}
	}
	// The search asks a node that looks too full last, and so from what it remembers. A toleration changes only the reason.
	old := c.nodes()[0].Node()
	tainted := old.DeepCopy()
	tainted.Spec.Taints = []v1.Taint{dedicated}
	c.cache.UpdateNode(c.logger, old, tainted)
	for _, tolerations := range [][]v1.Toleration{nil, {{Operator: v1.TolerationOpExists}}} {
		large.Spec.Tolerations = tolerations
		if _, unfit := c.schedule(ours, f, large); strings.Contains(unfit.Error(), "taint") != (tolerations == nil) {
			t.Errorf("with the tolerations %v: %v", tolerations, unfit)
		}
	}
}

func TestARefusalLastsOnlyUntilItsNomineesChange(t *testing.T) {
	c := newBusyCluster(t, 200, 50)
	f := c.bulkhead(c.policy)
	upstream, ours := c.schedulers(1)
	large := cpuPod("large", "1000").Obj()
	large.Spec.Containers[0].Ports = []v1.ContainerPort{{HostPort: 80}}
	rival := large.DeepCopy()
	rival.UID = "rival"
	for step, change := range []func(){
		func() {},
		func() {
			for _, node := range c.nodes() {
				c.nominate(rival, node.Node().Name)
			}
		},
		func() { large.Spec.Priority = new(int32(1)) },
	} {
		change()
		_, want := c.schedule(upstream, f, large)
		_, got := c.schedule(ours, f, large)
		if got.Error() != want.Error() || strings.Contains(got.Error(), "free ports") != (step == 1) {
			t.Errorf("step %d: got %v, want %v", step, got, want)
		}
	}
}

// A scan of the cluster's nodes, its pods or a pod's peers allocates for each.
func TestAllocationsDoNotGrowWithTheCluster(t *testing.T) {
	perPod := func(nodes, replicas int) float64 {
		c := newBusyCluster(t, nodes, replicas)
		f := c.bulkhead(c.policy, frameworkruntime.WithParallelism(1))
		_, ours := c.schedulers(1)
		return testing.AllocsPerRun(99, func() {
			pod := c.nextReplica()
			result, unfit := c.schedule(ours, f, pod)
			if unfit != nil {
				t.Fatal(unfit)
			}
			pod.Spec.NodeName = result.SuggestedHost
			c.must(c.cache.AssumePod(c.logger, pod))
		})
	}
	const most = 1800
	small, large, manyPeers := perPod(500, 50), perPod(5000, 50), perPod(5000, 3000) // the last set has 2,000 pods already
	if large > 1.1*small || large > most || manyPeers > 1.3*large {                  // more nodes refuse a pod that has many peers
		t.Errorf("%.0f allocations a pod on 500 nodes, %.0f on 5,000, and %.0f with 2,000 peers; want about the same, and at most %d", small, large, manyPeers, most)
	}
}
