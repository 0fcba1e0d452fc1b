package audit

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bulkhead-scheduler/bulkhead/internal/cluster/clustertest"
	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
)

// optOut takes indexes into the namespaces ops, shop and kube-system.
func optOut(c *clustertest.Cluster, indexes ...int) {
	for _, i := range indexes {
		c.Namespaces[i].Labels[v1alpha1.DrainsLabel] = v1alpha1.DrainsOff
	}
}

func TestProtectionOf(t *testing.T) {
	type fixture = clustertest.Cluster
	const drains, infraHolds = "drains: {}", "groups: [{name: infra, nodes: [{label: pool}], pods: [{namespaces: [ops]}], rebalance: {holdEvictions: 5m}}, {name: app}]"
	both := []string{"ops", "shop"}
	for name, test := range map[string]struct {
		policy    string
		change    func(*fixture)
		protected []string
		reason    NoProtection
		undelayed int
	}{
		"drains":            {policy: drains, protected: both, undelayed: 2},
		"no stop delay":     {policy: "drains: {stopDelay: 0s}", protected: both},
		"only a stop delay": {policy: "drains: {hold: 0s}", protected: both, undelayed: 2},
		"one opts out":      {policy: drains, change: func(c *fixture) { optOut(c, 1) }, protected: []string{"ops"}},
		"all opt out":       {policy: drains, change: func(c *fixture) { optOut(c, 0, 1) }, reason: OptedOut},
		"a pod is leaving":  {policy: drains, change: func(c *fixture) { c.Pods[0].DeletionTimestamp = &metav1.Time{} }, protected: both, undelayed: 1},
		"a pod has a hook": {
			policy: drains, protected: both, undelayed: 1,
			change: func(c *fixture) {
				c.Pods[0].Spec.Containers[0].Lifecycle = &v1.Lifecycle{PreStop: &v1.LifecycleHandler{}}
			},
		},
		"paused":                {policy: "{drains: {}, rebalance: {paused: true}}", reason: Paused, undelayed: 2},
		"no controller":         {policy: drains, change: func(c *fixture) { c.PolicyStatus.Conditions = nil }, reason: ControllerDown, undelayed: 2},
		"no webhook":            {policy: drains, change: func(c *fixture) { c.PolicyStatus.Conditions[0].Reason = string(Unreachable) }, reason: Unreachable, undelayed: 2},
		"only groups":           {policy: "groups: [{name: app}]", reason: NotAsked},
		"no policy":             {policy: drains, change: func(c *fixture) { c.Policy = nil }, reason: NotAsked},
		"a hold without labels": {policy: infraHolds, reason: NotLabelled},
		"a hold for one group":  {policy: infraHolds, change: func(c *fixture) { c.Label("ops", "stamp"); c.Label("shop", "stamp") }, protected: []string{"ops"}},
	} {
		t.Run(name, func(t *testing.T) {
			c := clustertest.New("", "")
			c.SetPolicy(test.policy)
			c.PolicyStatus.Conditions = []metav1.Condition{{Type: v1alpha1.ConditionHeldEvictionsAvailable}}
			c.AddNode("app-a", "4")
			c.AddDeployment("shop/web", "0", []string{"app-a", "app-a"})
			if test.change != nil {
				test.change(c)
			}
			got := ProtectionOf(c.Index())
			isSame := cmp.Equal(got.Protected, test.protected, cmpopts.EquateEmpty()) && got.Reason == test.reason && got.PodsWithoutStopDelay == test.undelayed
			if !isSame || len(got.Protected)+len(got.Unprotected) != len(c.Namespaces) {
				t.Errorf("got %+v", got)
			}
		})
	}
}
