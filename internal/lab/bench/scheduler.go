package bench

import (
	"context"
	"fmt"
	"runtime"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bulkhead-scheduler/bulkhead/internal/lab/embedded"
	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
)

// baseline is the scheduler that the others are compared with.
const baseline = v1.DefaultSchedulerName

// sharedConfig gives every scheduler the same client limits, too high to cap any of them.
const sharedConfig = `apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
clientConnection: {qps: 10000, burst: 10000}
leaderElection: {leaderElect: false}
`

// Scheduler is a scheduler and its settings.
type Scheduler struct {
	Name    string
	Summary string

	// readsPolicy is false for a scheduler that needs the rules written into each pod.
	readsPolicy bool
	// isFloor says that it only binds, to the nodes that the layout has chosen.
	isFloor bool
	// isOptional says that it runs only if it is named.
	isOptional bool
	// binary is a build to run in place of the built-in one.
	binary string
	// config follows sharedConfig.
	config string
	flags  []string
}

// Schedulers returns those that are built into the lab.
func Schedulers() []Scheduler {
	return []Scheduler{
		{
			Name: "bulkhead", Summary: "with its defaults",
			readsPolicy: true,
			config:      "profiles: [{schedulerName: bulkhead}]",
		},
		{
			Name: "bulkhead-stock-sampling", Summary: "scoring as many nodes as kube-scheduler does",
			readsPolicy: true,
			config:      "percentageOfNodesToScore: 0\nprofiles: [{schedulerName: bulkhead}]",
		},
		{
			Name: baseline, Summary: "unmodified kube-scheduler, with the policy's rules written into each pod",
		},
		{
			Name: "default-scheduler-tuned", Summary: "the same with its alpha fast path, 100 nodes scored, a worker a core, and existing pods' preferences ignored",
			flags: []string{"--feature-gates=InterPodAffinityHostnameFastPath=true"},
			config: fmt.Sprintln("parallelism:", min(runtime.GOMAXPROCS(0), 16)) + `percentageOfNodesToScore: 1
profiles:
- schedulerName: default-scheduler
  pluginConfig:
  - {name: InterPodAffinity, args: {ignorePreferredTermsOfExistingPods: true}}`,
		},
		{Name: "floor", Summary: "no scheduler: it hears of each pod, binds it to a node chosen beforehand, and sends the Event", isFloor: true, isOptional: true},
	}
}

// start has every scheduler act as the administrator, so that its requests cost the API server the same.
func (s Scheduler) start(ctx context.Context, cluster *embedded.Cluster) (*embedded.Scheduler, error) {
	if s.isFloor {
		return cluster.StartFloor()
	}
	return cluster.StartScheduler(ctx, embedded.SchedulerOptions{
		Stock:  !s.readsPolicy,
		Binary: s.binary,
		Config: sharedConfig + s.config,
		Flags:  s.flags,
		Token:  cluster.Config.BearerToken,
	})
}

// prepare returns the pods as this scheduler's users would write them.
func (s Scheduler) prepare(l *layout, pods []*v1.Pod) []*v1.Pod {
	prepared := make([]*v1.Pod, len(pods))
	for i, pod := range pods {
		if s.readsPolicy {
			prepared[i] = pod.DeepCopy()
			prepared[i].Spec.SchedulerName = v1alpha1.SchedulerName
		} else {
			prepared[i] = l.withRules(pod)
		}
		if s.isFloor {
			metav1.SetMetaDataAnnotation(&prepared[i].ObjectMeta, embedded.FloorAnnotation, l.hosts[i%len(l.hosts)].Name)
		}
	}
	return prepared
}
