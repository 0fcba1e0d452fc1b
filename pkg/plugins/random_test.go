package plugins_test

import (
	"fmt"
	"math/rand/v2"
	"slices"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	st "k8s.io/kubernetes/pkg/scheduler/testing"

	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
)

// The universe is small, so that rules often meet.
var (
	namespaces   = []string{"shop", "monitoring", "batch"}
	topologyKeys = []string{v1.LabelHostname, v1.LabelHostname, zoneKey, zoneKey, "rack"}
	podLabels    = []labelValues{{"app", []string{"web", "db", "cache"}}, {"tier", []string{"front", "back"}}, {"rev", []string{"1", "2"}}}
	nodeLabels   = []labelValues{{"pool", []string{"infra", "app", "spot"}}, {"disk", []string{"ssd", "hdd"}}}
	nsLabels     = []labelValues{{"team", []string{"a", "b"}}}
	dedicated    = v1.Taint{Key: "dedicated", Effect: v1.TaintEffectNoSchedule}
)

const controlPlane = "node-role.kubernetes.io/control-plane"

// A disk is a claim in each namespace, and a volume that admits some zones, or without any, every node.
type disk struct {
	name  string
	zones []string
}

var disks = []disk{{"in-a", []string{"a"}}, {"in-b", []string{"b"}}, {"shared", nil}}

type labelValues struct {
	key    string
	values []string
}

type random struct {
	*rand.Rand
	made int
	// sharesHostnames gives some nodes the same hostname label.
	sharesHostnames bool
}

func pick[T any](r *random, from ...T) T {
	return from[r.IntN(len(from))]
}

func (r *random) chance(percent int) bool {
	return r.IntN(100) < percent
}

func (r *random) some(values []string) []string {
	i := r.IntN(len(values))
	return values[i:min(len(values), i+1+r.IntN(2))]
}

func (r *random) labels(from []labelValues, percent int) map[string]string {
	labels := map[string]string{}
	for _, l := range from {
		if r.chance(percent) {
			labels[l.key] = pick(r, l.values...)
		}
	}
	return labels
}

func (r *random) name(kind string) string {
	r.made++
	return fmt.Sprintf("%s-%d", kind, r.made)
}

func (r *random) policy() *v1alpha1.PlacementPolicy {
	var spec v1alpha1.PlacementPolicySpec
	if r.chance(30) {
		spec.Exempt = []v1alpha1.PodRule{r.podRule()}
	}
	if r.chance(25) {
		spec.ExemptNodes = []v1alpha1.NodeRule{{Label: "rack", Values: []v1alpha1.LabelValue{"1", "2"}}}
	}
	modes := []v1alpha1.SpreadMode{v1alpha1.SpreadNone, v1alpha1.SpreadPreferred, v1alpha1.SpreadRequired}
	count := 1 + r.IntN(4)
	for i := range count {
		group := v1alpha1.Group{Name: groupName(i), Spread: &v1alpha1.Spread{Nodes: pick(r, modes...), Zones: pick(r, modes...)}}
		if group.Spread.Zones == v1alpha1.SpreadRequired && r.chance(40) {
			group.Spread.MinZones = new(1 + r.Int32N(4))
		}
		if r.chance(30) {
			group.Spread.IgnoreLabels = []v1alpha1.LabelKey{"rev"}
		}
		for r.chance(25) {
			override := v1alpha1.SpreadOverride{Pods: r.podRule(), Nodes: pick(r, modes...), Zones: pick(r, modes...)}
			if override.Zones == v1alpha1.SpreadRequired && r.chance(40) {
				override.MinZones = new(1 + r.Int32N(4))
			}
			group.Spread.Overrides = append(group.Spread.Overrides, override)
		}
		group.PinnedPods = pick(r, "", v1alpha1.PinnedInGroup, v1alpha1.PinnedAnywhere)
		for range min(count-1-i, 1+r.IntN(2)) {
			group.Nodes, group.Pods = append(group.Nodes, r.nodeRule()), append(group.Pods, r.podRule())
		}
		if others := slices.DeleteFunc(r.Perm(count), func(j int) bool { return j == i }); len(others) > 0 && r.chance(50) {
			group.Overflow = &v1alpha1.Overflow{}
			for _, j := range others[:1+r.IntN(len(others))] {
				group.Overflow.To = append(group.Overflow.To, groupName(j))
			}
		}
		spec.Groups = append(spec.Groups, group)
	}
	return &v1alpha1.PlacementPolicy{Spec: spec}
}

func groupName(i int) v1alpha1.GroupName {
	return v1alpha1.GroupName(fmt.Sprint("group-", i))
}

func (r *random) nodeRule() v1alpha1.NodeRule {
	l := pick(r, nodeLabels...)
	rule := v1alpha1.NodeRule{Label: v1alpha1.LabelKey(l.key)}
	if r.chance(85) {
		rule.Values = []v1alpha1.LabelValue{v1alpha1.LabelValue(pick(r, l.values...))}
	}
	return rule
}

func (r *random) podRule() v1alpha1.PodRule {
	one := func(l labelValues) *v1alpha1.LabelSelector {
		return &v1alpha1.LabelSelector{MatchLabels: map[string]v1alpha1.LabelValue{l.key: v1alpha1.LabelValue(pick(r, l.values...))}}
	}
	return pick(r,
		v1alpha1.PodRule{Namespaces: []v1alpha1.NamespaceName{v1alpha1.NamespaceName(pick(r, namespaces...))}},
		v1alpha1.PodRule{NamespaceSelector: one(nsLabels[0])},
		v1alpha1.PodRule{PodSelector: one(pick(r, podLabels...))})
}

func (r *random) node(name string) *v1.Node {
	node := st.MakeNode().Name(name).Capacity(map[v1.ResourceName]string{v1.ResourcePods: pick(r, "4", "20", "20")}).Obj()
	node.Labels = r.labels(slices.Concat(nodeLabels, []labelValues{
		{zoneKey, []string{"a", "b", "c"}}, {"rack", []string{"1", "2", "3", "4", "5", "6", "7", "8"}},
		{v1.LabelHostname, []string{name}},
	}), 90)
	if r.sharesHostnames && r.chance(15) {
		node.Labels[v1.LabelHostname] = "shared"
	}
	node.Labels["name"] = name
	if r.chance(15) {
		node.Labels[controlPlane] = ""
	}
	if r.chance(20) {
		node.Spec.Taints = []v1.Taint{dedicated}
	}
	return node
}

func (r *random) selector(from []labelValues) *metav1.LabelSelector {
	if r.chance(6) {
		return pick(r, nil, &metav1.LabelSelector{})
	}
	selector := &metav1.LabelSelector{}
	for range 1 + r.IntN(2) {
		l := pick(r, from...)
		if r.chance(55) {
			selector = metav1.CloneSelectorAndAddLabel(selector, l.key, pick(r, l.values...))
			continue
		}
		selector.MatchExpressions = append(selector.MatchExpressions, pick(r,
			metav1.LabelSelectorRequirement{Key: l.key, Operator: metav1.LabelSelectorOpIn, Values: r.some(l.values)},
			metav1.LabelSelectorRequirement{Key: l.key, Operator: metav1.LabelSelectorOpNotIn, Values: r.some(l.values)},
			metav1.LabelSelectorRequirement{Key: l.key, Operator: metav1.LabelSelectorOpExists},
			metav1.LabelSelectorRequirement{Key: l.key, Operator: metav1.LabelSelectorOpDoesNotExist}))
	}
	return selector
}

func (r *random) terms(requiredPercent int) (required []v1.PodAffinityTerm, preferred []v1.WeightedPodAffinityTerm) {
	term := func() v1.PodAffinityTerm {
		term := v1.PodAffinityTerm{TopologyKey: pick(r, topologyKeys...), LabelSelector: r.selector(podLabels)}
		if r.chance(25) {
			term.Namespaces = r.some(namespaces)
		}
		if r.chance(20) {
			term.NamespaceSelector = r.selector(nsLabels)
		}
		return term
	}
	for r.chance(requiredPercent) {
		required = append(required, term())
	}
	for r.chance(20) {
		preferred = append(preferred, v1.WeightedPodAffinityTerm{Weight: 1 + r.Int32N(100), PodAffinityTerm: term()})
	}
	return required, preferred
}

func (r *random) constraint() v1.TopologySpreadConstraint {
	inclusion := func() *v1.NodeInclusionPolicy {
		return pick(r, nil, new(v1.NodeInclusionPolicyHonor), new(v1.NodeInclusionPolicyIgnore))
	}
	c := v1.TopologySpreadConstraint{
		TopologyKey: pick(r, topologyKeys...), MaxSkew: pick[int32](r, 1, 1, 2), LabelSelector: r.selector(podLabels),
		WhenUnsatisfiable: pick(r, v1.DoNotSchedule, v1.DoNotSchedule, v1.ScheduleAnyway), NodeAffinityPolicy: inclusion(), NodeTaintsPolicy: inclusion(),
	}
	if c.WhenUnsatisfiable == v1.DoNotSchedule && r.chance(30) {
		c.MinDomains = new(1 + r.Int32N(6))
	}
	if r.chance(20) {
		c.MatchLabelKeys = []string{"rev"}
	}
	return c
}

func (r *random) pod() *v1.Pod {
	name := r.name("pod")
	pod := st.MakePod().Namespace(pick(r, "shop", pick(r, namespaces...))).Name(name).UID(name).Labels(r.labels(podLabels, 75)).Priority(r.Int32N(3)).Obj()
	if r.chance(85) {
		pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: pick(r, "ReplicaSet", "ReplicaSet", "ReplicaSet", "Job", "DaemonSet"), Name: "web", Controller: new(true)}}
	}
	if r.chance(50) {
		pod.Spec.Tolerations = []v1.Toleration{{Key: dedicated.Key, Operator: v1.TolerationOpExists}}
	}
	if r.chance(15) {
		pod.Spec.NodeSelector = r.labels(nodeLabels, 50)
	}
	if r.chance(8) {
		pod.Spec.NodeSelector = pick(r, map[string]string{controlPlane: ""}, map[string]string{v1.LabelHostname: "shared"})
	}
	if r.chance(10) {
		metav1.SetMetaDataLabel(&pod.ObjectMeta, "pod", name)
	}
	if r.chance(20) {
		claim := &v1.PersistentVolumeClaimVolumeSource{ClaimName: pick(r, disks...).name}
		pod.Spec.Volumes = []v1.Volume{{Name: "data", VolumeSource: v1.VolumeSource{PersistentVolumeClaim: claim}}}
	}
	affinity := &v1.Affinity{PodAffinity: &v1.PodAffinity{}, PodAntiAffinity: &v1.PodAntiAffinity{}}
	affinity.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution, affinity.PodAffinity.PreferredDuringSchedulingIgnoredDuringExecution = r.terms(10)
	affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution, affinity.PodAntiAffinity.PreferredDuringSchedulingIgnoredDuringExecution = r.terms(15)
	if r.chance(20) {
		var terms []v1.NodeSelectorTerm
		for range 1 + r.IntN(2) {
			l := pick(r, nodeLabels...)
			terms = append(terms, v1.NodeSelectorTerm{MatchExpressions: []v1.NodeSelectorRequirement{
				{Key: l.key, Operator: pick(r, v1.NodeSelectorOpIn, v1.NodeSelectorOpNotIn), Values: r.some(l.values)}}})
		}
		affinity.NodeAffinity = &v1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: &v1.NodeSelector{NodeSelectorTerms: terms}}
	}
	if r.chance(80) {
		pod.Spec.Affinity = affinity
	}
	for r.chance(35) {
		pod.Spec.TopologySpreadConstraints = append(pod.Spec.TopologySpreadConstraints, r.constraint())
	}
	return pod
}
