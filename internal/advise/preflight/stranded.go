package preflight

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster/taints"
	"github.com/bulkhead-scheduler/bulkhead/internal/seq"
	"github.com/bulkhead-scheduler/bulkhead/internal/simulate"
	"github.com/bulkhead-scheduler/bulkhead/pkg/policy"
)

// recentNodes is how many of the latest added nodes are tried for a pod before one more is added.
const recentNodes = 16

// growth adds nodes until the stranded pods fit, which shows the pods that nodes would help and how many nodes they need.
type growth struct {
	*trial
	lostZones sets.Set[string]
	// models has the model of each added node.
	added, models []*v1.Node
	// refusals has why the remaining nodes refuse each workload's pods.
	refusals map[*app]string
	// hopeless has why no added node takes the pods of a kind.
	hopeless map[likeness]reason
}

// strandedFindings returns a finding for each workload and cause whose replacements have no node at the end.
func (t *trial) strandedFindings(lostZones sets.Set[string]) []Finding {
	stranded := seq.Filter(t.unschedulable, func(r *replica) bool { return r.hasLeft })
	var uncreated []explained
	for _, a := range t.apps {
		for _, r := range a.replicas {
			switch {
			case t.unplaced.Has(r) && !r.hasLeft:
				stranded = append(stranded, r)
			case r.state == absent && r.isReplaced():
				uncreated = append(uncreated, explained{replica: r})
			}
		}
	}

	g := &growth{trial: t, lostZones: lostZones, refusals: map[*app]string{}, hopeless: map[likeness]reason{}}
	for _, r := range stranded {
		if _, isKnown := g.refusals[r.app]; !isKnown {
			g.refusals[r.app] = g.findNode(r, nil).refusal
		}
	}
	var all []explained
	t.sim.Suppose(func() {
		first := map[*app]reason{}
		for _, r := range stranded {
			all = append(all, explained{r, g.help(r)})
			first[r.app] = cmp.Or(first[r.app], all[len(all)-1].why)
		}
		for _, e := range uncreated {
			all = append(all, explained{e.replica, g.whyUncreated(e.replica, first[e.app])})
		}
	})
	if len(g.models) > len(t.found.NodesToAdd) {
		t.found.NodesToAdd = g.models
	}
	return findingsOf(Stranded, all)
}

// whyUncreated gives a member that waits for a stranded member that member's reason, and finds room for both.
func (g *growth) whyUncreated(r *replica, ofEarlierMember reason) reason {
	if name := g.exceededQuota(r); name != "" {
		return reason{OverQuota, name}
	}
	if ofEarlierMember.cause == "" {
		return reason{cause: OutOfOrder}
	}
	if node := g.findNode(r, nil).node; node != nil {
		g.sim.Bind(g.successor(r), node)
		return ofEarlierMember
	}
	return g.help(r)
}

// help returns why the replica's successor has no node. If an added node takes the pod, help binds the pod there.
func (g *growth) help(r *replica) reason {
	disks := g.view.Disks(r.Pod)
	if g.isTied(r) {
		return reason{Tied, localClaim(disks)}
	}
	like := likeness{app: r.app}
	if len(disks) > 0 {
		like.zone = strings.Join(disks[0].Zones, ", ")
	}
	why, isKnown := g.hopeless[like]
	if !isKnown && !g.isConfined {
		why = g.whyShutOut(r)
		g.hopeless[like] = why
	}
	if why.cause != "" {
		return why
	}

	refusal := g.refusals[r.app]
	node, onNewNode := g.nodeFor(r, disks)
	switch {
	case node == nil && like.zone != "" && g.lostZones.HasAll(disks[0].Zones...):
		g.hopeless[like] = reason{DiskLost, like.zone}
	case node == nil:
		g.hopeless[like] = reason{Rules, cmp.Or(onNewNode, refusal)}
	case like.zone != "":
		g.sim.Bind(g.successor(r), node)
		return reason{DiskZone, like.zone}
	default:
		g.sim.Bind(g.successor(r), node)
		return reason{NoRoom, refusal}
	}
	return g.hopeless[like]
}

func localClaim(disks []cluster.Disk) string {
	if i := slices.IndexFunc(disks, func(disk cluster.Disk) bool { return len(disk.Nodes) > 0 }); i >= 0 {
		return disks[i].Claim
	}
	return ""
}

// homeOf returns the group that the replica's successor is held to, or nil.
func (g *growth) homeOf(r *replica) *policy.Group {
	if g.isConfined || cluster.IsEnrolled(g.successor(r)) {
		return r.home
	}
	return nil
}

// whyShutOut returns the selector or the taints that keep the successor off every worker that remains, if any do.
// More nodes like the drained ones would be no fix for a pod that selects the pool which is being retired.
func (g *growth) whyShutOut(r *replica) reason {
	pod := g.successor(r)
	var barring []v1.Taint
	hasWorkers := false
	for _, node := range g.sim.Nodes(g.homeOf(r)) {
		untolerated := taints.Lasting(node, pod.Spec.Tolerations)
		if node.Spec.Unschedulable || simulate.IsMadeUp(node.Name) && slices.Contains(g.added, node) || slices.ContainsFunc(untolerated, taints.IsSystem) {
			continue
		}
		hasWorkers = true
		switch {
		case !cluster.Selects(pod, node):
		case len(untolerated) == 0:
			return reason{}
		case barring == nil || len(untolerated) < len(barring):
			barring = untolerated
		}
	}
	switch {
	case barring != nil:
		return reason{Taints, taints.Names(barring)}
	case hasWorkers:
		return reason{Selector, selectionOf(pod)}
	}
	return reason{}
}

// selectionOf writes the pod's nodeSelector and its first required term.
func selectionOf(pod *v1.Pod) string {
	pod = pod.DeepCopy()
	policy.Unstamp(pod)
	var parts []string
	if len(pod.Spec.NodeSelector) > 0 {
		parts = append(parts, labels.Set(pod.Spec.NodeSelector).String())
	}
	if terms := cluster.RequiredTerms(pod); len(terms) > 0 {
		for _, r := range slices.Concat(terms[0].MatchExpressions, terms[0].MatchFields) {
			parts = append(parts, strings.TrimSuffix(fmt.Sprintf("%s %s %s", r.Key, r.Operator, strings.Join(r.Values, "|")), " "))
		}
	}
	return strings.Join(parts, ",")
}

// nodeFor returns an added node that takes the replica's successor, or else why a new node refuses that pod.
func (g *growth) nodeFor(r *replica, disks []cluster.Disk) (node *v1.Node, refusal string) {
	if len(g.added) > 0 {
		if node := g.findNode(r, g.added[max(len(g.added)-recentNodes, 0):]).node; node != nil {
			return node, ""
		}
	}
	for _, model := range g.modelsFor(r, disks) {
		fits := g.sim.Try(func() bool {
			node = g.sim.AddNode(model)
			found := g.findNode(r, []*v1.Node{node})
			refusal = cmp.Or(refusal, found.refusal)
			return found.node != nil
		})
		if fits {
			g.added, g.models = append(g.added, node), append(g.models, model)
			return node, ""
		}
	}
	return nil, refusal
}

// modelsFor returns a node like the replica's own for each zone that could have one. Its own zone comes first, and then the zones with fewest nodes.
func (g *growth) modelsFor(r *replica, disks []cluster.Disk) (models []*v1.Node) {
	like, home := r.origin, g.homeOf(r)
	if home != nil && g.view.Policy.NodeGroup(like) != home {
		if len(g.view.NodesOf(home)) == 0 {
			return nil
		}
		like = g.view.NodesOf(home)[0]
	}
	if cluster.Zone(like) == "" {
		return []*v1.Node{simulate.Healthy(like, "")}
	}
	counts := map[string]int{}
	for _, nodes := range g.sim.NodesByZone(home) {
		counts[cluster.Zone(nodes[0])] = len(nodes)
	}
	zones := seq.Filter(g.zones, func(zone string) bool {
		return !g.lostZones.Has(zone) && (len(disks) == 0 || len(disks[0].Zones) == 0 || slices.Contains(disks[0].Zones, zone))
	})
	slices.SortStableFunc(zones, func(a, b string) int {
		return cmp.Or(seq.TrueFirst(a == cluster.Zone(like), b == cluster.Zone(like)), seq.TrueFirst(counts[a] > 0, counts[b] > 0), counts[a]-counts[b])
	})
	for _, zone := range zones {
		models = append(models, simulate.Healthy(like, zone))
	}
	return models
}
