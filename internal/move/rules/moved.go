package rules

import (
	"slices"

	"github.com/bulkhead-scheduler/bulkhead/internal/cluster/workload"
	"github.com/bulkhead-scheduler/bulkhead/internal/move"
	"github.com/bulkhead-scheduler/bulkhead/internal/simulate"
)

// IsMovedFor reports whether the controller would move the replica with no more help than its namespace's admission label.
// Like Check, it says nothing about room. It is false for the zero Member.
func IsMovedFor(sim *simulate.Simulator, m workload.Member, reason *move.Reason) bool {
	s := sim.Snapshot
	if m.Replica == nil || !m.Workload.Home.MovesFor(reason.Name) || s.Policy.MaxMoves() == 0 || s.IsControllerDown() {
		return false
	}
	if namespace := m.Workload.Namespace; sim.Admission(namespace) == "" {
		supposed := sim.Labels
		defer func() { sim.Labels = supposed }()
		sim.Labels = map[string]string{namespace: s.BestAdmission(namespace)}
	}
	_, blocks := Check(sim, m, reason)
	return !slices.ContainsFunc(blocks, func(block move.Block) bool { return !block.IsTransient })
}

// IsMovedHome is IsMovedFor for the reason that brings a replica back to its group.
func IsMovedHome(sim *simulate.Simulator, m workload.Member) bool {
	return m.Replica != nil && m.IsOutside && IsMovedFor(sim, m, move.ReasonToPlace(m.Replica))
}
