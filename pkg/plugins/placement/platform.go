package placement

import (
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	fwk "k8s.io/kube-scheduler/framework"

	"github.com/bulkhead-scheduler/bulkhead/pkg/policy"
)

// platformLabels are the operating system and the architecture, each with the older label that kubelets still set.
var platformLabels = [2]struct{ key, older string }{
	{v1.LabelOSStable, "beta.kubernetes.io/os"},
	{v1.LabelArchStable, "beta.kubernetes.io/arch"},
}

// platforms are alternatives, each a list of NotIn requirements, so that a node without the labels meets any.
// Without alternatives, every node is included.
type platforms [][]v1.NodeSelectorRequirement

// homePlatforms returns those of the home nodes, as far as the pod does not select its own. Its images are known
// to run there, and nowhere else.
func homePlatforms(pod *v1.Pod, p *Placement, nodes []fwk.NodeInfo) platforms {
	type platform [len(platformLabels)]string
	atHome := map[platform]bool{}
	for _, info := range nodes {
		labels := info.Node().Labels
		if of := (platform{labels[platformLabels[0].key], labels[platformLabels[1].key]}); !atHome[of] {
			atHome[of] = p.Policy.NodeGroup(info.Node()) == p.Home
		}
	}
	var allowed platforms
	for home, isHome := range atHome {
		if !isHome {
			continue
		}
		var requirements []v1.NodeSelectorRequirement
		for i, label := range platformLabels {
			others := sets.New[string]()
			for other := range atHome {
				others.Insert(other[i])
			}
			if others.Delete(home[i], "").Len() > 0 && home[i] != "" && !selectsOwn(pod, p.Policy, label.key, label.older) {
				requirements = append(requirements, v1.NodeSelectorRequirement{Key: label.key, Operator: v1.NodeSelectorOpNotIn, Values: sets.List(others)})
			}
		}
		if len(requirements) == 0 {
			return nil
		}
		allowed = append(allowed, requirements)
	}
	return allowed
}

// selectsOwn does not count what a stamp has copied from the policy's node rules.
func selectsOwn(pod *v1.Pod, p *policy.Policy, keys ...string) bool {
	if slices.ContainsFunc(keys, func(key string) bool { return pod.Spec.NodeSelector[key] != "" }) {
		return true
	}
	own := func(r v1.NodeSelectorRequirement) bool {
		return slices.Contains(keys, r.Key) && !slices.ContainsFunc(p.Groups(), func(group *policy.Group) bool {
			return slices.ContainsFunc(group.NodeRules, func(rule policy.NodeRule) bool { return rule.Label == r.Key && slices.Equal(rule.Values, r.Values) })
		})
	}
	required := requiredNodes(pod)
	return required != nil && !slices.ContainsFunc(required.NodeSelectorTerms, func(term v1.NodeSelectorTerm) bool {
		return !slices.ContainsFunc(term.MatchExpressions, own)
	})
}

func requiredNodes(pod *v1.Pod) *v1.NodeSelector {
	if affinity := pod.Spec.Affinity; affinity != nil && affinity.NodeAffinity != nil {
		return affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	}
	return nil
}

func (ps platforms) include(node *v1.Node) bool {
	excludes := func(r v1.NodeSelectorRequirement) bool { return slices.Contains(r.Values, node.Labels[r.Key]) }
	return len(ps) == 0 || slices.ContainsFunc(ps, func(p []v1.NodeSelectorRequirement) bool { return !slices.ContainsFunc(p, excludes) })
}

// confine narrows the node affinity of an overflowing pod's rules, so that spread counts no zone that it cannot use.
func (ps platforms) confine(rules *v1.Pod) {
	if len(ps) == 0 {
		return
	}
	required := requiredNodes(rules)
	var terms []v1.NodeSelectorTerm
	for _, term := range required.NodeSelectorTerms {
		for _, p := range ps {
			if len(term.MatchExpressions) > 0 { // the others are empty, and match no node
				terms = append(terms, v1.NodeSelectorTerm{MatchExpressions: slices.Concat(term.MatchExpressions, p), MatchFields: term.MatchFields})
			}
		}
	}
	required.NodeSelectorTerms = terms
}
