package explain

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/bulkhead-scheduler/bulkhead/internal/apis/podmove"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
)

// EndedMoves sums up the PodMoves that have ended.
type EndedMoves struct {
	Moves    int                         `json:"moves"`
	ByReason map[v1alpha1.MoveReason]int `json:"byReason"`
	// Failed and Undone have the workload of each such move.
	Failed []cluster.Ref `json:"failed,omitempty"`
	Undone []cluster.Ref `json:"undone,omitempty"`
}

func lastDay(s *cluster.Snapshot) *EndedMoves {
	ended := &EndedMoves{ByReason: map[v1alpha1.MoveReason]int{}}
	for _, m := range s.Moves {
		if m.Status.EndTime == nil || s.Now.Sub(m.Status.EndTime.Time) > 24*time.Hour {
			continue
		}
		ended.Moves++
		ended.ByReason[m.Spec.Reason]++
		switch m.Status.Phase {
		case podmove.Failed:
			ended.Failed = append(ended.Failed, cluster.WorkloadOfMove(m))
		case podmove.Undone:
			ended.Undone = append(ended.Undone, cluster.WorkloadOfMove(m))
		}
	}
	if ended.Moves == 0 {
		return nil
	}
	return ended
}

// String gives the commonest reason first.
func (e *EndedMoves) String() string {
	commonestFirst := func(a, b v1alpha1.MoveReason) int { return cmp.Or(e.ByReason[b]-e.ByReason[a], cmp.Compare(a, b)) }
	var counts []string
	for _, reason := range slices.SortedFunc(maps.Keys(e.ByReason), commonestFirst) {
		counts = append(counts, fmt.Sprintf("%d %s", e.ByReason[reason], reason))
	}
	text := fmt.Sprintf("%s (%s).", Count(e.Moves, "move"), strings.Join(counts, ", "))
	if givenUp := givenUpText("failed", e.Failed) + givenUpText("undone", e.Undone); givenUp != "" {
		text += givenUp + " See `kubectl get podmoves -A -o wide`."
	}
	return text
}

func givenUpText(outcome string, workloads []cluster.Ref) string {
	if len(workloads) == 0 {
		return ""
	}
	names := sets.New[string]()
	for _, w := range workloads {
		names.Insert(w.String())
	}
	return fmt.Sprintf(" %d %s: %s.", len(workloads), outcome, Some(sets.List(names)))
}
