package explain

import (
	"fmt"
	"slices"
	"strings"

	"github.com/bulkhead-scheduler/bulkhead/internal/advise/preflight"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/seq"
)

// Preflight is the output of kubectl bulkhead preflight.
type Preflight struct {
	// Summary begins with the count of workloads that have each outcome.
	Summary  []string           `json:"summary"`
	Nodes    []string           `json:"nodes"`
	Findings []PreflightFinding `json:"findings"`
	// Limits says what the answer cannot see, and whether it is an estimate.
	Limits []string `json:"limits,omitempty"`
}

// PreflightFinding is one outcome of one workload.
type PreflightFinding struct {
	Workload cluster.Ref       `json:"workload"`
	Outcome  preflight.Outcome `json:"outcome"`
	Cause    preflight.Cause   `json:"cause"`
	Message  string            `json:"message"`
	Fix      string            `json:"fix"`
	Pods     []string          `json:"pods"`
	// DrainsHelp says that the outcome would go if the policy's drains applied to the workload.
	DrainsHelp bool `json:"drainsHelp,omitempty"`

	words cause
}

// drainsMark follows a workload whose outcome would go if drains were on.
const drainsMark = "(+)"

// outcomeWords complete "1 workload" and "2 workloads".
var outcomeWords = map[preflight.Outcome][2]string{
	preflight.Blocks:        {"blocks the drain", "block the drain"},
	preflight.Stranded:      {"is stranded", "are stranded"},
	preflight.Down:          {"goes down", "go down"},
	preflight.LosesMajority: {"loses its majority", "lose their majority"},
	preflight.Killed:        {"is killed", "are killed"},
	preflight.LosesData:     {"loses data", "lose data"},
	preflight.DropsRequests: {"drops requests", "drop requests"},
}

// PreflightOf returns the output for what a request would do. The subject names the request, and is made up from the request if empty.
func PreflightOf(s *cluster.Snapshot, request preflight.Request, subject string, result *preflight.Result) *Preflight {
	p := &Preflight{Nodes: Names(request.Nodes), Findings: []PreflightFinding{}, Limits: preflightLimits(s, result)}
	for i := range result.Findings {
		f := &result.Findings[i]
		words := causeOf(s, f, result.NodesToAdd)
		p.Findings = append(p.Findings, PreflightFinding{
			Workload: f.Workload, Outcome: f.Outcome, Cause: f.Cause, Message: words.message(), Fix: words.fullFix, Pods: Names(f.Pods), DrainsHelp: f.DrainsHelp, words: words,
		})
	}
	if subject == "" {
		subject = subjectOf(s, request)
	}
	p.Summary = []string{subject + ": " + p.tally() + "."}
	if drains := p.whatDrainsChange(s, result); drains != "" && !request.AreLost {
		p.Summary = append(p.Summary, drains)
	}
	return p
}

func withNote(text, note string) string {
	if note == "" {
		return text
	}
	return text + " (" + note + ")"
}

func subjectOf(s *cluster.Snapshot, request preflight.Request) string {
	nodes := Count(len(request.Nodes), "node")
	if len(request.Nodes) == len(s.Nodes) && len(s.Nodes) > 1 {
		nodes = "all " + nodes
	}
	pace := ""
	if len(request.Nodes) > 1 {
		pace = fmt.Sprintf(", %d at a time", min(request.Parallel, len(request.Nodes)))
	}
	switch {
	case request.AreLost:
		return "Losing " + nodes
	case request.Replace:
		return "Replacing " + nodes + pace
	}
	return "Draining " + nodes + pace
}

// Workloads counts the workloads that have a finding which the test accepts.
func (p *Preflight) Workloads(accepts func(PreflightFinding) bool) int {
	return len(seq.GroupBy(seq.Filter(p.Findings, accepts), func(f PreflightFinding) cluster.Ref { return f.Workload }))
}

// Having counts the workloads that have the outcome.
func (p *Preflight) Having(outcome preflight.Outcome) int {
	return p.Workloads(func(f PreflightFinding) bool { return f.Outcome == outcome })
}

// Harmed counts the workloads that have an outcome which is a reason not to go ahead.
func (p *Preflight) Harmed() int {
	return p.Workloads(func(f PreflightFinding) bool { return f.Outcome.IsHarm() })
}

func (p *Preflight) tally() string {
	var parts []string
	for _, outcome := range preflight.Outcomes {
		if n := p.Having(outcome); n > 0 {
			subject := fmt.Sprint(n)
			if len(parts) == 0 {
				subject = Count(n, "workload")
			}
			parts = append(parts, subject+" "+outcomeWords[outcome][min(n-1, 1)])
		}
	}
	if len(parts) == 0 {
		return "no workload is harmed"
	}
	return strings.Join(parts, ", ")
}

// whatDrainsChange is empty if the policy's drains would change nothing that they do not already.
func (p *Preflight) whatDrainsChange(s *cluster.Snapshot, result *preflight.Result) string {
	helped := seq.Filter(result.Findings, func(f preflight.Finding) bool { return f.DrainsHelp })
	switch {
	case len(helped) == 0 && (s.Policy.HasDrains() || len(p.Findings) == 0):
		return ""
	case len(helped) == 0:
		return "Bulkhead's `drains` would change none of this."
	}
	var steps []string
	for _, f := range helped {
		steps = append(steps, drainsSteps(s, f.Group, f.Workload.Namespace)...)
	}
	var distinct []string
	for _, same := range seq.GroupBy(steps, func(step string) string { return step }) {
		distinct = append(distinct, same[0])
	}
	gain := "Bulkhead's `drains` would prevent what is marked " + drainsMark
	if remain := p.Workloads(func(f PreflightFinding) bool { return f.Outcome.IsHarm() && !f.DrainsHelp }); remain < p.Harmed() {
		gain += ", and so spare " + Count(p.Harmed()-remain, "workload")
	}
	return gain + ". To turn that on, " + strings.Join(Shortened(distinct, named), ", and ") + "."
}

// unseen says what goes unchecked if a snapshot lacks a kind.
var unseen = []struct {
	kinds []string
	text  string
}{
	{[]string{"PodDisruptionBudget"}, "The snapshot has no PodDisruptionBudgets, so no eviction is refused."},
	{[]string{cluster.KindDeployment, cluster.KindReplicaSet}, "The snapshot lacks Deployments or ReplicaSets, so no successor starts first."},
	{[]string{cluster.KindClaim, cluster.KindVolume}, disksUnchecked},
	{[]string{cluster.KindService}, "The snapshot has no Services, or is from release 0.3 and has no probes, so requests were not checked."},
}

const disksUnchecked = "The snapshot lacks PersistentVolumeClaims or PersistentVolumes, so disks were not checked."

func preflightLimits(s *cluster.Snapshot, result *preflight.Result) (limits []string) {
	if fault := s.HoldsFault(); fault != "" {
		problem, _ := holdsDown(fault)
		limits = append(limits, "The policy asks for safe drains, but "+problem+".")
	}
	for _, lack := range unseen {
		if slices.ContainsFunc(lack.kinds, s.Lacks) {
			limits = append(limits, lack.text)
		}
	}
	if len(result.Unready) > 0 {
		limits = append(limits, "Pods that are not Ready are taken to stay so: "+Some(podNames(result.Unready))+". If those are starting, ask again once they are Ready.")
	}
	if result.Unsimulated > 0 {
		limits = append(limits, fmt.Sprintf("The simulation knows no third scheduler, device or gang, which concerns %s.", Count(result.Unsimulated, "pod")))
	}
	if result.IsEstimate {
		limits = append(limits, "This is an estimate. Because of the drain's size, most pods were placed by first fit, without spread, pod affinity or preemption.")
	}
	return limits
}

// Outline has a section for each outcome, and an entry for each cause and fix.
func (p *Preflight) Outline() *Outline {
	outline := &Outline{Summary: slices.Concat(p.Summary, p.Limits)}
	for _, findings := range seq.GroupBy(p.Findings, func(f PreflightFinding) preflight.Outcome { return f.Outcome }) {
		section := Section{Heading: string(findings[0].Outcome), IsAlarming: findings[0].Outcome.IsHarm()}
		for _, same := range seq.GroupBy(findings, func(f PreflightFinding) [2]string { return [2]string{f.words.problem, f.words.fix} }) {
			entry := Entry{Text: same[0].words.problem, Fix: same[0].words.fix}
			for i := range same {
				entry.Items = append(entry.Items, same[i].item())
			}
			section.Entries = append(section.Entries, entry)
		}
		outline.Sections = append(outline.Sections, section)
	}
	return outline
}

func (f *PreflightFinding) item() string {
	item := withNote(f.Workload.String(), f.words.note)
	if f.DrainsHelp {
		item += " " + drainsMark
	}
	return item
}

// PreflightProgress says how far a large request has come.
func PreflightProgress(done, total int, withDrains bool) string {
	text := fmt.Sprintf("draining node %d of %d", done+1, total)
	if withDrains {
		text += ", this time with drains on"
	}
	return text
}
