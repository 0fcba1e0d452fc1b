package kubectl

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bulkhead-scheduler/bulkhead/internal/apis/podmove"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster/clustertest"
	"github.com/bulkhead-scheduler/bulkhead/internal/explain"
	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
)

// statusFrom returns what status prints from the first line that begins with the heading, or "".
func statusFrom(t *testing.T, c *clustertest.Cluster, heading string) string {
	t.Helper()
	round, err := nextRound(t.Context(), c.Index())
	if err != nil {
		t.Fatal(err)
	}
	out := &page{columns: 300}
	printStatus(out, explain.StatusOf(c.Snapshot, round))
	if _, rest, found := strings.Cut(out.text.String(), "\n"+heading); found {
		return heading + rest
	}
	return ""
}

func TestStatusGivesTheTrueCauseOnce(t *testing.T) {
	type fixture = clustertest.Cluster
	// reported has the controller say that the next move is due after so long or, given 0, that no move waits for its time.
	reported := func(c *fixture, left time.Duration) {
		c.PolicyStatus.Groups = []v1alpha1.GroupStatus{{Name: "infra"}}
		if left > 0 {
			c.PolicyStatus.Groups[0].NextMoveDue = new(metav1.NewTime(c.Now.Add(left)))
		}
	}
	const (
		all = `
    ops deployment/a: pod a-0 on app-a (Misplaced)
    ops deployment/b: pod b-0 on app-a (Misplaced)
    ops deployment/c: pod c-0 on app-a (Misplaced)
`
		notDue = "Not moving\n  for each of these pods, the problem has not lasted for rebalance.after; the next move is due within "
	)
	for name, test := range map[string]struct {
		change func(*fixture)
		want   string
	}{
		"not due":               {func(c *fixture) { reported(c, 4*time.Minute) }, notDue + "4m:" + all},
		"not seen by anyone":    {func(*fixture) {}, notDue + "10m:" + all},
		"due, and about to run": {func(c *fixture) { reported(c, 0) }, ""},
		"no slot": {func(c *fixture) {
			reported(c, 0)
			c.AddMove("shop", "x", v1alpha1.MoveMisplaced)
			c.AddMove("shop", "y", v1alpha1.MoveMisplaced)
		}, "Not moving\n  for each of these pods, it waits for other moves to end; see rebalance.maxMoves:" + all},
		"not due, and no room either": {func(c *fixture) { reported(c, time.Minute); c.AddPod("ops/hog-0", "8", "infra-a") },
			"Not moving\n  for each of these pods, no better node has room for its successor:" + strings.ReplaceAll(all, ")\n", "): Insufficient cpu\n") + "    fix: kubectl bulkhead plan\n"},
		"a cause of its own": {func(c *fixture) {
			c.Pods = c.Pods[:1]
			reported(c, time.Minute)
		}, "Not moving\n  ops deployment/a: pod a-0 stays on app-a, though it is outside its group: the problem has not lasted for rebalance.after; the next move is due within 60s\n"},
	} {
		t.Run(name, func(t *testing.T) {
			c := clustertest.New("rebalance: {after: 10m}", "")
			c.Label("ops", "stamp")
			c.AddNode("infra-a", "8")
			c.AddNode("app-a", "8")
			for _, name := range []string{"a", "b", "c"} {
				c.AddDeployment("ops/"+name, "1", []string{"app-a"})
			}
			test.change(c)
			if diff := cmp.Diff(test.want, statusFrom(t, c, "Not moving")); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func TestStatusSaysWhatItHasNotSimulated(t *testing.T) {
	c := clustertest.New("rebalance: {after: 0s}", "")
	c.Label("ops", "stamp")
	// The more nodes a cluster has, the fewer simulations a pass can afford.
	for i := range 1000 {
		c.AddNode(fmt.Sprint("app-a", i), "8")
	}
	c.AddNode("infra-a", "1")
	for i := range 1000 {
		c.AddDeployment(fmt.Sprint("ops/web", i), "2", []string{fmt.Sprint("app-a", i)})
	}
	got := statusFrom(t, c, "Not moving")
	if strings.Count(got, "has yet to be simulated") != 1 || strings.Contains(got, "maxMoves") || strings.Contains(got, "rollout restart") {
		t.Errorf("got:\n%s", got[max(len(got)-600, 0):])
	}
}

func TestStatusSumsUpTheLastDay(t *testing.T) {
	type ended struct {
		workload string
		reason   v1alpha1.MoveReason
		phase    podmove.Phase
		hoursAgo int
	}
	moved := ended{"web", v1alpha1.MoveSpread, podmove.Succeeded, 1}
	failed := ended{"db", podmove.Eviction, podmove.Failed, 23}
	for name, test := range map[string]struct {
		moves []ended
		want  string
	}{
		"none":     {},
		"too old":  {moves: []ended{{"web", v1alpha1.MoveSpread, podmove.Failed, 25}}},
		"all well": {[]ended{moved}, "Last 24 hours: 1 move (1 Spread).\n"},
		"trouble": {[]ended{failed, moved, failed, moved, {"api", v1alpha1.MoveSpread, podmove.Undone, 2}},
			"Last 24 hours: 5 moves (3 Spread, 2 Eviction). 2 failed: shop deployment/db. 1 undone: shop deployment/api. See `kubectl get podmoves -A -o wide`.\n"},
	} {
		c := clustertest.New("", "")
		for _, e := range test.moves {
			c.AddMove("shop", e.workload, e.reason).Status = podmove.Status{Phase: e.phase, EndTime: new(metav1.NewTime(c.Now.Add(-time.Duration(e.hoursAgo) * time.Hour)))}
		}
		if got := statusFrom(t, c, "Last 24 hours"); got != test.want {
			t.Errorf("%s: got %q", name, got)
		}
	}
}
