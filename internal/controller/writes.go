package controller

import (
	"cmp"
	"net/http"
	"path"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/endpoints/request"
)

// writeCounter is a transport that counts the requests which are not reads.
type writeCounter struct {
	next   http.RoundTripper
	writes *prometheus.CounterVec
	parser request.RequestInfoFactory
}

func (m *metrics) countWrites(next http.RoundTripper) http.RoundTripper {
	return &writeCounter{next: next, writes: m.writes, parser: request.RequestInfoFactory{APIPrefixes: sets.NewString("api", "apis"), GrouplessAPIPrefixes: sets.NewString("api")}}
}

func (c *writeCounter) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.Method != http.MethodGet {
		info, _ := c.parser.NewRequestInfo(r) // it returns what it has understood, also with an error
		c.writes.WithLabelValues(cmp.Or(path.Join(info.Resource, info.Subresource), "unknown")).Inc()
	}
	return c.next.RoundTrip(r)
}

// WrappedRoundTripper lets client-go cancel requests and close connections.
func (c *writeCounter) WrappedRoundTripper() http.RoundTripper {
	return c.next
}
