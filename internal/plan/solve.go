package plan

import (
	"cmp"
	"math/rand/v2"
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
)

const (
	// maxTrials is how many ways of breaking ties a set of nodes must pass. A scheduler takes any of the nodes that
	// score best, and a controller any of its old pods, so one simulation that fits proves little.
	maxTrials = 32
	// maxSearchWork bounds all trials together.
	maxSearchWork = 20 * maxWork
)

// solve finds nodes to add with which every trial passes, and without any one of which some trial does not.
// It returns the first such trial, and leaves the simulator as that ends.
func (p *planner) solve() *trial {
	movers, pods := p.movers(), 1
	for _, w := range movers {
		pods += len(w.replicas)
	}
	if pods > p.affordable() {
		t := p.newTrial(nil, 0, true)
		t.playRoughly(movers)
		return t
	}
	trials := min(maxTrials, 2*p.affordable()/pods)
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
		if p.spent > maxSearchWork {
			p.limit(Trimming, nil, 0)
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
func (p *planner) firstFailure(movers []*workload, models []*v1.Node, trials int, mayGrow bool) (more []*v1.Node, failed bool) {
	for seed := 0; seed < trials && !failed && p.simulator.Err() == nil; seed++ {
		if mayGrow && p.spent > maxSearchWork {
			p.limit(Trimming, nil, 0)
			break
		}
		p.simulator.Suppose(func() {
			t := p.newTrial(models, seed, mayGrow)
			t.play(movers)
			movers, more, failed = t.order, t.models, t.failed
		})
	}
	return more, failed
}

func (p *planner) newTrial(models []*v1.Node, seed int, mayGrow bool) *trial {
	t := &trial{planner: p, dice: rand.New(rand.NewPCG(uint64(seed), 0)), isFirst: seed == 0, mayGrow: mayGrow}
	for _, model := range models {
		t.join(model)
	}
	return t
}

// play moves every workload, and then tries what may happen afterwards.
func (t *trial) play(movers []*workload) {
	t.begin(Moving, nil)
	if t.withController {
		t.rebalanceFully()
	}
	t.moveAll(movers)
	if t.isFirst && (t.mayGrow || !t.failed) {
		t.restartAll()
	}
	if t.mayGrow || !t.failed {
		t.survive()
	}
}

// moveAll puts off a workload that does not fit, since others may make room for it, before it adds any node.
func (t *trial) moveAll(movers []*workload) {
	queue := filter(movers, func(w *workload) bool { return w.stall == nil })
	// No one tells a Pending pod to wait its turn.
	slices.SortStableFunc(queue, func(v, w *workload) int { return trueFirst(t.method(v) == ByWaiting, t.method(w) == ByWaiting) })
	stalls := map[*workload]*Stall{}
	pass := func(grows bool) (progress bool) {
		t.grows = grows
		before := len(queue)
		queue = slices.DeleteFunc(queue, func(w *workload) bool {
			if stalls[w] = t.attempt(w, t.move); stalls[w] == nil {
				t.order = append(t.order, w)
			}
			return stalls[w] == nil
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
		t.strand(w, stalls[w])
	}
}

// attempt takes back all that it did for the workload unless it succeeds.
func (t *trial) attempt(w *workload, do func(*workload) *Stall) (stall *Stall) {
	t.short = nil
	had := len(t.models)
	if t.simulator.Try(func() bool { stall = do(w); return stall == nil }) && t.grows {
		t.failed = t.failed || len(t.models) > had
		if w.shortage == nil {
			w.shortage = t.short
		}
	}
	return stall
}

func (t *trial) strand(w *workload, stall *Stall) {
	if t.failed = true; t.mayGrow {
		w.stall, stall.Disks, stall.HasNoNodes = stall, t.snapshot.Disks(stall.Pod), len(t.simulator.Nodes(w.home)) == 0
		stall.RoutingHelps = t.routingHelps(w)
	}
}

// routingHelps reports whether the workload would run if Bulkhead placed it.
func (t *trial) routingHelps(w *workload) (helps bool) {
	if t.admission(w.Namespace) != v1alpha1.AdmissionStamp {
		return false
	}
	planned := t.labels
	defer func() { t.labels = planned }()
	t.labels = map[string]string{w.Namespace: v1alpha1.AdmissionRoute}
	t.simulator.Suppose(func() { helps = t.replaceInTurn(w, w.replicas) == nil })
	return helps
}

// prepareFor supposes f, but keeps the nodes that it adds.
func (t *trial) prepareFor(f func()) {
	var added []*v1.Node
	had := len(t.models)
	t.simulator.Suppose(func() { f(); added = t.models[had:] })
	for _, model := range added {
		t.join(model)
		t.failed = true
	}
}

// restartAll tries whether each workload would come back, now that its group's rules hold for it.
func (t *trial) restartAll() {
	t.begin(Restarting, nil)
	atRisk := filter(t.workloads, func(w *workload) bool { return w.stall == nil && t.staysOut(w) == "" && t.mayNotComeBack(w) })
	slices.SortStableFunc(atRisk, func(v, w *workload) int {
		return trueFirst(cluster.HasClaims(v.sample()), cluster.HasClaims(w.sample()))
	})
	t.grows = t.mayGrow
	budget := t.affordable()
	for i, w := range atRisk {
		if budget -= len(w.replicas); budget < 0 {
			t.limit(Restarting, nil, i)
			return
		}
		var stall *Stall
		t.prepareFor(func() { stall = t.attempt(w, func(w *workload) *Stall { return t.replaceInTurn(w, w.replicas) }) })
		if stall != nil {
			t.strand(w, stall)
		}
	}
}

// mayNotComeBack is false if each pod's successor would plainly fit where the pod is.
func (t *trial) mayNotComeBack(w *workload) bool {
	return slices.ContainsFunc(w.replicas, func(r *replica) bool {
		next := t.successor(r.pod, false)
		if hasHardSpread(next) || t.isSpreadHard(w, next) {
			return true
		}
		node := t.snapshot.Node(r.pod.Spec.NodeName)
		return r.now == r.pod && (!suits(node, next) || cluster.Request(next, v1.ResourceCPU) > cluster.Request(r.pod, v1.ResourceCPU) ||
			cluster.Request(next, v1.ResourceMemory) > cluster.Request(r.pod, v1.ResourceMemory))
	})
}

func (p *planner) isSpreadHard(w *workload, pod *v1.Pod) bool {
	spread := w.home.SpreadOf(pod, p.snapshot.NamespaceLabels(w.Namespace))
	return spread.Nodes == v1alpha1.SpreadRequired || spread.Zones == v1alpha1.SpreadRequired
}

// steps returns the trial's, for the workloads that a command can move.
func (t *trial) steps() []Step {
	steps := t.moved
	for _, w := range t.order {
		if w.stall != nil || t.staysPut(w) != "" || len(w.astray()) == 0 {
			continue
		}
		step, first := Step{Workload: w.Workload, Group: w.home, Method: t.method(w)}, w.astray()[0]
		if reason := first.fault(); t.withController && w.home.MovesFor(reason) && !cluster.IsPending(first.pod) {
			// A rough trial has not played the controller's moves, but has found room for them.
			if method, hindrance := t.mayMove(w, first, reason); t.isRough && hindrance == "" {
				step.Method, step.Reason = method, reason
			} else {
				step.Hindrance = cmp.Or(hindrance, NoBetterPlace)
			}
		}
		for _, r := range w.astray() {
			step.Moves = append(step.Moves, Move{Pod: r.pod, To: t.node(r.now)})
		}
		steps = append(steps, step)
	}
	return steps
}
