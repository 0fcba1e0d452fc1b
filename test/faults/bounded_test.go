//go:build faults

package faults

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/informers"
	corelisters "k8s.io/client-go/listers/core/v1"

	"github.com/bulkhead-scheduler/bulkhead/internal/lab/embedded"
	"github.com/bulkhead-scheduler/bulkhead/internal/lab/labtest"
)

var passingPods = flag.Int("passing-pods", 100_000, "how many pods come and go in TestBounded")

const (
	waveSize = 250
	// eventMemory is how long client-go can remember an Event.
	eventMemory = 12 * time.Minute
)

// Overflow gives each pod that fits nowhere a timer.
const boundedPolicy = `groups:
- name: infra
  nodes: [{label: pool, values: [infra]}]
  pods: [{namespaces: [ops]}]
- name: app
  spread: {nodes: Required, zones: Required}
  overflow: {to: [infra], after: 24h}`

// passingPod has labels, and so selectors, that no other pod has. Of every ten, one fits nowhere, and two carry
// affinity terms of their own.
func passingPod(namespace string, i int) *v1.Pod {
	name := fmt.Sprint("pod-", i)
	pod := replica(namespace, name, name, "10m")
	pod.Labels["key-of-"+name] = "x"
	term := v1.PodAffinityTerm{TopologyKey: v1.LabelHostname, LabelSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"set": name}}}
	switch i % 10 {
	case 0:
		pod.Spec.NodeSelector = map[string]string{"wanted-by": name}
	case 1:
		pod.Spec.Affinity = &v1.Affinity{PodAntiAffinity: &v1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []v1.PodAffinityTerm{term}}}
	case 2:
		pod.Spec.Affinity = &v1.Affinity{PodAffinity: &v1.PodAffinity{
			PreferredDuringSchedulingIgnoredDuringExecution: []v1.WeightedPodAffinityTerm{{Weight: 1, PodAffinityTerm: term}},
		}}
	}
	return pod
}

type waves struct {
	*labtest.Cluster
	ctx  context.Context
	pods corelisters.PodLister
	sent int
}

// arrive returns once the scheduler has bound or turned down each of so many new pods.
func (w *waves) arrive(namespace string, count int) {
	var creating errgroup.Group
	creating.SetLimit(32)
	for range count {
		pod := passingPod(namespace, w.sent)
		w.sent++
		creating.Go(func() error {
			return errOf(w.Client.CoreV1().Pods(namespace).Create(w.ctx, pod, metav1.CreateOptions{}))
		})
	}
	w.Must(creating.Wait())
	w.waitDecided(namespace, count)
}

func (w *waves) waitDecided(namespace string, count int) {
	w.Eventually(func(context.Context) error {
		pods, err := w.pods.Pods(namespace).List(labels.Everything())
		for _, pod := range pods {
			if pod.Spec.NodeName == "" && (pod.Spec.NodeSelector == nil || labtest.Unschedulable(pod) == "") {
				return fmt.Errorf("pod %s is still waiting", pod.Name)
			}
		}
		if len(pods) != count {
			return fmt.Errorf("%d pods, want %d", len(pods), count)
		}
		return err
	})
}

func (w *waves) pass(count int) {
	w.arrive("passing", count)
	w.Must(w.Client.CoreV1().Pods("passing").DeleteCollection(w.ctx, atOnce, metav1.ListOptions{}))
	w.waitDecided("passing", 0)
}

type footprint struct {
	heapMiB, goroutines float64
	profile             []byte
}

// measure sends one more pod first: a scheduler updates its snapshot of the cluster only when it has one to place.
func (w *waves) measure() (f footprint) {
	w.pass(2)
	for range 2 { // a sync.Pool takes two collections to empty
		var err error
		f.profile, err = w.Bulkhead.Get(w.ctx, "/debug/pprof/heap?gc=1")
		w.Must(err)
	}
	metrics, err := labtest.Scrape(w.ctx, w.Bulkhead)
	w.Must(err)
	f.heapMiB, f.goroutines = metrics["go_gc_heap_live_bytes"]/(1<<20), metrics["go_goroutines"]
	if f.heapMiB == 0 || f.goroutines == 0 {
		w.Must(errors.New("the scheduler does not export its heap and goroutines"))
	}
	return f
}

func (f footprint) peak(other footprint) footprint {
	if other.heapMiB > f.heapMiB {
		f, other = other, f
	}
	f.goroutines = max(f.goroutines, other.goroutines)
	return f
}

func (f footprint) String() string {
	return fmt.Sprintf("%.1f MiB of live heap and %.0f goroutines", f.heapMiB, f.goroutines)
}

func TestBounded(t *testing.T) {
	// The API server and etcd do most of the work, so they trade memory for CPU. The scheduler keeps Go's default.
	t.Setenv("GOGC", "800")
	c, ctx := labtest.Start(t, embedded.Options{Without: bare, APIServerFlags: []string{"--delete-collection-workers=32"}}), t.Context()
	c.Bulkhead = c.AddScheduler(embedded.SchedulerOptions{Env: []string{"GOGC=100"}})
	c.SetPolicy(boundedPolicy)
	c.WaitMetrics(c.Bulkhead, map[string]float64{"bulkhead_policy_generation": 1})
	c.AddNamespace("resident", "")
	c.AddNamespace("passing", "")
	for i := range 50 {
		c.AddNodes(churnNode(fmt.Sprint("node-", i), "app", zoneNames[i%len(zoneNames)]))
	}
	factory := informers.NewSharedInformerFactory(c.Client, 0)
	w := &waves{Cluster: c, ctx: ctx, pods: factory.Core().V1().Pods().Lister()}
	factory.Start(ctx.Done())

	// It begins as a scheduler of a small cluster that has seen one wave.
	w.arrive("resident", 500)
	w.pass(waveSize)
	t.Logf("at first: %v", w.measure())

	// Memory follows the rate of churn, by way of the Events that are remembered. So the pods come at a steady rate, and
	// the heap is compared once the first Events have been forgotten.
	start, count := time.Now(), *passingPods/waveSize
	var level, last footprint
	for i := range count {
		time.Sleep(time.Until(start.Add(2 * eventMemory * time.Duration(i) / time.Duration(count))))
		if w.pass(waveSize); i%(count/40+1) != 0 {
			continue
		}
		if now := w.measure(); i <= count*2/3 {
			level = level.peak(now)
		} else {
			last = last.peak(now)
		}
	}
	t.Logf("%d pods took %v; at most %v for the first two thirds, and %v for the rest", *passingPods, time.Since(start).Round(time.Second), level, last)
	if last.heapMiB > 1.1*level.heapMiB || last.goroutines > 1.1*level.goroutines {
		c.Must(os.WriteFile(filepath.Join(t.ArtifactDir(), "before.pprof"), level.profile, 0o600))
		c.Must(os.WriteFile(filepath.Join(t.ArtifactDir(), "after.pprof"), last.profile, 0o600))
		t.Error("it has not levelled off; go test -artifacts keeps the heap profiles")
	}
}
