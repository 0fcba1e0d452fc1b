package runner

import "github.com/bulkhead-scheduler/bulkhead/internal/lab/observe"

// Mode says what places a scenario's pods.
type Mode string

// The modes, in the order in which a comparison runs them.
const (
	Bulkhead Mode = "bulkhead"
	// Stock is default-scheduler with the manifests as they are.
	Stock Mode = "default-scheduler"
	// StockWithRules is default-scheduler with each group's rules written into its pods.
	StockWithRules Mode = "default-scheduler+rules"
	// Descheduler is StockWithRules beside the descheduler.
	Descheduler Mode = "descheduler"
)

// Outcome is how a run ended.
type Outcome string

// The outcomes.
const (
	Passed  Outcome = "passed"  // Every step passed.
	Failed  Outcome = "failed"  // A step failed. reason says how.
	Skipped Outcome = "skipped" // The backend cannot run the scenario. reason says why.
)

// Result is one run of a scenario. Its JSON form is part of run -o json.
type Result struct {
	Scenario  string  `json:"scenario"`
	Scheduler Mode    `json:"scheduler"`
	Outcome   Outcome `json:"outcome"`
	// Reason says why the run failed or was skipped.
	Reason  string  `json:"reason,omitempty"`
	Seconds float64 `json:"seconds"`
	// Cost is set once a keepReady step has run.
	*observe.Cost
	// Steps are those that ran. Step 0 sets up the policy and the first nodes.
	Steps []StepResult `json:"steps"`
}

// StepResult is what one step did and left behind.
type StepResult struct {
	Number int    `json:"number"`
	Say    string `json:"say,omitempty"`
	Action string `json:"action"`
	// Notes name what the lab left out of a manifest.
	Notes  []string          `json:"notes,omitempty"`
	Checks []observe.Verdict `json:"checks,omitempty"`
	Error  string            `json:"error,omitempty"`
	// Events are those that bear on a failed check.
	Events  []string          `json:"events,omitempty"`
	Cluster *observe.Snapshot `json:"cluster,omitempty"`
}

// Narrator follows a run as it happens.
type Narrator interface {
	// StepBegins gets the step's number, narration and action, and StepEnded all of it.
	StepBegins(step *StepResult)
	StepEnded(step *StepResult)
}
