package kubectl

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/bulkhead-scheduler/bulkhead/internal/advise/preflight"
	"github.com/bulkhead-scheduler/bulkhead/internal/advise/spelling"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster/read"
	"github.com/bulkhead-scheduler/bulkhead/internal/explain"
	"github.com/bulkhead-scheduler/bulkhead/internal/seq"
)

// The most workloads that the terminal lists under one cause. The milder outcomes are those of most workloads.
const (
	maxHarmed = 40
	maxMild   = 5
)

type preflightOptions struct {
	preflight.Request
	selector string
}

func (p *plugin) preflightCommand() *cobra.Command {
	var options preflightOptions
	command := &cobra.Command{
		Use:   "preflight [NODE...]",
		Short: "Say what a drain, an upgrade or the loss of nodes would break",
		Long: `Say what a drain, an upgrade or the loss of nodes would break. It needs no policy, and nothing installed.

Without nodes, it replaces every node in turn, as an upgrade does. All the named nodes are cordoned first.
It supposes that a new pod takes longer to start than the rest of the drain, unless a PodDisruptionBudget or a hold makes the drain wait.

Exits with 1 if a workload would block the drain, be stranded, go down or lose its majority, with 2 on an error, and otherwise with 0.`,
		Example: `  kubectl bulkhead preflight

  # Drain two nodes, onto the nodes that remain.
  kubectl bulkhead preflight app-1 app-2

  # Add a like node for each node of a pool, and drain three at a time.
  kubectl bulkhead preflight -l pool=v1 --replace --parallel 3

  # A zone vanishes, with no drain.
  kubectl bulkhead preflight -l topology.kubernetes.io/zone=a --lost`,
		Annotations:       map[string]string{hasMarkdown: "true"},
		ValidArgsFunction: p.completeNodes,
		RunE:              func(command *cobra.Command, names []string) error { return p.preflight(command, names, options) },
	}
	addPolicyFlag(command)
	command.Flags().StringVarP(&options.selector, "selector", "l", "", "Take the nodes that this label `selector` matches")
	command.Flags().BoolVar(&options.Replace, "replace", false, "Add a like node before each node's drain, and remove the drained node afterwards")
	command.Flags().IntVar(&options.Parallel, "parallel", 1, "Drain this `number` of nodes at a time")
	command.Flags().BoolVar(&options.AreLost, "lost", false, "Let the nodes vanish at once, with no drain")
	return command
}

func (p *plugin) preflight(command *cobra.Command, names []string, options preflightOptions) error {
	hasSelector := command.Flag("selector").Changed
	switch {
	case *p.flags.Namespace != "":
		return errors.New("a drain is of every namespace's pods: leave out --namespace")
	case hasSelector && len(names) > 0:
		return errors.New("name the nodes or give --selector, not both")
	case hasSelector && options.selector == "":
		return errors.New("--selector needs a label, as in pool=v1")
	case options.Parallel < 1:
		return errors.New("--parallel must be at least 1")
	case options.AreLost && (options.Replace || command.Flag("parallel").Changed):
		return errors.New("lost nodes are not drained: leave out --replace and --parallel")
	case options.AreLost && !hasSelector && len(names) == 0:
		return errors.New("--lost needs the nodes: name them, or give --selector")
	}
	selector, err := labels.Parse(options.selector)
	if err != nil {
		return fmt.Errorf("--selector: %w", err)
	}
	snapshot, err := p.loadWithPolicy(command, read.Options{Simulate: true, Services: true, MayLackPolicy: true})
	if err != nil {
		return err
	}
	request := options.Request
	request.Replace = request.Replace || !hasSelector && len(names) == 0
	if request.Nodes, err = chooseNodes(snapshot, names, selector); err != nil {
		return err
	}
	result, err := p.foresee(command.Context(), snapshot, request, "")
	if err != nil {
		return err
	}
	layout := printPreflight
	if p.format == formatMarkdown {
		layout = func(out *page, result *explain.Preflight) {
			printMarkdown(out, "Bulkhead preflight", result.Outline(), nil)
		}
	}
	if err := emit(p, result, layout); err != nil || result.Harmed() == 0 {
		return err
	}
	return errFindings
}

func (p *plugin) foresee(ctx context.Context, s *cluster.Snapshot, request preflight.Request, subject string) (*explain.Preflight, error) {
	result, err := preflight.Run(ctx, s, request, func(done, total int, withDrains bool) {
		p.progress.show(explain.PreflightProgress(done, total, withDrains))
	})
	if err != nil {
		return nil, err
	}
	return explain.PreflightOf(s, request, subject, result), nil
}

// chooseNodes returns the named nodes, each once, or else those that the selector matches.
func chooseNodes(s *cluster.Snapshot, names []string, selector labels.Selector) (nodes []*v1.Node, _ error) {
	for _, name := range names {
		name = strings.TrimPrefix(name, "node/") // as kubectl get nodes -o name prints
		node := s.Node(name)
		if node == nil {
			return nil, unknownNode(s, name)
		}
		if !slices.Contains(nodes, node) {
			nodes = append(nodes, node)
		}
	}
	if len(names) == 0 {
		nodes = seq.Filter(s.Nodes, func(node *v1.Node) bool { return selector.Matches(labels.Set(node.Labels)) })
	}
	switch {
	case len(s.Nodes) == 0:
		return nil, errors.New("the cluster has no nodes")
	case len(nodes) == 0:
		return nil, fmt.Errorf("no node matches the selector %s", selector)
	}
	return nodes, nil
}

func unknownNode(s *cluster.Snapshot, name string) error {
	if near := spelling.Nearest(name, explain.Names(s.Nodes)); near != "" {
		return fmt.Errorf("there is no node %q; is it %s?", name, near)
	}
	return fmt.Errorf("there is no node %q", name)
}

// printPreflight gives a cause three lines where it can, so that a whole cluster fits one screen.
func printPreflight(out *page, result *explain.Preflight) {
	outline := result.Outline()
	for _, line := range outline.Summary {
		out.line("%s", line)
	}
	if len(outline.Sections) > 0 {
		out.line("")
	}
	for _, section := range outline.Sections {
		most := maxMild
		if section.IsAlarming {
			most = maxHarmed
		}
		for _, entry := range section.Entries {
			out.labelled(section.Heading+": ", entry.Text)
			out.list("  ", explain.Shortened(entry.Items, most))
			out.labelled("  fix: ", entry.Fix)
		}
	}
}
