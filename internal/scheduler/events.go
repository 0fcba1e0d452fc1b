package scheduler

import (
	"context"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/tools/events"
	"k8s.io/klog/v2"
)

const (
	// A broadcaster is replaced at the first check after it has taken renewAfter Events.
	renewAfter    = 4096
	renewInterval = 6 * time.Minute
	// retirement outlasts a broadcaster's retries, and the twelve minutes within which it writes a series' final count.
	retirement = 13 * time.Minute
)

// renewingBroadcaster sends Events through client-go's broadcaster, and replaces it after heavy use. That broadcaster
// remembers recent Events in a map, and a Go map never shrinks, so it would keep the size of the busiest minutes for good.
type renewingBroadcaster struct {
	mu      sync.Mutex
	current events.EventBroadcaster
	stop    func()
	taken   int
}

// start must be called before the first Event.
func (b *renewingBroadcaster) start(ctx context.Context, sink events.EventSink) error {
	if err := b.renewIfWorn(ctx, sink); err != nil {
		return err
	}
	go wait.UntilWithContext(ctx, func(ctx context.Context) {
		if err := b.renewIfWorn(ctx, sink); err != nil {
			klog.FromContext(ctx).Error(err, "Could not replace the Event broadcaster, so the old one stays")
		}
	}, renewInterval)
	return nil
}

func (b *renewingBroadcaster) renewIfWorn(ctx context.Context, sink events.EventSink) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.current != nil && b.taken < renewAfter {
		return nil
	}
	next := events.NewBroadcaster(sink)
	ctx, stop := context.WithCancel(ctx)
	context.AfterFunc(ctx, next.Shutdown)
	if err := next.StartRecordingToSinkWithContext(ctx); err != nil {
		stop()
		return err
	}
	if b.current != nil {
		time.AfterFunc(retirement, b.stop)
	}
	b.current, b.stop, b.taken = next, stop, 0
	return nil
}

// recorder is good for one Event. The framework and its plugins ask for one each time.
func (b *renewingBroadcaster) recorder(profile string) events.EventRecorderLogger {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.taken++
	return b.current.NewRecorder(scheme.Scheme, profile)
}
