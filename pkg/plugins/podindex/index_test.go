package podindex

import (
	"fmt"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	st "k8s.io/kubernetes/pkg/scheduler/testing"
)

// That a selection holds enough is the oracle test's business. These tests show that it holds little.

func replicas(count int) []fwk.NodeInfo {
	var nodes []fwk.NodeInfo
	for i := range count {
		name := fmt.Sprint(i)
		node := framework.NewNodeInfo(st.MakePod().Namespace("shop"+fmt.Sprint(i/50)).Name(name).UID(name).Label("app", name).Label("part-of", "shop").
			PodAntiAffinityIn("app", v1.LabelHostname, []string{name}, st.PodAntiAffinityWithRequiredPreferredReq).Obj())
		node.SetNode(st.MakeNode().Name(name).Label(v1.LabelHostname, name).Obj())
		nodes = append(nodes, node)
	}
	return nodes
}

func TestSelectionIsSmall(t *testing.T) {
	x := New(nil)
	x.sync(replicas(100))
	peer := st.MakePod().Namespace("shop0").Label("app", "7").Label("part-of", "shop").Obj()
	for name, add := range map[string]func(*Selection){
		"matching":  func(s *Selection) { s.AddMatching(peer.Namespace, labels.SelectorFromSet(peer.Labels)) },
		"repelling": func(s *Selection) { s.AddRepelling(peer) },
		"scoring":   func(s *Selection) { s.AddScoring(peer) },
	} {
		x.selection.reset()
		add(&x.selection)
		var got []string
		for _, node := range x.selection.Nodes() {
			for _, info := range node.GetPods() {
				got = append(got, info.GetPod().Name)
			}
		}
		if diff := cmp.Diff([]string{"7"}, got); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
	x.selection.reset()
	x.selection.AddDomains(v1.LabelHostname, 2, func(*v1.Node) bool { return true })
	if got := len(x.selection.Nodes()); got != 2 {
		t.Errorf("%d nodes stand for the empty hosts, want 2", got)
	}
}

func TestNothingOutlivesItsPods(t *testing.T) {
	x, nodes := New(nil), replicas(100)
	x.sync(nodes)
	nodes = slices.Delete(nodes, 50, 100)
	for _, node := range nodes {
		if err := node.RemovePod(klog.Background(), node.GetPods()[0].GetPod()); err != nil {
			t.Fatal(err)
		}
	}
	x.sync(nodes)
	if left := len(x.byLabel) + len(x.namespaces) + len(x.repellingFromNode) + len(x.repellingWidely) + len(x.scoring); left > 0 || len(x.byName) != 50 {
		t.Errorf("%d entries and %d nodes are left", left, len(x.byName))
	}
}

func TestPodGroupCyclesAreNotServed(t *testing.T) {
	state := framework.NewCycleState()
	state.SetPodGroupSchedulingCycle(framework.NewCycleState())
	if selection, err := New(nil).Select(state); selection != nil || err != nil {
		t.Errorf("got %v, %v", selection, err)
	}
}
