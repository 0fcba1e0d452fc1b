package kubectl

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/bulkhead-scheduler/bulkhead/internal/audit"
	"github.com/bulkhead-scheduler/bulkhead/internal/capacity"
	"github.com/bulkhead-scheduler/bulkhead/internal/explain"
	"github.com/bulkhead-scheduler/bulkhead/internal/move"
	"github.com/bulkhead-scheduler/bulkhead/internal/userfile"
	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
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
  kubectl bulkhead plan --policy policy.yaml --node-size cpu=4,memory=16Gi --survive zone`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(command *cobra.Command, _ []string) error { return p.plan(command, options) },
	}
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
	return command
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
	snapshot, err := p.loadForSimulation(command)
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
	page := planPage{file: command.Flag(policyFlag).Value.String()}
	if err := emit(p, explain.PlanOf(snapshot, made), page.print); err != nil || made.Works() {
		return err
	}
	return errFindings
}

type planPage struct {
	// file is the policy's, if it is yet to be applied.
	file string
}

func (pp planPage) print(out *page, p *explain.Plan) {
	out.line("Now")
	printGroups(out, p.Before)
	out.line("")
	out.line("After")
	printGroups(out, p.After)
	out.line("")
	printMoves(out, p.Moves)
	isStranded := func(b explain.Blocked) bool { return b.Reason == move.Stranded }
	stranded := slices.DeleteFunc(slices.Clone(p.Blocked), func(b explain.Blocked) bool { return !isStranded(b) })
	printBlocked(out, "Pods that cannot be moved", slices.DeleteFunc(slices.Clone(p.Blocked), isStranded))
	printBlocked(out, "Pods that would be stranded: fix these before you label their namespaces", stranded)
	printFindings(out, p.Warnings)
	printLimits(out, p.Limits)

	nodes := 0
	for _, more := range p.NodesToAdd {
		nodes += more.Count
	}
	out.line("%s to add, %s to label, %s to move, %s stranded.",
		explain.Count(nodes, "node"), explain.Count(len(p.Namespaces), "namespace"), explain.Count(len(p.Moves), "pod"), explain.Count(len(stranded), "workload"))
	pp.printSteps(out, p)
}

func printMoves(out *page, moves []explain.Move) {
	if len(moves) == 0 {
		return
	}
	out.line("Pods that move, in this order")
	for len(moves) > 0 {
		first, n, from := moves[0], 0, sets.New[string]()
		for ; n < len(moves) && moves[n].Workload == first.Workload && moves[n].Method == first.Method && moves[n].Reason == first.Reason; n++ {
			from.Insert(cmp.Or(moves[n].From, "Pending"))
		}
		who := ""
		if first.Reason != "" {
			who = fmt.Sprintf(", by the controller (%s)", first.Reason)
		} else if first.ByHand != "" {
			who = ", by hand: " + first.ByHand
		}
		out.line("  %s: %s from %s to %s%s", first.Workload, explain.Count(n, "pod"), explain.Some(sets.List(from)), first.Group, who)
		moves = moves[n:]
	}
	out.line("")
}

func printBlocked(out *page, heading string, blocked []explain.Blocked) {
	if len(blocked) == 0 {
		return
	}
	out.line("%s", heading)
	for _, b := range blocked {
		printFinding(out, &explain.Finding{Workload: b.Workload, Problem: b.Problem, Fix: b.Fix})
	}
	out.line("")
}

func (pp planPage) printSteps(out *page, p *explain.Plan) {
	number := 0
	step := func(text string, lines []string) {
		if len(lines) > 0 {
			number++
			out.line("")
			out.line("%d. %s", number, text)
		}
		for _, line := range lines {
			out.line("   %s", line)
		}
	}
	var nodes []string
	for _, more := range p.NodesToAdd {
		nodes = append(nodes, more.String())
	}
	step("Add nodes, and wait until they are Ready:", nodes)
	text := "Label the namespaces:"
	if slices.ContainsFunc(p.Namespaces, func(n explain.Namespace) bool { return n.Admission == v1alpha1.AdmissionStamp }) {
		text = "Label the namespaces. Those that Bulkhead needs in order to start are only stamped:"
	}
	step(text, p.Labels)
	if pp.file != "" {
		step("With Bulkhead installed, apply the policy:", []string{"kubectl apply -f " + shellescape.Quote(pp.file)})
	}
	if slices.ContainsFunc(p.Moves, func(m explain.Move) bool { return m.Reason != "" }) {
		step("The controller makes its moves once a problem has lasted for rebalance.after. Follow them:",
			[]string{"kubectl wait placementpolicy/cluster --for=condition=Settled --timeout=30m", "kubectl bulkhead status"})
	}
	step("Restart the workloads, each once the one before runs again:", p.Restarts)
}
