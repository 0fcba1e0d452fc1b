// Package scheduler is the bulkhead-scheduler command: upstream's options, set-up and run loop, with Bulkhead's
// plugins and defaults. It is assembled here, not taken from NewSchedulerCommand, because the API server's version
// must be known before the feature gates are set, and readiness needs the completed configuration.
//
// The command adds what no plugin can do:
//
//   - A new leader waits for its view to catch up, and a failed binding keeps its room until the API server has said whether it took effect.
//   - The scheduler goes on if a bound pod is recreated under the same name during a lost connection. kube-scheduler exits.
//   - It keeps room for other schedulers' nominated pods.
//   - It has its own search for nodes and for victims, and keeps less of each bound pod in memory. A scheduler that has extenders gets neither.
//   - It cuts a pod's message to fit in an Event, and fails /readyz while the CRD or a permission is missing.
package scheduler

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"k8s.io/apiserver/pkg/server"
	utilfeature "k8s.io/apiserver/pkg/util/feature"
	"k8s.io/client-go/tools/cache"
	cliflag "k8s.io/component-base/cli/flag"
	"k8s.io/component-base/cli/globalflag"
	"k8s.io/component-base/logs"
	logsapi "k8s.io/component-base/logs/api/v1"
	_ "k8s.io/component-base/logs/json/register"          // --logging-format=json
	_ "k8s.io/component-base/metrics/prometheus/clientgo" // client and leader election metrics
	_ "k8s.io/component-base/metrics/prometheus/version"  // kubernetes_build_info
	"k8s.io/component-base/term"
	"k8s.io/klog/v2"
	"k8s.io/kubernetes/cmd/kube-scheduler/app"
	appconfig "k8s.io/kubernetes/cmd/kube-scheduler/app/config"
	"k8s.io/kubernetes/cmd/kube-scheduler/app/options"
	kubescheduler "k8s.io/kubernetes/pkg/scheduler"
	frameworkruntime "k8s.io/kubernetes/pkg/scheduler/framework/runtime"

	"github.com/bulkhead-scheduler/bulkhead/internal/scheduler/search"
	"github.com/bulkhead-scheduler/bulkhead/internal/version"
	"github.com/bulkhead-scheduler/bulkhead/pkg/plugins"
)

const name = "bulkhead-scheduler"

// NewCommand returns the command. It sets process-wide state when it runs, as every Kubernetes command does.
func NewCommand() *cobra.Command {
	opts := options.NewOptions()
	var printVersion string
	cmd := &cobra.Command{
		Use: name,
		Long: `Bulkhead is kube-scheduler with plugins that keep each pod on the group of nodes that the
PlacementPolicy gives it. It takes every kube-scheduler flag and configuration field. By default
it places the pods whose schedulerName is "bulkhead", under the lease "` + name + `".

  ` + name + ` --kubeconfig ~/.kube/config`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if printVersion != "false" {
				fmt.Fprintln(cmd.OutOrStdout(), version.String())
				return nil
			}
			return run(server.SetupSignalContext(), cmd, opts)
		},
	}
	global := opts.Flags.FlagSet("global")
	global.StringVar(&printVersion, "version", "false", "Print the versions of Bulkhead and Kubernetes, and quit.")
	global.Lookup("version").NoOptDefVal = "true"
	globalflag.AddGlobalFlags(global, name, logs.SkipLoggingConfigurationFlags())
	for _, set := range opts.Flags.FlagSets {
		cmd.Flags().AddFlagSet(set)
	}
	describeDefaults(cmd.Flags())
	columns, _, _ := term.TerminalSize(cmd.OutOrStdout())
	cliflag.SetUsageAndHelpFunc(cmd, *opts.Flags, columns)
	return cmd
}

func run(ctx context.Context, cmd *cobra.Command, opts *options.Options) error {
	installDefaults(opts.Deprecated.Kubeconfig)
	if err := emulateServer(ctx, cmd.Flags(), opts); err != nil {
		return err
	}
	if err := opts.ComponentGlobalsRegistry.Set(); err != nil {
		return err
	}
	if err := logsapi.ValidateAndApply(opts.Logs, utilfeature.DefaultFeatureGate); err != nil {
		return err
	}
	cliflag.PrintFlags(cmd.Flags())
	klog.FromContext(ctx).Info("Starting "+version.String(), "emulatedVersion", utilfeature.DefaultMutableFeatureGate.EmulationVersion().String())
	if err := checkProfiles(ctx, opts.ConfigFile); err != nil {
		return err
	}

	var err error
	if opts.InformerName, err = cache.NewInformerName("kube-scheduler"); err != nil {
		return err
	}
	config, scheduler, err := setup(ctx, opts)
	if err != nil {
		return err
	}
	if config.LeaderElection != nil {
		config.LeaderElection.Name = name // the label of leader_election_master_status, which would be kube-scheduler's
	}
	utilfeature.DefaultMutableFeatureGate.AddMetrics()
	opts.ComponentGlobalsRegistry.AddMetrics()
	if err := watchReadiness(ctx, config); err != nil {
		return err
	}
	err = app.Run(ctx, config, scheduler)
	if ctx.Err() != nil {
		return nil // without leader election, upstream reports even a requested stop as an error
	}
	return err
}

// setup is upstream's, with Bulkhead's plugins, and with what a plugin cannot do.
func setup(ctx context.Context, opts *options.Options) (*appconfig.CompletedConfig, *kubescheduler.Scheduler, error) {
	config, scheduler, err := app.Setup(ctx, opts, func(registry frameworkruntime.Registry) error { return registry.Merge(plugins.Registry()) })
	if err != nil {
		return nil, nil, err
	}
	tidyMessages(scheduler)
	recheckFailedBindings(scheduler)
	replaceRecreatedPods(scheduler)
	search.Install(scheduler, config.ComponentConfig.PercentageOfNodesToScore)
	if len(scheduler.Extenders) == 0 {
		if err := shrinkObjects(config.InformerFactory); err != nil {
			return nil, nil, err
		}
	}
	return config, scheduler, errors.Join(installGate(ctx, config, scheduler), countOthersNominees(ctx, config.InformerFactory, scheduler))
}

// checkProfiles refuses a configuration file in which the plugins would be silently wrong.
func checkProfiles(ctx context.Context, file string) error {
	if file == "" {
		return nil
	}
	config, err := options.LoadConfigFromFile(klog.FromContext(ctx), file)
	if err != nil {
		return fmt.Errorf("%s: %w", file, err)
	}
	var problems []error
	for i := range config.Profiles {
		if err := plugins.Validate(&config.Profiles[i]); err != nil {
			problems = append(problems, fmt.Errorf("%s: %w", file, err))
		}
	}
	return errors.Join(problems...)
}
