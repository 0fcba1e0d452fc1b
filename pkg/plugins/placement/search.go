package placement

import (
	"context"
	"slices"
	"sync/atomic"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"github.com/bulkhead-scheduler/bulkhead/pkg/plugins/internal/waiting"
	"github.com/bulkhead-scheduler/bulkhead/pkg/plugins/names"
	"github.com/bulkhead-scheduler/bulkhead/pkg/policy"
)

// A search finds the first of a pod's groups that has room, before the cycle's own filtering begins. The scheduler
// stops at a sample of the feasible nodes, so it can keep an order among groups only if it is shown one of them.
type search struct {
	handle    fwk.Handle
	state     fwk.CycleState
	pod       *v1.Pod
	placement *Placement
	platforms platforms

	// undecided has the nodes that may yet fit. Only spread depends on which groups are open, so any other refusal stands.
	undecided map[*policy.Group][]fwk.NodeInfo
	// evictable has the home nodes whose refusal an eviction might cure.
	evictable []fwk.NodeInfo
	refusals  map[string][]string
	refusedBy sets.Set[string]
}

func newSearch(handle fwk.Handle, state fwk.CycleState, pod *v1.Pod, p *Placement, nodes []fwk.NodeInfo) *search {
	s := &search{
		handle: handle, state: state, pod: pod, placement: p, platforms: homePlatforms(pod, p, nodes),
		undecided: map[*policy.Group][]fwk.NodeInfo{}, refusals: map[string][]string{}, refusedBy: sets.New[string](),
	}
	for _, node := range nodes {
		group := p.Policy.NodeGroup(node.Node())
		s.undecided[group] = append(s.undecided[group], node)
	}
	return s
}

// run opens the overflow groups one by one. It returns the placement at home if the pod fits there, fits nowhere, or
// has yet to try a preemption that would make room there.
func (s *search) run(ctx context.Context, triedAtHome bool) *Placement {
	home := s.placement.opening(s.pod, 0, nil)
	profile, ok := s.handle.(framework.Framework)
	if !ok {
		return home
	}
	var homeState fwk.CycleState
	for n := range len(home.Home.OverflowTo) + 1 {
		p, state := home, s.state.Clone()
		if n == 0 {
			homeState = state
		} else {
			p = s.placement.opening(s.pod, n, s.platforms)
		}
		state.Write(stateKey, p)
		allowed, status, _ := profile.RunPreFilterPlugins(ctx, state, s.pod)
		if !status.IsSuccess() {
			break // the cycle's own PreFilter will say why
		}
		// Opening a group can make room in an earlier one, since it adds to what spread counts.
		for _, group := range p.Open {
			if !s.hasRoom(ctx, state, p, group, allowed) {
				continue
			}
			if group != home.Home && !triedAtHome && s.canPreempt(ctx, homeState) {
				return home
			}
			p.Into = group
			return p
		}
	}
	home.Refusals = s.refusals
	return home
}

// hasRoom takes an error for room, so that the cycle meets it too, and reports it. A node that only waits for its agents has room.
func (s *search) hasRoom(ctx context.Context, state fwk.CycleState, p *Placement, group *policy.Group, allowed *fwk.PreFilterResult) bool {
	nodes := slices.DeleteFunc(s.undecided[group], func(node fwk.NodeInfo) bool {
		return !allowed.AllNodes() && !allowed.NodeNames.Has(node.Node().Name)
	})
	extenders := slices.DeleteFunc(slices.Clone(s.handle.Extenders()), func(e fwk.Extender) bool { return !e.IsFilter() || !e.IsInterested(s.pod) })
	statuses := make([]*fwk.Status, len(nodes))
	var found atomic.Bool
	s.handle.Parallelizer().Until(ctx, len(nodes), func(i int) {
		if !found.Load() {
			statuses[i] = s.handle.RunFilterPluginsWithNominatedPods(ctx, state, s.pod, nodes[i])
			awaitsAgents := statuses[i].IsRejected() && statuses[i].Plugin() == names.AgentsFirst
			if awaitsAgents || !statuses[i].IsRejected() && len(extenders) == 0 {
				found.Store(true)
			}
		}
	}, names.NodeGroup)
	if found.Load() {
		return true
	}

	var feasible []fwk.NodeInfo
	s.undecided[group] = nil
	for i, status := range statuses {
		if !status.IsRejected() {
			feasible = append(feasible, nodes[i])
			continue
		}
		s.refusedBy.Insert(status.Plugin())
		if status.Plugin() == names.GroupTopologySpread {
			s.undecided[group] = append(s.undecided[group], nodes[i])
		}
		if group != p.Home {
			s.refusals[nodes[i].Node().Name] = status.Reasons()
		} else if !p.Overflowing() && status.Code() == fwk.Unschedulable {
			s.evictable = append(s.evictable, nodes[i])
		}
	}
	return len(feasible) > 0 && s.extendersAccept(extenders, feasible)
}

func (s *search) extendersAccept(extenders []fwk.Extender, nodes []fwk.NodeInfo) bool {
	for _, extender := range extenders {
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
	if policy := s.pod.Spec.PreemptionPolicy; policy != nil && *policy == v1.PreemptNever {
		return false
	}
	return slices.ContainsFunc(s.evictable, func(node fwk.NodeInfo) bool {
		victims := slices.DeleteFunc(slices.Clone(node.GetPods()), func(other fwk.PodInfo) bool { return !waiting.MakesWay(other.GetPod(), s.pod) })
		if len(victims) == 0 {
			return false
		}
		node, state := node.Snapshot(), homeState.Clone()
		for _, victim := range victims {
			if node.RemovePod(klog.FromContext(ctx), victim.GetPod()) != nil || !s.handle.RunPreFilterExtensionRemovePod(ctx, state, s.pod, victim, node).IsSuccess() {
				return false
			}
		}
		return s.handle.RunFilterPluginsWithNominatedPods(ctx, state, s.pod, node).IsSuccess()
	})
}
