package plan

import (
	"cmp"
	"context"
	"slices"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/pkg/policy"
)

// Work is bounded by counts and not by time, so that a result does not depend on the machine. Its unit is one pod
// judged on one node, and a cycle costs cycleWork besides.
const (
	maxWork   = 1_000_000
	cycleWork = 100
)

// Task is a part of the work.
type Task int

// The tasks.
const (
	Moving Task = iota
	Restarting
	Trimming
	LosingNode
	LosingZone
	Spreading
	Diagnosing
)

// Stage is a task, and the group that it is being done for, if any.
type Stage struct {
	Task  Task
	Group *policy.Group
}

// Limit says that the cluster's size has cut a stage short.
type Limit struct {
	Stage
	// Done is how many pods, workloads or nodes had the full treatment.
	Done int
}

// planner is what every judgement of one snapshot shares.
type planner struct {
	Options
	snapshot  *cluster.Snapshot
	simulator *cluster.Simulator
	// labels are the admission labels that namespaces are supposed to get.
	labels    map[string]string
	workloads []*workload
	limits    []Limit
	// spent is the work so far.
	spent int
	// withController has trials begin with the moves that bulkhead-controller would make.
	withController bool
	added          map[string]*v1.Node

	successors map[successorKey]*v1.Pod
	kinds      map[*policy.Group][][]*v1.Node
}

// newPlanner has no simulator yet, which is the larger part of the cost.
func newPlanner(snapshot *cluster.Snapshot, options Options) *planner {
	return &planner{
		Options: options, snapshot: snapshot, workloads: workloadsOf(snapshot),
		successors: map[successorKey]*v1.Pod{}, kinds: map[*policy.Group][][]*v1.Node{}, added: map[string]*v1.Node{},
	}
}

// simulate gives the planner a simulator, which works until ctx ends.
func (p *planner) simulate(ctx context.Context) (err error) {
	p.simulator, err = cluster.NewSimulator(ctx, p.snapshot)
	return err
}

// node returns the one that a pod is bound to, in the snapshot or in a simulation.
func (p *planner) node(pod *v1.Pod) *v1.Node {
	return cmp.Or(p.snapshot.Node(pod.Spec.NodeName), p.added[pod.Spec.NodeName])
}

// affordable is how many pods one stage may place with every plugin.
func (p *planner) affordable() int {
	return maxWork / (len(p.snapshot.Nodes) + cycleWork)
}

func (p *planner) begin(task Task, group *policy.Group) {
	if p.Progress != nil && len(p.snapshot.Pods) > p.affordable() {
		p.Progress(Stage{task, group})
	}
}

func (p *planner) limit(task Task, group *policy.Group, done int) {
	if !slices.ContainsFunc(p.limits, func(l Limit) bool { return l.Stage == Stage{task, group} }) {
		p.limits = append(p.limits, Limit{Stage{task, group}, done})
	}
}

func (p *planner) admission(namespace string) string {
	return cmp.Or(p.labels[namespace], p.snapshot.Admission(namespace))
}

type successorKey struct {
	uid       types.UID
	admission string
	restarted bool
}

// successor is the snapshot's, under the planned labels. A ReplicaSet's pods share one. It must not be modified.
func (p *planner) successor(pod *v1.Pod, restarted bool) *v1.Pod {
	key := successorKey{pod.UID, p.admission(pod.Namespace), restarted}
	if owner := metav1.GetControllerOfNoCopy(pod); owner != nil && owner.Kind == cluster.KindReplicaSet {
		key.uid = owner.UID
	}
	if p.successors[key] == nil {
		if restarted {
			p.successors[key] = p.snapshot.Restarted(pod, key.admission)
		} else {
			p.successors[key] = p.snapshot.Successor(pod, key.admission)
		}
	}
	return p.successors[key]
}

// bucket keeps the order in which keys first appear, so that a result is the same on every run.
func bucket[T any, K comparable](items []T, key func(T) K) [][]T {
	var buckets [][]T
	index := map[K]int{}
	for _, item := range items {
		k := key(item)
		if _, ok := index[k]; !ok {
			index[k], buckets = len(buckets), append(buckets, nil)
		}
		buckets[index[k]] = append(buckets[index[k]], item)
	}
	return buckets
}

func filter[T any](items []T, keep func(T) bool) []T {
	var kept []T
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

func longest[T any](lists [][]T) []T {
	return slices.MaxFunc(lists, func(x, y []T) int { return cmp.Compare(len(x), len(y)) })
}

// trueFirst compares so that true sorts before false.
func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	default:
		return 1
	}
}
