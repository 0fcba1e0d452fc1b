package audit

import (
	"slices"
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster/clustertest"
	"github.com/bulkhead-scheduler/bulkhead/internal/seq"
	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
)

// Package preflight tests the causes. This is about which of its findings an audit has.
func TestEvictions(t *testing.T) {
	const holds = "rebalance: {holdEvictions: 5m}"
	single := func(c *fixture) { c.AddDeployment("shop/web", "0", []string{"app-a"}) }
	strict := func(c *fixture) { single(c); c.AddBudget("shop/web", "spec: {minAvailable: 1}") }
	behindLocal := func(c *fixture) {
		strict(c)
		c.Services = append(c.Services, clustertest.Decode[v1.Service]("{metadata: {namespace: shop, name: lb}, spec: {selector: {app: web}, externalTrafficPolicy: Local}}"))
	}
	for name, test := range map[string]struct {
		app   string
		build func(*fixture)
		want  []string
	}{
		"a single replica":       {"", single, []string{"Down OnlyReplica"}},
		"that is held":           {holds, single, nil},
		"two on one node":        {"", func(c *fixture) { c.AddDeployment("shop/web", "0", []string{"app-a", "app-a"}) }, []string{"Down NoBudget"}},
		"two on two nodes":       {"", func(c *fixture) { c.AddDeployment("shop/web", "0", []string{"app-a", "app-b"}) }, nil},
		"a strict budget":        {"", strict, []string{"Blocks StrictBudget"}},
		"that is unnecessary":    {holds, strict, []string{"autoscalers web/"}},
		"behind a local Service": {holds, behindLocal, []string{"autoscalers web/lb"}},
		"no policy":              {"", func(c *fixture) { single(c); c.Policy = nil }, nil},
		"no webhook":             {holds, func(c *fixture) { c.PolicyStatus.Conditions[1].Reason = string(cluster.WebhookUnreachable) }, []string{"WebhookUnreachable"}},
		"no controller":          {holds, func(c *fixture) { single(c); c.PolicyStatus.Conditions = nil }, []string{"ControllerDown", "Down OnlyReplica"}},
		"none is needed anyway":  {"", func(c *fixture) { c.PolicyStatus.Conditions = nil }, nil},
	} {
		t.Run(name, func(t *testing.T) {
			c := clustertest.New("", test.app)
			c.PolicyStatus.Conditions = []metav1.Condition{{Type: v1alpha1.ConditionReady}, {Type: v1alpha1.ConditionHeldEvictionsAvailable}}
			c.Label("shop", "route")
			c.AddNode("app-a", "4")
			c.AddNode("app-b", "4")
			test.build(c)
			var got []string
			for _, f := range seq.Filter(run(t, c).Findings, func(f Finding) bool { return f.Check == Eviction }) {
				switch fact := f.Fact.(type) {
				case InUpgrade:
					got = append(got, string(fact.Outcome)+" "+string(fact.Cause))
				case BlocksAutoscalers:
					got = append(got, "autoscalers "+fact.Budget+"/"+fact.LocalService)
				case HoldsDown:
					got = append(got, string(fact.Fault))
				}
			}
			if !slices.Equal(got, test.want) {
				t.Errorf("got %q, want %q", got, test.want)
			}
		})
	}
}
