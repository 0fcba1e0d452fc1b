package integration

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path"
	"sync"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/bulkhead-scheduler/bulkhead/internal/lab/labtest"
)

// A tap is a proxy on loopback between one scheduler and the test's API server. It can hold back
// the watch on one resource, while every other request goes through.
type tap struct {
	url string

	mu sync.Mutex
	// released is closed unless events are being held back.
	released chan struct{}
}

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
		if request := response.Request; path.Base(request.URL.Path) == resource && request.URL.Query().Has("watch") {
			response.Body = tappedWatch{response.Body, tap, request.Context().Done()}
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

type tappedWatch struct {
	io.ReadCloser
	tap       *tap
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
	return n, nil
}
