package placement

import (
	"context"
	"sync"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	corelisters "k8s.io/client-go/listers/core/v1"
	fwk "k8s.io/kube-scheduler/framework"

	"github.com/bulkhead-scheduler/bulkhead/pkg/plugins/internal/wake"
	"github.com/bulkhead-scheduler/bulkhead/pkg/policy"
)

const (
	retryTick = 100 * time.Millisecond
	// wakesPerRetry is more than one because a wake-up that meets the end of a cycle leaves the pod in back-off.
	// It is bounded because a cycle in a cluster without nodes calls no plugin, and so never takes its retry.
	wakesPerRetry = 3
	// sweepEvery is how often pods that have gone are forgotten before their retry is due.
	sweepEvery = 5 * time.Second

	overflowKey fwk.StateKey = "bulkhead.dev/overflow"
)

// RetryAt has the pod tried again at home, at the given time unless something wakes it sooner.
func (r *Resolver) RetryAt(pod *v1.Pod, at time.Time) {
	r.retries.put(pod, retry{at: at})
}

// RetryWider has the pod tried again at once, with one more overflow group open than in the attempt that failed.
// That holds for one attempt: the one after it starts at home.
func (r *Resolver) RetryWider(pod *v1.Pod, failed *Placement) {
	r.retries.put(pod, retry{home: failed.Home, open: len(failed.Open)})
}

// OpenOverflow makes a simulated cycle judge its pod with the first n overflow groups open. Call it before PreFilter.
func OpenOverflow(state fwk.CycleState, n int) {
	state.Write(overflowKey, opened(n))
}

type opened int

func (n opened) Clone() fwk.StateData {
	return n
}

type retry struct {
	pod   types.NamespacedName
	at    time.Time
	wakes int
	// open overflow groups of home. Each version of the policy has its own Groups, so a change starts the pod afresh.
	home *policy.Group
	open int
}

func (r retry) overflowGroups(state fwk.CycleState, home *policy.Group) int {
	data, _ := state.Read(overflowKey)
	if n, ok := data.(opened); ok {
		return int(n)
	}
	if r.home != home {
		return 0
	}
	return r.open
}

// retries stands in for the retry-at-time that the scheduling queue lacks. A pod's next attempt takes its entry.
type retries struct {
	pods corelisters.PodLister

	mu    sync.Mutex
	byUID map[types.UID]retry
}

func newRetries(pods corelisters.PodLister) *retries {
	return &retries{pods: pods, byUID: map[types.UID]retry{}}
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
	return next
}

func (r *retries) run(ctx context.Context, waker *wake.Waker) {
	var swept time.Time
	wait.UntilWithContext(ctx, func(context.Context) {
		now := time.Now()
		sweep := now.Sub(swept) >= sweepEvery
		if sweep {
			swept = now
		}
		waker.Pods(r.due(now, sweep))
	}, retryTick)
}

func (r *retries) due(now time.Time, sweep bool) []*v1.Pod {
	r.mu.Lock()
	defer r.mu.Unlock()
	var due []*v1.Pod
	for uid, next := range r.byUID {
		isDue := !next.at.After(now) && next.wakes < wakesPerRetry
		if !isDue && !sweep {
			continue
		}
		pod, err := r.pods.Pods(next.pod.Namespace).Get(next.pod.Name)
		switch {
		case err != nil || pod.UID != uid || pod.Spec.NodeName != "" || pod.DeletionTimestamp != nil:
			delete(r.byUID, uid)
		case isDue:
			next.wakes++
			r.byUID[uid] = next
			due = append(due, pod)
		}
	}
	return due
}
