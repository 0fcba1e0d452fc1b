package plan

import (
	"cmp"
	"context"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/pkg/policy"
)

const hashLabel = appsv1.DefaultDeploymentUniqueLabelKey

// Fact is something that has been found out. Each kind is a type of this package.
type Fact interface{ isFact() }

type fact struct{}

func (fact) isFact() {}

// Check names a kind of finding.
type Check string

// The checks. They are part of the JSON output.
const (
	NoPolicy       Check = "NoPolicy"
	Typo           Check = "Typo"
	Pending        Check = "Pending"
	Misplaced      Check = "Misplaced"
	NoRoom         Check = "NoRoom"
	Zones          Check = "Zones"
	Restart        Check = "Restart"
	Rollout        Check = "Rollout"
	Spread         Check = "Spread"
	Peers          Check = "Peers"
	AgentMissing   Check = "AgentMissing"
	AgentResources Check = "AgentResources"
	Requests       Check = "Requests"
	Untainted      Check = "Untainted"
	UnusedRule     Check = "UnusedRule"
	NodeLoss       Check = "NodeLoss"
	ZoneLoss       Check = "ZoneLoss"
	DNS            Check = "DNS"
)

// Checks are all of them, in the order of a report.
var Checks = []Check{
	NoPolicy, Typo, Pending, Misplaced, NoRoom, Zones, Restart, Rollout, Spread, Peers,
	AgentMissing, AgentResources, Requests, Untainted, UnusedRule, NodeLoss, ZoneLoss, DNS,
}

// Finding is one problem of one workload, namespace, group or rule.
type Finding struct {
	Check Check
	// Note marks what is worth knowing but no fault.
	Note     bool
	Workload cluster.Workload
	Group    *policy.Group
	// Rule is a path in the policy.
	Rule  string
	Pods  []*v1.Pod
	Nodes []string
	Fact  Fact
}

// Report is what an audit has found.
type Report struct {
	Findings []Finding
	Limits   []Limit
}

type auditor struct {
	*planner
	findings []Finding
}

// Audit makes every check.
func Audit(ctx context.Context, snapshot *cluster.Snapshot, progress func(Stage)) (*Report, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	p := newPlanner(snapshot, Options{Progress: progress})
	if err := p.simulate(ctx); err != nil {
		return nil, err
	}
	a := &auditor{planner: p}
	a.policy()
	a.typos()
	a.pending()
	a.misplaced()
	a.zones()
	a.spread()
	a.peers()
	a.agents()
	a.requests()
	a.dns()
	a.capacity()
	return &Report{Findings: a.sorted(), Limits: p.limits}, p.simulator.Err()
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

// Astray pods are bound, and at odds with the policy.
type Astray struct {
	fact
	Cause cluster.Cause
}

func (a *auditor) misplaced() {
	type key struct {
		workload   cluster.Workload
		cause      cluster.Cause
		home, host *policy.Group
	}
	s := a.snapshot
	astray := filter(s.Pods, func(pod *v1.Pod) bool { return pod.DeletionTimestamp == nil && s.Cause(pod) != "" })
	for _, pods := range bucket(astray, func(pod *v1.Pod) key { return key{cluster.WorkloadOf(pod), s.Cause(pod), s.Home(pod), s.Host(pod)} }) {
		cause := s.Cause(pods[0])
		a.add(Finding{
			Check: Misplaced, Note: cause == cluster.Mirror, Workload: cluster.WorkloadOf(pods[0]), Group: s.Home(pods[0]),
			Pods: pods, Nodes: nodesOf(pods), Fact: Astray{Cause: cause},
		})
	}
}

// Waiting pods have no node. The diagnosis is of the one that has waited longest, and nil if there were too many to make one.
type Waiting struct {
	fact
	Diagnosis *Diagnosis
}

func (a *auditor) pending() {
	a.begin(Diagnosing, nil)
	budget := max(a.affordable()/50, 1)
	for i, pods := range bucket(filter(a.snapshot.PodsOn(""), cluster.IsPending), cluster.WorkloadOf) {
		pod, waiting := choose(a.snapshot, pods), Waiting{}
		if i < budget {
			waiting.Diagnosis = diagnosePending(a.snapshot, a.simulator, pod)
		} else {
			a.limit(Diagnosing, nil, budget)
		}
		isOnItsWay := waiting.Diagnosis != nil && waiting.Diagnosis.isOnItsWay() && a.snapshot.Now.Sub(pod.CreationTimestamp.Time) < schedulerPatience
		if !isOnItsWay {
			a.add(Finding{Check: Pending, Note: len(pod.Spec.SchedulingGates) > 0, Workload: cluster.WorkloadOf(pod), Group: a.snapshot.Home(pod), Pods: pods, Fact: waiting})
		}
	}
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
