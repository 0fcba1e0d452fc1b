package bench

import (
	"fmt"
	"math/rand/v2"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/kubernetes/pkg/apis/scheduling"

	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
	"github.com/bulkhead-scheduler/bulkhead/pkg/policy"
)

const (
	zones               = 3
	existingPodsPerNode = 10
	warmUpPods          = 20

	nodeMilliCPU     = 16000
	measuredMilliCPU = 200
	agentMilliCPU    = 10
	// In a full cluster one node in roomyEvery is three quarters full and the others have no room: 95% in all.
	roomyEvery    = 5
	roomyMilliCPU = nodeMilliCPU * 3 / 4
)

// existingMilliCPU are the sizes of existing pods. They differ, so that a scheduler has emptier nodes to find.
var existingMilliCPU = []int64{400, 500, 600}

// A layout is every object of one workload's cluster. The same options give the same layout.
type layout struct {
	workload Workload
	policy   *policy.Policy
	random   *rand.Rand

	nodes       []*v1.Node
	replicaSets []*appsv1.ReplicaSet
	daemonSets  []*appsv1.DaemonSet
	// budgets allow no disruption.
	budgets []*policyv1.PodDisruptionBudget
	// existing pods are bound, and carry their group's rules whichever scheduler is measured.
	existing []*v1.Pod
	// warmUp, measured and backlog pods are unbound and carry no rules: see Scheduler.prepare.
	warmUp, measured, backlog []*v1.Pod

	// hosts are nodes that the measured pods may use and that have room, with zones taking turns.
	hosts []*v1.Node

	// requested is the existing pods' milli-CPU by node.
	requested map[string]int64
	// slotMilliCPU is the size of every pod but the agents where pods preempt. Ten such pods fill a node.
	slotMilliCPU int64
}

func newLayout(workload Workload, o Options) (*layout, error) {
	compiled, err := policy.Compile(workload.policy())
	if err != nil {
		return nil, err
	}
	l := &layout{
		workload:  workload,
		policy:    compiled,
		random:    rand.New(rand.NewPCG(o.Seed, 0)),
		requested: map[string]int64{},

		slotMilliCPU: (nodeMilliCPU - int64(o.DaemonSets)*agentMilliCPU) / existingPodsPerNode,
	}
	groups := l.addNodes(o.Nodes)
	l.addAgents(o.DaemonSets)
	for _, group := range []string{infra, app} {
		l.addGroup(group, groups[group], o.Pods)
	}
	if workload.backlog > 0 {
		l.backlog = l.addSet(workload.group, workload.backlog, nodeMilliCPU)
	}
	l.hosts = slices.DeleteFunc(slices.Clone(groups[workload.host()]), func(node *v1.Node) bool { return l.requested[node.Name] == nodeMilliCPU })
	slices.Reverse(l.hosts) // a short set has its other replicas on the first
	if room := l.room(groups[workload.host()]); o.Pods > room {
		return nil, fmt.Errorf("workload %s has room for %d pods on %d nodes: lower --pods or raise --nodes", workload.Name, room, o.Nodes)
	}
	return l, nil
}

// addNodes returns each group's nodes with zones taking turns, so that any run of them is spread evenly.
func (l *layout) addNodes(count int) map[string][]*v1.Node {
	groups := map[string][]*v1.Node{}
	for i, number := range l.random.Perm(count) {
		group := app
		if i < count/10 {
			group = infra
		}
		node := newNode(fmt.Sprintf("node-%04d", number), group, fmt.Sprintf("zone-%d", len(groups[group])%zones))
		groups[group] = append(groups[group], node)
		l.nodes = append(l.nodes, node)
	}
	return groups
}

func (l *layout) addAgents(count int) {
	for i := range count {
		set := newDaemonSet(fmt.Sprintf("agent-%d", i))
		l.daemonSets = append(l.daemonSets, set)
		for j, node := range l.nodes {
			l.bind(newPod(set, "DaemonSet", &set.Spec.Template, j), node)
		}
	}
}

// addGroup gives every node one existing pod in each of ten rounds. No set spans two rounds, so each keeps the rules.
func (l *layout) addGroup(group string, nodes []*v1.Node, measured int) {
	size := l.setSize(group, len(nodes))
	first := nodes
	if group == l.workload.group {
		first = nodes[l.addUnbound(group, nodes, size, measured):]
	}
	l.addExisting(group, first, size)
	for range existingPodsPerNode - 1 {
		l.addExisting(group, l.shuffled(nodes), size)
	}
	if l.workload.full || l.workload.isMixed || l.workload.overflows && group == l.workload.group {
		l.fill(nodes)
	}
}

// setSize leaves a third of the usable nodes free of any one set, so that a scheduler always has a choice.
func (l *layout) setSize(group string, nodes int) int {
	if l.workload.full && group == l.workload.group {
		nodes /= roomyEvery
	}
	return min(l.workload.replicas, nodes*2/3)
}

// addUnbound adds the warm-up and measured pods. Every measured set has the full size: where the count leaves one
// short, its other replicas exist already. It returns how many of the first nodes those took.
func (l *layout) addUnbound(group string, nodes []*v1.Node, size, count int) (taken int) {
	l.warmUp = l.addNewSet(group, min(size, warmUpPods))
	for len(l.measured) < count {
		l.measured = append(l.measured, l.addNewSet(group, size)...)
	}
	rest := l.measured[count:]
	l.measured = l.measured[:count]
	for i, pod := range rest {
		l.bind(l.withRules(pod), nodes[i])
	}
	return len(rest)
}

// addNewSet adds a set whose pods a scheduler is to place.
func (l *layout) addNewSet(group string, replicas int) []*v1.Pod {
	if !l.workload.preempts {
		return l.addSet(group, replicas, measuredMilliCPU)
	}
	pods := l.addSet(group, replicas, l.preemptorMilliCPU())
	for _, pod := range pods {
		pod.Spec.PriorityClassName = scheduling.SystemClusterCritical // every cluster has this class
	}
	return pods
}

func (l *layout) addExisting(group string, nodes []*v1.Node, size int) {
	for hosts := range slices.Chunk(nodes, size) {
		milliCPU := existingMilliCPU[l.random.IntN(len(existingMilliCPU))]
		if l.workload.preempts {
			milliCPU = l.victimMilliCPU()
		}
		pods := l.addSet(group, len(hosts), milliCPU)
		if l.workload.isMixed {
			l.vary(pods)
		}
		for i, pod := range pods {
			if l.workload.preempts {
				pod.Spec.TerminationGracePeriodSeconds = new(int64(0)) // no kubelet is there to see a victim off
			}
			l.bind(l.withRules(pod), hosts[i])
		}
	}
}

func (l *layout) addSet(group string, replicas int, milliCPU int64) []*v1.Pod {
	set := newReplicaSet(group, fmt.Sprintf("set-%d", len(l.replicaSets)), replicas, milliCPU)
	if l.workload.largePods {
		enlarge(&set.Spec.Template)
	}
	l.replicaSets = append(l.replicaSets, set)
	pods := make([]*v1.Pod, replicas)
	for i := range pods {
		pods[i] = newPod(set, "ReplicaSet", &set.Spec.Template, i)
	}
	return pods
}

// withRules says in a pod's own spec what the policy says. Without spread, the infra nodes' taint is rule enough.
func (l *layout) withRules(pod *v1.Pod) *v1.Pod {
	if l.workload.spread == v1alpha1.SpreadNone {
		return pod.DeepCopy()
	}
	if home := l.policy.PodGroup(pod, nil); len(home.OverflowTo) > 0 {
		return home.OpenRules(pod, nil, home.Reach())
	}
	return l.policy.Rules(pod, nil)
}

func (l *layout) bind(pod *v1.Pod, node *v1.Node) {
	pod.Spec.NodeName = node.Name
	l.existing = append(l.existing, pod)
	l.requested[node.Name] += milliCPU(pod)
}

// shuffled keeps the zones' turns.
func (l *layout) shuffled(nodes []*v1.Node) []*v1.Node {
	nodes = slices.Clone(nodes)
	for i := range nodes {
		j := i - zones*l.random.IntN(i/zones+1)
		nodes[i], nodes[j] = nodes[j], nodes[i]
	}
	return nodes
}

// fill grows the last round's pods until the nodes are as full as a full cluster's.
func (l *layout) fill(nodes []*v1.Node) {
	wanted := map[string]int64{}
	for i, node := range nodes {
		wanted[node.Name] = nodeMilliCPU
		if l.workload.full && i%roomyEvery == 0 {
			wanted[node.Name] = roomyMilliCPU
		}
	}
	for _, pod := range l.existing[len(l.existing)-len(nodes):] {
		node := pod.Spec.NodeName
		pod.Spec.Containers[0].Resources.Requests = requests(milliCPU(pod) + wanted[node] - l.requested[node])
		l.requested[node] = wanted[node]
	}
}

// room is two thirds of what the nodes could hold. Beyond that, hard rules could leave the last pods with nowhere to go.
func (l *layout) room(nodes []*v1.Node) int {
	if l.workload.isMixed {
		return len(nodes) * 2
	}
	if l.workload.preempts {
		return len(nodes) * existingPodsPerNode * 2 / 3
	}
	var pods int64
	for _, node := range nodes {
		pods += (nodeMilliCPU - l.requested[node.Name]) / measuredMilliCPU
	}
	return int(pods * 2 / 3)
}
