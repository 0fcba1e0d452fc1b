// Package capacity plans a cluster's way to its policy: which nodes to add, and in which order to move the workloads.
// It does no I/O, and its results are data.
package capacity

import (
	"cmp"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster/workload"
	"github.com/bulkhead-scheduler/bulkhead/internal/move"
	"github.com/bulkhead-scheduler/bulkhead/internal/move/rules"
	"github.com/bulkhead-scheduler/bulkhead/internal/seq"
	"github.com/bulkhead-scheduler/bulkhead/internal/simulate"
	"github.com/bulkhead-scheduler/bulkhead/pkg/policy"
)

// Survival is a loss that each group should outlast.
type Survival string

// The losses. Empty is none.
const (
	SurviveNode Survival = "node"
	SurviveZone Survival = "zone"
)

// Options are the choices that a plan leaves to its user.
type Options struct {
	Survive Survival
	// NodeSize, if set, is the allocatable of every node that is added.
	NodeSize v1.ResourceList
}

// Plan is the way from a cluster to its policy.
type Plan struct {
	// Labels has the value of the admission label for each namespace that needs one.
	Labels     map[string]string
	NodesToAdd []AddedNode
	// Steps are in the order in which they are to be taken, each once the one before has ended.
	Steps         []Step
	Blocked       []Blocked
	ShutOut       []ShutOut
	StuckRollouts []StuckRollout
	// Gathered are the workloads that are on several nodes, and that would be on one whichever nodes were added.
	Gathered []*workload.Workload
	// Outcome is the cluster after the plan, and After its status. Added nodes have made-up names.
	Outcome *cluster.Snapshot
	After   *Status
}

// AddedNode is a node that a plan needs.
type AddedNode struct {
	// Model has the name of the node that it is like, or no name.
	Model *v1.Node
	Need
}

// Need is the pod that a node was added for.
type Need struct {
	// Task is what left the pod without a node: a move, a restart, or the loss of a node or zone.
	Task     simulate.Task
	Workload cluster.Ref
	// Reason is the commonest for which the other nodes refused the pod. It is empty if the group has none.
	Reason string
}

// Blocked pods stay where they are.
type Blocked struct {
	Workload cluster.Ref
	Group    *policy.Group
	Pods     []*v1.Pod
	Reason   move.BlockReason
	// Unschedulable is set for move.Stranded.
	Unschedulable *UnschedulablePod
	// Blocks are set for move.HasLocalData.
	Blocks []move.Block
}

// Works reports whether today's nodes suffice, and nothing would be stranded.
func (p *Plan) Works() bool {
	return len(p.NodesToAdd) == 0 && len(p.ShutOut) == 0 && !slices.ContainsFunc(p.Blocked, func(b Blocked) bool { return b.Reason == move.Stranded })
}

// planner is what the trials of one plan share.
type planner struct {
	Options
	sim      *simulate.Simulator
	snapshot *cluster.Snapshot
	// workloads are those that need room. Placeholders do not.
	workloads []*workload.Workload
	// withController has each trial begin with the moves that bulkhead-controller would make.
	withController bool
	kinds          map[*policy.Group][][]*v1.Node

	// keepsData has the workloads that stay for the sake of their volumes, and why.
	keepsData map[*workload.Workload][]move.Block
	// stranded has the workloads whose pods no added node lets run. Later trials leave them alone.
	stranded map[*workload.Workload]*UnschedulablePod
	// shortages has, for each workload, its pods that needed an added node in the first trial in which any did.
	shortages map[*workload.Workload]*Shortage
	// addedToPart counts the nodes that were added to keep each workload on several nodes. together are the workloads that no node keeps so.
	addedToPart map[*workload.Workload]int
	together    sets.Set[*workload.Workload]
	// needs has an entry for each model that a trial has added.
	needs map[*v1.Node]Need
}

func newPlanner(sim *simulate.Simulator, options Options) *planner {
	sim.SkipAgentWaits()
	return &planner{
		Options: options, sim: sim, snapshot: sim.Snapshot, kinds: map[*policy.Group][][]*v1.Node{},
		workloads: slices.DeleteFunc(slices.Clone(sim.Workloads), (*workload.Workload).IsPlaceholder),
		stranded:  map[*workload.Workload]*UnschedulablePod{}, shortages: map[*workload.Workload]*Shortage{}, needs: map[*v1.Node]Need{},
		addedToPart: map[*workload.Workload]int{}, together: sets.New[*workload.Workload](),
	}
}

// Make plans for a snapshot that has a policy. It leaves the simulator as the cluster would be after the plan.
func Make(sim *simulate.Simulator, options Options) *Plan {
	p, s := newPlanner(sim, options), sim.Snapshot
	p.withController = s.Policy.Rebalances() && s.Policy.MaxMoves() > 0
	sim.SupposeLabels(labelsToSet(s))
	p.keepsData = map[*workload.Workload][]move.Block{}
	for _, w := range p.workloads {
		p.keepsData[w] = p.whyKeepsData(w)
	}
	t := p.solve()
	gathered := seq.Filter(p.workloads, isGathered)
	plan := &Plan{Gathered: gathered, Labels: sim.Labels, Steps: t.steps(), Blocked: p.blocked(), ShutOut: p.shutOut(), StuckRollouts: t.stuckRollouts()}
	for _, model := range t.models {
		plan.NodesToAdd = append(plan.NodesToAdd, AddedNode{model, p.needs[model]})
	}
	plan.Outcome = sim.Outcome(p.stillPending())
	plan.After = StatusOf(plan.Outcome)
	return plan
}

// labelsToSet returns a label for each namespace that has or will have pods in a group, and no label yet.
func labelsToSet(s *cluster.Snapshot) map[string]string {
	labels := map[string]string{}
	pods := slices.Clip(s.Pods)
	for _, dormant := range workload.ListDormant(s) {
		pods = append(pods, dormant.Next)
	}
	for _, pod := range pods {
		if !s.Stamping.Works() || s.Admission(pod.Namespace) != "" || cluster.IsMirror(pod) || cluster.NamesThirdScheduler(pod) {
			continue
		}
		if group, _ := s.Policy.Match(pod, s.NamespaceLabels(pod.Namespace)); group != nil {
			labels[pod.Namespace] = s.BestAdmission(pod.Namespace)
		}
	}
	return labels
}

func (p *planner) blocked() []Blocked {
	var blocked []Blocked
	for _, w := range p.workloads {
		b := Blocked{Workload: w.Ref, Group: w.Home, Pods: workload.Pods(w.ReplicasToPlace()), Unschedulable: p.stranded[w]}
		switch {
		case b.Unschedulable != nil && len(b.Pods) == 0:
			b.Reason, b.Pods = move.Stranded, workload.Pods(w.Replicas)
		case b.Unschedulable != nil:
			b.Reason = move.Stranded
		case len(b.Pods) > 0 && p.keepsData[w] != nil:
			b.Reason, b.Blocks = move.HasLocalData, p.keepsData[w]
		case len(b.Pods) > 0:
			b.Reason = cmp.Or(rules.WhyNotEnrolled(p.sim, w), p.whyNotRestartable(w))
		}
		if b.Reason != "" {
			blocked = append(blocked, b)
		}
	}
	return blocked
}

// stillPending returns the pods that have no node in the simulation.
func (p *planner) stillPending() []*v1.Pod {
	placed := map[*v1.Pod]bool{}
	for _, w := range p.sim.Workloads {
		for _, r := range w.Replicas {
			placed[r.Pod] = r.Current != nil
		}
	}
	return seq.Filter(p.snapshot.PodsOn(""), func(pod *v1.Pod) bool { return !placed[pod] })
}
