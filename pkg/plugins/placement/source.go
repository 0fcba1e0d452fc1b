package placement

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"

	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
	"github.com/bulkhead-scheduler/bulkhead/pkg/plugins/internal/metrics"
	"github.com/bulkhead-scheduler/bulkhead/pkg/plugins/internal/wake"
	"github.com/bulkhead-scheduler/bulkhead/pkg/policy"
)

// Source returns the policy in force: nil if there is none, and an error if it is not known or cannot be used.
type Source func() (*policy.Policy, error)

// Watch follows the cluster's policy, and wakes the profile's pending pods when it changes. Its informer joins
// the handle's, so the scheduler binds nothing until the policy has been read.
func Watch(ctx context.Context, handle fwk.Handle) (Source, error) {
	if handle.KubeConfig() == nil {
		return nil, errors.New("the scheduler has no kubeconfig with which to read the PlacementPolicy")
	}
	client, err := dynamic.NewForConfig(handle.KubeConfig())
	if err != nil {
		return nil, err
	}
	logger := klog.FromContext(ctx).WithValues("profile", handle.ProfileName())
	waker, err := wake.New(logger, handle)
	if err != nil {
		return nil, err
	}
	informer := handle.SharedInformerFactory().InformerFor(&v1alpha1.PlacementPolicy{}, func(kubernetes.Interface, time.Duration) cache.SharedIndexInformer {
		return cache.NewSharedIndexInformer(listWatch(client.Resource(v1alpha1.Resource)), &unstructured.Unstructured{}, 0, cache.Indexers{})
	})
	w := &watcher{informer: informer}
	go func() {
		if cache.WaitForCacheSync(ctx.Done(), informer.HasSynced) {
			w.log(logger, "There is no PlacementPolicy")
		}
	}()
	return w.current, wake.OnChange(informer, specChanged, func(*unstructured.Unstructured) {
		w.log(logger, "The PlacementPolicy was deleted")
		metrics.Overflows.Reset()
		waker.All()
	})
}

func specChanged(before, after *unstructured.Unstructured) bool {
	return before.GetUID() != after.GetUID() || before.GetGeneration() != after.GetGeneration()
}

// listWatch asks every second while the CRD or our permission is missing. The informer's own back-off grows
// to a minute, for which a policy applied with its CRD would be taken for no policy.
func listWatch(client dynamic.ResourceInterface) *cache.ListWatch {
	return &cache.ListWatch{
		WatchFuncWithContext: client.Watch,
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			var list runtime.Object
			logged := false
			err := wait.PollUntilContextCancel(ctx, time.Second, true, func(ctx context.Context) (done bool, err error) {
				list, err = client.List(ctx, options)
				if !apierrors.IsNotFound(err) && !apierrors.IsForbidden(err) {
					return true, err
				}
				if !logged {
					utilruntime.HandleErrorWithContext(ctx, err, "Cannot read the PlacementPolicy; waiting for its CRD and for permission to list it")
					logged = true
				}
				return false, nil
			})
			return list, err
		},
	}
}

type watcher struct {
	informer cache.SharedIndexInformer
	last     atomic.Pointer[compiled]
}

type compiled struct {
	from   *unstructured.Unstructured
	policy *policy.Policy
	err    error
}

// current reads the informer's store, not what a handler was told: the scheduler waits for stores only.
// It compiles each generation once, however often the status or the metadata is written.
func (w *watcher) current() (*policy.Policy, error) {
	stored, _, err := w.informer.GetStore().GetByKey(v1alpha1.PolicyName)
	if err != nil {
		return nil, err
	}
	object, ok := stored.(*unstructured.Unstructured)
	if !ok {
		if !w.informer.HasSynced() {
			return nil, errors.New("the PlacementPolicy has not been read yet")
		}
		return nil, nil
	}
	last := w.last.Load()
	if last == nil || specChanged(last.from, object) {
		last = &compiled{from: object}
		if last.policy, err = policy.CompileUnstructured(object); err != nil {
			last.err = fmt.Errorf("the PlacementPolicy cannot be used: %w", err)
		}
		w.last.Store(last)
	}
	return last.policy, last.err
}

func (w *watcher) log(logger klog.Logger, ifAbsent string) {
	switch p, err := w.current(); {
	case err != nil:
		logger.Error(err, "Only DaemonSet pods are placed until the PlacementPolicy is corrected")
	case p == nil:
		logger.Info(ifAbsent + "; pods are placed without groups")
	default:
		logger.Info("The PlacementPolicy is in force", "generation", p.Generation, "groups", groupNames(p.Groups()))
	}
}

func groupNames(groups []*policy.Group) []string {
	names := make([]string, len(groups))
	for i, group := range groups {
		names[i] = group.Name
	}
	return names
}
