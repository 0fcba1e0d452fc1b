// Package preflight foresees what a drain, an upgrade or the loss of nodes does to each workload. It does no I/O, and its findings are data.
//
// It plays the drain on a simulator. The scheduler's plugins place each replacement, and package drain says which evictions are held.
// A new pod becomes Ready only when an eviction waits for that pod, which is the slowest that the pod can be.
// Evictions arrive in any order and schedulers break ties at random, so a small drain is played many times. A finding of any trial counts.
package preflight

import (
	"cmp"
	"context"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/drain/stopdelay"
	"github.com/bulkhead-scheduler/bulkhead/internal/simulate"
	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
)

// Request is what is to happen to some nodes.
type Request struct {
	// Nodes are all cordoned first, and then drained in this order.
	Nodes []*v1.Node
	// Parallel is how many nodes are drained at a time.
	Parallel int
	// Replace adds a like node before each node's drain, and removes the node afterwards.
	Replace bool
	// AreLost says that the nodes vanish at once, with no drain.
	AreLost bool
}

// Upgrade returns the request to replace every node in turn.
func Upgrade(s *cluster.Snapshot) Request {
	return Request{Nodes: s.Nodes, Parallel: 1, Replace: true}
}

// Result is what a request would do.
type Result struct {
	// Findings have the worst outcomes first.
	Findings []Finding
	// NodesToAdd make room for the pods whose cause is NoRoom or DiskZone. Each has the name of the node that it is like.
	NodesToAdd []*v1.Node
	// HeldDespiteBudget are the workloads whose PodDisruptionBudget allows no disruption, and whose pods only a hold lets go.
	HeldDespiteBudget []HeldDespiteBudget
	// Unready are the pods of the drained workloads that are not Ready, and are taken to stay so.
	Unready []*v1.Pod
	// IsEstimate says that the drain was too large to ask every plugin about every pod.
	IsEstimate bool
	// Unsimulated counts the drained pods that have a third scheduler, devices or a gang.
	Unsimulated int
}

// Progress is told how many of a large request's nodes are done. withDrains says that the pass is the one that supposes drains to be on.
type Progress func(done, total int, withDrains bool)

// Run foresees a request. Progress may be nil.
func Run(ctx context.Context, s *cluster.Snapshot, request Request, progress Progress) (*Result, error) {
	holdsWork := s.HoldsFault() == ""
	result, err := play(ctx, s, request, holdsWork, func(done int) { progress.report(done, request, false) })
	if err != nil || request.AreLost {
		return result, err
	}

	// Whether drains would help is found out in the same way, so that the advice to turn them on is never a guess.
	protected := withDrains(s)
	stillHarmed := sets.New[harm]()
	if slices.ContainsFunc(result.Findings, func(f Finding) bool { return f.Outcome.IsHarm() && !f.IsHeld }) {
		other, err := play(ctx, protected, request, true, func(done int) { progress.report(done, request, true) })
		if err != nil {
			return nil, err
		}
		for _, f := range other.Findings {
			stillHarmed.Insert(harm{f.Workload, f.Outcome})
		}
	}
	for i := range result.Findings {
		f := &result.Findings[i]
		isSpared := f.Outcome.IsHarm() && !f.IsHeld && !stillHarmed.Has(harm{f.Workload, f.Outcome})
		f.DrainsHelp = isSpared || f.Cause == NoHook && stopdelay.Lacks(protected.View, f.Pods[0])
	}
	return result, nil
}

func (p Progress) report(done int, request Request, withDrains bool) {
	if p != nil {
		p(done, len(request.Nodes), withDrains)
	}
}

// withDrains returns the snapshot as it would be with drains on in every namespace.
func withDrains(s *cluster.Snapshot) *cluster.Snapshot {
	with := *s
	with.View, with.Namespaces = new(*s.View), nil
	with.Policy = s.Policy.WithDrains()
	for _, namespace := range s.Namespaces {
		optedIn := *namespace
		optedIn.Labels = labels.Merge(namespace.Labels, labels.Set{v1alpha1.DrainsLabel: v1alpha1.DrainsOn})
		with.Namespaces = append(with.Namespaces, &optedIn)
	}
	return with.Index()
}

// play makes as many trials as the request's size allows.
func play(ctx context.Context, s *cluster.Snapshot, request Request, holdsWork bool, progress func(done int)) (*Result, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	start := atStart(s, request)
	sim, err := simulate.New(ctx, start)
	if err != nil {
		return nil, err
	}
	m := newModel(sim)
	nodes := make([]*v1.Node, len(request.Nodes))
	for i, node := range request.Nodes {
		nodes[i] = start.Node(node.Name)
	}
	request.Nodes = nodes

	found, leaving := newRecord(), m.replicasOn(nodes)
	trials, each := m.effortFor(leaving, len(nodes))
	for seed := range trials {
		t := m.newTrial(found, seed, each)
		t.holdsWork, t.progress = holdsWork, progress
		// A simulator that has nothing to take back needs no memory for that.
		if trials > 1 {
			sim.Suppose(func() { t.play(request) })
		} else {
			t.play(request)
		}
	}
	found.addLosses(m, leaving)
	found.addUnready(leaving)
	if !request.AreLost {
		found.addRefusals(leaving)
		found.addRequests(start, leaving)
	}
	return found.result(), sim.Err()
}

// atStart returns a copy of the snapshot in which the request's nodes are cordoned, and no earlier eviction has a PodMove.
func atStart(s *cluster.Snapshot, request Request) *cluster.Snapshot {
	start, named := *s, sets.New(request.Nodes...)
	start.Moves, start.Nodes, start.Budgets = nil, slices.Clone(s.Nodes), slices.Clone(s.Budgets)
	for i, node := range s.Nodes {
		if named.Has(node) {
			start.Nodes[i] = cordoned(node)
		}
	}
	selected := s.PodsOfBudgets()
	for i, budget := range s.Budgets {
		start.Budgets[i] = new(*budget)
		start.Budgets[i].Status = s.BudgetStatus(budget, selected[budget])
	}
	start.Index()
	start.Objects = indexWorkloads(&start)
	return &start
}

// cordoned returns a copy that also has the taint which the node controller adds.
func cordoned(node *v1.Node) *v1.Node {
	closed := *node
	closed.Spec.Unschedulable = true
	closed.Spec.Taints = append(slices.Clip(node.Spec.Taints), v1.Taint{Key: v1.TaintNodeUnschedulable, Effect: v1.TaintEffectNoSchedule})
	return &closed
}

func sortFindings(findings []Finding) {
	slices.SortStableFunc(findings, func(a, b Finding) int {
		return cmp.Or(slices.Index(Outcomes, a.Outcome)-slices.Index(Outcomes, b.Outcome), cmp.Compare(a.Workload.String(), b.Workload.String()))
	})
}
