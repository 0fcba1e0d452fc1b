package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"

	"github.com/bulkhead-scheduler/bulkhead/internal/lab/backend"
	"github.com/bulkhead-scheduler/bulkhead/internal/lab/report"
	"github.com/bulkhead-scheduler/bulkhead/internal/lab/runner"
	"github.com/bulkhead-scheduler/bulkhead/internal/lab/scenario"
)

// stopTimeout bounds the clean-up, which goes on after an interrupt.
const stopTimeout = 5 * time.Minute

type runCommand struct {
	compare, keep bool
	descheduler   string
	output        outputFormat
	timeout       time.Duration

	stdout, stderr io.Writer
	backend        backend.Backend
	printer        *report.Printer
	modes          []runner.Mode
	results        []*runner.Result
}

func newRun(stderr io.Writer) *cobra.Command {
	c := &runCommand{stderr: stderr}
	cmd := &cobra.Command{
		Use:   "run [NAME|FILE...]",
		Short: "Run scenarios; with no arguments, every built-in one",
		Long: `Run scenarios, each on a clean cluster. With no arguments, run every built-in one.

Exits 0 if none fails under Bulkhead, 1 if one does, 2 for a bad scenario or flag,
3 if the cluster does not start or breaks, and 130 if interrupted.`,
		Example: `  bulkhead-lab run separation
  bulkhead-lab run --compare overflow room-for-agents
  bulkhead-lab run --keep my-scenario.yaml`,
	}
	flags := cmd.Flags()
	flags.BoolVar(&c.compare, "compare", false, "also run under default-scheduler, as is and with the same rules in each pod, and tabulate the outcomes")
	flags.StringVar(&c.descheduler, "descheduler", "", "with --compare, also run under default-scheduler beside this descheduler `program`")
	flags.BoolVar(&c.keep, "keep", false, "leave the cluster up after the scenario, to look around with kubectl")
	flags.DurationVar(&c.timeout, "timeout", time.Minute, "deadline of an expect step that sets none")
	c.output.addTo(cmd)
	choice := addBackendFlags(flags, stderr)
	cmd.MarkFlagsRequiredTogether("karpenter", "karpenter-crds")

	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if c.backend, err = choice.chosen(); err != nil {
			return badInput(err)
		}
		c.stdout = cmd.OutOrStdout()
		return c.run(cmd.Context(), args)
	}
	return cmd
}

func (c *runCommand) run(ctx context.Context, args []string) (err error) {
	all, err := loadScenarios(args)
	switch {
	case err != nil:
		return badInput(err)
	case c.keep && (c.compare || len(all) > 1):
		return badInput(errors.New("--keep keeps one cluster: name one scenario, and leave out --compare"))
	case c.descheduler != "" && !c.compare:
		return badInput(errors.New("--descheduler adds to a comparison: give --compare too"))
	case c.timeout <= 0:
		return badInput(errors.New("--timeout must be above 0s"))
	}
	if shared, ok := c.backend.(backend.Shared); ok {
		if err := shared.Plan(all); err != nil {
			return badInput(err)
		}
		defer func() { err = errors.Join(err, shared.Close()) }()
	}
	c.printer, c.modes = report.New(c.stdout), []runner.Mode{runner.Bulkhead}
	if c.compare {
		c.modes = append(c.modes, runner.Stock, runner.StockWithRules)
	}
	if c.descheduler != "" {
		c.modes = append(c.modes, runner.Descheduler)
	}

	total := len(all) * len(c.modes)
	for _, s := range all {
		for _, mode := range c.modes {
			if err := c.runOne(ctx, s, mode, total); err != nil {
				return broken(fmt.Errorf("%s: %w", s.Metadata.Name, err))
			}
		}
	}
	if slices.ContainsFunc(c.results, func(r *runner.Result) bool { return r.Scheduler == runner.Bulkhead && r.Outcome == runner.Failed }) {
		return &exitError{code: exitFailed}
	}
	return nil
}

func (c *runCommand) narrating() bool {
	return !c.compare && !c.output.json
}

func (c *runCommand) runOne(ctx context.Context, s *scenario.Scenario, mode runner.Mode, total int) (err error) {
	options := runner.Options{Mode: mode, Timeout: c.timeout}
	if c.narrating() {
		c.printer.Begins(s)
		options.Narrator = c.printer
		fmt.Fprintln(c.stderr, "Starting the cluster...")
	} else {
		fmt.Fprintf(c.stderr, "Running %s under %s...\n", s.Metadata.Name, mode)
	}

	cluster, err := c.backend.Start(ctx, s)
	if unsupported, ok := errors.AsType[*backend.UnsupportedError](err); ok {
		return c.record(&runner.Result{
			Scenario: s.Metadata.Name, Scheduler: mode, Outcome: runner.Skipped, Reason: unsupported.Reason, Steps: []runner.StepResult{},
		}, total)
	} else if err != nil {
		return err
	}
	run, err := runner.New(cluster, options)
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopTimeout)
		defer cancel()
		err = errors.Join(err, cluster.Stop(ctx, run.Created()))
	}()
	if err != nil {
		return err
	}
	if host, ok := cluster.(interface{ StartDescheduler(binary string) error }); mode == runner.Descheduler && !ok {
		return errors.New("--descheduler needs the embedded backend")
	} else if mode == runner.Descheduler {
		if err := host.StartDescheduler(c.descheduler); err != nil {
			return err
		}
	}
	result, err := run.Play(ctx, s)
	if err != nil {
		return err
	}
	if err := c.record(result, total); err != nil || !c.keep {
		return err
	}
	fmt.Fprintf(c.stderr, "Keeping the cluster; an embedded one runs until Ctrl-C. To use it:\n  export KUBECONFIG=%s\n", shellescape.Quote(cluster.Kubeconfig()))
	cluster.Keep(ctx)
	return nil
}

// record prints the summary with the last result, and so before --keep holds the cluster.
func (c *runCommand) record(result *runner.Result, total int) error {
	c.results = append(c.results, result)
	if c.narrating() {
		c.printer.Ended(result)
	}
	switch {
	case len(c.results) < total:
	case c.output.json:
		return printJSON(c.stdout, map[string][]*runner.Result{"results": c.results})
	case total > 1:
		c.printer.Table(c.modes, c.results)
	}
	return nil
}
