package placement

import (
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
		r.put(pod(name).Obj(), retry{at: later, open: 2})
	}

	if due := r.due(now, true); len(due) > 0 || len(r.byUID) != 1 {
		t.Errorf("an hour early, %d pods are due and %d remembered; want 0 and 1", len(due), len(r.byUID))
	}
	wakes := 0
	for range 100 {
		wakes += len(r.due(later, false))
	}
	if wakes != wakesPerRetry {
		t.Errorf("a pod that never takes its retry is woken %d times", wakes)
	}
	if first, second := r.take(pod("waiting").Obj()), r.take(pod("waiting").Obj()); first.open != 2 || second.open != 0 {
		t.Errorf("two attempts open %d and %d groups, want 2 and 0", first.open, second.open)
	}
}
