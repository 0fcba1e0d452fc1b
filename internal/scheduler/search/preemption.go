package search

import (
	"context"
	"math/rand/v2"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/labels"
	utilfeature "k8s.io/apiserver/pkg/util/feature"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/features"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/preemption"

	"github.com/bulkhead-scheduler/bulkhead/internal/node/nodesearch"
	"github.com/bulkhead-scheduler/bulkhead/internal/node/victims"
)

// Upstream looks for victims on a tenth of the nodes, which it takes at random. This file shows it one node instead:
//
//  1. Arithmetic gives each node a bound on the rank of its victims.
//  2. Upstream's dry run is made on the nodes in the order of their bounds, until no node that is left can do better than the best so far.
//  3. DefaultPreemption is shown the best node, selects the victims there once more, and evicts them.
//
// A bound can be loose, as when a PodDisruptionBudget protects the cheapest pods of every node. So the second step stops
// after as many nodes as upstream would try. Upstream's random sample of the nodes that could still do better then joins those.

// minDryRuns is how many nodes are tried in order on any cluster. On no more nodes, the choice is always the best there is.
const minDryRuns = 500

// sharedVictimWait is when a pod is woken that has preempted beside another nominated pod. The best node is often the same
// for several pods in a row, which then choose the same victim. If that victim goes during the later pod's cycle, upstream
// can spend the wake-up while the pod still counts as preempting, and the pod would wait for five minutes.
const sharedVictimWait = time.Second

// preemptingProfile narrows the nodes that DefaultPreemption looks at. It belongs to the scheduling goroutine.
type preemptingProfile struct {
	framework.Framework
	evaluator *preemption.Evaluator
	// residents has each node's pods as of the last preemption.
	residents map[fwk.NodeInfo]residents
	// lastProspects is kept only for its memory.
	lastProspects []prospect
}

type residents struct {
	victims.Residents
	generation int64
}

// withPreemption returns the profile itself if arithmetic says nothing about its victims. Those of a pod group are on several nodes.
func withPreemption(profile framework.Framework) framework.Framework {
	plugin := nodesearch.Preemption(profile)
	if plugin == nil || !nodesearch.ChecksResources(profile) || utilfeature.DefaultFeatureGate.Enabled(features.GenericWorkload) {
		return profile
	}
	return &preemptingProfile{Framework: profile, evaluator: plugin.Evaluator, residents: map[fwk.NodeInfo]residents{}}
}

func (p *preemptingProfile) RunPostFilterPlugins(ctx context.Context, state fwk.CycleState, pod *v1.Pod, statuses fwk.NodeToStatusReader) (*fwk.PostFilterResult, *fwk.Status) {
	if pod.Spec.NodeName == "" { // a pod that has a node is being resized, and needs only the difference
		statuses = narrowedStatuses{statuses, func(nodes []fwk.NodeInfo) []fwk.NodeInfo { return p.narrow(ctx, state, pod, nodes) }}
	}
	result, status := p.Framework.RunPostFilterPlugins(ctx, state, pod, statuses)
	if status.IsSuccess() && result != nil && result.Mode() == fwk.ModeOverride && len(p.NominatedPodsForNode(result.NominatedNodeName)) > 0 {
		time.AfterFunc(sharedVictimWait, func() { p.Activate(klog.FromContext(ctx), map[string]*v1.Pod{pod.Name: pod}) })
	}
	return result, status
}

// narrowedStatuses changes only the list that DefaultPreemption asks for, which it does once it has found that the pod may preempt.
type narrowedStatuses struct {
	fwk.NodeToStatusReader
	narrow func([]fwk.NodeInfo) []fwk.NodeInfo
}

func (s narrowedStatuses) NodesForStatusCode(lister fwk.NodeInfoLister, code fwk.Code) ([]fwk.NodeInfo, error) {
	nodes, err := s.NodeToStatusReader.NodesForStatusCode(lister, code)
	if err != nil || code != fwk.Unschedulable {
		return nodes, err
	}
	return s.narrow(nodes), nil
}

// prospect is a node on which preemption may work.
type prospect struct {
	node  fwk.NodeInfo
	bound victims.Rank
}

// narrow returns the best node. If it has found none, it returns every node, and upstream searches and words the pod's message as usual.
func (p *preemptingProfile) narrow(ctx context.Context, state fwk.CycleState, pod *v1.Pod, nodes []fwk.NodeInfo) []fwk.NodeInfo {
	if len(nodes) == 0 {
		return nodes
	}
	_, sample := p.evaluator.GetOffsetAndNumCandidates(int32(len(nodes)))
	prospects, unbounded := p.prospects(ctx, state, pod, nodes)
	budgets, err := p.evaluator.PdbLister.List(labels.Everything())
	if err == nil && unbounded <= int(sample) {
		runs := &dryRuns{evaluator: p.evaluator, state: state, pod: pod, budgets: budgets}
		if best := runs.search(ctx, prospects, sample); best != nil {
			return []fwk.NodeInfo{best}
		}
	}
	nodes = slices.Clone(nodes) // it may be the snapshot's own list
	for i, node := range nodes {
		if !p.residents[node].HasPodBelow(corev1helpers.PodPriority(pod)) {
			nodes[i] = withoutVictims{node}
		}
	}
	return nodes
}

// withoutVictims is a node that has no pod to preempt. Upstream finds that out too, but only after it has copied the node and its pods.
type withoutVictims struct{ fwk.NodeInfo }

func (withoutVictims) GetPods() []fwk.PodInfo   { return nil }
func (n withoutVictims) Snapshot() fwk.NodeInfo { return n }

// prospects returns the nodes that have enough to preempt, best first. It also counts those that lack no room, and so refuse
// the pod for something that arithmetic cannot bound, such as affinity or a device.
func (p *preemptingProfile) prospects(ctx context.Context, state fwk.CycleState, pod *v1.Pod, nodes []fwk.NodeInfo) (prospects []prospect, unbounded int) {
	if all, err := p.SnapshotSharedLister().NodeInfos().List(); err == nil && len(p.residents) > 2*len(all) {
		clear(p.residents) // or it would keep the nodes that have gone
	}
	need, priority, now := victims.AmountOf(&framework.PodInfo{Pod: pod}), corev1helpers.PodPriority(pod), time.Now()
	sparesAgents := p.evaluator.OrderedScoreFuncs(ctx, nil) != nil
	nomineesOf := nomineesIn(state, p, pod)
	prospects = p.lastProspects[:0]
	for _, node := range nodes {
		known, isKnown := p.residents[node]
		if !isKnown || known.generation != node.GetGeneration() {
			known = residents{victims.ResidentsOf(node, sparesAgents), node.GetGeneration()}
			p.residents[node] = known
		}
		if !known.HasPodBelow(priority) {
			continue
		}
		short := victims.Shortfall(need, node, nomineesOf(node))
		if bound, isPossible := known.Bound(short, priority, now); isPossible {
			prospects = append(prospects, prospect{node, bound})
		}
		if short == (victims.Amount{}) {
			unbounded++
		}
	}
	slices.SortFunc(prospects, func(a, b prospect) int { return victims.Compare(a.bound, b.bound) })
	p.lastProspects = prospects
	return prospects, unbounded
}

// dryRuns are those of one pod.
type dryRuns struct {
	evaluator *preemption.Evaluator
	state     fwk.CycleState
	pod       *v1.Pod
	budgets   []*policyv1.PodDisruptionBudget

	// best is upstream's choice among the candidates so far, or nil.
	best     preemption.Candidate
	bestNode fwk.NodeInfo
	bestRank victims.Rank
}

// search returns the node to preempt on, or nil if none of the first prospects takes the pod.
func (d *dryRuns) search(ctx context.Context, prospects []prospect, sample int32) fwk.NodeInfo {
	for tried, size := 0, 1; len(prospects) > 0 && tried < max(int(sample), minDryRuns); size *= 2 {
		size = min(size, len(prospects), max(int(sample), minDryRuns)-tried)
		d.run(ctx, prospects[:size], int32(size))
		prospects, tried = d.mayBeBetter(prospects[size:]), tried+size
	}
	if d.best != nil && len(prospects) > 0 {
		rand.Shuffle(len(prospects), func(i, j int) { prospects[i], prospects[j] = prospects[j], prospects[i] })
		d.run(ctx, prospects, sample)
	}
	return d.bestNode
}

// mayBeBetter takes prospects in the order of their bounds.
func (d *dryRuns) mayBeBetter(prospects []prospect) []prospect {
	if d.best == nil {
		return prospects
	}
	end, _ := slices.BinarySearchFunc(prospects, d.bestRank, func(p prospect, rank victims.Rank) int { return victims.Compare(p.bound, rank) })
	return prospects[:end]
}

// run has upstream try the nodes until it has so many candidates.
func (d *dryRuns) run(ctx context.Context, prospects []prospect, wanted int32) {
	nodes := make([]fwk.NodeInfo, len(prospects))
	for i, p := range prospects {
		nodes[i] = p.node
	}
	// Like upstream, this passes over a node that has an error while another is a candidate. If none is, upstream meets the error itself.
	candidates, _, _ := d.evaluator.DryRunPreemption(ctx, d.state, d.pod, nodes, d.budgets, 0, wanted)
	if len(candidates) == 0 {
		return
	}
	if d.best != nil {
		candidates = append(candidates, d.best)
	}
	d.best = d.evaluator.SelectCandidate(ctx, candidates)
	d.bestRank = victims.RankOf(d.best.Victims())
	if i := slices.IndexFunc(nodes, func(node fwk.NodeInfo) bool { return node.Node().Name == d.best.Name() }); i >= 0 {
		d.bestNode = nodes[i]
	}
}
