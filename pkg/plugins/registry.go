// Package plugins is what a scheduler imports to run Bulkhead: the registry of its plugins, and their place in a profile.
//
//	command := app.NewSchedulerCommand(func(r runtime.Registry) error { return r.Merge(plugins.Registry()) })
//
// # One scheduling cycle
//
//  1. The first plugin to run resolves the pod's placement: its group, the groups that this attempt may use, and its rules.
//     The other plugins read the placement from the cycle state, so a cycle sees one version of the policy.
//  2. NodeGroup filters first. It marks another group's node as unresolvable, so preemption never looks at that node.
//  3. GroupTopologySpread and GroupPodAffinity call the in-tree plugins with the group's rules, and show them only the pods
//     that package podindex picks. Showing more pods is always correct, so a rule that the index does not understand gets every pod.
//  4. AgentRoom adds each node's reservations to what is requested there.
//  5. If nothing fits, NodeGroup names the group in the pod's message.
//
// # Waking pods
//
// A change to a node or a pod wakes pods through queueing hints, which keep the queue's back-off. These changes activate pods instead:
//
//   - A change to the policy, a namespace or a DaemonSet, since a hint could run before the plugins have read the object.
//   - A peer that begins to terminate, a reservation that lapses, or an agent that becomes Ready. A hint on pod updates
//     would make the queue walk all its pods at every status write.
//   - The end of a wait, such as overflow's, since the queue cannot retry at a given time.
package plugins

import (
	"context"
	"fmt"
	"sync"

	"k8s.io/apimachinery/pkg/runtime"
	fwk "k8s.io/kube-scheduler/framework"
	frameworkruntime "k8s.io/kubernetes/pkg/scheduler/framework/runtime"
	sigsjson "sigs.k8s.io/json"

	"github.com/bulkhead-scheduler/bulkhead/internal/node/usage"
	"github.com/bulkhead-scheduler/bulkhead/pkg/plugins/agentroom"
	"github.com/bulkhead-scheduler/bulkhead/pkg/plugins/grouppodaffinity"
	"github.com/bulkhead-scheduler/bulkhead/pkg/plugins/grouptopologyspread"
	"github.com/bulkhead-scheduler/bulkhead/pkg/plugins/internal/agentsfirst"
	"github.com/bulkhead-scheduler/bulkhead/pkg/plugins/internal/nodeusage"
	"github.com/bulkhead-scheduler/bulkhead/pkg/plugins/nodegroup"
	"github.com/bulkhead-scheduler/bulkhead/pkg/plugins/placement"
	"github.com/bulkhead-scheduler/bulkhead/pkg/plugins/podindex"
	"github.com/bulkhead-scheduler/bulkhead/pkg/policy"
)

// Registry returns the plugins, following the cluster's PlacementPolicy.
func Registry() frameworkruntime.Registry {
	return registry(placement.Watch)
}

// StaticRegistry returns the plugins under a fixed policy, which may be nil, for simulations. Namespaces,
// DaemonSets, PriorityClasses and RuntimeClasses come from the stores of the handle's informers.
func StaticRegistry(p *policy.Policy) frameworkruntime.Registry {
	return registry(func(context.Context, fwk.Handle) (placement.Source, error) {
		return func() (*policy.Policy, error) { return p, nil }, nil
	})
}

func registry(source func(context.Context, fwk.Handle) (placement.Source, error)) frameworkruntime.Registry {
	all := &profiles{source: source, byHandle: map[fwk.Handle]*shared{}}
	return frameworkruntime.Registry{
		nodegroup.Name: all.factory(func(_ context.Context, args runtime.Object, h fwk.Handle, s *shared) (fwk.Plugin, error) {
			return nodegroup.New(h, s.resolver), noArgs(args)
		}),
		grouptopologyspread.Name: all.factory(func(ctx context.Context, args runtime.Object, h fwk.Handle, s *shared) (fwk.Plugin, error) {
			return s.spreader(grouptopologyspread.New(ctx, args, h, s.resolver, s.index))
		}),
		grouppodaffinity.Name: all.factory(func(ctx context.Context, args runtime.Object, h fwk.Handle, s *shared) (fwk.Plugin, error) {
			return s.spreader(grouppodaffinity.New(ctx, args, h, s.resolver, s.index))
		}),
		nodeusage.Name: all.factory(func(ctx context.Context, args runtime.Object, h fwk.Handle, s *shared) (fwk.Plugin, error) {
			reader, err := all.usageReader(ctx, h, s.policies)
			if err != nil {
				return nil, err
			}
			return nodeusage.New(s.resolver, reader.Current, func() []fwk.ScorePlugin { return s.spreaders }), noArgs(args)
		}),
		agentsfirst.Name: all.factory(func(ctx context.Context, args runtime.Object, h fwk.Handle, s *shared) (fwk.Plugin, error) {
			if err := noArgs(args); err != nil {
				return nil, err
			}
			return agentsfirst.New(ctx, h, s.policies, s.resolver)
		}),
		agentroom.Name: func(ctx context.Context, args runtime.Object, h fwk.Handle) (fwk.Plugin, error) {
			if err := noArgs(args); err != nil {
				return nil, err
			}
			return agentroom.New(ctx, h)
		},
	}
}

func noArgs(args runtime.Object) error {
	unknown, ok := args.(*runtime.Unknown)
	if !ok || len(unknown.Raw) == 0 {
		return nil
	}
	if fields, err := sigsjson.UnmarshalStrict(unknown.Raw, &runtime.TypeMeta{}); err != nil || len(fields) > 0 {
		return fmt.Errorf("pluginConfig args: this plugin takes none, but got %s", unknown.Raw)
	}
	return nil
}

// shared is what the plugins of one profile have in common.
type shared struct {
	policies placement.Source
	resolver *placement.Resolver
	index    *podindex.Index
	// spreaders is complete once the profile is.
	spreaders []fwk.ScorePlugin
}

func (s *shared) spreader(plugin fwk.ScorePlugin, err error) (fwk.Plugin, error) {
	s.spreaders = append(s.spreaders, plugin)
	return plugin, err
}

type profiles struct {
	source func(context.Context, fwk.Handle) (placement.Source, error)

	mu       sync.Mutex
	byHandle map[fwk.Handle]*shared
	reader   *usage.Reader
}

// usageReader is one for all profiles.
func (p *profiles) usageReader(ctx context.Context, handle fwk.Handle, policies placement.Source) (_ *usage.Reader, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.reader == nil {
		p.reader, err = nodeusage.Watch(ctx, handle, policies)
	}
	return p.reader, err
}

func (p *profiles) factory(build func(context.Context, runtime.Object, fwk.Handle, *shared) (fwk.Plugin, error)) frameworkruntime.PluginFactory {
	return func(ctx context.Context, args runtime.Object, handle fwk.Handle) (fwk.Plugin, error) {
		s, err := p.shared(ctx, handle)
		if err != nil {
			return nil, err
		}
		return build(ctx, args, handle, s)
	}
}

func (p *profiles) shared(ctx context.Context, handle fwk.Handle) (*shared, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if s, ok := p.byHandle[handle]; ok {
		return s, nil
	}
	source, err := p.source(ctx, handle)
	if err != nil {
		return nil, err
	}
	resolver, err := placement.NewResolver(ctx, handle, source)
	if err != nil {
		return nil, err
	}
	p.byHandle[handle] = &shared{policies: source, resolver: resolver, index: podindex.New(handle.SnapshotSharedLister())}
	return p.byHandle[handle], nil
}
