package bench

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
)

// WriteTable prints, for each workload, what each scheduler cost and how well it placed the pods.
func (r *Report) WriteTable(out io.Writer) error {
	var text strings.Builder
	for i, results := range r.byWorkload() {
		if i > 0 {
			text.WriteString("\n")
		}
		fmt.Fprintf(&text, "Workload %s\n\n", r.caption(results[0]))
		writeCosts(&text, results)
		text.WriteString("\n")
		writeQuality(&text, results)
		if results[0].Victims.Pods > 0 {
			text.WriteString("\n")
			writeVictims(&text, results)
		}
	}
	table := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	if _, err := io.WriteString(table, text.String()); err != nil {
		return err
	}
	return table.Flush()
}

func (r *Report) caption(result Result) string {
	caption := fmt.Sprintf("%s: %d pods on %d nodes", result.Workload, result.Pods, result.Nodes)
	if result.DaemonSets > 0 {
		caption += fmt.Sprintf(" with %d DaemonSets", result.DaemonSets)
	}
	if result.Rate > 0 {
		caption += fmt.Sprintf(", %d a second", result.Rate)
	}
	if result.Repeats > 1 {
		caption += fmt.Sprintf(", median and range of %d runs", result.Repeats)
	}
	return fmt.Sprintf("%s (%s/%s, %d CPUs)", caption, r.Machine.OS, r.Machine.Arch, r.Machine.CPUs)
}

func writeCosts(text *strings.Builder, results []Result) {
	base := slices.IndexFunc(results, func(r Result) bool { return r.Scheduler == baseline })
	text.WriteString("SCHEDULER\tPODS/S\tBIND P50 (s)\tBIND P99 (s)\tCPU/POD (ms)\tPEAK MEMORY (MiB)")
	if base >= 0 {
		text.WriteString("\tCPU VS DEFAULT")
	}
	text.WriteString("\n")
	for _, r := range results {
		decimals := 1
		if r.Rate > 0 {
			decimals = 3
		}
		cells := []string{
			r.Scheduler,
			r.cell(0, func(c Cost) float64 { return c.PodsPerSecond }),
			r.cell(decimals, func(c Cost) float64 { return c.BindP50Ms / 1000 }),
			r.cell(decimals, func(c Cost) float64 { return c.BindP99Ms / 1000 }),
			r.cell(2, func(c Cost) float64 { return c.CPUMsPerPod }),
			r.cell(0, func(c Cost) float64 { return c.PeakMemoryMiB }),
		}
		if base >= 0 {
			cells = append(cells, against(r, results[base]))
		}
		text.WriteString(strings.Join(cells, "\t") + "\n")
	}
}

func (r *Result) cell(decimals int, figure func(Cost) float64) string {
	if r.Repeats == 1 {
		return fmt.Sprintf("%.*f", decimals, figure(r.Cost))
	}
	return fmt.Sprintf("%.*f (%.*f-%.*f)", decimals, figure(r.Cost), decimals, figure(r.Min), decimals, figure(r.Max))
}

func against(r, base Result) string {
	switch {
	case r.Scheduler == base.Scheduler || r.CPUMsPerPod == 0 || base.CPUMsPerPod == 0:
		return "-"
	case r.CPUMsPerPod <= base.CPUMsPerPod:
		return fmt.Sprintf("%.1fx less", base.CPUMsPerPod/r.CPUMsPerPod)
	default:
		return fmt.Sprintf("%.1fx more", r.CPUMsPerPod/base.CPUMsPerPod)
	}
}

func writeQuality(text *strings.Builder, results []Result) {
	text.WriteString("SCHEDULER\tVIOLATIONS\tWRONG GROUP\tSHARED NODES\tZONE SKEW\tOVERCOMMITTED\tLOAD VARIATION\n")
	for _, r := range results {
		fmt.Fprintf(text, "%s\t%d\t%d\t%d\t%d\t%d\t%.2f%%\n",
			r.Scheduler, r.Violations, r.WrongGroup, r.SharedNodes, r.ZoneSkew, r.OvercommittedNodes, 100*r.LoadVariation)
	}
}

func writeVictims(text *strings.Builder, results []Result) {
	text.WriteString("SCHEDULER\tVICTIMS\tHIGHEST PRIORITY\tMEAN PRIORITY\tBUDGETS BROKEN\n")
	for _, r := range results {
		fmt.Fprintf(text, "%s\t%d\t%d\t%.0f\t%d\n", r.Scheduler, r.Victims.Pods, r.Victims.HighestPriority, r.Victims.MeanPriority, r.Victims.BudgetsBroken)
	}
}
