package replay

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os/exec"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"
	"k8s.io/cli-runtime/pkg/printers"

	"github.com/bulkhead-scheduler/bulkhead/internal/simulate"
)

var about = fmt.Sprintf(`Play a day of real use on a cluster whose pods come and go, and count their time on hot nodes.

A trace is CSV with the columns series,minute,cpu,memory, in any units, plain or named .gz. Each of up to %d series,
drawn by the seed, is a Deployment of 1 to %d pods that all use what it says. A pod lives for %d hours on average, and
the next comes %d minutes later. There is a node for every %d pods, and use is scaled so that its mean is --fill of the
cluster. A request is its series' mean times a log-normal error with mean 1, and at most half a node.

The policy has one group, with usage {cpu: %d, memory: %d}. The real plugins and planner run in simulated time, on
readings that are a minute old. A node is hot above %d%% of CPU or memory.`,
	maxWorkloads, maxReplicas, meanLife/60, meanGap, podsPerNode, limit.CPU, limit.Memory, hot.CPU)

type options struct {
	trace, output, trimaran string
	seed                    uint64
	sigma, fill             float64
	minutes                 int
}

// Report is the command's output.
type Report struct {
	Series  int      `json:"series"`
	Nodes   int      `json:"nodes"`
	Minutes int      `json:"minutes"`
	Results []Result `json:"results"`
}

// NewCommand returns `bulkhead-lab replay`. It gives badInput the errors that are the user's to correct.
func NewCommand(badInput func(error) error) *cobra.Command {
	var o options
	command := &cobra.Command{
		Use:   "replay",
		Short: "Play a day of real use, and count the time on hot nodes",
		Long:  about,
		Example: `  bulkhead-lab replay
  bulkhead-lab replay --trace usage.csv.gz --error 0 -o json`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			m, err := o.model()
			if err != nil {
				return badInput(err)
			}
			report, err := o.run(command.Context(), m)
			if err != nil {
				return err
			}
			return o.print(command.OutOrStdout(), report)
		},
	}
	flags := command.Flags()
	flags.StringVar(&o.trace, "trace", "", "a `file` to play in place of a synthetic day")
	flags.Uint64Var(&o.seed, "seed", 1, "seed for the synthetic day, the choice of series, pods' lives and requests")
	flags.Float64Var(&o.sigma, "error", 0.5, "standard deviation of the logarithm of a request's error; 0 makes requests accurate")
	flags.Float64Var(&o.fill, "fill", 0.65, "the share of the cluster that pods use on average")
	flags.IntVar(&o.minutes, "minutes", day, "how much of the day to play")
	flags.StringVar(&o.trimaran, "trimaran", "", "the scheduler `program` of scheduler-plugins. Every scheduler then runs as a process, a minute takes "+livePace.String()+", and nothing moves")
	flags.StringVarP(&o.output, "output", "o", "table", "table or json")
	return command
}

func (o *options) model() (*model, error) {
	switch {
	case o.output != "table" && o.output != "json":
		return nil, fmt.Errorf("--output is %q, and must be table or json", o.output)
	case !(o.sigma >= 0 && o.sigma <= 2):
		return nil, errors.New("--error must be from 0 to 2")
	case !(o.fill > 0 && o.fill <= 1):
		return nil, errors.New("--fill must be above 0, and at most 1")
	case o.minutes < 1 || o.minutes > day:
		return nil, fmt.Errorf("--minutes must be from 1 to %d", day)
	}
	if _, err := exec.LookPath(o.trimaran); o.trimaran != "" && err != nil {
		return nil, fmt.Errorf("--trimaran: %w", err)
	}
	dice := rand.New(rand.NewPCG(o.seed, 0))
	if o.trace == "" {
		return newModel(syntheticTrace(dice), o, dice), nil
	}
	trace, err := readTrace(o.trace)
	if err != nil {
		return nil, err
	}
	return newModel(trace, o, dice), nil
}

func (o *options) run(ctx context.Context, m *model) (*Report, error) {
	const ours, stock = simulate.Bulkhead, simulate.Stock
	report := &Report{Series: len(m.workloads), Nodes: len(m.nodes), Minutes: o.minutes, Results: make([]Result, 3)}
	group, ctx := errgroup.WithContext(ctx)
	for i := range report.Results {
		group.Go(func() (err error) {
			switch result := &report.Results[i]; {
			case o.trimaran != "":
				*result, err = m.playLive(ctx, []string{string(stock), string(ours), trimaran}[i], o)
			case i == 0:
				*result, err = m.simulate(ctx, string(stock), stock, false, o)
			case i == 1:
				*result, err = m.simulate(ctx, string(ours), ours, false, o)
			default:
				*result, err = m.simulate(ctx, string(ours)+"+moves", ours, true, o)
			}
			return err
		})
	}
	return report, group.Wait()
}

func (o *options) print(out io.Writer, report *Report) error {
	if o.output == "json" {
		encoder := json.NewEncoder(out)
		encoder.SetIndent("", "  ")
		return encoder.Encode(report)
	}
	fmt.Fprintf(out, "%d series on %d nodes, for %d minutes\n\n", report.Series, report.Nodes, report.Minutes)
	table := printers.GetNewTabWriter(out)
	fmt.Fprintln(table, "SCHEDULER\tTIME ON HOT NODES\tPODS THAT WAITED\tMOVES")
	for _, r := range report.Results {
		fmt.Fprintf(table, "%s\t%.2f%%\t%d\t%d\n", r.Scheduler, 100*r.HotShare, r.Pending, r.Moves)
	}
	return table.Flush()
}
