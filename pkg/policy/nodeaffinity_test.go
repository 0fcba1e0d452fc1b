package policy_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
)

// manyRulesSpec has 56 node rules over so few labels that groups share some. Every group overflows to three others.
func manyRulesSpec(dice *rand.Rand) string {
	var groups []string
	for i := range 8 {
		to := slices.DeleteFunc(dice.Perm(8), func(j int) bool { return j == i })
		group := fmt.Sprintf("name: g%d, overflow: {to: [g%d, g%d, g%d]}", i, to[0], to[1], to[2])
		if i < 7 {
			var rules []string
			for range 8 {
				rules = append(rules, fmt.Sprintf("{label: l%d}", dice.IntN(60)))
			}
			group += fmt.Sprintf(", nodes: [%s], pods: [{namespaces: [g%d]}]", strings.Join(rules, ", "), i)
		}
		groups = append(groups, "{"+group+"}")
	}
	return "groups: [" + strings.Join(groups, ", ") + "]"
}

func TestShortenedStampSelectsTheSameNodes(t *testing.T) {
	shortened := 0
	for seed := range uint64(40) {
		dice := rand.New(rand.NewPCG(1, seed))
		p, err := tryCompile(manyRulesSpec(dice))
		if err != nil {
			t.Fatal(err)
		}
		home := p.Groups()[dice.IntN(8)]
		pod := ownedPod(home.Name, "ReplicaSet", "app=web")
		pod.Spec.SchedulerName = v1alpha1.SchedulerName
		stamped, full := p.Stamp(pod, nil), home.OpenRules(pod, nil, home.Reach()).DeepCopy()
		if stamped.Spec.Size() < full.Spec.Size() {
			shortened++
		}
		if full.Annotations = stamped.Annotations; p.HasOldStamp(full, nil) || p.HasOldStamp(stamped, nil) {
			t.Errorf("seed %d: both the full and the short form should count as current", seed)
		}

		// An autoscaler tries the terms in order, so the first must be of home alone.
		terms := stamped.Spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution
		all := nodeaffinity.NewLazyErrorNodeSelector(terms)
		first := nodeaffinity.NewLazyErrorNodeSelector(&v1.NodeSelector{NodeSelectorTerms: terms.NodeSelectorTerms[:1]})
		for range 200 {
			node := &v1.Node{}
			node.Labels = map[string]string{fmt.Sprint("l", dice.IntN(60)): "", fmt.Sprint("l", dice.IntN(60)): ""}
			group := p.NodeGroup(node)
			if selected, err := all.Match(node); selected != slices.Contains(home.Reach(), group) || err != nil {
				t.Fatalf("seed %d: a stamp for %v selects a node of %v: %t, %v", seed, home.Reach(), group, selected, err)
			}
			if selected, _ := first.Match(node); selected && group != home {
				t.Fatalf("seed %d: the first term for %v selects a node of %v", seed, home, group)
			}
		}
	}
	if shortened < 30 {
		t.Errorf("only %d of 40 stamps were shortened", shortened)
	}
}
