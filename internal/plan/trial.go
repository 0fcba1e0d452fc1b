package plan

import (
	"cmp"
	"math/rand/v2"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	deploymentutil "k8s.io/kubernetes/pkg/controller/deployment/util"

	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/pkg/policy"
)

// A trial is one way in which schedulers and controllers could carry out a plan. It neither preempts nor overflows.
type trial struct {
	*planner
	dice    *rand.Rand
	isFirst bool
	// mayGrow allows it to add nodes, and grows says that it does so now.
	mayGrow, grows bool
	// avoid is a zone in which it adds none.
	avoid string

	// models are those of the added nodes.
	models []*v1.Node
	// moved are the controller's steps, and order has the workloads that were moved by hand after them.
	moved   []Step
	order   []*workload
	isRough bool
	// failed says that the nodes that it began with were too few, or that it has stranded a workload.
	failed bool
	// short is of the workload in hand.
	short *Shortage
	// losses are those that no added node makes up for.
	losses []Finding
}

// Stall is a pod that no node takes.
type Stall struct {
	fact
	// Pod is as it is now, and Reason is the commonest for which nodes refuse its successor.
	Pod    *v1.Pod
	Reason string
	Disks  []cluster.Disk
	// HasNoNodes is said of its group.
	HasNoNodes bool
	// RoutingHelps says that it is merely stamped, and that Bulkhead would place it.
	RoutingHelps bool
}

// Shortage is pods that fit only on added nodes.
type Shortage struct {
	fact
	Pods   []*v1.Pod
	Reason string
	Models []*v1.Node
	// Disks are the first pod's.
	Disks []cluster.Disk
}

func (t *trial) stop(r *replica) {
	if r.now != nil {
		t.simulator.Evict(r.now)
		cluster.Set(t.simulator, &r.now, nil)
	}
}

// start schedules the successor of a pod. If no node takes it, it adds one only if mustFit.
func (t *trial) start(home *policy.Group, pod, next *v1.Pod, mustFit bool) (*v1.Pod, *Stall) {
	t.spent += len(t.snapshot.Nodes) + cycleWork
	nodes, profile := t.simulator.Nodes(home), cluster.ProfileOf(next)
	if !isEnrolled(next) {
		profile = cluster.Bulkhead // the question is what the group can hold
	}
	cycle := t.simulator.Begin(profile, next, 0)
	feasible, reason := cycle.Feasible(nodes, t.dice.IntN(len(nodes)+1))
	if len(feasible) == 0 && mustFit && t.grows {
		feasible = t.grow(home, profile, pod, next, 1)
	}
	if len(feasible) == 0 {
		return nil, &Stall{Pod: pod, Reason: reason}
	}
	if !slices.ContainsFunc(feasible, func(node *v1.Node) bool { return !cluster.IsMadeUp(node.Name) }) {
		t.noteShortage(pod, reason)
	}
	best := cycle.Best(feasible)
	return t.simulator.Bind(next, best[t.dice.IntN(len(best))]), nil
}

func (t *trial) noteShortage(pod *v1.Pod, reason string) {
	if t.short == nil {
		t.short = &Shortage{Reason: reason, Disks: t.snapshot.Disks(pod)}
	}
	t.short.Pods = append(t.short.Pods, pod)
}

// move does what the workload's step says.
func (t *trial) move(w *workload) *Stall {
	d := t.snapshot.Deployment(w.sample())
	switch {
	case t.method(w) != ByRestart || len(w.astray()) == 0:
		return t.replaceInTurn(w, w.astray())
	case d != nil:
		return t.roll(w, d)
	default:
		return t.replaceInTurn(w, w.replicas)
	}
}

// replaceInTurn starts each new pod once the old one has gone. A StatefulSet fills its gaps, and then goes from its last pod to its first.
func (t *trial) replaceInTurn(w *workload, replicas []*replica) *Stall {
	replicas = slices.Clone(replicas)
	slices.SortStableFunc(replicas, func(a, b *replica) int {
		return cmp.Or(trueFirst(a.now == nil, b.now == nil), cluster.Ordinal(b.pod)-cluster.Ordinal(a.pod))
	})
	for _, r := range replicas {
		t.stop(r)
		bound, stall := t.start(w.home, r.pod, t.successor(r.pod, false), true)
		if stall != nil {
			return stall
		}
		cluster.Set(t.simulator, &r.now, bound)
	}
	return nil
}

// roll restarts a Deployment. Within what its strategy allows, new pods start and old ones stop in any order.
func (t *trial) roll(w *workload, d *appsv1.Deployment) *Stall {
	old := slices.Clone(w.replicas)
	t.dice.Shuffle(len(old), func(i, j int) { old[i], old[j] = old[j], old[i] })
	slices.SortStableFunc(old, func(a, b *replica) int { return trueFirst(a.now == nil, b.now == nil) })
	surge, unavailable := int(deploymentutil.MaxSurge(*d)), int(deploymentutil.MaxUnavailable(*d))
	stopped := len(filter(old, func(r *replica) bool { return r.now == nil }))
	if !deploymentutil.IsRollingUpdate(d) {
		for _, r := range old {
			t.stop(r)
		}
		stopped = len(old)
	}

	var started []*v1.Pod
	for len(started) < len(old) {
		mayStop := stopped < len(old) && (stopped-len(started) < unavailable || stopped == len(started) && surge == 0)
		if len(started)-stopped < surge && (!mayStop || t.dice.IntN(2) == 0) {
			pod := old[len(started)].pod
			bound, stall := t.start(w.home, pod, t.successor(pod, true), !mayStop)
			if stall == nil {
				started = append(started, bound)
				continue
			} else if !mayStop {
				return stall
			}
		}
		t.stop(old[stopped])
		stopped++
	}
	for i, r := range old {
		t.stop(r)
		cluster.Set(t.simulator, &r.now, started[i])
	}
	return nil
}
