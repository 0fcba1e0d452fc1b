package choose

import (
	"time"

	"github.com/bulkhead-scheduler/bulkhead/internal/move"
)

// History remembers, from one round to the next, the simulations that found no move. It spares a round those that would
// fail again, and lets the others take turns when a round cannot afford them all. Its zero value is ready.
type History struct {
	round   int
	version uint64
	// failures has the problems that this round has asked about, and before those of the last round.
	failures, before map[problemKey]failure
	// isBehind and wasBehind say that this round, and the last one, could not afford some simulation.
	isBehind, wasBehind bool
}

type failure struct {
	round   int
	version uint64
	block   move.Block
}

// BeginRound forgets the problems that the last round did not ask about. The version must differ from the last round's
// if anything that a move depends on has changed.
func (h *History) BeginRound(version uint64) {
	*h = History{round: h.round + 1, version: version, failures: map[problemKey]failure{}, before: h.failures, wasBehind: h.isBehind}
}

// last returns the problem's last failure, and keeps it for the next round. Its round is 0 if there is none.
func (h *History) last(problem move.Problem) failure {
	key := problemKey{workload: problem.Workload, reason: problem.Reason}
	if old, found := h.before[key]; found && h.failures[key].round == 0 {
		h.failures[key] = old
	}
	return h.failures[key]
}

func (h *History) note(problem move.Problem, block move.Block) {
	h.failures[problemKey{workload: problem.Workload, reason: problem.Reason}] = failure{round: h.round, version: h.version, block: block}
}

// turn is lower for a problem that should be simulated sooner. While every problem can be simulated, all have the same turn.
func (h *History) turn(problem move.Problem) int {
	if !h.wasBehind {
		return 0
	}
	return h.last(problem).round
}

// putOff returns the block for a problem that this round cannot afford to simulate. The problem is owed a simulation
// unless it has failed with the cluster as it is now.
func (h *History) putOff(problem move.Problem, now time.Time) (_ move.Block, isOwed bool) {
	h.isBehind = true
	last := h.last(problem)
	hasLapsed := !last.block.Until.IsZero() && !last.block.Until.After(now)
	if last.round == 0 || hasLapsed {
		return move.Block{Reason: move.NotTried, IsTransient: true}, true
	}
	return last.block, last.version != h.version
}
