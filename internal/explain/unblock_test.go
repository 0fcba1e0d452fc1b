package explain

import (
	"testing"

	"github.com/bulkhead-scheduler/bulkhead/internal/cluster/clustertest"
	"github.com/bulkhead-scheduler/bulkhead/internal/move"
	"github.com/bulkhead-scheduler/bulkhead/internal/workload"
	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
)

func TestUnblock(t *testing.T) {
	scratch := move.Block{Reason: move.HasLocalData, EmptyDirs: v1alpha1.EmptyDirsDiscard}
	partial := move.Block{Reason: move.NeedsDowntime, Downtime: v1alpha1.DowntimePartial}
	hostPath := move.Block{Reason: move.HasLocalData, Downtime: v1alpha1.DowntimeWithinBudget}
	const annotate = "kubectl -n ops annotate --overwrite "
	for name, test := range map[string]struct {
		blocks      []move.Block
		annotations map[string]string
		want        string
	}{
		"both at once":               {blocks: []move.Block{scratch, partial}, want: annotate + "deployment/web bulkhead.dev/downtime=Partial bulkhead.dev/empty-dirs=Discard"},
		"the larger downtime":        {blocks: []move.Block{hostPath, partial}, want: annotate + "deployment/web bulkhead.dev/downtime=WithinBudget"},
		"the pod's own annotation":   {blocks: []move.Block{scratch}, annotations: map[string]string{v1alpha1.EmptyDirsAnnotation: "Keep"}, want: annotate + "pod/web-0 bulkhead.dev/empty-dirs=Discard"},
		"no annotation would do it":  {blocks: []move.Block{{Reason: move.OptedOut}, scratch}, want: "kubectl -n ops rollout restart deployment/web"},
		"paused":                     {blocks: []move.Block{{Reason: move.Paused}, scratch}, want: "kubectl -n ops rollout resume deployment/web"},
		"no quota for a replacement": {blocks: []move.Block{partial, {Reason: move.NoQuota}}, want: "kubectl -n ops describe resourcequotas"},
		"no room":                    {blocks: []move.Block{scratch, {Reason: move.NoRoom}}, want: "kubectl bulkhead plan"},
	} {
		t.Run(name, func(t *testing.T) {
			c := clustertest.New("rebalance: {}", "")
			c.AddNode("app-a", "4")
			c.AddDeployment("ops/web", "1", []string{"app-a"})
			pod := c.Pods[0]
			pod.Annotations = test.annotations
			s := c.Index()
			if got := unblock(s, &move.Blocked{Problem: move.Problem{Workload: workload.Of(s, pod)}, Pod: pod, Blocks: test.blocks}); got != test.want {
				t.Errorf("got  %s\nwant %s", got, test.want)
			}
		})
	}
}
