package explain

import (
	"fmt"

	"github.com/bulkhead-scheduler/bulkhead/internal/advise/audit"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/simulate"
)

// Finding is one problem of one workload, group or rule.
type Finding struct {
	Check audit.Check `json:"check"`
	// Note marks what is worth knowing but no fault.
	Note     bool        `json:"note"`
	Workload cluster.Ref `json:"workload,omitzero"`
	Group    string      `json:"group,omitempty"`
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
	// ClusterWide counts the findings about groups and rules that were left out because one namespace was asked about.
	ClusterWide int `json:"clusterWide,omitempty"`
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

// Total is the report's last line.
func (r *Report) Total() string {
	total := "No findings"
	if r.Faults() > 0 {
		total = Count(r.Faults(), "finding")
	}
	if notes := len(r.Findings) - r.Faults(); notes > 0 {
		total += " and " + Count(notes, "note")
	}
	total += fmt.Sprintf(" on %s with %s", Count(r.Nodes, "node"), Count(r.Pods, "pod"))
	if r.Skipped > 0 {
		total += fmt.Sprintf("; %d skipped", r.Skipped)
	}
	if r.ClusterWide > 0 {
		total += fmt.Sprintf("; without --namespace, %d more about groups and rules", r.ClusterWide)
	}
	return total + "."
}

// Audit returns the output for what an audit has found.
func Audit(s *cluster.Snapshot, report *audit.Report) *Report {
	return &Report{Preview: s.Preview, Nodes: len(s.Nodes), Pods: len(s.Pods), Findings: findings(s, report.Findings), Limits: limits(report.Limits)}
}

func findings(s *cluster.Snapshot, all []audit.Finding) []Finding {
	worded := []Finding{}
	for i := range all {
		f := &all[i]
		out := Finding{Check: f.Check, Note: f.Note, Workload: f.Workload, Group: groupName(f.Group), Rule: f.Rule, Pods: Names(f.Pods), Nodes: f.Nodes}
		if outOfPlace, ok := f.Fact.(audit.OutOfPlace); ok {
			out.Cause = outOfPlace.Cause
		}
		out.Problem, out.Fix = finding(s, f)
		worded = append(worded, out)
	}
	return worded
}

var headings = map[audit.Check]string{
	audit.NoPolicy:       "Policy",
	audit.Admission:      "Admission",
	audit.Typo:           "Names that look mistyped",
	audit.Pending:        "Pending pods",
	audit.Misplaced:      "Pods on the wrong group",
	audit.Split:          "Splits that are off",
	audit.NoRoom:         "Pods that would not fit in their group",
	audit.Zones:          "Groups that lack the zones that they require",
	audit.Restart:        "Pods that would not come back from a restart",
	audit.Rollout:        "Rollouts that would deadlock",
	audit.Eviction:       "Drains and evictions",
	audit.Spread:         "Replicas too close together",
	audit.Peers:          "Replicas that are not spread",
	audit.AgentMissing:   "Nodes without their agent",
	audit.AgentResources: "Agents without requests or a memory limit",
	audit.Requests:       "Requests far from real use",
	audit.Stray:          "Nodes that no group can use",
	audit.OwnSpread:      "Spread constraints that are not met, or have no effect",
	audit.Platforms:      "Groups with mixed platforms",
	audit.Autoscaler:     "Overflow and Cluster Autoscaler",
	audit.Untainted:      "Dedicated nodes without a taint",
	audit.UnusedRule:     "Rules that match nothing",
	audit.NodeLoss:       "After losing a node",
	audit.ZoneLoss:       "After losing a zone",
	audit.DNS:            "Cluster DNS",
}

// Stage says what is being simulated.
func Stage(stage simulate.Stage) string {
	text := map[simulate.Task]string{
		simulate.Moving: "moving pods", simulate.Restarting: "restarting workloads", simulate.LosingNode: "losing a node", simulate.LosingZone: "losing a zone",
		simulate.Spreading: "checking spread", simulate.Diagnosing: "checking Pending pods", simulate.Trimming: "trying fewer nodes",
		simulate.Draining: "draining every node",
	}[stage.Task]
	if stage.Group != nil {
		text += " in " + stage.Group.Name
	}
	return text
}

// limits returns a text for each limit. Each text completes "Because of the cluster's size,".
func limits(all []simulate.Limit) []string {
	var texts []string
	for _, l := range all {
		var text string
		switch l.Task {
		case simulate.Moving:
			moves := "all moves"
			if l.Done > 0 {
				moves = fmt.Sprintf("all moves but %d", l.Done)
			}
			text = moves + " were simulated once and together, by first fit and without zone spread or pod affinity; the count of nodes is an estimate"
		case simulate.Restarting:
			text = "the next restart was simulated for only " + Count(l.Done, "workload")
		case simulate.Trimming:
			text = "the search was cut short, so the count of nodes is an estimate"
		case simulate.LosingNode:
			text = fmt.Sprintf("node losses in %s were simulated for its %s", l.Group, Count(l.Done, "fullest node"))
		case simulate.LosingZone:
			text = fmt.Sprintf("zone losses in %s were simulated without spread and pod affinity", l.Group)
		case simulate.Spreading:
			text = "spread findings were simulated without spread and pod affinity"
		case simulate.Draining:
			text = "drains were simulated without most spread and pod affinity"
		case simulate.Diagnosing:
			text = fmt.Sprintf("only %s with Pending pods had a diagnosis", Count(l.Done, "workload"))
		}
		texts = append(texts, text)
	}
	return texts
}
