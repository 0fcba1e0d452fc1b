package preflight

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/types"
	nodeutil "k8s.io/kubernetes/pkg/util/node"

	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster/workload"
	"github.com/bulkhead-scheduler/bulkhead/internal/move/rules"
	"github.com/bulkhead-scheduler/bulkhead/internal/seq"
	"github.com/bulkhead-scheduler/bulkhead/internal/simulate"
	"github.com/bulkhead-scheduler/bulkhead/pkg/policy"
)

// model has what the simulator lacks: which pods are Ready, and the counts of workloads and budgets that follow.
// Every change goes through simulate.Set, and so is taken back with the simulator's own.
type model struct {
	sim *simulate.Simulator
	// view is the cluster as it was before the first eviction.
	view    *cluster.View
	zones   []string
	apps    []*app
	budgets []*budget
	// byPod has each replica under the UID of every pod that has stood in its place.
	byPod map[types.UID]*replica
}

// app is a workload's replicas, in whichever groups they are.
type app struct {
	cluster.Ref
	owner workload.Owner
	// job is nil for any other kind.
	job *batchv1.Job
	// replicas are by ordinal. size counts the replicas that the owner lacks too.
	replicas []*replica
	size     int
	// ready counts the replicas that are Ready now, and readyAtStart those that were.
	ready, readyAtStart int
	// isOrdered says that the owner creates a pod only once all pods of a lower ordinal are Ready.
	isOrdered bool
	// sharesDisk says that no replica can start on another node before all have left their own.
	sharesDisk bool
}

// state is that of the pod which stands in a replica's place.
type state int

const (
	// absent is no pod, and pending a pod without a node.
	absent state = iota
	pending
	// starting is a pod that becomes Ready when something waits for it. A failing pod never does.
	starting
	failing
	ready
)

type replica struct {
	*workload.Replica
	app     *app
	home    *policy.Group
	budgets []*budget
	// origin is the replica's node at the start, or nil.
	origin *v1.Node
	state  state
	// isBroken says that the pod was not Ready on a Ready node. Its successors are taken to fare no better.
	isBroken bool
	// isRestarted says that a plan has restarted the workload, so that the successor is of a new revision.
	isRestarted bool
	// hasLeft says that the replica has lost the pod that it had at the start.
	hasLeft bool
}

// budget is a copy of a PodDisruptionBudget whose status follows the simulation.
type budget struct {
	*policyv1.PodDisruptionBudget
	replicas []*replica
}

func newModel(sim *simulate.Simulator) *model {
	sim.SkipAgentWaits()
	m := &model{sim: sim, view: sim.Snapshot.View, zones: cluster.Zones(sim.Snapshot.Nodes), byPod: map[types.UID]*replica{}}
	selected, budgetsOf := sim.Snapshot.PodsOfBudgets(), map[*v1.Pod][]*budget{}
	for _, original := range sim.Snapshot.Budgets {
		b := &budget{PodDisruptionBudget: new(*original)}
		m.budgets = append(m.budgets, b)
		for _, pod := range selected[original] {
			budgetsOf[pod] = append(budgetsOf[pod], b)
		}
	}
	workloads := seq.Filter(slices.Concat(sim.Workloads, workload.ListUngrouped(sim.Snapshot)), func(w *workload.Workload) bool { return !w.IsPlaceholder() })
	for _, parts := range seq.GroupBy(workloads, func(w *workload.Workload) cluster.Ref { return w.Ref }) {
		a := m.newApp(parts)
		for _, r := range a.replicas {
			r.budgets = budgetsOf[r.Pod]
			for _, b := range r.budgets {
				b.replicas = append(b.replicas, r)
			}
		}
		m.apps = append(m.apps, a)
	}
	return m
}

func (m *model) newApp(parts []*workload.Workload) *app {
	a := &app{Ref: parts[0].Ref, owner: parts[0].Owner, sharesDisk: rules.SharesDisk(m.view, parts[0].Sample())}
	a.job, _ = m.view.Controller(parts[0].Sample()).(*batchv1.Job)
	for _, w := range parts {
		for _, r := range w.Replicas {
			a.replicas = append(a.replicas, m.newReplica(a, w.Home, r))
		}
	}
	a.size = max(len(seq.Filter(a.replicas, func(r *replica) bool { return !cluster.IsMoving(r.Pod) })), a.owner.Replicas)
	a.ready = len(seq.Filter(a.replicas, func(r *replica) bool { return r.state == ready }))
	a.readyAtStart = a.ready
	if set, isStatefulSet := a.owner.Object.(*appsv1.StatefulSet); isStatefulSet && set.Spec.PodManagementPolicy != appsv1.ParallelPodManagement {
		a.isOrdered = true
		slices.SortStableFunc(a.replicas, func(x, y *replica) int { return workload.Ordinal(x.Pod) - workload.Ordinal(y.Pod) })
	}
	return a
}

func (m *model) newReplica(a *app, home *policy.Group, from *workload.Replica) *replica {
	r := &replica{Replica: from, app: a, home: home, origin: from.Node, isRestarted: simulate.IsRestarted(from)}
	switch isAsRead := r.Current == r.Pod; {
	case r.Current == nil:
		r.state = pending
		return r
	case !isAsRead || cluster.Serves(r.Pod):
		r.state = ready
	default:
		r.state, r.isBroken = failing, nodeutil.IsNodeReady(r.Node)
	}
	m.byPod[r.Current.UID] = r
	return r
}

func (m *model) successor(r *replica) *v1.Pod {
	if r.isRestarted {
		return m.sim.Restarted(r.Pod)
	}
	return m.sim.Successor(r.Pod)
}

// replicasOn returns the replicas that are on the nodes now.
func (m *model) replicasOn(nodes []*v1.Node) (all []*replica) {
	for _, node := range nodes {
		for _, pod := range m.sim.PodsOn(node) {
			if r := m.byPod[pod.UID]; r != nil {
				all = append(all, r)
			}
		}
	}
	return all
}

func (m *model) setState(r *replica, to state) {
	switch {
	case to == ready && r.state != ready:
		m.countReady(r, 1)
	case to != ready && r.state == ready:
		m.countReady(r, -1)
	}
	simulate.Set(m.sim, &r.state, to)
}

func (m *model) countReady(r *replica, change int) {
	simulate.Set(m.sim, &r.app.ready, r.app.ready+change)
	m.countHealthy(r, change)
}

func (m *model) countHealthy(r *replica, change int) {
	for _, b := range r.budgets {
		simulate.Set(m.sim, &b.Status.CurrentHealthy, b.Status.CurrentHealthy+int32(change))
		simulate.Set(m.sim, &b.Status.DisruptionsAllowed, cluster.DisruptionsAllowed(&b.Status))
	}
}

// serves reports whether the workload's pods are meant to be Ready. Those of a Job, and a bare pod, do a piece of work.
func (a *app) serves() bool {
	policy := a.replicas[0].Pod.Spec.RestartPolicy
	return a.owner.Reference != nil && !a.owner.RunsToEnd && policy != v1.RestartPolicyNever && policy != v1.RestartPolicyOnFailure
}

// outcomesAt returns what it means for the workload to have so many Ready replicas, unless it had as few at the start.
func (a *app) outcomesAt(ready int) (outcomes []Outcome) {
	if a.serves() && ready == 0 && a.readyAtStart > 0 {
		outcomes = append(outcomes, Down)
	}
	if lacksMajority(a.Kind, ready, a.size) && !lacksMajority(a.Kind, a.readyAtStart, a.size) {
		outcomes = append(outcomes, LosesMajority)
	}
	return outcomes
}

// lacksMajority reports whether half or fewer of a StatefulSet's members are Ready. Fewer than three members are taken to need no quorum.
func lacksMajority(kind string, ready, members int) bool {
	return kind == cluster.KindStatefulSet && members >= 3 && 2*ready <= members
}

// workloadIndex finds a workload's pods without a pass over its namespace.
type workloadIndex struct {
	cluster.Objects
	pods map[cluster.Ref][]*v1.Pod
}

func indexWorkloads(s *cluster.Snapshot) workloadIndex {
	x := workloadIndex{s.Objects, map[cluster.Ref][]*v1.Pod{}}
	for _, pod := range s.Pods {
		ref := workload.Of(s, pod)
		x.pods[ref] = append(x.pods[ref], pod)
	}
	return x
}

// PodsAround implements cluster.Objects.
func (x workloadIndex) PodsAround(ref cluster.Ref) []*v1.Pod {
	return x.pods[ref]
}
