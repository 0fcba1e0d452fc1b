package kubectl

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	v1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/bulkhead-scheduler/bulkhead/internal/capacity"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/explain"
	"github.com/bulkhead-scheduler/bulkhead/internal/move"
	"github.com/bulkhead-scheduler/bulkhead/internal/simulate"
)

func (p *plugin) statusCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "status",
		Short:             "Draw the groups: their nodes, requests, use and pods, and the moves that are under way or blocked",
		Example:           "  kubectl bulkhead status\n  kubectl bulkhead status -o yaml",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(command *cobra.Command, _ []string) error {
			client, err := p.client()
			if err != nil {
				return err
			}
			snapshot, err := client.Load(command.Context(), cluster.Options{Usage: true})
			if err != nil {
				return err
			}
			round, err := nextRound(command.Context(), snapshot)
			if err != nil {
				return err
			}
			return emit(p, explain.StatusOf(snapshot, round), printStatus)
		},
	}
}

// nextRound returns what the controller would do now if every problem were due.
func nextRound(ctx context.Context, snapshot *cluster.Snapshot) (*move.Round, error) {
	if !snapshot.Policy.Rebalances() {
		return &move.Round{}, nil
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	sim, err := simulate.New(ctx, snapshot)
	if err != nil {
		return nil, err
	}
	round := move.Choose(sim, move.Options{Explain: true})
	return round, sim.Err()
}

func printStatus(out *page, s *explain.Status) {
	out.line("Bulkhead is %s.", explain.Scheduler(s.Scheduler))
	if s.PolicyGeneration == 0 {
		out.line("There is no PlacementPolicy, so nothing is separated.")
	}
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
	for i, blocked := range s.Blocked {
		if i == 0 {
			out.line("")
			out.line("Not moving")
		}
		out.line("  %s: %s", blocked.Workload, blocked.Problem)
		if blocked.Fix != "" {
			out.line("    fix: %s", blocked.Fix)
		}
	}
}

func printGroups(out *page, groups []*capacity.GroupStatus) {
	header := []string{"GROUP", "NODES", "CPU REQUESTED", "MEMORY REQUESTED"}
	withUse := slices.ContainsFunc(groups, func(group *capacity.GroupStatus) bool { return group.MilliCPU.Used != nil })
	if withUse {
		header = append(header, "CPU USED", "MEMORY USED")
	}
	rows := [][]string{append(header, "RUNNING", "PENDING", "OVERFLOWED", "MISPLACED")}
	for _, group := range groups {
		row := capacityRow(cmp.Or(group.Name, "(all)"), &group.Capacity, withUse)
		for _, count := range []int{group.Pods.Running, group.Pods.Pending, group.Pods.Overflowed, group.Pods.Misplaced} {
			row = append(row, strconv.Itoa(count))
		}
		rows = append(rows, row)
		for _, zone := range group.Zones {
			if zone.Name != "" || len(group.Zones) > 1 {
				rows = append(rows, capacityRow("  "+cmp.Or(zone.Name, "(no zone)"), &zone.Capacity, withUse))
			}
		}
	}
	out.table(rows)
}

func capacityRow(name string, c *capacity.Capacity, withUse bool) []string {
	nodes := strconv.Itoa(c.Nodes)
	if c.Unavailable > 0 {
		nodes += fmt.Sprintf(" (%d unavailable)", c.Unavailable)
	}
	row := []string{name, nodes, requested(v1.ResourceCPU, c.MilliCPU), requested(v1.ResourceMemory, c.MemoryBytes)}
	if withUse {
		row = append(row, bar(ptr.Deref(c.MilliCPU.Used, 0), c.MilliCPU.Allocatable), bar(ptr.Deref(c.MemoryBytes.Used, 0), c.MemoryBytes.Allocatable))
	}
	return row
}

func requested(name v1.ResourceName, usage capacity.Usage) string {
	if usage.Allocatable <= 0 {
		return "-"
	}
	return bar(usage.Requested, usage.Allocatable) + " of " + explain.Amount(name, usage.Allocatable)
}

func bar(part, whole int64) string {
	const width = 10
	if whole <= 0 {
		return "-"
	}
	share := float64(part) / float64(whole)
	filled := int(min(max(share, 0), 1)*width + 0.5)
	return fmt.Sprintf("%s%s %3.0f%%", strings.Repeat("█", filled), strings.Repeat("░", width-filled), 100*share)
}
