//go:build faults

package faults

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/bulkhead-scheduler/bulkhead/internal/lab/labtest"
)

const (
	nodeCPU    = "4"
	fixedNodes = 24
	// A set lives for this many rounds. The sets alive then ask for a little more than the nodes have.
	roundsAlive  = 3
	setsPerRound = 30
)

func churnPolicy(infraNamespaces ...string) string {
	return `groups:
- name: infra
  nodes: [{label: pool, values: [infra]}]
  pods: [{namespaces: [` + strings.Join(infraNamespaces, ", ") + `]}]
  spread: {nodes: Required, zones: Required}
- name: app
  spread: {nodes: Required, zones: Required}`
}

// churnNode has no taint, and replica no rules: only Bulkhead keeps them apart.
func churnNode(name, pool, zone string) *v1.Node {
	return labtest.Node(name, nodeCPU, "pool="+pool+","+v1.LabelTopologyZone+"="+zone)
}

func replica(namespace, set, name, cpu string) *v1.Pod {
	pod := labtest.Pod(namespace, name, cpu, "set="+set)
	pod.OwnerReferences = controlledBy("ReplicaSet", set)
	return pod
}

func labelPatch(key, value string) []byte {
	return fmt.Appendf(nil, `{"metadata": {"labels": {%q: %q}}}`, key, value)
}

func relabelNode(ctx context.Context, c *labtest.Cluster, name, key, value string) error {
	_, err := c.Client.CoreV1().Nodes().Patch(ctx, name, types.MergePatchType, labelPatch(key, value), metav1.PatchOptions{})
	return err
}

// churn changes a cluster round by round. A node or namespace changes its group at most once, so that
// the checker's allowance for lag cannot excuse a scheduler that never hears of it.
type churn struct {
	cluster *labtest.Cluster
	random  *rand.Rand

	round int
	// movable nodes may be relabelled or removed. The others keep each group in each zone.
	movable         []*v1.Node
	joined          int
	infraNamespaces []string
	podsByRound     [][]*v1.Pod
}

func newChurn(c *labtest.Cluster) *churn {
	ch := &churn{cluster: c, random: rand.New(rand.NewPCG(1, 2)), infraNamespaces: []string{"ops"}}
	c.AddNamespace("ops", "")
	c.AddNamespace("apps", "")
	c.SetPolicy(churnPolicy(ch.infraNamespaces...))
	for i := range fixedNodes {
		pool := []string{"infra", "app"}[i%2]
		c.AddNodes(churnNode(fmt.Sprint("fixed-", i), pool, zoneNames[i%len(zoneNames)]))
		ch.join()
	}
	return ch
}

func (ch *churn) join() {
	node := churnNode(fmt.Sprint("node-", ch.joined), []string{"infra", "app", "app"}[ch.random.IntN(3)], zoneNames[ch.joined%len(zoneNames)])
	ch.joined++
	ch.cluster.AddNodes(node)
	ch.movable = append(ch.movable, node)
}

// steps returns the next round's work in a random order: new sets, the end of the oldest, a node that joins,
// one that is relabelled, one that leaves, and a policy edit that moves a namespace.
func (ch *churn) steps(ctx context.Context) []func() {
	c := ch.cluster
	team := fmt.Sprint("team-", ch.round)
	c.AddNamespace(team, "")
	// A node is relabelled some rounds before it leaves.
	leaving, relabelled := ch.movable[0], ch.movable[5]
	ch.movable = ch.movable[1:]
	otherPool := map[string]string{"infra": "app", "app": "infra"}[relabelled.Labels["pool"]]
	steps := []func(){
		ch.join,
		func() { c.Must(relabelNode(ctx, c, relabelled.Name, "pool", otherPool)) },
		func() { c.Must(c.Client.CoreV1().Nodes().Delete(ctx, leaving.Name, metav1.DeleteOptions{})) },
		func() {
			ch.infraNamespaces = append(ch.infraNamespaces, team)
			c.SetPolicy(churnPolicy(ch.infraNamespaces...))
		},
	}
	steps = append(steps, ch.podSteps(ctx, team)...)
	ch.round++
	ch.random.Shuffle(len(steps), func(i, j int) { steps[i], steps[j] = steps[j], steps[i] })
	return steps
}

// podSteps also gives pods to a namespace that moved in an earlier round, for which lag is no excuse.
func (ch *churn) podSteps(ctx context.Context, moving string) (steps []func()) {
	c := ch.cluster
	namespaces := []string{"apps", "apps", "apps", moving, ch.infraNamespaces[max(0, len(ch.infraNamespaces)-2)]}
	var pods []*v1.Pod
	for i := range setsPerRound {
		set, cpu := fmt.Sprintf("r%d-s%d", ch.round, i), []string{"200m", "300m", "500m"}[ch.random.IntN(3)]
		for j := range setSize {
			pods = append(pods, replica(namespaces[i%len(namespaces)], set, fmt.Sprint(set, "-", j), cpu))
		}
	}
	for set := range slices.Chunk(pods, setSize) {
		steps = append(steps, func() {
			for _, pod := range set {
				c.AddPod(pod)
			}
		})
	}
	if ch.round >= roundsAlive {
		for set := range slices.Chunk(ch.podsByRound[ch.round-roundsAlive], setSize) {
			steps = append(steps, func() {
				for _, pod := range set {
					c.Must(c.Client.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, atOnce))
				}
			})
		}
	}
	ch.podsByRound = append(ch.podsByRound, pods)
	return steps
}
