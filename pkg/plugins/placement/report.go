package placement

import (
	"k8s.io/apimachinery/pkg/labels"

	"github.com/bulkhead-scheduler/bulkhead/pkg/plugins/internal/metrics"
)

// Report implements metrics.Reporter.
func (r *Resolver) Report(report *metrics.Report) {
	p, err := r.classifier.source()
	report.PolicyUsable = err == nil
	if p == nil {
		return
	}
	report.PolicyGeneration = p.Generation
	for _, group := range p.Groups() {
		report.GroupNodes[group.Name] = 0
	}
	nodes, _ := r.nodes.List(labels.Everything()) // a lister fails only on objects without metadata
	for _, node := range nodes {
		if group := p.NodeGroup(node); group != nil {
			report.GroupNodes[group.Name]++
		}
	}
	for _, pod := range r.waker.Pending() {
		if placed, _ := r.Classify(pod); placed.Home != nil && len(pod.Spec.SchedulingGates) == 0 {
			report.GroupPendingPods[placed.Home.Name]++
		}
	}
}
