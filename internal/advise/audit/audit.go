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
	NoPolicy       Check = "NoPolicy"       // A cluster without a PlacementPolicy.
	Admission      Check = "Admission"      // Namespaces that have the admission label, while nothing stamps their pods.
	Typo           Check = "Typo"           // A name in the policy that matches nothing, while a similar name exists. Also bad labels and annotations of Bulkhead's.
	Pending        Check = "Pending"        // Pods without a node, whichever scheduler they wait for.
	Misplaced      Check = "Misplaced"      // Pods on another group's nodes.
	Split          Check = "Split"          // Workloads that are off their split, and splits that cannot work. Deletion costs that something else sets are a note.
	NoRoom         Check = "NoRoom"         // Misplaced pods that would stay Pending if they were restarted in their group.
	Zones          Check = "Zones"          // Under zones: Required, nodes without the zone label, or fewer zones than minZones.
	Restart        Check = "Restart"        // Workloads that would stay Pending after their next restart, also CronJobs and those scaled to zero.
	Rollout        Check = "Rollout"        // Deployments whose own anti-affinity or host ports would deadlock their next rollout.
	Eviction       Check = "Eviction"       // Safe drains whose webhook is down. As notes: workloads that would block a drain, or that one drain would take down.
	Spread         Check = "Spread"         // Replicas that share a node, or are uneven over zones. Under Preferred, only if a replica would fit somewhere better.
	Peers          Check = "Peers"          // Pods of one revision that differ in a label, and so are not spread.
	AgentMissing   Check = "AgentMissing"   // Nodes that a DaemonSet selects and does not tolerate. Start-up and health taints are ignored.
	AgentResources Check = "AgentResources" // DaemonSets that lack a CPU request, a memory request or a memory limit. A platform's own agents are a note.
	Requests       Check = "Requests"       // A note on containers whose requests are far from their real use.
	Stray          Check = "StrayNodes"     // Nodes that have one group's taint and belong to another group, so that neither group's pods can run there.
	OwnSpread      Check = "OwnSpread"      // A note on a pod's own DoNotSchedule constraint that is exceeded, or that spreads nothing.
	Platforms      Check = "Platforms"      // A note on a group that has several architectures or operating systems, and pods that select none.
	Autoscaler     Check = "Autoscaler"     // A note on overflow beside Cluster Autoscaler.
	Untainted      Check = "Untainted"      // Nodes that no taint reserves, in any group but the last.
	UnusedRule     Check = "UnusedRule"     // Rules that match nothing, or only what an earlier rule takes.
	NodeLoss       Check = "NodeLoss"       // A group that could not hold its pods without one of its nodes.
	ZoneLoss       Check = "ZoneLoss"       // A group that could not hold its pods without one of its zones.
	DNS            Check = "DNS"            // Fewer DNS pods in kube-system than one for every 16 nodes or 256 cores, or all of them on one node.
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
