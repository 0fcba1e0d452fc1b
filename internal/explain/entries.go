package explain

import (
	"slices"
	"strings"

	"github.com/bulkhead-scheduler/bulkhead/internal/advise/audit"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/seq"
)

// entriesOf says each fix once, and each cause once under its fix.
func entriesOf(findings []Finding) []Entry {
	var entries []Entry
	for _, sameFix := range seq.GroupBy(findings, func(f Finding) string { return f.generalFix(true) }) {
		var alone []Finding
		for _, same := range seq.GroupBy(sameFix, func(f Finding) string { cause, _ := f.parts(); return cause }) {
			if len(same) == 1 {
				alone = append(alone, same[0])
			} else {
				entries = append(entries, sharedEntry(same))
			}
		}
		if len(alone) > 0 {
			entry := Entry{Fix: sharedFix(alone)}
			for i := range alone {
				entry.Items = append(entry.Items, alone[i].subject()+": "+alone[i].Problem)
			}
			entries = append(entries, entry)
		}
	}
	return entries
}

// sharedEntry takes findings of one cause and one fix.
func sharedEntry(same []Finding) Entry {
	cause, _ := same[0].parts()
	isWhole := !slices.ContainsFunc(same, func(f Finding) bool { return f.Problem != same[0].Problem })
	if isWhole {
		cause = same[0].Problem
	}
	entry := Entry{Text: "for each of these, " + cause, Fix: sharedFix(same)}
	for i := range same {
		item := same[i].subject()
		if _, own := same[i].parts(); !isWhole && own != "" {
			item += ": " + own
		}
		entry.Items = append(entry.Items, item)
	}
	return entry
}

// parts splits a problem into the cause, which other workloads may share, and what is the workload's own.
// A problem reads "OWN: CAUSE", or "CAUSE (OWN)".
func (f *Finding) parts() (cause, own string) {
	if i := strings.LastIndex(f.Problem, " ("); i > strings.LastIndex(f.Problem, ": ") && strings.HasSuffix(f.Problem, ")") {
		return f.Problem[:i], f.Problem[i+len(" (") : len(f.Problem)-len(")")]
	}
	if own, cause, ok := strings.Cut(f.Problem, ": "); ok && strings.Contains(cause, " ") { // a single word is a field's value
		return cause, own
	}
	return f.Problem, ""
}

// sharedFix has a placeholder only for what differs among the findings.
func sharedFix(findings []Finding) string {
	first := &findings[0]
	if !slices.ContainsFunc(findings, func(f Finding) bool { return f.Fix != first.Fix }) {
		return first.Fix
	}
	return first.generalFix(slices.ContainsFunc(findings, func(f Finding) bool { return f.Workload.Namespace != first.Workload.Namespace }))
}

// generalFix returns the fix with a placeholder for the workload in its commands, and perhaps one for the namespace.
func (f *Finding) generalFix(inAnyNamespace bool) string {
	pairs := []string{" " + objectName(f.Workload) + "`", " KIND/NAME`", " " + objectName(f.Workload) + " ", " KIND/NAME "}
	if namespace := f.Workload.Namespace; inAnyNamespace {
		pairs = append(pairs, "kubectl -n "+namespace+" ", "kubectl -n NAMESPACE ", "--overwrite namespace "+namespace+" ", "--overwrite namespace NAMESPACE ")
	}
	return strings.NewReplacer(pairs...).Replace(f.Fix)
}

func (f *Finding) subject() string {
	subject := "cluster"
	switch {
	case f.Workload.Kind == audit.KindNamespace:
		subject = "namespace " + f.Workload.Name
	case f.Workload != cluster.Ref{}:
		subject = f.Workload.String()
	case f.Rule != "":
		subject = f.Rule
	case f.Group != "":
		subject = "group " + f.Group
	}
	if f.Note {
		subject += " (no fault)"
	}
	return subject
}
