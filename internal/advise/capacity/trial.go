package capacity

import (
	"cmp"
	"math/rand/v2"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	deploymentutil "k8s.io/kubernetes/pkg/controller/deployment/util"

	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster/workload"
	"github.com/bulkhead-scheduler/bulkhead/internal/move"
	"github.com/bulkhead-scheduler/bulkhead/internal/move/rules"
	"github.com/bulkhead-scheduler/bulkhead/internal/seq"
	"github.com/bulkhead-scheduler/bulkhead/internal/simulate"
	"github.com/bulkhead-scheduler/bulkhead/pkg/policy"
)

// A trial is one way in which schedulers and controllers could carry out a plan. It neither preempts nor overflows.
type trial struct {
	*planner
	random  *rand.Rand
	isFirst bool
	// mayGrow allows the trial to add nodes, and grows says that it does so now.
	mayGrow, grows bool
	// keepsSchedulers leaves a pod that is not held to its group to its own scheduler.
	keepsSchedulers bool
	// task is what the trial is doing now.
	task simulate.Task
	// avoid is a zone in which the trial adds no node.
	avoid string

	// models are those of the added nodes.
	models []*v1.Node
	// moves are the controller's, and blockedMoves the problems that it left. Order has the workloads that were then moved by hand.
	moves        []move.Move
	blockedMoves []move.Blocked
	order        []*workload.Workload
	isRough      bool
	// failed says that the nodes that it began with were too few, or that it has stranded a workload.
	failed bool
	// short is the shortage of the workload that is being moved.
	short *Shortage
}

// UnschedulablePod is a pod that no node takes.
type UnschedulablePod struct {
	// Pod is as it is now, and Reason is the commonest for which nodes refuse its successor.
	Pod    *v1.Pod
	Reason string
	Disks  []cluster.Disk
	// HasNoNodes says that the pod's group has no nodes, and that nothing says what its nodes will be like.
	HasNoNodes bool
	// Selection, if set, is what the pod selects and no kind of node in its group has.
	Selection string
	// RoutingHelps says that the pod is only stamped, and that Bulkhead would place it.
	RoutingHelps bool
}

// Shortage is pods that fit only on added nodes.
type Shortage struct {
	Pods   []*v1.Pod
	Reason string
	Models []*v1.Node
	// Disks are the first pod's.
	Disks []cluster.Disk
}

// placement is a simulated pod and its node.
type placement struct {
	pod  *v1.Pod
	node *v1.Node
}

func (t *trial) startStage(task simulate.Task, group *policy.Group) {
	t.task = task
	t.sim.StartStage(task, group)
}

// start schedules next, which is the successor of a pod. If no node takes it, a node is added only if mustFit.
func (t *trial) start(home *policy.Group, pod, next *v1.Pod, mustFit bool) (placement, *UnschedulablePod) {
	request := simulate.Request{Pod: next, Profile: simulate.ProfileOf(next), Home: home, Start: t.random.IntN(len(t.sim.Nodes(home)) + 1)}
	if !cluster.IsEnrolled(next) && !t.keepsSchedulers {
		request.Profile = simulate.Bulkhead // the question is what the group can hold
	}
	t.sim.CountCycle()
	result := t.sim.Schedule(request)
	if len(result.Best) == 0 && mustFit && t.grows && result.Err == nil {
		result.Best = t.grow(home, request.Profile, &UnschedulablePod{Pod: pod, Reason: result.Reason}, next, 1)
	}
	if len(result.Best) == 0 {
		return placement{}, &UnschedulablePod{Pod: pod, Reason: result.Reason}
	}
	if !slices.ContainsFunc(result.Feasible, func(node *v1.Node) bool { return !simulate.IsMadeUp(node.Name) }) {
		t.noteShortage(pod, result.Reason)
	}
	node := result.Best[t.random.IntN(len(result.Best))]
	return placement{t.sim.Bind(next, node), node}, nil
}

func (t *trial) noteShortage(pod *v1.Pod, reason string) {
	if t.short == nil {
		t.short = &Shortage{Reason: reason, Disks: t.snapshot.Disks(pod)}
	}
	t.short.Pods = append(t.short.Pods, pod)
}

// moveByHand does what the workload's step says.
func (t *trial) moveByHand(w *workload.Workload) *UnschedulablePod {
	d := workload.DeploymentOf(t.snapshot.View, w.Sample())
	switch {
	case t.method(w) == ByDeletion && rules.SharesDisk(t.snapshot.View, w.Sample()):
		return t.replaceInTurn(w, w.Replicas)
	case t.method(w) != ByRestart || len(w.ReplicasToPlace()) == 0:
		return t.replaceInTurn(w, w.ReplicasToPlace())
	case d != nil:
		return t.roll(w, d)
	default:
		return t.replaceInTurn(w, w.Replicas)
	}
}

// replaceInTurn starts each new pod once the old one has gone. A StatefulSet fills its gaps, and then goes from its last pod to its first.
func (t *trial) replaceInTurn(w *workload.Workload, replicas []*workload.Replica) *UnschedulablePod {
	replicas = slices.Clone(replicas)
	slices.SortStableFunc(replicas, func(a, b *workload.Replica) int {
		return cmp.Or(seq.TrueFirst(a.Current == nil, b.Current == nil), workload.Ordinal(b.Pod)-workload.Ordinal(a.Pod))
	})
	for _, r := range replicas {
		t.sim.Stop(r)
		bound, unschedulable := t.start(w.Home, r.Pod, t.sim.Successor(r.Pod), true)
		if unschedulable != nil {
			return unschedulable
		}
		t.sim.Assign(r, bound.pod, bound.node)
	}
	return nil
}

// roll restarts a Deployment. Within what its strategy allows, new pods start and old ones stop in any order.
func (t *trial) roll(w *workload.Workload, d *appsv1.Deployment) *UnschedulablePod {
	old := slices.Clone(w.Replicas)
	t.random.Shuffle(len(old), func(i, j int) { old[i], old[j] = old[j], old[i] })
	slices.SortStableFunc(old, func(a, b *workload.Replica) int { return seq.TrueFirst(a.Current == nil, b.Current == nil) })
	surge, unavailable := int(deploymentutil.MaxSurge(*d)), int(deploymentutil.MaxUnavailable(*d))
	stopped := len(seq.Filter(old, func(r *workload.Replica) bool { return r.Current == nil }))
	if !deploymentutil.IsRollingUpdate(d) {
		for _, r := range old {
			t.sim.Stop(r)
		}
		stopped = len(old)
	}

	var started []placement
	for len(started) < len(old) {
		mayStop := stopped < len(old) && (stopped-len(started) < unavailable || stopped == len(started) && surge == 0)
		if len(started)-stopped < surge && (!mayStop || t.random.IntN(2) == 0) {
			pod := old[len(started)].Pod
			bound, unschedulable := t.start(w.Home, pod, t.sim.RestartedAt(pod, len(started)), !mayStop)
			if unschedulable == nil {
				started = append(started, bound)
				continue
			} else if !mayStop {
				return unschedulable
			}
		}
		t.sim.Stop(old[stopped])
		stopped++
	}
	for i, r := range old {
		t.sim.Stop(r)
		t.sim.Assign(r, started[i].pod, started[i].node)
	}
	return nil
}
