package simulate_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	v1 "k8s.io/api/core/v1"

	"github.com/bulkhead-scheduler/bulkhead/internal/cluster/clustertest"
	"github.com/bulkhead-scheduler/bulkhead/internal/simulate"
)

// Thousands of trials share one simulator, so a change that is not wholly taken back would falsify all later ones.
func TestSupposeLeavesNoTrace(t *testing.T) {
	c := clustertest.New("", "spread: {nodes: Required, zones: Required}")
	c.AddDaemonSet("logs", "500m")
	for i := range 9 {
		node := c.AddNode(fmt.Sprintf("app-%c%d", 'a'+i%3, i), "2")
		c.AddPod(fmt.Sprintf("shop/set%d-%d", i%4, i), fmt.Sprint(200*i, "m"), node.Name)
	}
	probe := c.AddPod("shop/set0-probe", "500m", "")
	s, err := simulate.New(t.Context(), c.Index())
	if err != nil {
		t.Fatal(err)
	}
	verdicts := func(nodes []*v1.Node) (all []string) {
		cycle := s.Begin(simulate.Bulkhead, probe, 0)
		for _, node := range nodes {
			all = append(all, cycle.Verdict(node).Message())
		}
		return all
	}
	want, changed := verdicts(c.Nodes), false
	random := rand.New(rand.NewPCG(1, 2))
	for round := range 200 {
		s.Suppose(func() {
			nodes := slices.Clone(c.Nodes)
			for range 1 + random.IntN(5) {
				i := random.IntN(len(nodes))
				switch random.IntN(3) {
				case 0:
					s.Bind(probe, nodes[i])
				case 1:
					nodes = append(nodes, s.AddNode(simulate.Healthy(nodes[i], "d")))
				case 2:
					s.RemoveNodes(nodes[i : i+1])
					nodes = slices.Delete(nodes, i, i+1)
				}
			}
			changed = !slices.Equal(verdicts(nodes), want) || changed
		})
		if diff := cmp.Diff(want, verdicts(c.Nodes)); diff != "" || s.Err() != nil {
			t.Fatalf("round %d: error %v, verdicts (-before +after):\n%s", round, s.Err(), diff)
		}
	}
	if !changed {
		t.Error("no change had any effect")
	}
}
