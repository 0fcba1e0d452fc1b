package picture

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/bulkhead-scheduler/bulkhead/internal/advise/audit"
	"github.com/bulkhead-scheduler/bulkhead/internal/advise/capacity"
	"github.com/bulkhead-scheduler/bulkhead/internal/advise/preflight"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster/clustertest"
	"github.com/bulkhead-scheduler/bulkhead/internal/explain"
)

// hostile is a name that the API server accepts for a pod's owner.
const hostile = `"><script>document.title='ran'</script><img src=//example.invalid/x>`

// contentOf plans for a cluster with so many app nodes. Its one infra node is too small for ops.
func contentOf(t *testing.T, appNodes int) Content {
	t.Helper()
	c := clustertest.New("rebalance: {}", "")
	c.AddNode("infra-a", "2")
	for i := range appNodes {
		c.AddNode(fmt.Sprint("app-a", i), "8")
	}
	c.AddDeployment("ops/grafana", "2", []string{"app-a0"})
	c.AddStatefulSet("ops/loki", "1", []string{"app-a0"})
	clustertest.Own(c.AddPod("shop/odd", "4", "app-a0", "schedulerName: volcano"), "Thing", hostile)
	clustertest.Own(c.AddPod("ops/odd", "0", "app-a0", "schedulerName: volcano"), "Thing", hostile)
	found, err := audit.Run(t.Context(), c.Index(), nil)
	if err != nil {
		t.Fatal(err)
	}
	made, err := audit.Plan(t.Context(), c.Snapshot, capacity.Options{}, nil)
	if err != nil {
		t.Fatal(err)
	}
	foresee := func(request preflight.Request) *explain.Preflight {
		result, err := preflight.Run(t.Context(), c.Snapshot, request, nil)
		if err != nil {
			t.Fatal(err)
		}
		return explain.PreflightOf(c.Snapshot, request, "", result)
	}
	return Content{
		Snapshot: c.Snapshot, Upgrade: foresee(preflight.Upgrade(c.Snapshot)), ZoneLosses: []*explain.Preflight{foresee(preflight.Request{Nodes: c.Nodes, AreLost: true})},
		Findings: explain.Audit(c.Snapshot, found), Plan: explain.PlanOf(c.Snapshot, made), Outcome: made.Outcome,
	}
}

func TestRowsAndTiles(t *testing.T) {
	for isSummary, want := range map[bool][]string{
		false: {
			"Now: infra-a",
			"After the plan: infra-a, downtime 50%", "After the plan: Add 1 node, moved 100%",
			"Now: app-a0, in-place 50%, misplaced 25%, misplaced 0%, downtime 12.5%", "Now: app-a1",
			"After the plan: app-a0, in-place 50%, misplaced 0%", "After the plan: app-a1",
		},
		true: {
			"Now: 1 node",
			"After the plan: 1 node, downtime 50%", "After the plan: Add 1 node, moved 100%",
			"Now: 2 nodes, in-place 25%, misplaced 12.5%, downtime 6.25%",
			"After the plan: 2 nodes, in-place 25%, misplaced 0%",
		},
	} {
		var got []string
		for _, g := range draw(contentOf(t, 2), isSummary) {
			for _, v := range g.Views {
				for _, r := range v.Zones[0].Rows {
					line := v.Title + ": " + r.Name
					for _, tile := range r.CPU.Tiles {
						line += fmt.Sprintf(", %s %g%%", tile.State, tile.Width)
					}
					got = append(got, line)
				}
			}
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("summary: %t (-want +got):\n%s", isSummary, diff)
		}
	}
}

func pageOf(t *testing.T, appNodes int) string {
	t.Helper()
	var out strings.Builder
	if err := Write(&out, contentOf(t, appNodes)); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestAPageKeepsTextAsTextAndStaysSmall(t *testing.T) {
	for _, nodes := range []int{2, 500} {
		page := pageOf(t, nodes)
		if len(page) > 30_000 || !strings.Contains(page, "&lt;script&gt;") {
			t.Errorf("%d nodes give %d bytes, or lack the hostile name", nodes, len(page))
		}
		for _, active := range []string{"<script", "<img", "<link", "href=", "url(", "@import", "ZgotmplZ"} {
			if strings.Contains(page, active) {
				t.Errorf("%d nodes: the page has %s", nodes, active)
			}
		}
	}
}
