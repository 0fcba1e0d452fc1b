// Package poll waits for a condition, in the lab and in tests.
package poll

import (
	"context"
	"errors"
	"fmt"
	"time"
)

const interval = 50 * time.Millisecond

// ErrNotYet is for a check that has nothing more to say.
var ErrNotYet = errors.New("not yet")

// Unless returns ErrNotYet unless done.
func Unless(done bool) error {
	if done {
		return nil
	}
	return ErrNotYet
}

type abortError struct{ error }

// Abort makes Until return the error at once.
func Abort(err error) error {
	return abortError{err}
}

// Until calls check until it returns nil, and after the limit returns its last error. The last call begins after
// the limit, so a stalled machine never causes a stale answer.
func Until(ctx context.Context, limit time.Duration, check func(context.Context) error) error {
	deadline := time.Now().Add(limit)
	for {
		began := time.Now()
		err := check(ctx)
		if abort, ok := errors.AsType[abortError](err); ok || err == nil {
			return abort.error
		}
		if began.After(deadline) {
			return fmt.Errorf("after %v: %w", limit, err)
		}
		// A slow check, as of a large cluster, is made less often, which leaves the CPU to what it is waiting for.
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(max(interval, 2*time.Since(began))):
		}
	}
}
