package preflight

import (
	"cmp"
	"slices"

	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	fwk "k8s.io/kube-scheduler/framework"

	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster/workload"
	"github.com/bulkhead-scheduler/bulkhead/internal/drain"
	"github.com/bulkhead-scheduler/bulkhead/internal/move/rules"
	"github.com/bulkhead-scheduler/bulkhead/internal/node/room"
	"github.com/bulkhead-scheduler/bulkhead/internal/seq"
	"github.com/bulkhead-scheduler/bulkhead/internal/simulate"
)

// scheduler is the part of a trial's state that is about pods without a node.
type scheduler struct {
	// queue has the replicas that have yet to be tried, and unschedulable those that no node took.
	queue, unschedulable []*replica
	// started has the replicas that have got a node. Some may have become Ready since.
	started []*replica
	// unplaced are the replicas whose successor was to start first, and found no node.
	unplaced sets.Set[*replica]
	// twins has each added node under the name of the node that it replaces, and removed has the names of the nodes that have gone.
	twins   map[string]*v1.Node
	removed sets.Set[string]
	// quotas caches exceededQuota.
	quotas map[*app]string
	// isConfined asks what each group can hold. Every pod then goes by Bulkhead's rules, and none preempts or overflows.
	isConfined bool

	effort
	// cursor is where a rough search begins, and refused has the kinds of pod for which such a search has failed.
	cursor  int
	refused map[likeness]string
}

// likeness is equal for pods that a rough search treats alike.
type likeness struct {
	app  *app
	zone string
}

func newScheduler(e effort) scheduler {
	return scheduler{
		effort: e, unplaced: sets.New[*replica](), twins: map[string]*v1.Node{}, removed: sets.New[string](), quotas: map[*app]string{}, refused: map[likeness]string{},
	}
}

func (t *trial) exceededQuota(r *replica) string {
	name, isKnown := t.quotas[r.app]
	if !isKnown && !t.isConfined {
		name = rules.ExceededQuota(t.view, t.successor(r), r.Pod)
		// The pods that leave free some of the quota, and a race decides whose replacements get that. In the first trial none does.
		if name != "" && !t.isFirst && t.random.IntN(2) == 0 {
			name = ""
		}
		t.quotas[r.app] = name
	}
	return name
}

// schedule tries the pods of the queue, those of highest priority first. It reports whether any has got a node.
func (t *trial) schedule() (hasPlaced bool) {
	for len(t.queue) > 0 {
		batch := t.queue
		t.queue = nil
		slices.SortStableFunc(batch, func(a, b *replica) int {
			return cmp.Compare(corev1helpers.PodPriority(b.Pod), corev1helpers.PodPriority(a.Pod))
		})
		for _, r := range batch {
			if t.place(r) {
				hasPlaced = true
			} else {
				t.unschedulable = append(t.unschedulable, r)
			}
		}
	}
	return hasPlaced
}

// retry is schedule for the pods that no node has taken too. A trial that has run out of cycles tries those only at its end.
func (t *trial) retry() (hasPlaced bool) {
	clear(t.refused)
	if !t.isRough && t.cycles > 0 {
		t.queue, t.unschedulable = append(t.unschedulable, t.queue...), nil
	}
	return t.schedule()
}

// settle lets pods start and be created until nothing changes any more.
func (t *trial) settle() {
	for isChanging := true; isChanging; {
		clear(t.refused)
		t.queue, t.unschedulable = append(t.unschedulable, t.queue...), nil
		isChanging = t.startAll() && len(t.unschedulable) > 0 && !t.isRough
	}
}

// startAll makes every pod Ready that can become so, also those that are created as a result. It reports whether any pod has got a node or become Ready.
func (t *trial) startAll() (hasChanged bool) {
	for {
		hasChanged = t.schedule() || hasChanged
		t.started = seq.Filter(t.started, func(r *replica) bool { return r.state == starting })
		able := seq.Filter(t.started, (*replica).canStart)
		if len(able) == 0 {
			return hasChanged
		}
		for _, r := range able {
			t.start(r)
		}
		hasChanged = true
	}
}

func (t *trial) place(r *replica) bool {
	found := t.findNode(r, nil)
	if found.node == nil {
		return false
	}
	for _, pod := range found.victims {
		if victim := t.byPod[pod.UID]; victim != nil {
			t.found.preempted.Insert(victim)
			t.stop(victim, Preempted)
		} else {
			t.sim.Evict(pod)
		}
	}
	t.bind(r, found.node)
	if r.isBroken {
		t.setState(r, failing)
	} else {
		t.setState(r, starting)
		t.started = append(t.started, r)
	}
	return true
}

func (t *trial) bind(r *replica, node *v1.Node) {
	pod := t.sim.Bind(t.successor(r), node)
	t.sim.Assign(r.Replica, pod, node)
	t.byPod[pod.UID] = r
}

func (t *trial) removeNodes(nodes []*v1.Node) {
	t.sim.RemoveNodes(nodes)
	for _, node := range nodes {
		t.removed.Insert(node.Name)
	}
}

// placement is where a pod would go, or else the commonest reason for which nodes refuse the pod.
type placement struct {
	node    *v1.Node
	victims []*v1.Pod
	refusal string
}

// findNode searches the given nodes for the replica's successor, or the whole cluster if they are nil. It changes nothing.
func (t *trial) findNode(r *replica, nodes []*v1.Node) placement {
	pod := t.successor(r)
	mayDisplace := nodes == nil && !t.isConfined
	if t.isTied(r) {
		if t.removed.Has(r.origin.Name) || cluster.HasOwnNodeName(r.Pod) {
			return placement{}
		}
		nodes = []*v1.Node{r.origin}
	}
	request := simulate.Request{Pod: pod, Home: r.home, Nodes: nodes, Overflow: mayDisplace, MayPreempt: mayDisplace, Start: t.random.IntN(1 << 20)}
	if t.isConfined && !cluster.IsEnrolled(pod) {
		request.Profile = simulate.Bulkhead
	}
	if !t.affords(r) {
		return t.findNodeRoughly(r, request)
	}
	result := t.sim.Schedule(request)
	if split := workload.SplitOf(t.view, r.Pod); result.First() == nil && !result.Preempts && mayDisplace && split != nil && split.FallbackAfter > 0 {
		request.Pod = workload.Successor(t.view, r.Pod, t.sim.Admission(pod.Namespace)) // which any share takes
		result = t.sim.Schedule(request)
	}
	if result.Preempts {
		if choices := t.sim.Preemptions(request, t.liveBudgets()); len(choices) > 0 {
			choice := choices[t.random.IntN(len(choices))]
			return placement{node: choice.Node, victims: choice.Victims}
		}
	}
	if len(result.Best) == 0 {
		return placement{refusal: cmp.Or(result.RoomReason, result.Reason)}
	}
	return placement{node: result.Best[t.random.IntN(len(result.Best))]}
}

func (t *trial) isTied(r *replica) bool {
	return r.origin != nil && r.origin.Name == r.Pod.Spec.NodeName && drain.IsTied(t.view, r.Pod)
}

func (t *trial) liveBudgets() []*policyv1.PodDisruptionBudget {
	all := make([]*policyv1.PodDisruptionBudget, len(t.budgets))
	for i, b := range t.budgets {
		all[i] = b.PodDisruptionBudget
	}
	return all
}

// findNodeRoughly takes the node that replaces the pod's own, or else the first that fits. It knows no spread, pod affinity, preemption or overflow.
func (t *trial) findNodeRoughly(r *replica, request simulate.Request) placement {
	pod := request.Pod
	if request.Profile == "" && !cluster.IsEnrolled(pod) {
		request.Home = nil
	}
	request = simulate.Request{Pod: pod, Profile: simulate.NodeLocal, Home: request.Home, Nodes: request.Nodes, FirstFit: true}
	if request.Nodes != nil {
		result := t.sim.Schedule(request)
		return placement{node: result.First(), refusal: result.Reason}
	}
	like := likeness{app: r.app}
	if r.origin != nil {
		twin := t.twins[r.origin.Name]
		if twin != nil && (request.Home == nil || t.view.Policy.NodeGroup(twin) == request.Home) && t.sim.Fits(simulate.NodeLocal, pod, twin) {
			return placement{node: twin}
		}
		if cluster.HasClaims(pod) {
			like.zone = cluster.Zone(r.origin)
		}
	}
	if refusal, isKnown := t.refused[like]; isKnown {
		return placement{refusal: refusal}
	}

	// Most nodes are full, and arithmetic is a hundred times quicker than the plugins. They are asked about one node in any case, for a reason.
	need, visited, isAsked := room.NeedOf(pod), 0, false
	request.Start, request.Consider = t.cursor, func(info fwk.NodeInfo) bool {
		visited++
		asks := !info.Node().Spec.Unschedulable && (!isAsked || !need.Exceeds(info))
		isAsked = isAsked || asks
		return asks
	}
	result := t.sim.Schedule(request)
	if result.First() == nil {
		t.refused[like] = result.Reason
	} else {
		t.cursor += visited - 1
	}
	return placement{node: result.First(), refusal: result.Reason}
}
