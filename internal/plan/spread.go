package plan

import (
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	fwk "k8s.io/kube-scheduler/framework"

	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
	"github.com/bulkhead-scheduler/bulkhead/pkg/policy"
)

// Crowd is a set of peers that is less spread out than its group asks.
type Crowd struct {
	fact
	Mode v1alpha1.SpreadMode
	// Peers counts them all. If their zones are uneven, PerZone counts them in each, and Emptier has the zones that should have more.
	Peers   int
	PerZone map[string]int
	Emptier []string
	// MinZones is set if the group has fewer.
	MinZones int
	// Better is a node that would take the successor of the finding's last pod, or "" if one has to be added.
	Better string
}

type crowd struct {
	Crowd
	group *policy.Group
	// pods are the peers in the fullest domain, and better says whether a node would improve on that.
	pods   []*v1.Pod
	better func(*v1.Node) bool
	// Unless certain, to have no better node is a fault only if one would do with more room.
	certain bool
}

func (a *auditor) spread() {
	var crowds []*crowd
	for _, group := range a.snapshot.Policy.Groups() {
		zones := cluster.Zones(a.snapshot.NodesOf(group))
		for _, peers := range a.peerSets(group) {
			overNodes, overZones := a.modes(group, peers[0])
			crowds = append(crowds, sharedNodes(group, overNodes, peers), a.skewedZones(group, overZones, peers, zones))
		}
	}
	crowds = filter(crowds, func(c *crowd) bool { return c != nil })
	profile := cluster.Bulkhead
	if len(crowds) > a.affordable() {
		profile = cluster.NodeLocal
		a.limit(Spreading, nil, 0)
	}
	a.begin(Spreading, nil)
	for _, c := range crowds {
		a.checkSpread(c, profile)
	}
}

// peerSets returns the group's pods that are at home and have peers there.
func (a *auditor) peerSets(group *policy.Group) [][]*v1.Pod {
	c := a.snapshot
	pods := filter(c.Pods, func(pod *v1.Pod) bool {
		return c.Host(pod) == group && c.Home(pod) == group && cluster.IsMovable(pod) && !c.Pinned.Has(pod.UID)
	})
	sets := bucket(pods, func(pod *v1.Pod) [2]string { return [2]string{pod.Namespace, group.PeerLabels(pod).String()} })
	return filter(sets, func(peers []*v1.Pod) bool { return len(peers) > 1 })
}

// modes is the group's spread for a pod, unless the pod has a rule that takes its place. Rules that ask
// for the same as the group, as a stamp's do, do not count as such.
func (p *planner) modes(group *policy.Group, pod *v1.Pod) (nodes, zones v1alpha1.SpreadMode) {
	plain := *pod
	if pod.Spec.Affinity != nil {
		plain.Spec.Affinity = &v1.Affinity{PodAffinity: pod.Spec.Affinity.PodAffinity}
	}
	plain.Spec.TopologySpreadConstraints = filter(pod.Spec.TopologySpreadConstraints, func(c v1.TopologySpreadConstraint) bool {
		return c.TopologyKey != v1.LabelTopologyZone || c.MaxSkew != 1
	})
	return group.Adds(&plain, p.snapshot.NamespaceLabels(pod.Namespace))
}

func sharedNodes(group *policy.Group, mode v1alpha1.SpreadMode, peers []*v1.Pod) *crowd {
	byNode := bucket(peers, func(pod *v1.Pod) string { return pod.Spec.NodeName })
	if mode == v1alpha1.SpreadNone || len(byNode) == len(peers) {
		return nil
	}
	pods, taken := longest(byNode), nodesOf(peers)
	return &crowd{
		Crowd: Crowd{Mode: mode, Peers: len(peers)}, group: group, pods: pods, certain: true,
		better: func(node *v1.Node) bool { _, found := slices.BinarySearch(taken, node.Name); return !found },
	}
}

func (a *auditor) skewedZones(group *policy.Group, mode v1alpha1.SpreadMode, peers []*v1.Pod, zones []string) *crowd {
	zoneOf := func(pod *v1.Pod) string { return cluster.Zone(a.snapshot.Node(pod.Spec.NodeName)) }
	byZone := bucket(filter(peers, func(pod *v1.Pod) bool { return zoneOf(pod) != "" }), zoneOf)
	if mode == v1alpha1.SpreadNone || len(byZone) == 0 {
		return nil
	}
	pods, counts := longest(byZone), map[string]int{}
	for _, zone := range zones {
		counts[zone] = 0
	}
	for _, inZone := range byZone {
		counts[zoneOf(inZone[0])] = len(inZone)
	}
	emptier := filter(zones, func(zone string) bool { return counts[zone] < len(pods)-1 })
	c := &crowd{
		Crowd: Crowd{Mode: mode, Peers: len(peers), PerZone: counts, Emptier: emptier}, group: group, pods: pods,
		better: func(node *v1.Node) bool { return slices.Contains(emptier, cluster.Zone(node)) },
	}
	switch minZones := group.SpreadOf(peers[0], a.snapshot.NamespaceLabels(peers[0].Namespace)).MinZones; {
	case len(emptier) > 0:
	case minZones != nil && len(zones) < int(*minZones) && len(pods) > 1:
		c.MinZones, c.certain = int(*minZones), true
	default:
		return nil
	}
	return c
}

// checkSpread reports a crowd that could do better. A Preferred spread is no fault where nothing better has room.
func (a *auditor) checkSpread(c *crowd, profile cluster.Profile) {
	pod, lacksRoom := c.pods[len(c.pods)-1], c.certain
	admission := a.snapshot.Admission(pod.Namespace)
	if a.snapshot.Preview {
		admission = v1alpha1.AdmissionStamp
	}
	a.simulator.Suppose(func() {
		a.simulator.Evict(pod)
		cycle := a.simulator.Begin(profile, a.snapshot.Successor(pod, admission), 0)
		for _, node := range a.snapshot.NodesOf(c.group) {
			if !c.better(node) {
				continue
			}
			verdict := cycle.Verdict(node)
			if verdict.IsSuccess() {
				c.Better = node.Name
				return
			}
			lacksRoom = lacksRoom || verdict.Code() == fwk.Unschedulable
		}
	})
	if c.Better != "" || lacksRoom && c.Mode == v1alpha1.SpreadRequired {
		a.add(Finding{Check: Spread, Workload: cluster.WorkloadOf(pod), Group: c.group, Pods: c.pods, Nodes: nodesOf(c.pods), Fact: c.Crowd})
	}
}

// Strangers are pods of one controller and revision that are not one another's peers.
type Strangers struct {
	fact
	// Labels are those in which they differ.
	Labels []string
}

func (a *auditor) peers() {
	for _, w := range a.workloads {
		if nodes, zones := a.modes(w.home, w.sample()); nodes == v1alpha1.SpreadNone && zones == v1alpha1.SpreadNone {
			continue
		}
		differing := sets.New[string]()
		for _, pods := range bucket(podsOf(w.replicas), func(pod *v1.Pod) string {
			return pod.Labels[hashLabel] + pod.Labels[appsv1.ControllerRevisionHashLabelKey]
		}) {
			first := w.home.PeerLabels(pods[0])
			for _, pod := range filter(pods, func(pod *v1.Pod) bool { return !maps.Equal(pod.Labels, pods[0].Labels) }) {
				other := w.home.PeerLabels(pod)
				for key := range labels.Merge(first, other) {
					if first[key] != other[key] {
						differing.Insert(key)
					}
				}
			}
		}
		if len(differing) > 0 {
			a.add(Finding{Check: Peers, Workload: w.Workload, Group: w.home, Pods: podsOf(w.replicas), Fact: Strangers{Labels: sets.List(differing)}})
		}
	}
}
