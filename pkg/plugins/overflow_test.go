package plugins_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler"
	"k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	intreenames "k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"

	"github.com/bulkhead-scheduler/bulkhead/pkg/plugins"
	"github.com/bulkhead-scheduler/bulkhead/pkg/plugins/placement"
	"github.com/bulkhead-scheduler/bulkhead/pkg/policy"
)

// overdue makes the pod one that has long been unschedulable, and that cannot preempt.
func overdue(pod *v1.Pod) *v1.Pod {
	pod.Spec.PreemptionPolicy = new(v1.PreemptNever)
	pod.Status.Conditions = []v1.PodCondition{{Type: v1.PodScheduled, Status: v1.ConditionFalse, LastTransitionTime: metav1.Unix(1, 0)}}
	return pod
}

// TestOracleForOverflow has upstream's search and the command's, which stop at 100 feasible nodes, choose among many more.
// The node must be of the first group in which the stock plugins, asked about every node, find room.
func TestOracleForOverflow(t *testing.T) {
	seen := map[string]int{}
	for seed := range *seeds / 5 {
		o := newOracle(t, seed, seen, false)
		for range 300 {
			o.addNode()
			o.bind()
		}
		upstream, ours := o.schedulers(1)
		for step := range podsPerWorld {
			o.churn()
			if err := o.compareOverflow([]*scheduler.Scheduler{upstream, ours}[step%2], overdue(o.pod())); err != nil {
				t.Fatalf("seed %d, step %d: %v", seed, step, err)
			}
		}
	}
	t.Log(seen)
	for _, wanted := range []string{"at home", "spilled", "spilled past a group", "nowhere", "sampled"} {
		if seen[wanted] < 5 {
			t.Errorf("only %d pods were %s: the random cases are too poor", seen[wanted], wanted)
		}
	}
}

func (o *oracle) compareOverflow(sampling *scheduler.Scheduler, pod *v1.Pod) error {
	home := o.compiled.PodGroup(pod, o.namespaceLabels[pod.Namespace])
	if home == nil || len(home.OverflowTo) == 0 {
		return nil
	}
	want := o.firstWithRoom(pod, home)
	result, unfit := o.schedule(sampling, o.ours, pod)
	var got *policy.Group
	if unfit == nil {
		node, err := o.snapshot.Get(result.SuggestedHost)
		o.must(err)
		got = o.compiled.NodeGroup(node.Node())
	}
	if got != want {
		return fmt.Errorf("a pod of %v goes to %v, and the first group with room is %v", home, got, want)
	}
	o.seen[[]string{"nowhere", "at home", "spilled", "spilled past a group"}[min(3, 1+slices.Index(home.Reach(), got))]]++
	if result.FeasibleNodes == 100 {
		o.seen["sampled"]++
	}
	return nil
}

func (o *oracle) firstWithRoom(pod *v1.Pod, home *policy.Group) *policy.Group {
	for n := range home.Reach() {
		stock := o.start(o.theirs, o.afterDisks(pod, o.inOneGroup(pod, home, home.Open(n))), framework.NewCycleState())
		for _, group := range home.Open(n) {
			if slices.ContainsFunc(o.nodes(), func(node fwk.NodeInfo) bool {
				return o.compiled.NodeGroup(node.Node()) == group && stock.filter(node).IsSuccess()
			}) {
				return group
			}
		}
	}
	return nil
}

func TestAFirstAttemptOverflowsOnlyIfHomeCannotHelp(t *testing.T) {
	c := newCluster(t)
	c.addNamespace("shop", nil)
	c.addNodes(poolNode("a").Obj(), poolNode("c").Obj())
	p, pod := compile(t, fourGroups), cpuPod("pod", "3").Label("app", "a").Priority(5).Obj()
	wantOpen := func(f framework.Framework, when, want string) {
		t.Helper()
		got := placement.Of(c.start(f, pod, framework.NewCycleState()).state)
		if last := got.Open[len(got.Open)-1].Name; last != want {
			t.Errorf("%s, the last open group is %s, want %s", when, last, want)
		}
	}
	f := c.bulkhead(p)
	wantOpen(f, "with room at home", "a")
	peer, victim := cpuPod("peer", "2").Priority(5).Node("a").Obj(), cpuPod("victim", "2").Priority(4).Node("a").Obj()
	c.addPods(peer)
	wantOpen(f, "with home full", "c")
	abroad, joined := poolNode("c").Obj(), poolNode("c").Label("pool", "a").Obj()
	c.cache.UpdateNode(c.logger, abroad, joined)
	if got := placement.Of(c.start(f, pod, framework.NewCycleState()).state).Into; got.String() != "a" {
		t.Errorf("once an empty node has joined home, the pod goes to %s", got)
	}
	c.cache.UpdateNode(c.logger, joined, abroad)
	wantOpen(c.bulkhead(compile(t, strings.Replace(fourGroups, "to: [c, b, rest]", "to: [c], after: 1m", 1))), "with a delay", "a")

	profile, err := plugins.DefaultProfile()
	c.must(err)
	profile.Plugins.Filter.Disabled = []config.Plugin{{Name: intreenames.NodeResourcesFit}}
	overcommitting, err := c.framework(p, profile)
	c.must(err)
	wantOpen(overcommitting, "with resources unchecked", "a")

	c.must(c.cache.RemovePod(c.logger, peer))
	c.addPods(victim)
	wantOpen(f, "with a victim at home", "a")
}

func TestOverflowKeepsThePlatform(t *testing.T) {
	const eitherArch = `affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [
		{matchExpressions: [{key: kubernetes.io/arch, operator: In, values: [amd64, arm64]}]}]}}}`
	for _, test := range []struct{ name, home, pod, want string }{
		{"a pod that selects nothing", "linux/amd64", "", "linux/amd64 /"},
		{"its own OS", "linux/amd64", "nodeSelector: {kubernetes.io/os: windows}", "windows/amd64"},
		{"its own OS, which home has", "linux/amd64", "nodeSelector: {kubernetes.io/os: linux}", "linux/amd64"},
		{"its own architectures", "linux/amd64", eitherArch, "linux/amd64 linux/arm64"},
		{"a mixed home", "linux/arm64 windows/amd64", "", "linux/arm64 windows/amd64 /"},
		{"a home without nodes", "", "", "linux/amd64 linux/arm64 windows/amd64 /"},
	} {
		t.Run(test.name, func(t *testing.T) {
			c := newCluster(t)
			c.addNamespace("shop", nil)
			add := func(pool, cpu, platform string) {
				node := poolNode(pool).Name(pool + platform).Capacity(map[v1.ResourceName]string{v1.ResourceCPU: cpu}).Obj()
				if os, arch, _ := strings.Cut(platform, "/"); os != "" {
					node.Labels = labels.Merge(node.Labels, labels.Set{v1.LabelOSStable: os, v1.LabelArchStable: arch})
				}
				c.addNodes(node)
			}
			for platform := range strings.FieldsSeq(test.home) {
				add("a", "0", platform)
			}
			others := []string{"linux/amd64", "linux/arm64", "windows/amd64", "/"}
			for _, platform := range others {
				add("c", "4", platform)
			}
			pod, own := overdue(cpuPod("pod", "1").Label("app", "a").Obj()), parse[v1.PodSpec](t, "{"+test.pod+"}")
			pod.Spec.NodeSelector, pod.Spec.Affinity = own.NodeSelector, own.Affinity
			cycle := c.start(c.bulkhead(compile(t, fourGroups)), pod, framework.NewCycleState())
			got := slices.DeleteFunc(others, func(platform string) bool {
				node, err := c.snapshot.Get("c" + platform)
				c.must(err)
				return !cycle.filter(node).IsSuccess()
			})
			if strings.Join(got, " ") != test.want {
				t.Errorf("got %v, want %s", got, test.want)
			}
		})
	}
}
