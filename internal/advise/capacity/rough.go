package capacity

import (
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/sets"
	fwk "k8s.io/kube-scheduler/framework"

	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster/workload"
	"github.com/bulkhead-scheduler/bulkhead/internal/node/room"
	"github.com/bulkhead-scheduler/bulkhead/internal/seq"
	"github.com/bulkhead-scheduler/bulkhead/internal/simulate"
	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
	"github.com/bulkhead-scheduler/bulkhead/pkg/policy"
)

// playRoughly is play for more pods than every plugin can be asked about. Those that have disks or rules of their own
// are simulated in full while the budget lasts. The rest all leave, and are then packed.
func (t *trial) playRoughly(movers []*workload.Workload) {
	t.startStage(simulate.Moving, nil)
	t.isRough = true
	for _, w := range seq.Filter(t.sim.Workloads, (*workload.Workload).IsPlaceholder) {
		for _, r := range w.Replicas {
			t.sim.Stop(r)
		}
	}
	var exact, rough []*workload.Workload
	budget := t.sim.Affordable()
	for _, w := range movers {
		if pod := w.Sample(); len(w.Replicas) <= budget && (cluster.HasClaims(pod) || len(pod.Spec.NodeSelector) > 0) {
			exact, budget = append(exact, w), budget-len(w.Replicas)
			continue
		}
		rough = append(rough, w)
		for _, r := range w.ReplicasToPlace() {
			t.sim.Stop(r)
		}
	}
	t.sim.CutShort(simulate.Moving, nil, t.sim.Affordable()-budget)
	t.moveAll(exact)
	t.grows = true
	packers := map[*policy.Group]*packer{}
	for _, w := range rough {
		if packers[w.Home] == nil {
			t.startStage(simulate.Moving, w.Home)
			packers[w.Home] = &packer{trial: t, home: w.Home}
		}
		if unschedulable := t.attempt(w, packers[w.Home].packAstray); unschedulable != nil {
			t.noteStranded(w, unschedulable)
		} else {
			t.order = append(t.order, w)
		}
	}
	// A restart must find the room that others have left.
	slices.SortStableFunc(t.order, func(v, w *workload.Workload) int {
		return seq.TrueFirst(len(v.Home.NodeRules) == 0, len(w.Home.NodeRules) == 0)
	})
	t.restartAll()
	t.addNodesForOutages()
}

// A packer gives each pod the first node that takes it. Of spread and pod affinity it knows only that peers may not share a node.
type packer struct {
	*trial
	home *policy.Group
	// cursor stays on a node until it turns a pod away.
	cursor int
	// model is the last pod packed, and need its requests. refusals has the generation at which each node has refused a pod like it.
	model    *v1.Pod
	need     room.Need
	refusals map[fwk.NodeInfo]int64
}

func (p *packer) packAstray(w *workload.Workload) *UnschedulablePod {
	taken := p.nodesToAvoid(w)
	toPlace := w.ReplicasToPlace()
	for i, r := range toPlace {
		avoid := taken
		if taken == nil && i == 1 && isOnSeveralNodes(w) {
			avoid = sets.New(toPlace[0].Node.Name)
		}
		bound, unschedulable := p.pack(r.Pod, avoid)
		if unschedulable != nil {
			return unschedulable
		}
		p.sim.Assign(r, bound.pod, bound.node)
	}
	return nil
}

// nodesToAvoid returns the nodes of the workload's pods, or nil if its pods may share.
func (p *packer) nodesToAvoid(w *workload.Workload) sets.Set[string] {
	next := p.sim.Successor(w.Sample())
	if nodes, _ := w.Home.Adds(next, p.snapshot.NamespaceLabels(w.Namespace)); nodes != v1alpha1.SpreadRequired && !cluster.HasAntiAffinity(next) {
		return nil
	}
	taken := sets.New[string]()
	for _, r := range w.Replicas {
		if r.Current != nil {
			taken.Insert(r.Current.Spec.NodeName)
		}
	}
	return taken
}

func (p *packer) pack(pod *v1.Pod, taken sets.Set[string]) (placement, *UnschedulablePod) {
	next, nodes := p.sim.Successor(pod), p.sim.Nodes(p.home)
	var found *v1.Node
	reason := ""
	if len(nodes) > 0 {
		found = p.firstFit(next, nodes, taken)
		if found == nil || simulate.IsMadeUp(found.Name) && p.short == nil {
			reason = p.sim.Schedule(simulate.Request{Pod: next, Profile: simulate.NodeLocal, Nodes: nodes[:min(len(nodes), 10)]}).Reason
		}
	}
	if found == nil {
		// Each addition rebuilds the scheduler's list of nodes, so they come in batches of 3% of those before.
		refused := &UnschedulablePod{Pod: pod, Reason: reason}
		added := p.grow(p.home, simulate.NodeLocal, refused, next, 1+len(p.models)/32)
		if len(added) == 0 {
			return placement{}, refused
		}
		found, p.cursor = added[0], len(nodes)
	}
	if simulate.IsMadeUp(found.Name) {
		p.noteShortage(pod, reason)
	}
	if taken != nil {
		taken.Insert(found.Name)
	}
	return placement{p.sim.Bind(next, found), found}, nil
}

// firstFit returns the first node from the cursor on that takes the pod, and moves the cursor there.
func (p *packer) firstFit(pod *v1.Pod, nodes []*v1.Node, taken sets.Set[string]) *v1.Node {
	if p.model == nil || p.model != pod && !isJudgedAlike(p.model, pod) {
		p.need, p.refusals = room.NeedOf(pod), map[fwk.NodeInfo]int64{}
	}
	p.model = pod
	var last fwk.NodeInfo
	// Most nodes are full, and this is a hundred times quicker than asking the plugins.
	consider := func(info fwk.NodeInfo) bool {
		if p.need.Exceeds(info) || p.refusals[info] == info.GetGeneration() || taken.Has(info.Node().Name) {
			return false
		}
		last, p.refusals[info] = info, info.GetGeneration()
		return true
	}
	found := p.sim.Schedule(simulate.Request{Pod: pod, Profile: simulate.NodeLocal, Home: p.home, Nodes: nodes, Start: p.cursor, FirstFit: true, Consider: consider}).First()
	if found == nil {
		return nil
	}
	delete(p.refusals, last)
	if found != nodes[p.cursor%len(nodes)] {
		p.cursor = slices.Index(nodes, found)
	}
	return found
}

// isJudgedAlike reports whether the NodeLocal profile gives both pods the same verdict on any node.
func isJudgedAlike(a, b *v1.Pod) bool {
	local := func(pod *v1.Pod) v1.PodSpec {
		spec := pod.Spec
		spec.TopologySpreadConstraints = nil
		if spec.Affinity != nil {
			spec.Affinity = &v1.Affinity{NodeAffinity: spec.Affinity.NodeAffinity}
		}
		return spec
	}
	return !cluster.HasClaims(a) && equality.Semantic.DeepEqual(local(a), local(b))
}
