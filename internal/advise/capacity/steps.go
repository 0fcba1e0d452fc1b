package capacity

import (
	"slices"

	v1 "k8s.io/api/core/v1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/bulkhead-scheduler/bulkhead/internal/apis/podmove"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster/workload"
	"github.com/bulkhead-scheduler/bulkhead/internal/move"
	"github.com/bulkhead-scheduler/bulkhead/internal/move/choose"
	"github.com/bulkhead-scheduler/bulkhead/internal/move/rules"
	"github.com/bulkhead-scheduler/bulkhead/internal/seq"
	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
	"github.com/bulkhead-scheduler/bulkhead/pkg/policy"
)

// Method is how a workload's pods are replaced.
type Method string

// The methods. They are part of the JSON output.
const (
	ByRestart       Method = "Restart"    // You run kubectl rollout restart.
	ByDeletion      Method = "Delete"     // You evict the pod, because a restart would never end.
	ByWaiting       Method = "Wait"       // The pod is Pending, and needs only room.
	ByStartingFirst Method = "StartFirst" // The controller starts the successor, and then evicts the pod.
	ByEviction      Method = "Evict"      // The controller evicts the pod, and then the successor starts. The pod may be Pending.
)

var controllerMethods = map[podmove.Method]Method{podmove.StartFirst: ByStartingFirst, podmove.EvictFirst: ByEviction}

// Step replaces pods of one workload.
type Step struct {
	Workload cluster.Ref
	Group    *policy.Group
	Method   Method
	// Reason is set if the controller takes the step. Blocks are set if the policy asks the controller to, and it will not.
	Reason v1alpha1.MoveReason
	Blocks []move.Block
	// Pods are those that the step is for. A restart replaces the workload's other pods too.
	Pods []Destination
	// Replacements are set for ByDeletion.
	Replacements []Replacement
	// HasDowntime says that the step leaves the workload without a Ready pod for a while.
	HasDowntime bool
}

// Destination is where one simulation put a pod's successor. The scheduler may choose another node that is as good.
type Destination struct {
	Pod *v1.Pod
	To  *v1.Node
}

// steps returns the controller's moves, and then a step for each workload that a command can move.
func (t *trial) steps() []Step {
	var steps []Step
	for _, m := range t.moves {
		steps = append(steps, Step{Workload: m.Workload, Group: m.Group, Method: controllerMethods[m.Method], Reason: m.Reason, Pods: []Destination{{m.Pod, m.To}}})
	}
	for _, w := range t.order {
		if t.stranded[w] == nil && t.whyNotRestartable(w) == "" && len(w.ReplicasToPlace()) > 0 {
			steps = append(steps, t.stepFor(w))
		}
	}
	byRef := map[cluster.Ref][]*workload.Workload{}
	for _, w := range t.sim.Workloads {
		byRef[w.Ref] = append(byRef[w.Ref], w)
	}
	for i := range steps {
		steps[i].HasDowntime = steps[i].leavesNoReadyPod(byRef[steps[i].Workload])
	}
	return steps
}

// leavesNoReadyPod takes the parts of the step's workload: one for each group that has pods of it.
func (s *Step) leavesNoReadyPod(parts []*workload.Workload) bool {
	var ready []*v1.Pod
	for _, w := range parts {
		ready = append(ready, seq.Filter(workload.Pods(w.Replicas), podutil.IsPodReady)...)
	}
	switch {
	case len(ready) == 0 || s.Method == ByWaiting || s.Method == ByStartingFirst:
		return false
	case s.Method == ByRestart:
		return parts[0].Owner.MaxUnavailable >= max(parts[0].Owner.Replicas, 1) || parts[0].Owner.HashLabel == "" && len(ready) == 1
	}
	losesAll := func(pod *v1.Pod, together int) bool {
		return podutil.IsPodReady(pod) && rules.LossOf(pod, podmove.EvictFirst, len(ready)-together).Ready == rules.AllReplicas
	}
	if s.Method == ByEviction {
		return slices.ContainsFunc(s.Pods, func(d Destination) bool { return losesAll(d.Pod, 1) })
	}
	return slices.ContainsFunc(s.Replacements, func(r Replacement) bool { return losesAll(r.Pods[0], len(r.Pods)) })
}

func (t *trial) stepFor(w *workload.Workload) Step {
	step := Step{Workload: w.Ref, Group: w.Home, Method: t.method(w)}
	if step.Method == ByDeletion {
		step.Replacements = replacements(t.snapshot, w)
	}
	for _, r := range w.ReplicasToPlace() {
		step.Pods = append(step.Pods, Destination{r.Pod, r.Node})
	}
	first := w.ReplicasToPlace()[0]
	reason := move.ReasonToPlace(first)
	if step.Method == ByEviction {
		step.Reason = reason.Name
	}
	if !t.withController || !w.Home.MovesFor(reason.Name) || cluster.IsPending(first.Pod) {
		return step
	}
	method, blocks := rules.Check(t.sim, workload.Member{Replica: first, Workload: w}, reason)
	switch {
	case len(blocks) > 0:
		step.Blocks = blocks
	case t.isRough: // a rough trial has not played the controller's moves, but has found room for them
		step.Method, step.Reason, step.Replacements = controllerMethods[method], reason.Name, nil
	default:
		step.Blocks = []move.Block{{Reason: move.NoBetterPlace}}
		if i := slices.IndexFunc(t.blockedMoves, func(b move.Blocked) bool { return b.Workload == w.Ref && b.Reason == reason.Name }); i >= 0 {
			step.Blocks = t.blockedMoves[i].Blocks
		}
	}
	return step
}

// whyNotRestartable returns what keeps a command from replacing the workload's pods, or "". Such pods will be replaced
// one day, and so still need room.
func (p *planner) whyNotRestartable(w *workload.Workload) move.BlockReason {
	if p.needsOnlyRoom(w) {
		return ""
	}
	return rules.WhyNotRestartable(w)
}

// whyKeepsData returns the block of a workload that has pods to move, and may not lose their volumes. Neither the
// controller nor the plan's commands replace such pods.
func (p *planner) whyKeepsData(w *workload.Workload) []move.Block {
	replaced := w.ReplicasToPlace()
	if len(replaced) == 0 || rules.WhyNotEnrolled(p.sim, w) != "" || rules.WhyNotRestartable(w) != "" {
		return nil
	}
	if p.method(w) == ByRestart {
		replaced = w.Replicas
	}
	for _, r := range replaced {
		consent := rules.ConsentOf(p.snapshot.View, &w.Owner, r.Pod)
		if blocks := consent.WhyNotLose(rules.LocalVolumes(r.Pod)); len(blocks) > 0 {
			return blocks
		}
	}
	return nil
}

// method returns how a user would replace the workload's pods, or ByEviction for Pending pods that the controller replaces.
func (p *planner) method(w *workload.Workload) Method {
	astray := workload.Pods(w.ReplicasToPlace())
	needsPerson := func(pod *v1.Pod) bool { return p.needsRecreating(pod) && !choose.IsReplacedOnceItFits(p.sim, w, pod) }
	switch {
	case len(astray) > 0 && !slices.ContainsFunc(astray, p.needsRecreating):
		return ByWaiting
	case len(astray) > 0 && p.withController && !slices.ContainsFunc(astray, needsPerson):
		return ByEviction
	case w.Kind == cluster.KindStatefulSet && slices.ContainsFunc(astray, cluster.IsPending):
		return ByDeletion // a StatefulSet's rolling update waits for a Pending pod, however old
	case rules.CanRestart(p.snapshot.View, &w.Owner, w.Sample()):
		return ByRestart
	}
	return ByDeletion
}

// needsOnlyRoom reports whether the workload's astray pods are Pending, and start with no command once there is room.
func (p *planner) needsOnlyRoom(w *workload.Workload) bool {
	method := p.method(w)
	return method == ByWaiting || method == ByEviction
}

// needsRecreating is false for a Pending pod that has all that its successor would have.
func (p *planner) needsRecreating(pod *v1.Pod) bool {
	return !cluster.IsPending(pod) || choose.SuccessorDiffers(p.sim, pod)
}

// movers returns the workloads that have pods to move, in the order in which to move them.
func (p *planner) movers() []*workload.Workload {
	movers := seq.Filter(p.workloads, func(w *workload.Workload) bool {
		return len(w.ReplicasToPlace()) > 0 && rules.WhyNotEnrolled(p.sim, w) == "" && p.keepsData[w] == nil
	})
	p.sim.SortForMoving(movers)
	return movers
}
