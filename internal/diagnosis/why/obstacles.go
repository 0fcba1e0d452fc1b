package why

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"
	schedutil "k8s.io/kubernetes/pkg/scheduler/util"

	"github.com/bulkhead-scheduler/bulkhead/internal/diagnosis/phrase"
	"github.com/bulkhead-scheduler/bulkhead/internal/diagnosis/simulation"
	"github.com/bulkhead-scheduler/bulkhead/internal/diagnosis/taints"
	ournames "github.com/bulkhead-scheduler/bulkhead/pkg/plugins/names"
)

// Obstacle is the first thing that stops the pod on some nodes.
type Obstacle struct {
	Plugin string `json:"plugin"`
	// Reason is in the plugin's words.
	Reason string   `json:"reason"`
	Nodes  []string `json:"nodes"`
	// Detail and Pods, which are in the way, are about the node that comes closest.
	Detail string   `json:"detail,omitempty"`
	Pods   []string `json:"pods,omitempty"`
}

func isAgentRoom(o Obstacle) bool {
	return o.Plugin == ournames.AgentRoom
}

func (q *inquiry) obstacles() {
	if len(q.nodes) == 0 {
		q.emptyGroup()
		return
	}
	type key struct{ plugin, reason, taints string }
	var keys []key
	nodes := map[key][]*v1.Node{}
	cycle := q.simulator.Begin(q.profile, q.pod, 0)
	for _, node := range q.nodes {
		verdict := cycle.Verdict(node)
		k := key{plugin: verdict.Plugin(), reason: verdict.Message()}
		if k.plugin == names.TaintToleration {
			k.taints = taints.Names(taints.Untolerated(node, q.pod.Spec.Tolerations))
		}
		if nodes[k] == nil {
			keys = append(keys, k)
		}
		nodes[k] = append(nodes[k], node)
	}
	for _, k := range keys {
		o := Obstacle{Plugin: k.plugin, Reason: k.reason, Nodes: phrase.Names(nodes[k])}
		q.describe(&o, cycle, nodes[k])
		q.Obstacles = append(q.Obstacles, o)
	}
	slices.SortStableFunc(q.Obstacles, func(a, b Obstacle) int { return cmp.Compare(len(b.Nodes), len(a.Nodes)) })
}

func (q *inquiry) emptyGroup() {
	if q.home == nil {
		q.note(EmptyGroup, "the cluster has no nodes")
		return
	}
	var rules []string
	for _, rule := range q.home.NodeRules {
		rules = append(rules, rule.String())
	}
	q.note(EmptyGroup, "group %s has no nodes: it takes %s", q.home, cmp.Or(strings.Join(rules, " or "), "those that no other group does"))
}

// describe adds amounts and names to a verdict. It decides nothing.
func (q *inquiry) describe(o *Obstacle, cycle *simulation.Cycle, nodes []*v1.Node) {
	switch o.Plugin {
	case names.NodeResourcesFit:
		q.describeResources(o, cycle, nodes)
	case ournames.AgentRoom:
		q.describeHolds(o, cycle, cycle.NodeInfo(nodes[0]))
	case names.TaintToleration:
		o.Detail = "no toleration for " + taints.Names(taints.Untolerated(nodes[0], q.pod.Spec.Tolerations))
	case names.NodeAffinity:
		o.Detail = "it asks for " + selectorText(q.pod)
	case names.NodePorts:
		q.describePorts(o, nodes[0])
	case names.InterPodAffinity, ournames.GroupPodAffinity:
		q.describeAffinity(o, nodes)
	case names.PodTopologySpread, ournames.GroupTopologySpread:
		q.describeSpread(o)
	}
}

func (q *inquiry) describePorts(o *Obstacle, node *v1.Node) {
	wanted := fwk.HostPortInfo{}
	for _, port := range schedutil.GetHostPorts(q.pod) {
		wanted.Add(port.HostIP, string(port.Protocol), port.HostPort)
	}
	for _, other := range q.cluster.PodsOn(node.Name) {
		for _, port := range schedutil.GetHostPorts(other) {
			if wanted.CheckConflict(port.HostIP, string(port.Protocol), port.HostPort) {
				o.Pods = []string{podName(other)}
				o.Detail = fmt.Sprintf("%s has port %d on %s", podName(other), port.HostPort, node.Name)
				return
			}
		}
	}
}
