package policy_test

import (
	"fmt"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"sigs.k8s.io/yaml"

	"github.com/bulkhead-scheduler/bulkhead/pkg/policy"
)

const example = `
exempt: [{namespaces: [karpenter]}]
groups:
- name: infra
  nodes: [{label: pool, values: [infra]}, {label: node-role.kubernetes.io/infra}]
  pods:
  - namespaces: [monitoring, karpenter]
  - {namespaceSelector: {matchLabels: {tier: infra}}, podSelector: {matchExpressions: [{key: role, operator: In, values: [operator]}]}}
  tolerations: [{key: dedicated, value: infra, effect: NoSchedule}]
  spread: {nodes: Required, zones: Required, minZones: 3}
  overflow: {to: [gpu], after: 2m}
- name: gpu
  nodes: [{label: gpu}]
  pods: [{podSelector: {matchLabels: {role: operator}}}]
  tolerations: [{key: gpu, operator: Exists}]
- name: app
  spread: {nodes: Preferred, zones: Preferred, ignoreLabels: [run-id]}
`

func tryCompile(spec string) (*policy.Policy, error) {
	text, err := yaml.YAMLToJSON([]byte(spec))
	if err != nil {
		return nil, err
	}
	object := &unstructured.Unstructured{}
	if err := json.Unmarshal(fmt.Appendf(nil, `{"spec": %s}`, text), &object.Object); err != nil {
		return nil, err
	}
	return policy.CompileUnstructured(object)
}

func compileExample(t *testing.T) *policy.Policy {
	t.Helper()
	p, err := tryCompile(example)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func set(text string) labels.Set {
	parsed, err := labels.ConvertSelectorToLabelsMap(text)
	if err != nil {
		panic(err)
	}
	return parsed
}

func ownedPod(namespace, ownerKind, labels string) *v1.Pod {
	pod := &v1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Labels: set(labels)}}
	if ownerKind != "" {
		pod.OwnerReferences = []metav1.OwnerReference{{Kind: ownerKind, Controller: new(true)}}
	}
	return pod
}

func nameOf(group *policy.Group) string {
	if group == nil {
		return ""
	}
	return group.Name
}

func TestNodeGroup(t *testing.T) {
	p := compileExample(t)
	for labels, want := range map[string]string{
		"pool=infra": "infra", "node-role.kubernetes.io/infra=": "infra", "pool=infra,gpu=a100": "infra", "gpu=a100": "gpu", "pool=spot": "app", "": "app",
	} {
		if got := nameOf(p.NodeGroup(&v1.Node{ObjectMeta: metav1.ObjectMeta{Labels: set(labels)}})); got != want {
			t.Errorf("a node with %q is in %q, want %q", labels, got, want)
		}
	}
}

func TestPodGroup(t *testing.T) {
	p := compileExample(t)
	for _, test := range []struct {
		pod                    *v1.Pod
		namespace, group, rule string
	}{
		{ownedPod("monitoring", "", "role=operator"), "", "infra", "spec.groups[0].pods[0]"},
		{ownedPod("ops", "", "role=operator"), "tier=infra", "infra", "spec.groups[0].pods[1]"},
		{ownedPod("ops", "", "role=worker"), "tier=infra", "app", ""},
		{ownedPod("ops", "", "role=operator"), "", "gpu", "spec.groups[1].pods[0]"},
		{ownedPod("karpenter", "", ""), "", "", "spec.exempt[0]"},
		{ownedPod("monitoring", "DaemonSet", ""), "", "", ""},
	} {
		group, rule := p.Explain(test.pod, set(test.namespace))
		if rule == nil {
			rule = &policy.PodRule{}
		}
		if nameOf(group) != test.group || rule.Path != test.rule {
			t.Errorf("%s %v is in %q by %q, want %q by %q", test.pod.Namespace, test.pod.Labels, nameOf(group), rule.Path, test.group, test.rule)
		}
	}
}

func TestNoPolicy(t *testing.T) {
	var none *policy.Policy
	pod := ownedPod("monitoring", "ReplicaSet", "app=web")
	if none.PodGroup(pod, nil) != nil || none.NodeGroup(&v1.Node{}) != nil || !equality.Semantic.DeepEqual(none.Stamp(none.Rules(pod, nil), nil), pod) {
		t.Error("no policy has groups or rules")
	}
}

func TestCompileRefuses(t *testing.T) {
	const infra = `{name: a, nodes: [{label: l}], pods: [{namespaces: [x]}]}`
	for spec, want := range map[string]string{
		`groups: []`:                                                                         "spec.groups: Required",
		`groups: [` + infra + `]`:                                                            "the last group must have no nodes",
		`groups: [{name: a}, {name: b}]`:                                                     "spec.groups[0]",
		`groups: [` + infra + `, {name: a}]`:                                                 "Duplicate",
		`groups: [{name: a, taints: []}]`:                                                    `unknown field "groups[0].taints"`,
		`{exempt: [{}], groups: [{name: a}]}`:                                                "spec.exempt[0]: Required",
		`groups: [{name: a, spread: {nodes: Always}}]`:                                       "spec.groups[0].spread.nodes",
		`groups: [{name: a, pinnedPods: Nowhere}]`:                                           "spec.groups[0].pinnedPods",
		`groups: [{name: a, spread: {overrides: [{pods: {}}]}}]`:                             "overrides[0].pods: Required",
		`{exemptNodes: [{label: "a b"}], groups: [{name: a}]}`:                               "spec.exemptNodes[0].label",
		`groups: [{name: a, overflow: {to: [a]}}]`:                                           "overflow.to[0]",
		`groups: [{name: a, nodes: [{label: "a b"}], pods: [{namespaces: [x]}]}, {name: b}]`: "nodes[0].label",
		`{exempt: [{podSelector: {matchExpressions: [{key: k, operator: Like}]}}], groups: [{name: a}]}`: "podSelector",
	} {
		if _, err := tryCompile(spec); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", spec, err, want)
		}
	}
}

// FuzzCompile holds that whatever compiles means one thing: the rules select the group's nodes and no others,
// and stamping twice is stamping once.
func FuzzCompile(f *testing.F) {
	f.Add(example, "monitoring", "app=web", "pool=infra,gpu=1")
	f.Add(example, "shop", "role=operator", "gpu=1")
	f.Add(`groups: [{name: all, spread: {zones: Required}}]`, "shop", "app=web", "")
	f.Add(`{exemptNodes: [{label: master}], groups: [{name: all}]}`, "shop", "app=web", "master=")
	f.Fuzz(func(t *testing.T, spec, namespace, podLabels, nodeLabels string) {
		p, err := tryCompile(spec)
		pod, node := ownedPod(namespace, "ReplicaSet", ""), &v1.Node{}
		var podErr, nodeErr error
		pod.Labels, podErr = labels.ConvertSelectorToLabelsMap(podLabels)
		node.Labels, nodeErr = labels.ConvertSelectorToLabelsMap(nodeLabels)
		if err != nil || podErr != nil || nodeErr != nil {
			return
		}
		home := p.PodGroup(pod, nil)
		selected, err := nodeaffinity.GetRequiredNodeAffinity(p.Rules(pod, nil)).Match(node)
		if want := home == nil || p.NodeGroup(node) == home; selected != want || err != nil {
			t.Errorf("the rules of group %q select a node of %q: %t, %v", nameOf(home), nameOf(p.NodeGroup(node)), selected, err)
		}
		pod.Spec.SchedulerName = "bulkhead"
		if once := p.Stamp(pod, nil); p.HasOldStamp(once, nil) {
			t.Errorf("a second stamp changes %+v", once.Spec)
		}
	})
}
