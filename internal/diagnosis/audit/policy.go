package audit

import (
	"cmp"
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/bulkhead-scheduler/bulkhead/internal/diagnosis/phrase"
	"github.com/bulkhead-scheduler/bulkhead/internal/diagnosis/taints"
	"github.com/bulkhead-scheduler/bulkhead/pkg/policy"
)

func (a *auditor) policy() {
	p := a.cluster.Policy
	if p == nil {
		a.add(Finding{
			Check:   NoPolicy,
			Problem: "there is no PlacementPolicy, so nothing is separated",
			Fix:     "write one, preview it with `kubectl bulkhead audit --policy FILE`, and apply it",
		})
		return
	}
	a.podRules(nil, p.Exempt())
	for _, group := range p.Groups() {
		a.nodeRules(group)
		a.podRules(group, group.PodRules)
		a.untainted(group)
	}
}

func (a *auditor) nodeRules(group *policy.Group) {
	for _, rule := range group.NodeRules {
		switch {
		case slices.ContainsFunc(a.cluster.NodesOf(group), rule.Matches):
		case slices.ContainsFunc(a.cluster.Nodes, rule.Matches):
			a.unused(group, rule.Path, rule.String()+" matches only nodes that an earlier group takes", "reorder the groups, or remove the rule")
		default:
			a.unused(group, rule.Path, rule.String()+" matches no node", "correct the label, add such a node, or remove the rule")
		}
	}
}

func (a *auditor) podRules(group *policy.Group, rules []policy.PodRule) {
	c := a.cluster
	for _, rule := range rules {
		matches := func(pod *v1.Pod) bool {
			return rule.Matches(pod, c.NamespaceLabels(pod.Namespace)) && !policy.IsAgent(pod)
		}
		switch {
		case slices.ContainsFunc(c.Pods, func(pod *v1.Pod) bool { return matches(pod) && c.Home(pod) == group }):
		case slices.ContainsFunc(c.Pods, matches):
			a.unused(group, rule.Path, rule.String()+" matches only pods that are exempt or in an earlier group", "reorder the groups, or remove the rule")
		default:
			a.unused(group, rule.Path, rule.String()+" matches no pod", "correct the rule, or remove it")
		}
	}
}

func (a *auditor) unused(group *policy.Group, path, problem, fix string) {
	finding := Finding{Check: UnusedRule, Rule: path, Problem: problem, Fix: fix}
	if group != nil {
		finding.Group = group.Name
	}
	a.add(finding)
}

func (a *auditor) untainted(group *policy.Group) {
	if len(group.NodeRules) == 0 {
		return
	}
	open := phrase.Names(filter(a.cluster.NodesOf(group), func(node *v1.Node) bool { return len(taints.Lasting(node, nil)) == 0 }))
	if len(open) == 0 {
		return
	}
	taint := v1.Taint{Key: "dedicated", Value: group.Name, Effect: v1.TaintEffectNoSchedule}
	_, toleration := taints.Tolerations([]v1.Taint{taint})
	first := "add " + toleration + " to the group's tolerations and have its pods stamped"
	if i := slices.IndexFunc(group.Tolerations, keepsOut); i >= 0 {
		t := group.Tolerations[i]
		taint = v1.Taint{Key: t.Key, Value: t.Value, Effect: cmp.Or(t.Effect, v1.TaintEffectNoSchedule)}
		first = "have the group's pods stamped"
	}
	a.add(Finding{
		Check: Untainted, Group: group.Name, Nodes: open,
		Problem: fmt.Sprintf("no taint keeps default-scheduler from putting other pods on %s", phrase.Some(open)),
		Fix:     fmt.Sprintf("%s, give DaemonSets the toleration, then taint the nodes and their pool with %s", first, taint.ToString()),
	})
}

// keepsOut reports whether the toleration is for a taint that would reserve a node.
func keepsOut(t v1.Toleration) bool {
	return t.Key != "" && t.Effect != v1.TaintEffectPreferNoSchedule && !taints.IsPassing(v1.Taint{Key: t.Key})
}
