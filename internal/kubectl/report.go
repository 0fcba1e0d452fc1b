package kubectl

import (
	"context"
	"errors"

	"github.com/spf13/cobra"
	v1 "k8s.io/api/core/v1"

	"github.com/bulkhead-scheduler/bulkhead/internal/advise/audit"
	"github.com/bulkhead-scheduler/bulkhead/internal/advise/capacity"
	"github.com/bulkhead-scheduler/bulkhead/internal/advise/preflight"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster/read"
	"github.com/bulkhead-scheduler/bulkhead/internal/explain"
	"github.com/bulkhead-scheduler/bulkhead/internal/kubectl/picture"
	"github.com/bulkhead-scheduler/bulkhead/internal/seq"
)

func (p *plugin) reportCommand() *cobra.Command {
	var options capacity.Options
	command := &cobra.Command{
		Use:   "report",
		Short: "Print one HTML page: what an upgrade or a lost zone would break, the plan, and the findings",
		Long: `Print one HTML page: what an upgrade or a lost zone would break, the cluster now and after the plan, and the findings.

It needs no policy, and nothing installed. The page has no scripts, and loads nothing.`,
		Example: `  kubectl bulkhead report > report.html

  # Preview a policy, with no cluster.
  kubectl bulkhead report --policy policy.yaml --snapshot cluster.yaml > report.html`,
		Args:              policyIsNoArgument,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(command *cobra.Command, _ []string) error { return p.report(command, options) },
	}
	addPlanFlags(command, &options)
	return command
}

func (p *plugin) report(command *cobra.Command, options capacity.Options) error {
	if *p.flags.Namespace != "" || p.format != "" {
		return errors.New("a report is an HTML page about the whole cluster: leave out --namespace and --output")
	}
	snapshot, err := p.loadWithPolicy(command, read.Options{Simulate: true, Usage: true, Services: true, MayLackPolicy: true})
	if err != nil {
		return err
	}
	content := picture.Content{Snapshot: snapshot, PolicyFile: command.Flag(policyFlag).Value.String()}
	if content.Upgrade, content.ZoneLosses, err = p.foreseeAll(command.Context(), snapshot); err != nil {
		return err
	}
	content.Findings, err = p.findings(command.Context(), snapshot, nil)
	if err != nil {
		return err
	}
	if snapshot.Policy.HasGroups() {
		made, err := audit.Plan(command.Context(), snapshot, options, p.showStage)
		if err != nil {
			return err
		}
		content.Plan, content.Outcome = explain.PlanOf(snapshot, made), made.Outcome
	}
	p.progress.clear()
	return picture.Write(p.Out, content)
}

// foreseeAll foresees an upgrade, and the loss of each zone if there are several.
func (p *plugin) foreseeAll(ctx context.Context, s *cluster.Snapshot) (upgrade *explain.Preflight, zoneLosses []*explain.Preflight, err error) {
	upgrade, err = p.foresee(ctx, s, preflight.Upgrade(s), "")
	zones := cluster.Zones(s.Nodes)
	if err != nil || len(zones) < 2 {
		return upgrade, nil, err
	}
	for _, zone := range zones {
		nodes := seq.Filter(s.Nodes, func(node *v1.Node) bool { return cluster.Zone(node) == zone })
		loss, err := p.foresee(ctx, s, preflight.Request{Nodes: nodes, AreLost: true}, "Losing zone "+zone)
		if err != nil {
			return nil, nil, err
		}
		zoneLosses = append(zoneLosses, loss)
	}
	return upgrade, zoneLosses, nil
}
