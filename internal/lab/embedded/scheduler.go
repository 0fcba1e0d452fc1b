package embedded

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"
)

// SchedulerOptions describes a scheduler. The zero value is Bulkhead as the chart runs it.
type SchedulerOptions struct {
	// Stock runs upstream's kube-scheduler, as an administrator, in place of Bulkhead under its ServiceAccount.
	Stock bool
	// Binary is run in place of the built-in program. With Stock, it may be any build of kube-scheduler.
	Binary string
	// Config is a KubeSchedulerConfiguration in YAML; the lab supplies its kubeconfig.
	// Empty means the chart's for Bulkhead, and none for a stock scheduler.
	Config string
	// NoConfig runs Bulkhead with no --config at all.
	NoConfig bool
	// Flags come last, and so override ours.
	Flags []string
	// Env is added to the environment.
	Env []string
	// Server replaces the API server's URL, for example with that of a TCP proxy on loopback.
	Server string
	// Token replaces the scheduler's credentials.
	Token string
}

// Scheduler is a running scheduler.
type Scheduler struct {
	*Process
	// URL is its secure port.
	URL string

	client *http.Client
	token  string
}

// StartScheduler starts one more scheduler, and does not wait until it is ready.
func (c *Cluster) StartScheduler(ctx context.Context, options SchedulerOptions) (*Scheduler, error) {
	name, args := StockSchedulerProgram, []string(nil)
	if !options.Stock {
		name = BulkheadProgram
		if err := c.asInChart(ctx, &options); err != nil {
			return nil, err
		}
	} else if options.Binary == "" {
		args = append(args, c.emulation...)
	}
	connection, err := c.connectionFlags(options)
	if err != nil {
		return nil, err
	}
	port, err := c.ReservePort()
	if err != nil {
		return nil, err
	}
	client, err := rest.HTTPClientFor(rest.AnonymousClientConfig(c.Config))
	if err != nil {
		return nil, err
	}
	args = slices.Concat(args, connection, c.servingFlags(port), options.Flags)
	process, err := c.Run(Command{Name: name, Binary: options.Binary, Args: args, Env: options.Env})
	if err != nil {
		return nil, err
	}
	return &Scheduler{Process: process, URL: fmt.Sprintf("https://127.0.0.1:%d", port), client: client, token: c.Config.BearerToken}, nil
}

func (c *Cluster) connectionFlags(options SchedulerOptions) ([]string, error) {
	token := cmp.Or(options.Token, c.Config.BearerToken)
	kubeconfig, err := c.WriteKubeconfig(cmp.Or(options.Server, c.Config.Host), token)
	if err != nil {
		return nil, err
	}
	// Requests to the secure port are checked with the scheduler's own rights, as in a pod. That goes
	// around any proxy, so that a scheduler which is cut off still shows its metrics.
	direct, err := c.WriteKubeconfig(c.Config.Host, token)
	if err != nil {
		return nil, err
	}
	flags := []string{"--kubeconfig=" + kubeconfig, "--authentication-kubeconfig=" + direct, "--authorization-kubeconfig=" + direct}
	if options.Config == "" {
		return flags, nil
	}
	config := []byte(options.Config)
	if options.Stock {
		if config, err = withKubeconfig(config, kubeconfig); err != nil {
			return nil, fmt.Errorf("scheduler config: %w", err)
		}
	}
	path, err := c.writeFile("scheduler-*.yaml", config)
	return append(flags, "--config="+path), err
}

// withKubeconfig is for upstream's command, which ignores --kubeconfig beside --config.
func withKubeconfig(config []byte, kubeconfig string) ([]byte, error) {
	var object unstructured.Unstructured
	if err := yaml.Unmarshal(config, &object); err != nil {
		return nil, err
	}
	if err := unstructured.SetNestedField(object.Object, kubeconfig, "clientConnection", "kubeconfig"); err != nil {
		return nil, err
	}
	return yaml.Marshal(object.Object)
}

func (c *Cluster) startReady(ctx context.Context, options SchedulerOptions) (*Scheduler, error) {
	scheduler, err := c.StartScheduler(ctx, options)
	if err != nil {
		return nil, err
	}
	return scheduler, scheduler.WaitReady(ctx)
}

// WaitReady waits until /readyz passes. If the scheduler exits instead, the error has the end of its log.
func (s *Scheduler) WaitReady(ctx context.Context) error {
	return s.Await(ctx, s.Name, func(ctx context.Context) error {
		_, err := s.Get(ctx, "/readyz")
		return err
	})
}

// Get fetches a path such as /metrics or /debug/pprof/heap from the secure port: a probe as the kubelet
// would, anything else as an administrator. A status other than 200 is an error that includes the body.
func (s *Scheduler) Get(ctx context.Context, path string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, s.URL+path, nil)
	if err != nil {
		return nil, err
	}
	if !slices.Contains([]string{"/healthz", "/livez", "/readyz"}, request.URL.Path) {
		request.Header.Set("Authorization", "Bearer "+s.token)
	}
	response, err := s.client.Do(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("GET %s: %s: %s", path, response.Status, strings.TrimSpace(string(body)))
	}
	return body, err
}
