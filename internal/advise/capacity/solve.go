package capacity

import (
	"math/rand/v2"
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster/workload"
	"github.com/bulkhead-scheduler/bulkhead/internal/move/choose"
	"github.com/bulkhead-scheduler/bulkhead/internal/move/rules"
	"github.com/bulkhead-scheduler/bulkhead/internal/seq"
	"github.com/bulkhead-scheduler/bulkhead/internal/simulate"
	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
)

const (
	// maxTrials is how many ways of breaking ties a set of nodes must pass. A scheduler takes any of the nodes that
	// score best, and a controller any of its old pods, so one simulation that fits proves little.
	maxTrials = 32
)

// solve finds nodes to add with which every trial passes, and without any one of which some trial does not.
// It returns the first such trial, and leaves the simulator as that ends.
func (p *planner) solve() *trial {
	movers, pods := p.movers(), 1
	for _, w := range movers {
		pods += len(w.Replicas)
	}
	if pods > p.sim.Affordable() {
		t := p.newTrial(nil, 0, true)
		t.playRoughly(movers)
		return t
	}
	trials := min(maxTrials, 2*p.sim.Affordable()/pods)
	if len(movers) == 0 {
		trials = 1
	}

	// Nodes are bought before any pod moves, and so draw other pods than those that they were added for. Hence the rounds.
	var models []*v1.Node
	for {
		more, failed := p.firstFailure(movers, models, trials, true)
		if !failed {
			break
		}
		models = more
	}
	for i := len(models) - 1; i >= 0; i-- {
		if p.sim.IsExhausted() {
			p.sim.CutShort(simulate.Trimming, nil, 0)
			break
		}
		if i+1 < len(models) && sameModel(models[i], models[i+1]) {
			continue // one like it has just proved to be needed
		}
		fewer := slices.Delete(slices.Clone(models), i, i+1)
		if _, failed := p.firstFailure(movers, fewer, trials, false); !failed {
			models, i = fewer, len(fewer) // one that was needed may no longer be
		}
	}
	t := p.newTrial(models, 0, true)
	t.play(movers)
	return t
}

// firstFailure reports whether there is a trial that the nodes do not suffice for. If it may, that adds the ones it lacks.
// The first trial finds an order, and the others keep to it, as a user would.
func (p *planner) firstFailure(movers []*workload.Workload, models []*v1.Node, trials int, mayGrow bool) (more []*v1.Node, failed bool) {
	for seed := 0; seed < trials && !failed && p.sim.Err() == nil; seed++ {
		if mayGrow && p.sim.IsExhausted() {
			p.sim.CutShort(simulate.Trimming, nil, 0)
			break
		}
		p.sim.Suppose(func() {
			t := p.newTrial(models, seed, mayGrow)
			t.play(movers)
			movers, more, failed = t.order, t.models, t.failed
		})
	}
	return more, failed
}

func (p *planner) newTrial(models []*v1.Node, seed int, mayGrow bool) *trial {
	t := &trial{planner: p, random: rand.New(rand.NewPCG(uint64(seed), 0)), isFirst: seed == 0, mayGrow: mayGrow}
	for _, model := range models {
		t.join(model)
	}
	return t
}

// play moves every workload, and then tries what may happen afterwards.
func (t *trial) play(movers []*workload.Workload) {
	t.startStage(simulate.Moving, nil)
	if t.withController {
		order := choose.Overlapping
		if t.isFirst {
			order = choose.OneByOne // the first trial is the one that users read
		}
		played := choose.PlayAll(t.sim, t.random, order)
		t.moves, t.blockedMoves = played.Moves, played.Blocked
	}
	t.moveAll(movers)
	t.keepApart(movers)
	if t.isFirst && (t.mayGrow || !t.failed) {
		t.restartAll()
	}
	if t.mayGrow || !t.failed {
		t.addNodesForOutages()
	}
}

// moveAll puts off a workload that does not fit, since others may make room for it, before it adds any node.
func (t *trial) moveAll(movers []*workload.Workload) {
	queue := seq.Filter(movers, func(w *workload.Workload) bool { return t.stranded[w] == nil })
	// No one tells a Pending pod to wait its turn.
	slices.SortStableFunc(queue, func(v, w *workload.Workload) int {
		return seq.TrueFirst(t.needsOnlyRoom(v), t.needsOnlyRoom(w))
	})
	unschedulable := map[*workload.Workload]*UnschedulablePod{}
	pass := func(grows bool) (progress bool) {
		t.grows = grows
		before := len(queue)
		queue = slices.DeleteFunc(queue, func(w *workload.Workload) bool {
			unschedulable[w] = t.attempt(w, t.moveByHand)
			if unschedulable[w] == nil {
				t.order = append(t.order, w)
			}
			return unschedulable[w] == nil
		})
		return len(queue) < before
	}
	for t.isFirst && pass(false) && len(queue) > 0 {
		continue
	}
	for pass(t.mayGrow) && t.isFirst && len(queue) > 0 {
		continue
	}
	for _, w := range queue {
		t.strand(w, unschedulable[w])
	}
}

// attempt runs do for the workload, and takes back its changes if it leaves a pod unschedulable.
func (t *trial) attempt(w *workload.Workload, do func(*workload.Workload) *UnschedulablePod) (unschedulable *UnschedulablePod) {
	t.short = nil
	had := len(t.models)
	succeeded := t.sim.Try(func() bool {
		unschedulable = do(w)
		return unschedulable == nil
	})
	if succeeded && t.grows {
		t.failed = t.failed || len(t.models) > had
		if t.shortages[w] == nil {
			t.shortages[w] = t.short
		}
	}
	return unschedulable
}

func (t *trial) strand(w *workload.Workload, unschedulable *UnschedulablePod) {
	t.failed = true
	if t.mayGrow {
		t.noteStranded(w, unschedulable)
		unschedulable.RoutingHelps = t.routingHelps(w)
	}
}

func (t *trial) noteStranded(w *workload.Workload, unschedulable *UnschedulablePod) {
	unschedulable.Disks = t.snapshot.Disks(unschedulable.Pod)
	next, models := t.sim.Successor(unschedulable.Pod), slices.Concat(t.kindsOf(w.Home)...)
	unschedulable.HasNoNodes = len(models) == 0
	if len(models) > 0 {
		unschedulable.Selection = cluster.UnmetSelection(next, models)
	}
	if len(models) > 0 && unschedulable.Reason == "" {
		t.sim.Suppose(func() {
			node := t.sim.AddNode(t.resized(simulate.Healthy(models[0], cluster.Zone(models[0]))))
			unschedulable.Reason = t.sim.Schedule(simulate.Request{Pod: next, Profile: simulate.Bulkhead, Nodes: []*v1.Node{node}}).Reason
		})
	}
	t.stranded[w] = unschedulable
}

// routingHelps reports whether the workload would run if Bulkhead placed it.
func (t *trial) routingHelps(w *workload.Workload) (helps bool) {
	if t.sim.Admission(w.Namespace) != v1alpha1.AdmissionStamp {
		return false
	}
	planned := t.sim.Labels
	defer func() { t.sim.Labels = planned }()
	t.sim.Labels = map[string]string{w.Namespace: v1alpha1.AdmissionRoute}
	t.sim.Suppose(func() { helps = t.replaceInTurn(w, w.Replicas) == nil })
	return helps
}

// keepAddedNodes supposes f, but keeps the nodes that it adds.
func (t *trial) keepAddedNodes(f func()) {
	var added []*v1.Node
	had := len(t.models)
	t.sim.Suppose(func() { f(); added = t.models[had:] })
	for _, model := range added {
		t.join(model)
		t.failed = true
	}
}

// restartAll tries whether each workload would come back, now that its group's rules hold for it.
func (t *trial) restartAll() {
	t.startStage(simulate.Restarting, nil)
	atRisk := seq.Filter(t.workloads, func(w *workload.Workload) bool {
		return t.stranded[w] == nil && rules.WhyNotEnrolled(t.sim, w) == "" && t.mayNotComeBack(w)
	})
	slices.SortStableFunc(atRisk, func(v, w *workload.Workload) int {
		return seq.TrueFirst(cluster.HasClaims(v.Sample()), cluster.HasClaims(w.Sample()))
	})
	t.grows = t.mayGrow
	budget := t.sim.Affordable()
	for i, w := range atRisk {
		budget -= len(w.Replicas)
		if budget < 0 {
			t.sim.CutShort(simulate.Restarting, nil, i)
			return
		}
		var unschedulable *UnschedulablePod
		t.keepAddedNodes(func() {
			unschedulable = t.attempt(w, func(w *workload.Workload) *UnschedulablePod { return t.replaceInTurn(w, w.Replicas) })
		})
		if unschedulable != nil {
			t.strand(w, unschedulable)
		}
	}
}

// mayNotComeBack is false if each pod's successor would plainly fit where the pod is.
func (t *trial) mayNotComeBack(w *workload.Workload) bool {
	return slices.ContainsFunc(w.Replicas, func(r *workload.Replica) bool {
		next := t.sim.Successor(r.Pod)
		if cluster.HasHardSpread(next) || t.isSpreadHard(w, next) {
			return true
		}
		node := t.snapshot.Node(r.Pod.Spec.NodeName)
		return r.Current == r.Pod && (!suits(node, next) || cluster.Request(next, v1.ResourceCPU) > cluster.Request(r.Pod, v1.ResourceCPU) ||
			cluster.Request(next, v1.ResourceMemory) > cluster.Request(r.Pod, v1.ResourceMemory))
	})
}

func (p *planner) isSpreadHard(w *workload.Workload, pod *v1.Pod) bool {
	spread := w.Home.SpreadOf(pod, p.snapshot.NamespaceLabels(w.Namespace))
	return spread.Nodes == v1alpha1.SpreadRequired || spread.Zones == v1alpha1.SpreadRequired
}
