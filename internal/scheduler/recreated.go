package scheduler

import (
	"context"

	v1 "k8s.io/api/core/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/klog/v2"
	kubescheduler "k8s.io/kubernetes/pkg/scheduler"
	schedulercache "k8s.io/kubernetes/pkg/scheduler/backend/cache"
	"k8s.io/kubernetes/pkg/scheduler/backend/queue"
	"k8s.io/kubernetes/pkg/scheduler/framework"
)

// replaceRecreatedPods makes the cache and the queue take an update with a new UID as a deletion and a creation.
// An informer reports such an update if a pod was recreated under the same name while the watch was broken, as a
// StatefulSet's pod can be. Upstream then exits if the first pod was bound.
// This file can go once Kubernetes has https://github.com/kubernetes/kubernetes/pull/141255.
func replaceRecreatedPods(scheduler *kubescheduler.Scheduler) {
	scheduler.Cache = replacingCache{scheduler.Cache, scheduler}
	scheduler.SchedulingQueue = replacingQueue{scheduler.SchedulingQueue, scheduler}
}

// replacingCache gets the updates of pods that were bound.
type replacingCache struct {
	schedulercache.Cache
	scheduler *kubescheduler.Scheduler
}

func (c replacingCache) UpdatePod(logger klog.Logger, before, after *v1.Pod) error {
	if before.UID == after.UID {
		return c.Cache.UpdatePod(logger, before, after)
	}
	replace(klog.NewContext(context.Background(), logger), c.scheduler, before, after)
	return nil
}

// replacingQueue gets the updates of pods that were pending.
type replacingQueue struct {
	queue.SchedulingQueue
	scheduler *kubescheduler.Scheduler
}

func (q replacingQueue) Update(ctx context.Context, before, after *v1.Pod) {
	if before.UID == after.UID {
		q.SchedulingQueue.Update(ctx, before, after)
		return
	}
	replace(ctx, q.scheduler, before, after)
}

func replace(ctx context.Context, scheduler *kubescheduler.Scheduler, deleted, created *v1.Pod) {
	logger, cache, pending := klog.FromContext(ctx), scheduler.Cache, scheduler.SchedulingQueue
	pending.Delete(logger, deleted)
	// The cache's copy names the node even if the informer never saw the binding.
	if cached, err := cache.GetPod(deleted); err == nil {
		if err := cache.RemovePod(logger, cached); err != nil {
			utilruntime.HandleErrorWithContext(ctx, err, "Could not remove a deleted pod from the cache", "pod", klog.KObj(deleted))
		}
		defer pending.MoveAllToActiveOrBackoffQueue(logger, framework.EventAssignedPodDelete, cached, nil, nil)
	}
	switch {
	case created.Spec.NodeName != "":
		if err := cache.AddPod(logger, created); err != nil {
			utilruntime.HandleErrorWithContext(ctx, err, "Could not add a recreated pod to the cache", "pod", klog.KObj(created))
		}
		pending.MoveAllToActiveOrBackoffQueue(logger, framework.EventAssignedPodAdd, nil, created, nil)
	case scheduler.Profiles.HandlesSchedulerName(created.Spec.SchedulerName):
		pending.Add(ctx, created)
	}
}
