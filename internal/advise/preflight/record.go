package preflight

import (
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/seq"
)

// harm is an outcome of a workload, whatever its cause.
type harm struct {
	workload cluster.Ref
	outcome  Outcome
}

// record collects what the trials of one request find.
type record struct {
	Result
	harms sets.Set[harm]
	// preempted are the replicas that some trial has preempted.
	preempted sets.Set[*replica]
	// startedFirst are the replicas that some trial has evicted once their successor was Ready.
	startedFirst sets.Set[*replica]
}

func newRecord() *record {
	return &record{harms: sets.New[harm](), preempted: sets.New[*replica](), startedFirst: sets.New[*replica]()}
}

// newFinding is about some replicas of one workload.
func newFinding(outcome Outcome, why reason, replicas ...*replica) Finding {
	a := replicas[0].app
	return Finding{
		Workload: a.Ref, Group: replicas[0].home, Outcome: outcome, Cause: why.cause, Detail: why.detail, Pods: podsOf(replicas), Replicas: a.size, ReadyAtEnd: a.ready,
	}
}

func podsOf(replicas []*replica) []*v1.Pod {
	pods := make([]*v1.Pod, len(replicas))
	for i, r := range replicas {
		pods[i] = r.Pod
	}
	return pods
}

// add takes the findings about the harms that are new. The first trial to find a harm so gives its causes.
func (r *record) add(findings ...Finding) {
	findings = seq.Filter(findings, func(f Finding) bool { return !r.harms.Has(harm{f.Workload, f.Outcome}) })
	for _, f := range findings {
		r.harms.Insert(harm{f.Workload, f.Outcome})
	}
	r.Findings = append(r.Findings, findings...)
}

func (r *record) result() *Result {
	sortFindings(r.Findings)
	return &r.Result
}

// reason is a cause and its detail.
type reason struct {
	cause  Cause
	detail string
}

// explained is a replica, and why it has some outcome.
type explained struct {
	*replica
	why reason
}

// findingsOf returns a finding for each workload and cause. The detail is that of the first replica.
func findingsOf(outcome Outcome, all []explained) (findings []Finding) {
	type key struct {
		app   *app
		cause Cause
	}
	for _, same := range seq.GroupBy(all, func(e explained) key { return key{e.app, e.why.cause} }) {
		replicas := make([]*replica, len(same))
		for i, e := range same {
			replicas[i] = e.replica
		}
		findings = append(findings, newFinding(outcome, same[0].why, replicas...))
	}
	return findings
}
