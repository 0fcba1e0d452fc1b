package preflight

import (
	"math/rand/v2"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster/workload"
	"github.com/bulkhead-scheduler/bulkhead/internal/seq"
	"github.com/bulkhead-scheduler/bulkhead/internal/simulate"
)

// trial is one way in which evictors, controllers and schedulers could carry out a request.
type trial struct {
	*model
	scheduler
	found   *record
	random  *rand.Rand
	isFirst bool
	// holdsWork says that Bulkhead's webhook answers.
	holdsWork bool
	// haveHoldsEnded says that Bulkhead no longer holds the evictions of the nodes that are being drained.
	haveHoldsEnded bool
	progress       func(done int)

	// courses has what package drain has said of each replica, and in an estimate of each workload.
	courses map[courseKey]course
	// doubled are the replicas whose successor is Ready beside their pod.
	doubled sets.Set[*replica]
	// dips are the workloads that have gone down or lost their majority, each once.
	dips    []dip
	dipped  sets.Set[harm]
	blocked []explained
}

// dip is the loss of a pod that has left its workload with too few Ready pods.
type dip struct {
	explained
	outcome Outcome
	// isAfterHold says that the eviction was held, and passed only because the hold ended.
	isAfterHold bool
}

func (m *model) newTrial(found *record, seed int, e effort) *trial {
	return &trial{
		model: m, scheduler: newScheduler(e), found: found, random: rand.New(rand.NewPCG(uint64(seed), 0)), isFirst: seed == 0,
		courses: map[courseKey]course{}, doubled: sets.New[*replica](), dipped: sets.New[harm](),
	}
}

func (t *trial) play(request Request) {
	if request.AreLost {
		t.lose(request.Nodes, t.replicasOn(request.Nodes))
		t.end(emptyZones(request.Nodes, t.sim.Nodes(nil)))
		return
	}
	size := request.Parallel
	if t.isRough {
		size = max(size, len(request.Nodes)/roughBatches)
	} else {
		t.retryPendingPods()
	}
	done := 0
	for batch := range slices.Chunk(request.Nodes, size) {
		if t.isRough {
			t.progress(done)
		}
		// Outside of any supposition, this lets the simulator forget how to take the batch back.
		t.sim.Try(func() bool { t.drainBatch(batch, request.Replace); return true })
		done += len(batch)
	}
	t.end(nil)
}

// retryPendingPods lets the pods that were Pending at the start compete for the room that the drain brings.
func (t *trial) retryPendingPods() {
	for _, a := range t.apps {
		t.unschedulable = append(t.unschedulable, seq.Filter(a.replicas, func(r *replica) bool { return r.state == pending })...)
	}
}

func emptyZones(lost, remaining []*v1.Node) sets.Set[string] {
	return sets.New(cluster.Zones(lost)...).Delete(cluster.Zones(remaining)...)
}

func (t *trial) drainBatch(nodes []*v1.Node, replace bool) {
	if replace {
		for _, node := range nodes {
			t.twins[node.Name] = t.sim.AddNode(simulate.Healthy(node, cluster.Zone(node)))
		}
		t.retry()
	}
	t.evictPlaceholders(nodes)
	kept := t.drain(t.inOrder(t.replicasOn(nodes)))
	for _, r := range kept {
		t.blocked = append(t.blocked, explained{r, t.whyKept(r)})
	}
	if replace {
		emptied := seq.Filter(nodes, func(node *v1.Node) bool {
			return !slices.ContainsFunc(kept, func(r *replica) bool { return r.Node.Name == node.Name })
		})
		for _, r := range t.replicasOn(emptied) {
			t.stop(r, Returns)
		}
		t.removeNodes(emptied)
		t.retry()
	}
}

func (t *trial) evictPlaceholders(nodes []*v1.Node) {
	for _, node := range nodes {
		for _, pod := range seq.Filter(t.sim.PodsOn(node), cluster.IsPlaceholder) {
			t.sim.Evict(pod)
		}
	}
}

// drain asks for each eviction until no more pass, and returns the replicas that stay.
func (t *trial) drain(left []*replica) []*replica {
	pods := map[*replica]*v1.Pod{}
	for _, r := range left {
		pods[r] = r.Current
	}
	t.haveHoldsEnded = false
	for len(left) > 0 {
		before, doubled := len(left), len(t.doubled)
		// The evictions that nothing delays come first, and so do their replacements.
		for _, mayWait := range []bool{false, true} {
			left = slices.DeleteFunc(left, func(r *replica) bool { return r.Current != pods[r] || t.evict(r, mayWait) })
			t.schedule()
		}
		hasPlaced := t.retry()
		// A drain that stands still outlasts the start of any pod, and then the holds. Those began together, and so end together.
		if len(left) < before || len(t.doubled) > doubled || hasPlaced || t.startAll() {
			continue
		}
		if t.haveHoldsEnded {
			break
		}
		t.haveHoldsEnded = true
	}
	return left
}

// lose takes nodes away at once. The replicas are those on the nodes that are to be replaced.
func (t *trial) lose(nodes []*v1.Node, replicas []*replica) {
	for _, r := range t.inOrder(replicas) {
		t.stop(r, OnLostNodes)
	}
	t.removeNodes(nodes)
	t.schedule()
}

// inOrder has the largest pods first in the first trial, which packs best. Later trials shuffle the pods.
func (t *trial) inOrder(replicas []*replica) []*replica {
	if !t.isFirst {
		t.random.Shuffle(len(replicas), func(i, j int) { replicas[i], replicas[j] = replicas[j], replicas[i] })
		return replicas
	}
	members, of := make([]workload.Member, len(replicas)), make(map[*workload.Replica]*replica, len(replicas))
	for i, r := range replicas {
		members[i], of[r.Replica] = workload.Member{Replica: r.Replica}, r
	}
	workload.LargestFirst(members)
	for i, member := range members {
		replicas[i] = of[member.Replica]
	}
	return replicas
}

// stop takes the replica's pod off its node, and has its controller replace the pod. The cause is empty for an eviction.
func (t *trial) stop(r *replica, cause Cause) {
	wasReady := r.state == ready
	t.undouble(r)
	t.sim.Stop(r.Replica)
	t.setState(r, absent)
	simulate.Set(t.sim, &r.hasLeft, true)
	for _, outcome := range r.app.outcomesAt(r.app.ready) {
		if h := (harm{r.app.Ref, outcome}); wasReady && !t.dipped.Has(h) {
			t.dipped.Insert(h)
			t.dips = append(t.dips, dip{explained{r, t.whyDip(r, outcome, cause)}, outcome, cause == "" && t.haveHoldsEnded && t.isHeld(r.Pod)})
		}
	}
	t.recreate(r)
}

// end lets every pod start that can, and records the trial's findings. No node can be added in a lost zone.
func (t *trial) end(lostZones sets.Set[string]) {
	t.settle()
	findings := slices.Concat(findingsOf(Blocks, t.blocked), t.strandedFindings(lostZones))
	isStranded := sets.New[cluster.Ref]()
	for _, f := range seq.Filter(findings, func(f Finding) bool { return f.Outcome == Stranded }) {
		isStranded.Insert(f.Workload)
	}
	for _, d := range t.dips {
		// Any other dip would also happen if the replacement had a node, and so needs a fix of its own.
		if d.isAfterHold && isStranded.Has(d.app.Ref) && slices.Contains(d.app.outcomesAt(d.app.ready), d.outcome) {
			d.why = reason{cause: NoReplacement}
		}
		findings = append(findings, newFinding(d.outcome, d.why, seq.Filter(d.app.replicas, func(r *replica) bool { return r.hasLeft })...))
	}
	for i := range findings {
		findings[i].IsHeld = t.isHeld(findings[i].Pods[0])
	}
	t.found.add(findings...)
	t.found.IsEstimate = t.found.IsEstimate || t.hasEstimated
}
