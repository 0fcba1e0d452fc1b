package placement

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/tools/cache"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"

	"github.com/bulkhead-scheduler/bulkhead/pkg/plugins/internal/wake"
	"github.com/bulkhead-scheduler/bulkhead/pkg/policy"
)

const (
	retryTick = 250 * time.Millisecond
	// followUp is how soon a pod is woken if nothing more is heard of it. That includes a wake-up that the queue
	// drops, as it does while the pod's victims are being evicted.
	followUp = 2 * time.Second
	// maxWoken is how many pods one tick wakes. Waking skips back-off, so a backlog that came due at once would keep all pods
	// of lower priority waiting until each of its pods had been tried.
	maxWoken = 50
)

// RetryAt has the pod tried again at the given time, unless something wakes it sooner.
func (r *Resolver) RetryAt(pod *v1.Pod, at time.Time) {
	r.retries.put(pod, retry{at: at})
}

// RetryWider has the pod tried again, and lets that one attempt overflow without waiting for the clock or for
// preemption. Called within the failing cycle, it leaves the pod its back-off.
func (r *Resolver) RetryWider(pod *v1.Pod, failed *Placement) {
	r.retries.put(pod, retry{failedAt: failed.Home})
	r.waker.Pods([]*v1.Pod{pod})
}

// RetryIfChanged has a pod tried again if this failing cycle has judged an outdated copy of it. The queue can spend
// the wake-up for a change on the copy from before the change, and nothing would then retry the pod for five minutes.
func (r *Resolver) RetryIfChanged(pod *v1.Pod) {
	latest, err := r.retries.pods.Pods(pod.Namespace).Get(pod.Name)
	if err == nil && latest.UID == pod.UID && (latest.Generation != pod.Generation || !maps.Equal(latest.Labels, pod.Labels)) {
		r.waker.Pods([]*v1.Pod{latest})
	}
}

// RefusedBy reports whether the plugin refused a node when the pod's last attempt searched its groups in vain.
func (r *Resolver) RefusedBy(pod *v1.Pod, plugin string) bool {
	r.retries.mu.Lock()
	defer r.retries.mu.Unlock()
	return r.retries.byUID[pod.UID].refusedBy.Has(plugin)
}

// wakeForNamespaces wakes the pods to which a namespace's labels matter: its own, and those that select namespaces.
func wakeForNamespaces(namespaces cache.SharedInformer, waker *wake.Waker) error {
	relabelled := func(before, after *v1.Namespace) bool { return !maps.Equal(before.Labels, after.Labels) }
	return wake.OnChange(namespaces, relabelled, func(namespace *v1.Namespace) {
		if namespace != nil {
			waker.Pods(slices.DeleteFunc(waker.Pending(), func(pod *v1.Pod) bool {
				return pod.Namespace != namespace.Name && !policy.SelectsNamespaces(pod)
			}))
		}
	})
}

// A retry is what one attempt of a pod that may overflow leaves to the next.
type retry struct {
	pod types.NamespacedName
	// at is zero if only an event is to wake the pod.
	at time.Time
	// failedAt is set if preemption has just been tried there. Each version of the policy has its own Groups, so a
	// change starts the pod afresh.
	failedAt  *policy.Group
	refusedBy sets.Set[string]
}

// retries stands in for the retry-at-time that the scheduling queue lacks. A pod's next attempt takes its entry.
type retries struct {
	pods corelisters.PodLister

	mu    sync.Mutex
	byUID map[types.UID]retry
	// woken are the pods of the last tick that have yet to be tried.
	woken sets.Set[types.UID]
}

func newRetries(pods corelisters.PodLister) *retries {
	return &retries{pods: pods, byUID: map[types.UID]retry{}, woken: sets.New[types.UID]()}
}

func (r *retries) put(pod *v1.Pod, next retry) {
	next.pod = types.NamespacedName{Namespace: pod.Namespace, Name: pod.Name}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.byUID[pod.UID] = next
}

func (r *retries) take(pod *v1.Pod) retry {
	r.mu.Lock()
	defer r.mu.Unlock()
	next := r.byUID[pod.UID]
	delete(r.byUID, pod.UID)
	r.woken.Delete(pod.UID)
	return next
}

func (r *retries) run(ctx context.Context, waker *wake.Waker) {
	wait.UntilWithContext(ctx, func(context.Context) { waker.Pods(r.due(time.Now())) }, retryTick)
}

// due returns the pods to wake, of highest priority first, and then those that have been due longest. It also forgets the pods that wait no longer.
func (r *retries) due(now time.Time) []*v1.Pod {
	r.mu.Lock()
	defer r.mu.Unlock()
	var due []*v1.Pod
	for uid, next := range r.byUID {
		pod, err := r.pods.Pods(next.pod.Namespace).Get(next.pod.Name)
		switch {
		case err != nil || pod.UID != uid || pod.Spec.NodeName != "" || pod.DeletionTimestamp != nil:
			delete(r.byUID, uid)
		case !next.at.IsZero() && !next.at.After(now):
			due = append(due, pod)
		}
	}
	slices.SortFunc(due, func(a, b *v1.Pod) int {
		return cmp.Or(cmp.Compare(corev1helpers.PodPriority(b), corev1helpers.PodPriority(a)), r.byUID[a.UID].at.Compare(r.byUID[b.UID].at))
	})
	// A scheduler that has not got through the last tick's pods gets fewer, and so has time for other pods.
	due = due[:min(len(due), maxWoken-len(r.woken))]
	clear(r.woken)
	for _, pod := range due {
		next := r.byUID[pod.UID]
		next.at = now.Add(followUp)
		r.byUID[pod.UID] = next
		r.woken.Insert(pod.UID)
	}
	return due
}
