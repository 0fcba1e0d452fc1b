package kubectl

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/bulkhead-scheduler/bulkhead/internal/diagnosis/audit"
	"github.com/bulkhead-scheduler/bulkhead/internal/diagnosis/phrase"
	"github.com/bulkhead-scheduler/bulkhead/internal/diagnosis/snapshot"
)

func (p *plugin) auditCommand() *cobra.Command {
	var file string
	command := &cobra.Command{
		Use:   "audit",
		Short: "List where the cluster falls short of its policy, and how to fix it",
		Long: `List where the cluster falls short of its policy, and how to fix it.

It covers every namespace, unless -n narrows the findings about workloads to one.
Exits with 0 when clean, 1 on findings, and 2 on an error.`,
		Example: `  kubectl bulkhead audit

  # Preview a policy. Bulkhead need not be installed.
  kubectl bulkhead audit --policy policy.yaml`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(command *cobra.Command, _ []string) (err error) {
			options := snapshot.Options{Simulate: true}
			if command.Flags().Changed("policy") {
				if file == "" {
					return errors.New("--policy needs a file, or - for standard input")
				}
				if options.Preview, err = readPolicy(file, p.In); err != nil {
					return err
				}
			}
			return p.audit(command.Context(), options)
		},
	}
	command.Flags().StringVar(&file, "policy", "", "Judge by the PlacementPolicy in this `file` (- for standard input) instead of the cluster's")
	must(command.MarkFlagFilename("policy", "yaml", "yml", "json"))
	return command
}

func (p *plugin) audit(ctx context.Context, options snapshot.Options) error {
	client, err := p.client()
	if err != nil {
		return err
	}
	cluster, err := client.Load(ctx, options)
	if err != nil {
		return err
	}
	// Only the flag narrows: a context's namespace must not hide findings.
	namespace := *p.flags.Namespace
	if namespace != "" && cluster.NamespaceLabels(namespace) == nil {
		return errors.New("there is no namespace " + namespace)
	}
	report, err := audit.Run(ctx, cluster, p.progress.show)
	if err != nil {
		return err
	}
	if namespace != "" {
		report.Findings = slices.DeleteFunc(report.Findings, func(f audit.Finding) bool { return cmp.Or(f.Workload.Namespace, namespace) != namespace })
	}
	if err := emit(p, report, printReport); err != nil || report.Faults() == 0 {
		return err
	}
	return errFindings
}

var headings = map[audit.Check]string{
	audit.NoPolicy:       "Policy",
	audit.Misplaced:      "Pods on the wrong group",
	audit.NoRoom:         "Pods that would not fit in their group",
	audit.Spread:         "Replicas too close together",
	audit.AgentMissing:   "Nodes without their agent",
	audit.AgentResources: "Agents without requests or a memory limit",
	audit.Untainted:      "Dedicated nodes without a taint",
	audit.UnusedRule:     "Rules that match nothing",
	audit.NodeLoss:       "After losing a node",
	audit.ZoneLoss:       "After losing a zone",
	audit.DNS:            "Cluster DNS",
}

func printReport(out *page, report *audit.Report) {
	if report.Preview {
		out.line("Preview: the cluster as this policy would judge it.")
		out.line("")
	}
	for i := range report.Findings {
		finding := &report.Findings[i]
		if i == 0 || finding.Check != report.Findings[i-1].Check {
			out.line("%s", headings[finding.Check])
		}
		printFinding(out, finding)
		if i == len(report.Findings)-1 || finding.Check != report.Findings[i+1].Check {
			out.line("")
		}
	}
	for _, limit := range report.Limits {
		out.line("Because of the cluster's size, %s.", limit)
	}
	total := "No findings"
	if report.Faults() > 0 {
		total = phrase.Count(report.Faults(), "finding")
	}
	if notes := len(report.Findings) - report.Faults(); notes > 0 {
		total += " and " + phrase.Count(notes, "note")
	}
	out.line("%s on %s with %s.", total, phrase.Count(report.Nodes, "node"), phrase.Count(report.Pods, "pod"))
}

func printFinding(out *page, finding *audit.Finding) {
	subject := "cluster"
	switch {
	case finding.Workload != snapshot.Workload{}:
		subject = finding.Workload.String()
	case finding.Rule != "":
		subject = finding.Rule
	case finding.Group != "":
		subject = "group " + finding.Group
	}
	if finding.Note {
		subject += " (no fault)"
	}
	out.line("  %s: %s", subject, finding.Problem)
	if finding.Fix != "" {
		out.line("    fix: %s", finding.Fix)
	}
}
