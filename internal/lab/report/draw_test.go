package report

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/bulkhead-scheduler/bulkhead/internal/lab/observe"
)

func TestDraw(t *testing.T) {
	s := &observe.Snapshot{
		Groups: []string{"infra", "batch", "app"},
		Nodes:  []observe.Node{{Name: "infra-1", Group: "infra", Zone: "a", MilliCPU: 1000, RequestedMilliCPU: 450, Taints: []string{"k=v:NoSchedule"}}},
		Pods: []observe.Pod{
			{Workload: "dns", State: observe.Running, Node: "infra-1"},
			{Workload: "dns", State: observe.Running, Node: "infra-1"},
			{Workload: "web", State: observe.Terminating, Node: "app-7"},
			{Namespace: "logs", Workload: "loki", State: observe.Pending, Message: "0/1 nodes are available: \x1b[2J\nfull. " +
				`no new claims to deallocate, preemption: 0/1 nodes are available: 1 No preemption victims found for incoming pod. pod is in group "infra"`},
		},
	}
	for i := range 300 {
		s.Nodes = append(s.Nodes, observe.Node{Name: fmt.Sprint("app-", i), Group: "app", Zone: "b", MilliCPU: 2000})
	}
	const want = `    infra  a  infra-1  █████░░░░░  0.45/1 CPU  dns ×2  [k=v:NoSchedule]
    batch  no nodes
    app    b  app-7    ░░░░░░░░░░  0/2 CPU     web (terminating)
           299 nodes not drawn, with 0 pods
    Pending  logs/loki
             0/1 nodes are available: \x1b[2J\nfull. pod is in group "infra"
`
	if diff := cmp.Diff(want, New(&strings.Builder{}).draw(s)); diff != "" {
		t.Errorf("in a pipe: %s", diff)
	}
	coloured := (&Printer{colour: true}).draw(s)
	if diff := cmp.Diff(want, regexp.MustCompile("\x1b\\[[0-9;]+m").ReplaceAllString(coloured, "")); diff != "" || coloured == want {
		t.Errorf("a terminal should get the same with colours: %s", diff)
	}
}
