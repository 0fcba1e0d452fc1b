package search

import (
	v1 "k8s.io/api/core/v1"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	fwk "k8s.io/kube-scheduler/framework"

	"github.com/bulkhead-scheduler/bulkhead/internal/seq"
)

// The queue copies a node's nominated pods whenever it is asked for them. In a burst of preemptions most pods are
// nominated, so a cycle asks once for each node, and preemption takes the answers from the search.

// nomineesAhead returns the node's nominated pods that upstream's filters count for the pod.
func nomineesAhead(nominator fwk.PodNominator, pod *v1.Pod, node string) []fwk.PodInfo {
	return seq.Filter(nominator.NominatedPodsForNode(node), func(other fwk.PodInfo) bool {
		return corev1helpers.PodPriority(other.GetPod()) >= corev1helpers.PodPriority(pod) && other.GetPod().UID != pod.UID
	})
}

const nomineesKey fwk.StateKey = "BulkheadNominees"

// seenNominees has only the nodes that have any.
type seenNominees map[fwk.NodeInfo][]fwk.PodInfo

func (s seenNominees) Clone() fwk.StateData { return s }

func keepNominees(state fwk.CycleState, refusals []refusal) {
	seen := seenNominees{}
	for _, r := range refusals {
		if len(r.nominees) > 0 {
			seen[r.node] = r.nominees
		}
	}
	state.Write(nomineesKey, seen)
}

// nomineesIn asks the nominator only if the cycle had upstream's search.
func nomineesIn(state fwk.CycleState, nominator fwk.PodNominator, pod *v1.Pod) func(fwk.NodeInfo) []fwk.PodInfo {
	data, _ := state.Read(nomineesKey) // the only error is that there is none
	if seen, ok := data.(seenNominees); ok {
		return func(node fwk.NodeInfo) []fwk.PodInfo { return seen[node] }
	}
	return func(node fwk.NodeInfo) []fwk.PodInfo { return nomineesAhead(nominator, pod, node.Node().Name) }
}
