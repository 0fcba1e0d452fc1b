package cluster

import (
	"cmp"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/informers"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"

	"github.com/bulkhead-scheduler/bulkhead/pkg/policy"
)

// Informers follow what a snapshot has, but for the policy, the lease and webhooks. Start them through the factory.
type Informers struct {
	informers.SharedInformerFactory
	// All are the factory's informers.
	All []cache.SharedIndexInformer

	cannotStamp bool
}

// NewInformers asks the API server only what it serves.
func NewInformers(client kubernetes.Interface) *Informers {
	f := informers.NewSharedInformerFactoryWithOptions(client, 0, informers.WithTransform(func(object any) (any, error) {
		if typed, ok := object.(runtime.Object); ok {
			trim(typed)
		}
		return object, nil
	}))
	pods := f.InformerFor(&v1.Pod{}, func(client kubernetes.Interface, _ time.Duration) cache.SharedIndexInformer {
		return coreinformers.NewFilteredPodInformer(client, v1.NamespaceAll, 0, cache.Indexers{}, func(options *metav1.ListOptions) { options.FieldSelector = unfinished })
	})
	core, apps, storage := f.Core().V1(), f.Apps().V1(), f.Storage().V1()
	return &Informers{SharedInformerFactory: f, cannotStamp: cannotStamp(client.Discovery()), All: []cache.SharedIndexInformer{
		pods, core.Namespaces().Informer(), core.Nodes().Informer(), core.PersistentVolumeClaims().Informer(), core.PersistentVolumes().Informer(),
		apps.DaemonSets().Informer(), apps.Deployments().Informer(), apps.ReplicaSets().Informer(), apps.StatefulSets().Informer(),
		f.Policy().V1().PodDisruptionBudgets().Informer(), f.Scheduling().V1().PriorityClasses().Informer(), f.Node().V1().RuntimeClasses().Informer(),
		storage.StorageClasses().Informer(), storage.CSIDrivers().Informer(), storage.CSINodes().Informer(),
		storage.CSIStorageCapacities().Informer(), storage.VolumeAttachments().Informer(),
	}}
}

// Snapshot returns what the informers hold now. It shares their objects.
func (i *Informers) Snapshot(p *policy.Policy, now time.Time) *Snapshot {
	s := &Snapshot{Now: now, Policy: p, Pinned: sets.New[types.UID](), CannotStamp: i.cannotStamp}
	for _, informer := range i.All {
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
