package preflight

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/sets"
)

// replicated is the commonest fix.
func replicated(c *fixture) {
	c.clearShop()
	c.db("old-a old-b")
	c.budget("db", "maxUnavailable: 1")
}

// The fixes are those that package explain gives for each cause.
var causeCases = map[string]struct {
	build   func(*fixture)
	request string
	want    []string
	fix     func(*fixture)
	// remains is what is left after the fix.
	remains []string
}{
	"a bare pod": {
		build: func(c *fixture) { c.AddPod("shop/debug", "1", "old-a", stock) }, request: oldPool,
		want: []string{"debug Blocks BarePod", "debug Killed BarePod"},
		fix:  (*fixture).clearShop,
	},
	"two budgets on one pod": {
		build: func(c *fixture) {
			c.web("old-a new-a")
			c.budget("web", "maxUnavailable: 1")
			c.budget("all", "maxUnavailable: 1, selector: {}")
		}, request: oldPool,
		want: []string{"web Blocks SeveralBudgets"},
		fix:  func(c *fixture) { c.Budgets = c.Budgets[:1] },
	},
	"a percentage of a Job's pods": {
		build: func(c *fixture) { c.job("backoffLimit: 6"); c.budget("report", "minAvailable: 0%") }, request: oldPool,
		want:    []string{"report Blocks UncountedBudget", "report Killed JobRestarts"},
		fix:     func(c *fixture) { c.Budgets[0].Spec.MinAvailable = new(intstr.FromInt32(0)) },
		remains: []string{"report Killed JobRestarts"},
	},
	"an only member that must stay": {
		build: func(c *fixture) { c.db("old-a"); c.budget("db", "minAvailable: 1") }, request: oldPool,
		want: []string{"db Blocks StrictBudget"},
		fix:  replicated,
	},
	"an only replica that must stay": {
		build: func(c *fixture) { c.web("old-a"); c.budget("web", "minAvailable: 1") }, request: oldPool,
		want: []string{"web Blocks StrictBudget+"},
		fix:  (*fixture).turnOnDrains,
	},
	"a budget that means never": {
		build: func(c *fixture) { c.web("old-a old-b"); c.budget("web", "maxUnavailable: 0") }, request: oldPool,
		want: []string{"web Blocks StrictBudget"},
		fix:  func(c *fixture) { c.Budgets[0].Spec.MaxUnavailable = new(intstr.FromInt32(1)) },
	},
	"a percentage that rounds up to all": {
		build: func(c *fixture) { c.db("old-a new-a new-b"); c.budget("db", "minAvailable: 67%") }, request: oldPool,
		want: []string{"db Blocks StrictBudget"},
		fix:  replicated,
	},
	"pods that are not Ready": {
		build: func(c *fixture) {
			c.web("old-a old-b")
			c.budget("web", "maxUnavailable: 1")
			c.setReady("web-0", v1.ConditionFalse)
			c.setReady("web-1", v1.ConditionFalse)
		}, request: oldPool,
		want: []string{"web Blocks UnreadyPod"},
		fix:  func(c *fixture) { c.Budgets[0].Spec.UnhealthyPodEvictionPolicy = new(policyv1.AlwaysAllow) },
	},
	"a peer that is not Ready": {
		build: func(c *fixture) {
			c.db("old-a new-a")
			c.budget("db", "maxUnavailable: 1")
			c.setReady("db-1", v1.ConditionFalse)
		}, request: oldPool,
		want: []string{"db Blocks UnreadyPeers"},
		fix:  func(c *fixture) { c.setReady("db-1", v1.ConditionTrue) },
	},
	"a pod that selects the old pool": {
		build: func(c *fixture) {
			c.web("old-a old-b", "nodeSelector: {pool: old}")
			c.budget("web", "maxUnavailable: 1")
		}, request: oldPool,
		want: []string{"web Blocks NoReplacement", "web Stranded Selector"},
		fix:  func(c *fixture) { c.Nodes[0].Labels["pool"] = "old" },
	},
	"a tainted new pool": {
		build: func(c *fixture) {
			c.web("old-a")
			c.Nodes[0].Spec.Taints = []v1.Taint{{Key: "new", Effect: v1.TaintEffectNoSchedule}}
			c.Nodes[1].Spec.Taints = c.Nodes[0].Spec.Taints
			c.turnOnDrains()
		}, request: oldPool,
		want: []string{"web Stranded Taints", "web Down NoReplacement"},
		fix:  func(c *fixture) { c.clearShop(); c.web("old-a", "tolerations: [{key: new, operator: Exists}]") },
	},
	"no room": {
		build: func(c *fixture) {
			c.AddDeployment("shop/web", "3", []string{"old-a", "old-b"})
			c.fill("new-a")
			c.fill("new-b")
			c.turnOnDrains()
		}, request: oldPool,
		want: []string{"web Stranded NoRoom", "web Down NoReplacement"},
		fix:  (*fixture).addAdvisedNodes,
	},
	"no room after a loss, which takes the majority in any case": {
		build: func(c *fixture) {
			c.db("old-a old-b new-a")
			c.AddDeployment("ops/on-new-a", "3", []string{"new-a"})
			c.fill("new-b")
		}, request: oldPool + " lost",
		want: []string{"db Stranded NoRoom", "db LosesMajority OnLostNodes"},
		fix:  (*fixture).addAdvisedNodes, remains: []string{"db LosesMajority OnLostNodes"},
	},
	"a disk in a full zone": {
		build: func(c *fixture) {
			c.db("new-a new-a old-b")
			c.AddDisk(c.pod("db-2"), v1.LabelTopologyZone, "b")
			c.fill("new-b")
		}, request: oldPool,
		want: []string{"db Stranded DiskZone"},
		fix:  (*fixture).addAdvisedNodes,
	},
	"a local disk": {
		build: func(c *fixture) { c.db("new-a new-b old-a"); c.AddDisk(c.pod("db-2"), v1.LabelHostname, "old-a") }, request: oldPool + " replace",
		want: []string{"db Stranded Tied"},
		fix: func(c *fixture) {
			c.Others = nil
			c.pod("db-2").Spec.Volumes = nil
			c.AddDisk(c.pod("db-2"), v1.LabelTopologyZone, "a")
		},
	},
	"a spread that counts the cordoned node": {
		build: func(c *fixture) {
			c.web("old-a new-a new-b old-b", strings.Replace(fmt.Sprintf(byZone, ""), v1.LabelTopologyZone, "pool", 1))
		}, request: oldPool,
		want: []string{"web Stranded NoRoom"},
		fix:  (*fixture).addAdvisedNodes,
	},
	"a spread that no node can meet": {
		build: func(c *fixture) {
			c.web("old-a new-b", "affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: pool, labelSelector: {matchLabels: {app: gone}}}]}}")
		}, request: oldPool,
		want: []string{"web Stranded Rules"},
		fix:  func(c *fixture) { c.clearShop(); c.web("old-a new-b") },
	},
	"a quota that was lowered": {
		build: func(c *fixture) { c.web("old-a new-a"); c.AddQuota("shop", 1, 2) }, request: oldPool,
		want: []string{"web Stranded OverQuota"},
		fix:  func(c *fixture) { c.Quotas = nil; c.AddQuota("shop", 2, 2) },
	},
	"an earlier member that is not Ready": {
		build: func(c *fixture) { c.db("new-a new-b old-a"); c.setReady("db-0", v1.ConditionFalse) }, request: oldPool,
		want: []string{"db Stranded OutOfOrder", "db LosesMajority UnreadyPeers"},
		fix:  func(c *fixture) { c.setReady("db-0", v1.ConditionTrue) },
	},
	"three members and no budget": {
		build: func(c *fixture) { c.db("old-a old-b new-a") }, request: oldPool,
		want: []string{"db LosesMajority NoBudget+"},
		fix:  func(c *fixture) { c.budget("db", "maxUnavailable: 1") },
	},
	"three members in an upgrade": {
		build: func(c *fixture) { c.db("old-a old-b new-a") }, request: upgrade,
		want: []string{"db Down NoBudget+", "db LosesMajority NoBudget+"},
		fix:  (*fixture).turnOnDrains,
	},
	"a budget that lets two of three go": {
		build: func(c *fixture) { c.db("old-a old-b new-a"); c.budget("db", "minAvailable: 1") }, request: upgrade,
		want: []string{"db LosesMajority LooseBudget"},
		fix:  func(c *fixture) { c.Budgets = nil; c.budget("db", "maxUnavailable: 1") },
	},
	"an only replica": {
		build: func(c *fixture) { c.web("old-a") }, request: upgrade,
		want: []string{"web Down OnlyReplica+"},
		fix:  (*fixture).turnOnDrains,
	},
	"an only member": {
		build: func(c *fixture) { c.db("old-a") }, request: upgrade,
		want: []string{"db Down OnlyReplica"},
		fix:  replicated,
	},
	"Recreate": {
		build: func(c *fixture) {
			c.web("old-a").Spec.Strategy = appsv1.DeploymentStrategy{Type: appsv1.RecreateDeploymentStrategyType}
		}, request: upgrade,
		want: []string{"web Down NoSurge"},
		fix:  func(c *fixture) { c.clearShop(); c.web("old-a"); c.turnOnDrains() },
	},
	"a full quota": {
		build: func(c *fixture) { c.web("old-a"); c.AddQuota("shop", 1, 1); c.turnOnDrains() }, request: upgrade,
		want: []string{"web Down NoSurgeQuota"},
		fix:  func(c *fixture) { c.Quotas = nil; c.AddQuota("shop", 2, 1) },
	},
	"Recreate because of a disk": {
		build: func(c *fixture) {
			c.web("old-a").Spec.Strategy = appsv1.DeploymentStrategy{Type: appsv1.RecreateDeploymentStrategyType}
			c.AddDisk(c.pod("web-0"), v1.LabelTopologyZone, "a")
		}, request: upgrade,
		want: []string{"web Down ExclusiveVolume"},
		fix:  replicated,
	},
	"a replacement that preempts": {
		build: func(c *fixture) {
			c.AddStatefulSet("shop/db", "4", []string{"old-a", "new-b"}, stock, "priority: 100")
			c.web("new-a")
			c.AddNode("small-a", "1")
		}, request: oldPool,
		want: []string{"web Down Preempted"},
		fix:  func(c *fixture) { c.AddNode("added-a", "4") },
	},
	"a pod that tolerates the cordon": {
		build: func(c *fixture) {
			c.web("old-a old-a", "tolerations: [{operator: Exists}]", "affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: "+
				"[{weight: 100, preference: {matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [old-a]}]}}]}}")
			c.budget("web", "maxUnavailable: 1")
		}, request: "old-a replace",
		want: []string{"web Down Returns"},
		fix:  func(c *fixture) { c.clearShop(); c.web("old-a old-a"); c.budget("web", "maxUnavailable: 1") },
	},
	"all replicas in the lost zone": {
		build: func(c *fixture) { c.web("old-a new-a"); c.turnOnDrains() }, request: "new-a old-a lost",
		want: []string{"web Down OnLostNodes"},
		fix:  func(c *fixture) { c.clearShop(); c.web("old-a new-b") },
	},
	"a disk in the lost zone": {
		build: func(c *fixture) { c.db("old-b new-b old-a"); c.AddDisk(c.pod("db-2"), v1.LabelTopologyZone, "a") }, request: "new-a old-a lost",
		want: []string{"db Stranded DiskLost"},
		fix: func(c *fixture) {
			c.Others[0].(*v1.PersistentVolume).Spec.NodeAffinity.Required.NodeSelectorTerms[0].MatchExpressions[0].Values = []string{"a", "b"}
		},
	},
	"a Job that may not fail": {
		build: func(c *fixture) { c.job("backoffLimit: 0") }, request: oldPool,
		want: []string{"report Killed JobFails"},
		fix: func(c *fixture) {
			c.clearShop()
			c.job("backoffLimit: 0, podFailurePolicy: {rules: [{action: Ignore, onPodConditions: [{type: DisruptionTarget}]}]}")
		},
		remains: []string{"report Killed JobRestarts"},
	},
	"a Job that starts again": {
		build: func(c *fixture) { c.job("backoffLimit: 1") }, request: oldPool,
		want: []string{"report Killed JobRestarts"},
		fix:  (*fixture).clearShop,
	},
	"an emptyDir": {
		build: func(c *fixture) { c.web("old-a new-a", "volumes: [{name: cache, emptyDir: {}}]") }, request: oldPool,
		want: []string{"web LosesData LocalVolume"},
		fix: func(c *fixture) {
			c.pod("web-0").Spec.Volumes = nil
			c.AddDisk(c.pod("web-0"), v1.LabelTopologyZone, "a")
		},
	},
	"no hook": {
		build: func(c *fixture) { c.web("old-a new-a", probed); c.service("") }, request: oldPool,
		want: []string{"web DropsRequests NoHook+"},
		fix:  func(c *fixture) { c.clearShop(); c.web("old-a new-a", probed, hooked) },
	},
	"a pod from before the policy": {
		build: func(c *fixture) { c.web("old-a new-a", probed); c.service(""); c.turnOnDrains() }, request: oldPool,
		want: []string{"web DropsRequests OlderThanDelay"},
		fix:  func(c *fixture) { c.clearShop(); c.web("old-a new-a", probed, hooked) },
	},
	"no probe, though the eviction is held": {
		build: func(c *fixture) { c.web("old-a", hooked); c.service(""); c.turnOnDrains() }, request: oldPool,
		want: []string{"web DropsRequests NoProbe"},
		fix:  func(c *fixture) { c.clearShop(); c.web("old-a", probed, hooked) },
	},
}

func TestEachCauseIsFoundAndItsFixWorks(t *testing.T) {
	fixed := sets.New[Cause]()
	for name, test := range causeCases {
		for _, finding := range test.want {
			if !slices.Contains(test.remains, finding) {
				fixed.Insert(Cause(strings.TrimSuffix(strings.Fields(finding)[2], "+")))
			}
		}
		t.Run(name, func(t *testing.T) {
			c := newFixture()
			test.build(c)
			if diff := cmp.Diff(test.want, c.run(t, test.request)); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
			test.fix(c)
			if diff := cmp.Diff(test.remains, c.run(t, test.request)); diff != "" {
				t.Errorf("after the fix (-want +got):\n%s", diff)
			}
		})
	}
	if unfixed := sets.New(Causes...).Difference(fixed); len(unfixed) > 0 {
		t.Errorf("no case applies the fix of %v", sets.List(unfixed))
	}
}
