// Package bench measures schedulers against each other. Each runs as a process of its own, in turn, against
// a real API server that holds the same cluster.
package bench

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/bulkhead-scheduler/bulkhead/internal/lab/embedded"
)

const (
	// minNodes gives the infra group a node in each zone; maxNodes is what Kubernetes supports.
	minNodes, maxNodes = 30, 5000
	// maxPods must fit in the API server's watch cache: see trial.burst.
	maxPods = 10000
	// maxDaemonSets leaves enough of a node's 110 pod slots.
	maxDaemonSets = 40
	maxRepeats    = 100

	// patience is how long a scheduler may go without progress.
	patience = 2 * time.Minute
)

// Options says what to measure.
type Options struct {
	Schedulers []Scheduler
	Workloads  []Workload
	Nodes      int
	// Pods is how many each scheduler places in each repeat.
	Pods int
	// DaemonSets each have a pod on every node.
	DaemonSets int
	// Rate is how many pods arrive a second. At 0 they come all at once.
	Rate    int
	Repeats int
	Seed    uint64
	// ProfileDir, if set, gets a CPU profile of each measurement.
	ProfileDir string
	Progress   io.Writer
}

// Run measures every scheduler on every workload.
func Run(ctx context.Context, o Options) (*Report, error) {
	if err := o.validate(); err != nil {
		return nil, err
	}
	// Every workload is checked before the first takes its minutes.
	layouts := make([]*layout, len(o.Workloads))
	for i, workload := range o.Workloads {
		var err error
		if layouts[i], err = newLayout(workload, o); err != nil {
			return nil, err
		}
	}
	if o.ProfileDir != "" {
		if err := os.MkdirAll(o.ProfileDir, 0o750); err != nil {
			return nil, fmt.Errorf("--profile-dir: %w", err)
		}
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	report := &Report{Machine: thisMachine()}
	for _, l := range layouts {
		results, err := o.runWorkload(ctx, l)
		if err != nil {
			return nil, fmt.Errorf("workload %s: %w", l.workload.Name, err)
		}
		report.Results = append(report.Results, results...)
	}
	return report, nil
}

func (o Options) validate() error {
	errs := []error{
		within("--nodes", o.Nodes, minNodes, maxNodes),
		within("--pods", o.Pods, 1, maxPods),
		within("--daemonsets", o.DaemonSets, 0, maxDaemonSets),
		within("--rate", o.Rate, 0, maxPods),
		within("--repeats", o.Repeats, 1, maxRepeats),
	}
	if len(o.Schedulers) == 0 || len(o.Workloads) == 0 {
		errs = append(errs, errors.New("name at least one scheduler and one workload"))
	} else if !slices.ContainsFunc(o.Workloads, func(w Workload) bool { return len(o.schedulersFor(w)) > 0 }) {
		errs = append(errs, errors.New("floor cannot preempt: name another scheduler or another workload"))
	}
	schedulers, workloads := sets.New[string](), sets.New[string]()
	for _, c := range o.Schedulers {
		errs = append(errs, once(schedulers, "scheduler", c.Name), c.validate())
	}
	for _, w := range o.Workloads {
		errs = append(errs, once(workloads, "workload", w.Name))
	}
	return errors.Join(errs...)
}

func (c Scheduler) validate() error {
	// The name becomes part of a file's.
	if len(validation.IsDNS1123Subdomain(c.Name)) > 0 {
		return fmt.Errorf("scheduler %q: a name is lower-case letters, digits, '-' and '.'", c.Name)
	}
	if c.binary != "" {
		if _, err := exec.LookPath(c.binary); err != nil {
			return fmt.Errorf("scheduler %s: %w", c.Name, err)
		}
	}
	return nil
}

func within(flag string, value, low, high int) error {
	if value < low || value > high {
		return fmt.Errorf("%s is %d, and must be from %d to %d", flag, value, low, high)
	}
	return nil
}

func once(seen sets.Set[string], kind, name string) error {
	if seen.Has(name) {
		return fmt.Errorf("%s %q is named twice", kind, name)
	}
	seen.Insert(name)
	return nil
}

func (o Options) schedulersFor(w Workload) []Scheduler {
	return slices.DeleteFunc(slices.Clone(o.Schedulers), func(s Scheduler) bool { return s.isFloor && w.preempts })
}

func (o Options) runWorkload(ctx context.Context, l *layout) (_ []Result, err error) {
	o.Schedulers = o.schedulersFor(l.workload)
	if len(o.Schedulers) == 0 {
		return nil, nil
	}
	fmt.Fprintf(o.Progress, "%s: creating %d nodes and %d existing pods\n", l.workload.Name, len(l.nodes), len(l.existing))
	without := embedded.Processes | embedded.Admission
	if l.workload.usage != nil {
		without &^= embedded.Metrics
	}
	cluster, err := embedded.Start(ctx, embedded.Options{Without: without})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, cluster.Stop()) }()
	objects := newSeeder(cluster)
	if err := objects.seed(ctx, l); err != nil {
		return nil, err
	}

	// Schedulers take turns, so that a slow spell of the machine does not fall on one of them alone.
	samples := make([][]sample, len(o.Schedulers))
	for repeat := 1; repeat <= o.Repeats; repeat++ {
		for i, scheduler := range o.Schedulers {
			t := &trial{cluster: cluster, objects: objects, layout: l, scheduler: scheduler, rate: o.Rate}
			s, err := o.runTrial(ctx, t, repeat)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", scheduler.Name, err)
			}
			samples[i] = append(samples[i], s)
		}
	}
	results := make([]Result, len(o.Schedulers))
	for i, scheduler := range o.Schedulers {
		results[i] = Result{
			Scheduler: scheduler.Name, Workload: l.workload.Name,
			Nodes: o.Nodes, Pods: o.Pods, DaemonSets: o.DaemonSets, Rate: o.Rate, Seed: o.Seed,
		}
		results[i].summarize(samples[i])
	}
	return results, nil
}

func (o Options) runTrial(ctx context.Context, t *trial, repeat int) (sample, error) {
	workload, name := t.layout.workload.Name, t.scheduler.Name
	if o.ProfileDir != "" && !t.scheduler.isFloor {
		t.profileFile = filepath.Join(o.ProfileDir, fmt.Sprintf("%s.%s.%d.pprof", workload, name, repeat))
	}
	fmt.Fprintf(o.Progress, "%s: run %d of %d: %s: ", workload, repeat, o.Repeats, name)
	s, err := t.run(ctx)
	if err != nil {
		fmt.Fprintln(o.Progress, "failed")
		return s, err
	}
	fmt.Fprintf(o.Progress, "%.0f pods/s, %.2f ms of CPU a pod, %d violations\n", s.PodsPerSecond, s.CPUMsPerPod, s.Violations)
	return s, nil
}
