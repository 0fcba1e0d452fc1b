package audit

import (
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"

	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster/taints"
	"github.com/bulkhead-scheduler/bulkhead/internal/node/agentwait"
	"github.com/bulkhead-scheduler/bulkhead/internal/seq"
	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
	"github.com/bulkhead-scheduler/bulkhead/pkg/policy"
)

// MissingPolicy is a cluster without a PlacementPolicy.
type MissingPolicy struct{ fact }

// NoStamping is a cluster in which namespaces have the admission label, and nothing stamps their pods.
type NoStamping struct{ fact }

// IdleAgentRule is a rule of waitForAgents that names no DaemonSet.
type IdleAgentRule struct {
	fact
	Rule *policy.PodRule
}

// IdleRule is a *policy.NodeRule or *policy.PodRule that gives its group nothing.
type IdleRule struct {
	fact
	Rule fmt.Stringer
	// Shadowed says that it does match, but only what an earlier rule takes.
	Shadowed bool
	// IsWithinGroup marks the rule of a split or of a spread override, which chooses among its group's pods.
	IsWithinGroup bool
}

// OpenNodes are dedicated, but have no taint.
type OpenNodes struct {
	fact
	// Taint would do. The group tolerates it already, or else would have to.
	Taint     v1.Taint
	Tolerated bool
}

// UnzonedNodes lack the zone label in a group that requires zones.
type UnzonedNodes struct{ fact }

// TooFewZones is a group that has fewer than its minZones.
type TooFewZones struct {
	fact
	Zones    []string
	MinZones int
}

func (a *auditor) policy() {
	p := a.snapshot.Policy
	if p == nil {
		a.add(Finding{Check: NoPolicy, Fact: MissingPolicy{}})
		return
	}
	a.podRules(nil, p.Exempt())
	for _, rule := range p.AwaitedAgents() {
		names := func(ds *appsv1.DaemonSet) bool {
			return rule.Matches(agentwait.PodOf(ds), a.snapshot.NamespaceLabels(ds.Namespace))
		}
		if !slices.ContainsFunc(a.snapshot.DaemonSets, names) {
			a.add(Finding{Check: UnusedRule, Rule: rule.Path, Fact: IdleAgentRule{Rule: &rule}})
		}
	}
	for _, group := range p.Groups() {
		a.nodeRules(group)
		a.podRules(group, group.PodRules)
		a.rulesWithin(group, group.OverrideRules)
		a.rulesWithin(group, splitPodRules(group))
		a.untainted(group)
	}
}

func (a *auditor) stamping() {
	if a.snapshot.Policy != nil && a.snapshot.LacksStamping() {
		a.add(Finding{Check: Admission, Fact: NoStamping{}})
	}
}

func (a *auditor) nodeRules(group *policy.Group) {
	for _, rule := range group.NodeRules {
		if !slices.ContainsFunc(a.snapshot.NodesOf(group), rule.Matches) {
			a.add(Finding{Check: UnusedRule, Group: group, Rule: rule.Path, Fact: IdleRule{Rule: &rule, Shadowed: slices.ContainsFunc(a.snapshot.Nodes, rule.Matches)}})
		}
	}
}

func (a *auditor) podRules(group *policy.Group, rules []policy.PodRule) {
	s := a.snapshot
	for _, rule := range rules {
		matches := func(pod *v1.Pod) bool {
			return rule.Matches(pod, s.NamespaceLabels(pod.Namespace)) && !policy.IsAgent(pod)
		}
		decides := func(pod *v1.Pod) bool {
			if !matches(pod) {
				return false
			}
			matched, _ := s.Policy.Match(pod, s.NamespaceLabels(pod.Namespace))
			return matched == group
		}
		if !slices.ContainsFunc(s.Pods, decides) {
			a.add(Finding{Check: UnusedRule, Group: group, Rule: rule.Path, Fact: IdleRule{Rule: &rule, Shadowed: slices.ContainsFunc(s.Pods, matches)}})
		}
	}
}

// splitPodRules returns the pod rule of each of the group's splits that has one.
func splitPodRules(group *policy.Group) []policy.PodRule {
	var rules []policy.PodRule
	for _, split := range group.Splits {
		if split.Pods != nil {
			rules = append(rules, *split.Pods)
		}
	}
	return rules
}

// rulesWithin checks a list of rules of which each of the group's pods takes the first that matches.
func (a *auditor) rulesWithin(group *policy.Group, rules []policy.PodRule) {
	s := a.snapshot
	for i, rule := range rules {
		matched := seq.Filter(s.Pods, func(pod *v1.Pod) bool {
			return rule.Matches(pod, s.NamespaceLabels(pod.Namespace)) && !policy.IsAgent(pod)
		})
		decides := func(pod *v1.Pod) bool {
			isTaken := slices.ContainsFunc(rules[:i], func(earlier policy.PodRule) bool { return earlier.Matches(pod, s.NamespaceLabels(pod.Namespace)) })
			return s.Home(pod) == group && !isTaken
		}
		if !slices.ContainsFunc(matched, decides) {
			a.add(Finding{Check: UnusedRule, Group: group, Rule: rule.Path, Fact: IdleRule{Rule: &rule, Shadowed: len(matched) > 0, IsWithinGroup: true}})
		}
	}
}

func (a *auditor) untainted(group *policy.Group) {
	open := seq.Filter(a.snapshot.NodesOf(group), func(node *v1.Node) bool { return len(taints.Lasting(node, nil)) == 0 })
	if len(group.NodeRules) == 0 || len(open) == 0 {
		return
	}
	found := OpenNodes{Taint: v1.Taint{Key: "dedicated", Value: group.Name, Effect: v1.TaintEffectNoSchedule}}
	if i := slices.IndexFunc(group.Tolerations, taints.IsForReservedNode); i >= 0 {
		found = OpenNodes{Taint: taints.ToleratedBy(group.Tolerations[i]), Tolerated: true}
	}
	a.add(Finding{Check: Untainted, Group: group, Nodes: namesOf(open), Fact: found})
}

// zones finds the groups whose nodes cannot give the zone spread that they require.
func (a *auditor) zones() {
	for _, group := range a.snapshot.Policy.Groups() {
		spreads := append([]v1alpha1.SpreadOverride{{Zones: group.Spread.Zones, MinZones: group.Spread.MinZones}}, group.Spread.Overrides...)
		required, minZones := false, 0
		for _, spread := range spreads {
			required = required || spread.Zones == v1alpha1.SpreadRequired
			if spread.MinZones != nil {
				minZones = max(minZones, int(*spread.MinZones))
			}
		}
		nodes := a.snapshot.NodesOf(group)
		if unzoned := seq.Filter(nodes, func(node *v1.Node) bool { return cluster.Zone(node) == "" }); required && len(unzoned) > 0 {
			a.add(Finding{Check: Zones, Group: group, Nodes: namesOf(unzoned), Fact: UnzonedNodes{}})
		}
		if zones := cluster.Zones(nodes); len(zones) > 0 && len(zones) < minZones {
			a.add(Finding{Check: Zones, Group: group, Fact: TooFewZones{Zones: zones, MinZones: minZones}})
		}
	}
}
