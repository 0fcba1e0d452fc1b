package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/bulkhead-scheduler/bulkhead/internal/advise/capacity"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/move"
	"github.com/bulkhead-scheduler/bulkhead/internal/move/rules"
	"github.com/bulkhead-scheduler/bulkhead/internal/seq"
	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
)

// Totals are the figures that sum up a plan.
type Totals struct {
	NodesToAdd, Namespaces, PodsToMove int
	// WithDowntime and Stranded count workloads.
	WithDowntime, Stranded int
}

// Totals sums up the plan.
func (p *Plan) Totals() Totals {
	totals := Totals{Namespaces: len(p.Namespaces), PodsToMove: len(p.Moves), WithDowntime: len(p.WithDowntime()), Stranded: len(seq.Filter(p.Blocked, isStranded))}
	for _, nodes := range p.NodesToAdd {
		totals.NodesToAdd += nodes.Count
	}
	return totals
}

// HasGroups is false if Before and After have only the whole cluster, as a group without a name.
func (p *Plan) HasGroups() bool {
	return slices.ContainsFunc(p.Before, func(g *capacity.GroupStatus) bool { return g.Name != "" })
}

// ChangesGroups reports whether Before and After differ.
func (p *Plan) ChangesGroups() bool {
	return len(p.Moves)+len(p.NodesToAdd) > 0
}

// Workloads returns those that the plan moves, or says that it cannot.
func (p *Plan) Workloads() sets.Set[cluster.Ref] {
	workloads := sets.New[cluster.Ref]()
	for i := range p.Moves {
		workloads.Insert(p.Moves[i].Workload)
	}
	for _, b := range p.Blocked {
		workloads.Insert(b.Workload)
	}
	return workloads
}

// WithDowntime returns the workloads that the plan leaves without a Ready pod for a while.
func (p *Plan) WithDowntime() sets.Set[cluster.Ref] {
	workloads := sets.New[cluster.Ref]()
	for _, m := range seq.Filter(p.Moves, func(m Move) bool { return m.Downtime }) {
		workloads.Insert(m.Workload)
	}
	return workloads
}

func isStranded(b Blocked) bool {
	return b.Reason == move.Stranded
}

// Outline arranges the plan for reading. The policy file is named if it is yet to be applied.
func (p *Plan) Outline(policyFile string) *Outline {
	totals := p.Totals()
	o := &Outline{Steps: p.steps(policyFile), Summary: []string{fmt.Sprintf("%s to add, %s to label, %s to move, %s stranded.",
		Count(totals.NodesToAdd, "node"), Count(totals.Namespaces, "namespace"), Count(totals.PodsToMove, "pod"), Count(totals.Stranded, "workload"))}}
	if !p.HasGroups() {
		o.Summary = []string{"The policy has no groups, so it needs no nodes, labels or moves."}
	}
	if totals.WithDowntime > 0 {
		o.Summary = append(o.Summary, Count(totals.WithDowntime, "workload")+" will have downtime.")
	} else if totals.PodsToMove > 0 {
		o.Summary = append(o.Summary, "Every workload that moves keeps a Ready pod.")
	}
	lost := lostDataSection(p.Moves)
	if len(lost.Entries) > 0 {
		o.Summary = append(o.Summary, Count(len(lost.Entries[0].Items), "workload")+" will lose data.")
	}
	o.Summary = slices.Concat(o.Summary, LimitTexts(p.Limits), p.Unchecked)

	sections := slices.Concat(
		[]Section{blockedSection("Pods that would be stranded: fix these before you label their namespaces", seq.Filter(p.Blocked, isStranded)), lost},
		moveSections(p.Moves),
		[]Section{byHandSection(p.Moves), blockedSection("Pods that cannot be moved", slices.DeleteFunc(slices.Clone(p.Blocked), isStranded))},
		FindingSections(p.Warnings))
	o.Sections = seq.Filter(sections, func(s Section) bool { return len(s.Entries) > 0 })
	return o
}

func blockedSection(heading string, blocked []Blocked) Section {
	var findings []Finding
	for _, b := range blocked {
		findings = append(findings, Finding{Workload: b.Workload, Problem: b.Problem, Fix: b.Fix})
	}
	return Section{Heading: heading, IsAlarming: slices.ContainsFunc(blocked, isStranded), Entries: entriesOf(findings)}
}

// lostDataSection names each volume that is lost, by workload.
func lostDataSection(moves []Move) Section {
	section := Section{Heading: "Data that will be lost", IsAlarming: true}
	var entry Entry
	losing := seq.Filter(moves, func(m Move) bool { return len(m.LostVolumes) > 0 })
	for _, same := range seq.GroupBy(losing, func(m Move) cluster.Ref { return m.Workload }) {
		var volumes []rules.Volume
		for _, m := range same {
			volumes = append(volumes, seq.Filter(m.LostVolumes, func(v rules.Volume) bool { return !slices.Contains(volumes, v) })...)
		}
		entry.Items = append(entry.Items, same[0].Workload.String()+": "+volumesText(volumes))
	}
	if len(entry.Items) > 0 {
		entry.Fix = "to keep a workload and its data where they are, annotate it with `" + v1alpha1.EmptyDirsAnnotation + "=" + string(v1alpha1.EmptyDirsKeep) + "`"
		section.Entries = []Entry{entry}
	}
	return section
}

// fate is what happens to a workload that moves. The fates are in the order of a plan's sections.
type fate int

const (
	evictedWithDowntime fate = iota
	restartedWithDowntime
	startedFirst
	evictedInTurn
	replacedWhilePending
	restarted
	waitingForRoom
)

var fateHeadings = [...]string{
	evictedWithDowntime:   "With downtime: the controller evicts the only Ready pod",
	restartedWithDowntime: "With downtime: you restart these, and they have no Ready pod meanwhile",
	startedFirst:          "The controller moves these, and each pod's successor is Ready first",
	evictedInTurn:         "The controller evicts these a pod at a time, while another replica is Ready",
	replacedWhilePending:  "These are Pending, and the controller replaces them once their successors have room",
	restarted:             "You restart these, and they keep a Ready pod",
	waitingForRoom:        "These are Pending, and start once there is room",
}

func fateOf(m Move) fate {
	switch {
	case m.Method == capacity.ByWaiting:
		return waitingForRoom
	case m.Method == capacity.ByStartingFirst:
		return startedFirst
	case m.Method == capacity.ByEviction && m.From == "":
		return replacedWhilePending
	case m.Method == capacity.ByEviction && m.Downtime:
		return evictedWithDowntime
	case m.Method == capacity.ByEviction:
		return evictedInTurn
	case m.Downtime:
		return restartedWithDowntime
	}
	return restarted
}

func moveSections(moves []Move) []Section {
	sections := make([]Section, len(fateHeadings))
	for _, same := range seq.GroupBy(moves, fateOf) {
		var entry Entry
		for _, pods := range seq.GroupBy(same, func(m Move) string { return m.Workload.String() + " " + m.Group }) {
			entry.Items = append(entry.Items, movesText(pods))
		}
		f := fateOf(same[0])
		sections[f] = Section{Heading: fateHeadings[f], IsAlarming: same[0].Downtime, Entries: []Entry{entry}}
	}
	return sections
}

// movesText is about the moves of one workload to one group.
func movesText(moves []Move) string {
	from, reasons := sets.New[string](), sets.New[string]()
	for _, m := range moves {
		from.Insert(cmp.Or(m.From, "Pending"))
		reasons.Insert(string(m.Reason))
	}
	text := fmt.Sprintf("%s: %s from %s to %s", moves[0].Workload, Count(len(moves), "pod"), Some(sets.List(from)), moves[0].Group)
	if reasons.Delete("", string(v1alpha1.MoveMisplaced)); len(reasons) > 0 {
		text += " (" + strings.Join(sets.List(reasons), ", ") + ")"
	}
	parts := []string{text}
	for _, same := range seq.GroupBy(seq.Filter(moves, func(m Move) bool { return m.Share != "" }), func(m Move) string { return m.Share }) {
		var pods []string
		for _, m := range same {
			pods = append(pods, m.Pod)
		}
		parts = append(parts, Some(pods)+" to "+same[0].Share)
	}
	return strings.Join(parts, "; ")
}

// byHandSection gives each reason for which the controller leaves workloads alone once, with those workloads.
func byHandSection(moves []Move) Section {
	type obstacle struct {
		workload cluster.Ref
		move.Block
	}
	var all []obstacle
	for _, same := range seq.GroupBy(moves, func(m Move) cluster.Ref { return m.Workload }) {
		for _, block := range same[len(same)-1].blocks {
			all = append(all, obstacle{same[0].Workload, block})
		}
	}
	section := Section{Heading: "Why the controller leaves some workloads to you"}
	for _, same := range seq.GroupBy(all, func(o obstacle) move.BlockReason { return o.Reason }) {
		entry := Entry{Text: blockTexts[same[0].Reason]}
		if len(same) > 1 {
			entry.Text = "for each of these, " + entry.Text
		}
		var blocks []move.Block
		for _, o := range same {
			item := o.workload.String()
			if o.Detail != "" {
				item += " (" + o.Detail + ")"
			}
			entry.Items, blocks = append(entry.Items, item), append(blocks, o.Block)
		}
		if annotations := liftingAnnotations(blocks); annotations != "" {
			entry.Fix = "to allow it, annotate the workload with `" + annotations + "`"
		}
		section.Entries = append(section.Entries, entry)
	}
	return section
}

func (p *Plan) steps(policyFile string) []Step {
	add := Step{Text: "Add nodes, and wait until they are Ready:"}
	for _, nodes := range p.NodesToAdd {
		add.Nodes = append(add.Nodes, Entry{Text: nodes.String(), Items: nodes.Reasons})
	}
	label := Step{Text: "Label the namespaces:", Commands: p.Labels}
	if slices.ContainsFunc(p.Namespaces, func(n Namespace) bool { return n.Admission == v1alpha1.AdmissionStamp }) {
		label.Text = "Label the namespaces. Those that Bulkhead needs in order to start are only stamped:"
	}
	if p.Stamping == cluster.ByWebhook.String() {
		label.Text = "On this cluster, the controller's webhook stamps new pods. " + label.Text
	}
	steps := []Step{add, label}
	if policyFile != "" {
		text := "With Bulkhead installed, apply the policy:"
		if slices.ContainsFunc(p.Namespaces, func(n Namespace) bool { return n.Admission == v1alpha1.AdmissionRoute }) {
			text = "With Bulkhead installed, and its scheduler enabled, apply the policy:"
		}
		steps = append(steps, Step{Text: text, Commands: []string{"kubectl apply -f " + shellescape.Quote(policyFile)}})
	}
	if slices.ContainsFunc(p.Moves, func(m Move) bool { return m.Reason != "" }) {
		steps = append(steps, Step{
			Text:     "The controller makes its moves once a problem has lasted for rebalance.after. Follow them:",
			Commands: []string{"kubectl wait placementpolicy/cluster --for=condition=Settled --timeout=30m", "kubectl bulkhead status"},
		})
	}
	steps = append(steps, Step{Text: "Restart the workloads in this order. Each command waits until its workload runs again:", Commands: p.Restarts})
	return seq.Filter(steps, func(s Step) bool { return len(s.Nodes)+len(s.Commands) > 0 })
}
