package restore

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
)

// maxRefusals bounds those that Describe lists.
const maxRefusals = 10

// Describe returns a line about what was copied, and one for each way in which the copy differs.
func (r *Result) Describe() []string {
	lines := []string{
		"Copied: " + tally(r.Copied) + ".",
		"Never copied: images, probes, real use, resource claims, admission webhooks, operators and autoscalers. New pods are Ready at once.",
	}
	if len(r.Skipped) > 0 {
		lines = append(lines, "Left out, as ended or not needed: "+tally(r.Skipped)+".")
	}
	if len(r.OwnerKinds) > 0 {
		lines = append(lines, "These owners are not in the copy, so nothing recreates what they own: "+strings.Join(sets.List(r.OwnerKinds), ", ")+".")
	}
	var refusals []string
	for _, err := range r.Refused {
		refusals = append(refusals, "Refused: "+err.Error())
	}
	slices.Sort(refusals)
	if len(refusals) > maxRefusals {
		refusals = append(refusals[:maxRefusals], fmt.Sprintf("Refused: %d more objects.", len(refusals)-maxRefusals))
	}
	return append(lines, refusals...)
}

func tally(counts map[string]int) string {
	var parts []string
	for _, kind := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, fmt.Sprint(counts[kind], " ", kind))
	}
	return strings.Join(parts, ", ")
}
