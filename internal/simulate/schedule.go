package simulate

import (
	"cmp"
	"slices"

	v1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"

	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/node/nodesearch"
	"github.com/bulkhead-scheduler/bulkhead/internal/seq"
	"github.com/bulkhead-scheduler/bulkhead/pkg/plugins/names"
	"github.com/bulkhead-scheduler/bulkhead/pkg/policy"
)

// Request asks where a pod would go.
type Request struct {
	Pod *v1.Pod
	// Profile defaults to that of the pod's scheduler.
	Profile Profile
	// Home is the group whose nodes are searched. Every node is searched if Home is nil, or if the profile is Stock and the pod has no stamp.
	Home *policy.Group
	// Overflow opens Home's overflow groups in turn, if Home has no room and the profile is Bulkhead.
	Overflow bool
	// MayPreempt asks for Result.Preempts also if the pod cannot overflow.
	MayPreempt bool
	// Nodes, if not nil, are searched in place of Home's, in their own order.
	Nodes []*v1.Node
	// Consider, if set, leaves out the nodes for which it returns false. It is called before any plugin.
	Consider func(fwk.NodeInfo) bool
	// Start is the position at which the search begins. The scheduler's depends on the pods before, so vary it.
	Start int
	// FirstFit stops at the first node that takes the pod.
	FirstFit bool
}

// Result says where a pod would go.
type Result struct {
	// Feasible is a sample of the nodes that take the pod. Best are those of the sample that score highest.
	// The scheduler takes one of Best at random. Both are empty if the pod would stay Pending.
	Feasible, Best []*v1.Node
	// Reason is the commonest reason for which Home's nodes refused the pod.
	Reason string
	// LacksRoom says that one of those nodes refused the pod only because of the pods that are there.
	LacksRoom bool
	// RoomReason is the last such node's reason.
	RoomReason string
	// Preempts says that the scheduler could preempt pods in Home that are no placeholders, and would not overflow.
	Preempts bool
	// Awaited is set if no node takes the pod now, and this node will once its agents are Ready.
	Awaited *v1.Node
	// Err is why the feasible nodes could not be scored. Reason then repeats it. More nodes would not help.
	Err error
}

// First returns one of the best nodes, or nil.
func (r Result) First() *v1.Node {
	if len(r.Best) == 0 {
		return nil
	}
	return r.Best[0]
}

// Schedule says where a pod would go. It samples, scores and overflows as the scheduler does, and changes nothing.
// If no node has room, the room of placeholder pods counts as free.
func (s *Simulator) Schedule(request Request) Result {
	request, nodes := s.complete(request)
	cycle := s.Begin(request.Profile, request.Pod, 0)
	atHome := search(cycle, request, nodes)
	result := Result{Reason: atHome.reason, LacksRoom: len(atHome.full) > 0, RoomReason: atHome.roomReason, Feasible: atHome.feasible}

	if len(result.Feasible) == 0 && atHome.awaited != nil {
		result.Awaited = atHome.awaited
		return result
	}
	if len(result.Feasible) == 0 {
		// Preemption takes the victims of lowest priority, and goes by no score.
		byPreempting := seq.Filter(atHome.full, func(node *v1.Node) bool { return cycle.fitsByPreempting(node, cluster.IsPlaceholder) })
		if len(byPreempting) > 0 && cycle.mayPreferOtherVictims(byPreempting, atHome.full) {
			result.Preempts = true
			return result
		}
		if len(byPreempting) > 0 {
			result.Feasible, result.Best = byPreempting, byPreempting
			return result
		}
	}
	mayOverflow := request.Overflow && request.Profile == Bulkhead && request.Home != nil && len(request.Home.OverflowTo) > 0
	if len(result.Feasible) == 0 && (mayOverflow || request.MayPreempt) {
		result.Preempts = slices.ContainsFunc(atHome.full, func(node *v1.Node) bool { return cycle.fitsByPreempting(node, anyPod) })
		if mayOverflow && !result.Preempts {
			var abroad searchResult
			cycle, abroad = s.overflow(request)
			if result.Feasible = abroad.feasible; len(abroad.feasible) == 0 {
				result.Awaited = abroad.awaited
			}
		}
	}
	best, err := cycle.best(result.Feasible)
	if err != nil {
		return Result{Reason: err.Error(), Err: err}
	}
	result.Best = best
	return result
}

// complete fills in the request's defaults, and returns the nodes to search first.
func (s *Simulator) complete(request Request) (Request, []*v1.Node) {
	request.Profile = cmp.Or(request.Profile, ProfileOf(request.Pod))
	if request.Profile == Stock && !cluster.IsStamped(request.Pod) {
		request.Home = nil
	}
	if request.Nodes != nil {
		return request, request.Nodes
	}
	return request, s.searchOrder(request.Home)
}

// overflow opens the overflow groups one by one, and returns what it finds in the first open group that has room.
// Opening a group can make room in an earlier group, since it adds to what spread counts.
func (s *Simulator) overflow(request Request) (cycle *Cycle, _ searchResult) {
	for open := 1; open <= len(request.Home.OverflowTo); open++ {
		cycle = s.Begin(request.Profile, request.Pod, open)
		for _, group := range request.Home.Open(open) {
			if found := search(cycle, request, s.searchOrder(group)); len(found.feasible) > 0 || found.awaited != nil {
				return cycle, found
			}
		}
	}
	return cycle, searchResult{}
}

type searchResult struct {
	feasible []*v1.Node
	// full are the nodes whose refusal an eviction might cure.
	full               []*v1.Node
	reason, roomReason string
	// awaited is a node that refuses the pod only until its agents are Ready.
	awaited *v1.Node
}

func search(cycle *Cycle, request Request, nodes []*v1.Node) searchResult {
	want := nodesearch.MinSample
	if request.FirstFit {
		want = 1
	}
	var found searchResult
	reasons := map[string]int{}
	walk := nodesearch.From(nodes, request.Start)
	for walk.HasNext() && len(found.feasible) < want {
		node := walk.Next()
		if request.Consider != nil && !request.Consider(cycle.NodeInfo(node)) {
			continue
		}
		verdict := cycle.Verdict(node)
		if verdict.IsSuccess() {
			found.feasible = append(found.feasible, node)
			continue
		}
		if verdict.Code() == fwk.Unschedulable && cycle.rejection.IsSuccess() {
			found.full, found.roomReason = append(found.full, node), verdict.Message()
		}
		if verdict.Plugin() == names.AgentsFirst {
			found.awaited = node
		}
		message := verdict.Message()
		reasons[message]++
		if reasons[message] > reasons[found.reason] {
			found.reason = message
		}
	}
	return found
}

// searchOrder returns the group's nodes with zones taken in turn, as the scheduler lists them. In name order, a sample
// of a large group could lie in one zone.
func (s *Simulator) searchOrder(group *policy.Group) []*v1.Node {
	if order, ok := s.searchOrders[group]; ok {
		return order
	}
	nodes := s.Nodes(group)
	zones, order := s.NodesByZone(group), make([]*v1.Node, 0, len(nodes))
	for i := 0; len(order) < len(nodes); i++ {
		for _, zone := range zones {
			if i < len(zone) {
				order = append(order, zone[i])
			}
		}
	}
	s.searchOrders[group] = order
	return order
}

// Fits reports whether one of the nodes takes the pod under that profile.
func (s *Simulator) Fits(profile Profile, pod *v1.Pod, nodes ...*v1.Node) bool {
	return len(nodes) > 0 && s.Schedule(Request{Pod: pod, Profile: profile, Nodes: nodes, FirstFit: true}).First() != nil
}
