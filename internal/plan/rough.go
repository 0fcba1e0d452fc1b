package plan

import (
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
	"github.com/bulkhead-scheduler/bulkhead/pkg/policy"
)

// playRoughly is play for more pods than every plugin can be asked about. Those that have disks or rules of their own
// get the full treatment while the budget lasts. The rest all leave, and are then packed.
func (t *trial) playRoughly(movers []*workload) {
	t.begin(Moving, nil)
	t.isRough = true
	var exact, rough []*workload
	budget := t.affordable()
	for _, w := range movers {
		if pod := w.sample(); len(w.replicas) <= budget && (cluster.HasClaims(pod) || len(pod.Spec.NodeSelector) > 0) {
			exact, budget = append(exact, w), budget-len(w.replicas)
			continue
		}
		rough = append(rough, w)
		for _, r := range w.astray() {
			t.stop(r)
		}
	}
	t.limit(Moving, nil, t.affordable()-budget)
	t.moveAll(exact)
	t.grows = true
	packers := map[*policy.Group]*packer{}
	for _, w := range rough {
		if packers[w.home] == nil {
			t.begin(Moving, w.home)
			packers[w.home] = &packer{trial: t, home: w.home}
		}
		if stall := t.attempt(w, packers[w.home].packAstray); stall != nil {
			w.stall, stall.Disks, stall.HasNoNodes = stall, t.snapshot.Disks(stall.Pod), len(t.simulator.Nodes(w.home)) == 0
		} else {
			t.order = append(t.order, w)
		}
	}
	// A restart must find the room that others have left.
	slices.SortStableFunc(t.order, func(v, w *workload) int { return trueFirst(len(v.home.NodeRules) == 0, len(w.home.NodeRules) == 0) })
	t.restartAll()
	t.survive()
}

// A packer gives each pod the first node that takes it. Of spread and pod affinity it knows only that peers may not share a node.
type packer struct {
	*trial
	home *policy.Group
	// cursor stays on a node until it turns a pod away.
	cursor int
}

func (p *packer) packAstray(w *workload) *Stall {
	taken := p.nodesToAvoid(w)
	for _, r := range w.astray() {
		bound, stall := p.pack(r.pod, taken)
		if stall != nil {
			return stall
		}
		cluster.Set(p.simulator, &r.now, bound)
	}
	return nil
}

// nodesToAvoid returns those of the workload's pods, or nil if its pods may share.
func (p *packer) nodesToAvoid(w *workload) sets.Set[string] {
	next := p.successor(w.sample(), false)
	if nodes, _ := w.home.Adds(next, p.snapshot.NamespaceLabels(w.Namespace)); nodes != v1alpha1.SpreadRequired && !hasAntiAffinity(next) {
		return nil
	}
	taken := sets.New[string]()
	for _, r := range w.replicas {
		if r.now != nil {
			taken.Insert(r.now.Spec.NodeName)
		}
	}
	return taken
}

func hasAntiAffinity(pod *v1.Pod) bool {
	a := pod.Spec.Affinity
	return a != nil && a.PodAntiAffinity != nil && len(a.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution) > 0
}

func (p *packer) pack(pod *v1.Pod, taken sets.Set[string]) (*v1.Pod, *Stall) {
	next, nodes := p.successor(pod, false), p.simulator.Nodes(p.home)
	cycle := p.simulator.Begin(cluster.NodeLocal, next, 0)
	milliCPU := cluster.Request(next, v1.ResourceCPU)
	var found *v1.Node
	for i := 0; i < len(nodes) && found == nil; i++ {
		node := nodes[(p.cursor+i)%len(nodes)]
		// Most nodes are full, and this is a hundred times quicker than asking the plugins.
		info := cycle.NodeInfo(node)
		if info.GetRequested().GetMilliCPU()+milliCPU <= info.GetAllocatable().GetMilliCPU() && !taken.Has(node.Name) && cycle.Verdict(node).IsSuccess() {
			found, p.cursor = node, (p.cursor+i)%len(nodes)
		}
	}
	reason := ""
	if found == nil || cluster.IsMadeUp(found.Name) && p.short == nil {
		_, reason = cycle.Feasible(nodes[:min(len(nodes), 10)], 0)
	}
	if found == nil {
		// Each addition rebuilds the scheduler's list of nodes, so they come in batches of 3% of those before.
		added := p.grow(p.home, cluster.NodeLocal, pod, next, 1+len(p.models)/32)
		if len(added) == 0 {
			return nil, &Stall{Pod: pod, Reason: reason}
		}
		found, p.cursor = added[0], len(nodes)
	}
	if cluster.IsMadeUp(found.Name) {
		p.noteShortage(pod, reason)
	}
	if taken != nil {
		taken.Insert(found.Name)
	}
	return p.simulator.Bind(next, found), nil
}
