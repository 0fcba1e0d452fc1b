package move

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bulkhead-scheduler/bulkhead/internal/apis/podmove"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster/clustertest"
	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
)

func TestOutlook(t *testing.T) {
	now := clustertest.New("", "").Now
	blocked := func(blocks ...Block) Round { return Round{Blocked: []Blocked{{Pods: 2, Blocks: blocks}}} }
	ended := func(ago time.Duration) *podmove.Status {
		return &podmove.Status{Phase: podmove.Succeeded, EndTime: new(metav1.NewTime(now.Add(-ago)))}
	}
	notDue := Block{Reason: NotDue, IsTransient: true, Until: now.Add(time.Minute)}
	for name, test := range map[string]struct {
		round    Round
		status   *podmove.Status
		movesOff bool
		want     Outlook
	}{
		"nothing to do":         {},
		"a move to start":       {round: Round{Moves: []Move{{}}}, want: Outlook{IsMoving: true}},
		"moves are off":         {round: Round{Moves: []Move{{}}}, movesOff: true, want: Outlook{Waiting: map[BlockReason]int{MovesOff: 1}}},
		"a move under way":      {status: &podmove.Status{}, want: Outlook{IsMoving: true, Again: now.Add(time.Hour)}},
		"a move has just ended": {status: ended(time.Second), want: Outlook{IsMoving: true, Again: now.Add(statusLag - time.Second)}},
		"a move ended earlier":  {status: ended(time.Minute)},
		"not due":               {round: blocked(notDue), want: Outlook{Waiting: map[BlockReason]int{NotDue: 2}, Again: notDue.Until}},
		"not due, and blocked":  {round: blocked(notDue, Block{Reason: OptedOut}), want: Outlook{NeedHelp: map[BlockReason]int{OptedOut: 2}, Again: notDue.Until}},
	} {
		t.Run(name, func(t *testing.T) {
			c := clustertest.New("", "")
			if test.status != nil {
				addMove(c, "ops", "web", v1alpha1.MoveMisplaced).Status = *test.status
			}
			if diff := cmp.Diff(test.want, OutlookOf(c.Index(), &test.round, !test.movesOff), cmpopts.EquateEmpty()); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}
