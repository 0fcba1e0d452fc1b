package scheduler

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"time"

	"github.com/spf13/pflag"
	utilversion "k8s.io/apimachinery/pkg/util/version"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/component-base/compatibility"
	"k8s.io/klog/v2"
	configv1 "k8s.io/kube-scheduler/config/v1"
	"k8s.io/kubernetes/cmd/kube-scheduler/app/options"
	"k8s.io/kubernetes/pkg/scheduler/apis/config/scheme"
)

const emulatedVersionFlag = "emulated-version"

// oldestServer is the oldest release that this kube-scheduler can emulate.
var oldestServer = utilversion.MajorMinor(1, 34)

// emulateServer sets --emulated-version to the API server's release, unless the user has. Otherwise the scheduler
// would wait for ever on resources that an older server does not have.
func emulateServer(ctx context.Context, flags *pflag.FlagSet, opts *options.Options) error {
	if flags.Changed(emulatedVersionFlag) || opts.WriteConfigTo != "" {
		return nil
	}
	server, err := serverVersion(ctx, opts)
	if err != nil {
		return err
	}
	own := opts.ComponentGlobalsRegistry.EffectiveVersionFor(compatibility.DefaultKubeComponent).BinaryVersion()
	emulated, err := versionToEmulate(klog.FromContext(ctx), server, own)
	if err != nil || emulated == "" {
		return err
	}
	return flags.Set(emulatedVersionFlag, emulated)
}

// versionToEmulate returns "" if there is no need.
func versionToEmulate(logger klog.Logger, server *version.Info, own *utilversion.Version) (string, error) {
	// A server in the middle of a two-step upgrade serves the release that it emulates.
	serves := server.GitVersion
	if server.EmulationMinor != "" {
		serves = server.EmulationMajor + "." + server.EmulationMinor
	}
	parsed, err := utilversion.ParseGeneric(serves) // it ignores what vendors append, as in v1.34.3-eks-ac2d5a0
	if err != nil {
		return "", fmt.Errorf("cannot read the API server's version; give it with --%s: %w", emulatedVersionFlag, err)
	}
	release, newest := utilversion.MajorMinor(parsed.Major(), parsed.Minor()), utilversion.MajorMinor(own.Major(), own.Minor())
	switch {
	case release.LessThan(oldestServer):
		return "", fmt.Errorf("the API server is Kubernetes %s, and Bulkhead needs %s or newer: upgrade the cluster", release, oldestServer)
	case release.LessThan(newest):
		return release.String(), nil
	case release.GreaterThan(newest):
		logger.Error(nil, "The API server is newer than any that this Bulkhead is tested with, and its new scheduling fields are ignored; upgrade Bulkhead",
			"server", release.String(), "newestTested", newest.String())
	}
	return "", nil
}

// serverVersion waits for an API server that is not up yet, as kube-scheduler does.
func serverVersion(ctx context.Context, opts *options.Options) (*version.Info, error) {
	client, err := discoveryClient(opts)
	if err != nil {
		return nil, cmp.Or(checkProfiles(ctx, opts.ConfigFile), err)
	}
	var info *version.Info
	first := true
	err = wait.PollUntilContextCancel(ctx, 2*time.Second, true, func(ctx context.Context) (done bool, err error) {
		if info, err = client.ServerVersion(); err == nil {
			return true, nil
		}
		if first {
			// A bad configuration is no reason to wait. It is not checked sooner because loading it reads the feature gates.
			first = false
			if err := checkProfiles(ctx, opts.ConfigFile); err != nil {
				return false, err
			}
		}
		klog.FromContext(ctx).Error(err, "Cannot reach the API server; trying again")
		return false, nil
	})
	return info, err
}

func discoveryClient(opts *options.Options) (*discovery.DiscoveryClient, error) {
	var file configv1.KubeSchedulerConfiguration
	if opts.ConfigFile != "" {
		data, err := os.ReadFile(opts.ConfigFile)
		if err != nil {
			return nil, err
		}
		if _, _, err := scheme.Codecs.UniversalDeserializer().Decode(data, nil, &file); err != nil {
			return nil, err
		}
	}
	config, err := clientcmd.BuildConfigFromFlags(opts.Master, cmp.Or(file.ClientConnection.Kubeconfig, opts.Deprecated.Kubeconfig))
	if err != nil {
		return nil, fmt.Errorf("no way to reach a cluster; give --kubeconfig FILE: %w", err)
	}
	config.Timeout = 10 * time.Second
	return discovery.NewDiscoveryClientForConfig(config)
}
