package placement

import (
	"context"
	"slices"
	"sync/atomic"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	intree "k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"

	"github.com/bulkhead-scheduler/bulkhead/internal/node/nodesearch"
	"github.com/bulkhead-scheduler/bulkhead/internal/node/room"
	"github.com/bulkhead-scheduler/bulkhead/internal/seq"
	"github.com/bulkhead-scheduler/bulkhead/pkg/plugins/internal/waiting"
	"github.com/bulkhead-scheduler/bulkhead/pkg/plugins/names"
	"github.com/bulkhead-scheduler/bulkhead/pkg/policy"
)

// A search finds the first of a pod's groups that has room, before the cycle's own filtering begins. The scheduler
// stops at a sample of the feasible nodes, so it can keep an order among groups only if it is shown one of them.
type search struct {
	profile   framework.Framework
	state     fwk.CycleState
	pod       *v1.Pod
	placement *Placement
	roster    *roster
	extenders []fwk.Extender
	// need is nil if a full node may still take the pod.
	need *room.Need

	// undecided has, for each group that has been searched, the nodes that may yet fit. Only spread depends on which
	// groups are open, so any other refusal stands.
	undecided map[*policy.Group][]*member
	// unasked are the nodes outside home that were too full to ask.
	unasked   []*member
	refusals  map[string][]string
	refusedBy sets.Set[string]
}

// stage is the pod with some of its groups open, after PreFilter.
type stage struct {
	*Placement
	state   fwk.CycleState
	allowed *fwk.PreFilterResult
}

func (r *Resolver) newSearch(profile framework.Framework, state fwk.CycleState, pod *v1.Pod, p *Placement) *search {
	s := &search{
		profile: profile, state: state, pod: pod, placement: p, roster: r.roster,
		extenders: slices.DeleteFunc(slices.Clone(profile.Extenders()), func(e fwk.Extender) bool { return !e.IsFilter() || !e.IsInterested(pod) }),
		undecided: map[*policy.Group][]*member{}, refusals: map[string][]string{}, refusedBy: sets.New[string](),
	}
	if pod.Spec.NodeName == "" && r.checksResources() { // a pod that has a node is being resized, and needs only the difference
		s.need = new(room.NeedOf(pod))
	}
	return s
}

// run opens the overflow groups one by one. It returns the placement at home if the pod fits there, fits nowhere, or
// has yet to try a preemption that would make room there.
func (s *search) run(ctx context.Context, triedAtHome bool) *Placement {
	platforms := homePlatforms(s.pod, s.placement, s.roster)
	var home, widest stage
	for n := range len(s.placement.Home.OverflowTo) + 1 {
		next := stage{Placement: s.placement.opening(s.pod, n, platforms), state: s.state.Clone()}
		next.state.Write(stateKey, next.Placement)
		allowed, status, _ := s.profile.RunPreFilterPlugins(ctx, next.state, s.pod)
		next.allowed = allowed
		if n == 0 {
			home = next
		}
		if !status.IsSuccess() {
			break // the cycle's own PreFilter will say why
		}
		widest = next
		// Opening a group can make room in an earlier one, since it adds to what spread counts.
		for _, group := range next.Open {
			if !s.hasRoom(ctx, next, group) {
				continue
			}
			if group != home.Home && !triedAtHome && s.canPreempt(ctx, home.state) {
				return home.Placement
			}
			next.Into = group
			return next.Placement
		}
	}
	s.explainUnasked(ctx, widest)
	home.Refusals = s.refusals
	return home.Placement
}

// hasRoom reports whether a node of the group takes the pod at this stage.
func (s *search) hasRoom(ctx context.Context, at stage, group *policy.Group) bool {
	all := s.roster.groups[group]
	nodes, wasSearched := s.undecided[group]
	first := 0
	if !wasSearched {
		nodes, first = all.nodes, all.first
	}
	s.undecided[group] = nil

	var feasible []fwk.NodeInfo
	var batch []*member
	walk := nodesearch.From(nodes, first)
	for size := nodesearch.FirstBatch; walk.HasNext(); size *= 2 {
		start := walk.Position()
		batch = walk.NextBatch(batch, size, func(node *member) bool { return s.isWorthAsking(at, group, node) })
		statuses, found := s.ask(ctx, at, batch)
		if found {
			if !wasSearched {
				all.first = start
			}
			return true
		}
		for i, status := range statuses {
			if status.IsRejected() {
				s.noteRefusal(group, batch[i], status)
			} else {
				feasible = append(feasible, batch[i].info)
			}
		}
	}
	return len(feasible) > 0 && s.extendersAccept(feasible)
}

func (s *search) isWorthAsking(at stage, group *policy.Group, node *member) bool {
	switch {
	case !at.allowed.AllNodes() && !at.allowed.NodeNames.Has(node.node.Name):
	case s.need == nil || !s.need.Exceeds(node.info):
		return true
	case group == at.Home:
		s.refusedBy.Insert(intree.NodeResourcesFit)
	default:
		s.unasked = append(s.unasked, node)
	}
	return false
}

// ask runs the filters on the nodes. It stops early if it finds room for which no extender need be asked.
// A node that only waits for its agents has room. So has a node that gives an error, so that the cycle meets the error too, and reports it.
func (s *search) ask(ctx context.Context, at stage, nodes []*member) (_ []*fwk.Status, hasRoom bool) {
	statuses := make([]*fwk.Status, len(nodes))
	var found atomic.Bool
	s.profile.Parallelizer().Until(ctx, len(nodes), func(i int) {
		if found.Load() {
			return
		}
		statuses[i] = s.profile.RunFilterPluginsWithNominatedPods(ctx, at.state, s.pod, nodes[i].info)
		awaitsAgents := statuses[i].IsRejected() && statuses[i].Plugin() == names.AgentsFirst
		if awaitsAgents || !statuses[i].IsRejected() && len(s.extenders) == 0 {
			found.Store(true)
		}
	}, names.NodeGroup)
	return statuses, found.Load()
}

func (s *search) noteRefusal(group *policy.Group, node *member, status *fwk.Status) {
	s.refusedBy.Insert(status.Plugin())
	if status.Plugin() == names.GroupTopologySpread {
		s.undecided[group] = append(s.undecided[group], node)
	}
	if group != s.placement.Home {
		s.refusals[node.node.Name] = status.Reasons()
	}
}

// explainUnasked gets the plugins' own reasons for the full nodes, which the pod's message will give.
func (s *search) explainUnasked(ctx context.Context, at stage) {
	statuses, _ := s.ask(ctx, at, s.unasked)
	for i, status := range statuses {
		if status.IsRejected() {
			s.refusedBy.Insert(status.Plugin())
			s.refusals[s.unasked[i].node.Name] = status.Reasons()
		}
	}
}

func (s *search) extendersAccept(nodes []fwk.NodeInfo) bool {
	for _, extender := range s.extenders {
		accepted, _, _, err := extender.Filter(s.pod, nodes)
		switch {
		case err != nil && extender.IsIgnorable():
		case err != nil:
			return true
		case len(accepted) == 0:
			s.refusedBy.Insert(framework.ExtenderName)
			return false
		default:
			nodes = accepted
		}
	}
	return true
}

// canPreempt reports whether some home node would take the pod once all the pods that it outranks had left.
func (s *search) canPreempt(ctx context.Context, homeState fwk.CycleState) bool {
	if !nodesearch.MayPreempt(s.pod) {
		return false
	}
	priority := corev1helpers.PodPriority(s.pod)
	return slices.ContainsFunc(s.roster.groups[s.placement.Home].nodes, func(m *member) bool {
		if !m.hasPodBelow(priority) || s.profile.RunFilterPluginsWithNominatedPods(ctx, homeState, s.pod, m.info).Code() != fwk.Unschedulable {
			return false
		}
		victims := seq.Filter(m.info.GetPods(), func(victim fwk.PodInfo) bool { return waiting.MakesWay(victim.GetPod(), s.pod) })
		return nodesearch.FitsWithout(ctx, s.profile, homeState, s.pod, m.info, victims)
	})
}
