package scheduler

import (
	"context"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/events"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	frameworkruntime "k8s.io/kubernetes/pkg/scheduler/framework/runtime"
)

// wiring is what the command gives to every profile, and upstream's set-up has no option for.
type wiring struct {
	broadcaster renewingBroadcaster
	watches     watches
}

// wiredProfile is a profile's framework with the command's wiring.
type wiredProfile struct {
	framework.Framework
	wiring *wiring
}

func (p wiredProfile) EventRecorder() events.EventRecorderLogger {
	return p.wiring.broadcaster.recorder(p.ProfileName())
}

// KubeConfig is for plugins that make a client of their own, as for the policy's informer.
func (p wiredProfile) KubeConfig() *rest.Config {
	config := rest.CopyConfig(p.Framework.KubeConfig())
	config.Wrap(p.wiring.watches.wrap)
	return config
}

// wire gives the registry's plugins a wiredProfile as their handle.
func (w *wiring) wire(registry frameworkruntime.Registry) frameworkruntime.Registry {
	wired := frameworkruntime.Registry{}
	for name, factory := range registry {
		wired[name] = func(ctx context.Context, args runtime.Object, handle fwk.Handle) (fwk.Plugin, error) {
			if profile, ok := handle.(framework.Framework); ok {
				handle = wiredProfile{profile, w}
			}
			return factory(ctx, args, handle)
		}
	}
	return wired
}
