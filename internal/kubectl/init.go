package kubectl

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/yaml"

	"github.com/bulkhead-scheduler/bulkhead/internal/advise/draft"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster/read"
	"github.com/bulkhead-scheduler/bulkhead/internal/explain"
	"github.com/bulkhead-scheduler/bulkhead/pkg/policy"
)

func (p *plugin) initCommand() *cobra.Command {
	var infra nodeRule
	var features explain.Features
	command := &cobra.Command{
		Use:   "init",
		Short: "Print a first policy, from the cluster's own pools and taints",
		Long: `Print a first policy, from the cluster's own pools and taints. Bulkhead need not be installed.

If it is unclear which pool is for infrastructure, it lists the candidates and exits with 2.`,
		Example: `  kubectl bulkhead init --rebalance > policy.yaml

  # Only safe drains, on any cluster.
  kubectl bulkhead init --drains | kubectl apply -f -

  # Name the pool. It need not exist yet.
  kubectl bulkhead init --infra pool=infra > policy.yaml`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(command *cobra.Command, _ []string) error {
			return p.init(command.Context(), infra.rule, features)
		},
	}
	command.Flags().Var(&infra, "infra", "The infra nodes have this `LABEL[=VALUE]`; separate several values by commas")
	command.Flags().BoolVar(&features.Drains, "drains", false, "Protect drains; without --infra or --rebalance, the policy has no groups and suits any cluster")
	command.Flags().BoolVar(&features.Rebalance, "rebalance", false, "Have the controller move running pods to where the policy wants them, and protect drains")
	return command
}

// nodeRule is the value of --infra.
type nodeRule struct{ rule *policy.NodeRule }

func (*nodeRule) Type() string   { return "label" }
func (*nodeRule) String() string { return "" }

func (r *nodeRule) Set(text string) error {
	label, values, _ := strings.Cut(text, "=")
	r.rule = &policy.NodeRule{Label: label}
	problems := validation.IsQualifiedName(label)
	if values != "" {
		r.rule.Values = strings.Split(values, ",")
	}
	for _, value := range r.rule.Values {
		problems = append(problems, validation.IsValidLabelValue(value)...)
	}
	if len(problems) > 0 {
		return errors.New("want a node label, such as pool=infra or node-role.kubernetes.io/infra")
	}
	return nil
}

func (p *plugin) init(ctx context.Context, infra *policy.NodeRule, features explain.Features) error {
	if isOnlyDrains := features.Drains && !features.Rebalance && infra == nil; isOnlyDrains {
		return p.printPolicy(explain.DrainsPolicy())
	}
	features.Drains = features.Drains || features.Rebalance
	snapshot, err := p.load(ctx, read.Options{Uninstalled: true})
	if err != nil {
		return err
	}
	first := draft.New(snapshot, infra)
	if problem, choices := explain.DraftProblem(first); problem != "" {
		return &choiceError{problem, append(explain.Shortened(choices, maxProblems), "for safe drains alone, which need no pool, use `kubectl bulkhead init --drains`")}
	}
	text := explain.Policy(first, features)
	// A cluster can have more taints or pools than a policy may list.
	if _, err := readPolicy("-", strings.NewReader(text)); err != nil {
		return fmt.Errorf("this pool gives no valid policy; choose another label with --infra: %w", err)
	}
	p.progress.clear()
	if len(first.Infra.Nodes) == 0 {
		p.warn("no node matches %s yet", &first.Infra.Rule)
	}
	return p.printPolicy(text)
}

func (p *plugin) printPolicy(text string) error {
	if p.format == formatJSON {
		data, err := yaml.YAMLToJSON([]byte(text))
		return errors.Join(err, emit(p, json.RawMessage(data), nil))
	}
	_, err := io.WriteString(p.Out, text)
	return err
}
