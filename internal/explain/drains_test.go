package explain

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/bulkhead-scheduler/bulkhead/internal/advise/audit"
	"github.com/bulkhead-scheduler/bulkhead/internal/advise/draft"
	"github.com/bulkhead-scheduler/bulkhead/internal/advise/preflight"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster/clustertest"
	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
)

func TestFirstPoliciesHaveDrains(t *testing.T) {
	c := clustertest.New("", "")
	addSmallNodes(c, "infra-a", "app-a")
	d := draft.New(c.Index(), nil)
	drains := clustertest.Decode[v1alpha1.Drains]("{hold: 5m, stopDelay: 5s}")
	for name, test := range map[string]struct {
		text       string
		drains     *v1alpha1.Drains
		groups     int
		rebalances bool
	}{
		"only drains": {DrainsPolicy(), drains, 0, false},
		"only groups": {Policy(d, Features{}), nil, 2, false},
		"both":        {Policy(d, Features{Drains: true}), drains, 2, false},
		"with moves":  {Policy(d, Features{Drains: true, Rebalance: true}), drains, 2, true},
	} {
		var object v1alpha1.PlacementPolicy
		if err := yaml.UnmarshalStrict([]byte(test.text), &object); err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		groups := object.Spec.Groups
		rebalances := len(groups) > 0 && groups[0].Rebalance != nil
		if !cmp.Equal(object.Spec.Drains, test.drains) || len(groups) != test.groups || rebalances != test.rebalances || strings.Contains(test.text, "holdEvictions") {
			t.Errorf("%s: got\n%s", name, test.text)
		}
	}
}

func TestProtection(t *testing.T) {
	one, two := []string{"a"}, []string{"b", "c"}
	for want, p := range map[string]audit.Protection{
		"all.": {Protected: two, HoldsEvictions: true, DelaysStops: true},
		"all but a. 2 pods without a stop delay yet.":             {Protected: two, Unprotected: one, HoldsEvictions: true, DelaysStops: true, PodsWithoutStopDelay: 2},
		"a (held evictions only).":                                {Protected: one, Unprotected: two, HoldsEvictions: true},
		"all (stop delay only).":                                  {Protected: one, DelaysStops: true},
		"none, since the policy is paused and holds no eviction.": {Unprotected: one, Reason: audit.Paused},
	} {
		if got := Protection(p); got != "Namespaces protected in drains: "+want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestWhatAHoldLacks(t *testing.T) {
	const (
		add   = "add 'drains: {}' to the policy's spec"
		optIn = "'kubectl label --overwrite namespace %s bulkhead.dev/drains=on'"
	)
	words := preflightCauses[preflight.OnlyReplica]
	story := func(policy, namespace, drainsLabel, fix string) auditStory {
		return auditStory{want: "web (note) a drain of its node would leave it no Ready pod: " + words.problem + "\nfix: " + fix + ", or " + words.fix, build: func(c *fixture) {
			c.SetPolicy(policy)
			c.PolicyStatus.Conditions = []metav1.Condition{{Type: v1alpha1.ConditionReady}}
			c.AddNode("app-a", "2")
			c.AddDeployment(namespace+"/web", "0", []string{"app-a"})
			c.Index().Namespace(namespace).Labels[v1alpha1.DrainsLabel] = drainsLabel
		}}
	}
	tell(t, map[string]auditStory{
		"no drains":      story("groups: [{name: app}]", "shop", "", add),
		"a group's hold": story("groups: [{name: app, rebalance: {holdEvictions: 5m}}]", "shop", "", add),
		"an exempt pod":  story("{exempt: [{namespaces: [shop]}], groups: [{name: app}]}", "shop", "", add),
		"no hold":        story("drains: {hold: 0s}", "shop", "", "set spec.drains.hold: 5m"),
		"opted out":      story("drains: {}", "shop", "off", fmt.Sprintf(optIn, "shop")),
		"kube-system":    story("groups: [{name: app}]", "kube-system", "", add+", and "+fmt.Sprintf(optIn, "kube-system")),
		"paused":         story("{drains: {}, rebalance: {paused: true}}", "shop", "", "set spec.rebalance.paused: false"),
	}, audit.Eviction)
}

func TestTyposInDrains(t *testing.T) {
	story := func(label, onNamespace, onPod, want string) auditStory {
		return auditStory{want: want, build: func(c *fixture) {
			c.SetPolicy("drains: {}")
			c.AddNode("app-a", "2")
			c.AddDeployment("shop/web", "0", []string{"app-a", "app-a", "app-a"})
			c.Namespaces[1].Labels[v1alpha1.DrainsLabel] = label
			c.Namespaces[1].Annotations = map[string]string{v1alpha1.StopDelayAnnotation: onNamespace}
			for _, pod := range c.Pods[1:] {
				pod.Annotations = map[string]string{v1alpha1.StopDelayAnnotation: onPod, v1alpha1.StopDelayRecordAnnotation: "main"}
			}
		}}
	}
	tell(t, map[string]auditStory{
		"on":           story("on", "10s", "0s", ""),
		"off":          story("off", "0", "1m", ""),
		"a slip":       story("offf", "1s", "1s", "shop Bulkhead ignores the label 'bulkhead.dev/drains=offf'; is it 'bulkhead.dev/drains=off'?"),
		"another word": story("no", "1s", "1s", "shop Bulkhead ignores the label 'bulkhead.dev/drains=no'; is it 'bulkhead.dev/drains=off'?"),
		"no unit":      story("on", "10", "1s", "shop Bulkhead ignores the annotation 'bulkhead.dev/stop-delay=10'; is it 'bulkhead.dev/stop-delay=10s'?"),
		"negative": story("on", "1s", "-1s", `web Bulkhead ignores the annotation 'bulkhead.dev/stop-delay=-1s'
			fix: give it a duration that is not negative, such as 10s, or 0s for no delay`),
	}, audit.Typo)
}

func TestAdviceWithoutGroupsNamesNone(t *testing.T) {
	tell(t, map[string]auditStory{"DNS": {
		build: func(c *fixture) {
			c.SetPolicy("drains: {}")
			addSmallNodes(c, "app-a", "app-b")
			c.AddPod("kube-system/dns-0", "0", "app-a").Labels["k8s-app"] = "kube-dns"
		},
		want: `dns every replica is on app-a
			fix: run two or more, with required pod anti-affinity, and restart them`,
	}}, audit.DNS)
}

func TestEveryCauseHasWords(t *testing.T) {
	for _, cause := range preflight.Causes {
		if words := preflightCauses[cause]; words.problem == "" || words.fix == "" && !words.needsNodes {
			t.Errorf("%s has %+v", cause, words)
		}
	}
}
