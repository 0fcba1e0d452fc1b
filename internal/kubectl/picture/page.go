// Package picture draws what a drain would do to a cluster, the cluster's plan and its findings as one HTML page that has no scripts and loads nothing.
package picture

import (
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/bulkhead-scheduler/bulkhead/internal/advise/audit"
	"github.com/bulkhead-scheduler/bulkhead/internal/advise/capacity"
	"github.com/bulkhead-scheduler/bulkhead/internal/advise/preflight"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/explain"
	"github.com/bulkhead-scheduler/bulkhead/internal/seq"
	"github.com/bulkhead-scheduler/bulkhead/internal/terminal"
)

// maxListed bounds each list on the page.
const maxListed = 40

var (
	//go:embed page.html
	pageText string
	//go:embed page.css
	style string

	pageTemplate = template.Must(template.New("page").Funcs(template.FuncMap{"spans": spans, "count": explain.Count}).Parse(pageText))
)

// Content is what a page shows. Plan and Outcome are nil for a cluster that has no groups.
type Content struct {
	Snapshot *cluster.Snapshot
	// Upgrade replaces every node. ZoneLosses has the loss of each zone.
	Upgrade    *explain.Preflight
	ZoneLosses []*explain.Preflight
	Findings   *explain.Report
	Plan       *explain.Plan
	Outcome    *cluster.Snapshot
	// PolicyFile is set if the policy is yet to be applied.
	PolicyFile string
}

// page is what the template reads.
type page struct {
	Style template.CSS
	// Time is when the cluster was read, or empty if that is unknown.
	Time        string
	Nodes, Pods int
	IsPreview   bool
	Headline    string
	Figures     []figure
	Upgrade     *explain.Outline
	ZoneLosses  []*explain.Outline

	// Placement sums up where the pods are, as do PlanFigures.
	Placement   string
	PlanFigures []figure
	Legend      []state
	// IsSummary says that a row is a zone's nodes, and not one node.
	IsSummary bool
	Groups    []group

	Plan     *explain.Outline
	Findings *explain.Outline
}

type figure struct {
	Value int
	Label string
	// State, if set, gives the figure its colour on the page.
	State state
}

// Write writes the page.
func Write(out io.Writer, c Content) error {
	s := c.Snapshot
	p := &page{
		Style: template.CSS(style), //nolint:gosec // it is the embedded file
		Nodes: len(s.Nodes), Pods: len(s.Pods), IsPreview: s.Preview, Legend: []state{ungrouped, running},
		Placement: "The cluster has no policy, so nothing is separated.",
		IsSummary: isLarge(s) || c.Outcome != nil && isLarge(c.Outcome),
	}
	if !s.Now.IsZero() {
		p.Time = s.Now.UTC().Format("2 January 2006, 15:04 MST")
	}
	c.Findings = withoutRepeats(c)
	findings := &explain.Outline{Summary: append([]string{c.Findings.Total()}, explain.LimitTexts(c.Findings.Limits)...), Sections: explain.FindingSections(c.Findings.Findings)}
	p.Findings = findings.Shortened(maxListed)
	p.addDrains(c)
	if c.Plan != nil {
		p.addPlan(c)
	} else if s.Policy != nil {
		p.Placement = explain.Protection(audit.ProtectionOf(s))
	}
	p.Groups = draw(c, p.IsSummary)
	return pageTemplate.Execute(out, p)
}

// withoutRepeats leaves out the findings that say what the page's upgrade or plan says.
func withoutRepeats(c Content) *explain.Report {
	planned := sets.New[cluster.Ref]()
	if c.Plan != nil {
		planned = c.Plan.Workloads()
	}
	inUpgrade := sets.New[cluster.Ref]()
	for i := range c.Upgrade.Findings {
		if f := &c.Upgrade.Findings[i]; f.Outcome.IsHarm() {
			inUpgrade.Insert(f.Workload)
		}
	}
	report := *c.Findings
	report.Findings = slices.DeleteFunc(slices.Clone(report.Findings), func(f explain.Finding) bool {
		isAboutPlace := slices.Contains([]audit.Check{audit.Misplaced, audit.Split, audit.NoRoom, audit.Restart}, f.Check)
		return isAboutPlace && planned.Has(f.Workload) || f.Check == audit.Eviction && inUpgrade.Has(f.Workload)
	})
	return &report
}

func (p *page) addDrains(c Content) {
	p.Headline = "A node upgrade would take no workload down."
	if harmed := c.Upgrade.Harmed(); harmed > 0 {
		p.Headline = fmt.Sprintf("A node upgrade would harm %s.", explain.Count(harmed, "workload"))
	}
	p.Figures = []figure{
		{c.Upgrade.Having(preflight.Blocks), "Block the drain", downtime},
		{c.Upgrade.Having(preflight.Stranded), "Are stranded", downtime},
		{c.Upgrade.Having(preflight.Down), "Go down", downtime},
		{c.Upgrade.Having(preflight.LosesMajority), "Lose their majority", downtime},
		{c.Upgrade.Having(preflight.DropsRequests), "Drop requests", misplaced},
	}
	p.Upgrade = c.Upgrade.Outline().Shortened(maxListed)
	for _, loss := range c.ZoneLosses {
		p.ZoneLosses = append(p.ZoneLosses, loss.Outline().Shortened(maxListed))
	}
}

func (p *page) addPlan(c Content) {
	p.Legend = seq.Filter(states, func(s state) bool { return s != running })
	// The findings come below, and many of a plan's warnings are among them.
	plan := *c.Plan
	plan.Warnings = slices.DeleteFunc(slices.Clone(plan.Warnings), func(w explain.Finding) bool {
		return slices.ContainsFunc(c.Findings.Findings, func(f explain.Finding) bool { return f.Workload == w.Workload && f.Problem == w.Problem })
	})
	p.Plan = plan.Outline(c.PolicyFile).Shortened(maxListed)

	before, after, totals := outside(plan.Before), outside(plan.After), plan.Totals()
	p.Placement = fmt.Sprintf("%s on the wrong nodes now, and %d after the plan.", explain.Count(before, "pod"), after)
	if before+after == 0 {
		p.Placement = "Every pod that runs is on the nodes of its group."
	}
	p.PlanFigures = []figure{
		{before, "Pods on the wrong nodes", misplaced},
		{totals.PodsToMove, "Pods to move", moved},
		{totals.WithDowntime, "Workloads down while they move", downtime},
		{totals.Stranded, "Workloads that would not fit", downtime},
		{totals.NodesToAdd, "Nodes to add", added},
		{c.Findings.Faults(), "Other findings", ""},
	}
}

func outside(groups []*capacity.GroupStatus) (pods int) {
	for _, g := range groups {
		pods += g.Pods.Misplaced + g.Pods.Overflowed + g.Pods.OffSplit
	}
	return pods
}

// span is a piece of a text.
type span struct {
	Text   string
	IsCode bool
}

// spans splits a text at its backticks.
func spans(text string) []span {
	var all []span
	for i, piece := range strings.Split(terminal.Printable(text), "`") {
		all = append(all, span{piece, i%2 == 1})
	}
	return all
}
