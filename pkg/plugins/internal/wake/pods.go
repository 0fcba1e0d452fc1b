package wake

import (
	"slices"
	"sync"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/tools/cache"
	fwk "k8s.io/kube-scheduler/framework"
)

const (
	// settle lets the scheduler's cache take in the change, which reaches it through a handler of its own.
	settle = 500 * time.Millisecond
	// pace is the queue's longest back-off by default. Waking skips back-off, so it must come no more often.
	pace = 10 * time.Second
)

// OnPodChange calls react when a pod is updated, and, with before nil, when one is added after the initial list.
// A queueing hint on updates would have the queue walk all its pods at every write of a pod's status.
func OnPodChange(handle fwk.Handle, react func(before, after *v1.Pod)) error {
	as := func(object any) *v1.Pod {
		pod, _ := object.(*v1.Pod)
		return pod
	}
	_, err := handle.SharedInformerFactory().Core().V1().Pods().Informer().AddEventHandler(cache.ResourceEventHandlerDetailedFuncs{
		AddFunc: func(object any, initial bool) {
			if !initial {
				react(nil, as(object))
			}
		},
		UpdateFunc: func(before, after any) { react(as(before), as(after)) },
	})
	return err
}

// Paced wakes pods after changes that may come often, without letting a backlog of them crowd out other pods.
type Paced struct {
	waker  *Waker
	wanted func(*v1.Pod) bool

	mu         sync.Mutex
	namespaces sets.Set[string]
	last       time.Time
}

// Paced wakes only the pods that are wanted.
func (w *Waker) Paced(wanted func(*v1.Pod) bool) *Paced {
	return &Paced{waker: w, wanted: wanted}
}

// Wake has the pods of the namespace woken soon, or those of every namespace for v1.NamespaceAll.
func (p *Paced) Wake(namespace string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.namespaces == nil {
		p.namespaces = sets.New[string]()
		time.AfterFunc(max(settle, time.Until(p.last.Add(pace))), p.flush)
	}
	p.namespaces.Insert(namespace)
}

func (p *Paced) flush() {
	p.mu.Lock()
	defer p.mu.Unlock()
	pods := slices.DeleteFunc(p.waker.Pending(), func(pod *v1.Pod) bool {
		return !p.namespaces.HasAny(v1.NamespaceAll, pod.Namespace) || !p.wanted(pod)
	})
	if p.namespaces = nil; len(pods) > 0 {
		p.last = time.Now()
		p.waker.Pods(pods)
	}
}
