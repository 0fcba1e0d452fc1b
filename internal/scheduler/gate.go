package scheduler

import (
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	appconfig "k8s.io/kubernetes/cmd/kube-scheduler/app/config"
	kubescheduler "k8s.io/kubernetes/pkg/scheduler"
	"k8s.io/kubernetes/pkg/scheduler/framework"
)

const (
	gatePoll       = 10 * time.Millisecond
	pauseReminder  = 30 * time.Second
	compareTimeout = 2 * time.Minute
)

// A gate holds back scheduling cycles while the scheduler's view may be outdated. Upstream waits for its informers
// only at start, so after a lost connection or a takeover it would place pods by whatever it last heard.
// The gate belongs to the scheduling goroutine.
type gate struct {
	watches *watches
	catchUp func(context.Context) error
	// covered is the count of gaps from which the view is known to have recovered.
	covered int
}

// installGate must be called before the informers start.
func installGate(ctx context.Context, config *appconfig.CompletedConfig, scheduler *kubescheduler.Scheduler, watches *watches) error {
	// Upstream's set-up has no option for a transport, but all of a clientset's groups share this one HTTP client.
	informersClient := config.Client.CoreV1().RESTClient().(*rest.RESTClient).Client
	informersClient.Transport = watches.wrap(informersClient.Transport)

	bounded := rest.CopyConfig(config.KubeConfig)
	bounded.Timeout = compareTimeout
	client, err := metadata.NewForConfig(bounded)
	if err != nil {
		return err
	}
	g := &gate{watches: watches, catchUp: func(ctx context.Context) error {
		views, err := viewsOf(ctx, config.InformerFactory, scheduler.Cache)
		for i := 0; err == nil && i < len(views); i++ {
			err = views[i].catchUp(ctx, client)
		}
		return err
	}}
	if config.LeaderElection != nil {
		watches.gap() // for the first cycle: a standby's watches can be open and yet lack what the last leader did
	}

	pop := scheduler.NextEntity
	scheduler.NextEntity = func(logger klog.Logger) (framework.QueuedEntityInfo, error) {
		entity, err := g.next(ctx, func() (framework.QueuedEntityInfo, error) { return pop(logger) })
		if errors.Is(err, errStuck) {
			logger.Error(err, "Exiting, so that a restart reads the cluster afresh")
			klog.FlushAndExit(klog.ExitFlushTimeout, 1)
		}
		if ctx.Err() != nil {
			return nil, nil
		}
		return entity, err
	}
	return nil
}

// next waits before it takes a pod, since the queue keeps its pods up to date, and again after, since that may have taken hours.
func (g *gate) next(ctx context.Context, pop func() (framework.QueuedEntityInfo, error)) (framework.QueuedEntityInfo, error) {
	if err := g.wait(ctx); err != nil {
		return nil, err
	}
	entity, err := pop()
	if err != nil {
		return nil, err
	}
	return entity, g.wait(ctx)
}

// wait returns once every watch is open, and the view has caught up since the last gap.
func (g *gate) wait(ctx context.Context) error {
	logger, start := klog.FromContext(ctx), time.Now()
	for compared := false; ; compared = true {
		gaps, err := g.awaitWatches(ctx)
		if err != nil {
			return err
		}
		if gaps == g.covered {
			if compared {
				logger.Info("The view of the cluster is up to date; scheduling goes on", "pause", time.Since(start).Round(time.Millisecond))
			}
			return nil
		}
		switch err := g.catchUp(ctx); {
		case err == nil:
			g.covered = gaps
		case errors.Is(err, errStuck), ctx.Err() != nil:
			return err
		default:
			logger.Error(err, "Scheduling is paused until the view of the cluster can be compared with the API server's")
			time.Sleep(redialInterval)
		}
	}
}

// awaitWatches returns the gaps so far.
func (g *gate) awaitWatches(ctx context.Context) (int, error) {
	closed, gaps := g.watches.state()
	if len(closed) == 0 {
		return gaps, nil
	}
	logAt := time.Now().Add(routineReopening)
	err := wait.PollUntilContextCancel(ctx, gatePoll, false, func(ctx context.Context) (bool, error) {
		if closed, gaps = g.watches.state(); len(closed) > 0 && time.Now().After(logAt) {
			klog.FromContext(ctx).Error(nil, "Scheduling is paused until these watches are open", "watches", closed)
			logAt = time.Now().Add(pauseReminder)
		}
		return len(closed) == 0, nil
	})
	return gaps, err
}
