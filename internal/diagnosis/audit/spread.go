package audit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"

	"github.com/bulkhead-scheduler/bulkhead/internal/diagnosis/phrase"
	"github.com/bulkhead-scheduler/bulkhead/internal/diagnosis/simulation"
	"github.com/bulkhead-scheduler/bulkhead/internal/diagnosis/snapshot"
	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
	"github.com/bulkhead-scheduler/bulkhead/pkg/policy"
)

// crowd is a set of peers that is less spread out than its group asks.
type crowd struct {
	group *policy.Group
	mode  v1alpha1.SpreadMode
	// pods are the peers in the fullest domain, and better says whether a node would improve on that.
	pods    []*v1.Pod
	better  func(*v1.Node) bool
	problem string
	// lack is what to add if no better node has room. Unless certain, that is a fault only if one would do with more room.
	lack    string
	certain bool
}

func (a *auditor) spread() {
	var crowds []*crowd
	for _, group := range a.cluster.Policy.Groups() {
		zones := snapshot.Zones(a.cluster.NodesOf(group))
		for _, peers := range a.peerSets(group) {
			overNodes, overZones := a.modes(group, peers[0])
			crowds = append(crowds, sharedNodes(group, overNodes, peers), a.skewedZones(group, overZones, peers, zones))
		}
	}
	crowds = filter(crowds, func(c *crowd) bool { return c != nil })
	profile := a.profileFor(len(crowds), "spread findings")
	a.progress("checking spread")
	for _, c := range crowds {
		a.judge(c, profile)
	}
}

// peerSets returns the group's pods that are at home and have peers there.
func (a *auditor) peerSets(group *policy.Group) [][]*v1.Pod {
	c := a.cluster
	pods := filter(c.Pods, func(pod *v1.Pod) bool {
		return c.Host(pod) == group && c.Home(pod) == group && snapshot.IsMovable(pod) && !c.Pinned.Has(pod.UID)
	})
	sets := bucket(pods, func(pod *v1.Pod) [2]string { return [2]string{pod.Namespace, group.PeerLabels(pod).String()} })
	return filter(sets, func(peers []*v1.Pod) bool { return len(peers) > 1 })
}

// modes is the group's spread for a pod, unless the pod has a rule that takes its place. Rules that ask
// for the same as the group, as a stamp's do, do not count as such.
func (a *auditor) modes(group *policy.Group, pod *v1.Pod) (nodes, zones v1alpha1.SpreadMode) {
	plain := *pod
	if pod.Spec.Affinity != nil {
		plain.Spec.Affinity = &v1.Affinity{PodAffinity: pod.Spec.Affinity.PodAffinity}
	}
	plain.Spec.TopologySpreadConstraints = filter(pod.Spec.TopologySpreadConstraints, func(c v1.TopologySpreadConstraint) bool {
		return c.TopologyKey != v1.LabelTopologyZone || c.MaxSkew != 1
	})
	return group.Adds(&plain, a.cluster.NamespaceLabels(pod.Namespace))
}

func fullest(domains [][]*v1.Pod) []*v1.Pod {
	return slices.MaxFunc(domains, func(x, y []*v1.Pod) int { return cmp.Compare(len(x), len(y)) })
}

func sharedNodes(group *policy.Group, mode v1alpha1.SpreadMode, peers []*v1.Pod) *crowd {
	byNode := bucket(peers, func(pod *v1.Pod) string { return pod.Spec.NodeName })
	if mode == v1alpha1.SpreadNone || len(byNode) == len(peers) {
		return nil
	}
	pods, taken := fullest(byNode), nodesOf(peers)
	return &crowd{
		group: group, mode: mode, pods: pods, certain: true,
		better:  func(node *v1.Node) bool { _, found := slices.BinarySearch(taken, node.Name); return !found },
		problem: fmt.Sprintf("%d of %d replicas share %s, against spread.nodes: %s", len(pods), len(peers), pods[0].Spec.NodeName, mode),
		lack:    "add a node to " + group.Name,
	}
}

func (a *auditor) skewedZones(group *policy.Group, mode v1alpha1.SpreadMode, peers []*v1.Pod, zones []string) *crowd {
	zoneOf := func(pod *v1.Pod) string { return snapshot.Zone(a.cluster.Node(pod.Spec.NodeName)) }
	byZone := bucket(filter(peers, func(pod *v1.Pod) bool { return zoneOf(pod) != "" }), zoneOf)
	if mode == v1alpha1.SpreadNone || len(byZone) == 0 {
		return nil
	}
	pods, counts := fullest(byZone), map[string]int{}
	for _, inZone := range byZone {
		counts[zoneOf(inZone[0])] = len(inZone)
	}
	emptier := filter(zones, func(zone string) bool { return counts[zone] < len(pods)-1 })
	c := &crowd{group: group, mode: mode, pods: pods, better: func(node *v1.Node) bool { return slices.Contains(emptier, snapshot.Zone(node)) }}
	switch minZones := group.SpreadOf(peers[0], a.cluster.NamespaceLabels(peers[0].Namespace)).MinZones; {
	case len(emptier) > 0:
		c.lack = fmt.Sprintf("add a node to %s in zone %s", group, strings.Join(emptier, " or "))
	case minZones != nil && len(zones) < int(*minZones) && len(pods) > 1:
		c.lack, c.certain = fmt.Sprintf("give %s nodes in %d zones, as minZones asks", group, *minZones), true
	default:
		return nil
	}
	var tally []string
	for _, zone := range zones {
		tally = append(tally, fmt.Sprintf("%d in %s", counts[zone], zone))
	}
	c.problem = fmt.Sprintf("replicas are %s, against spread.zones: %s", strings.Join(tally, ", "), mode)
	return c
}

// judge reports a crowd that could do better. A Preferred spread is no fault where nothing better has room.
func (a *auditor) judge(c *crowd, profile simulation.Profile) {
	pod := c.pods[len(c.pods)-1]
	finding := Finding{
		Check: Spread, Workload: snapshot.WorkloadOf(pod), Group: c.group.Name, Problem: c.problem, Pods: phrase.Names(c.pods), Nodes: nodesOf(c.pods),
	}
	a.simulator.Suppose(func() {
		a.simulator.Evict(pod)
		cycle := a.simulator.Begin(profile, a.cluster.Successor(pod, a.cluster.Preview), 0)
		lacksRoom := c.certain
		for _, node := range a.cluster.NodesOf(c.group) {
			if !c.better(node) {
				continue
			}
			verdict := cycle.Verdict(node)
			if verdict.IsSuccess() {
				finding.Fix = fmt.Sprintf("`kubectl -n %s delete pod %s`; its successor fits on %s", pod.Namespace, pod.Name, node.Name)
				return
			}
			lacksRoom = lacksRoom || verdict.Code() == fwk.Unschedulable
		}
		if lacksRoom && c.mode == v1alpha1.SpreadRequired {
			finding.Fix = fmt.Sprintf("%s, then `kubectl -n %s delete pod %s`", c.lack, pod.Namespace, pod.Name)
		}
	})
	if finding.Fix == "" {
		return
	}
	// default-scheduler knows nothing of the group's spread but what is stamped, and Preferred never is.
	if pod.Spec.SchedulerName != v1alpha1.SchedulerName {
		mode := a.cluster.Admission(pod)
		if mode == "" || mode == v1alpha1.AdmissionStamp && c.mode == v1alpha1.SpreadPreferred {
			finding.Fix = snapshot.LabelNamespace(pod.Namespace, v1alpha1.AdmissionRoute) + ", then " + finding.Fix
		}
	}
	a.add(finding)
}
