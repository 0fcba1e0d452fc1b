package cluster

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/go-logr/logr"
	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/events"
	"k8s.io/klog/v2"
	"k8s.io/kubernetes/pkg/scheduler"
	"k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/apis/config/latest"
	schedulercache "k8s.io/kubernetes/pkg/scheduler/backend/cache"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"

	"github.com/bulkhead-scheduler/bulkhead/internal/usage"
	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
	"github.com/bulkhead-scheduler/bulkhead/pkg/plugins"
	"github.com/bulkhead-scheduler/bulkhead/pkg/plugins/agentroom"
	"github.com/bulkhead-scheduler/bulkhead/pkg/policy"
)

// Profile is a set of plugins to judge by.
type Profile string

// The profiles.
const (
	Bulkhead Profile = v1alpha1.SchedulerName
	Stock    Profile = v1.DefaultSchedulerName
	// NodeLocal leaves out spread and pod affinity, whose cost grows with the cluster. Nor does it know groups,
	// so ask it about the right nodes only.
	NodeLocal Profile = "node-local"
)

// Simulator is a scheduler that is never started and has no API server. It is not safe for concurrent use.
//
// It keeps the first error for Err, and after one finds that nothing fits. So no result counts until Err is checked.
type Simulator struct {
	// Usage is at first the snapshot's.
	Usage *usage.Readings

	ctx       context.Context
	logger    klog.Logger
	snapshot  *Snapshot
	scheduler *scheduler.Scheduler
	view      *schedulercache.Snapshot
	agents    agentroom.Agents
	// nodes are those of each group at present, and under nil the exempt ones.
	nodes  map[*policy.Group][]*v1.Node
	undo   []func()
	madeUp int
	// shrunk says that the cache has lost a node since the view was last refreshed.
	shrunk bool
	err    error
}

// ProfileOf returns that of the scheduler that the pod names. Any third one is taken to be like default-scheduler.
func ProfileOf(pod *v1.Pod) Profile {
	if pod.Spec.SchedulerName == v1alpha1.SchedulerName {
		return Bulkhead
	}
	return Stock
}

// NewSimulator returns a simulator that works until ctx ends.
func NewSimulator(ctx context.Context, snapshot *Snapshot) (*Simulator, error) {
	all, err := profiles()
	if err != nil {
		return nil, err
	}
	ctx = klog.NewContext(ctx, logr.Discard()) // a scheduler's log is not for the plugin's users
	s := &Simulator{Usage: snapshot.Usage, ctx: ctx, logger: klog.FromContext(ctx), snapshot: snapshot, view: schedulercache.NewEmptySnapshot()}
	nowhere := kubernetes.New(nil)
	factory := informers.NewSharedInformerFactory(nowhere, 0)
	s.scheduler, err = scheduler.New(ctx, nowhere, factory, nil,
		func(string) events.EventRecorderLogger { return &events.FakeRecorder{} },
		scheduler.WithProfiles(all...),
		scheduler.WithParallelism(1),
		scheduler.WithFrameworkOutOfTreeRegistry(plugins.StaticRegistry(snapshot.Policy)),
		scheduler.WithNodeInfoSnapshot(s.view))
	if err != nil {
		return nil, fmt.Errorf("building the scheduler: %w", err)
	}
	fill(s, factory, snapshot.Namespaces)
	fill(s, factory, snapshot.DaemonSets)
	fill(s, factory, snapshot.Others)
	fill(s, factory, slices.DeleteFunc(slices.Clone(snapshot.Pods), func(pod *v1.Pod) bool { return pod.Spec.NodeName != "" && !policy.IsAgent(pod) }))
	fill(s, factory, spreadOwners(snapshot))
	s.agents, err = agentroom.NewLister(factory).List()
	s.check(err)
	s.nodes = maps.Clone(snapshot.nodesOf)
	for _, node := range snapshot.Nodes {
		s.scheduler.Cache.AddNode(s.logger, node)
		for _, pod := range snapshot.PodsOn(node.Name) {
			s.check(s.scheduler.Cache.AddPod(s.logger, pod))
		}
	}
	for _, pod := range snapshot.PodsOn("") {
		if pod.Status.NominatedNodeName != "" {
			s.scheduler.SchedulingQueue.Add(ctx, pod) // the queue is where Filter finds nominated pods
		}
	}
	return s, s.err
}

// spreadOwners have the selectors of the default spread, which a pod without constraints gets.
func spreadOwners(snapshot *Snapshot) []runtime.Object {
	var owners []runtime.Object
	for _, object := range snapshot.Controllers {
		switch o := object.(type) {
		case *appsv1.Deployment:
			owners = append(owners, nextReplicaSet(o))
		case *appsv1.ReplicaSet:
			owners = append(owners, o)
		case *appsv1.StatefulSet:
			owners = append(owners, o)
		}
	}
	return owners
}

func profiles() ([]config.KubeSchedulerProfile, error) {
	defaults, err := latest.Default()
	if err != nil {
		return nil, err
	}
	ours, err := plugins.DefaultProfile()
	if err != nil {
		return nil, err
	}
	stock := defaults.Profiles[0]
	// Its view of devices is fed by running informers only, so here it would find no claim.
	without(&stock, names.DynamicResources)
	without(&ours, names.DynamicResources)
	local := *stock.DeepCopy()
	local.SchedulerName = string(NodeLocal)
	without(&local, names.PodTopologySpread, names.InterPodAffinity)
	local.Plugins.MultiPoint.Enabled = append(local.Plugins.MultiPoint.Enabled, config.Plugin{Name: agentroom.Name})
	return []config.KubeSchedulerProfile{ours, stock, local}, nil
}

func without(profile *config.KubeSchedulerProfile, plugins ...string) {
	enabled := &profile.Plugins.MultiPoint.Enabled
	*enabled = slices.DeleteFunc(*enabled, func(p config.Plugin) bool { return slices.Contains(plugins, p.Name) })
}

// fill puts objects where the plugins' listers look. The informers never run.
func fill[T runtime.Object](s *Simulator, factory informers.SharedInformerFactory, objects []T) {
	for _, object := range objects {
		informer := informerFor(factory, object)
		if informer == nil {
			s.check(fmt.Errorf("no plugin reads a %T", object))
			return
		}
		s.check(informer.GetIndexer().Add(object))
	}
}

func informerFor(factory informers.SharedInformerFactory, object runtime.Object) cache.SharedIndexInformer {
	core, storage := factory.Core().V1(), factory.Storage().V1()
	switch object.(type) {
	case *v1.Namespace:
		return core.Namespaces().Informer()
	case *v1.Pod:
		return core.Pods().Informer()
	case *v1.PersistentVolumeClaim:
		return core.PersistentVolumeClaims().Informer()
	case *v1.PersistentVolume:
		return core.PersistentVolumes().Informer()
	case *appsv1.DaemonSet:
		return factory.Apps().V1().DaemonSets().Informer()
	case *appsv1.ReplicaSet:
		return factory.Apps().V1().ReplicaSets().Informer()
	case *appsv1.StatefulSet:
		return factory.Apps().V1().StatefulSets().Informer()
	case *schedulingv1.PriorityClass:
		return factory.Scheduling().V1().PriorityClasses().Informer()
	case *nodev1.RuntimeClass:
		return factory.Node().V1().RuntimeClasses().Informer()
	case *storagev1.StorageClass:
		return storage.StorageClasses().Informer()
	case *storagev1.CSIDriver:
		return storage.CSIDrivers().Informer()
	case *storagev1.CSINode:
		return storage.CSINodes().Informer()
	case *storagev1.CSIStorageCapacity:
		return storage.CSIStorageCapacities().Informer()
	case *storagev1.VolumeAttachment:
		return storage.VolumeAttachments().Informer()
	default:
		return nil
	}
}

// Err returns the first error since NewSimulator.
func (s *Simulator) Err() error {
	s.check(s.ctx.Err())
	return s.err
}

func (s *Simulator) check(err error) {
	if s.err == nil {
		s.err = err
	}
}
