package policy_test

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/bulkhead-scheduler/bulkhead/pkg/policy"
)

func compileSplit(t *testing.T, fields string) (*policy.Policy, *policy.Group, *policy.Split) {
	t.Helper()
	p, err := tryCompile(`groups:
- {name: infra, nodes: [{label: pool, values: [infra]}], pods: [{namespaces: [dns]}], overflow: {to: [app]}, splits: [{` + fields + `}]}
- {name: app}`)
	if err != nil {
		t.Fatal(err)
	}
	return p, p.Groups()[0], p.Groups()[0].Splits[0]
}

func TestEveryPrefixIsARightSplit(t *testing.T) {
	for seed := range uint64(500) {
		dice := rand.New(rand.NewPCG(seed, 0))
		var shares []string
		limit := []int{3, 20, 1000}[seed%3]
		for i := range 2 + dice.IntN(3) {
			shares = append(shares, fmt.Sprintf("{value: v%d, base: %d, weight: %d}", i, dice.IntN(2)*dice.IntN(5), max(dice.IntN(limit), 1-i)))
		}
		_, _, split := compileSplit(t, "label: l, shares: ["+strings.Join(shares, ", ")+"]")
		weights := 0
		for _, share := range split.Shares {
			weights += share.Weight
		}
		counts := make([]int, len(shares))
		for n := 1; n <= 2*weights+20; n++ {
			counts[split.ShareAt(n-1)]++
			rest, bases := n, make([]int, len(shares))
			for i, share := range split.Shares {
				bases[i] = min(share.Base, rest)
				rest -= bases[i]
			}
			for i, share := range split.Shares {
				if exact := float64(bases[i]) + float64(rest*share.Weight)/float64(weights); math.Abs(float64(counts[i])-exact) >= 1 {
					t.Fatalf("seed %d: of %d replicas under %v, share %d has %d, and its exact part is %.2f", seed, n, shares, i, counts[i], exact)
				}
			}
		}
	}
}

const spotSplit = "label: type, shares: [{value: on-demand, base: 1}, {value: spot, weight: 1, tolerations: [{key: spot, operator: Exists}]}]"

func TestNarrow(t *testing.T) {
	p, infra, split := compileSplit(t, spotSplit)
	nodes := map[string]string{"spot": "pool=infra,type=spot", "on-demand": "pool=infra,type=on-demand", "neither": "pool=infra", "app": "pool=app"}
	for name, test := range map[string]struct {
		spec        string
		assign      func(*v1.Pod) *v1.Pod
		nodes       string
		tolerations int
	}{
		"to on-demand":              {"{}", func(pod *v1.Pod) *v1.Pod { return infra.Narrow(pod, split, 0) }, "on-demand", 0},
		"to spot":                   {"{}", func(pod *v1.Pod) *v1.Pod { return infra.Narrow(pod, split, 1) }, "spot", 1},
		"overflow stays open":       {"schedulerName: bulkhead", func(pod *v1.Pod) *v1.Pod { return infra.Narrow(pod, split, 1) }, "app spot", 1},
		"to any share":              {"{}", func(pod *v1.Pod) *v1.Pod { return split.Loosen(pod, 0, "FellBack") }, "neither on-demand spot", 1},
		"a narrower own toleration": {"tolerations: [{key: spot, value: x}]", func(pod *v1.Pod) *v1.Pod { return infra.Narrow(pod, split, 1) }, "spot", 1},
	} {
		t.Run(name, func(t *testing.T) {
			stamped := p.Stamp(withSpec(t, ownedPod("dns", "ReplicaSet", "app=web"), test.spec), nil)
			assigned := test.assign(stamped)
			var selected []string
			for _, name := range slices.Sorted(maps.Keys(nodes)) {
				if match, _ := nodeaffinity.GetRequiredNodeAffinity(assigned).Match(&v1.Node{ObjectMeta: metav1.ObjectMeta{Labels: set(nodes[name])}}); match {
					selected = append(selected, name)
				}
			}
			if got := strings.Join(selected, " "); got != test.nodes || len(assigned.Spec.Tolerations) != test.tolerations {
				t.Errorf("it selects %q with %v, want %q with %d tolerations", got, assigned.Spec.Tolerations, test.nodes, test.tolerations)
			}
			if p.HasOldStamp(assigned, nil) || p.HasNarrowStamp(assigned, nil) || infra.SplitOf(assigned, nil) != split {
				t.Error("the share passes for an old stamp, or for a rule of the pod's own")
			}
			policy.Unstamp(assigned)
			policy.Unstamp(stamped)
			if diff := cmp.Diff(stamped, assigned, cmpopts.EquateEmpty()); diff != "" {
				t.Errorf("Unstamp leaves some of the share (-want +got):\n%s", diff)
			}
		})
	}
}

func TestAPodThatChoosesForItselfIsNotSplit(t *testing.T) {
	_, infra, _ := compileSplit(t, "pods: {podSelector: {matchLabels: {app: web}}}, "+spotSplit)
	for spec, want := range map[string]bool{
		"nodeSelector: {disk: ssd}":                        true,
		"nodeSelector: {type: spot}":                       false,
		"nodeSelector: {kubernetes.io/hostname: one}":      false,
		"topologySpreadConstraints: [{topologyKey: type}]": false,
		"affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: type, operator: Exists}]}]}}}": false,
	} {
		if got := infra.SplitOf(withSpec(t, ownedPod("dns", "ReplicaSet", "app=web"), spec), nil) != nil; got != want {
			t.Errorf("%s: split is %t, want %t", spec, got, want)
		}
	}
	if infra.SplitOf(ownedPod("dns", "ReplicaSet", "app=other"), nil) != nil {
		t.Error("a pod that the split does not match is split")
	}
}
