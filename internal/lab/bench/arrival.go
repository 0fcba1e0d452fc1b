package bench

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	v1 "k8s.io/api/core/v1"
)

// placement has pods as they were bound, and how long each had waited by then.
type placement struct {
	pods  []*v1.Pod
	waits []time.Duration
	took  time.Duration
}

// burst creates the pods while the scheduler's process is suspended, so that creating them neither paces it nor
// competes with it. It still pays for receiving them: its watch resumes from the API server's watch cache.
func (t *trial) burst(ctx context.Context, pods []*v1.Pod) (*placement, error) {
	if err := t.process.Suspend(ctx); err != nil {
		return nil, err
	}
	if err := t.objects.createPods(ctx, pods); err != nil {
		return nil, err
	}
	bindings, err := watchBindings(ctx, t.cluster.Client, pods)
	if err != nil {
		return nil, err
	}
	defer bindings.stop()
	start := time.Now()
	if err := t.process.Resume(); err != nil {
		return nil, err
	}
	return t.follow(ctx, bindings, func(*v1.Pod) time.Time { return start })
}

// trickle creates them at the trial's rate. A pod's wait includes its creation.
func (t *trial) trickle(ctx context.Context, pods []*v1.Pod) (placed *placement, _ error) {
	bindings, err := watchBindings(ctx, t.cluster.Client, pods)
	if err != nil {
		return nil, err
	}
	defer bindings.stop()
	var created sync.Map
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		placed, err = t.follow(ctx, bindings, func(pod *v1.Pod) time.Time { at, _ := created.Load(pod.Name); return at.(time.Time) })
		return err
	})
	start := time.Now()
	for i := 0; i < len(pods) && ctx.Err() == nil; i++ {
		time.Sleep(time.Until(start.Add(time.Duration(i) * time.Second / time.Duration(t.rate))))
		created.Store(pods[i].Name, time.Now())
		group.Go(func() error { return t.objects.createPods(ctx, pods[i:i+1]) })
	}
	err = group.Wait()
	return placed, err
}

func (t *trial) follow(ctx context.Context, bindings *bindingWatch, arrived func(*v1.Pod) time.Time) (*placement, error) {
	placed, start := &placement{}, time.Now()
	for bindings.unbound.Len() > 0 {
		pod, err := bindings.next(ctx, t.process.Process)
		if err != nil {
			return nil, err
		}
		placed.pods, placed.waits = append(placed.pods, pod), append(placed.waits, time.Since(arrived(pod)))
	}
	placed.took = time.Since(start)
	return placed, nil
}
