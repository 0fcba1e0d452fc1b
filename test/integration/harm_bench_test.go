package integration

import (
	"context"
	"fmt"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/bulkhead-scheduler/bulkhead/internal/lab/embedded"
	"github.com/bulkhead-scheduler/bulkhead/internal/lab/labtest"
)

// BenchmarkBacklog times ten small pods that come five seconds after 800 pods of higher priority. The 800 fit on none of
// 201 nodes, and are woken five times a second. The wait is longest for the first ten, so each round has a new cluster:
//
//	go test ./test/integration -run '^$' -bench Backlog -benchtime 3x
func BenchmarkBacklog(b *testing.B) {
	for name, fields := range map[string]string{"plain": "", "overflow": "overflow: {to: [app]}", "overflow-after-3s": "overflow: {to: [app], after: 3s}"} {
		b.Run(name, func(b *testing.B) {
			var waited time.Duration
			for b.Loop() {
				waited += waitBehindBacklog(b, fields)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(waited.Seconds()/float64(b.N), "s-waited")
		})
	}
}

func waitBehindBacklog(b *testing.B, infraFields string) time.Duration {
	s := startStage(b)
	defer func() { s.Must(s.Stop()) }()
	s.usePolicy(groupsByPool(map[string]string{"infra": infraFields}, "infra"))
	for i := range 201 {
		name, labels := fmt.Sprint("node-", i), ""
		if i == 0 {
			labels = "pool=infra"
		}
		s.AddNodes(labtest.Node(name, "4", labels))
		s.pod(name, "3", "", onNode(name), highPriority)
	}
	ctx, cancel := context.WithCancel(b.Context())
	defer cancel()
	go wait.UntilWithContext(ctx, func(ctx context.Context) {
		pod := labtest.Pod("default", "passing", "1m", "")
		pod.Spec.NodeName = "node-0"
		_, _ = s.Client.CoreV1().Pods("default").Create(ctx, pod, metav1.CreateOptions{})
		_ = s.Client.CoreV1().Pods("default").Delete(ctx, pod.Name, *metav1.NewDeleteOptions(0))
	}, 200*time.Millisecond)

	var creations errgroup.Group
	creations.SetLimit(32) // about as fast as a ReplicaSet creates pods
	for i := range 800 {
		creations.Go(func() error {
			pod := labtest.Pod("default", fmt.Sprint("large-", i), "2", "pool=infra")
			highPriority(pod)
			ofReplicaSet(pod)
			_, err := s.Client.CoreV1().Pods("default").Create(ctx, pod, metav1.CreateOptions{})
			return err
		})
	}
	s.Must(creations.Wait())
	time.Sleep(5 * time.Second)

	start := time.Now()
	var small []*v1.Pod
	for i := range 10 {
		small = append(small, s.pod(fmt.Sprint("small-", i), "1m", ""))
	}
	for _, pod := range small {
		s.WaitBound(pod)
	}
	return time.Since(start)
}

// BenchmarkPreemptionRace reports how often one scheduler fills the room that the other is making by preemption.
func BenchmarkPreemptionRace(b *testing.B) {
	s := startStage(b)
	s.AddScheduler(embedded.SchedulerOptions{Stock: true})
	s.addNodes(labtest.Node("app", "2", ""))
	for _, names := range [][2]string{{v1.DefaultSchedulerName, "bulkhead"}, {"bulkhead", v1.DefaultSchedulerName}} {
		b.Run(names[0]+"-preempts", func(b *testing.B) {
			s, taken := &stage{s.For(b), b}, 0
			of := func(name string) func(*v1.Pod) { return func(pod *v1.Pod) { pod.Spec.SchedulerName = name } }
			for b.Loop() {
				s.Must(s.Client.CoreV1().Pods("default").DeleteCollection(b.Context(), *metav1.NewDeleteOptions(0), metav1.ListOptions{}))
				victim := s.pod("victim", "2", "", onNode("app"))
				preemptor := s.WaitPod(s.pod("preemptor", "2", "", highPriority, of(names[0])), "nominated", isNominated)
				replacement := s.pod("replacement", "2", "", of(names[1]))
				s.WaitUnschedulable(replacement, "")
				s.remove(victim)
				time.Sleep(2 * time.Second) // what does not happen cannot be waited for
				if s.current(replacement).Spec.NodeName != "" && s.current(preemptor).Spec.NodeName != "" {
					taken++
				}
			}
			b.ReportMetric(float64(taken)/float64(b.N), "double-booked/op")
		})
	}
}

// BenchmarkStatusUpdate reports what a write to a bound pod's status costs each scheduler while 2,000 pods wait for it.
func BenchmarkStatusUpdate(b *testing.B) {
	s := startStage(b)
	schedulers := map[string]*embedded.Scheduler{"bulkhead": s.Bulkhead, v1.DefaultSchedulerName: s.AddScheduler(embedded.SchedulerOptions{Stock: true, Flags: []string{"--kube-api-qps=2000"}})}
	s.addNodes(labtest.Node("app", "1", ""))
	s.pod("bound", "0", "", onNode("app"))
	for name := range schedulers {
		var last *v1.Pod
		for i := range 2000 {
			last = s.pod(fmt.Sprint(name, i), "2", "", func(pod *v1.Pod) { pod.Spec.SchedulerName = name })
		}
		s.WaitUnschedulable(last, "")
	}
	for name, scheduler := range schedulers {
		b.Run(name, func(b *testing.B) {
			const cpu = "process_cpu_seconds_total"
			s := &stage{s.For(b), b}
			before := s.WaitMetrics(scheduler, nil)[cpu]
			for b.Loop() {
				s.patch("namespaces/default/pods/bound/status", fmt.Sprintf(`{"status": {"message": %q}}`, time.Now()))
			}
			// A pod that follows on the same watch shows that the updates have been handled.
			// It stays, since a pod that leaves would wake the 2,000.
			s.WaitBound(s.pod("probe-"+name, "0", "", func(pod *v1.Pod) { pod.Spec.SchedulerName = name }))
			b.ReportMetric(1000*(s.WaitMetrics(scheduler, nil)[cpu]-before)/float64(b.N), "cpu-ms/op")
		})
	}
}
