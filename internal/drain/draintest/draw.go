// Package draintest compares a drain with Bulkhead to the same drain on stock Kubernetes. It draws small clusters,
// measures the harm that a drain does, and has a model of Kubernetes that shows what stock could do.
package draintest

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/bulkhead-scheduler/bulkhead/internal/cluster/clustertest"
	"github.com/bulkhead-scheduler/bulkhead/internal/simulate"
	"github.com/bulkhead-scheduler/bulkhead/internal/simulate/simulatetest"
)

const (
	// Policy holds evictions in the namespaces that have the admission label.
	Policy = "groups: [{name: app, rebalance: {reasons: [AgentRoom], holdEvictions: 30s}}]"
	// Patience outlasts a hold and its undoing. A drain in which no pod has changed for so long is stuck.
	Patience = 50 * time.Second
	// NodeLabel has the case's namespace as its value. The case's pods select it, so that several cases can share a cluster.
	NodeLabel = "case"
	// HighPriority is the value of the PriorityClass named high, which some pods use.
	HighPriority = 100
)

// Case is a small cluster whose workloads are in one namespace. Its pods keep their rules, and have their workload's name as the label app.
type Case struct {
	*clustertest.Cluster
	Namespace   string
	Deployments []*appsv1.Deployment
	// Drained is the first node to drain. It is not cordoned yet.
	Drained string

	seed   uint64
	random *rand.Rand
	// nodes is a simulator that has the nodes and no pods.
	nodes       *simulate.Simulator
	description []string
	// hasSharedBudget says that no Deployment has a PodDisruptionBudget of its own. One may cover them all.
	hasSharedBudget bool
}

func newCase(seed uint64, namespace string) *Case {
	c := &Case{Cluster: clustertest.New("", ""), Namespace: namespace, seed: seed, random: rand.New(rand.NewPCG(seed, 0))}
	c.SetPolicy(Policy)
	c.Namespaces = append(c.Namespaces, &v1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace, Labels: map[string]string{}}})
	c.Label(namespace, "route")
	return c
}

// Draw returns the case of a seed, which has only Deployments and Ready pods. The namespace changes only names.
func Draw(t *testing.T, seed uint64, namespace string) *Case {
	c := newCase(seed, namespace)
	c.drawNodes(t, 2+c.random.IntN(3), []string{"a", "b"}, []string{"2", "3", "4", "6"})
	c.Drained = c.Nodes[0].Name
	c.describe("drain %s", c.Drained)

	c.hasSharedBudget = c.random.IntN(6) == 0
	for i := range 2 + c.random.IntN(3) {
		name := fmt.Sprint("web", i)
		cpu, specs := c.drawPod(name)
		if d := c.drawDeployment(name, cpu, specs); d != nil && !c.hasSharedBudget {
			c.drawBudget(d.Name, *d.Spec.Replicas, "{matchLabels: {app: "+d.Name+"}}")
		}
	}
	if c.hasSharedBudget {
		c.drawBudget("all", int32(len(c.Pods)), "{}")
	}
	if spare := pick(c.random, -1, -1, -1, 0, 1, 1, 2); spare >= 0 {
		c.AddQuota(namespace, int64(len(c.Pods)+spare), int64(len(c.Pods)))
		c.describe("quota for %d more pods", spare)
	}
	c.Index()
	return c
}

func pick[T any](random *rand.Rand, options ...T) T {
	return options[random.IntN(len(options))]
}

func (c *Case) describe(format string, args ...any) {
	c.description = append(c.description, fmt.Sprintf(format, args...))
}

// String lists what was drawn.
func (c *Case) String() string {
	return fmt.Sprintf("seed %d:\n  %s", c.seed, strings.Join(c.description, "\n  "))
}

func (c *Case) drawNodes(t *testing.T, count int, zones, cpus []string) {
	for i := range count {
		extras := []string{v1.LabelTopologyZone + "=" + zones[i%len(zones)]}
		if i > 1 && c.random.IntN(4) == 0 {
			extras = append(extras, "dedicated=yes:NoSchedule")
		}
		cpu := pick(c.random, cpus...)
		node := c.AddNode(fmt.Sprint(c.Namespace, ".", i), cpu, extras...)
		node.Labels[NodeLabel] = c.Namespace
		c.describe("node %s: %s CPU, %s", node.Name, cpu, extras)
	}
	empty := *c.Snapshot
	c.nodes = simulatetest.New(t, empty.Index())
}

// drawPod returns the request and the further fields of a workload's pods.
func (c *Case) drawPod(name string) (cpu string, specs []string) {
	peers := "labelSelector: {matchLabels: {app: " + name + "}}"
	spread := func(key string) string {
		return "topologySpreadConstraints: [{topologyKey: " + key + ", maxSkew: 1, whenUnsatisfiable: DoNotSchedule, " + peers + "}]"
	}
	affinity := func(kind, key string) string {
		return "affinity: {" + kind + ": {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: " + key + ", " + peers + "}]}}"
	}
	return pick(c.random, "1", "1", "2"), []string{
		pick(c.random, "", "", "", "", spread(v1.LabelTopologyZone), spread(v1.LabelTopologyZone), spread(v1.LabelHostname),
			affinity("podAntiAffinity", v1.LabelHostname), affinity("podAntiAffinity", v1.LabelTopologyZone), affinity("podAffinity", v1.LabelTopologyZone)),
		pick(c.random, "", "", fmt.Sprintf("{priorityClassName: high, priority: %d}", HighPriority)),
		pick(c.random, "", "", "", "", "tolerations: [{key: dedicated, operator: Exists}]", "tolerations: [{operator: Exists}]"),
		"nodeSelector: {" + NodeLabel + ": " + c.Namespace + "}",
	}
}

// drawDeployment returns nil if no replica has room.
func (c *Case) drawDeployment(name, cpu string, specs []string) *appsv1.Deployment {
	nodes := c.drawPlaces(name, cpu, specs, 1+c.random.IntN(3))
	if len(nodes) == 0 {
		return nil
	}

	d := c.AddDeployment(c.Namespace+"/"+name, cpu, nodes, specs...)
	d.Spec.MinReadySeconds = pick[int32](c.random, 0, 0, 0, 3)
	surge := pick(c.random, "25%", "25%", "25%", "2", "0", "Recreate")
	d.Spec.Strategy.RollingUpdate = &appsv1.RollingUpdateDeployment{MaxSurge: new(intstr.Parse(surge)), MaxUnavailable: new(intstr.FromInt32(1))}
	if surge == "Recreate" {
		d.Spec.Strategy = appsv1.DeploymentStrategy{Type: appsv1.RecreateDeploymentStrategyType}
	}
	for _, pod := range c.Pods {
		pod.Status.Conditions[0].LastTransitionTime = metav1.NewTime(c.Now.Add(-time.Hour))
	}
	c.Deployments = append(c.Deployments, d)
	c.describe("%s on %s: %s CPU, surge %s, minReadySeconds %d, %s", name, nodes, cpu, surge, d.Spec.MinReadySeconds, strings.Join(specs, " "))
	return d
}

// drawPlaces returns nodes for at most so many replicas of a workload. It favours the first node, which is drained.
func (c *Case) drawPlaces(name, cpu string, specs []string, replicas int) (nodes []string) {
	model := clustertest.New("", "").AddPod(c.Namespace+"/"+name+"-model", cpu, "", specs...)
	c.withPods(c.Pods, func() {
		for range replicas {
			feasible := c.nodes.Schedule(simulate.Request{Pod: model}).Feasible
			if len(feasible) == 0 {
				return
			}
			node := pick(c.random, feasible...)
			if slices.Contains(feasible, c.Nodes[0]) && c.random.IntN(3) == 0 {
				node = c.Nodes[0]
			}
			c.nodes.Bind(model, node)
			nodes = append(nodes, node.Name)
		}
	})
	return nodes
}

// withPods runs f while the simulator has those of the pods that have a node.
func (c *Case) withPods(pods []*v1.Pod, f func()) {
	c.nodes.Suppose(func() {
		for _, pod := range pods {
			if pod.Spec.NodeName != "" {
				c.nodes.Add(pod)
			}
		}
		f()
	})
}

func (c *Case) drawBudget(name string, pods int32, selector string) {
	all, allButOne := fmt.Sprint("minAvailable: ", pods), fmt.Sprint("minAvailable: ", max(pods-1, 0))
	if limit := pick(c.random, "", "", "", "", all, all, all, allButOne, "maxUnavailable: 1", "maxUnavailable: 1", "maxUnavailable: 0"); limit != "" {
		c.AddBudget(c.Namespace+"/"+name, "spec: {selector: "+selector+", "+limit+"}")
		c.describe("budget for %s: %s", name, limit)
	}
}
