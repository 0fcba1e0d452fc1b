package kubectl

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bulkhead-scheduler/bulkhead/internal/audit"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/explain"
	"github.com/bulkhead-scheduler/bulkhead/internal/simulate"
)

func (p *plugin) auditCommand() *cobra.Command {
	var skip checks
	command := &cobra.Command{
		Use:   "audit",
		Short: "List where the cluster falls short of its policy, and how to fix it",
		Long: `List where the cluster falls short of its policy, and how to fix it.

It covers every namespace, unless -n narrows the findings about workloads to one.
Exits with 0 when clean, 1 on findings, and 2 on an error.`,
		Example: `  kubectl bulkhead audit

  # Preview a policy. Bulkhead need not be installed.
  kubectl bulkhead audit --policy policy.yaml

  # Accept some findings.
  kubectl bulkhead audit --skip ZoneLoss,DNS
  kubectl -n shop annotate deployment web bulkhead.dev/audit-skip=Spread`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(command *cobra.Command, _ []string) error { return p.audit(command, skip) },
	}
	addPolicyFlag(command)
	command.Flags().Var(&skip, "skip", "Leave out the findings of these `checks`, separated by commas")
	must(command.RegisterFlagCompletionFunc("skip", cobra.FixedCompletions(checks(audit.Checks).names(), cobra.ShellCompDirectiveNoFileComp)))
	return command
}

// checks is the value of --skip.
type checks []audit.Check

func (*checks) Type() string     { return "checks" }
func (c *checks) String() string { return strings.Join(c.names(), ",") }

func (c checks) names() []string {
	var names []string
	for _, check := range c {
		names = append(names, string(check))
	}
	return names
}

func (c *checks) Set(value string) error {
	for name := range strings.SplitSeq(value, ",") {
		check, ok := audit.ParseCheck(strings.TrimSpace(name))
		if !ok && check != "" {
			return fmt.Errorf("no check %q; is it %s?", name, check)
		} else if !ok {
			return fmt.Errorf("no check %q: use %s", name, strings.Join(checks(audit.Checks).names(), ", "))
		}
		*c = append(*c, check)
	}
	return nil
}

func (p *plugin) audit(command *cobra.Command, skip checks) error {
	snapshot, err := p.loadForSimulation(command)
	if err != nil {
		return err
	}
	// Only the flag narrows: a context's namespace must not hide findings.
	namespace := *p.flags.Namespace
	if namespace != "" && snapshot.Namespace(namespace) == nil {
		return errors.New("there is no namespace " + namespace)
	}
	found, err := audit.Run(command.Context(), snapshot, p.showStage)
	if err != nil {
		return err
	}
	if namespace != "" {
		found.Findings = slices.DeleteFunc(found.Findings, func(f audit.Finding) bool { return cmp.Or(f.Workload.Namespace, namespace) != namespace })
	}
	all := len(found.Findings)
	found.Findings = slices.DeleteFunc(found.Findings, func(f audit.Finding) bool { return slices.Contains(skip, f.Check) || f.IsAccepted(snapshot) })
	report := explain.Audit(snapshot, found)
	report.Skipped = all - len(found.Findings)
	if err := emit(p, report, printReport); err != nil || report.Faults() == 0 {
		return err
	}
	return errFindings
}

func (p *plugin) showStage(stage simulate.Stage) {
	p.progress.show(explain.Stage(stage))
}

func printReport(out *page, report *explain.Report) {
	if report.Preview {
		out.line("Preview: the cluster as this policy would judge it.")
		out.line("")
	}
	printFindings(out, report.Findings)
	printLimits(out, report.Limits)
	total := "No findings"
	if report.Faults() > 0 {
		total = explain.Count(report.Faults(), "finding")
	}
	if notes := len(report.Findings) - report.Faults(); notes > 0 {
		total += " and " + explain.Count(notes, "note")
	}
	skipped := ""
	if report.Skipped > 0 {
		skipped = fmt.Sprintf("; %d skipped", report.Skipped)
	}
	out.line("%s on %s with %s%s.", total, explain.Count(report.Nodes, "node"), explain.Count(report.Pods, "pod"), skipped)
}

func printLimits(out *page, limits []string) {
	for _, limit := range limits {
		out.line("Because of the cluster's size, %s.", limit)
	}
}

func printFindings(out *page, findings []explain.Finding) {
	for i := range findings {
		if i == 0 || findings[i].Check != findings[i-1].Check {
			out.line("%s", explain.Headings[findings[i].Check])
		}
		printFinding(out, &findings[i])
		if i == len(findings)-1 || findings[i].Check != findings[i+1].Check {
			out.line("")
		}
	}
}

func printFinding(out *page, finding *explain.Finding) {
	subject := "cluster"
	switch {
	case finding.Workload.Kind == audit.KindNamespace:
		subject = "namespace " + finding.Workload.Name
	case finding.Workload != cluster.Ref{}:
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
