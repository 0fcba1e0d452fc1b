package controller

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"k8s.io/klog/v2"

	"github.com/bulkhead-scheduler/bulkhead/internal/version"
)

// Name is that of the program, its lease, and the source of its Events.
const Name = "bulkhead-controller"

type options struct {
	kubeconfig, address, leaseNamespace string
	moves, leaderElect                  bool
}

// NewCommand returns the program.
func NewCommand() *cobra.Command {
	var o options
	command := &cobra.Command{
		Use:     Name,
		Short:   "Report how far the cluster is from its PlacementPolicy, and move pods where that asks for it",
		Version: version.String(),
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			klog.EnableContextualLogging(true) // or each simulated scheduler would write to our log
			ctx, stop := signal.NotifyContext(command.Context(), os.Interrupt, syscall.SIGTERM)
			defer stop()
			return o.run(ctx)
		},
	}
	command.SetVersionTemplate("{{.Version}}\n")
	flags := command.Flags()
	flags.Bool("version", false, "Print the version") // in place of the global one of Kubernetes' libraries
	flags.StringVar(&o.kubeconfig, "kubeconfig", "", "The `file` with which to reach the cluster, if not from a pod in it")
	flags.StringVar(&o.address, "bind-address", ":8080", "Where to serve /metrics and /healthz, over HTTP")
	flags.BoolVar(&o.moves, "moves", true, "Move and annotate pods where the policy asks for it. Without this it only reports")
	flags.BoolVar(&o.leaderElect, "leader-elect", true, "Work only while holding the lease "+Name)
	flags.StringVar(&o.leaseNamespace, "leader-elect-resource-namespace", "bulkhead-system", "The `namespace` of that lease")
	return command
}

func (o *options) run(signalled context.Context) error {
	config, err := clientcmd.BuildConfigFromFlags("", o.kubeconfig)
	if err != nil {
		return fmt.Errorf("no way to reach a cluster; give --kubeconfig FILE: %w", err)
	}
	config.QPS, config.Burst, config.ContentType = 50, 100, runtime.ContentTypeProtobuf
	metrics := newMetrics()
	listener, err := new(net.ListenConfig).Listen(signalled, "tcp", o.address)
	if err != nil {
		return err
	}
	routes := http.NewServeMux()
	routes.Handle("/metrics", metrics.handler())
	routes.HandleFunc("/healthz", func(http.ResponseWriter, *http.Request) {})
	server := &http.Server{Handler: routes, ReadHeaderTimeout: 10 * time.Second}
	ctx, fail := context.WithCancelCause(signalled)
	defer fail(nil)
	go func() { fail(server.Serve(listener)) }()

	// A standby keeps no caches, so a new leader starts from the cluster as it is.
	lead := func(ctx context.Context) {
		metrics.leader.Set(1)
		fail(run(ctx, config, metrics, o.moves))
	}
	if !o.leaderElect {
		lead(ctx)
	} else if err := o.elect(ctx, config, lead); err != nil {
		return err
	}
	if signalled.Err() != nil {
		return nil
	}
	if cause := context.Cause(ctx); cause != nil && !errors.Is(cause, context.Canceled) {
		return cause
	}
	return errors.New("lost the lease")
}

func (o *options) elect(ctx context.Context, config *rest.Config, lead func(context.Context)) error {
	const lease, renewal = 15 * time.Second, 10 * time.Second
	host, _ := os.Hostname() // only a help to whoever reads the lease
	config = rest.CopyConfig(config)
	config.Timeout = renewal / 2
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return err
	}
	lock, err := resourcelock.New(resourcelock.LeasesResourceLock, o.leaseNamespace, Name, nil, client.CoordinationV1(),
		resourcelock.ResourceLockConfig{Identity: host + "_" + string(uuid.NewUUID())})
	if err != nil {
		return err
	}
	// Each write is on condition that its pod is unchanged, so one that outlives the lease does no harm.
	leaderelection.RunOrDie(ctx, leaderelection.LeaderElectionConfig{
		Lock: lock, Name: Name, LeaseDuration: lease, RenewDeadline: renewal, RetryPeriod: 2 * time.Second, ReleaseOnCancel: true,
		Callbacks: leaderelection.LeaderCallbacks{OnStartedLeading: lead, OnStoppedLeading: func() {}},
	})
	return nil
}
