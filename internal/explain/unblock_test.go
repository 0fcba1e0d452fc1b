package explain

import (
	"strings"
	"testing"

	"github.com/bulkhead-scheduler/bulkhead/internal/cluster/clustertest"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster/workload"
	"github.com/bulkhead-scheduler/bulkhead/internal/move"
	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
)

func TestUnblock(t *testing.T) {
	scratch := move.Block{Reason: move.HasLocalData, EmptyDirs: v1alpha1.EmptyDirsDiscard}
	partial := move.Block{Reason: move.NeedsDowntime, Downtime: v1alpha1.DowntimePartial}
	hostPath := move.Block{Reason: move.HasLocalData, Downtime: v1alpha1.DowntimeWithinBudget, EmptyDirs: v1alpha1.EmptyDirsDiscard}
	const annotate, describe = "kubectl -n ops annotate --overwrite ", "kubectl -n ops describe pod web-0"
	for name, test := range map[string]struct {
		blocks      []move.Block
		annotations map[string]string
		// want is the fix, and consent the command in the problem that gives up data.
		want, consent string
	}{
		"downtime":            {blocks: []move.Block{partial}, want: annotate + "deployment/web bulkhead.dev/downtime=Partial"},
		"data and downtime":   {blocks: []move.Block{scratch, partial}, want: describe, consent: annotate + "deployment/web bulkhead.dev/downtime=Partial bulkhead.dev/empty-dirs=Discard"},
		"the larger downtime": {blocks: []move.Block{hostPath, partial}, want: describe, consent: annotate + "deployment/web bulkhead.dev/downtime=WithinBudget bulkhead.dev/empty-dirs=Discard"},
		"the pod's own annotation": {
			blocks: []move.Block{scratch}, annotations: map[string]string{v1alpha1.EmptyDirsAnnotation: "Keep"}, want: describe, consent: annotate + "pod/web-0 bulkhead.dev/empty-dirs=Discard",
		},
		"no annotation would do it":     {blocks: []move.Block{{Reason: move.OptedOut}}, want: "kubectl -n ops rollout restart deployment/web"},
		"and a restart would lose data": {blocks: []move.Block{{Reason: move.OptedOut}, scratch}, want: describe, consent: annotate + "deployment/web bulkhead.dev/empty-dirs=Discard"},
		"paused":                        {blocks: []move.Block{{Reason: move.Paused}, partial}, want: "kubectl -n ops rollout resume deployment/web"},
		"no quota for a replacement":    {blocks: []move.Block{partial, {Reason: move.NoQuota}}, want: "kubectl -n ops describe resourcequotas"},
		"no room":                       {blocks: []move.Block{partial, {Reason: move.NoRoom}}, want: "kubectl bulkhead plan"},
	} {
		t.Run(name, func(t *testing.T) {
			c := clustertest.New("rebalance: {}", "")
			c.AddNode("app-a", "4")
			c.AddDeployment("ops/web", "1", []string{"app-a"})
			pod := c.Pods[0]
			pod.Annotations = test.annotations
			s := c.Index()
			blocked := &move.Blocked{Problem: move.Problem{Workload: workload.Of(s, pod)}, Pod: pod, Blocks: test.blocks}
			if got := unblock(s, blocked); got != test.want {
				t.Errorf("got  %s\nwant %s", got, test.want)
			}
			if _, got, _ := strings.Cut(strings.TrimSuffix(consentToLoss(s, blocked), "`"), "`"); got != test.consent {
				t.Errorf("got  %s\nwant %s", got, test.consent)
			}
		})
	}
}

func TestAStatefulSetThatLacksABudgetIsGivenOne(t *testing.T) {
	c := clustertest.New("rebalance: {}", "")
	c.AddNode("app-a", "4")
	c.AddStatefulSet("ops/db", "1", []string{"app-a", "app-a", "app-a"})
	s := c.Index()
	blocked := &move.Blocked{
		Problem: move.Problem{Workload: workload.Of(s, c.Pods[0])}, Pod: c.Pods[0],
		Blocks: []move.Block{{Reason: move.NeedsBudget, Downtime: v1alpha1.DowntimePartial}},
	}
	if got, want := unblock(s, blocked), "kubectl -n ops create poddisruptionbudget db --max-unavailable=1 --selector=app=db"; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}
