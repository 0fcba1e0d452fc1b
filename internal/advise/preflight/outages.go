package preflight

import (
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/bulkhead-scheduler/bulkhead/internal/seq"
	"github.com/bulkhead-scheduler/bulkhead/internal/simulate"
	"github.com/bulkhead-scheduler/bulkhead/pkg/policy"
)

// Outages says whether groups can hold their pods after a loss. It takes the pods from where the simulator has them, which may be after a plan.
type Outages struct {
	*model
}

// NewOutages is good until the simulator's replicas next change.
func NewOutages(sim *simulate.Simulator) Outages {
	return Outages{newModel(sim)}
}

// Lose returns what follows for the group's pods if the nodes vanish. No pod preempts or overflows. The zone is set if all of it is lost.
// isRough asks for an estimate. Lose leaves the simulator as it was.
func (o Outages) Lose(group *policy.Group, nodes []*v1.Node, zone string, isRough bool) *Result {
	found := newRecord()
	e := effort{isRough: isRough}
	if !isRough {
		e.cycles = cyclesPerPod * o.sim.Affordable()
	}
	t := o.newTrial(found, 0, e)
	t.isConfined = true
	o.sim.Suppose(func() {
		t.lose(nodes, seq.Filter(t.replicasOn(nodes), func(r *replica) bool { return r.home == group }))
		t.end(sets.New(zone))
	})
	return found.result()
}
