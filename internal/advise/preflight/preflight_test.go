package preflight

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster/clustertest"
	"github.com/bulkhead-scheduler/bulkhead/internal/seq"
	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
)

// fixture is stock Kubernetes with the nodes old-a, old-b, new-a and new-b, of 4 CPUs each.
type fixture struct {
	*clustertest.Cluster
	// result is that of the run before the fix.
	result *Result
}

const stock = "schedulerName: default-scheduler"

func newFixture() *fixture {
	c := &fixture{Cluster: clustertest.New("", "")}
	c.Policy = nil
	for _, name := range []string{"new-a", "new-b", "old-a", "old-b"} {
		c.AddNode(name, "4")
	}
	return c
}

func (c *fixture) turnOnDrains() {
	c.SetPolicy("drains: {}")
	c.Preview = true
}

func (c *fixture) web(nodes string, specs ...string) *appsv1.Deployment {
	return c.AddDeployment("shop/web", "1", strings.Fields(nodes), specs...)
}

func (c *fixture) db(nodes string, specs ...string) {
	c.AddStatefulSet("shop/db", "1", strings.Fields(nodes), append(specs, stock)...)
}

func (c *fixture) budget(name, limit string) {
	c.AddBudget("shop/"+name, "spec: {"+limit+"}")
}

// fill takes all the room of a node.
func (c *fixture) fill(node string) {
	c.AddDeployment("ops/on-"+node, "4", []string{node})
}

func (c *fixture) job(spec string) {
	job := clustertest.Decode[batchv1.Job]("{metadata: {namespace: shop, name: report, uid: report}, spec: {" + spec + "}}")
	c.Controllers = append(c.Controllers, job)
	clustertest.Own(c.AddPod("shop/report-0", "1", "old-a", stock), cluster.KindJob, "report")
}

func (c *fixture) service(spec string) {
	c.Services = append(c.Services, clustertest.Decode[v1.Service]("{metadata: {namespace: shop, name: web}, spec: {selector: {app: web}, "+spec+"}}"))
}

func (c *fixture) pod(name string) *v1.Pod {
	return c.Pods[slices.IndexFunc(c.Pods, func(pod *v1.Pod) bool { return pod.Name == name })]
}

func (c *fixture) setReady(name string, status v1.ConditionStatus) {
	c.pod(name).Status.Conditions[0].Status = status
}

// clearShop removes what a fix replaces.
func (c *fixture) clearShop() {
	c.Pods = seq.Filter(c.Pods, func(pod *v1.Pod) bool { return pod.Namespace != "shop" })
	c.Controllers = seq.Filter(c.Controllers, func(o metav1.Object) bool { return o.GetNamespace() != "shop" })
	c.Budgets = nil
}

func (c *fixture) addAdvisedNodes() {
	for i, model := range c.result.NodesToAdd {
		node := model.DeepCopy()
		node.Name = fmt.Sprint("added", i)
		node.Labels[v1.LabelHostname] = node.Name
		c.Nodes = append(c.Nodes, node)
	}
}

// run takes node names, and then any of "replace", "lost" and "together". It returns "WORKLOAD OUTCOME CAUSE", with a + where drains would help.
func (c *fixture) run(t *testing.T, words string) (found []string) {
	t.Helper()
	s, request := c.Index(), Request{Parallel: 1}
	for word := range strings.FieldsSeq(words) {
		switch word {
		case "replace":
			request.Replace = true
		case "lost":
			request.AreLost = true
		case "together":
			request.Parallel = len(s.Nodes)
		default:
			request.Nodes = append(request.Nodes, s.Node(word))
		}
	}
	var err error
	if c.result, err = Run(t.Context(), s, request, nil); err != nil {
		t.Fatal(err)
	}
	for _, f := range c.result.Findings {
		found = append(found, fmt.Sprint(f.Workload.Name, " ", f.Outcome, " ", f.Cause, map[bool]string{true: "+"}[f.DrainsHelp]))
	}
	return found
}

const (
	oldPool = "old-a old-b"
	upgrade = "new-a new-b old-a old-b replace"
	probed  = "containers: [{name: main, readinessProbe: {}}]"
	hooked  = "containers: [{name: main, lifecycle: {preStop: {sleep: {seconds: 5}}}}]"
	byZone  = "topologySpreadConstraints: [{topologyKey: topology.kubernetes.io/zone, maxSkew: 1, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web}}%s}]"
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
		want: []string{"db Stranded OutOfOrder", "db LosesMajority NoReplacement"},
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

func TestOutcomes(t *testing.T) {
	for name, test := range map[string]struct {
		build   func(*fixture)
		request string
		want    []string
	}{
		"a full cluster has room on the like nodes": {func(c *fixture) {
			c.AddDeployment("shop/web", "4", []string{"new-a", "new-b", "old-a", "old-b"}, "nodeSelector: {}")
			c.budget("web", "maxUnavailable: 1")
		}, upgrade, nil},
		"a like node has the old pool's label": {func(c *fixture) {
			c.web("old-a old-b", "nodeSelector: {pool: old}")
			c.budget("web", "minAvailable: 50%")
		}, oldPool + " replace together", nil},
		"agents, static pods and placeholders are left out": {func(c *fixture) {
			c.AddDaemonSet("logs", "100m")
			clustertest.Own(c.AddPod("ops/logs-0", "100m", "old-a"), cluster.KindDaemonSet, "logs")
			c.AddPod("ops/etcd", "100m", "old-a").Annotations = map[string]string{v1.MirrorPodAnnotationKey: "x"}
			c.AddPlaceholder("ops/spare-0", "1", "old-a", -1)
		}, upgrade, nil},
		"a pod on a dead node comes back": {func(c *fixture) {
			c.web("old-a old-b")
			c.budget("web", "minAvailable: 1")
			c.setReady("web-0", v1.ConditionFalse)
			c.Nodes[2].Status.Conditions[0].Status = v1.ConditionUnknown
		}, oldPool, nil},
		"a workload that is down already": {func(c *fixture) { c.web("old-a"); c.setReady("web-0", v1.ConditionFalse) }, oldPool, nil},
		"a shared budget protects no single workload": {func(c *fixture) {
			c.web("old-a old-b")
			c.db("new-a new-b")
			c.budget("all", "maxUnavailable: 2, selector: {}")
		}, oldPool, []string{"web Down LooseBudget+"}},
		"a namespace that has opted out": {func(c *fixture) {
			c.web("old-a")
			c.turnOnDrains()
			c.Namespaces[1].Labels[v1alpha1.DrainsLabel] = v1alpha1.DrainsOff
		}, oldPool, []string{"web Down OnlyReplica+"}},
		"a controller that is down": {func(c *fixture) { c.web("old-a"); c.SetPolicy("drains: {}") }, oldPool, []string{"web Down OnlyReplica+"}},
		"a spot node whose notice is too short": {func(c *fixture) {
			c.web("old-a")
			c.turnOnDrains()
			c.Nodes[2].Labels["kubernetes.azure.com/scalesetpriority"] = "spot"
		}, oldPool, []string{"web Down OnlyReplica"}},
		"a successor that would preempt does not start first": {func(c *fixture) {
			c.web("old-a", "priority: 100")
			c.AddDeployment("ops/batch", "2", []string{"new-a", "new-a", "new-b", "new-b"})
			c.turnOnDrains()
		}, oldPool, []string{"batch Stranded NoRoom", "web Down OnlyReplica"}},
		"replicas that share a disk go down in spite of their turns": {func(c *fixture) {
			c.web("old-a old-a")
			c.AddDisk(c.pod("web-0"), v1.LabelTopologyZone, "a")
			c.pod("web-1").Spec.Volumes = c.pod("web-0").Spec.Volumes
			c.turnOnDrains()
		}, oldPool, []string{"web Down ExclusiveVolume"}},
		"a file without claims strands nothing": {func(c *fixture) {
			c.db("old-a new-a")
			c.AddDisk(c.pod("db-0"), v1.LabelTopologyZone, "a")
			c.Others, c.Missing = nil, []string{cluster.KindClaim}
		}, oldPool, nil},
		"only the container that serves needs a hook": {func(c *fixture) {
			c.web("old-a new-a", "containers: [{name: main, ports: [{name: http, containerPort: 80}], readinessProbe: {}, lifecycle: {preStop: {}}}, {name: logs}]")
			c.service("ports: [{targetPort: http}]")
		}, oldPool, nil},
		"a lost zone kills a bare pod, and drops no request": {func(c *fixture) {
			c.AddPod("shop/debug", "1", "old-a", stock)
			c.web("old-a old-b")
			c.service("")
			c.budget("web", "maxUnavailable: 0")
		}, "new-a old-a lost", []string{"debug Killed BarePod"}},
	} {
		t.Run(name, func(t *testing.T) {
			c := newFixture()
			test.build(c)
			if diff := cmp.Diff(test.want, c.run(t, test.request)); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

// large has half-full nodes with ten pods each. A tenth of the workloads are StatefulSets, and a third have a budget.
func large(nodes int) *cluster.Snapshot {
	c := clustertest.New("", "")
	c.Policy = nil
	for i := range 10 {
		c.AddDaemonSet(fmt.Sprint("agent-", i), "20m")
	}
	for i := range nodes {
		c.AddNode(fmt.Sprintf("app-%c%d", 'a'+i%3, i), "8")
	}
	for i := range nodes {
		name, places := fmt.Sprint("web", i), make([]string, 10)
		for j := range places {
			places[j] = c.Nodes[(i+j*7)%nodes].Name
		}
		if i%10 == 0 {
			c.AddStatefulSet("shop/"+name, "400m", places, stock)
		} else {
			c.AddDeployment("shop/"+name, "400m", places, strings.Replace(fmt.Sprintf(byZone, ""), "web", name, 1))
		}
		if i%3 == 0 {
			c.AddBudget("shop/"+name, "spec: {maxUnavailable: 1}")
		}
	}
	return c.Index()
}

func TestALargeUpgradeIsAnEstimateThatFindsTheSame(t *testing.T) {
	const nodes = 300
	s, reports := large(nodes), 0
	result, err := Run(t.Context(), s, Upgrade(s), func(int, int, bool) { reports++ })
	if err != nil {
		t.Fatal(err)
	}
	got := map[string]int{}
	for _, f := range result.Findings {
		got[fmt.Sprint(f.Outcome, " ", f.DrainsHelp)]++
	}
	if diff := cmp.Diff(map[string]int{"Down true": nodes * 2 / 3, "LosesMajority true": nodes / 10 * 2 / 3}, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	if !result.IsEstimate || reports == 0 {
		t.Errorf("IsEstimate is %t, after %d reports of progress", result.IsEstimate, reports)
	}
}

// BenchmarkPreflight has 5,000 nodes and 50,000 pods, and no API server.
func BenchmarkPreflight(b *testing.B) {
	s := large(5000)
	zone := seq.Filter(s.Nodes, func(node *v1.Node) bool { return cluster.Zone(node) == "a" })
	for name, request := range map[string]Request{"one node": {Nodes: s.Nodes[:1], Parallel: 1}, "upgrade": Upgrade(s), "lost zone": {Nodes: zone, AreLost: true}} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, err := Run(b.Context(), s, request, nil); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func TestNoRoomGivesTheReasonOfTheNodesThatLackRoom(t *testing.T) {
	c := newFixture()
	c.AddDeployment("shop/web", "3", []string{"old-a"}, "nodeSelector: {topology.kubernetes.io/zone: a}")
	c.fill("new-a")
	c.run(t, "old-a")
	if got := c.result.Findings[0]; got.Cause != NoRoom || got.Detail != "Insufficient cpu" {
		t.Errorf("got %s: %s", got.Cause, got.Detail)
	}
}
