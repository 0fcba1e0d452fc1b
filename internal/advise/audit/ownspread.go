package audit

import (
	"cmp"
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/utils/ptr"

	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster/taints"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster/workload"
	"github.com/bulkhead-scheduler/bulkhead/internal/seq"
	"github.com/bulkhead-scheduler/bulkhead/pkg/policy"
)

// OneDomain is a workload's own hard spread over a label that has one value in its group. The scheduler counts only the
// nodes that a pod may use, so the spread holds with every replica on that value.
type OneDomain struct {
	fact
	Key, Value string
}

// OwnSkew is a workload's own hard spread that its selected pods exceed. The scheduler checks a spread only as it places a pod.
type OwnSkew struct {
	fact
	Key            string
	MaxSkew        int32
	Full, Emptiest Domain
	// Surplus is a pod whose successor would go to an emptier domain. Workloads that share the spread name the same pod.
	Surplus *v1.Pod
}

// Domain is the nodes that have one value of a spread's label, and the count of the selected pods there.
type Domain struct {
	Value string
	Pods  int
}

func (a *auditor) oneDomain(group *policy.Group, workloads []*workload.Workload) {
	s := a.snapshot
	onlyValues := map[string]string{}
	onlyValue := func(key string) string {
		if _, isKnown := onlyValues[key]; !isKnown {
			values := labelValues(s.NodesOf(group), key)
			// A group is not to blame for a cluster that has one node or one zone.
			isOfCluster := (key == v1.LabelHostname || cluster.IsZoneKey(key)) && len(labelValues(s.Nodes, key)) == 1
			onlyValues[key] = ""
			if len(values) == 1 && !isOfCluster {
				onlyValues[key] = values[0]
			}
		}
		return onlyValues[key]
	}
	for _, w := range workloads {
		if len(w.Sample().Spec.TopologySpreadConstraints) == 0 {
			continue
		}
		for _, c := range workload.Successor(s.View, w.Sample(), "").Spec.TopologySpreadConstraints {
			// With minDomains the pods would stay Pending, which other checks report.
			if c.WhenUnsatisfiable != v1.DoNotSchedule || ptr.Deref(c.MinDomains, 1) > 1 || onlyValue(c.TopologyKey) == "" {
				continue
			}
			if len(w.Replicas) > 1 || len(a.selectedBy(spreadSelector(w.Sample(), c), w.Namespace)) > 1 {
				a.add(Finding{Check: OwnSpread, Note: true, Workload: w.Ref, Group: group, Fact: OneDomain{Key: c.TopologyKey, Value: onlyValue(c.TopologyKey)}})
			}
		}
	}
}

// ownSkews finds the hard spreads that do not hold. A spread counts every pod that it selects, of whichever workload.
func (a *auditor) ownSkews() {
	type sharedSpread struct{ namespace, selector, key, value string }
	surplus := map[sharedSpread]*v1.Pod{}
	for _, w := range a.workloads {
		isRecreated := w.Owner.Reference != nil && !w.Owner.RunsToEnd
		if !isRecreated || len(w.Sample().Spec.TopologySpreadConstraints) == 0 {
			continue
		}
		for _, c := range policy.OwnConstraints(w.Sample()) {
			selector := spreadSelector(w.Sample(), c)
			skew := a.skewOf(w, c, selector)
			if skew == nil {
				continue
			}
			shared := sharedSpread{w.Namespace, selector.String(), c.TopologyKey, skew.Full.Value}
			surplus[shared] = cmp.Or(surplus[shared], skew.Surplus)
			skew.Surplus = surplus[shared]
			a.add(Finding{Check: OwnSpread, Note: true, Workload: w.Ref, Group: w.Home, Fact: *skew})
		}
	}
}

// skewOf returns nil unless a replica is in a domain that has too many pods. Only the nodes that the workload may use count.
func (a *auditor) skewOf(w *workload.Workload, c v1.TopologySpreadConstraint, selector labels.Selector) *OwnSkew {
	if c.WhenUnsatisfiable != v1.DoNotSchedule {
		return nil
	}
	selected := a.selectedBy(selector, w.Namespace)
	if len(selected) <= int(c.MaxSkew) {
		return nil
	}
	next := workload.Successor(a.snapshot.View, w.Sample(), a.snapshot.Admission(w.Namespace))
	affinity := nodeaffinity.GetRequiredNodeAffinity(next)
	domainOf, counts := map[string]string{}, map[string]int{}
	for _, node := range a.snapshot.NodesOf(w.Home) {
		value, hasKey := node.Labels[c.TopologyKey]
		if isSelected, _ := affinity.Match(node); hasKey && isSelected && len(taints.Lasting(node, next.Spec.Tolerations)) == 0 {
			domainOf[node.Name], counts[value] = value, 0
		}
	}
	if len(counts) < 2 {
		return nil
	}
	for _, pod := range selected {
		if value, isCounted := domainOf[pod.Spec.NodeName]; isCounted {
			counts[value]++
		}
	}
	emptiest := slices.MinFunc(slices.Sorted(maps.Keys(counts)), func(x, y string) int { return counts[x] - counts[y] })
	for _, r := range slices.Backward(w.Replicas) {
		value, isCounted := domainOf[r.Pod.Spec.NodeName]
		if isCounted && counts[value]-counts[emptiest] > int(c.MaxSkew) && selector.Matches(labels.Set(r.Pod.Labels)) {
			return &OwnSkew{Key: c.TopologyKey, MaxSkew: c.MaxSkew, Full: Domain{value, counts[value]}, Emptiest: Domain{emptiest, counts[emptiest]}, Surplus: r.Pod}
		}
	}
	return nil
}

// spreadSelector returns the constraint's selector, narrowed by the pod's values of matchLabelKeys.
func spreadSelector(pod *v1.Pod, c v1.TopologySpreadConstraint) labels.Selector {
	selector, err := metav1.LabelSelectorAsSelector(c.LabelSelector)
	if err != nil || selector.Empty() {
		return labels.Nothing() // the scheduler counts no pod for an empty selector
	}
	same := maps.Clone(pod.Labels)
	maps.DeleteFunc(same, func(key, _ string) bool { return !slices.Contains(c.MatchLabelKeys, key) })
	requirements, _ := labels.SelectorFromSet(same).Requirements()
	return selector.Add(requirements...)
}

// selectedBy leaves out the pods that are on their way off their nodes.
func (a *auditor) selectedBy(selector labels.Selector, namespace string) []*v1.Pod {
	return seq.Filter(a.snapshot.PodsIn(namespace), func(pod *v1.Pod) bool {
		return selector.Matches(labels.Set(pod.Labels)) && !cluster.IsTerminating(pod) && !cluster.IsMoving(pod)
	})
}
