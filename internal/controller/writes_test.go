package controller

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus/testutil"
)

func TestWritesAreCountedByResource(t *testing.T) {
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	m := newMetrics()
	client := http.Client{Transport: m.countWrites(server.Client().Transport)}
	for _, line := range []string{
		"GET /api/v1/pods",
		"PATCH /api/v1/namespaces/shop/pods/web-1",
		"PATCH /api/v1/namespaces/ops/pods/dns-1",
		"POST /api/v1/namespaces/shop/pods/web-1/eviction",
		"PUT /behind/a/proxy/apis/bulkhead.dev/v1alpha1/namespaces/shop/podmoves/web-1/status",
	} {
		method, path, _ := strings.Cut(line, " ")
		request, err := http.NewRequestWithContext(t.Context(), method, server.URL+path, nil)
		if err != nil {
			t.Fatal(err)
		}
		response, err := client.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		_ = response.Body.Close()
	}
	want := map[string]float64{"pods": 2, "pods/eviction": 1, "unknown": 1}
	if got := testutil.CollectAndCount(m.writes); got != len(want) {
		t.Errorf("%d resources are counted, want %d", got, len(want))
	}
	for resource, count := range want {
		if got := testutil.ToFloat64(m.writes.WithLabelValues(resource)); got != count {
			t.Errorf("%v writes of %s, want %v", got, resource, count)
		}
	}
}
