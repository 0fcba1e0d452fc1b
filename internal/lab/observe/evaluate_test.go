package observe

import (
	"slices"
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/bulkhead-scheduler/bulkhead/internal/lab/scenario"
)

func sample() *Snapshot {
	pod := func(app string, state State, node string) Pod {
		return Pod{Namespace: "shop", Labels: map[string]string{"app": app}, State: state, Node: node, Message: "no room"}
	}
	return &Snapshot{
		Nodes: []Node{
			{Name: "a1", Group: "app", Zone: "a", Labels: map[string]string{"disk": "ssd"}},
			{Name: "b1", Group: "app", Zone: "b"},
			{Name: "c1", Group: "app", Zone: "c"},
			{Name: "d1", Group: "infra", Zone: "d"},
		},
		Pods: []Pod{
			pod("web", Running, "a1"), pod("web", Running, "a1"), pod("web", Running, "b1"), pod("web", Pending, ""), pod("web", Terminating, "d1"),
			pod("even", Running, "a1"), pod("even", Running, "b1"), pod("even", Running, "c1"),
			pod("stuck", Pending, ""),
			pod("slow", Running, "a1"), pod("slow", Starting, "d1"),
			pod("new", Running, "a1"), pod("new", Waiting, ""),
		},
	}
}

func parse(t *testing.T, text string) *scenario.Expect {
	t.Helper()
	var expect scenario.Expect
	if err := yaml.UnmarshalStrict([]byte(text), &expect); err != nil {
		t.Fatal(err)
	}
	return &expect
}

func TestEvaluate(t *testing.T) {
	for _, tc := range []struct {
		expect string
		passed bool
		seen   string
	}{
		{`pods: [{selector: app=web, running: 3, pending: 1, message: room}]`, true, "3 running, 1 pending, told 'room'"},
		{`pods: [{selector: app=web, running: 4}]`, false, "3 running, 1 pending"},
		{`pods: [{selector: app=web, running: 3, pending: 0}]`, false, "3 running, 1 pending"},
		{`pods: [{selector: app=web, pending: 1, message: taint}]`, false, "3 running, 1 pending, told 'no room'"},
		{`pods: [{selector: app=typo, running: 0}]`, false, "no pod matches"},
		{`pods: [{namespace: other, selector: app=web, pending: 0}]`, false, "no pod matches"},
		{`pods: [{selector: app=slow, running: 1}]`, false, "1 running, 1 starting"},
		{`pods: [{selector: app=new, running: 1, pending: 0}]`, false, "1 running, 0 pending, 1 waiting for a scheduler"},

		{`pods: [{selector: app=even, group: app, maxPerNode: 1, maxZoneSkew: 0}]`, true, "3 running, 3 in app, at most 1 per node, zone skew 0"},
		{`pods: [{selector: app=even, group: infra}]`, false, "3 running, 3 in app"},
		{`pods: [{selector: app=stuck, group: app}]`, false, "1 pending, none placed"},
		{`pods: [{selector: app=even, perGroup: {app: 3, infra: 0}}]`, true, "3 running, 3 in app"},
		{`pods: [{selector: app=even, perGroup: {app: 2, infra: 1}}]`, false, "3 running, 3 in app"},
		{`pods: [{selector: app=even, perZone: {a: 1, b: 1}}]`, false, "3 running, 1 in a + 1 in b + 1 in c"},
		{`pods: [{selector: app=even, onNodes: disk=ssd}]`, false, "3 running, 1 on nodes disk=ssd"},
		{`pods: [{selector: app=web, maxPerNode: 1}]`, false, "3 running, 1 pending, at most 2 per node"},
		{`pods: [{selector: app=web, maxZoneSkew: 1}]`, false, "3 running, 1 pending, zone skew 2"},

		{`nodes: [{group: app, selector: "!disk", count: 2}]`, true, "2"},
		{`nodes: [{count: 3}]`, false, "4"},
	} {
		if got := sample().Evaluate(parse(t, tc.expect))[0]; got.Passed != tc.passed || got.Seen != tc.seen {
			t.Errorf("%s: got %t, seen %q; want %t, seen %q", tc.expect, got.Passed, got.Seen, tc.passed, tc.seen)
		}
	}
}

func TestHeldStateNoticesReplacements(t *testing.T) {
	expect := parse(t, `{pods: [{selector: app=web, running: 3}], nodes: [{count: 4}]}`)
	s := sample()
	before := s.Evaluate(expect)
	if !Passed(s.EvaluateHeld(expect, before)) {
		t.Fatal("an unchanged cluster does not hold")
	}
	s.Pods[0].UID, s.Nodes[3].Name = "another", "d2"
	if held := s.EvaluateHeld(expect, before); !Passed(s.Evaluate(expect)) || held[0].Passed || held[1].Passed {
		t.Errorf("got %+v, want both to fail though the counts are right", held)
	}
}

func TestStates(t *testing.T) {
	refused := []v1.PodCondition{{Type: v1.PodScheduled, Reason: v1.PodReasonUnschedulable}}
	pods := []v1.Pod{
		{},
		{Status: v1.PodStatus{Conditions: refused}},
		{Status: v1.PodStatus{Conditions: refused, NominatedNodeName: "here"}},
		{Spec: v1.PodSpec{NodeName: "here"}},
		{Spec: v1.PodSpec{NodeName: "here"}, Status: v1.PodStatus{Phase: v1.PodRunning}},
		{Spec: v1.PodSpec{NodeName: "gone"}, Status: v1.PodStatus{Phase: v1.PodRunning}},
	}
	var got []State
	for _, pod := range pods {
		got = append(got, New(nil, []v1.Node{{ObjectMeta: metav1.ObjectMeta{Name: "here"}}}, []v1.Pod{pod}).Pods[0].State)
	}
	if want := []State{Waiting, Pending, Waiting, Starting, Running, Terminating}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
