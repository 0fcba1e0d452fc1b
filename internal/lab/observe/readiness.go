package observe

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/lab/scenario"
	"github.com/bulkhead-scheduler/bulkhead/internal/workload"
)

// Readiness follows every change to some pods, so that it sees the shortest gap.
type Readiness struct {
	want  *scenario.KeepReady
	hides func(metav1.Object) bool

	mu           sync.Mutex
	ready, floor map[cluster.Ref]int
	// workloads has the first that each pod was seen in, since a ReplicaSet may let a pod go and take it back.
	workloads map[types.UID]cluster.Ref
	changed   time.Time
	cost      Cost
	gap       error
}

// Cost is what has happened to the pods so far.
type Cost struct {
	PodsRestarted      int     `json:"podsRestarted"`
	ReplicaSecondsLost float64 `json:"replicaSecondsLost"`
}

// WatchReadiness works until ctx ends. It leaves out the pods for which hides, unless it is nil, returns true.
func WatchReadiness(ctx context.Context, client kubernetes.Interface, want *scenario.KeepReady, hides func(metav1.Object) bool) (*Readiness, error) {
	r := &Readiness{want: want, hides: hides, ready: map[cluster.Ref]int{}, floor: map[cluster.Ref]int{}, workloads: map[types.UID]cluster.Ref{}}
	factory := informers.NewSharedInformerFactoryWithOptions(client, 0, informers.WithNamespace(want.Namespace),
		informers.WithTweakListOptions(func(options *metav1.ListOptions) { options.LabelSelector = string(want.Selector) }))
	handler, err := factory.Core().V1().Pods().Informer().AddEventHandler(cache.ResourceEventHandlerDetailedFuncs{
		AddFunc:    func(pod any, initial bool) { r.change(nil, pod.(*v1.Pod), initial) },
		UpdateFunc: func(before, after any) { r.change(before.(*v1.Pod), after.(*v1.Pod), false) },
		DeleteFunc: func(object any) {
			if unseen, ok := object.(cache.DeletedFinalStateUnknown); ok {
				object = unseen.Obj
			}
			r.change(object.(*v1.Pod), nil, false)
		},
	})
	if err != nil {
		return nil, err
	}
	factory.Start(ctx.Done())
	cache.WaitForCacheSync(ctx.Done(), handler.HasSynced)
	return r, ctx.Err()
}

func serves(pod *v1.Pod) bool {
	return pod != nil && pod.DeletionTimestamp == nil && podutil.IsPodReady(pod)
}

func (r *Readiness) change(before, after *v1.Pod, initial bool) {
	if r.hides != nil && r.hides(cmp.Or(after, before)) {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.accrue()
	if serves(after) {
		w := r.workloadOf(after)
		if r.ready[w]++; initial && (r.want.AtLeast == nil || r.floor[w] < *r.want.AtLeast) {
			r.floor[w]++
		}
	}
	if serves(before) {
		w := r.workloadOf(before)
		if r.ready[w]--; r.ready[w] < r.floor[w] && r.gap == nil {
			r.gap = fmt.Errorf("%s fell to %d Ready pods of %d, as %s went", w, r.ready[w], r.floor[w], before.Name)
		}
	}
	if after != nil && !initial && (before == nil || before.UID != after.UID) {
		r.cost.PodsRestarted++
	}
}

func (r *Readiness) workloadOf(pod *v1.Pod) cluster.Ref {
	if _, ok := r.workloads[pod.UID]; !ok {
		r.workloads[pod.UID] = workload.Of(&cluster.Snapshot{}, pod)
	}
	return r.workloads[pod.UID]
}

func (r *Readiness) accrue() {
	now := time.Now()
	for w, floor := range r.floor {
		if missing := floor - r.ready[w]; missing > 0 {
			r.cost.ReplicaSecondsLost += float64(missing) * now.Sub(r.changed).Seconds()
		}
	}
	r.changed = now
}

// Check returns the cost so far, and an error if there has been a gap or too many restarts.
func (r *Readiness) Check() (Cost, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.accrue()
	if most := r.want.MaxRestarts; most != nil && r.cost.PodsRestarted > *most {
		return r.cost, fmt.Errorf("%d pods were restarted, and at most %d should be", r.cost.PodsRestarted, *most)
	}
	return r.cost, r.gap
}
