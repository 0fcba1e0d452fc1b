package cluster

import (
	"cmp"
	"maps"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/informers"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/bulkhead-scheduler/bulkhead/pkg/policy"
)

// Informers follow what a snapshot has, but for the policy, the lease and webhooks. Start them through the factory.
type Informers struct {
	informers.SharedInformerFactory

	all         []cache.SharedIndexInformer
	cannotStamp bool
}

// NewInformers asks the API server only what it serves.
func NewInformers(client kubernetes.Interface) *Informers {
	f := informers.NewSharedInformerFactoryWithOptions(client, 0, informers.WithTransform(func(object any) (any, error) {
		if typed, ok := object.(runtime.Object); ok {
			shrink(typed)
		}
		return object, nil
	}))
	pods := f.InformerFor(&v1.Pod{}, func(client kubernetes.Interface, _ time.Duration) cache.SharedIndexInformer {
		return coreinformers.NewFilteredPodInformer(client, v1.NamespaceAll, 0, cache.Indexers{}, func(options *metav1.ListOptions) { options.FieldSelector = unfinished })
	})
	core, apps, storage := f.Core().V1(), f.Apps().V1(), f.Storage().V1()
	return &Informers{SharedInformerFactory: f, cannotStamp: cannotStamp(client.Discovery()), all: []cache.SharedIndexInformer{
		pods, core.Namespaces().Informer(), core.Nodes().Informer(), core.PersistentVolumeClaims().Informer(), core.PersistentVolumes().Informer(),
		apps.DaemonSets().Informer(), apps.Deployments().Informer(), apps.ReplicaSets().Informer(), apps.StatefulSets().Informer(),
		f.Policy().V1().PodDisruptionBudgets().Informer(), f.Scheduling().V1().PriorityClasses().Informer(), f.Node().V1().RuntimeClasses().Informer(),
		storage.StorageClasses().Informer(), storage.CSIDrivers().Informer(), storage.CSINodes().Informer(),
		storage.CSIStorageCapacities().Informer(), storage.VolumeAttachments().Informer(),
	}}
}

// OnChange calls react whenever something changes that a judgement may depend on. Heartbeats and restarts of containers do not.
func (i *Informers) OnChange(react func()) error {
	for _, informer := range i.all {
		if _, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
			AddFunc:    func(any) { react() },
			DeleteFunc: func(any) { react() },
			UpdateFunc: func(before, after any) {
				if matters(before, after) {
					react()
				}
			},
		}); err != nil {
			return err
		}
	}
	return nil
}

func matters(before, after any) bool {
	switch a := after.(type) {
	case *v1.Pod:
		b := before.(*v1.Pod)
		return a.Generation != b.Generation || a.Spec.NodeName != b.Spec.NodeName || podutil.IsPodReady(a) != podutil.IsPodReady(b) ||
			(LastVerdict(a) == "") != (LastVerdict(b) == "") || a.Status.NominatedNodeName != b.Status.NominatedNodeName || !sameMetadata(&a.ObjectMeta, &b.ObjectMeta)
	case *v1.Node:
		b := before.(*v1.Node)
		return !maps.Equal(a.Labels, b.Labels) || !equality.Semantic.DeepEqual(a.Spec, b.Spec) || !equality.Semantic.DeepEqual(a.Status.Allocatable, b.Status.Allocatable)
	case *storagev1.CSIStorageCapacity:
		return false // only a volume that is yet to be made depends on it
	}
	return true
}

func sameMetadata(a, b *metav1.ObjectMeta) bool {
	return a.UID == b.UID && a.DeletionTimestamp.Equal(b.DeletionTimestamp) && maps.Equal(a.Labels, b.Labels) && maps.Equal(a.Annotations, b.Annotations) &&
		equality.Semantic.DeepEqual(a.OwnerReferences, b.OwnerReferences)
}

// Snapshot returns what the informers hold now. It shares their objects.
func (i *Informers) Snapshot(p *policy.Policy, now time.Time) *Snapshot {
	s := &Snapshot{Now: now, Policy: p, Pinned: sets.New[types.UID](), CannotStamp: i.cannotStamp}
	for _, informer := range i.all {
		objects := informer.GetStore().List()
		slices.SortFunc(objects, func(a, b any) int {
			x, y := a.(metav1.Object), b.(metav1.Object)
			return cmp.Or(cmp.Compare(x.GetNamespace(), y.GetNamespace()), cmp.Compare(x.GetName(), y.GetName()))
		})
		for _, object := range objects {
			s.add(object.(runtime.Object))
		}
	}
	return s.Index()
}

// Pods returns those that they hold now.
func (i *Informers) Pods() []*v1.Pod {
	pods, _ := i.Core().V1().Pods().Lister().List(labels.Everything()) // a store has no errors
	return pods
}
