package simulate

import (
	"math"
	"slices"

	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/preemption"

	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/node/nodesearch"
	"github.com/bulkhead-scheduler/bulkhead/internal/seq"
)

// minCandidates is the default of DefaultPreemption's minCandidateNodesAbsolute. The plugin may stop looking once it has so many nodes.
const minCandidates = 100

func anyPod(*v1.Pod) bool { return true }

// fitsByPreempting reports whether the node would take the pod once it had preempted the pods that it outranks and that isVictim accepts.
func (c *Cycle) fitsByPreempting(node *v1.Node, isVictim func(*v1.Pod) bool) bool {
	if !nodesearch.MayPreempt(c.pod) {
		return false
	}
	victims := seq.Filter(c.NodeInfo(node).GetPods(), func(other fwk.PodInfo) bool {
		return corev1helpers.PodPriority(other.GetPod()) < corev1helpers.PodPriority(c.pod) && isVictim(other.GetPod())
	})
	return len(victims) > 0 && nodesearch.FitsWithout(c.simulator.ctx, c.framework, c.state, c.pod, c.NodeInfo(node), victims)
}

// mayPreferOtherVictims reports whether the scheduler could preempt a pod that is no placeholder, though preempting
// placeholders on one of the spare nodes would do. The full nodes are all that preemption may look at.
//
// Upstream prefers the victims that break no PodDisruptionBudget, and then those of lowest priority. It compares only a sample of the nodes.
func (c *Cycle) mayPreferOtherVictims(spare, full []*v1.Node) bool {
	highest := int32(math.MinInt32)
	for _, node := range spare {
		for _, pod := range seq.Filter(c.simulator.PodsOn(node), cluster.IsPlaceholder) {
			highest = max(highest, corev1helpers.PodPriority(pod))
			if len(c.simulator.Snapshot.BudgetsOf(pod)) > 0 {
				highest = math.MaxInt32
			}
		}
	}
	ranksAsLow := func(other fwk.PodInfo) bool {
		priority := corev1helpers.PodPriority(other.GetPod())
		return !cluster.IsPlaceholder(other.GetPod()) && priority <= highest && priority < corev1helpers.PodPriority(c.pod)
	}
	withoutSpareRoom := 0
	for _, node := range full {
		if !c.fitsByPreempting(node, anyPod) {
			continue
		}
		if !slices.Contains(spare, node) {
			withoutSpareRoom++
		}
		if withoutSpareRoom >= minCandidates || slices.ContainsFunc(c.NodeInfo(node).GetPods(), ranksAsLow) {
			return true
		}
	}
	return false
}

// Preemption is a node that takes a pod once the victims have gone.
type Preemption struct {
	Node    *v1.Node
	Victims []*v1.Pod
}

// Preemptions returns those that the scheduler might choose for a pod whose Result has Preempts. Upstream's plugin
// selects the victims and ranks the nodes. Its last criterion is when the victims started, which is not known of a simulated pod.
func (s *Simulator) Preemptions(request Request, budgets []*policyv1.PodDisruptionBudget) []Preemption {
	request, nodes := s.complete(request)
	cycle := s.Begin(request.Profile, request.Pod, 0)
	var full []fwk.NodeInfo
	for _, node := range search(cycle, request, nodes).full {
		full = append(full, cycle.NodeInfo(node))
	}
	evaluator := nodesearch.Preemption(cycle.framework).Evaluator
	candidates, _, _ := evaluator.DryRunPreemption(s.ctx, cycle.state, request.Pod, full, budgets, 0, minCandidates) // a node that has an error is no candidate
	if len(candidates) == 0 {
		return nil
	}
	rankOf := func(c preemption.Candidate) [3]int64 {
		victims := c.Victims()
		return [3]int64{victims.NumPDBViolations, int64(corev1helpers.PodPriority(victims.Pods[0])), int64(len(victims.Pods))}
	}
	best := rankOf(evaluator.SelectCandidate(s.ctx, candidates))
	var all []Preemption
	for _, c := range seq.Filter(candidates, func(c preemption.Candidate) bool { return rankOf(c) == best }) {
		i := slices.IndexFunc(full, func(info fwk.NodeInfo) bool { return info.Node().Name == c.Name() })
		all = append(all, Preemption{Node: full[i].Node(), Victims: c.Victims().Pods})
	}
	return all
}
