package policy

import (
	"slices"

	v1 "k8s.io/api/core/v1"
)

// IsPinned reports whether the pod's nodeSelector, or each of its required terms, names one node or asks for the control
// plane. A pod that was created with nodeName is pinned too, but only a new pod shows that: binding sets the same field.
func IsPinned(pod *v1.Pod) bool {
	for key, value := range pod.Spec.NodeSelector {
		if pins(v1.NodeSelectorRequirement{Key: key, Operator: v1.NodeSelectorOpIn, Values: []string{value}}) {
			return true
		}
	}
	terms := requiredTerms(pod)
	return len(terms) > 0 && !slices.ContainsFunc(terms, func(term v1.NodeSelectorTerm) bool { return !isPinning(pod, term) })
}

// isPinning passes over what the pod's stamp has added, or a group of control-plane nodes would pin its own pods.
func isPinning(pod *v1.Pod, term v1.NodeSelectorTerm) bool {
	namesNode := func(r v1.NodeSelectorRequirement) bool { return r.Operator == v1.NodeSelectorOpIn } // the only field is metadata.name
	return slices.ContainsFunc(term.MatchFields, namesNode) || slices.ContainsFunc(term.MatchExpressions, func(r v1.NodeSelectorRequirement) bool {
		return pins(r) && !recordOf(pod).Has(requirementEntry(r))
	})
}

func pins(r v1.NodeSelectorRequirement) bool {
	in := r.Operator == v1.NodeSelectorOpIn
	switch r.Key {
	case v1.LabelHostname:
		return in && len(r.Values) == 1
	case "node-role.kubernetes.io/control-plane", "node-role.kubernetes.io/master":
		return in || r.Operator == v1.NodeSelectorOpExists
	case "kubernetes.io/role":
		return in && !slices.ContainsFunc(r.Values, func(role string) bool { return role != "control-plane" && role != "master" })
	}
	return false
}
