package backend

import "github.com/bulkhead-scheduler/bulkhead/internal/lab/scenario"

// Shared is a Backend whose scenarios take turns on one cluster.
type Shared interface {
	Backend
	// Plan comes before the first Start, with every scenario that will run. An error is a fault in the flags.
	Plan(scenarios []*scenario.Scenario) error
	// Close comes after the last Stop, also after an error or an interrupt.
	Close() error
}
