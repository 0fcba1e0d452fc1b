package plugins_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	v1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	frameworkruntime "k8s.io/kubernetes/pkg/scheduler/framework/runtime"
	st "k8s.io/kubernetes/pkg/scheduler/testing"

	"github.com/bulkhead-scheduler/bulkhead/pkg/plugins/placement"
)

const fourGroups = `groups: [
	{name: a, nodes: [{label: pool, values: [a]}], pods: [{podSelector: {matchLabels: {app: a}}}], overflow: {to: [c, b, rest]}},
	{name: b, nodes: [{label: pool, values: [b]}], pods: [{podSelector: {matchLabels: {app: b}}}]},
	{name: c, nodes: [{label: pool, values: [c]}], pods: [{podSelector: {matchLabels: {app: c}}}]},
	{name: rest}]`

func poolNode(pool string) *st.NodeWrapper {
	return st.MakeNode().Name(pool).Label("pool", pool).Capacity(map[v1.ResourceName]string{v1.ResourceCPU: "4"})
}

// TestOpenGroupsKeepTheirOrder makes each earlier group the worse choice by every other score.
func TestOpenGroupsKeepTheirOrder(t *testing.T) {
	c := newCluster(t)
	c.addNamespace("shop", nil)
	order := []string{"a", "c", "b", "rest"}
	for i, pool := range order {
		c.addNodes(poolNode(pool).Obj())
		for j := range len(order) - 1 - i {
			c.addPods(cpuPod(pool+order[j], "1").Node(pool).Obj())
		}
	}
	pod := cpuPod("pod", "1").Label("app", "a").Obj()
	pod.Spec.Affinity = parse[v1.Affinity](t, `nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [
		{weight: 100, preference: {matchExpressions: [{key: pool, operator: In, values: [rest]}]}}]}`)
	state := framework.NewCycleState()
	placement.OpenOverflow(state, 3)

	var got []string
	ranked := framework.NewSortedScoredNodes(c.start(c.bulkhead(compile(t, fourGroups)), pod, state).score(c.nodes()))
	for range order {
		got = append(got, ranked.Pop().Name)
	}
	if diff := cmp.Diff(order, got); diff != "" {
		t.Error(diff)
	}
}

func TestPendingMessage(t *testing.T) {
	p := compile(t, fourGroups)
	older := compile(t, `groups: [{name: b, nodes: [{label: pool, values: [old]}], pods: [{namespaces: [shop]}]}, {name: rest}]`)
	withoutOverflow := compile(t, strings.Replace(fourGroups, ", overflow: {to: [c, b, rest]}", "", 1))
	const narrow = "its node affinity leaves out nodes that the policy allows: if it was stamped under an older policy, recreate the pod"
	b := func() *st.PodWrapper { return cpuPod("pod", "5").SchedulerName("bulkhead").Label("app", "b") }
	for want, pod := range map[string]*v1.Pod{
		`pod is in group "b"`: p.Stamp(b().Obj(), nil),
		`pod is in group "b", but its own nodeSelector or node affinity matches none of that group's nodes`:        b().NodeSelector(map[string]string{"pool": "a"}).Obj(),
		`pod is in group "b"; it was stamped under an older policy: recreate the pod`:                              older.Stamp(b().Obj(), nil),
		`pod is in group "c", which has no nodes`:                                                                  b().Label("app", "c").Obj(),
		`pod is in group "a"; it does not fit by overflowing to "c", then "b", then "rest" either`:                 p.Stamp(b().Label("app", "a").Obj(), nil),
		`pod is in group "a"; ` + narrow + `; it does not fit by overflowing to "c", then "b", then "rest" either`: withoutOverflow.Stamp(b().Label("app", "a").Obj(), nil),
	} {
		c := newCluster(t)
		c.addNamespace("shop", nil)
		c.addNodes(poolNode("a").Obj(), poolNode("b").Obj())
		cycle := c.start(c.bulkhead(p), pod, framework.NewCycleState())
		if _, status := cycle.framework.RunPostFilterPlugins(c.ctx, cycle.state, pod, framework.NewDefaultNodeToStatus()); status.Message() != want {
			t.Errorf("got %q, want %q", status.Message(), want)
		}
	}
}

type activations struct{ count int }

func (a *activations) Activate(_ klog.Logger, pods map[string]*v1.Pod) { a.count += len(pods) }

func TestOutdatedCopyIsRetried(t *testing.T) {
	for name, test := range map[string]struct {
		change func(latest *v1.Pod)
		want   int
	}{
		"its labels have changed": {func(latest *v1.Pod) { latest.Labels["app"] = "c" }, 1},
		"its spec has changed":    {func(latest *v1.Pod) { latest.Generation++ }, 1},
		"its status has changed":  {func(latest *v1.Pod) { latest.ResourceVersion, latest.Status.Message = "2", "no room" }, 0},
		"it has been replaced":    {func(latest *v1.Pod) { latest.UID, latest.Labels = "another", nil }, 0},
	} {
		c, retries := newCluster(t), &activations{}
		c.addNamespace("shop", nil)
		f := c.bulkhead(compile(t, fourGroups), frameworkruntime.WithPodActivator(retries))
		pod := cpuPod("pod", "1").Label("app", "b").Obj()
		latest := pod.DeepCopy()
		test.change(latest)
		c.must(c.informers.Core().V1().Pods().Informer().GetStore().Add(latest))
		f.RunPostFilterPlugins(c.ctx, c.start(f, pod, framework.NewCycleState()).state, pod, framework.NewDefaultNodeToStatus())
		if retries.count != test.want {
			t.Errorf("%s: %d retries, want %d", name, retries.count, test.want)
		}
	}
}

func TestUnseenNamespaceIsNotGuessed(t *testing.T) {
	c := newCluster(t)
	c.addNodes(poolNode("rest").Obj())
	f, pod := c.bulkhead(compile(t, fourGroups)), cpuPod("pod", "1").Obj()
	wantError(t, c.verdict(f, pod).AsError(), "waiting to see the pod's namespace")
	c.addNamespace("shop", nil)
	wantError(t, c.verdict(f, pod).AsError(), "")
}
