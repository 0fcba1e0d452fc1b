// Package choose says which moves come next. It simulates each move, and shares out slots and work among namespaces.
//
// A move must fix its problem, and must not cause one that comes earlier in move.Reasons. So moves come to an end.
// The moves under way keep their planned room. Each takes one of maxMoves slots, and Drain moves have as many slots again.
// A namespace whose moves are slow or have failed goes last.
package choose

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	fwk "k8s.io/kube-scheduler/framework"

	"github.com/bulkhead-scheduler/bulkhead/internal/apis/podmove"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster/workload"
	"github.com/bulkhead-scheduler/bulkhead/internal/move"
	"github.com/bulkhead-scheduler/bulkhead/internal/move/rules"
	"github.com/bulkhead-scheduler/bulkhead/internal/move/step"
	"github.com/bulkhead-scheduler/bulkhead/internal/seq"
	"github.com/bulkhead-scheduler/bulkhead/internal/simulate"
	"github.com/bulkhead-scheduler/bulkhead/pkg/policy"
)

// maxSimulations bounds the pods that are simulated for one problem.
const maxSimulations = 4

// Round is what the controller should do next.
type Round struct {
	// Moves are of different workloads. They can all be under way at once, beside the running PodMoves.
	Moves   []move.Move
	Blocked []move.Blocked
	// Simulations counts the moves that were simulated.
	Simulations int
	// IsIncomplete says that the round could not afford every simulation, and that another round may find more moves.
	IsIncomplete bool
}

// NextDue returns when the first of a group's moves that need no help and are not due will be due, or zero.
func (r *Round) NextDue(group string) (first time.Time) {
	for i := range r.Blocked {
		b := &r.Blocked[i]
		last := b.Blocks[len(b.Blocks)-1]
		isTimed := last.Reason == move.NotDue && !last.Until.IsZero()
		if b.Group.Name == group && isTimed && b.IsTransient() && (first.IsZero() || last.Until.Before(first)) {
			first = last.Until
		}
	}
	return first
}

// Options say how to choose a round.
type Options struct {
	// Due reports whether a problem has lasted long enough and, if it has not, when it will have. Nil makes every problem due.
	Due func(move.Problem) (isDue bool, at time.Time)
	// Explain simulates also the moves that are blocked, are not due or have no slot, in order to give every reason.
	Explain bool
	// History is nil for a round that no other will follow.
	History *History
}

// Next returns the moves to start now, and the problems that stay. It leaves the simulator as it was.
func Next(sim *simulate.Simulator, options Options) *Round {
	c := newChooser(sim, rand.New(rand.NewPCG(0, 0)), options, newSlots(sim.Snapshot), &sideBySide{windows: map[*policy.Group]move.Block{}})
	c.reservations = step.Reservations(sim)
	c.choose()
	return &c.Round
}

type chooser struct {
	Round
	sim     *simulate.Simulator
	random  *rand.Rand
	options Options
	pace    pace
	slots   *slots
	// reservations are those of the moves that are under way, or that this round has chosen.
	reservations []step.Reservation

	// search has the row of the table that is being worked on.
	search move.Search
	// moved has the workloads, and vacating the pods, whose moves this round has chosen and has not ended.
	moved    sets.Set[cluster.Ref]
	vacating sets.Set[*v1.Pod]
	// failures counts each namespace's simulations that found no move. Each may have maxFailures, so that none can use up the work of a round.
	failures    map[string]int
	maxFailures int
	// verdicts counts the pods that were simulated in vain, or judged by the history.
	verdicts int

	dependents  func() []*v1.Pod
	roomByGroup func() map[*policy.Group][]fwk.NodeInfo
}

func newChooser(sim *simulate.Simulator, random *rand.Rand, options Options, slots *slots, pace pace) *chooser {
	c := &chooser{
		sim: sim, random: random, options: options, slots: slots, pace: pace,
		moved: sets.New[cluster.Ref](), vacating: sets.New[*v1.Pod](), failures: map[string]int{},
		dependents: sync.OnceValue(func() []*v1.Pod { return podsWithAffinity(sim.Snapshot) }),
	}
	c.roomByGroup = sync.OnceValue(c.nodesWithoutPlaceholders)
	return c
}

func (c *chooser) choose() {
	workloads := seq.Filter(c.sim.Workloads, func(w *workload.Workload) bool { return w.Home.Rebalance != nil && !isDisplacedPlaceholder(w) })
	for _, reason := range move.Reasons {
		c.search = move.Search{Sim: c.sim, Reason: reason, MaxTasks: c.slots.limit, IsVacating: c.isVacating, SupposeMove: c.supposeMove}
		c.maxFailures = c.sim.Affordable()
		clear(c.failures)
		c.pace.work(c, c.inTurn(reason.Tasks(&c.search, workloads)))
	}
}

// isDisplacedPlaceholder reports whether the workload is placeholders, and some are Pending. That is what they are for.
func isDisplacedPlaceholder(w *workload.Workload) bool {
	return w.IsPlaceholder() && slices.ContainsFunc(workload.Pods(w.Replicas), cluster.IsPending)
}

// inTurn puts last the tasks of namespaces whose moves are slow or failing, and shares out the work among namespaces.
// If the last round could not afford every simulation, the tasks that have waited longest for one come first.
func (c *chooser) inTurn(tasks []move.Task) []move.Task {
	type turn struct {
		task      move.Task
		namespace string
		rank      int
	}
	var turns []turn
	namespaces := sets.New[string]()
	for _, task := range tasks {
		candidates := task()
		if len(candidates) == 0 {
			continue
		}
		next := turn{task: task, namespace: candidates[0].Pod.Namespace}
		if history := c.options.History; history != nil {
			next.rank = history.turn(c.problemOf(candidates[0]))
		}
		turns = append(turns, next)
		namespaces.Insert(next.namespace)
	}
	c.maxFailures = max(c.sim.Affordable()/max(len(namespaces), 1), maxSimulations)
	slices.SortStableFunc(turns, func(a, b turn) int {
		return cmp.Or(cmp.Compare(c.slots.trouble[a.namespace], c.slots.trouble[b.namespace]), cmp.Compare(a.rank, b.rank))
	})
	sorted := make([]move.Task, len(turns))
	for i, turn := range turns {
		sorted[i] = turn.task
	}
	return sorted
}

// tryTask moves the first candidate that can move. If none can, it records the one that is closest to moving.
func (c *chooser) tryTask(candidates []workload.Member) bool {
	var blocked *move.Blocked
	verdictsBefore := c.verdicts
	for _, m := range candidates {
		if c.moved.Has(m.Workload.Ref) {
			continue
		}
		problem := c.problemOf(m)
		blocks := c.tryMove(problem, m)
		if len(blocks) == 0 {
			return true
		}
		if next := (&move.Blocked{Problem: problem, Pod: m.Pod, Pods: 1, Blocks: blocks}); blocked == nil || isCloserToMoving(c.sim.Snapshot, next, blocked) {
			blocked = next
		}
		// Pods that have disks differ in where they can go, so each is worth a simulation.
		hasTriedEnough := c.verdicts-verdictsBefore >= maxSimulations && !cluster.HasClaims(m.Pod)
		areOfOneWorkload := problem.HotPod == nil
		if areOfOneWorkload && (isOfWorkload(blocks[0].Reason) || hasTriedEnough) {
			break
		}
	}
	if blocked != nil {
		if !c.search.Reason.AnyPodWillDo {
			blocked.Pods = len(candidates)
		}
		c.Blocked = append(c.Blocked, *blocked)
	}
	return false
}

func (c *chooser) problemOf(m workload.Member) move.Problem {
	problem := move.Problem{Workload: m.Workload.Ref, Group: m.Workload.Home, Reason: c.search.Reason.Name}
	if c.search.Reason.IsOfReadings {
		problem.HotPod = m.Pod
	}
	return problem
}

// isOfWorkload reports whether a reason that blocks one pod blocks the workload's other pods too.
func isOfWorkload(reason move.BlockReason) bool {
	return slices.Contains([]move.BlockReason{move.Unsettled, move.Halted, move.NotDue, move.OutsideWindow, move.NoSlot, move.NotTried, move.BackedOff, move.Repeated}, reason)
}

// tryMove adds a move of the replica to the round, or returns why it cannot.
func (c *chooser) tryMove(problem move.Problem, m workload.Member) []move.Block {
	isDue, dueAt := true, time.Time{}
	if c.options.Due != nil {
		isDue, dueAt = c.options.Due(problem) // it is asked first, since a problem is timed also while it is blocked
	}
	method, blocks := rules.Check(c.sim, m, c.search.Reason)
	notDue := move.Block{Reason: move.NotDue, IsTransient: true, Until: dueAt}
	if !isDue && !c.options.Explain {
		return append(blocks, notDue)
	}
	if len(blocks) > 0 {
		return c.withLackOfRoom(m, method, blocks)
	}
	hasSlot := c.slots.hasFree(m.Pod.Namespace, c.search.Reason)
	if block := c.whyNotSimulate(problem, m, hasSlot); block.Reason != "" {
		c.verdicts++
		if !isDue {
			block = notDue
		}
		return []move.Block{block}
	}
	method, to, block := c.findWay(m, method)
	// A window is looked at last, so that a pod which could not move in it either is known to need a person.
	if block.Reason == "" && c.search.Reason.Delay == nil {
		block = c.pace.whyNotNow(c, problem.Group)
	}
	if block.Reason == "" && !hasSlot {
		block = move.Block{Reason: move.NoSlot, IsTransient: true}
	}
	if block.Reason == "" && !isDue {
		block = notDue
	}
	if block.Reason != "" {
		c.countFailure(m)
		if history := c.options.History; history != nil {
			history.note(problem, block)
		}
		return []move.Block{block}
	}

	chosen := move.Move{Problem: problem, Pod: m.Pod, Method: method, To: to}
	c.Moves = append(c.Moves, chosen)
	c.pace.begin(c, m, chosen)
	return nil
}

// whyNotSimulate returns a block if a simulation would be in vain, or if the round cannot afford it.
func (c *chooser) whyNotSimulate(problem move.Problem, m workload.Member, hasSlot bool) move.Block {
	history := c.options.History
	if history != nil {
		if last := history.last(problem).block; c.stillLacksRoom(m, last) {
			return last
		}
	}
	switch {
	case !hasSlot && !c.options.Explain:
		return move.Block{Reason: move.NoSlot, IsTransient: true}
	case c.failures[m.Pod.Namespace] < c.maxFailures:
		return move.Block{}
	case !hasSlot:
		return move.Block{Reason: move.NoSlot, IsTransient: true}
	case history == nil:
		return move.Block{Reason: move.NotTried, IsTransient: true}
	}
	block, isOwed := history.putOff(problem, c.sim.Snapshot.Now)
	c.IsIncomplete = c.IsIncomplete || isOwed
	return block
}

func (c *chooser) countFailure(m workload.Member) {
	c.failures[m.Pod.Namespace]++
	c.verdicts++
}

// findWay simulates a move. If a successor that starts first has no room, it tries an eviction, and then asking for a node.
func (c *chooser) findWay(m workload.Member, method podmove.Method) (podmove.Method, *v1.Node, move.Block) {
	to, block := c.simulateMove(m, method)
	if block.Reason != move.NoRoom || method != podmove.StartFirst {
		return method, to, block
	}
	if rules.MayEvictInstead(c.sim, m, c.search.Reason) {
		if to, block = c.simulateMove(m, podmove.EvictFirst); block.Reason != move.NoRoom {
			return podmove.EvictFirst, to, block
		}
	}
	if c.search.Reason.AsksForNodes {
		block = c.askForNode(m, block)
	}
	return method, nil, block
}

// withLackOfRoom adds, if asked to explain, what the simulation would say once the other blocks were lifted.
func (c *chooser) withLackOfRoom(m workload.Member, method podmove.Method, blocks []move.Block) []move.Block {
	isPlaceable := !slices.ContainsFunc(blocks, func(b move.Block) bool {
		return b.Reason == move.NotAdmitted || b.Reason == move.NoAdmission || b.Reason == move.HasNodeName || b.Reason == move.ThirdScheduler
	})
	if !c.options.Explain || method == "" || !isPlaceable || c.failures[m.Pod.Namespace] >= c.maxFailures {
		return blocks
	}
	c.countFailure(m)
	if to, block := c.simulateMove(m, method); to == nil && !block.IsTransient {
		return append(blocks, block)
	}
	return blocks
}

// isVacating reports whether the pod is on its way off its node.
func (c *chooser) isVacating(pod *v1.Pod) bool {
	return cluster.IsTerminating(pod) || cluster.IsMoving(pod) || c.vacating.Has(pod)
}
