package bench

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/shirou/gopsutil/v4/process"
	"k8s.io/apimachinery/pkg/util/wait"
)

const (
	memoryInterval = 50 * time.Millisecond
	// A process is idle once it has used no more than idleCPU, a tick of the kernel's clock, in idleWindow.
	idleWindow = 300 * time.Millisecond
	idleCPU    = 10 * time.Millisecond
)

// A meter reads what one process uses.
type meter struct {
	*process.Process
	peakBytes atomic.Uint64
}

// newMeter samples memory until the context ends. The kernel's own peak, in the exit status, would not do:
// on Linux it starts at the peak of the parent, which holds a copy of the whole cluster.
func newMeter(ctx context.Context, pid int) (*meter, error) {
	found, err := process.NewProcessWithContext(ctx, int32(pid))
	if err != nil {
		return nil, err
	}
	m := &meter{Process: found}
	go wait.UntilWithContext(ctx, func(ctx context.Context) {
		if bytes, err := m.memory(ctx); err == nil && bytes > m.peakBytes.Load() {
			m.peakBytes.Store(bytes)
		}
	}, memoryInterval)
	return m, nil
}

func (m *meter) cpu(ctx context.Context) (time.Duration, error) {
	times, err := m.TimesWithContext(ctx)
	if err != nil {
		return 0, fmt.Errorf("reading its CPU time: %w", err)
	}
	return time.Duration((times.User + times.System) * float64(time.Second)).Round(time.Millisecond), nil
}

// cpuWhenIdle waits for the process to finish what it is doing, and returns all the CPU time that it has used.
func (m *meter) cpuWhenIdle(ctx context.Context) (time.Duration, error) {
	used, err := m.cpu(ctx)
	if err != nil {
		return 0, err
	}
	err = wait.PollUntilContextTimeout(ctx, idleWindow, patience, false, func(ctx context.Context) (bool, error) {
		before := used
		used, err = m.cpu(ctx)
		return used-before <= idleCPU, err
	})
	if err != nil {
		return 0, fmt.Errorf("waiting for it to go idle: %w", err)
	}
	return used, nil
}
