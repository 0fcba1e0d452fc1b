package kubectl

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/bulkhead-scheduler/bulkhead/internal/advise/capacity"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster/read"
	"github.com/bulkhead-scheduler/bulkhead/internal/explain"
	"github.com/bulkhead-scheduler/bulkhead/internal/move"
	"github.com/bulkhead-scheduler/bulkhead/internal/move/choose"
	"github.com/bulkhead-scheduler/bulkhead/internal/seq"
	"github.com/bulkhead-scheduler/bulkhead/internal/simulate"
)

func (p *plugin) statusCommand() *cobra.Command {
	var watch bool
	command := &cobra.Command{
		Use:               "status",
		Short:             "Draw the groups: their nodes, requests, use and pods, and the moves that are under way or blocked",
		Example:           "  kubectl bulkhead status\n  kubectl bulkhead status --watch\n  kubectl bulkhead status -o yaml",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(command *cobra.Command, _ []string) error {
			if watch {
				return p.watchStatus(command.Context())
			}
			status, err := p.status(command.Context())
			if err != nil {
				return err
			}
			return emit(p, status, printStatus)
		},
	}
	command.Flags().BoolVarP(&watch, "watch", "w", false, "Draw it again whenever it changes, until interrupted")
	return command
}

func (p *plugin) status(ctx context.Context) (*explain.Status, error) {
	snapshot, err := p.load(ctx, read.Options{Usage: true})
	if err != nil {
		return nil, err
	}
	round, err := nextRound(ctx, snapshot)
	if err != nil {
		return nil, err
	}
	return explain.StatusOf(snapshot, round), nil
}

// nextRound returns what the controller would do now, with every reason for each move that it would not make.
func nextRound(ctx context.Context, snapshot *cluster.Snapshot) (*choose.Round, error) {
	if !snapshot.Policy.Rebalances() {
		return &choose.Round{}, nil
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	sim, err := simulate.New(ctx, snapshot)
	if err != nil {
		return nil, err
	}
	due := func(problem move.Problem) (bool, time.Time) { return choose.DueByStatus(snapshot, problem) }
	round := choose.Next(sim, choose.Options{Due: due, Explain: true})
	return round, sim.Err()
}

func printStatus(out *page, s *explain.Status) {
	if s.Scheduler.Running || s.NeedsScheduler {
		out.line("Bulkhead is %s.", explain.Scheduler(s.Scheduler))
	} else {
		out.line("No pod or namespace needs Bulkhead's scheduler.")
	}
	if s.PolicyGeneration == 0 {
		out.line("There is no PlacementPolicy, so nothing is separated.")
	}
	out.line("%s", explain.Protection(s.Drains))
	out.line("")
	printGroups(out, s.Groups)
	if s.Ungrouped != (capacity.Pods{}) {
		out.line("")
		out.line("Agents and exempt pods: %d running, %d Pending.", s.Ungrouped.Running, s.Ungrouped.Pending)
	}
	if s.ControllerIsDown {
		out.line("")
		out.line("bulkhead-controller is not running, so no pod is moved and the policy's status is out of date.")
	}
	for i, opening := range s.Windows {
		if i == 0 {
			out.line("")
		}
		out.line("%s", opening)
	}
	if s.Paused {
		out.line("")
		out.line("Moves are paused.")
	}
	if s.LastDay != nil {
		out.line("")
		out.line("Last 24 hours: %s", s.LastDay)
	}
	for i, m := range s.Moves {
		if i == 0 {
			out.line("")
			out.line("Moving")
		}
		out.line("  %s: pod %s off %s (%s)", m.Workload, m.Pod, m.From, m.Reason)
		if m.Message != "" {
			out.line("    %s", m.Message)
		}
	}
	for i, cause := range s.Causes {
		if i == 0 {
			out.line("")
			out.line("Not moving")
		}
		printCause(out, cause)
	}
}

// printCause says a cause once, and a fix once for the workloads that share it.
func printCause(out *page, cause explain.SharedCause) {
	if len(cause.Workloads) == 1 {
		only := cause.Workloads[0]
		out.line("  %s: %s", only.Workload, only.Problem)
		printFix(out, only.Fix)
		return
	}
	out.line("  for each of these pods, %s:", cause.Text)
	for _, same := range seq.GroupBy(cause.Workloads, func(b explain.BlockedPod) string { return b.Fix }) {
		for _, blocked := range same {
			out.line("    %s: %s", blocked.Workload, blocked.Brief)
		}
		printFix(out, same[0].Fix)
	}
}

func printFix(out *page, command string) {
	if command != "" {
		out.command("    fix: ", command)
	}
}
