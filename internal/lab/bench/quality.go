package bench

import (
	"maps"
	"math"
	"slices"

	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/utils/ptr"

	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
)

// Quality says how well the measured pods were placed.
type Quality struct {
	// Violations of hard rules: WrongGroup and OvercommittedNodes, and where spread is required also SharedNodes
	// and each set whose zone skew is above one.
	Violations int `json:"violations"`
	// WrongGroup counts pods on another group's node.
	WrongGroup int `json:"wrongGroup"`
	// SharedNodes counts pods that joined a replica of their set on its node.
	SharedNodes int `json:"sharedNodes"`
	// ZoneSkew is the largest difference, in any set, between its replicas in two zones.
	ZoneSkew int `json:"zoneSkew"`
	// OvercommittedNodes counts nodes with more CPU requested than they have.
	OvercommittedNodes int `json:"overcommittedNodes"`
	// LoadVariation is the standard deviation of requested CPU over the group's nodes, divided by its mean.
	LoadVariation float64 `json:"loadVariation"`
	Victims       Victims `json:"victims,omitzero"`
}

// Victims are the pods that were preempted.
type Victims struct {
	Pods            int     `json:"pods"`
	HighestPriority int32   `json:"highestPriority"`
	MeanPriority    float64 `json:"meanPriority"`
	// BudgetsBroken counts the PodDisruptionBudgets that have lost a pod.
	BudgetsBroken int `json:"budgetsBroken"`
}

// victimsOf takes budgets that allow no disruption, and have the name of their set.
func victimsOf(pods []*v1.Pod, budgets []*policyv1.PodDisruptionBudget) Victims {
	v, hit := Victims{Pods: len(pods)}, map[string]bool{}
	for _, pod := range pods {
		priority := ptr.Deref(pod.Spec.Priority, 0)
		v.HighestPriority = max(v.HighestPriority, priority)
		v.MeanPriority += float64(priority) / float64(len(pods))
		hit[pod.OwnerReferences[0].Name] = true
	}
	for _, budget := range budgets {
		if hit[budget.Name] {
			v.BudgetsBroken++
		}
	}
	return v
}

// qualityOf looks only at where pods are. It uses neither pkg/policy nor a scheduler's code, so that it cannot share
// their mistakes: a node's group is its label, and a pod's set is its owner.
func qualityOf(workload Workload, nodes []*v1.Node, existing, placed []*v1.Pod) Quality {
	byName := map[string]*v1.Node{}
	for _, node := range nodes {
		byName[node.Name] = node
	}
	var q Quality
	sets := map[string][]*v1.Node{}
	for _, pod := range placed {
		sets[pod.OwnerReferences[0].Name] = nil
		if byName[pod.Spec.NodeName].Labels[poolLabel] != workload.host() {
			q.WrongGroup++
		}
	}
	load := map[string]int64{}
	for _, pod := range slices.Concat(existing, placed) {
		load[pod.Spec.NodeName] += milliCPU(pod)
		owner := pod.OwnerReferences[0].Name
		if hosts, measured := sets[owner]; measured {
			sets[owner] = append(hosts, byName[pod.Spec.NodeName])
		}
	}

	home := slices.DeleteFunc(slices.Clone(nodes), func(node *v1.Node) bool { return node.Labels[poolLabel] != workload.host() })
	skewed := 0
	for _, hosts := range sets {
		q.SharedNodes += len(hosts) - len(countBy(v1.LabelHostname, hosts))
		skew := zoneSkew(hosts, home)
		q.ZoneSkew = max(q.ZoneSkew, skew)
		if skew > 1 {
			skewed++
		}
	}
	for _, node := range nodes {
		if load[node.Name] > node.Status.Allocatable.Cpu().MilliValue() {
			q.OvercommittedNodes++
		}
	}
	q.LoadVariation = variation(load, home)
	q.Violations = q.WrongGroup + q.OvercommittedNodes
	if workload.spread == v1alpha1.SpreadRequired {
		q.Violations += q.SharedNodes + skewed
	}
	return q
}

func countBy(label string, nodes []*v1.Node) map[string]int {
	counts := map[string]int{}
	for _, node := range nodes {
		counts[node.Labels[label]]++
	}
	return counts
}

// zoneSkew counts every zone of the group, also one that the set left empty.
func zoneSkew(hosts, home []*v1.Node) int {
	replicas := countBy(v1.LabelTopologyZone, hosts)
	for zone := range countBy(v1.LabelTopologyZone, home) {
		replicas[zone] += 0
	}
	counts := slices.Collect(maps.Values(replicas))
	return slices.Max(counts) - slices.Min(counts)
}

func variation(load map[string]int64, nodes []*v1.Node) float64 {
	var mean, variance float64
	for _, node := range nodes {
		mean += float64(load[node.Name])
	}
	mean /= float64(len(nodes))
	for _, node := range nodes {
		off := float64(load[node.Name]) - mean
		variance += off * off / float64(len(nodes))
	}
	return math.Sqrt(variance) / mean
}

// worst keeps the worse of each figure.
func (q Quality) worst(other Quality) Quality {
	return Quality{
		Violations:         max(q.Violations, other.Violations),
		WrongGroup:         max(q.WrongGroup, other.WrongGroup),
		SharedNodes:        max(q.SharedNodes, other.SharedNodes),
		ZoneSkew:           max(q.ZoneSkew, other.ZoneSkew),
		OvercommittedNodes: max(q.OvercommittedNodes, other.OvercommittedNodes),
		LoadVariation:      max(q.LoadVariation, other.LoadVariation),
		Victims: Victims{
			Pods: max(q.Victims.Pods, other.Victims.Pods), BudgetsBroken: max(q.Victims.BudgetsBroken, other.Victims.BudgetsBroken),
			HighestPriority: max(q.Victims.HighestPriority, other.Victims.HighestPriority), MeanPriority: max(q.Victims.MeanPriority, other.Victims.MeanPriority),
		},
	}
}
