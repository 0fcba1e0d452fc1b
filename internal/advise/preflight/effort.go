package preflight

import (
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/seq"
)

const (
	// maxTrials is how often a small drain is played. An outcome of one trial in ten is then missed about once in a thousand runs.
	maxTrials = 64
	// cyclesPerPod allows for the leader's simulations, and for pods that are tried again.
	cyclesPerPod = 4
	// roughBatches is the most batches in which an estimate drains its nodes. Each change of nodes rebuilds the scheduler's list of them.
	roughBatches = 20
)

// effort bounds the work of a trial. It counts scheduling cycles and not time, so that a result does not depend on the machine.
type effort struct {
	// isRough says that there are too many pods to ask every plugin about each. Cycles are then only for pods that have rules about other pods.
	isRough bool
	// cycles is how many more times every plugin may be asked.
	cycles       int
	hasEstimated bool
}

// effortFor returns how many trials are made of a request that takes these replicas off so many nodes, and the effort of each.
// A change of nodes costs about as much as a scheduling cycle, even if the node is empty.
func (m *model) effortFor(leaving []*replica, nodes int) (trials int, each effort) {
	affordable := m.sim.Affordable()
	if work := max(len(leaving), nodes, 1); work <= affordable {
		return min(affordable/work, maxTrials), effort{cycles: cyclesPerPod * affordable}
	}
	if withRules := seq.Filter(leaving, func(r *replica) bool { return cluster.HasHardSpread(m.successor(r)) }); len(withRules) <= affordable {
		return 1, effort{isRough: true, cycles: cyclesPerPod * len(withRules)}
	}
	return 1, effort{isRough: true}
}

// affords reports whether every plugin may be asked about the replica's successor, and counts that work.
func (t *trial) affords(r *replica) bool {
	if t.cycles <= 0 || t.isRough && !cluster.HasHardSpread(t.successor(r)) {
		t.hasEstimated = true
		return false
	}
	t.cycles--
	return true
}
