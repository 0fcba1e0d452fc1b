package embedded

import (
	"context"
	"fmt"
	"io"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
)

// Supervise returns when ctx ends, or with an error when a part of the control plane does. Bulkhead's own programs end
// when they are uninstalled, which users may rehearse. It starts those again once their ServiceAccounts are back.
func (c *Cluster) Supervise(ctx context.Context, progress io.Writer) error {
	programs := []*supervised{
		{running: c.Bulkhead, start: func() (*Scheduler, error) { return c.StartScheduler(ctx, SchedulerOptions{}) }},
		{running: c.Controller, start: func() (*Scheduler, error) { return c.StartController(ctx) }},
	}
	return wait.PollUntilContextCancel(ctx, time.Second, false, func(context.Context) (bool, error) {
		for _, process := range c.Processes() {
			if err := process.Exited(); err != nil && process.Name != BulkheadProgram && process.Name != ControllerProgram {
				return false, err
			}
		}
		for _, program := range programs {
			program.keepRunning(progress)
		}
		return false, nil
	})
}

type supervised struct {
	// running is nil while the program waits to be started again.
	running *Scheduler
	start   func() (*Scheduler, error)
}

func (s *supervised) keepRunning(progress io.Writer) {
	if s.running != nil {
		if s.running.Exited() != nil {
			fmt.Fprintf(progress, "%s has ended; its log is %s. It starts again if Bulkhead is installed.\n", s.running.Name, s.running.logPath)
			s.running = nil
		}
		return
	}
	if started, err := s.start(); err == nil {
		s.running = started
		fmt.Fprintf(progress, "%s runs again.\n", started.Name)
	} else if !apierrors.IsNotFound(err) && !apierrors.IsForbidden(err) { // the latter while its namespace is being deleted
		fmt.Fprintln(progress, err)
	}
}
