package simulate_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster/clustertest"
	"github.com/bulkhead-scheduler/bulkhead/internal/simulate"
)

// In name order, the first hundred of these nodes are all in zone a, where the pod's peer is.
func TestASampleTakesZonesInTurn(t *testing.T) {
	c := clustertest.New("", "spread: {zones: Preferred}")
	for _, zone := range []string{"a", "b"} {
		for i := range 120 {
			c.AddNode(fmt.Sprintf("app-%s%03d", zone, i), "4")
		}
	}
	c.AddPod("shop/web-0", "1", "app-a119")
	pod := c.AddPod("shop/web-1", "1", "")
	sim, err := simulate.New(t.Context(), c.Index())
	if err != nil {
		t.Fatal(err)
	}
	result := sim.Schedule(simulate.Request{Pod: pod, Home: c.Home(pod)})
	if zones := cluster.Zones(result.Best); len(result.Feasible) != 100 || !slices.Equal(zones, []string{"b"}) {
		t.Errorf("of %d feasible nodes, the best are in zones %v", len(result.Feasible), zones)
	}
}
