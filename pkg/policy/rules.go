package policy

import (
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
)

// Rules returns a copy of the pod with its group's node affinity and spread as ordinary fields.
// Overflow and room for agents aside, Bulkhead accepts exactly the nodes for a pod that the stock
// plugins accept for Rules(pod).
func (p *Policy) Rules(pod *v1.Pod, namespace labels.Set) *v1.Pod {
	pod = pod.DeepCopy()
	if home := p.PodGroup(pod, namespace); home != nil {
		home.write(pod, namespace, home.terms, v1alpha1.SpreadPreferred)
	}
	return pod
}

// OpenRules is Rules for a pod of this group to which the given groups are open. The result shares
// memory with the pod, and must not be modified.
func (g *Group) OpenRules(pod *v1.Pod, namespace labels.Set, open []*Group) *v1.Pod {
	shallow := *pod
	shallow.Spec.Affinity = pod.Spec.Affinity.DeepCopy()
	shallow.Spec.TopologySpreadConstraints = slices.Clip(pod.Spec.TopologySpreadConstraints)
	g.write(&shallow, namespace, termsOf(open), v1alpha1.SpreadPreferred)
	return &shallow
}

// Stamp returns a copy of the pod as admission stamps it: with its group's node affinity, tolerations
// and Required spread. Preferred spread is left out, since Karpenter buys nodes to satisfy preferences.
// Overflow groups follow home, and only for a pod that names Bulkhead: another scheduler would treat
// them as equal to home.
func (p *Policy) Stamp(pod *v1.Pod, namespace labels.Set) *v1.Pod {
	pod = pod.DeepCopy()
	home := p.PodGroup(pod, namespace)
	if home == nil {
		return pod
	}
	open := home.stampedGroups(pod)
	home.write(pod, namespace, p.stampTerms(open), v1alpha1.SpreadRequired)
	for _, group := range open {
		for _, toleration := range group.Tolerations {
			if !slices.ContainsFunc(pod.Spec.Tolerations, func(own v1.Toleration) bool { return sameToleration(own, toleration) }) {
				pod.Spec.Tolerations = append(pod.Spec.Tolerations, *toleration.DeepCopy())
			}
		}
	}
	metav1.SetMetaDataAnnotation(&pod.ObjectMeta, v1alpha1.StampAnnotation, home.Name)
	return pod
}

func (g *Group) stampedGroups(pod *v1.Pod) []*Group {
	if pod.Spec.SchedulerName == v1alpha1.SchedulerName {
		return g.Reach()
	}
	return g.Open(0)
}

// HasOldStamp reports whether the pod carries a stamp that this policy would not give it.
func (p *Policy) HasOldStamp(pod *v1.Pod, namespace labels.Set) bool {
	if !metav1.HasAnnotation(pod.ObjectMeta, v1alpha1.StampAnnotation) {
		return false
	}
	return p.PodGroup(pod, namespace) == nil || !equality.Semantic.DeepEqual(p.Stamp(pod, namespace).Spec, pod.Spec)
}

// HasNarrowStamp reports whether the pod is stamped, yet lacks one of the alternatives that this policy gives. Either
// the policy has gained an overflow group or node rule since, or the pod's own node affinity names its group's nodes;
// the pod does not show which, and so HasOldStamp is false.
func (p *Policy) HasNarrowStamp(pod *v1.Pod, namespace labels.Set) bool {
	home := p.PodGroup(pod, namespace)
	if home == nil || !metav1.HasAnnotation(pod.ObjectMeta, v1alpha1.StampAnnotation) {
		return false
	}
	return lacksAny(pod.Spec.Affinity, p.stampTerms(home.stampedGroups(pod)))
}

// write adds the terms to the pod's node affinity, and this group's spread where it is at least as hard as softest.
func (g *Group) write(pod *v1.Pod, namespace labels.Set, terms []v1.NodeSelectorTerm, softest v1alpha1.SpreadMode) {
	nodes, zones := g.Adds(pod, namespace)
	affinity := pod.Spec.Affinity
	if affinity == nil {
		affinity = &v1.Affinity{}
	}
	confine(affinity, terms)
	if hardness[nodes] >= hardness[softest] {
		spreadOverNodes(affinity, nodes, g.PeerLabels(pod))
	}
	if hardness[zones] >= hardness[softest] {
		pod.Spec.TopologySpreadConstraints = append(pod.Spec.TopologySpreadConstraints, g.zoneConstraint(g.PeerLabels(pod)))
	}
	if *affinity != (v1.Affinity{}) {
		pod.Spec.Affinity = affinity
	}
}

// sameToleration ignores tolerationSeconds, so that the pod's own choice stands.
func sameToleration(a, b v1.Toleration) bool {
	return a.Key == b.Key && a.Value == b.Value && a.Effect == b.Effect &&
		(a.Operator == v1.TolerationOpExists) == (b.Operator == v1.TolerationOpExists)
}
