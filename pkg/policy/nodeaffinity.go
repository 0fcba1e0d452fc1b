package policy

import (
	"slices"

	v1 "k8s.io/api/core/v1"
)

// nodeTerms selects the nodes that match one of the group's rules and none of an earlier group's.
func nodeTerms(group *Group, earlier []*Group) []v1.NodeSelectorTerm {
	var notEarlier []v1.NodeSelectorRequirement
	for _, other := range earlier {
		for _, rule := range other.NodeRules {
			notEarlier = union(notEarlier, rule.requirement(v1.NodeSelectorOpNotIn, v1.NodeSelectorOpDoesNotExist))
		}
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

// manyNodeRules is the most with which termsOf is sure to fit in etcd's 1.5 MiB: 928 requirements of 1.4 kB each.
const manyNodeRules = 48

// stampTerms selects the same nodes as termsOf. Beyond manyNodeRules it is shorter, at most 992 requirements, because
// an overflow group's terms no longer leave out the nodes of other open groups.
func (p *Policy) stampTerms(open []*Group) []v1.NodeSelectorTerm {
	rules := 0
	for _, group := range p.groups {
		rules += len(group.NodeRules)
	}
	if rules <= manyNodeRules {
		return termsOf(open)
	}
	terms := termsOf(open[:1])
	for _, group := range open[1:] {
		earlier := slices.Clone(p.groups[:slices.Index(p.groups, group)])
		closed := slices.DeleteFunc(earlier, func(other *Group) bool { return slices.Contains(open, other) })
		terms = append(terms, nodeTerms(group, closed)...)
	}
	return terms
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

// lacksAny reports whether there is required node affinity in which no term says all that one of the wanted terms says.
func lacksAny(affinity *v1.Affinity, wanted []v1.NodeSelectorTerm) bool {
	if affinity == nil || affinity.NodeAffinity == nil || affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution == nil {
		return false
	}
	terms := affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms
	return slices.ContainsFunc(wanted, func(ours v1.NodeSelectorTerm) bool {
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
