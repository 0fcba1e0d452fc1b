//go:build faults

package faults

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
)

// The checker knows one shape of cluster, and shares no code with the scheduler or pkg/policy. Nodes with
// pool=infra and the pods of some namespaces are infra, and the rest app. Both groups require spread over nodes
// and zones, and always have nodes in every zone. A set is setSize pods with one value of the label "set".
const setSize = 6

var zoneNames = []string{"a", "b", "c"}

// The kinds of violation.
const (
	wrongGroup    = "wrong group"
	sharedNode    = "shared node"
	zoneSkew      = "zone skew"
	overcommitted = "overcommitted"
	unknownNode   = "unknown node"
)

// A timeline is the values that something has had, oldest first.
type timeline[T any] []moment[T]

type moment[T any] struct {
	since time.Time
	value T
}

func (t timeline[T]) now() T {
	return t[len(t)-1].value
}

// after returns the values that held at any time from then on.
func (t timeline[T]) after(then time.Time) (values []T) {
	for i, m := range t {
		if i == len(t)-1 || t[i+1].since.After(then) {
			values = append(values, m.value)
		}
	}
	return values
}

type nodeState struct {
	infra, gone bool
	zone        string
	milliCPU    int64
}

type podState struct {
	name, namespace, set, node string
	milliCPU                   int64
}

// A checker replays a cluster's writes in order, and judges each binding against the state just before it.
type checker struct {
	// lag is how old a scheduler's view of nodes and of the policy may be. No scheduler can know of a change
	// that is still on its way. Bindings get no such allowance, so nothing excuses a node that is overcommitted.
	lag time.Duration
	// cutAt is when the leader's own link was cut, until its watches are back. Meanwhile its view may be that old.
	cutAt time.Time

	nodes           map[string]timeline[nodeState]
	infraNamespaces timeline[[]string]
	pods            map[string]podState

	bindings int
	// raced counts the bindings that were right only in a view that had just gone out of date.
	raced      int
	violations []string
}

func newChecker(lag time.Duration) *checker {
	return &checker{lag: lag, nodes: map[string]timeline[nodeState]{}, pods: map[string]podState{}}
}

func (c *checker) sawPolicy(at time.Time, infraNamespaces []string) {
	c.infraNamespaces = append(c.infraNamespaces, moment[[]string]{at, infraNamespaces})
}

func (c *checker) sawNode(at time.Time, node *v1.Node, gone bool) {
	c.nodes[node.Name] = append(c.nodes[node.Name], moment[nodeState]{at, nodeState{
		infra:    node.Labels["pool"] == "infra",
		gone:     gone,
		zone:     node.Labels[v1.LabelTopologyZone],
		milliCPU: node.Status.Allocatable.Cpu().MilliValue(),
	}})
}

func (c *checker) sawPod(at time.Time, object *v1.Pod, gone bool) {
	pod := podState{
		name: object.Name, namespace: object.Namespace, set: object.Labels["set"], node: object.Spec.NodeName,
		milliCPU: object.Spec.Containers[0].Resources.Requests.Cpu().MilliValue(),
	}
	if gone {
		delete(c.pods, pod.name)
		return
	}
	if pod.node != "" && c.pods[pod.name].node == "" {
		c.bindings++
		for _, kind := range c.brokenBy(at, pod) {
			c.violations = append(c.violations, fmt.Sprintf("%s: pod %s on node %s", kind, pod.name, pod.node))
		}
	}
	c.pods[pod.name] = pod
}

func (c *checker) brokenBy(at time.Time, pod podState) (broken []string) {
	history := c.nodes[pod.node]
	if history == nil {
		return []string{unknownNode}
	}
	if kind := c.misplaced(pod, at); kind != "" {
		if c.misplaced(pod, cmp.Or(c.cutAt, at).Add(-c.lag)) != "" {
			broken = append(broken, kind)
		} else {
			c.raced++
		}
	}
	if c.hasPeer(pod, pod.node) {
		broken = append(broken, sharedNode)
	}
	if c.requested(pod.node)+pod.milliCPU > history.now().milliCPU {
		broken = append(broken, overcommitted)
	}
	if c.exceedsShare(pod) {
		broken = append(broken, zoneSkew)
	}
	return broken
}

// misplaced is empty if the node was in the pod's group in some view that is no older than the given time.
func (c *checker) misplaced(pod podState, oldest time.Time) string {
	kind := unknownNode
	for _, node := range c.nodes[pod.node].after(oldest) {
		if node.gone {
			continue
		}
		kind = wrongGroup
		for _, namespaces := range c.infraNamespaces.after(oldest) {
			if slices.Contains(namespaces, pod.namespace) == node.infra {
				return ""
			}
		}
	}
	return kind
}

// exceedsShare does not take the skew at each binding: bindings land out of order, and a dying leader loses some.
// But a skew of one at each decision means that no zone ever has more than its share of the set. Nodes that have
// changed are left out, since the scheduler may have counted them in either group.
func (c *checker) exceedsShare(pod podState) bool {
	target := c.nodes[pod.node]
	inZone := 1
	for _, peer := range c.pods {
		if host := c.nodes[peer.node]; peer.set == pod.set && len(host) == 1 && host.now().infra == target.now().infra && host.now().zone == target.now().zone {
			inZone++
		}
	}
	return len(target) == 1 && inZone > setSize/len(zoneNames)
}

func (c *checker) hasPeer(pod podState, node string) bool {
	for _, other := range c.pods {
		if other.node == node && other.set == pod.set {
			return true
		}
	}
	return false
}

func (c *checker) requested(node string) (milliCPU int64) {
	for _, pod := range c.pods {
		if pod.node == node {
			milliCPU += pod.milliCPU
		}
	}
	return milliCPU
}

// stranded returns an error if a pending pod has a node that would take it.
func (c *checker) stranded() error {
	for _, pod := range c.pods {
		if pod.node != "" {
			continue
		}
		if node := c.nodeFor(pod); node != "" {
			return fmt.Errorf("pod %s/%s is pending, but fits on node %s", pod.namespace, pod.name, node)
		}
	}
	return nil
}

func (c *checker) nodeFor(pod podState) string {
	infra := slices.Contains(c.infraNamespaces.now(), pod.namespace)
	home := map[string]nodeState{}
	peers := map[string]int{}
	for name, history := range c.nodes {
		if node := history.now(); !node.gone && node.infra == infra {
			home[name] = node
			peers[node.zone] = 0
		}
	}
	for _, peer := range c.pods {
		if node, atHome := home[peer.node]; atHome && peer.set == pod.set {
			peers[node.zone]++
		}
	}
	for name, node := range home {
		if peers[node.zone] == slices.Min(slices.Collect(maps.Values(peers))) &&
			!c.hasPeer(pod, name) && c.requested(name)+pod.milliCPU <= node.milliCPU {
			return name
		}
	}
	return ""
}

func (c *checker) pending() (count int) {
	for _, pod := range c.pods {
		if pod.node == "" {
			count++
		}
	}
	return count
}
