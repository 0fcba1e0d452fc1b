package bench

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

const about = `Measure Bulkhead against kube-scheduler.

Each scheduler runs in turn, as its own process and with the same client limits, against a real API server.
The cluster has three zones, a tenth of its nodes in the group infra, a namespace for each group, and ten
existing pods a node. The measured pods are created while the scheduler is suspended, after a warm-up, and
so reach it all at once, unless --rate is given. In a small cluster, a set of replicas shrinks to two thirds of the nodes open to it.

Where the pods landed is judged from their bindings alone. If Bulkhead broke a hard rule, the command fails.
`

const examples = `  # All built-in schedulers on 500 nodes
  bulkhead-lab bench

  # One large run, with a CPU profile of each scheduler
  bulkhead-lab bench --nodes 5000 --repeats 1 --scheduler bulkhead,default-scheduler --profile-dir profiles

  # Against an earlier release, and against the least that any scheduler could cost
  bulkhead-lab bench --scheduler bulkhead,old=bulkhead:./bulkhead-scheduler,floor

  # Another build of kube-scheduler, on every workload
  bulkhead-lab bench --scheduler bulkhead,mine=./kube-scheduler --workload all -o json`

type command struct {
	options               Options
	schedulers, workloads []string
	chart, output         string
}

// NewCommand returns `bulkhead-lab bench`.
func NewCommand() *cobra.Command {
	var c command
	cmd := &cobra.Command{
		Use:     "bench",
		Short:   "Measure Bulkhead against kube-scheduler",
		Long:    help(),
		Example: examples,
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return c.run(cmd) },
	}
	var all []string
	for _, scheduler := range Schedulers() {
		if !scheduler.isOptional {
			all = append(all, scheduler.Name)
		}
	}
	flags := cmd.Flags()
	flags.StringSliceVar(&c.schedulers, "scheduler", all, "schedulers to measure: a built-in name, NAME=PATH for a build of kube-scheduler, or NAME=BUILT-IN:PATH for another build of a built-in one")
	flags.StringSliceVar(&c.workloads, "workload", []string{Workloads()[0].Name}, `workloads to run, or "all"`)
	flags.IntVar(&c.options.Nodes, "nodes", 500, fmt.Sprintf("nodes in the cluster, from %d to %d", minNodes, maxNodes))
	flags.IntVar(&c.options.Pods, "pods", 400, fmt.Sprintf("pods that each scheduler places in each run, at most %d", maxPods))
	flags.IntVar(&c.options.DaemonSets, "daemonsets", 0, fmt.Sprintf("DaemonSets, each with a pod on every node, at most %d", maxDaemonSets))
	flags.IntVar(&c.options.Rate, "rate", 0, "pods that arrive each second, in place of all at once")
	flags.IntVar(&c.options.Repeats, "repeats", 3, "runs of each scheduler, for a median and range")
	flags.Uint64Var(&c.options.Seed, "seed", 1, "seed for the nodes' order and the existing pods' sizes and places")
	flags.StringVar(&c.options.ProfileDir, "profile-dir", "", "directory for a CPU and a heap profile of each run, as WORKLOAD.SCHEDULER.RUN.pprof and .heap; profiling adds to the cost")
	flags.StringVar(&c.chart, "chart", "bench.svg", `SVG file to draw the results in, or "" for none`)
	flags.StringVarP(&c.output, "output", "o", "table", "table or json")
	return cmd
}

func help() string {
	var text strings.Builder
	text.WriteString(about + "\nSchedulers:\n")
	for _, c := range Schedulers() {
		fmt.Fprintf(&text, "  %-25s%s\n", c.Name, c.Summary)
	}
	text.WriteString("\nWorkloads:\n")
	for _, w := range Workloads() {
		fmt.Fprintf(&text, "  %-18s%s\n", w.Name, w.Summary)
	}
	return text.String()
}

func (c *command) run(cmd *cobra.Command) error {
	if err := c.complete(); err != nil {
		return err
	}
	c.options.Progress = cmd.ErrOrStderr()
	report, err := Run(cmd.Context(), c.options)
	if err != nil {
		return err
	}
	if err := c.print(cmd.OutOrStdout(), report); err != nil {
		return err
	}
	if c.chart != "" {
		if err := saveChart(c.chart, report); err != nil {
			return fmt.Errorf("--chart: %w", err)
		}
		fmt.Fprintf(cmd.ErrOrStderr(), "Chart written to %s\n", c.chart)
	}
	return verdict(c.options.Schedulers, report)
}

func (c *command) complete() error {
	if c.output != "table" && c.output != "json" {
		return fmt.Errorf("--output is %q, and must be table or json", c.output)
	}
	if c.chart != "" {
		if !strings.EqualFold(filepath.Ext(c.chart), ".svg") {
			return fmt.Errorf("--chart is %q, and must end in .svg", c.chart)
		}
		if _, err := os.ReadDir(filepath.Dir(c.chart)); err != nil {
			return fmt.Errorf("--chart: %w", err)
		}
	}
	for _, name := range c.schedulers {
		scheduler, err := parseScheduler(name)
		if err != nil {
			return err
		}
		c.options.Schedulers = append(c.options.Schedulers, scheduler)
	}
	for _, name := range c.workloads {
		named := slices.DeleteFunc(Workloads(), func(w Workload) bool { return name != w.Name && name != "all" })
		if len(named) == 0 {
			return fmt.Errorf("no workload is named %q: --help lists them", name)
		}
		c.options.Workloads = append(c.options.Workloads, named...)
	}
	return nil
}

func parseScheduler(text string) (Scheduler, error) {
	name, binary, external := strings.Cut(text, "=")
	builtIn := slices.IndexFunc(Schedulers(), func(c Scheduler) bool { return c.Name == name })
	switch {
	case !external && builtIn < 0:
		return Scheduler{}, fmt.Errorf("no scheduler is named %q: --help lists them, and NAME=PATH adds a binary", name)
	case !external:
		return Schedulers()[builtIn], nil
	case builtIn >= 0:
		return Scheduler{}, fmt.Errorf("scheduler %s is built in: give the binary another name", name)
	case binary == "":
		return Scheduler{}, fmt.Errorf("scheduler %q has no path after '='", name)
	}
	for _, like := range Schedulers() {
		if path, ok := strings.CutPrefix(binary, like.Name+":"); ok && path != "" && !like.isFloor {
			like.Name, like.binary = name, path
			return like, nil
		}
	}
	return Scheduler{Name: name, binary: binary}, nil
}

func (c *command) print(out io.Writer, report *Report) error {
	if c.output == "table" {
		return report.WriteTable(out)
	}
	encoder := json.NewEncoder(out)
	encoder.SetIndent("", "  ")
	return encoder.Encode(report)
}

func saveChart(path string, report *Report) error {
	var image bytes.Buffer
	if err := report.WriteChart(&image); err != nil {
		return err
	}
	return os.WriteFile(path, image.Bytes(), 0o644)
}

// verdict holds only Bulkhead to account: another scheduler's violations are a result like any other.
func verdict(schedulers []Scheduler, report *Report) error {
	for _, result := range report.Results {
		ours := slices.ContainsFunc(schedulers, func(c Scheduler) bool { return c.Name == result.Scheduler && c.readsPolicy })
		if ours && result.Violations > 0 {
			return fmt.Errorf("%s broke hard rules on workload %s (violations: %d)", result.Scheduler, result.Workload, result.Violations)
		}
	}
	return nil
}
