package placement

import (
	"fmt"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/tools/cache"
	st "k8s.io/kubernetes/pkg/scheduler/testing"
)

func TestRetries(t *testing.T) {
	store := cache.NewIndexer(cache.MetaNamespaceKeyFunc, nil)
	r := newRetries(corelisters.NewPodLister(store))
	pod := func(name string) *st.PodWrapper { return st.MakePod().Namespace("shop").Name(name).UID(name) }
	for _, stored := range []*v1.Pod{pod("waiting").Obj(), pod("bound").Node("a").Obj(), pod("replaced").UID("new").Obj()} {
		if err := store.Add(stored); err != nil {
			t.Fatal(err)
		}
	}
	now := time.Now()
	later := now.Add(time.Hour)
	for _, name := range []string{"waiting", "bound", "replaced", "deleted"} {
		r.put(pod(name).Obj(), retry{at: later})
	}

	if due := r.due(now); len(due) > 0 || len(r.byUID) != 1 {
		t.Errorf("an hour early, %d pods are due and %d remembered; want 0 and 1", len(due), len(r.byUID))
	}
	if first, second, again := r.due(later), r.due(later), r.due(later.Add(followUp)); len(first) != 1 || len(second) != 0 || len(again) != 1 {
		t.Errorf("woken %d times when due, %d at once again, and %d once that has had no effect; want 1, 0 and 1", len(first), len(second), len(again))
	}
	r.take(pod("waiting").Obj())
	r.put(pod("waiting").Obj(), retry{})
	if due := r.due(later.Add(time.Hour)); len(due) > 0 {
		t.Error("a pod that waits for an event is woken by the clock")
	}
}

func TestABacklogIsWokenABatchAtATime(t *testing.T) {
	store := cache.NewIndexer(cache.MetaNamespaceKeyFunc, cache.Indexers{})
	r, now := newRetries(corelisters.NewPodLister(store)), time.Now()
	for i := range 3 * maxWoken {
		pod := st.MakePod().Name(fmt.Sprint(i)).UID(fmt.Sprint(i)).Priority(int32(i)).Obj()
		if err := store.Add(pod); err != nil {
			t.Fatal(err)
		}
		r.put(pod, retry{at: now})
	}
	first := r.due(now)
	if len(first) != maxWoken || *first[0].Spec.Priority != 3*maxWoken-1 {
		t.Fatalf("%d pods are woken, first one of priority %d", len(first), *first[0].Spec.Priority)
	}
	for _, pod := range first[:10] {
		r.take(pod)
	}
	if second := r.due(now); len(second) != 10 {
		t.Errorf("after 10 have been tried, %d more are woken", len(second))
	}
}
