package scheduler

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"syscall"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"k8s.io/kubernetes/pkg/scheduler/framework"
)

const (
	nodesURL   = "/api/v1/nodes"
	watchURL   = nodesURL + "?watch=true"
	bindingURL = "/api/v1/namespaces/default/pods/web/binding"
)

type roundTripperFunc func(*http.Request) (*http.Response, error)

func (f roundTripperFunc) RoundTrip(request *http.Request) (*http.Response, error) {
	return f(request)
}

// A gateRig plays an informer against a gate, in fake time.
type gateRig struct {
	t *testing.T
	*gate
	comparisons int
}

func withGateRig(t *testing.T, test func(*testing.T, *gateRig)) {
	synctest.Test(t, func(t *testing.T) {
		r := &gateRig{t: t}
		r.gate = &gate{watches: &watches{}, catchUp: func(context.Context) error {
			r.comparisons++
			return nil
		}}
		test(t, r)
	})
}

func (r *gateRig) send(url string, server roundTripperFunc) io.ReadCloser {
	response, err := r.watches.wrap(server).RoundTrip(httptest.NewRequestWithContext(r.t.Context(), http.MethodGet, url, nil))
	if err != nil {
		return nil
	}
	return response.Body
}

func (r *gateRig) answer(url string, status int, body io.Reader) io.ReadCloser {
	return r.send(url, func(*http.Request) (*http.Response, error) {
		return &http.Response{StatusCode: status, Body: io.NopCloser(body)}, nil
	})
}

func (r *gateRig) openWatch() io.ReadCloser {
	return r.answer(watchURL, http.StatusOK, strings.NewReader("events"))
}

func readAndClose(watch io.ReadCloser) {
	_, _ = io.Copy(io.Discard, watch)
	_ = watch.Close()
}

func TestGate(t *testing.T) {
	const open, compared, shut = "open", "open after one comparison", "shut"
	for _, test := range []struct {
		name    string
		history func(*gateRig)
		want    string
	}{
		{"a watch is open", func(r *gateRig) { r.openWatch() }, open},
		{"it timed out and was replaced", func(r *gateRig) {
			readAndClose(r.openWatch())
			r.openWatch()
		}, open},
		{"it timed out and was not replaced", func(r *gateRig) { readAndClose(r.openWatch()) }, shut},
		{"it was replaced after a back-off", func(r *gateRig) {
			readAndClose(r.openWatch())
			time.Sleep(800 * time.Millisecond)
			r.openWatch()
		}, compared},
		{"it broke and was replaced at once", func(r *gateRig) {
			readAndClose(r.answer(watchURL, http.StatusOK, iotest.ErrReader(io.ErrUnexpectedEOF)))
			r.openWatch()
		}, compared},
		{"the informer gave it up and opened another", func(r *gateRig) {
			_ = r.openWatch().Close()
			r.openWatch()
		}, compared},
		{"the old watch was closed again after the new one opened", func(r *gateRig) {
			old := r.openWatch()
			readAndClose(old)
			r.openWatch()
			_ = old.Close()
		}, open},
		{"listing is allowed, and watching is not", func(r *gateRig) {
			r.answer(watchURL, http.StatusForbidden, nil)
			r.answer(nodesURL, http.StatusOK, nil)
		}, shut},
		{"the resource is gone", func(r *gateRig) {
			readAndClose(r.openWatch())
			r.answer(watchURL, http.StatusNotFound, nil)
		}, open},
		{"a list shows that it is gone", func(r *gateRig) {
			r.answer(watchURL, http.StatusServiceUnavailable, nil)
			r.answer(nodesURL, http.StatusNotFound, nil)
		}, open},
		{"a binding got no answer", func(r *gateRig) {
			r.send(bindingURL, func(*http.Request) (*http.Response, error) { return nil, syscall.ECONNRESET })
		}, compared},
		{"a binding was refused", func(r *gateRig) { r.answer(bindingURL, http.StatusConflict, nil) }, open},
	} {
		t.Run(test.name, func(t *testing.T) {
			withGateRig(t, func(t *testing.T, r *gateRig) {
				test.history(r)
				ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
				defer cancel()
				got := shut
				firstCycle, secondCycle := r.wait(ctx), r.wait(ctx)
				if firstCycle == nil && secondCycle == nil {
					got = map[int]string{0: open, 1: compared}[r.comparisons]
				}
				if got != test.want {
					t.Errorf("the gate is %q after %d comparisons, want %q", got, r.comparisons, test.want)
				}
			})
		})
	}
}

func TestGateOpensSoonAfterALongOutage(t *testing.T) {
	withGateRig(t, func(t *testing.T, r *gateRig) {
		back := time.Now().Add(10 * time.Minute)
		go r.send(watchURL, func(*http.Request) (*http.Response, error) {
			if time.Now().Before(back) {
				return nil, syscall.ECONNREFUSED
			}
			return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody}, nil
		})
		synctest.Wait()
		ctx, cancel := context.WithDeadline(t.Context(), back.Add(2*time.Second))
		defer cancel()
		if err := r.wait(ctx); err != nil || time.Now().Before(back) || r.comparisons != 1 {
			t.Errorf("got %v, %v after the API server was back, with %d comparisons", err, time.Since(back), r.comparisons)
		}
	})
}

func TestGateComparesUntilNothingDisturbsIt(t *testing.T) {
	withGateRig(t, func(t *testing.T, r *gateRig) {
		r.watches.gap()
		r.catchUp = func(context.Context) error {
			switch r.comparisons++; r.comparisons {
			case 1:
				return errors.New("the API server is starting")
			case 2:
				r.watches.gap()
			}
			return nil
		}
		if err := r.wait(t.Context()); err != nil || r.comparisons != 3 {
			t.Errorf("got %v after %d comparisons, want 3", err, r.comparisons)
		}
	})
}

func TestGateNoticesAGapWhileTheQueueWasEmpty(t *testing.T) {
	withGateRig(t, func(t *testing.T, r *gateRig) {
		pod := &framework.QueuedPodInfo{}
		got, err := r.next(t.Context(), func() (framework.QueuedEntityInfo, error) {
			r.watches.gap()
			return pod, nil
		})
		if err != nil || got != pod || r.comparisons != 1 {
			t.Errorf("got %v, %v after %d comparisons, want the pod after 1", got, err, r.comparisons)
		}
	})
}

func TestGateGivesUpOnAViewThatIsStuck(t *testing.T) {
	withGateRig(t, func(t *testing.T, r *gateRig) {
		r.watches.gap()
		r.catchUp = func(context.Context) error { return errStuck }
		_, err := r.next(t.Context(), func() (framework.QueuedEntityInfo, error) {
			t.Error("a pod was taken from the queue")
			return nil, nil
		})
		if !errors.Is(err, errStuck) {
			t.Errorf("got %v", err)
		}
	})
}
