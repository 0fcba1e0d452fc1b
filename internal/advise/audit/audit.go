// Package audit checks a cluster against its policy. It does no I/O, and its findings are data.
package audit

import (
	"cmp"
	"context"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/bulkhead-scheduler/bulkhead/internal/advise/diagnose"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster/workload"
	"github.com/bulkhead-scheduler/bulkhead/internal/move"
	"github.com/bulkhead-scheduler/bulkhead/internal/move/rules"
	"github.com/bulkhead-scheduler/bulkhead/internal/seq"
	"github.com/bulkhead-scheduler/bulkhead/internal/simulate"
	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
	"github.com/bulkhead-scheduler/bulkhead/pkg/policy"
)

// Fact is something that has been found out. Each kind is a type of this package.
type Fact interface{ isFact() }

type fact struct{}

func (fact) isFact() {}

// Check names a kind of finding.
type Check string

// The checks. They are part of the JSON output.
const (
	NoPolicy       Check = "NoPolicy"
	Admission      Check = "Admission"
	Typo           Check = "Typo"
	Pending        Check = "Pending"
	Misplaced      Check = "Misplaced"
	Split          Check = "Split"
	NoRoom         Check = "NoRoom"
	Zones          Check = "Zones"
	Restart        Check = "Restart"
	Rollout        Check = "Rollout"
	Eviction       Check = "Eviction"
	Spread         Check = "Spread"
	Peers          Check = "Peers"
	AgentMissing   Check = "AgentMissing"
	AgentResources Check = "AgentResources"
	Requests       Check = "Requests"
	Stray          Check = "StrayNodes"
	OwnSpread      Check = "OwnSpread"
	Platforms      Check = "Platforms"
	Autoscaler     Check = "Autoscaler"
	Untainted      Check = "Untainted"
	UnusedRule     Check = "UnusedRule"
	NodeLoss       Check = "NodeLoss"
	ZoneLoss       Check = "ZoneLoss"
	DNS            Check = "DNS"
)

// Checks are all of them, in the order of a report.
var Checks = []Check{
	NoPolicy, Admission, Typo, Pending, Misplaced, Split, NoRoom, Zones, Restart, Rollout, Eviction, Spread, OwnSpread, Peers,
	AgentMissing, AgentResources, Requests, Stray, Untainted, Platforms, Autoscaler, UnusedRule, NodeLoss, ZoneLoss, DNS,
}

// Finding is one problem of one workload, namespace, group or rule.
type Finding struct {
	Check Check
	// Note marks what is worth knowing but no fault.
	Note     bool
	Workload cluster.Ref
	Group    *policy.Group
	// Rule is a path in the policy.
	Rule  string
	Pods  []*v1.Pod
	Nodes []string
	Fact  Fact
	// ControllerMoves says that the controller would move the pods, once their namespace is labelled.
	ControllerMoves bool
}

// Report is what an audit has found.
type Report struct {
	Findings []Finding
	Limits   []simulate.Limit
}

type auditor struct {
	sim        *simulate.Simulator
	snapshot   *cluster.Snapshot
	findings   []Finding
	groupZones map[*policy.Group][]string
	// workloads are the simulator's, and those of no group.
	workloads []*workload.Workload
}

func newAuditor(ctx context.Context, snapshot *cluster.Snapshot, progress func(simulate.Stage)) (*auditor, error) {
	sim, err := simulate.New(ctx, snapshot)
	if err != nil {
		return nil, err
	}
	sim.Progress = progress
	return &auditor{sim: sim, snapshot: snapshot, workloads: slices.Concat(sim.Workloads, workload.ListUngrouped(snapshot))}, nil
}

// Run makes every check. Progress may be nil.
func Run(ctx context.Context, snapshot *cluster.Snapshot, progress func(simulate.Stage)) (*Report, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	a, err := newAuditor(ctx, snapshot, progress)
	if err != nil {
		return nil, err
	}
	// This check has simulators of its own. It comes before the auditor's is loaded, so that only one takes memory at a time.
	if err := a.evictions(ctx); err != nil {
		return nil, err
	}
	a.policy()
	a.stamping()
	a.typos()
	a.pending()
	a.misplaced()
	a.splitRules()
	a.offSplits()
	a.foreignCosts()
	a.zones()
	a.groups()
	a.spread()
	a.ownSkews()
	a.peers()
	a.agents()
	a.requests()
	a.dns()
	a.markMoved()
	a.capacity()
	return &Report{Findings: a.sorted(), Limits: a.sim.Limits}, a.sim.Err()
}

func (a *auditor) add(findings ...Finding) {
	a.findings = append(a.findings, findings...)
}

func (a *auditor) sorted() []Finding {
	slices.SortStableFunc(a.findings, func(x, y Finding) int {
		return cmp.Or(slices.Index(Checks, x.Check)-slices.Index(Checks, y.Check), cmp.Compare(x.Workload.String(), y.Workload.String()))
	})
	return a.findings
}

// OutOfPlace pods are bound, and at odds with the policy.
type OutOfPlace struct {
	fact
	Cause cluster.Cause
}

func (a *auditor) misplaced() {
	type key struct {
		owner      cluster.Ref
		cause      cluster.Cause
		home, host *policy.Group
	}
	s := a.snapshot
	misplaced := seq.Filter(s.Pods, func(pod *v1.Pod) bool { return pod.DeletionTimestamp == nil && s.Cause(pod) != "" })
	for _, pods := range seq.GroupBy(misplaced, func(pod *v1.Pod) key { return key{a.workloadOf(pod), s.Cause(pod), s.Home(pod), s.Host(pod)} }) {
		cause := s.Cause(pods[0])
		a.add(Finding{
			Check: Misplaced, Note: cause == cluster.Mirror, Workload: a.workloadOf(pods[0]), Group: s.Home(pods[0]),
			Pods: pods, Nodes: nodesOf(pods), Fact: OutOfPlace{Cause: cause},
		})
	}
}

// markMoved sets ControllerMoves on the findings that a move would end.
func (a *auditor) markMoved() {
	members := workload.MembersByPod(a.sim.Workloads)
	for i := range a.findings {
		f := &a.findings[i]
		switch f.Fact.(type) {
		case OutOfPlace:
			f.ControllerMoves = rules.IsMovedHome(a.sim, members[f.Pods[0]])
		case Crowd:
			f.ControllerMoves = rules.IsMovedFor(a.sim, members[f.Pods[len(f.Pods)-1]], move.ReasonNamed(v1alpha1.MoveSpread))
		}
	}
}

// schedulerPatience is how long a pod that fits may wait for its scheduler before that is a finding.
const schedulerPatience = time.Minute

// Waiting pods have no node. The diagnosis is of the pod that has waited longest. It is nil if too many workloads have Pending pods.
type Waiting struct {
	fact
	Diagnosis *diagnose.Diagnosis
}

func (a *auditor) pending() {
	a.sim.StartStage(simulate.Diagnosing, nil)
	budget := max(a.sim.Affordable()/50, 1)
	for i, pods := range seq.GroupBy(seq.Filter(a.snapshot.PodsOn(""), cluster.IsPending), a.workloadOf) {
		pod, waiting := diagnose.Choose(a.snapshot, pods), Waiting{}
		if i < budget {
			waiting.Diagnosis = diagnose.Pending(a.sim, pod)
		} else {
			a.sim.CutShort(simulate.Diagnosing, nil, budget)
		}
		isOnItsWay := waiting.Diagnosis != nil && waiting.Diagnosis.IsOnItsWay() && a.snapshot.Now.Sub(pod.CreationTimestamp.Time) < schedulerPatience
		isExpected := len(pod.Spec.SchedulingGates) > 0 && !cluster.IsOverdue(pod, a.snapshot.Now) || cluster.IsPlaceholder(pod) || waiting.Diagnosis != nil && waiting.Diagnosis.OnlyAwaitsAgents()
		if !isOnItsWay {
			a.add(Finding{Check: Pending, Note: isExpected, Workload: a.workloadOf(pod), Group: a.snapshot.Home(pod), Pods: pods, Fact: waiting})
		}
	}
}

func (a *auditor) workloadOf(pod *v1.Pod) cluster.Ref {
	return workload.Of(a.snapshot, pod)
}

func nodesOf(pods []*v1.Pod) []string {
	nodes := sets.New[string]()
	for _, pod := range pods {
		nodes.Insert(pod.Spec.NodeName)
	}
	return sets.List(nodes)
}

func namesOf[T metav1.Object](objects []T) []string {
	names := make([]string, len(objects))
	for i, object := range objects {
		names[i] = object.GetName()
	}
	return names
}
