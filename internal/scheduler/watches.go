package scheduler

import (
	"context"
	"errors"
	"io"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/klog/v2"
)

const (
	// routineReopening is ample for the watch that follows one that timed out, and less than an informer's shortest back-off.
	routineReopening = 500 * time.Millisecond
	redialInterval   = time.Second
)

// watches follows the informers' watches from beneath, in their clients' transport, since an informer does not say
// that it has lost one. The zero value is ready for use.
type watches struct {
	mu sync.Mutex
	// closed has the path of each watch that should be open and is not, and since when.
	closed map[string]time.Time
	// gaps counts the times that the informers may have fallen behind.
	gaps int
}

// state returns the paths of the watches that are not open, and the gaps so far.
func (w *watches) state() (closed []string, gaps int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Sorted(maps.Keys(w.closed)), w.gaps
}

func (w *watches) gap() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.gaps++
}

func (w *watches) await(path string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closed == nil {
		w.closed = map[string]time.Time{}
	}
	if _, already := w.closed[path]; !already {
		w.closed[path] = time.Now()
	}
}

func (w *watches) stopAwaiting(path string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if since, ok := w.closed[path]; ok && time.Since(since) > routineReopening {
		w.gaps++
	}
	delete(w.closed, path)
}

// wrap is a transport.WrapperFunc.
func (w *watches) wrap(next http.RoundTripper) http.RoundTripper {
	return watchedTransport{next, w}
}

type watchedTransport struct {
	next    http.RoundTripper
	watches *watches
}

func (t watchedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	path, isWatch := request.URL.Path, request.URL.Query().Has("watch")
	send := t.next.RoundTrip
	if isWatch {
		t.watches.await(path)
		send = t.redial
	}
	response, err := send(request)
	switch {
	case err != nil && !errors.Is(err, context.Canceled):
		t.watches.gap() // it may have been a binding that was made, and whose room the scheduler is about to free
	case err != nil:
	case response.StatusCode == http.StatusNotFound:
		t.watches.stopAwaiting(path) // a deleted CRD leaves nothing to watch
	case response.StatusCode == http.StatusOK && isWatch:
		t.watches.stopAwaiting(path)
		response.Body = &watchBody{ReadCloser: response.Body, watches: t.watches, path: path}
	}
	return response, err
}

// redial keeps connection errors from the informer. Its back-off grows to a minute, and scheduling waits for every informer.
func (t watchedTransport) redial(request *http.Request) (*http.Response, error) {
	ctx := request.Context()
	for first := true; ; first = false {
		response, err := t.next.RoundTrip(request)
		if err == nil || ctx.Err() != nil {
			return response, err
		}
		if first {
			klog.FromContext(ctx).Error(err, "Cannot reach the API server; trying again", "watch", request.URL.Path)
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(wait.Jitter(redialInterval, 0.5)):
		}
	}
}

// WrappedRoundTripper lets client-go find the transport beneath.
func (t watchedTransport) WrappedRoundTripper() http.RoundTripper {
	return t.next
}

// watchBody reports the end of a watch once, and before the informer can open the next.
type watchBody struct {
	io.ReadCloser
	watches *watches
	path    string
	ended   sync.Once
}

func (b *watchBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if err != nil {
		b.end(errors.Is(err, io.EOF))
	}
	return n, err
}

func (b *watchBody) Close() error {
	b.end(false)
	return b.ReadCloser.Close()
}

// end takes a broken watch for a gap however soon it is replaced: it may have been dead long before that showed.
func (b *watchBody) end(byServer bool) {
	b.ended.Do(func() {
		b.watches.await(b.path)
		if !byServer {
			b.watches.gap()
		}
	})
}
