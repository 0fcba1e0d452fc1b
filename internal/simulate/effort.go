package simulate

import (
	"slices"

	"github.com/bulkhead-scheduler/bulkhead/pkg/policy"
)

// Work is bounded by counts and not by time, so that a result does not depend on the machine. The unit is one pod
// judged on one node, and a scheduling cycle costs cycleWork besides.
const (
	cycleWork = 100
	// maxStageWork bounds one stage, and maxSearchWork all the trials of a plan together.
	maxStageWork  = 1_000_000
	maxSearchWork = 20 * maxStageWork
)

// Task is a part of the work of a plan or an audit.
type Task int

// The tasks.
const (
	Moving Task = iota
	Restarting
	Trimming
	LosingNode
	LosingZone
	Spreading
	Diagnosing
	Draining
)

// Stage is a task, and the group that it is being done for, if any.
type Stage struct {
	Task  Task
	Group *policy.Group
}

// Limit says that the cluster's size has cut a stage short.
type Limit struct {
	Stage
	// Done is how many pods, workloads or nodes were simulated in full.
	Done int
}

// Effort bounds the work of a simulator, and records where a bound was reached.
type Effort struct {
	// Progress, if set, is told of each stage on a large cluster.
	Progress func(Stage)
	Limits   []Limit

	nodes, pods, spent int
}

// Affordable returns how many pods one stage may schedule with every plugin.
func (e *Effort) Affordable() int {
	return maxStageWork / (e.nodes + cycleWork)
}

// CountCycle counts one scheduling cycle of a plan's search.
func (e *Effort) CountCycle() {
	e.spent += e.nodes + cycleWork
}

// IsExhausted reports whether a plan's search has done all the work that it may.
func (e *Effort) IsExhausted() bool {
	return e.spent > maxSearchWork
}

// StartStage reports progress, if the cluster is large enough for the stage to take a while.
func (e *Effort) StartStage(task Task, group *policy.Group) {
	if e.Progress != nil && e.pods > e.Affordable() {
		e.Progress(Stage{task, group})
	}
}

// CutShort records that a stage stopped after simulating so many items in full.
func (e *Effort) CutShort(task Task, group *policy.Group, done int) {
	if !slices.ContainsFunc(e.Limits, func(l Limit) bool { return l.Stage == Stage{task, group} }) {
		e.Limits = append(e.Limits, Limit{Stage{task, group}, done})
	}
}
