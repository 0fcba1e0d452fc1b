package kubectl

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	v1 "k8s.io/api/core/v1"

	"github.com/bulkhead-scheduler/bulkhead/internal/advise/audit"
	"github.com/bulkhead-scheduler/bulkhead/internal/advise/capacity"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster/read"
	"github.com/bulkhead-scheduler/bulkhead/internal/explain"
	"github.com/bulkhead-scheduler/bulkhead/internal/userfile"
)

func (p *plugin) planCommand() *cobra.Command {
	var options capacity.Options
	command := &cobra.Command{
		Use:   "plan",
		Short: "Say which nodes to add, which namespaces to label, and which pods would move",
		Long: `Say which nodes to add, which namespaces to label, and which pods would move or cannot.

Exits with 0 if today's nodes suffice and nothing would be stranded, with 1 if not, and with 2 on an error.`,
		Example: `  # Bulkhead need not be installed.
  kubectl bulkhead plan --policy policy.yaml

  # Size a pool that does not exist yet, so that it outlasts the loss of a zone.
  kubectl bulkhead plan --policy policy.yaml --node-size cpu=4,memory=16Gi --survive zone

  # Review a change to the policy, with no cluster.
  kubectl bulkhead plan --policy policy.yaml --snapshot cluster.yaml -o markdown`,
		Annotations:       map[string]string{hasMarkdown: "true"},
		Args:              policyIsNoArgument,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(command *cobra.Command, _ []string) error { return p.plan(command, options) },
	}
	addPlanFlags(command, &options)
	return command
}

func addPlanFlags(command *cobra.Command, options *capacity.Options) {
	addPolicyFlag(command)
	command.Flags().Func("survive", "Leave each group room for the loss of one `node|zone`", func(value string) error {
		if options.Survive = capacity.Survival(value); options.Survive != capacity.SurviveNode && options.Survive != capacity.SurviveZone {
			return errors.New("use node or zone")
		}
		return nil
	})
	command.Flags().Func("node-size", "The allocatable `resources` of each added node, such as cpu=4,memory=16Gi", func(value string) (err error) {
		options.NodeSize, err = parseNodeSize(value)
		return err
	})
	must(command.RegisterFlagCompletionFunc("survive", cobra.FixedCompletions([]string{"node", "zone"}, cobra.ShellCompDirectiveNoFileComp)))
}

func parseNodeSize(text string) (v1.ResourceList, error) {
	size := v1.ResourceList{}
	for entry := range strings.SplitSeq(text, ",") {
		name, amount, _ := strings.Cut(strings.TrimSpace(entry), "=")
		quantity, err := userfile.ParseQuantity(amount)
		if known := []string{"cpu", "memory", "pods", "ephemeral-storage"}; !slices.Contains(known, name) && !strings.ContainsAny(name, "/-") {
			return nil, fmt.Errorf("no resource %q: use %s, or an extended one", name, strings.Join(known, ", "))
		} else if err != nil || quantity.Sign() <= 0 {
			return nil, fmt.Errorf("%s needs a positive amount, as in cpu=4,memory=16Gi", name)
		}
		size[v1.ResourceName(name)] = quantity
	}
	if size.Cpu().IsZero() || size.Memory().Value() < 1<<20 {
		return nil, errors.New("give both cpu and memory, the latter with its unit, as in cpu=4,memory=16Gi")
	}
	return size, nil
}

func (p *plugin) plan(command *cobra.Command, options capacity.Options) error {
	if *p.flags.Namespace != "" {
		return errors.New("a plan is for the whole cluster: leave out --namespace")
	}
	snapshot, err := p.loadWithPolicy(command, read.Options{Simulate: true, Usage: true})
	if err != nil {
		return err
	}
	if snapshot.Policy == nil {
		return errors.New("the cluster has no PlacementPolicy: write one with `kubectl bulkhead init`, and pass it with --policy FILE")
	}
	made, err := audit.Plan(command.Context(), snapshot, options, p.showStage)
	if err != nil {
		return err
	}
	plan := explain.PlanOf(snapshot, made)
	outline, layout := plan.Outline(command.Flag(policyFlag).Value.String()), printPlan
	if p.format == formatMarkdown {
		layout = printPlanMarkdown
	}
	if err := emit(p, plan, func(out *page, plan *explain.Plan) { layout(out, plan, outline) }); err != nil || made.Works() {
		return err
	}
	return errFindings
}

func printPlan(out *page, plan *explain.Plan, outline *explain.Outline) {
	for _, line := range outline.Summary {
		out.line("%s", line)
	}
	if plan.ChangesGroups() {
		out.line("")
		printBeforeAndAfter(out, plan)
	}
	out.line("")
	out.sections(outline.Sections)
	for i, step := range outline.Steps {
		if i > 0 {
			out.line("")
		}
		out.labelled(fmt.Sprintf("%d. ", i+1), step.Text)
		printStep(out, "   ", step)
	}
}

func printPlanMarkdown(out *page, plan *explain.Plan, outline *explain.Outline) {
	var groups func(*page)
	if plan.ChangesGroups() {
		groups = func(out *page) { printBeforeAndAfter(out, plan) }
	}
	printMarkdown(out, "Bulkhead plan", outline, groups)
}

func printBeforeAndAfter(out *page, plan *explain.Plan) {
	out.line("Now")
	printGroups(out, plan.Before)
	out.line("")
	out.line("After")
	printGroups(out, plan.After)
}

func printStep(out *page, indent string, step explain.Step) {
	for _, nodes := range step.Nodes {
		if nodes.Text != "" {
			out.line("%s%s", indent, nodes.Text)
		}
		out.entries(indent+"  ", []explain.Entry{{Items: nodes.Items}})
	}
	for _, command := range step.Commands {
		out.command(indent, command)
	}
}
