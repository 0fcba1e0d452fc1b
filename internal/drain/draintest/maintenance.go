package draintest

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bulkhead-scheduler/bulkhead/internal/seq"
)

// Maintenance is a case in which one node or several are drained, replaced or lost. It also has StatefulSets, disks, bare pods
// and pods that never become Ready, which the Model and the Tally do not know.
type Maintenance struct {
	*Case
	// Leaving are the nodes that go, in the order of their names. If Selector is set, it selects just those nodes.
	Leaving  []*v1.Node
	Selector string
	// Parallel is how many nodes are drained at a time.
	Parallel int
	// Replace adds a like node for each node that goes. Lost removes the nodes with no drain.
	Replace, Lost bool
	// IsOverQuota says that the namespace has more pods than its quota allows, as after the quota was lowered.
	IsOverQuota bool
}

// DrawMaintenance returns the maintenance of a seed. The namespace changes only names.
func DrawMaintenance(t *testing.T, seed uint64, namespace string) *Maintenance {
	m := &Maintenance{Case: newCase(seed, namespace)}
	roomy, tight := []string{"12", "16"}, []string{"3", "4", "6"}
	m.drawNodes(t, 3+m.random.IntN(4), []string{"a", "b", "c"}[:2+m.random.IntN(2)], pick(m.random, roomy, roomy, tight))
	m.drawLeaving()

	var apps []string
	for i := range 3 + m.random.IntN(3) {
		if app := m.drawWorkload(i); len(m.PodsOf(app)) > 0 {
			apps = append(apps, app)
			m.drawUnready(app)
		}
	}
	m.drawBudgets(apps)
	if m.random.IntN(4) == 0 {
		spare := pick(m.random, -1, 0, 0, 1, 2)
		m.IsOverQuota = spare < 0
		m.AddQuota(namespace, int64(len(m.Pods)+spare), int64(len(m.Pods)))
		m.describe("quota for %d more pods", spare)
	}
	m.Index()
	return m
}

// PodsOf returns the drawn pods of a workload.
func (c *Case) PodsOf(app string) []*v1.Pod {
	return seq.Filter(c.Pods, func(pod *v1.Pod) bool { return pod.Labels["app"] == app })
}

// drawLeaving also puts the first nodes in the pool old, and the others in the pool new.
func (m *Maintenance) drawLeaving() {
	mode := pick(m.random, "drain", "drain", "drain", "replace", "replace", "replace", "lose")
	m.Replace, m.Lost, m.Parallel = mode == "replace", mode == "lose", 1
	most := min(len(m.Nodes)-1, 3)
	if m.Replace {
		most = min(len(m.Nodes), 4)
	}
	old := m.Nodes[:1+m.random.IntN(most)]
	for _, node := range m.Nodes {
		node.Labels["pool"] = "new"
	}
	for _, node := range old {
		node.Labels["pool"] = "old"
	}

	ownNodes := NodeLabel + "=" + m.Namespace
	switch m.random.IntN(4) {
	case 0:
		m.Leaving = old[:1+m.random.IntN(len(old))]
	case 1:
		m.Leaving = seq.Filter(m.Nodes, func(node *v1.Node) bool { return node.Labels[v1.LabelTopologyZone] == "a" })
		m.Selector = ownNodes + "," + v1.LabelTopologyZone + "=a"
	default:
		m.Leaving, m.Selector = old, ownNodes+",pool=old"
	}
	if !m.Lost {
		m.Parallel = 1 + m.random.IntN(min(len(m.Leaving), 3))
	}
	m.Drained = m.Leaving[0].Name
	m.describe("the pool old has the first %d nodes", len(old))
	m.describe("%s %s", mode, m.Args())
}

// Args are the arguments of kubectl bulkhead preflight that ask about this maintenance.
func (m *Maintenance) Args() (args []string) {
	if m.Selector != "" {
		args = []string{"-l", m.Selector}
	} else {
		for _, node := range m.Leaving {
			args = append(args, node.Name)
		}
	}
	if m.Replace {
		args = append(args, "--replace")
	}
	if m.Lost {
		args = append(args, "--lost")
	}
	if m.Parallel > 1 {
		args = append(args, "--parallel", fmt.Sprint(m.Parallel))
	}
	return args
}

// drawWorkload returns the workload's name. The workload has no pods if none has room.
func (m *Maintenance) drawWorkload(i int) string {
	kind := pick(m.random, "web", "web", "web", "web", "web", "web", "db", "db", "db", "db", "db", "bare")
	name := fmt.Sprint(kind, i)
	cpu, specs := m.drawPod(name)
	specs = append(specs, "schedulerName: "+v1.DefaultSchedulerName)
	if m.random.IntN(8) == 0 {
		specs = append(specs, "nodeSelector: {pool: old}")
	}
	switch kind {
	case "web":
		m.drawDeployment(name, cpu, specs)
	case "db":
		m.drawStatefulSet(name, cpu, specs)
	default:
		for _, node := range m.drawPlaces(name, cpu, specs, 1) {
			m.AddPod(m.Namespace+"/"+name, cpu, node, specs...).Labels = map[string]string{"app": name}
			m.describe("%s on %s: %s CPU, %s", name, node, cpu, strings.Join(specs, " "))
		}
	}
	return name
}

func (m *Maintenance) drawStatefulSet(name, cpu string, specs []string) {
	nodes := m.drawPlaces(name, cpu, specs, pick(m.random, 1, 2, 3, 3, 3, 5))
	if len(nodes) == 0 {
		return
	}
	set := m.AddStatefulSet(m.Namespace+"/"+name, cpu, nodes, specs...)
	set.Spec.PodManagementPolicy = pick(m.random, appsv1.OrderedReadyPodManagement, appsv1.ParallelPodManagement)
	hasDisks := m.random.IntN(3) == 0
	if hasDisks {
		set.Spec.VolumeClaimTemplates = []v1.PersistentVolumeClaim{{ObjectMeta: metav1.ObjectMeta{Name: "data"}}}
		for _, pod := range m.PodsOf(name) {
			node := slices.IndexFunc(m.Nodes, func(node *v1.Node) bool { return node.Name == pod.Spec.NodeName })
			m.AddDisk(pod, v1.LabelTopologyZone, m.Nodes[node].Labels[v1.LabelTopologyZone])
		}
	}
	m.describe("%s on %s: %s CPU, %s, zonal disks %t, %s", name, nodes, cpu, set.Spec.PodManagementPolicy, hasDisks, strings.Join(specs, " "))
}

// drawUnready may make one pod of the workload not Ready, or all its pods.
func (m *Maintenance) drawUnready(app string) {
	if m.random.IntN(7) > 0 {
		return
	}
	pods := m.PodsOf(app)
	for _, pod := range pick(m.random, pods, []*v1.Pod{pick(m.random, pods...)}) {
		pod.Status.Conditions[0].Status = v1.ConditionFalse
		m.describe("%s on %s is never Ready", pod.Name, pod.Spec.NodeName)
	}
}

// drawBudgets may give the first two workloads one PodDisruptionBudget, instead of their own or beside them.
func (m *Maintenance) drawBudgets(apps []string) {
	if len(apps) >= 2 && m.random.IntN(4) == 0 {
		m.drawBudgetFor("shared", apps[:2]...)
		apps = apps[pick(m.random, 1, 2, 2):]
	}
	for _, app := range apps {
		if m.random.IntN(2) == 0 {
			m.drawBudgetFor(app, app)
		}
	}
}

func (m *Maintenance) drawBudgetFor(name string, apps ...string) {
	pods := 0
	for _, app := range apps {
		pods += len(m.PodsOf(app))
	}
	limit := pick(m.random, "minAvailable: 1", fmt.Sprint("minAvailable: ", pods-1), fmt.Sprint("minAvailable: ", pods), "minAvailable: 50%", "minAvailable: 67%",
		"maxUnavailable: 0", "maxUnavailable: 1", "maxUnavailable: 1", "maxUnavailable: 1", "maxUnavailable: 2", "maxUnavailable: 25%", "maxUnavailable: 50%")
	limit += pick(m.random, "", "", ", unhealthyPodEvictionPolicy: AlwaysAllow")
	m.AddBudget(m.Namespace+"/"+name, fmt.Sprintf("spec: {selector: {matchExpressions: [{key: app, operator: In, values: [%s]}]}, %s}", strings.Join(apps, ", "), limit))
	m.describe("budget for %s: %s", apps, limit)
}
