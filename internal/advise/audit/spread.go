package audit

import (
	"maps"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/utils/ptr"

	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster/workload"
	"github.com/bulkhead-scheduler/bulkhead/internal/seq"
	"github.com/bulkhead-scheduler/bulkhead/internal/simulate"
	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
	"github.com/bulkhead-scheduler/bulkhead/pkg/policy"
)

// Crowd is a set of peers that is less spread out than its group asks.
type Crowd struct {
	fact
	Mode v1alpha1.SpreadMode
	// Peers counts the whole set. If their zones are uneven, PerZone counts them in each, and Emptier has the zones that should have more.
	Peers   int
	PerZone map[string]int
	Emptier []string
	// MinZones is set if the group has fewer.
	MinZones int
	// Better is a node that would take the successor of the finding's last pod, or "" if one has to be added.
	Better string
}

// maxSpreadTries bounds the peers of one set whose move is simulated.
const maxSpreadTries = 4

// spread reports each set of peers that one move would make more even. A Preferred spread is no fault where no better
// node has room. A Required spread is.
func (a *auditor) spread() {
	type skewedSet struct {
		workload *workload.Workload
		peers    workload.PeerSet
		crowded  []*workload.Replica
	}
	var all []skewedSet
	simulations := 0
	for _, w := range a.sim.Workloads {
		for _, peers := range w.PeerSets(a.snapshot) {
			crowded := peers.Crowded(a.snapshot, a.sim.NodesByZone(w.Home), a.stampedSuccessor)
			all = append(all, skewedSet{w, peers, crowded})
			simulations += min(len(crowded), 1)
		}
	}
	profile := simulate.Bulkhead
	if simulations > a.sim.Affordable() {
		profile = simulate.NodeLocal
		a.sim.CutShort(simulate.Spreading, nil, 0)
	}
	a.sim.StartStage(simulate.Spreading, nil)
	for _, set := range all {
		r, to, lacksRoom := a.findBetterNode(profile, set.workload.Home, set.peers, set.crowded)
		if to == nil {
			a.unmetRequirements(set.workload, set.peers, lacksRoom)
			continue
		}
		gain := set.peers.Gain(r.Node, to)
		if gain.Node > 0 {
			a.add(sharedNode(set.workload, set.peers, r, to.Name))
		}
		if gain.Zone > 0 {
			a.add(a.unevenZones(set.workload, set.peers, r, to.Name))
		}
	}
}

// stampedSuccessor returns a pod's successor. In a preview no namespace is labelled yet, so it is stamped in any case.
func (a *auditor) stampedSuccessor(pod *v1.Pod) *v1.Pod {
	if a.snapshot.Preview {
		return workload.Successor(a.snapshot.View, pod, v1alpha1.AdmissionStamp)
	}
	return a.sim.Successor(pod)
}

// findBetterNode returns a crowded peer, and a node that would take its successor and even the peers out. If there is
// none, lacksRoom says whether a node in an emptier zone would do if it had room.
func (a *auditor) findBetterNode(profile simulate.Profile, home *policy.Group, peers workload.PeerSet, crowded []*workload.Replica) (_ *workload.Replica, to *v1.Node, lacksRoom bool) {
	byNode := seq.GroupBy(crowded, func(r *workload.Replica) *v1.Node { return r.Node })
	for _, alike := range byNode[:min(len(byNode), maxSpreadTries)] {
		r := alike[len(alike)-1]
		a.sim.Suppose(func() {
			a.sim.Evict(r.Pod)
			result := a.sim.Schedule(simulate.Request{
				Pod: a.stampedSuccessor(r.Pod), Profile: profile, Home: home, FirstFit: true,
				Consider: func(info fwk.NodeInfo) bool { return peers.Gain(r.Node, info.Node()).Sign() > 0 },
			})
			to, lacksRoom = result.First(), lacksRoom || result.LacksRoom
		})
		if to != nil {
			return r, to, false
		}
	}
	return nil, nil, lacksRoom
}

// unmetRequirements reports the Required spread that peers break, and that only more nodes would restore.
func (a *auditor) unmetRequirements(w *workload.Workload, peers workload.PeerSet, lacksRoom bool) {
	lastOfFullest := func(counts map[string]int, domain func(*v1.Node) string) *workload.Replica {
		fullest := seq.Longest(seq.GroupBy(peers.Replicas, func(r *workload.Replica) string { return domain(r.Node) }))
		if counts[domain(fullest[0].Node)] < 2 {
			return nil
		}
		return fullest[len(fullest)-1]
	}
	if peers.Nodes == v1alpha1.SpreadRequired {
		if r := lastOfFullest(peers.ByNode, (*v1.Node).GetName); r != nil {
			a.add(sharedNode(w, peers, r, ""))
		}
	}
	if peers.Zones != v1alpha1.SpreadRequired {
		return
	}
	if r := lastOfFullest(peers.ByZone, cluster.Zone); r != nil {
		finding := a.unevenZones(w, peers, r, "")
		if crowd := finding.Fact.(Crowd); crowd.MinZones > 0 || lacksRoom && len(crowd.Emptier) > 0 {
			a.add(finding)
		}
	}
}

// spreadFinding is about the peers that share a domain with the replica. That replica is the last of its pods.
func spreadFinding(w *workload.Workload, peers workload.PeerSet, r *workload.Replica, domain func(*v1.Node) string, crowd Crowd) Finding {
	others := seq.Filter(peers.Replicas, func(other *workload.Replica) bool { return other != r && domain(other.Node) == domain(r.Node) })
	pods := workload.Pods(append(others, r))
	return Finding{Check: Spread, Workload: w.Ref, Group: w.Home, Pods: pods, Nodes: nodesOf(pods), Fact: crowd}
}

func sharedNode(w *workload.Workload, peers workload.PeerSet, r *workload.Replica, better string) Finding {
	return spreadFinding(w, peers, r, (*v1.Node).GetName, Crowd{Mode: peers.Nodes, Peers: peers.Peers, Better: better})
}

func (a *auditor) unevenZones(w *workload.Workload, peers workload.PeerSet, r *workload.Replica, better string) Finding {
	crowd := Crowd{Mode: peers.Zones, Peers: peers.Peers, PerZone: map[string]int{}, Better: better}
	zones := a.zonesOf(w.Home)
	for _, zone := range zones {
		crowd.PerZone[zone] = peers.ByZone[zone]
		if peers.ByZone[zone] < peers.ByZone[cluster.Zone(r.Node)]-1 {
			crowd.Emptier = append(crowd.Emptier, zone)
		}
	}
	minZones := int(ptr.Deref(w.Home.SpreadOf(r.Pod, a.snapshot.NamespaceLabels(w.Namespace)).MinZones, 0))
	if len(crowd.Emptier) == 0 && len(zones) < minZones {
		crowd.MinZones = minZones
	}
	return spreadFinding(w, peers, r, cluster.Zone, crowd)
}

func (a *auditor) zonesOf(group *policy.Group) []string {
	if a.groupZones == nil {
		a.groupZones = map[*policy.Group][]string{}
	}
	if a.groupZones[group] == nil {
		a.groupZones[group] = cluster.Zones(a.snapshot.NodesOf(group))
	}
	return a.groupZones[group]
}

// Strangers are pods of one controller and revision that are not one another's peers.
type Strangers struct {
	fact
	// Labels are those in which they differ.
	Labels []string
}

// revisionKey tells a workload's revisions apart. Each has a ReplicaSet of its own, or else a hash in a label.
type revisionKey struct {
	controller types.UID
	hash       string
}

func revisionOf(pod *v1.Pod) revisionKey {
	r := revisionKey{hash: pod.Labels[workload.HashLabel] + pod.Labels[appsv1.ControllerRevisionHashLabelKey]}
	if controller := metav1.GetControllerOfNoCopy(pod); controller != nil {
		r.controller = controller.UID
	}
	return r
}

func (a *auditor) peers() {
	for _, w := range a.sim.Workloads {
		if workload.SpreadOf(a.snapshot.View, w.Home, w.Sample()).IsNone() {
			continue
		}
		differing := sets.New[string]()
		for _, pods := range seq.GroupBy(workload.Pods(w.Replicas), revisionOf) {
			first := w.Home.PeerLabels(pods[0])
			for _, pod := range seq.Filter(pods, func(pod *v1.Pod) bool { return !maps.Equal(pod.Labels, pods[0].Labels) }) {
				other := w.Home.PeerLabels(pod)
				for key := range labels.Merge(first, other) {
					if first[key] != other[key] {
						differing.Insert(key)
					}
				}
			}
		}
		if len(differing) > 0 {
			a.add(Finding{Check: Peers, Workload: w.Ref, Group: w.Home, Pods: workload.Pods(w.Replicas), Fact: Strangers{Labels: sets.List(differing)}})
		}
	}
}
