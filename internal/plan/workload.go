package plan

import (
	"cmp"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"

	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
	"github.com/bulkhead-scheduler/bulkhead/pkg/policy"
)

// workload is the pods of one workload that are in one group.
type workload struct {
	cluster.Workload
	home     *policy.Group
	replicas []*replica

	// stall is set once a trial has shown that no added node lets its pods run. Later trials leave it alone.
	stall *Stall
	// shortage is set by the first trial in which its pods need an added node.
	shortage *Shortage
}

// replica is a pod, and what stands in its place in the simulation.
type replica struct {
	pod *v1.Pod
	// now is the pod or its successor, or nil while neither has a node. Assign to it with cluster.Set.
	now *v1.Pod
	// astray is true of a pod that is Pending, or is bound to a node that is not of its group.
	astray bool
	// spilled says that it has overflowed there.
	spilled bool
}

// fault is that of a bound replica that is astray.
func (r *replica) fault() v1alpha1.MoveReason {
	if r.spilled {
		return v1alpha1.MoveOverflowed
	}
	return v1alpha1.MoveMisplaced
}

func workloadsOf(s *cluster.Snapshot) []*workload {
	type key struct {
		cluster.Workload
		home *policy.Group
	}
	var all []*workload
	byKey := map[key]*workload{}
	for _, pod := range s.Pods {
		k, bound := key{cluster.WorkloadOf(pod), s.Home(pod)}, s.Node(pod.Spec.NodeName) != nil
		if k.home == nil || !cluster.IsMovable(pod) || !bound && (pod.Spec.NodeName != "" || len(pod.Spec.SchedulingGates) > 0) {
			continue
		}
		if byKey[k] == nil {
			byKey[k] = &workload{Workload: k.Workload, home: k.home}
			all = append(all, byKey[k])
		}
		r := &replica{pod: pod, astray: s.Host(pod) != k.home}
		if bound {
			r.now, r.spilled = pod, r.astray && s.Cause(pod) == cluster.Overflow
		}
		byKey[k].replicas = append(byKey[k].replicas, r)
	}
	return all
}

// sample is one of its pods, and if possible one that its controller still has.
func (w *workload) sample() *v1.Pod {
	if len(w.replicas) > 1 && cluster.IsMoving(w.replicas[0].pod) {
		return w.replicas[1].pod
	}
	return w.replicas[0].pod
}

func (w *workload) astray() []*replica {
	return filter(w.replicas, func(r *replica) bool { return r.astray })
}

func podsOf(replicas []*replica) []*v1.Pod {
	pods := make([]*v1.Pod, len(replicas))
	for i, r := range replicas {
		pods[i] = r.pod
	}
	return pods
}

// isEnrolled reports whether something keeps the pod in its group.
func isEnrolled(pod *v1.Pod) bool {
	return cluster.IsStamped(pod) || pod.Spec.SchedulerName == v1alpha1.SchedulerName
}

// staysOut returns what would keep the workload's new pods from being held to their group, or "".
func (p *planner) staysOut(w *workload) Hindrance {
	switch pod := w.sample(); {
	case p.snapshot.Pinned.Has(pod.UID):
		return HasNodeName
	case cluster.NamesThirdScheduler(p.successor(pod, false)):
		return ThirdScheduler
	case !isEnrolled(p.successor(pod, false)):
		return NotAdmitted
	}
	return ""
}

// staysPut returns what keeps a command from having the workload's pods made anew, or "". They will be one day, and so need room.
func (p *planner) staysPut(w *workload) Hindrance {
	switch d := p.snapshot.Deployment(w.sample()); {
	case p.method(w) == ByWaiting:
	case w.Kind == cluster.KindPod:
		return NoController
	case w.Kind == cluster.KindJob:
		return RunsToEnd
	case d != nil && d.Spec.Paused:
		return Paused
	}
	return ""
}

func (p *planner) method(w *workload) Method {
	astray := podsOf(w.astray())
	if len(astray) > 0 && !slices.ContainsFunc(astray, p.needsRecreating) {
		return ByWaiting
	}
	switch owner := p.snapshot.Object(w.Workload).(type) {
	case *appsv1.Deployment:
		return ByRestart
	case *appsv1.StatefulSet:
		// A rolling update waits for a pod that is Pending, however old.
		if owner.Spec.UpdateStrategy.Type != appsv1.OnDeleteStatefulSetStrategyType && cluster.Partition(owner) == 0 && !slices.ContainsFunc(astray, cluster.IsPending) {
			return ByRestart
		}
	}
	return ByDeletion
}

// needsRecreating is false for a Pending pod that has all that a new one would.
func (p *planner) needsRecreating(pod *v1.Pod) bool {
	next := p.successor(pod, false)
	return !cluster.IsPending(pod) || next.Spec.SchedulerName != pod.Spec.SchedulerName || cluster.IsStamped(next) != cluster.IsStamped(pod) ||
		p.snapshot.Policy.HasOldStamp(pod, p.snapshot.NamespaceLabels(pod.Namespace))
}

// movers returns the workloads that have pods to move, in order.
func (p *planner) movers() []*workload {
	return p.inOrder(filter(p.workloads, func(w *workload) bool { return len(w.astray()) > 0 && p.staysOut(w) == "" }))
}

// inOrder sorts workloads that are to move. Those that leave dedicated nodes make room, and so go first.
// Then come those that have fewest nodes to choose from, and then the largest, which packs best.
func (p *planner) inOrder(movers []*workload) []*workload {
	type rank struct {
		leaves, hasDisk, choosy bool
		milliCPU, memory        int64
	}
	ranks := map[*workload]rank{}
	for _, w := range movers {
		pod := w.sample()
		ranks[w] = rank{
			len(w.home.NodeRules) == 0, len(p.snapshot.Disks(pod)) > 0, len(pod.Spec.NodeSelector) > 0 || hasHardSpread(p.successor(pod, false)),
			cluster.Request(pod, v1.ResourceCPU), cluster.Request(pod, v1.ResourceMemory),
		}
	}
	slices.SortStableFunc(movers, func(v, w *workload) int {
		a, b := ranks[v], ranks[w]
		return cmp.Or(trueFirst(a.leaves, b.leaves), trueFirst(a.hasDisk, b.hasDisk), trueFirst(a.choosy, b.choosy),
			cmp.Compare(b.milliCPU, a.milliCPU), cmp.Compare(b.memory, a.memory))
	})
	return movers
}

func hasHardSpread(pod *v1.Pod) bool {
	for _, mode := range policy.AffinityTerms(pod) {
		if mode == v1alpha1.SpreadRequired {
			return true
		}
	}
	return slices.ContainsFunc(pod.Spec.TopologySpreadConstraints, func(c v1.TopologySpreadConstraint) bool { return c.WhenUnsatisfiable == v1.DoNotSchedule })
}

func (p *planner) blocked() []Blocked {
	var blocked []Blocked
	for _, w := range p.workloads {
		b := Blocked{Workload: w.Workload, Group: w.home, Pods: podsOf(w.astray()), Stall: w.stall}
		switch {
		case w.stall != nil && len(b.Pods) == 0:
			b.Hindrance, b.Pods = Stranded, podsOf(w.replicas)
		case w.stall != nil:
			b.Hindrance = Stranded
		case len(b.Pods) > 0:
			b.Hindrance = cmp.Or(p.staysOut(w), p.staysPut(w))
		}
		if b.Hindrance != "" {
			blocked = append(blocked, b)
		}
	}
	return blocked
}

// stillPending returns the pods that have no node in the simulation.
func (p *planner) stillPending() []*v1.Pod {
	placed := map[*v1.Pod]bool{}
	for _, w := range p.workloads {
		for _, r := range w.replicas {
			placed[r.pod] = r.now != nil
		}
	}
	return filter(p.snapshot.PodsOn(""), func(pod *v1.Pod) bool { return !placed[pod] })
}
