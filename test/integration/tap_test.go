package integration

import (
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path"
	"sync"
	"sync/atomic"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/bulkhead-scheduler/bulkhead/internal/lab/labtest"
)

// A tap is a proxy on loopback between one scheduler and the test's API server. It can hold back
// the watch on one resource, while every other request goes through.
type tap struct {
	url string
	// loseBindingAnswers makes the tap answer 502 to a binding, after the API server has carried the binding out.
	loseBindingAnswers atomic.Bool
	// expiries counts the calls of expire.
	expiries atomic.Int32

	mu sync.Mutex
	// released is closed unless events are being held back.
	released chan struct{}
}

var errExpired = errors.New("the watch cannot be resumed")

func newTap(t *testing.T, cluster *labtest.Cluster, resource string) *tap {
	target, err := url.Parse(cluster.Config.Host)
	cluster.Must(err)
	tap := &tap{released: make(chan struct{})}
	tap.release()
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.ErrorLog = log.New(io.Discard, "", 0)
	proxy.Transport, err = rest.TransportFor(cluster.Config)
	cluster.Must(err)
	proxy.ModifyResponse = func(response *http.Response) error {
		request := response.Request
		switch base, query := path.Base(request.URL.Path), request.URL.Query(); {
		case base == "binding" && tap.loseBindingAnswers.Load():
			return io.ErrUnexpectedEOF
		case base != resource || !query.Has("watch"):
		case tap.expiries.Load() > 0 && !query.Has("sendInitialEvents"):
			return errExpired
		default:
			response.Body = tappedWatch{response.Body, tap, tap.expiries.Load(), request.Context().Done()}
		}
		return nil
	}
	server := httptest.NewServer(proxy)
	t.Cleanup(server.Close)
	tap.url = server.URL
	return tap
}

func (t *tap) hold() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.released = make(chan struct{})
}

func (t *tap) release() {
	t.mu.Lock()
	defer t.mu.Unlock()
	close(t.released)
}

// expire drops the events that are held back, and lets no watch resume. The informer then reads all objects again.
func (t *tap) expire() {
	t.expiries.Add(1)
	t.release()
}

type tappedWatch struct {
	io.ReadCloser
	tap       *tap
	expiries  int32
	abandoned <-chan struct{}
}

func (w tappedWatch) Read(p []byte) (int, error) {
	n, err := w.ReadCloser.Read(p)
	if err != nil {
		return 0, err
	}
	w.tap.mu.Lock()
	released := w.tap.released
	w.tap.mu.Unlock()
	select {
	case <-released:
	case <-w.abandoned:
	}
	if w.expiries != w.tap.expiries.Load() {
		return 0, errExpired
	}
	return n, nil
}
