package search

import (
	"context"
	"slices"
	"sync"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/metrics"

	"github.com/bulkhead-scheduler/bulkhead/internal/node/nodesearch"
	"github.com/bulkhead-scheduler/bulkhead/internal/node/room"
	"github.com/bulkhead-scheduler/bulkhead/pkg/plugins/names"
	"github.com/bulkhead-scheduler/bulkhead/pkg/plugins/placement"
)

// attempt is the filtering of one cycle.
type attempt struct {
	profile framework.Framework
	state   fwk.CycleState
	pod     *v1.Pod
	want    int

	*lists
	feasible []fwk.NodeInfo
	err      error

	// need and zonesRejectedBySpread foretell refusals.
	need                  room.Need
	zonesRejectedBySpread sets.Set[int]
	// remembered is nil until the search has begun to look like one that fails, and then what recall returns.
	// lasting are the filters whose refusals it keeps.
	remembered *refusals
	recall     func() *refusals
	lasting    sets.Set[string]
}

// lists grow to the size of the cluster in a search that fails, so each attempt takes them over from the last.
type lists struct {
	unlikely []member
	verdicts []verdict
	refusals []refusal
}

// verdict is what the filters say of a node, with the nominated pods that they have counted there.
type verdict struct {
	status   *fwk.Status
	nominees []fwk.PodInfo
}

type refusal struct {
	member
	verdict
}

// search asks the open groups' likely nodes, then their others, and the rest of the cluster only for a diagnosis.
func (a *attempt) search(ctx context.Context, r *roster, p *placement.Placement) {
	open, closed := r.split(p)
	a.feasible, a.need = make([]fwk.NodeInfo, 0, a.want), room.NeedOf(a.pod)
	a.recall, a.lasting = sync.OnceValue(func() *refusals { return r.refusalsFor(a.pod, p) }), r.lasting
	if spreadsOnlyOverZones(p.Rules) {
		a.zonesRejectedBySpread = sets.New[int]()
	}
	a.unlikely, a.refusals = a.unlikely[:0], a.refusals[:0]
	for _, members := range open {
		a.askLikely(ctx, members)
	}
	if len(a.feasible) == 0 {
		a.remembered = a.recall()
	}
	a.askUntilDone(ctx, a.unlikely)
	if len(a.feasible) > 0 {
		return
	}
	for _, members := range closed {
		a.askUntilDone(ctx, members.nodes)
	}
}

func spreadsOnlyOverZones(pod *v1.Pod) bool {
	return !slices.ContainsFunc(pod.Spec.TopologySpreadConstraints, func(c v1.TopologySpreadConstraint) bool {
		return c.WhenUnsatisfiable == v1.DoNotSchedule && c.TopologyKey != v1.LabelTopologyZone
	})
}

func (a *attempt) isDone() bool {
	return len(a.feasible) >= a.want || a.err != nil
}

// batchSize makes up what is lacking, and grows with the refusals, so that a long search is done in parallel.
func (a *attempt) batchSize() int {
	if len(a.feasible)+len(a.refusals) == 0 {
		return nodesearch.FirstBatch
	}
	return max(a.want-len(a.feasible), len(a.refusals)/2)
}

// askLikely adds the nodes that it passes over to unlikely, unless it finds enough without them.
func (a *attempt) askLikely(ctx context.Context, m *members) {
	var batch []member
	walk := nodesearch.From(m.nodes, m.next)
	again := walk
	// asked marks the nodes in the order of the walk. It is cheaper to note than the others, of which a search usually needs none.
	asked := make([]bool, 0, 4*a.want)
	for walk.HasNext() && !a.isDone() {
		batch = walk.NextBatch(batch, a.batchSize(), func(node member) bool {
			isLikely := a.isLikely(node)
			asked = append(asked, isLikely)
			return isLikely
		})
		if a.ask(ctx, batch); len(a.feasible) == 0 {
			a.remembered = a.recall()
		}
	}
	m.next = walk.Position()
	if a.isDone() {
		return
	}
	for _, wasAsked := range asked {
		if node := again.Next(); !wasAsked {
			a.unlikely = append(a.unlikely, node)
		}
	}
}

func (a *attempt) isLikely(m member) bool {
	return !a.zonesRejectedBySpread.Has(m.zone) && !a.need.Exceeds(m.node)
}

func (a *attempt) askUntilDone(ctx context.Context, nodes []member) {
	for len(nodes) > 0 && !a.isDone() {
		size := min(a.batchSize(), len(nodes))
		a.ask(ctx, nodes[:size])
		nodes = nodes[size:]
	}
}

func (a *attempt) ask(ctx context.Context, batch []member) {
	a.verdicts = slices.Grow(a.verdicts[:0], len(batch))[:len(batch)]
	a.profile.Parallelizer().Until(ctx, len(batch), func(i int) {
		a.verdicts[i] = a.filter(ctx, batch[i])
	}, metrics.Filter)
	if a.err = ctx.Err(); a.err != nil {
		return // some were not asked
	}
	for i, v := range a.verdicts {
		switch status := v.status; {
		case status.Code() == fwk.Error:
			a.err = status.AsError()
		case !status.IsSuccess():
			a.refusals = append(a.refusals, refusal{batch[i], v})
			if a.zonesRejectedBySpread != nil && status.Plugin() == names.GroupTopologySpread {
				a.zonesRejectedBySpread.Insert(batch[i].zone)
			}
		case len(a.feasible) < a.want:
			a.feasible = append(a.feasible, batch[i].node)
		}
	}
}

// filter spares most nodes the logger and context that the framework makes for nominated pods. Several run at once, each for a node of its own.
func (a *attempt) filter(ctx context.Context, m member) verdict {
	v := verdict{nominees: nomineesAhead(a.profile, a.pod, m.name)}
	if known, stands := a.remembered.of(m, v.nominees); stands {
		return known
	}
	if len(v.nominees) > 0 {
		v.status = a.profile.RunFilterPluginsWithNominatedPods(ctx, a.state, a.pod, m.node)
	} else {
		v.status = a.profile.RunFilterPlugins(ctx, a.state, a.pod, m.node)
	}
	if a.remembered != nil && v.status.IsRejected() && a.lasting.Has(v.status.Plugin()) {
		a.remembered.byNode[m.index] = lastRefusal{m.node.GetGeneration(), v}
	}
	return v
}
