package plugins_test

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes/fake"
	"k8s.io/client-go/tools/events"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler"
	"k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/apis/config/latest"
	"k8s.io/kubernetes/pkg/scheduler/backend/cache"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	intree "k8s.io/kubernetes/pkg/scheduler/framework/plugins"
	intreenames "k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"
	frameworkruntime "k8s.io/kubernetes/pkg/scheduler/framework/runtime"
	"k8s.io/kubernetes/pkg/scheduler/metrics"
	"sigs.k8s.io/yaml"

	"github.com/bulkhead-scheduler/bulkhead/internal/node/nodesearch"
	"github.com/bulkhead-scheduler/bulkhead/internal/scheduler/search"
	"github.com/bulkhead-scheduler/bulkhead/pkg/plugins"
	"github.com/bulkhead-scheduler/bulkhead/pkg/policy"
)

const zoneKey = v1.LabelTopologyZone

// cluster is the scheduler's real cache and snapshot, with informer stores that tests fill directly.
type cluster struct {
	t         testing.TB
	ctx       context.Context
	logger    klog.Logger
	cache     cache.Cache
	snapshot  *cache.Snapshot
	informers informers.SharedInformerFactory
	nominated nominator
	// preempts keeps DefaultPreemption in the profiles.
	preempts bool
}

// nominator stands in for the scheduling queue.
type nominator struct {
	fwk.PodNominator
	byNode map[string][]fwk.PodInfo
	// activated has the names of the pods that have been woken.
	activated *sync.Map
}

func (n nominator) NominatedPodsForNode(name string) []fwk.PodInfo {
	return n.byNode[name]
}

func (n nominator) Activate(_ klog.Logger, pods map[string]*v1.Pod) {
	for _, pod := range pods {
		n.activated.Store(pod.Name, nil)
	}
}

func newCluster(t testing.TB) *cluster {
	metrics.Register()
	ctx := klog.NewContext(t.Context(), klog.Logger{})
	return &cluster{
		t: t, ctx: ctx, cache: cache.New(ctx, nil, false, false), snapshot: cache.NewEmptySnapshot(),
		informers: informers.NewSharedInformerFactory(fake.NewClientset(), 0),
		nominated: nominator{byNode: map[string][]fwk.PodInfo{}, activated: &sync.Map{}},
	}
}

func (c *cluster) must(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}

func (c *cluster) addNamespace(name string, labels map[string]string) {
	namespace := &v1.Namespace{}
	namespace.Name, namespace.Labels = name, labels
	c.must(c.informers.Core().V1().Namespaces().Informer().GetStore().Add(namespace))
}

func (c *cluster) addNodes(nodes ...*v1.Node) {
	for _, node := range nodes {
		c.cache.AddNode(c.logger, node)
	}
}

func (c *cluster) addPods(pods ...*v1.Pod) {
	for _, pod := range pods {
		c.must(c.cache.AddPod(c.logger, pod))
	}
}

func (c *cluster) nominate(pod *v1.Pod, node string) {
	info, err := framework.NewPodInfo(pod)
	c.must(err)
	c.nominated.byNode[node] = append(c.nominated.byNode[node], info)
}

// nodes updates the snapshot, as the start of a cycle does.
func (c *cluster) nodes() []fwk.NodeInfo {
	c.must(c.cache.UpdateSnapshot(c.logger, c.snapshot))
	nodes, err := c.snapshot.List()
	c.must(err)
	return nodes
}

func (c *cluster) bulkhead(p *policy.Policy, options ...frameworkruntime.Option) framework.Framework {
	profile, err := plugins.DefaultProfile()
	c.must(err)
	f, err := c.framework(p, profile, options...)
	c.must(err)
	return f
}

func (c *cluster) stock() framework.Framework {
	defaults, err := latest.Default()
	c.must(err)
	f, err := c.framework(nil, defaults.Profiles[0])
	c.must(err)
	return f
}

// framework leaves out the in-tree plugins that need more of a scheduler than this has.
func (c *cluster) framework(p *policy.Policy, profile config.KubeSchedulerProfile, options ...frameworkruntime.Option) (framework.Framework, error) {
	profile.Plugins.MultiPoint.Enabled = slices.DeleteFunc(profile.Plugins.MultiPoint.Enabled, func(plugin config.Plugin) bool {
		return plugin.Name == intreenames.DynamicResources || plugin.Name == intreenames.NodeVolumeLimits || plugin.Name == intreenames.DefaultPreemption && !c.preempts
	})
	registry := intree.NewInTreeRegistry()
	c.must(registry.Merge(plugins.StaticRegistry(p)))
	return frameworkruntime.NewFramework(c.ctx, registry, &profile, append([]frameworkruntime.Option{
		frameworkruntime.WithClientSet(fake.NewClientset()),
		frameworkruntime.WithInformerFactory(c.informers),
		frameworkruntime.WithSnapshotSharedLister(c.snapshot),
		frameworkruntime.WithMutableSnapshotLister(c.snapshot),
		frameworkruntime.WithPodNominator(c.nominated),
		frameworkruntime.WithPodActivator(c.nominated),
	}, options...)...)
}

// schedulers returns upstream's search and the command's own, both over this cluster's snapshot.
func (c *cluster) schedulers(percentage int32) (upstream, ours *scheduler.Scheduler) {
	client := fake.NewClientset()
	upstream, err := scheduler.New(c.ctx, client, informers.NewSharedInformerFactory(client, 0), nil, func(string) events.EventRecorderLogger { return &events.FakeRecorder{} },
		scheduler.WithNodeInfoSnapshot(c.snapshot), scheduler.WithPercentageOfNodesToScore(&percentage))
	c.must(err)
	ours = &scheduler.Scheduler{Cache: c.cache, SchedulePod: upstream.SchedulePod}
	search.Install(ours, &percentage)
	c.cache = ours.Cache
	return upstream, ours
}

// schedule returns a FitError apart, and fails on any other.
func (c *cluster) schedule(s *scheduler.Scheduler, f framework.Framework, pod *v1.Pod) (scheduler.ScheduleResult, *framework.FitError) {
	c.nodes()
	info, err := framework.NewPodInfo(pod)
	c.must(err)
	result, err := s.SchedulePod(c.ctx, f, framework.NewCycleState(), &framework.QueuedPodInfo{PodInfo: info})
	unfit, ok := errors.AsType[*framework.FitError](err)
	if !ok {
		c.must(err)
	}
	return result, unfit
}

// cycle is one pod's scheduling cycle after PreFilter.
type cycle struct {
	*cluster
	framework framework.Framework
	pod       *v1.Pod
	state     fwk.CycleState
	preFilter *fwk.Status
}

func (c *cluster) start(f framework.Framework, pod *v1.Pod, state fwk.CycleState) *cycle {
	c.nodes()
	_, status, _ := f.RunPreFilterPlugins(c.ctx, state, pod)
	if status.Code() == fwk.Error {
		c.t.Fatal(status.AsError())
	}
	return &cycle{cluster: c, framework: f, pod: pod, state: state, preFilter: status}
}

func (c *cycle) filter(node fwk.NodeInfo) *fwk.Status {
	return c.filterWithout(node, nil, 0)
}

// filterWithout filters as preemption's dry run does: it takes the victims off the node, and puts some back.
func (c *cycle) filterWithout(node fwk.NodeInfo, victims []fwk.PodInfo, reprieved int) *fwk.Status {
	if !c.preFilter.IsSuccess() {
		return c.preFilter
	}
	state := c.state
	if len(victims) > 0 {
		state, node = state.Clone(), node.Snapshot()
	}
	for _, victim := range victims {
		c.must(node.RemovePod(c.logger, victim.GetPod()))
		c.must(c.framework.RunPreFilterExtensionRemovePod(c.ctx, state, c.pod, victim, node).AsError())
	}
	for _, victim := range victims[:reprieved] {
		node.AddPodInfo(victim)
		c.must(c.framework.RunPreFilterExtensionAddPod(c.ctx, state, c.pod, victim, node).AsError())
	}
	status := c.framework.RunFilterPluginsWithNominatedPods(c.ctx, state, c.pod, node)
	if status.Code() == fwk.Error {
		c.t.Fatal(status.AsError())
	}
	return status
}

func (c *cycle) score(nodes []fwk.NodeInfo) []fwk.NodePluginScores {
	scores, err := nodesearch.Score(c.ctx, c.framework, c.state, c.pod, nodes)
	c.must(err)
	return scores
}

func compile(t testing.TB, spec string) *policy.Policy {
	t.Helper()
	object := &unstructured.Unstructured{}
	if err := yaml.Unmarshal([]byte("spec: {"+spec+"}"), &object.Object); err != nil {
		t.Fatal(err)
	}
	p, err := policy.CompileUnstructured(object)
	if err != nil {
		t.Fatal(err)
	}
	return p
}
