package bench

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/bulkhead-scheduler/bulkhead/internal/lab/embedded"
)

// A trial is one scheduler placing the measured pods once. It leaves the cluster as it found it.
type trial struct {
	cluster     *embedded.Cluster
	objects     *seeder
	layout      *layout
	scheduler   Scheduler
	rate        int
	profileFile string

	process *embedded.Scheduler
	meter   *meter
}

func (t *trial) run(ctx context.Context) (_ sample, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if t.process, err = t.scheduler.start(ctx, t.cluster); err != nil {
		return sample{}, err
	}
	defer t.process.Kill()
	if t.meter, err = newMeter(ctx, t.process.PID()); err != nil {
		return sample{}, errors.Join(err, t.process.Exited())
	}
	if err := t.warmUp(ctx); err != nil {
		return sample{}, err
	}
	cost, placed, err := t.measure(ctx)
	if err != nil {
		return sample{}, err
	}
	t.process.Kill()
	l := t.layout
	survivors, victims, err := t.cleanUp(ctx, slices.Concat(placed, t.backlog()))
	quality := qualityOf(l.workload, l.nodes, survivors, placed)
	quality.Victims = victimsOf(victims, l.budgets)
	return sample{cost, quality}, err
}

// cleanUp deletes the pods, and brings back the existing pods that they have preempted. It returns the other existing pods, and those.
func (t *trial) cleanUp(ctx context.Context, pods []*v1.Pod) (survivors, victims []*v1.Pod, _ error) {
	l := t.layout
	if err := t.objects.deletePods(ctx, pods); err != nil || !l.workload.preempts {
		return l.existing, nil, err
	}
	listed, err := t.cluster.Client.CoreV1().Pods(l.workload.group).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, nil, err
	}
	names := sets.New[string]()
	for i := range listed.Items {
		names.Insert(listed.Items[i].Name)
	}
	for _, pod := range l.existing {
		if pod.Namespace == l.workload.group && !names.Has(pod.Name) {
			victims = append(victims, pod)
		} else {
			survivors = append(survivors, pod)
		}
	}
	return survivors, victims, t.objects.createPods(ctx, victims)
}

// warmUp gets one-off work out of the way: the informers' sync, and whatever the first scheduling cycle builds.
func (t *trial) warmUp(ctx context.Context) error {
	if err := t.process.WaitReady(ctx); err != nil {
		return err
	}
	if t.scheduler.readsPolicy && t.layout.workload.usage != nil {
		if err := t.process.AwaitUsage(ctx); err != nil {
			return err
		}
	}
	pods := t.scheduler.prepare(t.layout, t.layout.warmUp)
	if _, err := t.burst(ctx, pods); err != nil {
		return err
	}
	if _, _, err := t.cleanUp(ctx, pods); err != nil {
		return err
	}
	return t.objects.createPods(ctx, t.backlog())
}

func (t *trial) backlog() []*v1.Pod {
	if t.scheduler.isFloor {
		return nil
	}
	return t.scheduler.prepare(t.layout, t.layout.backlog)
}

func (t *trial) measure(ctx context.Context) (_ Cost, _ []*v1.Pod, err error) {
	var profile *cpuProfile
	if t.profileFile != "" {
		if profile, err = startProfile(ctx, t.process.URL, t.cluster.Config); err != nil {
			return Cost{}, nil, fmt.Errorf("starting its profiler: %w", err)
		}
		defer profile.close()
	}
	before, err := t.meter.cpuWhenIdle(ctx)
	if err != nil {
		return Cost{}, nil, err
	}
	arrive := t.burst
	if t.rate > 0 {
		arrive = t.trickle
	}
	placed, err := arrive(ctx, t.scheduler.prepare(t.layout, t.layout.measured))
	if err != nil {
		return Cost{}, nil, err
	}
	after, err := t.meter.cpuWhenIdle(ctx)
	if err != nil {
		return Cost{}, nil, err
	}
	cost := newCost(placed, after-before, t.meter.peakBytes.Load())
	if profile != nil {
		if err := profile.save(t.profileFile); err != nil {
			return Cost{}, nil, fmt.Errorf("saving its profile: %w", err)
		}
		if err := t.saveHeap(ctx); err != nil {
			return Cost{}, nil, fmt.Errorf("saving its heap profile: %w", err)
		}
	}
	return cost, placed.pods, nil
}

func (t *trial) saveHeap(ctx context.Context) error {
	heap, err := t.process.Get(ctx, "/debug/pprof/heap?gc=1")
	if err != nil {
		return err
	}
	return os.WriteFile(strings.TrimSuffix(t.profileFile, ".pprof")+".heap", heap, 0o600)
}

func newCost(placed *placement, cpu time.Duration, peakBytes uint64) Cost {
	pods, waits := float64(len(placed.pods)), slices.Sorted(slices.Values(placed.waits))
	return Cost{
		PodsPerSecond: pods / placed.took.Seconds(),
		BindP50Ms:     percentile(waits, 50).Seconds() * 1000,
		BindP99Ms:     percentile(waits, 99).Seconds() * 1000,
		CPUMsPerPod:   cpu.Seconds() * 1000 / pods,
		PeakMemoryMiB: float64(peakBytes) / (1 << 20),
	}
}
