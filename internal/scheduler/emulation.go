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
	emulated, err := versionToEmulate(server, own)
	if err != nil || emulated == "" {
		return err
	}
	return flags.Set(emulatedVersionFlag, emulated)
}

// versionToEmulate takes a server's gitVersion, such as v1.34.3-eks-ac2d5a0. It returns "" if there is no need.
func versionToEmulate(server string, own *utilversion.Version) (string, error) {
	parsed, err := utilversion.ParseGeneric(server)
	if err != nil {
		return "", fmt.Errorf("cannot read the API server's version; give it with --%s: %w", emulatedVersionFlag, err)
	}
	release := utilversion.MajorMinor(parsed.Major(), parsed.Minor())
	switch {
	case release.LessThan(oldestServer):
		return "", fmt.Errorf("the API server is Kubernetes %q, and Bulkhead needs %s or newer: upgrade the cluster", server, oldestServer)
	case release.LessThan(utilversion.MajorMinor(own.Major(), own.Minor())):
		return release.String(), nil
	}
	return "", nil
}

// serverVersion waits for an API server that is not up yet, as kube-scheduler does.
func serverVersion(ctx context.Context, opts *options.Options) (string, error) {
	client, err := discoveryClient(opts)
	if err != nil {
		return "", cmp.Or(checkProfiles(ctx, opts.ConfigFile), err)
	}
	var version string
	first := true
	err = wait.PollUntilContextCancel(ctx, 2*time.Second, true, func(ctx context.Context) (bool, error) {
		info, err := client.ServerVersion()
		if err == nil {
			version = info.GitVersion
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
	return version, err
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
