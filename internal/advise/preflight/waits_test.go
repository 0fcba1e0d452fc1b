package preflight

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
)

// Each case is a small form of a drain that TestPreflightMissesNothing, in test/faults, does for real.
func TestDrainsThatWait(t *testing.T) {
	for name, test := range map[string]struct {
		build   func(*fixture)
		request string
		want    []string
	}{
		"pods whose turn never comes go together when their holds end": {
			build: func(c *fixture) {
				c.web("old-a old-a old-a").Spec.Strategy = appsv1.DeploymentStrategy{Type: appsv1.RecreateDeploymentStrategyType}
				c.setReady("web-1", v1.ConditionFalse)
				c.turnOnDrains()
			}, request: oldPool,
			want: []string{"web Down UnreadyPeers"},
		},
		"a successor lets another workload's pod go under a shared budget": {
			build: func(c *fixture) {
				c.web("old-a")
				c.db("old-a old-a")
				c.budget("all", "maxUnavailable: 1, selector: {}")
				c.turnOnDrains()
			}, request: oldPool,
			want: []string{"db Down LooseBudget"},
		},
		"no successor adds to a shared budget that an unready pod has used up": {
			build: func(c *fixture) {
				c.web("old-a")
				c.db("old-a new-a")
				c.setReady("db-1", v1.ConditionFalse)
				c.budget("all", "maxUnavailable: 1, selector: {}")
				c.turnOnDrains()
			}, request: oldPool,
			want: []string{"web Blocks UnreadyPeers", "db Blocks UnreadyPeers"},
		},
		"a replacement gets the quota that another workload's pod has freed": {
			build: func(c *fixture) {
				c.web("old-a new-a")
				c.db("old-a old-a new-a", "tolerations: [{operator: Exists}]", "affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: "+
					"[{weight: 100, preference: {matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [old-a]}]}}]}}")
				c.budget("db", "maxUnavailable: 1")
				c.AddQuota("shop", 4, 5)
			}, request: "old-a replace",
			want: []string{"db Blocks NoReplacement", "web Stranded OverQuota", "db Stranded OverQuota", "db LosesMajority Returns"},
		},
		"a pod starts while its node's drain is stuck": {
			build: func(c *fixture) {
				c.web("old-a old-b")
				c.db("old-a")
				c.budget("db", "minAvailable: 1")
			}, request: oldPool,
			want: []string{"db Blocks StrictBudget"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := newFixture()
			test.build(c)
			if diff := cmp.Diff(test.want, c.run(t, test.request)); diff != "" {
				t.Error(diff)
			}
		})
	}
}
