package backend

import "github.com/bulkhead-scheduler/bulkhead/internal/lab/scenario"

// Shared is a Backend whose scenarios take turns on one cluster.
type Shared interface {
	Backend
	// Plan comes before the first Start, with every scenario that will run.
	Plan(scenarios []*scenario.Scenario)
	// Close comes after the last Stop, also after an error or an interrupt.
	Close() error
}
