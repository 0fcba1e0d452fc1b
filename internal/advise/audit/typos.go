package audit

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/bulkhead-scheduler/bulkhead/internal/advise/spelling"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster/taints"
	"github.com/bulkhead-scheduler/bulkhead/internal/drain/stopdelay"
	"github.com/bulkhead-scheduler/bulkhead/internal/move/rules"
	"github.com/bulkhead-scheduler/bulkhead/internal/seq"
	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
	"github.com/bulkhead-scheduler/bulkhead/pkg/policy"
)

// Noun is a kind of name that can be mistyped.
type Noun int

// The nouns.
const (
	NamespaceName Noun = iota
	NamespaceLabel
	NodeLabel
	PodLabel
	TaintName
	// OwnLabel is one of Bulkhead's own on a namespace.
	OwnLabel
	CheckName
	// OwnAnnotation is one of Bulkhead's annotations, with a value that it does not have.
	OwnAnnotation
	// StopDelay is the annotation for the stop delay, with a value that is no duration.
	StopDelay
)

// Mistyped is a name that nothing has, and the nearest that something does. Labels are KEY or KEY=VALUE.
type Mistyped struct {
	fact
	Noun        Noun
	Given, Near string
}

// KindNamespace is the kind of a finding's workload if it is about a namespace itself.
const KindNamespace = "Namespace"

func (a *auditor) typos() {
	p := a.snapshot.Policy
	a.nodeRuleTypos(nil, p.ExemptNodes())
	a.podRuleTypos(nil, p.Exempt())
	for i, group := range p.Groups() {
		a.nodeRuleTypos(group, group.NodeRules)
		a.podRuleTypos(group, slices.Concat(group.PodRules, group.OverrideRules, splitPodRules(group)))
		a.tolerationTypos(i, group)
	}
	for _, namespace := range a.snapshot.Namespaces {
		a.ownLabelTypos(namespace)
	}
	a.skipTypos()
	a.settingTypos()
	a.stopDelayTypos()
}

// suggest adds a finding if the name is not known, and one like it is.
func (a *auditor) suggest(about Finding, noun Noun, given string, known sets.Set[string]) {
	if near := spelling.Nearest(given, sets.List(known)); near != "" && !known.Has(given) {
		about.Check, about.Fact = Typo, Mistyped{Noun: noun, Given: given, Near: near}
		a.add(about)
	}
}

// labelTypos looks for the key, and if that is in use, for the values.
func labelTypos[T interface{ GetLabels() map[string]string }](a *auditor, about Finding, noun Noun, objects []T, key string, values []string) {
	keys, known := sets.New[string](), sets.New[string]()
	for _, object := range objects {
		for k, v := range object.GetLabels() {
			if keys.Insert(k); k == key {
				known.Insert(v)
			}
		}
	}
	a.suggest(about, noun, key, keys)
	for _, value := range values {
		// A value that the rule lists too is no correction: infra-1 and infra-2 may both be meant.
		if near := spelling.Nearest(value, sets.List(known.Difference(sets.New(values...)))); near != "" && !known.Has(value) {
			about.Check, about.Fact = Typo, Mistyped{Noun: noun, Given: key + "=" + value, Near: key + "=" + near}
			a.add(about)
		}
	}
}

func (a *auditor) nodeRuleTypos(group *policy.Group, rules []policy.NodeRule) {
	for _, rule := range rules {
		labelTypos(a, Finding{Group: group, Rule: rule.Path}, NodeLabel, a.snapshot.Nodes, rule.Label, rule.Values)
	}
}

func (a *auditor) podRuleTypos(group *policy.Group, rules []policy.PodRule) {
	s := a.snapshot
	existing := sets.New(namesOf(s.Namespaces)...)
	for _, rule := range rules {
		about := Finding{Group: group, Rule: rule.Path}
		for _, name := range sets.List(rule.Namespaces.Difference(existing)) {
			a.suggest(about, NamespaceName, name, existing.Difference(rule.Namespaces))
		}
		for _, r := range wanted(rule.NamespaceSelector) {
			labelTypos(a, about, NamespaceLabel, s.Namespaces, r.Key(), r.ValuesUnsorted())
		}
		for _, r := range wanted(rule.PodSelector) {
			if !slices.ContainsFunc(s.Pods, func(pod *v1.Pod) bool { return r.Matches(labels.Set(pod.Labels)) }) {
				labelTypos(a, about, PodLabel, s.Pods, r.Key(), r.ValuesUnsorted())
			}
		}
	}
}

// wanted returns the requirements that ask for a label.
func wanted(selector labels.Selector) []labels.Requirement {
	requirements, _ := selector.Requirements()
	return seq.Filter(requirements, func(r labels.Requirement) bool {
		return r.Operator() != selection.NotIn && r.Operator() != selection.DoesNotExist
	})
}

// tolerationTypos pairs a toleration that is for nothing with a taint that nothing is for.
func (a *auditor) tolerationTypos(index int, group *policy.Group) {
	var all, barring []v1.Taint
	for _, node := range a.snapshot.NodesOf(group) {
		all, barring = append(all, node.Spec.Taints...), append(barring, taints.Lasting(node, group.Tolerations)...)
	}
	for i, toleration := range group.Tolerations {
		if len(barring) == 0 || slices.ContainsFunc(all, func(t v1.Taint) bool { return taints.Tolerated(t, []v1.Toleration{toleration}) }) {
			continue
		}
		given := v1.Taint{Key: toleration.Key, Value: toleration.Value, Effect: toleration.Effect}
		near := slices.MinFunc(barring, func(x, y v1.Taint) int {
			return spelling.Distance(given.ToString(), x.ToString()) - spelling.Distance(given.ToString(), y.ToString())
		})
		if spelling.Nearest(given.Key, []string{near.Key}) != "" {
			a.add(Finding{
				Check: Typo, Group: group, Rule: fmt.Sprintf("spec.groups[%d].tolerations[%d]", index, i),
				Fact: Mistyped{Noun: TaintName, Given: strings.TrimSuffix(given.ToString(), ":"), Near: near.ToString()},
			})
		}
	}
}

var ownLabels = map[string][]string{
	v1alpha1.AdmissionLabel: {v1alpha1.AdmissionStamp, v1alpha1.AdmissionRoute},
	v1alpha1.EnforceLabel:   {"warn", "deny"},
	v1alpha1.DrainsLabel:    {v1alpha1.DrainsOff, v1alpha1.DrainsOn},
}

// switchWords are other ways to say on and off. By its spelling, "no" would be taken for "on".
var switchWords = map[string]string{
	"true": v1alpha1.DrainsOn, "yes": v1alpha1.DrainsOn, "enabled": v1alpha1.DrainsOn,
	"false": v1alpha1.DrainsOff, "no": v1alpha1.DrainsOff, "disabled": v1alpha1.DrainsOff,
}

func (a *auditor) ownLabelTypos(namespace *v1.Namespace) {
	for _, key := range sets.List(sets.KeySet(namespace.Labels)) {
		meant, value := spelling.Nearest(key, sets.List(sets.KeySet(ownLabels))), namespace.Labels[key]
		if meant == "" || key == meant && slices.Contains(ownLabels[key], value) {
			continue
		}
		near := slices.MinFunc(ownLabels[meant], func(x, y string) int { return spelling.Distance(value, x) - spelling.Distance(value, y) })
		if word := switchWords[strings.ToLower(value)]; slices.Contains(ownLabels[meant], word) {
			near = word
		}
		a.add(Finding{
			Check: Typo, Workload: cluster.Ref{Kind: KindNamespace, Namespace: namespace.Name, Name: namespace.Name},
			Fact: Mistyped{Noun: OwnLabel, Given: key + "=" + value, Near: meant + "=" + near},
		})
	}
}

// settingTypos finds the values of the annotations for downtime and emptyDirs that mean nothing.
func (a *auditor) settingTypos() {
	check := func(about cluster.Ref, object metav1.Object) {
		for _, key := range slices.Sorted(maps.Keys(rules.SettingValues)) {
			value, isSet := object.GetAnnotations()[key]
			values := rules.SettingValues[key]
			if isSet && !slices.ContainsFunc(values, func(known string) bool { return strings.EqualFold(known, value) }) {
				near := slices.MinFunc(values, func(x, y string) int { return spelling.Distance(value, x) - spelling.Distance(value, y) })
				a.add(Finding{Check: Typo, Workload: about, Fact: Mistyped{Noun: OwnAnnotation, Given: key + "=" + value, Near: key + "=" + near}})
			}
		}
	}
	for _, namespace := range a.snapshot.Namespaces {
		check(cluster.Ref{Kind: KindNamespace, Namespace: namespace.Name, Name: namespace.Name}, namespace)
	}
	for _, w := range a.workloads {
		check(w.Ref, w.Sample())
		if w.Owner.Object != nil {
			check(w.Ref, w.Owner.Object)
		}
	}
}

// stopDelayTypos finds the annotations for the stop delay that count as absent.
func (a *auditor) stopDelayTypos() {
	const key = v1alpha1.StopDelayAnnotation
	check := func(about cluster.Ref, annotations map[string]string) (isBad bool) {
		value, isSet := annotations[key]
		if _, isValid := stopdelay.Parse(value); isValid || !isSet {
			return false
		}
		typo := Mistyped{Noun: StopDelay, Given: key + "=" + value}
		if _, lacksUnit := stopdelay.Parse(value + "s"); lacksUnit {
			typo.Near = typo.Given + "s"
		}
		a.add(Finding{Check: Typo, Workload: about, Fact: typo})
		return true
	}
	for _, namespace := range a.snapshot.Namespaces {
		check(cluster.Ref{Kind: KindNamespace, Namespace: namespace.Name, Name: namespace.Name}, namespace.Annotations)
	}
	for _, w := range a.workloads {
		for _, r := range w.Replicas {
			if check(w.Ref, r.Pod.Annotations) {
				break
			}
		}
	}
}
