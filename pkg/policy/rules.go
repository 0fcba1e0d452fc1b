package policy

import (
	"slices"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
)

// Rules returns a copy of the pod with its group's node affinity and spread as ordinary fields.
// Overflow, zonal volumes and room for agents aside, Bulkhead accepts exactly the nodes for a pod that the stock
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
		pod.Spec.TopologySpreadConstraints = append(pod.Spec.TopologySpreadConstraints, zoneConstraint(g.SpreadOf(pod, namespace), g.PeerLabels(pod)))
	}
	if softest == v1alpha1.SpreadPreferred && metav1.HasAnnotation(pod.ObjectMeta, v1alpha1.ShareAnnotation) && hardness[g.SpreadOf(pod, namespace).Zones] > 0 {
		pod.Spec.TopologySpreadConstraints = append(pod.Spec.TopologySpreadConstraints, zonesAcrossShares(g.PeerLabels(pod)))
	}
	if *affinity != (v1.Affinity{}) {
		pod.Spec.Affinity = affinity
	}
}
