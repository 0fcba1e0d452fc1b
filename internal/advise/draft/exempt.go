package draft

import (
	"maps"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"

	"github.com/bulkhead-scheduler/bulkhead/internal/cluster/taints"
	"github.com/bulkhead-scheduler/bulkhead/internal/seq"
	"github.com/bulkhead-scheduler/bulkhead/pkg/policy"
)

// systemRules select the nodes of a control plane, under each name in use, and virtual nodes.
var systemRules = []policy.NodeRule{
	{Label: rolePrefix + "control-plane"}, {Label: rolePrefix + "master"}, {Label: rolePrefix + "controlplane"}, {Label: rolePrefix + "etcd"},
	{Label: "type", Values: []string{"virtual-kubelet"}},
}

// exemptNodes returns rules for the nodes that run no workloads. A node that the infra rule selects is never among them.
func exemptNodes(all []*v1.Node, infra *policy.NodeRule) []policy.NodeRule {
	isWorker := func(node *v1.Node) bool {
		// A control plane without a taint is also a worker.
		return infra != nil && infra.Matches(node) || isLabelledInfra(node) || len(taints.Lasting(node, nil)) == 0 && !hasOnlyEtcdRole(node)
	}
	var rules []policy.NodeRule
	for i, rule := range systemRules {
		nodes := seq.Filter(all, rule.Matches)
		// The first rule is written in any case, since it is the usual one.
		if !slices.ContainsFunc(nodes, isWorker) && (len(nodes) > 0 || i == 0) {
			rules = append(rules, rule)
		}
	}
	// Where workers have the same role, only their names tell the other nodes apart.
	byName := policy.NodeRule{Label: v1.LabelHostname}
	for _, node := range all {
		isSystem := hasOnlyEtcdRole(node) || slices.ContainsFunc(node.Spec.Taints, taints.IsSystem)
		if name := node.Labels[v1.LabelHostname]; name != "" && isSystem && !isWorker(node) && matchesAny(systemRules, node) && !matchesAny(rules, node) {
			byName.Values = append(byName.Values, name)
		}
	}
	if len(byName.Values) > 0 {
		rules = append(rules, byName)
	}
	return rules
}

// isLabelledInfra is stricter than infraWord, since a control plane's own pool may be called system or management.
func isLabelledInfra(node *v1.Node) bool {
	for key, value := range node.Labels {
		if role, isRole := strings.CutPrefix(key, rolePrefix); isRole && infraWord(role) != "" || strings.HasPrefix(infraWord(value), "infra") && slices.Contains(poolLabels, key) {
			return true
		}
	}
	return false
}

func isSystemRole(key string) bool {
	return slices.ContainsFunc(systemRules, func(rule policy.NodeRule) bool { return rule.Label == key && len(rule.Values) == 0 })
}

func hasOnlyEtcdRole(node *v1.Node) bool {
	roles := seq.Filter(slices.Collect(maps.Keys(node.Labels)), func(key string) bool { return strings.HasPrefix(key, rolePrefix) })
	return slices.Equal(roles, []string{rolePrefix + "etcd"})
}

func matchesAny(rules []policy.NodeRule, node *v1.Node) bool {
	return slices.ContainsFunc(rules, func(rule policy.NodeRule) bool { return rule.Matches(node) })
}
