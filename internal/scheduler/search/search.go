// Package search finds a node for a pod in a group without visiting the rest of the cluster, and the best node to preempt on without trying them all.
//
// It decides only which nodes are asked first. Every verdict and score is the plugins', and a pod fails only once
// every node has refused it, with the diagnosis that kube-scheduler would give.
package search

import (
	"cmp"
	"context"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/metrics"
	"k8s.io/utils/ptr"

	"github.com/bulkhead-scheduler/bulkhead/internal/node/nodesearch"
	"github.com/bulkhead-scheduler/bulkhead/pkg/plugins/placement"
)

type schedulePod = func(context.Context, framework.Framework, fwk.CycleState, *framework.QueuedPodInfo) (scheduler.ScheduleResult, error)

type searcher struct {
	upstream   schedulePod
	percentage int32
	cache      *watchedCache
	byProfile  map[string]*roster
	lists      lists
}

// Install gives the scheduler this search. The percentage is its configuration's percentageOfNodesToScore.
// A scheduler that has extenders keeps its own, since they see the sample as a whole.
func Install(s *scheduler.Scheduler, percentage *int32) {
	if len(s.Extenders) > 0 {
		return
	}
	search := &searcher{upstream: s.SchedulePod, percentage: ptr.Deref(percentage, 0), cache: &watchedCache{Cache: s.Cache}, byProfile: map[string]*roster{}}
	s.Cache, s.SchedulePod = search.cache, search.schedulePod
	for name, profile := range s.Profiles {
		s.Profiles[name] = withPreemption(profile)
	}
}

func (s *searcher) schedulePod(ctx context.Context, profile framework.Framework, state fwk.CycleState, queued *framework.QueuedPodInfo) (scheduler.ScheduleResult, error) {
	pod := queued.Pod
	all, err := profile.SnapshotSharedLister().NodeInfos().List()
	// A pod that has a signature is in no group, and may be scheduled as one of a batch.
	if err != nil || len(all) <= nodesearch.MinSample || queued.PodSignature != nil || state.IsPodGroupSchedulingCycle() {
		return s.upstream(ctx, profile, state, queued)
	}
	allowed, status, _ := profile.RunPreFilterPlugins(ctx, state, pod)
	if !status.IsSuccess() || !allowed.AllNodes() {
		return s.upstream(ctx, profile, state, queued) // it has few nodes to ask or none, and so can afford to run PreFilter again
	}
	if fitsNominatedNode(ctx, profile, state, pod) {
		return scheduler.ScheduleResult{SuggestedHost: pod.Status.NominatedNodeName, EvaluatedNodes: 1, FeasibleNodes: 1}, nil
	}
	p := cmp.Or(placement.Of(state), &placement.Placement{Rules: pod})

	began := time.Now()
	a := &attempt{lists: &s.lists, profile: profile, state: state, pod: pod, want: sampleSize(ptr.Deref(profile.PercentageOfNodesToScore(), s.percentage), len(all))}
	a.search(ctx, s.roster(profile, p.Policy, all), p)
	metrics.FrameworkExtensionPointDuration.WithLabelValues(metrics.Filter, fwk.AsStatus(a.err).Code().String(), profile.ProfileName()).Observe(metrics.SinceInSeconds(began))
	if a.err != nil {
		return scheduler.ScheduleResult{}, a.err
	}
	if len(a.feasible) == 0 {
		keepNominees(state, a.refusals)
		return scheduler.ScheduleResult{}, &framework.FitError{Pod: pod, NumAllNodes: len(all), Diagnosis: a.diagnosis()}
	}
	host, err := best(ctx, profile, state, pod, a.feasible)
	return scheduler.ScheduleResult{SuggestedHost: host, EvaluatedNodes: len(a.feasible) + len(a.refusals), FeasibleNodes: len(a.feasible)}, err
}

// fitsNominatedNode is upstream's first step. After a refusal or an error there, every node is searched.
func fitsNominatedNode(ctx context.Context, profile framework.Framework, state fwk.CycleState, pod *v1.Pod) bool {
	if pod.Status.NominatedNodeName == "" {
		return false
	}
	node, err := profile.SnapshotSharedLister().NodeInfos().Get(pod.Status.NominatedNodeName)
	return err == nil && profile.RunFilterPluginsWithNominatedPods(ctx, state, pod, node).IsSuccess()
}

// sampleSize is how many feasible nodes kube-scheduler would stop at.
func sampleSize(percentage int32, nodes int) int {
	if percentage == 0 {
		percentage = int32(max(50-nodes/125, 5))
	}
	return max(nodes*int(percentage)/100, nodesearch.MinSample)
}

func (a *attempt) diagnosis() framework.Diagnosis {
	statuses := framework.NewNodeToStatus(make(map[string]*fwk.Status, len(a.refusals)), fwk.NewStatus(fwk.UnschedulableAndUnresolvable))
	diagnosis := framework.Diagnosis{NodeToStatus: statuses, UnschedulablePlugins: sets.New[string]()}
	for _, r := range a.refusals {
		diagnosis.NodeToStatus.Set(r.name, r.status)
		diagnosis.AddPluginStatus(r.status)
	}
	return diagnosis
}

func best(ctx context.Context, profile framework.Framework, state fwk.CycleState, pod *v1.Pod, feasible []fwk.NodeInfo) (string, error) {
	if len(feasible) == 1 || !profile.HasScorePlugins() {
		return feasible[0].Node().Name, nil
	}
	scores, err := nodesearch.Score(ctx, profile, state, pod, feasible)
	if err != nil {
		return "", err
	}
	return framework.NewSortedScoredNodes(scores).Pop().Name, nil
}
