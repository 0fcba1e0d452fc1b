package explain

import (
	"fmt"

	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/plan"
)

// Finding is one problem of one workload, group or rule.
type Finding struct {
	Check plan.Check `json:"check"`
	// Note marks what is worth knowing but no fault.
	Note     bool             `json:"note"`
	Workload cluster.Workload `json:"workload,omitzero"`
	Group    string           `json:"group,omitempty"`
	// Rule is a path in the policy.
	Rule    string        `json:"rule,omitempty"`
	Cause   cluster.Cause `json:"cause,omitempty"`
	Problem string        `json:"problem"`
	Fix     string        `json:"fix,omitempty"`
	Pods    []string      `json:"pods,omitempty"`
	Nodes   []string      `json:"nodes,omitempty"`
}

// Report is the output of kubectl bulkhead audit.
type Report struct {
	Preview  bool      `json:"preview"`
	Nodes    int       `json:"nodes"`
	Pods     int       `json:"pods"`
	Findings []Finding `json:"findings"`
	// Skipped counts the findings that a flag or an annotation has left out.
	Skipped int `json:"skipped"`
	// Limits says what was left unchecked because of the cluster's size.
	Limits []string `json:"limits,omitempty"`
}

// Faults counts the findings that are not notes.
func (r *Report) Faults() int {
	faults := 0
	for i := range r.Findings {
		if !r.Findings[i].Note {
			faults++
		}
	}
	return faults
}

// Audit words a report.
func Audit(s *cluster.Snapshot, report *plan.Report) *Report {
	return &Report{Preview: s.Preview, Nodes: len(s.Nodes), Pods: len(s.Pods), Findings: findings(s, report.Findings), Limits: limits(report.Limits)}
}

func findings(s *cluster.Snapshot, all []plan.Finding) []Finding {
	worded := []Finding{}
	for i := range all {
		f := &all[i]
		out := Finding{Check: f.Check, Note: f.Note, Workload: f.Workload, Group: groupName(f.Group), Rule: f.Rule, Pods: Names(f.Pods), Nodes: f.Nodes}
		if astray, ok := f.Fact.(plan.Astray); ok {
			out.Cause = astray.Cause
		}
		out.Problem, out.Fix = finding(s, f)
		worded = append(worded, out)
	}
	return worded
}

// Headings has one for each check.
var Headings = map[plan.Check]string{
	plan.NoPolicy:       "Policy",
	plan.Typo:           "Names that look mistyped",
	plan.Pending:        "Pending pods",
	plan.Misplaced:      "Pods on the wrong group",
	plan.NoRoom:         "Pods that would not fit in their group",
	plan.Zones:          "Groups that lack the zones that they require",
	plan.Restart:        "Pods that would not come back from a restart",
	plan.Rollout:        "Rollouts that would deadlock",
	plan.Spread:         "Replicas too close together",
	plan.Peers:          "Replicas that are not spread",
	plan.AgentMissing:   "Nodes without their agent",
	plan.AgentResources: "Agents without requests or a memory limit",
	plan.Requests:       "Requests far from real use",
	plan.Untainted:      "Dedicated nodes without a taint",
	plan.UnusedRule:     "Rules that match nothing",
	plan.NodeLoss:       "After losing a node",
	plan.ZoneLoss:       "After losing a zone",
	plan.DNS:            "Cluster DNS",
}

// Stage says what is being simulated.
func Stage(stage plan.Stage) string {
	text := map[plan.Task]string{
		plan.Moving: "moving pods", plan.Restarting: "restarting workloads", plan.LosingNode: "losing a node", plan.LosingZone: "losing a zone",
		plan.Spreading: "checking spread", plan.Diagnosing: "checking Pending pods", plan.Trimming: "trying fewer nodes",
	}[stage.Task]
	if stage.Group != nil {
		text += " in " + stage.Group.Name
	}
	return text
}

// limits each complete "Because of the cluster's size,".
func limits(all []plan.Limit) []string {
	var texts []string
	for _, l := range all {
		var text string
		switch l.Task {
		case plan.Moving:
			text = fmt.Sprintf("all moves but %d were simulated once and together, by first fit and without zone spread or pod affinity; the count of nodes is an estimate", l.Done)
		case plan.Restarting:
			text = "the next restart was simulated for only " + Count(l.Done, "workload")
		case plan.Trimming:
			text = "the search was cut short, so the count of nodes is an estimate"
		case plan.LosingNode:
			text = fmt.Sprintf("node losses in %s were simulated for its %s", l.Group, Count(l.Done, "fullest node"))
		case plan.LosingZone:
			text = fmt.Sprintf("zone losses in %s were simulated without spread and pod affinity", l.Group)
		case plan.Spreading:
			text = "spread findings were simulated without spread and pod affinity"
		case plan.Diagnosing:
			text = fmt.Sprintf("only %s with Pending pods had a diagnosis", Count(l.Done, "workload"))
		}
		texts = append(texts, text)
	}
	return texts
}
