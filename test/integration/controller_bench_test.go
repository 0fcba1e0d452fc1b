package integration

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/bulkhead-scheduler/bulkhead/internal/lab/embedded"
	"github.com/bulkhead-scheduler/bulkhead/internal/lab/labtest"
)

// readmePolicy is the README's, but for the delay before a move.
const readmePolicy = `
exemptNodes: [{label: node-role.kubernetes.io/control-plane}]
groups:
- name: infra
  nodes: [{label: pool, values: [infra]}]
  pods: [{namespaces: [kube-system, monitoring, logging, argocd]}]
  tolerations: [{key: dedicated, value: infra, effect: NoSchedule}]
  pinnedPods: Anywhere
  spread: {nodes: Required, zones: Preferred}
  overflow: {to: [app], after: 2m}
  rebalance: {after: 0s}
- name: app
  spread: {nodes: Preferred, zones: Preferred}
`

// BenchmarkController has the controller adopt the cluster of seedAdoption, with the real workload controllers, while pods
// change ten times a second. It reports the first two minutes and the next two apart. Filling the cluster takes minutes:
//
//	go test ./test/integration -run '^$' -bench Controller -benchtime 1x -timeout 30m
func BenchmarkController(b *testing.B) {
	var atHome []*v1.Pod
	c := labtest.Start(b, embedded.Options{
		Without:        embedded.Schedulers | embedded.Controller | embedded.Metrics,
		APIServerFlags: []string{"--disable-admission-plugins=ServiceAccount,TaintNodesByCondition"},
		Seed: func(ctx context.Context, c *embedded.Cluster) (err error) {
			atHome, err = seedAdoption(ctx, c.Client)
			return err
		},
	})
	c.Must(wait.PollUntilContextCancel(b.Context(), 5*time.Second, false, func(ctx context.Context) (bool, error) {
		all, err := c.Client.AppsV1().Deployments("").List(ctx, metav1.ListOptions{})
		return err == nil && !slices.ContainsFunc(all.Items, func(d appsv1.Deployment) bool { return d.Status.AvailableReplicas < *d.Spec.Replicas }), err
	}))
	s := &stage{c, b}
	for _, namespace := range []string{"monitoring", "shop"} {
		s.patch("namespaces/"+namespace, `{"metadata": {"labels": {"bulkhead.dev/admission": "route"}}}`)
	}
	scheduler := c.AddScheduler(embedded.SchedulerOptions{})
	controller, err := c.StartController(b.Context())
	c.Must(err)
	c.Must(controller.WaitReady(b.Context()))
	c.WaitMetrics(controller, map[string]float64{"bulkhead_controller_leader": 1})

	// Each deletion is five changes: the pod terminates and goes, and another is created, bound and Ready.
	dice := rand.New(rand.NewPCG(1, 0))
	dice.Shuffle(len(atHome), func(i, j int) { atHome[i], atHome[j] = atHome[j], atHome[i] })
	go wait.NonSlidingUntilWithContext(b.Context(), func(ctx context.Context) {
		_ = c.Client.CoreV1().Pods(atHome[0].Namespace).Delete(ctx, atHome[0].Name, metav1.DeleteOptions{})
		atHome = atHome[1:]
	}, time.Second/2)

	for b.Loop() {
		ctx, stopWatching := context.WithCancel(b.Context())
		moves, done := &moveTimes{}, make(chan error)
		go func() { done <- moves.watch(ctx, c) }()
		start := time.Now()
		c.SetPolicy(readmePolicy)
		reportSpan(b, c, controller, "first")
		reportSpan(b, c, controller, "next")
		stopWatching()
		c.Must(<-done)
		if len(moves.delays) == 0 {
			b.Fatal("no pod has moved")
		}
		slices.Sort(moves.delays)
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(moves.first.Sub(start).Seconds(), "s-to-first-move")
		b.ReportMetric(float64(len(moves.delays)), "moves")
		b.ReportMetric(moves.delays[len(moves.delays)/2].Seconds(), "s-to-evict-p50")
		b.ReportMetric(slices.Max(moves.delays).Seconds(), "s-to-evict-max")
		const memory = "process_resident_memory_bytes"
		b.ReportMetric(c.WaitMetrics(controller, nil)[memory]/(1<<20), "controller-MiB")
		b.ReportMetric(c.WaitMetrics(scheduler, nil)[memory]/(1<<20), "scheduler-MiB")
	}
}

// reportSpan reports what the controller does in two minutes.
func reportSpan(b *testing.B, c *labtest.Cluster, controller *embedded.Scheduler, name string) {
	const span = 2 * time.Minute
	before := c.WaitMetrics(controller, nil)
	time.Sleep(span)
	after := c.WaitMetrics(controller, nil)
	added := func(metric string) float64 { return after[metric] - before[metric] }
	passes := added("bulkhead_controller_pass_seconds_count")
	b.ReportMetric(passes, name+"-passes")
	b.ReportMetric(added("bulkhead_controller_pass_seconds_sum")/passes, name+"-s/pass")
	b.ReportMetric(added("bulkhead_controller_simulations_total"), name+"-simulations")
	b.ReportMetric(100*added("process_cpu_seconds_total")/span.Seconds(), name+"-%core")
	for metric := range after {
		if resource, isWrite := strings.CutPrefix(metric, `bulkhead_controller_writes_total{resource="`); isWrite && added(metric) > 0 {
			b.ReportMetric(added(metric), name+"-writes:"+strings.TrimSuffix(resource, `"}`))
		}
	}
}

// moveTimes has, for each move, the time from its successor's being Ready to its old pod's eviction, as a watch sees them.
type moveTimes struct {
	first  time.Time
	delays []time.Duration
}

func (m *moveTimes) watch(ctx context.Context, c *labtest.Cluster) error {
	pods := c.Client.CoreV1().Pods("monitoring")
	now, err := pods.List(ctx, metav1.ListOptions{Limit: 1})
	if err != nil {
		return err
	}
	events, err := watchtools.NewRetryWatcherWithContext(ctx, now.ResourceVersion, &cache.ListWatch{WatchFuncWithContext: pods.Watch})
	if err != nil {
		return err
	}
	readyAt, isEvicted := map[string]time.Time{}, map[string]bool{}
	for event := range events.ResultChan() {
		pod, ok := event.Object.(*v1.Pod)
		if !ok || !strings.HasPrefix(pod.Name, "movable-") {
			continue
		}
		switch app := pod.Labels["app"]; {
		case strings.HasPrefix(pod.Spec.NodeName, "infra-") && podutil.IsPodReady(pod) && readyAt[app].IsZero():
			readyAt[app] = time.Now()
		case pod.DeletionTimestamp == nil || isEvicted[app]:
		case readyAt[app].IsZero():
			return fmt.Errorf("pod %s was evicted before its successor was Ready", pod.Name)
		default:
			isEvicted[app], m.delays = true, append(m.delays, time.Since(readyAt[app]))
			if m.first.IsZero() {
				m.first = time.Now()
			}
		}
	}
	return nil
}
