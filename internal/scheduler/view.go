package scheduler

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/pager"
	"k8s.io/klog/v2"
	kubescheduler "k8s.io/kubernetes/pkg/scheduler"
	"k8s.io/kubernetes/pkg/scheduler/apis/config"
	schedulercache "k8s.io/kubernetes/pkg/scheduler/backend/cache"

	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
	"github.com/bulkhead-scheduler/bulkhead/pkg/plugins/names"
)

const (
	// podsTakingRoom selects the pods that the scheduler's cache holds.
	podsTakingRoom = "spec.nodeName!=,status.phase!=Succeeded,status.phase!=Failed"
	pageSize       = 5000
	// catchUpLimit is far more than an informer needs to list the largest cluster again.
	catchUpLimit = 5 * time.Minute
)

var errStuck = errors.New("the scheduler's view does not catch up with the API server")

// A view is what the scheduler believes of one resource.
type view struct {
	resource      schema.GroupVersionResource
	fieldSelector string
	objects       func() []metav1.Object
}

// viewsOf returns the views by which a pod could be put on a full node or in the wrong group. Pods and nodes are
// taken from the scheduler's cache, which cycles read, and which is a step behind their informers.
func viewsOf(factory informers.SharedInformerFactory, scheduler *kubescheduler.Scheduler) []view {
	views := []view{
		{resource: v1.SchemeGroupVersion.WithResource("pods"), fieldSelector: podsTakingRoom, objects: podsIn(scheduler.Cache)},
		{resource: v1.SchemeGroupVersion.WithResource("nodes"), objects: nodesIn(scheduler.Cache)},
	}
	for _, profile := range scheduler.Profiles {
		if slices.ContainsFunc(profile.ListPlugins().Filter.Enabled, func(p config.Plugin) bool { return p.Name == names.NodeGroup }) {
			// NodeGroup has registered both informers.
			return append(views,
				view{resource: v1.SchemeGroupVersion.WithResource("namespaces"), objects: storedIn(factory.Core().V1().Namespaces().Informer().GetStore())},
				view{resource: v1alpha1.Resource, objects: storedIn(factory.InformerFor(&v1alpha1.PlacementPolicy{}, nil).GetStore())})
		}
	}
	return views
}

func storedIn(store cache.Store) func() []metav1.Object {
	return func() (objects []metav1.Object) {
		for _, object := range store.List() {
			objects = append(objects, object.(metav1.Object))
		}
		return objects
	}
}

func nodesIn(scheduling schedulercache.Cache) func() []metav1.Object {
	return func() (nodes []metav1.Object) {
		for _, info := range scheduling.Dump().Nodes {
			if info.Node() != nil { // a deleted node's entry stays while it has pods
				nodes = append(nodes, info.Node())
			}
		}
		return nodes
	}
}

// podsIn leaves out assumed pods, which may wait minutes for a volume before they are bound.
func podsIn(scheduling schedulercache.Cache) func() []metav1.Object {
	return func() (pods []metav1.Object) {
		dump := scheduling.Dump()
		for _, node := range dump.Nodes {
			for _, info := range node.GetPods() {
				if pod := info.GetPod(); !dump.AssumedPods.Has(string(pod.UID)) {
					pods = append(pods, pod)
				}
			}
		}
		return pods
	}
}

// catchUp returns once the view holds nothing older than the call. Resource versions alone cannot show that: a
// quiet watch reports its progress only once a minute. A busy cluster never matches the view whole, so it is
// enough that each object has matched once.
func (v view) catchUp(ctx context.Context, client metadata.Interface) error {
	behind, err := v.behind(ctx, client)
	delay := wait.Backoff{Duration: 100 * time.Millisecond, Factor: 2, Steps: math.MaxInt, Cap: 5 * time.Second}
	for start := time.Now(); err == nil && len(behind) > 0; {
		if time.Since(start) > catchUpLimit {
			return fmt.Errorf("%w: %d %s still differ after %v", errStuck, len(behind), v.resource.GroupResource(), catchUpLimit)
		}
		klog.FromContext(ctx).Info("Waiting for a watch to catch up", "resource", v.resource.GroupResource().String(), "objects", len(behind))
		time.Sleep(delay.Step())
		var still sets.Set[types.UID]
		still, err = v.behind(ctx, client)
		behind = behind.Intersection(still)
	}
	if apierrors.IsNotFound(err) {
		return nil // a deleted CRD leaves nothing to compare
	}
	return err
}

// behind returns the objects whose creation, last change or deletion the view lacks.
func (v view) behind(ctx context.Context, client metadata.Interface) (sets.Set[types.UID], error) {
	unmatched, listVersion, err := v.list(ctx, client)
	if err != nil {
		return nil, err
	}
	behind := sets.New[types.UID]()
	for _, object := range v.objects() {
		uid, version := object.GetUID(), object.GetResourceVersion()
		if stored, listed := unmatched[uid]; listed && !older(version, stored) {
			delete(unmatched, uid)
		} else if !older(listVersion, version) {
			behind.Insert(uid)
		}
	}
	return behind.Union(sets.KeySet(unmatched)), nil
}

// list returns the version of each object, by a consistent read.
func (v view) list(ctx context.Context, client metadata.Interface) (versions map[types.UID]string, listVersion string, err error) {
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		page, err := client.Resource(v.resource).List(ctx, options)
		if err == nil {
			listVersion = page.ResourceVersion
		}
		return page, err
	})
	versions = map[types.UID]string{}
	err = pages.EachListItem(ctx, metav1.ListOptions{FieldSelector: v.fieldSelector, Limit: pageSize}, func(item runtime.Object) error {
		object := item.(metav1.Object)
		versions[object.GetUID()] = object.GetResourceVersion()
		return nil
	})
	return versions, listVersion, err
}

func older(version, than string) bool {
	order, err := resourceversion.CompareResourceVersion(version, than)
	return err == nil && order < 0
}
