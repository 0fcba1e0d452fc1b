// Package audit finds where a cluster falls short of its policy.
package audit

import (
	"cmp"
	"context"
	"slices"

	"github.com/bulkhead-scheduler/bulkhead/internal/diagnosis/simulation"
	"github.com/bulkhead-scheduler/bulkhead/internal/diagnosis/snapshot"
)

// Check names a kind of finding.
type Check string

// The checks. They are part of the JSON output.
const (
	NoPolicy       Check = "NoPolicy"
	Misplaced      Check = "Misplaced"
	NoRoom         Check = "NoRoom"
	Spread         Check = "Spread"
	AgentMissing   Check = "AgentMissing"
	AgentResources Check = "AgentResources"
	Untainted      Check = "Untainted"
	UnusedRule     Check = "UnusedRule"
	NodeLoss       Check = "NodeLoss"
	ZoneLoss       Check = "ZoneLoss"
	DNS            Check = "DNS"
)

var order = []Check{NoPolicy, Misplaced, NoRoom, Spread, AgentMissing, AgentResources, Untainted, UnusedRule, NodeLoss, ZoneLoss, DNS}

// Finding is one problem of one workload, group or rule.
type Finding struct {
	Check Check `json:"check"`
	// Note marks what is worth knowing but no fault.
	Note     bool              `json:"note"`
	Workload snapshot.Workload `json:"workload,omitzero"`
	Group    string            `json:"group,omitempty"`
	// Rule is a path in the policy.
	Rule    string         `json:"rule,omitempty"`
	Cause   snapshot.Cause `json:"cause,omitempty"`
	Problem string         `json:"problem"`
	Fix     string         `json:"fix,omitempty"`
	Pods    []string       `json:"pods,omitempty"`
	Nodes   []string       `json:"nodes,omitempty"`
}

// Report is the output of kubectl bulkhead audit.
type Report struct {
	Preview  bool      `json:"preview"`
	Nodes    int       `json:"nodes"`
	Pods     int       `json:"pods"`
	Findings []Finding `json:"findings"`
	// Limits says what was left unchecked because of the cluster's size.
	Limits []string `json:"limits,omitempty"`
}

// Faults counts the findings that are not notes.
func (r *Report) Faults() int {
	faults := 0
	for i := range r.Findings {
		if !r.Findings[i].Note {
			faults++
		}
	}
	return faults
}

type auditor struct {
	cluster   *snapshot.Snapshot
	simulator *simulation.Simulator
	report    *Report
	progress  func(message string)
}

// Run makes every check. On a large cluster it tells progress what it is simulating.
func Run(ctx context.Context, cluster *snapshot.Snapshot, progress func(message string)) (*Report, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	simulator, err := simulation.New(ctx, cluster)
	if err != nil {
		return nil, err
	}
	a := &auditor{cluster: cluster, simulator: simulator, progress: func(string) {}, report: &Report{
		Preview: cluster.Preview, Nodes: len(cluster.Nodes), Pods: len(cluster.Pods), Findings: []Finding{},
	}}
	if len(cluster.Pods) > a.affordable() {
		a.progress = progress
	}
	a.policy()
	a.misplaced()
	a.spread()
	a.agents()
	a.dns()
	a.capacity()
	if err := simulator.Err(); err != nil {
		return nil, err
	}
	slices.SortStableFunc(a.report.Findings, func(x, y Finding) int {
		return cmp.Or(slices.Index(order, x.Check)-slices.Index(order, y.Check), cmp.Compare(x.Workload.String(), y.Workload.String()))
	})
	return a.report, nil
}

func (a *auditor) add(finding Finding) {
	a.report.Findings = append(a.report.Findings, finding)
}

// bucket keeps the order in which keys first appear, so that a report is the same on every run.
func bucket[T any, K comparable](items []T, key func(T) K) [][]T {
	var buckets [][]T
	index := map[K]int{}
	for _, item := range items {
		k := key(item)
		if _, ok := index[k]; !ok {
			index[k], buckets = len(buckets), append(buckets, nil)
		}
		buckets[index[k]] = append(buckets[index[k]], item)
	}
	return buckets
}

func filter[T any](items []T, keep func(T) bool) []T {
	var kept []T
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}
