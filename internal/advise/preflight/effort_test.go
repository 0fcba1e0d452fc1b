package preflight

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	v1 "k8s.io/api/core/v1"

	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster/clustertest"
	"github.com/bulkhead-scheduler/bulkhead/internal/seq"
)

// large has half-full nodes with ten pods each. A tenth of the workloads are StatefulSets, and a third have a budget.
func large(nodes int) *cluster.Snapshot {
	c := clustertest.New("", "")
	c.Policy = nil
	for i := range 10 {
		c.AddDaemonSet(fmt.Sprint("agent-", i), "20m")
	}
	for i := range nodes {
		c.AddNode(fmt.Sprintf("app-%c%d", 'a'+i%3, i), "8")
	}
	for i := range nodes {
		name, places := fmt.Sprint("web", i), make([]string, 10)
		for j := range places {
			places[j] = c.Nodes[(i+j*7)%nodes].Name
		}
		if i%10 == 0 {
			c.AddStatefulSet("shop/"+name, "400m", places, stock)
		} else {
			c.AddDeployment("shop/"+name, "400m", places, strings.Replace(fmt.Sprintf(byZone, ""), "web", name, 1))
		}
		if i%3 == 0 {
			c.AddBudget("shop/"+name, "spec: {maxUnavailable: 1}")
		}
	}
	return c.Index()
}

func TestALargeUpgradeIsAnEstimateThatFindsTheSame(t *testing.T) {
	const nodes = 300
	s, reports := large(nodes), 0
	result, err := Run(t.Context(), s, Upgrade(s), func(int, int, bool) { reports++ })
	if err != nil {
		t.Fatal(err)
	}
	got := map[string]int{}
	for _, f := range result.Findings {
		got[fmt.Sprint(f.Outcome, " ", f.DrainsHelp)]++
	}
	if diff := cmp.Diff(map[string]int{"Down true": nodes * 2 / 3, "LosesMajority true": nodes / 10 * 2 / 3}, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	if !result.IsEstimate || reports == 0 {
		t.Errorf("IsEstimate is %t, after %d reports of progress", result.IsEstimate, reports)
	}
}

// BenchmarkPreflight has 5,000 nodes and 50,000 pods, and no API server.
func BenchmarkPreflight(b *testing.B) {
	s := large(5000)
	zone := seq.Filter(s.Nodes, func(node *v1.Node) bool { return cluster.Zone(node) == "a" })
	for name, request := range map[string]Request{"one node": {Nodes: s.Nodes[:1], Parallel: 1}, "upgrade": Upgrade(s), "lost zone": {Nodes: zone, AreLost: true}} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, err := Run(b.Context(), s, request, nil); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
