package scheduler

import (
	"context"
	"errors"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	appconfig "k8s.io/kubernetes/cmd/kube-scheduler/app/config"
	kubescheduler "k8s.io/kubernetes/pkg/scheduler"
	"k8s.io/kubernetes/pkg/scheduler/framework"
)

const compareTimeout = 2 * time.Minute

// installGate keeps a new leader from taking its first pod until its view has caught up. Upstream waits for its
// informers only at start, and a standby's may since have fallen behind what the last leader did.
func installGate(ctx context.Context, config *appconfig.CompletedConfig, scheduler *kubescheduler.Scheduler) error {
	if config.LeaderElection == nil {
		return nil
	}
	timed := rest.CopyConfig(config.KubeConfig)
	timed.Timeout = compareTimeout
	client, err := metadata.NewForConfig(timed)
	if err != nil {
		return err
	}
	views, next := viewsOf(config.InformerFactory, scheduler), scheduler.NextEntity
	caughtUp := sync.OnceValue(func() error { return catchUp(ctx, client, views) })
	scheduler.NextEntity = func(logger klog.Logger) (framework.QueuedEntityInfo, error) {
		switch err := caughtUp(); {
		case errors.Is(err, errStuck):
			logger.Error(err, "Exiting, so that a restart reads the cluster afresh")
			klog.FlushAndExit(klog.ExitFlushTimeout, 1)
		case err != nil:
			return nil, nil // it is shutting down
		}
		return next(logger)
	}
	return nil
}

// catchUp fails only with errStuck, or because the context has ended.
func catchUp(ctx context.Context, client metadata.Interface, views []view) error {
	logger, start := klog.FromContext(ctx), time.Now()
	for _, view := range views {
		if err := wait.PollUntilContextCancel(ctx, time.Second, true, func(ctx context.Context) (bool, error) {
			err := view.catchUp(ctx, client)
			if err == nil || errors.Is(err, errStuck) {
				return true, err
			}
			logger.Error(err, "Scheduling is paused until the view of the cluster can be compared with the API server's")
			return false, nil
		}); err != nil {
			return err
		}
	}
	logger.Info("The view of the cluster is up to date; scheduling begins", "pause", time.Since(start).Round(time.Millisecond))
	return nil
}
