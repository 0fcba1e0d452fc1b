// Package wrapper runs an in-tree plugin on a pod's group rules, and on only the pods that can matter.
// The in-tree plugin keeps the semantics and the messages; the wrapper chooses what it is shown.
package wrapper

import (
	"context"
	"fmt"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilfeature "k8s.io/apiserver/pkg/util/feature"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/feature"
	frameworkruntime "k8s.io/kubernetes/pkg/scheduler/framework/runtime"

	"github.com/bulkhead-scheduler/bulkhead/pkg/plugins/placement"
	"github.com/bulkhead-scheduler/bulkhead/pkg/plugins/podindex"
)

// Hooks are the extension points that the wrapped plugins, and so the wrappers, implement.
type Hooks interface {
	fwk.PreFilterPlugin
	fwk.PreFilterExtensions
	fwk.FilterPlugin
	fwk.PreScorePlugin
	fwk.ScorePlugin
	fwk.ScoreExtensions
	fwk.EnqueueExtensions
	fwk.SignPlugin
}

// Narrow selects at least the pods and nodes that can matter to a pod. It returns false for a pod that it does
// not understand, and then the in-tree plugin sees everything.
type Narrow func(s *podindex.Selection, pod *v1.Pod) bool

// Config is what differs between the wrappers.
type Config struct {
	Name string
	New  frameworkruntime.PluginFactoryWithFts[fwk.Plugin]
	Args runtime.Object
	// HostnameFastPath turns InterPodAffinityHostnameFastPath on for this plugin, whatever the feature gate says.
	HostnameFastPath bool

	ForFilter, ForScore Narrow
}

// Plugin is a wrapped in-tree plugin.
type Plugin struct {
	config   Config
	inTree   Hooks
	handle   fwk.Handle
	lister   *lister
	resolver *placement.Resolver
	index    *podindex.Index
}

// Features returns the feature gates as the in-tree plugins get them.
func Features() feature.Features {
	return feature.NewSchedulerFeaturesFromGates(utilfeature.DefaultFeatureGate)
}

// New builds the in-tree plugin on a handle whose lister the wrapper controls.
func New(ctx context.Context, config Config, handle fwk.Handle, resolver *placement.Resolver, index *podindex.Index) (*Plugin, error) {
	narrowed := &lister{SharedLister: handle.SnapshotSharedLister()}
	features := Features()
	if config.HostnameFastPath {
		features.EnableInterPodAffinityHostnameFastPath = true
	}
	built, err := config.New(ctx, config.Args, &narrowedHandle{Handle: handle, lister: narrowed}, features)
	if err != nil {
		return nil, err
	}
	inTree, ok := built.(Hooks)
	if !ok {
		return nil, fmt.Errorf("%s lacks an extension point that %s wraps", built.Name(), config.Name)
	}
	return &Plugin{config: config, inTree: inTree, handle: handle, lister: narrowed, resolver: resolver, index: index}, nil
}

// Name implements fwk.Plugin.
func (pl *Plugin) Name() string {
	return pl.config.Name
}

// show narrows the in-tree plugin's lister until the next call, and returns the pod to pass to it.
func (pl *Plugin) show(state fwk.CycleState, pod *v1.Pod, narrow Narrow) (*v1.Pod, *fwk.Status) {
	p, status := pl.resolver.For(state, pod)
	if !status.IsSuccess() {
		return nil, status
	}
	selection, err := pl.index.Select(state)
	if err != nil {
		return nil, fwk.AsStatus(err)
	}
	pl.lister.selection = nil
	if selection != nil && narrow(selection, p.Rules) {
		pl.lister.selection = selection
	}
	return p.Rules, nil
}

// rules returns the pod that the in-tree plugin was given in PreFilter or PreScore.
func (pl *Plugin) rules(state fwk.CycleState, pod *v1.Pod) *v1.Pod {
	if p, status := pl.resolver.For(state, pod); status.IsSuccess() {
		return p.Rules
	}
	return pod // neither has run, which the in-tree plugin reports
}

// PreFilter implements fwk.PreFilterPlugin.
func (pl *Plugin) PreFilter(ctx context.Context, state fwk.CycleState, pod *v1.Pod, nodes []fwk.NodeInfo) (*fwk.PreFilterResult, *fwk.Status) {
	rules, status := pl.show(state, pod, pl.config.ForFilter)
	if !status.IsSuccess() {
		return nil, status
	}
	if pl.lister.selection != nil {
		nodes = pl.lister.selection.Nodes()
	}
	return pl.inTree.PreFilter(ctx, state, rules, nodes)
}

// PreFilterExtensions implements fwk.PreFilterPlugin.
func (pl *Plugin) PreFilterExtensions() fwk.PreFilterExtensions {
	return pl
}

// AddPod implements fwk.PreFilterExtensions.
func (pl *Plugin) AddPod(ctx context.Context, state fwk.CycleState, pod *v1.Pod, added fwk.PodInfo, node fwk.NodeInfo) *fwk.Status {
	return pl.inTree.AddPod(ctx, state, pl.rules(state, pod), added, node)
}

// RemovePod implements fwk.PreFilterExtensions.
func (pl *Plugin) RemovePod(ctx context.Context, state fwk.CycleState, pod *v1.Pod, removed fwk.PodInfo, node fwk.NodeInfo) *fwk.Status {
	return pl.inTree.RemovePod(ctx, state, pl.rules(state, pod), removed, node)
}

// Filter implements fwk.FilterPlugin.
func (pl *Plugin) Filter(ctx context.Context, state fwk.CycleState, pod *v1.Pod, node fwk.NodeInfo) *fwk.Status {
	return pl.inTree.Filter(ctx, state, pl.rules(state, pod), node)
}

// PreScore implements fwk.PreScorePlugin.
func (pl *Plugin) PreScore(ctx context.Context, state fwk.CycleState, pod *v1.Pod, candidates []fwk.NodeInfo) *fwk.Status {
	rules, status := pl.show(state, pod, pl.config.ForScore)
	if !status.IsSuccess() {
		return status
	}
	return pl.inTree.PreScore(ctx, state, rules, candidates)
}

// Score implements fwk.ScorePlugin.
func (pl *Plugin) Score(ctx context.Context, state fwk.CycleState, pod *v1.Pod, node fwk.NodeInfo) (int64, *fwk.Status) {
	return pl.inTree.Score(ctx, state, pl.rules(state, pod), node)
}

// ScoreExtensions implements fwk.ScorePlugin.
func (pl *Plugin) ScoreExtensions() fwk.ScoreExtensions {
	return pl
}

// NormalizeScore implements fwk.ScoreExtensions.
func (pl *Plugin) NormalizeScore(ctx context.Context, state fwk.CycleState, pod *v1.Pod, scores fwk.NodeScoreList) *fwk.Status {
	return pl.inTree.NormalizeScore(ctx, state, pl.rules(state, pod), scores)
}

// SignPod passes the pod as it is: NodeGroup declines for any pod that has group rules.
func (pl *Plugin) SignPod(ctx context.Context, pod *v1.Pod) ([]fwk.SignFragment, *fwk.Status) {
	return pl.inTree.SignPod(ctx, pod)
}
