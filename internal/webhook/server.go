// Package webhook serves the controller's admission webhooks, and keeps their certificate and their configuration.
// Every replica of the controller serves them. Package move decides whether an eviction is held.
package webhook

import (
	"context"
	"crypto/subtle"
	"crypto/tls"
	"encoding/json"
	"errors"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	reviewv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
)

// Name is that of the webhook's Service, Secret and ValidatingWebhookConfiguration.
const Name = "bulkhead-webhook"

const (
	// maxReviewBytes is the API server's own limit on a request.
	maxReviewBytes  = 3 << 20
	shutdownTimeout = 3 * time.Second
)

// Options say where and how to serve.
type Options struct {
	Address string
	// Namespace has the Service and the Secrets.
	Namespace string
	// CertificateSecret names the user's own TLS Secret. If it is empty, the webhook makes its own certificate.
	CertificateSecret string
}

// Server is the webhook's HTTPS server.
type Server struct {
	options     Options
	credentials *credentialKeeper
	evictions   *Evictions
	invalidate  Invalidate
	isServing   atomic.Bool
}

// NewServer returns a server that does nothing until Run.
func NewServer(options Options, client kubernetes.Interface, evictions *Evictions, invalidate Invalidate) *Server {
	return &Server{options: options, credentials: newCredentialKeeper(options, client, evictions.Clock), evictions: evictions, invalidate: invalidate}
}

// Ready returns nil while the server listens.
func (s *Server) Ready() error {
	if !s.isServing.Load() {
		return errors.New("the webhook waits for its caches, or for the Secret and the ValidatingWebhookConfiguration " + Name)
	}
	return nil
}

// Run serves until ctx ends. It listens only once it can answer.
func (s *Server) Run(ctx context.Context) error {
	go s.credentials.run(ctx)
	if !cache.WaitForCacheSync(ctx.Done(), s.credentials.hasSynced.Load, s.evictions.Informers.HasSynced) {
		return ctx.Err()
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", s.options.Address)
	if err != nil {
		return err
	}
	server := &http.Server{
		Handler: s, ReadHeaderTimeout: 10 * time.Second, ReadTimeout: 10 * time.Second, IdleTimeout: 90 * time.Second,
		BaseContext: func(net.Listener) context.Context { return context.WithoutCancel(ctx) },
		TLSConfig:   &tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: s.credentials.certificate},
	}
	failed := make(chan error, 1)
	go func() { failed <- server.ServeTLS(listener, "", "") }()
	s.isServing.Store(true)
	defer s.isServing.Store(false)
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	ending, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownTimeout)
	defer cancel()
	return server.Shutdown(ending)
}

// ServeHTTP answers an AdmissionReview. The API server has no client certificate unless the cluster's operator gives it
// one, so it is known by the secret path that the controller writes into the webhook's configuration.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if subtle.ConstantTimeCompare([]byte(r.URL.Path), []byte(s.credentials.path())) != 1 {
		http.NotFound(w, r)
		return
	}
	var review reviewv1.AdmissionReview
	if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxReviewBytes)).Decode(&review); err != nil || review.Request == nil {
		http.Error(w, "the body is no AdmissionReview", http.StatusBadRequest)
		return
	}
	var refusal *metav1.Status
	if review.Request.SubResource == "eviction" {
		refusal = s.evictions.review(r.Context(), review.Request)
	} else {
		s.noteChange(r.Context(), review.Request)
	}
	review.Request, review.Response = nil, &reviewv1.AdmissionResponse{UID: review.Request.UID, Allowed: refusal == nil, Result: refusal}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(review) // the API server has given up, and lets the eviction through
}
