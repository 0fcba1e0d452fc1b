package preflight

import (
	"slices"
	"strings"

	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/drain"
	"github.com/bulkhead-scheduler/bulkhead/internal/move"
	"github.com/bulkhead-scheduler/bulkhead/internal/move/rules"
)

// whyKept returns why the replica's budgets go on refusing its eviction.
func (t *trial) whyKept(r *replica) reason {
	var names []string
	for _, b := range r.budgets {
		names = append(names, b.Name)
	}
	b, why := r.budgets[0], reason{detail: strings.Join(names, ", ")}
	lacksNode := func(other *replica) bool { return other.hasLeft && other.Current == nil || t.unplaced.Has(other) }
	switch {
	case len(r.budgets) > 1:
		why.cause = SeveralBudgets
	case r.state != ready:
		why.cause = UnreadyPod
	case b.Status.ExpectedPods == 0:
		why.cause = UncountedBudget
	case b.Status.ExpectedPods <= b.Status.DesiredHealthy && !t.unplaced.Has(r):
		why.cause = StrictBudget
	case slices.ContainsFunc(b.replicas, lacksNode):
		why.cause = NoReplacement
	case r.app.sharesDisk && r.app.readyAtStart == r.app.size:
		why = reason{ExclusiveVolume, rules.ExclusiveVolume(t.view, r.Pod)}
	default:
		why.cause = UnreadyPeers
	}
	return why
}

// whyDip returns why the loss of the replica's pod has that outcome. The given cause is empty if the pod was evicted.
func (t *trial) whyDip(r *replica, outcome Outcome, cause Cause) reason {
	a := r.app
	canSpareOne := !slices.Contains(a.outcomesAt(a.readyAtStart-1), outcome)
	hasMissedTurn := len(r.budgets) == 0 && a.readyAtStart < a.size && t.isHeld(r.Pod)
	switch {
	case cause != "":
		return reason{cause: cause}
	case a.sharesDisk:
		return reason{ExclusiveVolume, rules.ExclusiveVolume(t.view, r.Pod)}
	case !canSpareOne && a.size > 1, hasMissedTurn:
		return reason{cause: UnreadyPeers}
	case !canSpareOne:
		return t.whyNotStartFirst(r)
	case len(r.budgets) > 0:
		return reason{LooseBudget, r.budgets[0].Name}
	}
	return reason{cause: NoBudget}
}

func (t *trial) whyNotStartFirst(r *replica) reason {
	obstacles := drain.Obstacles(t.view, r.Pod)
	switch {
	case len(obstacles) > 0 && obstacles[0].Reason == move.NoQuota:
		return reason{NoSurgeQuota, obstacles[0].Detail}
	case len(obstacles) > 0 && r.app.Kind == cluster.KindDeployment && r.app.owner.Object != nil:
		return reason{cause: NoSurge}
	}
	return reason{cause: OnlyReplica}
}
