// Package wake retries pending pods after changes that the scheduling queue cannot be told about safely.
//
// A queueing hint on a policy, namespace or DaemonSet would run from a handler that races with the plugin's
// own reading of that object, and a pod that lost the race would wait five minutes. So plugins first publish
// the change, and then wake the pods themselves.
package wake

import (
	"fmt"

	v1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
)

const pendingIndex = "bulkhead.dev/pending"

// Waker finds and wakes the pending pods of one profile.
type Waker struct {
	handle fwk.Handle
	logger klog.Logger
	pods   cache.Indexer
}

// New must be called before the handle's informers start. Nothing may be woken until they have.
func New(logger klog.Logger, handle fwk.Handle) (*Waker, error) {
	informer := handle.SharedInformerFactory().Core().V1().Pods().Informer()
	if _, ok := informer.GetIndexer().GetIndexers()[pendingIndex]; !ok {
		if err := informer.AddIndexers(cache.Indexers{pendingIndex: schedulerIfPending}); err != nil {
			return nil, fmt.Errorf("indexing pending pods: %w", err)
		}
	}
	return &Waker{handle: handle, logger: logger, pods: informer.GetIndexer()}, nil
}

func schedulerIfPending(object any) ([]string, error) {
	if pod, ok := object.(*v1.Pod); ok && pod.Spec.NodeName == "" {
		return []string{pod.Spec.SchedulerName}, nil
	}
	return nil, nil
}

// Pending returns the profile's pods that have no node.
func (w *Waker) Pending() []*v1.Pod {
	objects, _ := w.pods.ByIndex(pendingIndex, w.handle.ProfileName()) // fails only without the index
	pods := make([]*v1.Pod, 0, len(objects))
	for _, object := range objects {
		if pod, ok := object.(*v1.Pod); ok {
			pods = append(pods, pod)
		}
	}
	return pods
}

// All wakes every pending pod.
func (w *Waker) All() {
	w.Pods(w.Pending())
}

// Pods wakes the pods. One that is in its scheduling cycle is retried if that cycle fails.
func (w *Waker) Pods(pods []*v1.Pod) {
	if len(pods) == 0 {
		return
	}
	byUID := make(map[string]*v1.Pod, len(pods))
	for _, pod := range pods {
		byUID[string(pod.UID)] = pod
	}
	w.handle.Activate(w.logger, byUID)
}

// OnChange calls react when one of the informer's objects is added, deleted, or updated in a way that matters.
// By then the informer's store holds the change. The object is nil for a deletion that was not seen in full.
// The initial list is no change: no pod is tried before it is in.
func OnChange[T any](informer cache.SharedInformer, matters func(before, after *T) bool, react func(*T)) error {
	as := func(object any) *T {
		typed, _ := object.(*T)
		return typed
	}
	_, err := informer.AddEventHandler(cache.ResourceEventHandlerDetailedFuncs{
		AddFunc: func(object any, initial bool) {
			if !initial {
				react(as(object))
			}
		},
		DeleteFunc: func(object any) { react(as(object)) },
		UpdateFunc: func(before, after any) {
			if matters(as(before), as(after)) {
				react(as(after))
			}
		},
	})
	return err
}
