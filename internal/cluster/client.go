package cluster

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	metricsclient "k8s.io/metrics/pkg/client/clientset/versioned/typed/metrics/v1beta1"

	"github.com/bulkhead-scheduler/bulkhead/internal/apis/podmove"
)

// ReaderRole is the shipped ClusterRole that allows all that a Client reads.
const ReaderRole = "bulkhead-reader"

// Client reads from one cluster.
type Client struct {
	// Progress, if set, is told what is being read when that takes more than one request.
	Progress func(message string)

	host     string
	typed    kubernetes.Interface
	dynamic  dynamic.Interface
	metadata metadata.Interface
	moves    podmove.Client
	metrics  metricsclient.MetricsV1beta1Interface
	// serverTime is from the last response. Leases last 15 s, and a workstation's clock can be off by more.
	serverTime atomic.Pointer[time.Time]
}

// NewClient does not contact the cluster yet.
func NewClient(config *rest.Config) (*Client, error) {
	c := &Client{host: config.Host}
	config = rest.CopyConfig(config)
	config.QPS = -1 // requests are made one at a time
	config.ContentType = runtime.ContentTypeProtobuf
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return &clockReader{next: next, time: &c.serverTime} })
	httpClient, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, err
	}
	if c.typed, err = kubernetes.NewForConfigAndClient(config, httpClient); err != nil {
		return nil, err
	}
	if c.dynamic, err = dynamic.NewForConfigAndClient(config, httpClient); err != nil {
		return nil, err
	}
	if c.metrics, err = metricsclient.NewForConfigAndClient(config, httpClient); err != nil {
		return nil, err
	}
	if c.metadata, err = metadata.NewForConfigAndClient(config, httpClient); err != nil {
		return nil, err
	}
	if c.moves, err = podmove.NewClient(config); err != nil {
		return nil, err
	}
	return c, nil
}

func (c *Client) now() time.Time {
	if now := c.serverTime.Load(); now != nil {
		return *now
	}
	return time.Now()
}

// explain names what is missing when a request fails.
func (c *Client) explain(err error, verb, resource string) error {
	var transport *url.Error
	switch {
	case apierrors.IsForbidden(err):
		return fmt.Errorf("no permission to %s %s: ask to be bound to the ClusterRole %s", verb, resource, ReaderRole)
	case apierrors.IsUnauthorized(err):
		return fmt.Errorf("the cluster at %s refused your credentials: log in again", c.host)
	case errors.As(err, &transport):
		return fmt.Errorf("cannot reach the cluster at %s: %w", c.host, transport.Err)
	default:
		return fmt.Errorf("cannot %s %s at %s: %w", verb, resource, c.host, err)
	}
}

type clockReader struct {
	next http.RoundTripper
	time *atomic.Pointer[time.Time]
}

func (r *clockReader) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := r.next.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	if date, err := http.ParseTime(response.Header.Get("Date")); err == nil {
		r.time.Store(&date)
	}
	return response, nil
}

// WrappedRoundTripper lets client-go cancel requests and close connections.
func (r *clockReader) WrappedRoundTripper() http.RoundTripper {
	return r.next
}
