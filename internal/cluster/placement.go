package cluster

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
	"github.com/bulkhead-scheduler/bulkhead/pkg/policy"
)

// Cause is how a bound pod came to be at odds with the policy.
type Cause string

// The causes. They are part of the JSON output.
const (
	Mirror         Cause = "Mirror"         // The pod is a kubelet's static pod. This is a note.
	NodeName       Cause = "NodeName"       // The pod was created with nodeName.
	NodeRegrouped  Cause = "NodeRegrouped"  // The node no longer matches the pod's stamp, so a restart of the kubelet would fail the pod.
	Overflow       Cause = "Overflow"       // The pod overflowed.
	PolicyChanged  Cause = "PolicyChanged"  // The policy or some labels changed after the pod was placed.
	OtherScheduler Cause = "OtherScheduler" // Another scheduler placed the pod, which had no stamp.
)

// Cause returns "" for a pod that is where the policy wants it, or on no node.
func (s *View) Cause(pod *v1.Pod) Cause {
	node := s.Node(pod.Spec.NodeName)
	if node == nil {
		return ""
	}
	_, stamped := pod.Annotations[v1alpha1.StampAnnotation]
	if stamped && !HasOwnNodeName(pod) && !Selects(pod, node) {
		return NodeRegrouped
	}
	home, host := s.Home(pod), s.Host(pod)
	ours := pod.Spec.SchedulerName == v1alpha1.SchedulerName
	switch {
	case home == nil || home == host:
		return ""
	case IsMirror(pod):
		return Mirror
	case HasOwnNodeName(pod):
		return NodeName
	case slices.Contains(home.OverflowTo, host) && overflowedFrom(pod) == home.Name:
		return Overflow
	case ours || stamped:
		return PolicyChanged
	default:
		return OtherScheduler
	}
}

// Selects reports whether the pod's nodeSelector and required node affinity admit the node.
func Selects(pod *v1.Pod, node *v1.Node) bool {
	match, err := nodeaffinity.GetRequiredNodeAffinity(pod).Match(node)
	return match && err == nil
}

// UnmetSelection returns the parts of the pod's own nodeSelector and required node affinity that none of the nodes meets.
// It returns all parts if only their combination is unmet, and "" if the pod selects one of the nodes.
func UnmetSelection(pod *v1.Pod, nodes []*v1.Node) string {
	pod = pod.DeepCopy()
	policy.Unstamp(pod)
	if slices.ContainsFunc(nodes, func(node *v1.Node) bool { return Selects(pod, node) }) {
		return ""
	}
	var parts []v1.NodeSelectorRequirement
	for _, key := range slices.Sorted(maps.Keys(pod.Spec.NodeSelector)) {
		parts = append(parts, v1.NodeSelectorRequirement{Key: key, Operator: v1.NodeSelectorOpIn, Values: []string{pod.Spec.NodeSelector[key]}})
	}
	for _, term := range RequiredTerms(pod) {
		parts = append(parts, term.MatchExpressions...)
	}
	var all, unmet []string
	for _, part := range parts {
		text := strings.TrimSpace(fmt.Sprintf("%s %s %s", part.Key, part.Operator, strings.Join(part.Values, ",")))
		if part.Operator == v1.NodeSelectorOpIn && len(part.Values) == 1 {
			text = part.Key + "=" + part.Values[0]
		}
		all = append(all, text)
		selector := nodeaffinity.NewLazyErrorNodeSelector(&v1.NodeSelector{NodeSelectorTerms: []v1.NodeSelectorTerm{{MatchExpressions: []v1.NodeSelectorRequirement{part}}}})
		if !slices.ContainsFunc(nodes, func(node *v1.Node) bool { isMet, _ := selector.Match(node); return isMet }) { // a part that is invalid is unmet
			unmet = append(unmet, text)
		}
	}
	return cmp.Or(strings.Join(unmet, ", "), strings.Join(all, ", "))
}

// ValuesOrAny returns the values that a rule lists for a node label, or some value if the label only has to exist.
func ValuesOrAny(values []string) []string {
	if len(values) == 0 {
		return []string{"true"}
	}
	return values
}
