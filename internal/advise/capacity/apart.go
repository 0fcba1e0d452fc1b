package capacity

import (
	"slices"

	"github.com/bulkhead-scheduler/bulkhead/internal/cluster/workload"
	"github.com/bulkhead-scheduler/bulkhead/internal/seq"
	"github.com/bulkhead-scheduler/bulkhead/internal/simulate"
)

// SharedNode is the Reason of a node that keeps a workload's replicas apart.
const SharedNode = "its replicas would all be on one node"

// maxNodesToPart is how many nodes are added for one workload before its replicas are taken to belong together, as by pod affinity.
const maxNodesToPart = 2

// isOnSeveralNodes reports whether the workload's pods are on more than one node in the snapshot.
func isOnSeveralNodes(w *workload.Workload) bool {
	bound := seq.Filter(w.Replicas, func(r *workload.Replica) bool { return r.Pod.Spec.NodeName != "" })
	return slices.ContainsFunc(bound, func(r *workload.Replica) bool { return r.Pod.Spec.NodeName != bound[0].Pod.Spec.NodeName })
}

// isGathered reports whether the simulation has put on one node a workload that is on several.
func isGathered(w *workload.Workload) bool {
	first := w.Replicas[0].Node
	isElsewhere := func(r *workload.Replica) bool { return r.Node == nil || r.Node.Name != first.Name }
	return first != nil && !slices.ContainsFunc(w.Replicas, isElsewhere) && isOnSeveralNodes(w) && !w.Owner.RunsToEnd
}

// keepApart fails a trial that has gathered a workload on one node. If it may, it adds a node for the next round of trials to have from their start.
func (t *trial) keepApart(movers []*workload.Workload) {
	for _, w := range movers {
		if t.stranded[w] != nil || t.together.Has(w) || !isGathered(w) {
			continue
		}
		t.failed = true
		if !t.mayGrow {
			return
		}
		t.task = simulate.Moving
		t.addedToPart[w]++
		pod := w.Sample()
		if t.addedToPart[w] > maxNodesToPart || t.grow(w.Home, simulate.Bulkhead, &UnschedulablePod{Pod: pod, Reason: SharedNode}, t.sim.Successor(pod), 1) == nil {
			t.together.Insert(w)
		}
		return
	}
}
