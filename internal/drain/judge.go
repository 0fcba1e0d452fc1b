package drain

import (
	"slices"

	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/bulkhead-scheduler/bulkhead/internal/apis/podmove"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster/taints"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster/workload"
	"github.com/bulkhead-scheduler/bulkhead/internal/move"
	"github.com/bulkhead-scheduler/bulkhead/internal/move/rules"
	"github.com/bulkhead-scheduler/bulkhead/internal/move/step"
	"github.com/bulkhead-scheduler/bulkhead/internal/seq"
	"github.com/bulkhead-scheduler/bulkhead/internal/simulate"
)

// Verdict is the leader's answer to whether a pod starts first. If it has no field set, the pod has to wait for other pods to move.
type Verdict struct {
	// Pass is why the pod does not start first.
	Pass podmove.PassCause
	// Start is the request's new spec, if the pod does.
	Start *podmove.Spec
}

// AwaitsVerdict returns the pod of a request that the Judge has to decide, or nil. Method Wait deals with all the others.
func AwaitsVerdict(s *cluster.View, m *podmove.PodMove) *v1.Pod {
	if !m.IsRunning() || m.Spec.Method != podmove.Wait || m.Status.PassCause != "" {
		return nil
	}
	pod := step.Observe(s, m).Pod
	if pod == nil || !cluster.Serves(pod) || !isBeingEmptied(s, pod) || !s.Now.Before(endOfHold(s, pod, m)) || whyNotStartFirst(s, pod) != "" {
		return nil
	}
	return pod
}

// NeedsSimulation reports whether the Judge has something new to say about a request. The leader takes no snapshot while nothing can start.
func NeedsSimulation(s *cluster.View, m *podmove.PodMove) bool {
	pod := AwaitsVerdict(s, m)
	return pod != nil && (m.Status.WaitingFor == "" || !waitsForOtherMoves(s, pod, nil))
}

// waitsForOtherMoves reports whether moves under way use up the workload's maxSurge or a quota, or are moving the pod already.
// It counts the coming successors too. Their moves have been decided, and have yet to detach a pod.
func waitsForOtherMoves(s *cluster.View, pod *v1.Pod, coming []*v1.Pod) bool {
	ref := workload.Of(s, pod)
	surge := len(seq.Filter(coming, func(successor *v1.Pod) bool { return workload.Of(s, successor) == ref }))
	for _, m := range s.MovesOf(ref) {
		if !m.IsRunning() || m.Spec.Method == podmove.Wait {
			continue
		}
		if m.Spec.Pod.UID == pod.UID {
			return true
		}
		if m.Status.StartTime != nil {
			surge++
		}
	}
	successor := workload.Successor(s, pod, s.Admission(pod.Namespace))
	return cluster.IsMoving(pod) || surge >= workload.OwnerOf(s, pod).MaxSurge || rules.BusyQuota(s, successor, coming) != ""
}

// Judge gives verdicts on the requests of one snapshot. Each verdict allows for the successors of the verdicts before it.
type Judge struct {
	sim *simulate.Simulator
	// emptying are the nodes that are cordoned or being removed.
	emptying []*v1.Node
	coming   []*v1.Pod
	// planned are the successors that the simulator has on a node, and the scheduler has yet to place.
	planned []*v1.Pod
	// isShort says, by a drained node's name, that the node's pods may not all find room.
	isShort map[string]bool
}

// NewJudge changes the simulator.
func NewJudge(sim *simulate.Simulator) *Judge {
	s := sim.Snapshot
	j := &Judge{sim: sim, emptying: seq.Filter(sim.Nodes(nil), taints.IsDraining), isShort: map[string]bool{}}
	sim.SkipAgentWaits()
	for _, m := range s.Moves {
		_, isKnown := j.isShort[m.Spec.From]
		if pod := AwaitsVerdict(s.View, m); pod != nil && !isKnown && isKeptByBudget(s.View, pod) {
			j.isShort[m.Spec.From] = isRoomShort(sim, m.Spec.From)
		}
	}
	for _, reserved := range step.Reservations(sim) {
		j.planned = append(j.planned, sim.Bind(reserved.Pod, reserved.Node))
	}
	for _, m := range s.Moves {
		if m.IsRunning() && m.Spec.Method == podmove.StartFirst {
			// The cache can have a move's start before it has the detached pod.
			if pod := step.Observe(s.View, m).Pod; pod != nil && (m.Status.StartTime == nil || !cluster.IsMoving(pod)) {
				j.coming = append(j.coming, sim.Successor(pod))
			}
		}
	}
	return j
}

// Decide takes a request, and the pod that AwaitsVerdict returns for it from the simulator's snapshot.
func (j *Judge) Decide(request *podmove.PodMove, pod *v1.Pod) Verdict {
	s, successor := j.sim.Snapshot.View, j.sim.Successor(pod)
	if waitsForOtherMoves(s, pod, j.coming) {
		return Verdict{}
	}
	// A successor adds to its budget, and so could let another workload's pod go that the budget would keep.
	if budget := sharedBudget(s, pod); budget != nil {
		if isKeptByBudget(s, pod) {
			return Verdict{Pass: PassBudget}
		}
		if budget.Status.DisruptionsAllowed == 0 {
			return Verdict{} // the budget's other pods may yet become Ready
		}
	}
	to, cause := j.place(pod, successor)
	if cause != "" {
		return Verdict{Pass: cause}
	}
	if j.isShort[request.Spec.From] && isKeptByBudget(s, pod) {
		return Verdict{}
	}
	j.coming = append(j.coming, successor)
	j.sim.MarkMoving(pod)
	if to != nil {
		j.planned = append(j.planned, j.sim.Bind(successor, to))
	}

	spec := step.Record(j.sim, move.Move{Problem: move.Problem{Reason: podmove.Eviction}, Pod: pod, Method: podmove.StartFirst, To: to}).Spec
	spec.Deadline, spec.GracePeriodSeconds = request.Spec.Deadline, request.Spec.GracePeriodSeconds
	// A workload that lacks Ready pods need only keep those that it has.
	spec.Replicas = min(spec.Replicas, int32(len(seq.Filter(workload.PodsOf(s, workload.Of(s, pod)), cluster.Serves))))
	return Verdict{Start: &spec}
}

// sharedBudget returns the pod's PodDisruptionBudget if that also covers another workload's pod on a node that is being emptied.
func sharedBudget(s *cluster.View, pod *v1.Pod) *policyv1.PodDisruptionBudget {
	ref := workload.Of(s, pod)
	for _, budget := range s.BudgetsOf(pod) {
		if slices.ContainsFunc(s.PodsIn(pod.Namespace), func(other *v1.Pod) bool {
			return cluster.Serves(other) && isBeingEmptied(s, other) && workload.Of(s, other) != ref && slices.Contains(s.BudgetsOf(other), budget)
		}) {
			return budget
		}
	}
	return nil
}

// place simulates the successor with and without the old pod. It returns no node and no cause if the successor fits
// nowhere either way: being Pending, the successor makes an autoscaler add a node.
func (j *Judge) place(pod, successor *v1.Pod) (to *v1.Node, cause podmove.PassCause) {
	request := simulate.Request{Pod: successor, Home: j.sim.Snapshot.Home(pod), Overflow: true, MayPreempt: true}
	j.sim.Suppose(func() {
		old := j.sim.MarkMoving(pod)
		beside := j.sim.Schedule(request)
		to = beside.First()
		switch {
		case beside.Err != nil:
			cause = PassNotSimulated
		case beside.Preempts:
			cause = PassWouldPreempt
		case j.mayReturn(successor, old):
			cause = PassWouldReturn
		case to != nil && j.mayMisplaceInPlannedRoom(request, old):
			cause = PassWouldMisplace
		default:
			cause = j.compare(request, beside, old)
		}
		if cause != "" || to != nil || !cluster.HasHardSpread(successor) {
			return
		}
		// The old pod must not keep the successor off the autoscaler's node either, nor let it onto a wrong one.
		node := j.sim.Snapshot.Node(pod.Spec.NodeName)
		for _, zone := range sets.List(sets.New(j.sim.Snapshot.ZonesFor(pod)...).Insert(cluster.Zone(node))) {
			j.sim.AddNode(simulate.Healthy(node, zone))
		}
		cause = j.compare(request, j.sim.Schedule(request), old)
	})
	return to, cause
}

// mayReturn reports whether the successor could land on a node that is being emptied, now or once that node's other pods have gone.
func (j *Judge) mayReturn(successor, old *v1.Pod) (fits bool) {
	if len(j.emptying) == 0 {
		return false
	}
	now := j.sim.Schedule(simulate.Request{Pod: successor, Nodes: j.emptying, FirstFit: true})
	if now.First() != nil || !now.LacksRoom {
		return now.First() != nil
	}
	// Spread keeps a pod out only until its peers have landed elsewhere.
	unspread := *successor
	unspread.Spec.TopologySpreadConstraints = nil
	j.sim.Suppose(func() {
		for _, node := range j.emptying {
			for _, pod := range j.sim.PodsOn(node) {
				if pod.UID != old.UID {
					j.sim.Evict(pod)
				}
			}
		}
		fits = j.sim.Fits(simulate.ProfileOf(successor), &unspread, j.emptying...)
	})
	return fits
}

// mayMisplaceInPlannedRoom reports whether the successor could land wrongly if other workloads' successors do not take their planned nodes.
func (j *Judge) mayMisplaceInPlannedRoom(request simulate.Request, old *v1.Pod) (mayMisplace bool) {
	if len(j.planned) == 0 || !cluster.HasHardSpread(request.Pod) {
		return false
	}
	s := j.sim.Snapshot.View
	j.sim.Suppose(func() {
		for _, other := range j.planned {
			if workload.Of(s, other) != workload.Of(s, request.Pod) {
				j.sim.Evict(other)
			}
		}
		mayMisplace = !j.sim.FitsAllWithout(request, j.sim.Schedule(request).Feasible, old)
	})
	return mayMisplace
}

// compare returns how the old pod changes where its successor can land, or "". beside is the result with the old pod there.
func (j *Judge) compare(request simulate.Request, beside simulate.Result, old *v1.Pod) (cause podmove.PassCause) {
	if len(beside.Feasible) > 0 {
		if !j.sim.FitsAllWithout(request, beside.Feasible, old) {
			return PassWouldMisplace
		}
		return ""
	}
	j.sim.Suppose(func() {
		j.sim.Evict(old)
		if alone := j.sim.Schedule(request); alone.First() != nil || alone.Preempts {
			cause = PassNeedsItsRoom
		}
	})
	return cause
}
