package audit

import (
	"fmt"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/bulkhead-scheduler/bulkhead/internal/diagnosis/phrase"
	"github.com/bulkhead-scheduler/bulkhead/internal/diagnosis/snapshot"
	"github.com/bulkhead-scheduler/bulkhead/pkg/policy"
)

func (a *auditor) misplaced() {
	type key struct {
		workload   snapshot.Workload
		cause      snapshot.Cause
		home, host *policy.Group
	}
	c := a.cluster
	astray := filter(c.Pods, func(pod *v1.Pod) bool { return pod.DeletionTimestamp == nil && c.Cause(pod) != "" })
	for _, pods := range bucket(astray, func(pod *v1.Pod) key {
		return key{snapshot.WorkloadOf(pod), c.Cause(pod), c.Home(pod), c.Host(pod)}
	}) {
		pod := pods[0]
		finding := Finding{Check: Misplaced, Workload: snapshot.WorkloadOf(pod), Cause: c.Cause(pod), Pods: phrase.Names(pods), Nodes: nodesOf(pods)}
		where := fmt.Sprintf("%s on %s", phrase.Count(len(pods), "pod"), phrase.Some(finding.Nodes))
		if home := c.Home(pod); home != nil {
			finding.Group = home.Name
			if host := c.Host(pod); host != home {
				where += fmt.Sprintf(" (%s, not %s)", host, home)
			}
		}
		how, fix := c.Story(pod)
		finding.Problem, finding.Fix, finding.Note = where+": "+how, fix, finding.Cause == snapshot.Mirror
		a.add(finding)
	}
}

func nodesOf(pods []*v1.Pod) []string {
	nodes := sets.New[string]()
	for _, pod := range pods {
		nodes.Insert(pod.Spec.NodeName)
	}
	return sets.List(nodes)
}
