package bench

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"syscall"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/bulkhead-scheduler/bulkhead/internal/lab/embedded"
)

// A trial is one contestant placing the measured pods once. It leaves the cluster as it found it.
type trial struct {
	cluster     *embedded.Cluster
	objects     *seeder
	layout      *layout
	contestant  Contestant
	profileFile string

	scheduler *embedded.Scheduler
	meter     *meter
}

func (t *trial) run(ctx context.Context) (_ sample, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if t.scheduler, err = t.cluster.StartScheduler(ctx, t.contestant.options(t.cluster)); err != nil {
		return sample{}, err
	}
	defer t.scheduler.Kill()
	if t.meter, err = newMeter(ctx, t.scheduler.PID()); err != nil {
		return sample{}, errors.Join(err, t.scheduler.Exited())
	}
	if err := t.warmUp(ctx); err != nil {
		return sample{}, err
	}
	cost, placed, err := t.measure(ctx)
	if err != nil {
		return sample{}, err
	}
	t.scheduler.Kill()
	l := t.layout
	return sample{cost, judge(l.workload, l.nodes, l.existing, placed)}, t.objects.deletePods(ctx, placed)
}

// warmUp gets one-off work out of the way: the informers' sync, and whatever the first scheduling cycle builds.
func (t *trial) warmUp(ctx context.Context) error {
	if err := t.scheduler.WaitReady(ctx); err != nil {
		return err
	}
	if t.contestant.readsPolicy && t.layout.workload.usage != nil {
		if err := t.scheduler.AwaitUsage(ctx); err != nil {
			return err
		}
	}
	pods := t.contestant.prepare(t.layout, t.layout.warmUp)
	bindings, err := t.hold(ctx, pods)
	if err != nil {
		return err
	}
	defer bindings.stop()
	if _, _, err := t.release(ctx, bindings); err != nil {
		return err
	}
	return t.objects.deletePods(ctx, pods)
}

func (t *trial) measure(ctx context.Context) (_ Cost, _ []*v1.Pod, err error) {
	var profile *cpuProfile
	if t.profileFile != "" {
		if profile, err = startProfile(ctx, t.scheduler.URL, t.cluster.Config); err != nil {
			return Cost{}, nil, fmt.Errorf("starting its profiler: %w", err)
		}
		defer profile.close()
	}
	before, err := t.meter.cpuWhenIdle(ctx)
	if err != nil {
		return Cost{}, nil, err
	}
	bindings, err := t.hold(ctx, t.contestant.prepare(t.layout, t.layout.measured))
	if err != nil {
		return Cost{}, nil, err
	}
	defer bindings.stop()
	placed, waits, err := t.release(ctx, bindings)
	if err != nil {
		return Cost{}, nil, err
	}
	after, err := t.meter.cpuWhenIdle(ctx)
	if err != nil {
		return Cost{}, nil, err
	}
	cost := newCost(waits, after-before, t.meter.peakBytes.Load())
	if profile != nil {
		if err := profile.save(t.profileFile); err != nil {
			return Cost{}, nil, fmt.Errorf("saving its profile: %w", err)
		}
	}
	return cost, placed, nil
}

// hold creates the pods while the scheduler's process is suspended, so that creating them neither paces it nor
// competes with it. It still pays for receiving them: its watch resumes from the API server's watch cache.
func (t *trial) hold(ctx context.Context, pods []*v1.Pod) (*bindingWatch, error) {
	if err := t.scheduler.Signal(syscall.SIGSTOP); err != nil {
		return nil, errors.Join(err, t.scheduler.Exited())
	}
	if err := t.objects.createPods(ctx, pods); err != nil {
		return nil, err
	}
	return watchBindings(ctx, t.cluster.Client, pods)
}

// release resumes the scheduler. It returns the pods as they were bound, and how long each had waited by then.
func (t *trial) release(ctx context.Context, bindings *bindingWatch) (placed []*v1.Pod, waits []time.Duration, err error) {
	start := time.Now()
	if err := t.scheduler.Signal(syscall.SIGCONT); err != nil {
		return nil, nil, errors.Join(err, t.scheduler.Exited())
	}
	for bindings.unbound.Len() > 0 {
		pod, err := bindings.next(ctx, t.scheduler.Process)
		if err != nil {
			return nil, nil, err
		}
		placed, waits = append(placed, pod), append(waits, time.Since(start))
	}
	return placed, waits, nil
}

func newCost(waits []time.Duration, cpu time.Duration, peakBytes uint64) Cost {
	pods := float64(len(waits))
	return Cost{
		PodsPerSecond: pods / slices.Max(waits).Seconds(),
		BindP50Ms:     percentile(waits, 50).Seconds() * 1000,
		BindP99Ms:     percentile(waits, 99).Seconds() * 1000,
		CPUMsPerPod:   cpu.Seconds() * 1000 / pods,
		PeakMemoryMiB: float64(peakBytes) / (1 << 20),
	}
}
