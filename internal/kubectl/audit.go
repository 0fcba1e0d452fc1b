package kubectl

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bulkhead-scheduler/bulkhead/internal/advise/audit"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster/read"
	"github.com/bulkhead-scheduler/bulkhead/internal/explain"
	"github.com/bulkhead-scheduler/bulkhead/internal/simulate"
)

func (p *plugin) auditCommand() *cobra.Command {
	var skip checks
	command := &cobra.Command{
		Use:   "audit",
		Short: "List where the cluster falls short of its policy, and how to fix it",
		Long: `List where the cluster falls short of its policy, and how to fix it.

It covers every namespace, unless -n asks for the findings of one.
Exits with 0 when clean, 1 on findings, and 2 on an error.`,
		Example: `  kubectl bulkhead audit

  # Preview a policy. Bulkhead need not be installed.
  kubectl bulkhead audit --policy policy.yaml

  # Accept some findings.
  kubectl bulkhead audit --skip ZoneLoss,DNS
  kubectl -n shop annotate deployment web bulkhead.dev/audit-skip=Spread`,
		Args:              policyIsNoArgument,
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
	snapshot, err := p.loadWithPolicy(command, read.Options{Simulate: true, Usage: true, Services: true})
	if err != nil {
		return err
	}
	// Only the flag narrows: a context's namespace must not hide findings.
	namespace := *p.flags.Namespace
	if namespace != "" && snapshot.Namespace(namespace) == nil {
		return errors.New("there is no namespace " + namespace)
	}
	report, err := p.findings(command.Context(), snapshot, skip)
	if err != nil {
		return err
	}
	if err := emit(p, report, printReport); err != nil || report.Faults() == 0 {
		return err
	}
	return errFindings
}

// findings audits the snapshot, and leaves out what flags and annotations ask to.
func (p *plugin) findings(ctx context.Context, snapshot *cluster.Snapshot, skip checks) (*explain.Report, error) {
	found, err := audit.Run(ctx, snapshot, p.showStage)
	if err != nil {
		return nil, err
	}
	var kept []audit.Finding
	skipped, clusterWide, namespace := 0, 0, *p.flags.Namespace
	for _, f := range found.Findings {
		isSkipped := slices.Contains(skip, f.Check) || f.IsAccepted(snapshot)
		switch isAskedFor := namespace == "" || f.Workload.Namespace == namespace; {
		case isAskedFor && isSkipped:
			skipped++
		case isAskedFor:
			kept = append(kept, f)
		case f.Workload.Namespace == "" && !isSkipped:
			clusterWide++
		}
	}
	found.Findings = kept
	report := explain.Audit(snapshot, found)
	report.Skipped, report.ClusterWide = skipped, clusterWide
	return report, nil
}

func (p *plugin) showStage(stage simulate.Stage) {
	p.progress.show(explain.Stage(stage))
}

func printReport(out *page, report *explain.Report) {
	if report.Preview {
		out.line("Preview: the cluster as this policy would judge it.")
		out.line("")
	}
	out.sections(explain.FindingSections(report.Findings))
	for _, limit := range explain.LimitTexts(report.Limits) {
		out.line("%s", limit)
	}
	out.line("%s", report.Total())
}
