package policy

import (
	"slices"

	v1 "k8s.io/api/core/v1"
)

// nodeTerms selects the nodes that match one of the group's rules, and no exempt rule or earlier group's.
func (p *Policy) nodeTerms(group *Group, earlier []*Group) []v1.NodeSelectorTerm {
	var notEarlier []v1.NodeSelectorRequirement
	for _, rule := range p.nodeRules(earlier) {
		notEarlier = union(notEarlier, rule.requirement(v1.NodeSelectorOpNotIn, v1.NodeSelectorOpDoesNotExist))
	}
	if len(group.NodeRules) == 0 && len(notEarlier) > 0 {
		return []v1.NodeSelectorTerm{{MatchExpressions: notEarlier}}
	}
	var terms []v1.NodeSelectorTerm
	for _, rule := range group.NodeRules {
		mine := rule.requirement(v1.NodeSelectorOpIn, v1.NodeSelectorOpExists)
		terms = append(terms, v1.NodeSelectorTerm{MatchExpressions: append([]v1.NodeSelectorRequirement{mine}, notEarlier...)})
	}
	return terms
}

// nodeRules returns the exempt rules, and then those of the groups.
func (p *Policy) nodeRules(groups []*Group) []NodeRule {
	rules := slices.Clone(p.exemptNodes)
	for _, group := range groups {
		rules = append(rules, group.NodeRules...)
	}
	return rules
}

func (r *NodeRule) requirement(withValues, without v1.NodeSelectorOperator) v1.NodeSelectorRequirement {
	if len(r.Values) == 0 {
		return v1.NodeSelectorRequirement{Key: r.Label, Operator: without}
	}
	return v1.NodeSelectorRequirement{Key: r.Label, Operator: withValues, Values: r.Values}
}

// termsOf selects the nodes of the groups, in their order.
func termsOf(groups []*Group) []v1.NodeSelectorTerm {
	var terms []v1.NodeSelectorTerm
	for _, group := range groups {
		terms = append(terms, group.terms...)
	}
	return terms
}

// A requirement can have 1.4 kB, and a pod must fit in etcd's 1.5 MiB. So past these counts of node rules, the terms of
// overflow groups, and then of home too, no longer leave out the nodes of other open groups.
const (
	manyNodeRules = 48
	mostNodeRules = 56
)

// stampTerms selects the same nodes as termsOf, in at most 1,056 requirements.
func (p *Policy) stampTerms(open []*Group) []v1.NodeSelectorTerm {
	rules := len(p.nodeRules(p.groups))
	var terms []v1.NodeSelectorTerm
	for i, group := range open {
		if rules <= manyNodeRules || i == 0 && rules <= mostNodeRules {
			terms = append(terms, group.terms...)
			continue
		}
		earlier := slices.Clone(p.groups[:slices.Index(p.groups, group)])
		closed := slices.DeleteFunc(earlier, func(other *Group) bool { return slices.Contains(open, other) })
		terms = append(terms, p.nodeTerms(group, closed)...)
	}
	return terms
}

func requiredTerms(pod *v1.Pod) []v1.NodeSelectorTerm {
	if a := pod.Spec.Affinity; a != nil && a.NodeAffinity != nil && a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution != nil {
		return a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms
	}
	return nil
}

// confine narrows the pod's required node affinity to the nodes that the wanted terms select. Terms are alternatives,
// so each of the pod's is combined with each of those. Confining twice changes nothing.
func confine(affinity *v1.Affinity, wanted []v1.NodeSelectorTerm) {
	if len(wanted) == 0 {
		return // a lone catch-all has every node
	}
	if affinity.NodeAffinity == nil {
		affinity.NodeAffinity = &v1.NodeAffinity{}
	}

	var terms, loose []v1.NodeSelectorTerm
	if own := affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution; own == nil {
		loose = []v1.NodeSelectorTerm{{}}
	} else {
		for _, term := range own.NodeSelectorTerms {
			if confined(term, wanted) {
				terms = append(terms, term)
			} else {
				loose = append(loose, term)
			}
		}
	}
	for _, ours := range wanted {
		for _, term := range loose {
			term.MatchExpressions = union(term.MatchExpressions, ours.DeepCopy().MatchExpressions...)
			if !slices.ContainsFunc(terms, func(t v1.NodeSelectorTerm) bool { return sameTerm(t, term) }) {
				terms = append(terms, term)
			}
		}
	}
	affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution = &v1.NodeSelector{NodeSelectorTerms: terms}
}

// confined reports whether the term already says all that one of the wanted terms says.
// An empty term matches no node, and adding to it would make it match some.
func confined(term v1.NodeSelectorTerm, wanted []v1.NodeSelectorTerm) bool {
	if len(term.MatchExpressions) == 0 && len(term.MatchFields) == 0 {
		return true
	}
	return slices.ContainsFunc(wanted, func(ours v1.NodeSelectorTerm) bool { return saysAll(term, ours) })
}

// lacksAny reports whether there are terms, and none says all that one of the wanted terms says.
func lacksAny(terms, wanted []v1.NodeSelectorTerm) bool {
	return len(terms) > 0 && slices.ContainsFunc(wanted, func(ours v1.NodeSelectorTerm) bool {
		return !slices.ContainsFunc(terms, func(term v1.NodeSelectorTerm) bool { return saysAll(term, ours) })
	})
}

func saysAll(term, ours v1.NodeSelectorTerm) bool {
	return len(union(term.MatchExpressions, ours.MatchExpressions...)) == len(term.MatchExpressions)
}

func union(have []v1.NodeSelectorRequirement, more ...v1.NodeSelectorRequirement) []v1.NodeSelectorRequirement {
	have = slices.Clip(have)
	for _, r := range more {
		if !slices.ContainsFunc(have, func(h v1.NodeSelectorRequirement) bool { return sameRequirement(h, r) }) {
			have = append(have, r)
		}
	}
	return have
}

func sameTerm(a, b v1.NodeSelectorTerm) bool {
	return slices.EqualFunc(a.MatchExpressions, b.MatchExpressions, sameRequirement) &&
		slices.EqualFunc(a.MatchFields, b.MatchFields, sameRequirement)
}

func sameRequirement(a, b v1.NodeSelectorRequirement) bool {
	return a.Key == b.Key && a.Operator == b.Operator && slices.Equal(a.Values, b.Values)
}
