package placement

import (
	"maps"
	"math"

	v1 "k8s.io/api/core/v1"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	fwk "k8s.io/kube-scheduler/framework"

	"github.com/bulkhead-scheduler/bulkhead/pkg/policy"
)

// roster has a snapshot's nodes by group. It lasts until a node comes, goes or is relabelled, or the policy changes.
type roster struct {
	policy *policy.Policy
	// all is in the snapshot's order.
	all    []member
	groups map[*policy.Group]*members
	// platforms has, for each platform in the cluster, the groups that have such a node.
	platforms map[platformValues]map[*policy.Group]bool
}

type members struct {
	nodes []*member
	// first is the position of the node that last had room. The next search begins there.
	first int
}

type member struct {
	info fwk.NodeInfo
	// node is as last seen. The snapshot overwrites its NodeInfos in place.
	node *v1.Node
	// lowestPriority is that of the node's pods at this generation.
	generation     int64
	lowestPriority int32
}

func newRoster(p *policy.Policy, nodes []fwk.NodeInfo) *roster {
	r := &roster{policy: p, all: make([]member, len(nodes)), groups: map[*policy.Group]*members{nil: {}}, platforms: map[platformValues]map[*policy.Group]bool{}}
	for _, group := range p.Groups() {
		r.groups[group] = &members{}
	}
	for i, info := range nodes {
		r.all[i] = member{info: info, node: info.Node(), generation: -1}
		group, platform := p.NodeGroup(info.Node()), platformOf(info.Node())
		r.groups[group].nodes = append(r.groups[group].nodes, &r.all[i])
		if r.platforms[platform] == nil {
			r.platforms[platform] = map[*policy.Group]bool{}
		}
		r.platforms[platform][group] = true
	}
	return r
}

// refreshed returns the roster itself if it still holds, and otherwise a new one. It may be called on nil.
func (r *roster) refreshed(p *policy.Policy, nodes []fwk.NodeInfo) *roster {
	if r == nil || r.policy != p || len(r.all) != len(nodes) {
		return newRoster(p, nodes)
	}
	for i, info := range nodes {
		m, node := &r.all[i], info.Node()
		if m.info != info || m.node != node && !maps.Equal(m.node.Labels, node.Labels) {
			return newRoster(p, nodes)
		}
		m.node = node
	}
	return r
}

// hasPodBelow reports whether the node has a pod of lower priority than the given one.
func (m *member) hasPodBelow(priority int32) bool {
	if generation := m.info.GetGeneration(); generation != m.generation {
		m.generation, m.lowestPriority = generation, math.MaxInt32
		for _, pod := range m.info.GetPods() {
			m.lowestPriority = min(m.lowestPriority, corev1helpers.PodPriority(pod.GetPod()))
		}
	}
	return m.lowestPriority < priority
}
