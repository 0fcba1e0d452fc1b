package explain

import (
	"fmt"
	"slices"

	"github.com/bulkhead-scheduler/bulkhead/internal/advise/audit"
	"github.com/bulkhead-scheduler/bulkhead/internal/seq"
)

// Outline is a result arranged for reading. The terminal, Markdown and HTML all print from it.
// Its texts mark a command with backticks.
type Outline struct {
	Summary  []string
	Sections []Section
	Steps    []Step
}

// Section is the entries under one heading.
type Section struct {
	Heading string
	// IsAlarming marks downtime and stranded pods.
	IsAlarming bool
	Entries    []Entry
}

// Entry is the objects that one piece of advice is for.
type Entry struct {
	// Text, if set, holds for all the items.
	Text  string
	Items []string
	Fix   string
}

// Step is one thing for the user to do.
type Step struct {
	Text string
	// Nodes are those to add, and Commands those to run.
	Nodes    []Entry
	Commands []string
}

// Shortened returns a copy that has at most so many entries in a section, items in an entry, and commands in a step.
// The copy says how many of each are left out.
func (o *Outline) Shortened(most int) *Outline {
	short := &Outline{Summary: o.Summary}
	for _, section := range o.Sections {
		section.Entries = shortenEntries(section.Entries, most)
		short.Sections = append(short.Sections, section)
	}
	for _, step := range o.Steps {
		step.Nodes = shortenEntries(step.Nodes, most)
		step.Commands = shorten(step.Commands, most, func(text string) string { return "# " + text })
		short.Steps = append(short.Steps, step)
	}
	return short
}

func shortenEntries(entries []Entry, most int) []Entry {
	entries = slices.Clone(entries)
	for i := range entries {
		entries[i].Items = Shortened(entries[i].Items, most)
	}
	return shorten(entries, most, func(text string) Entry { return Entry{Items: []string{text}} })
}

// Shortened returns at most so many items, and then how many are left out.
func Shortened(items []string, most int) []string {
	return shorten(items, most, func(text string) string { return text })
}

func shorten[T any](list []T, most int, ending func(text string) T) []T {
	if len(list) <= most {
		return list
	}
	return append(slices.Clone(list[:most]), ending(fmt.Sprintf("and %d more", len(list)-most)))
}

// FindingSections returns a section for each check.
func FindingSections(findings []Finding) []Section {
	var sections []Section
	for _, same := range seq.GroupBy(findings, func(f Finding) audit.Check { return f.Check }) {
		sections = append(sections, Section{Heading: headings[same[0].Check], Entries: entriesOf(same)})
	}
	return sections
}

// LimitTexts returns a sentence for each limit of a plan or a report.
func LimitTexts(limits []string) []string {
	var texts []string
	for _, limit := range limits {
		texts = append(texts, "Because of the cluster's size, "+limit+".")
	}
	return texts
}
