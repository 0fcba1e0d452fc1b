package audit

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/bulkhead-scheduler/bulkhead/internal/advise/capacity"
	"github.com/bulkhead-scheduler/bulkhead/internal/advise/diagnose"
	"github.com/bulkhead-scheduler/bulkhead/internal/advise/preflight"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster/clustertest"
	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
	"github.com/bulkhead-scheduler/bulkhead/pkg/policy"
)

type fixture = clustertest.Cluster

// found is a Finding with names in place of objects. Of is the name of the workload, or the path of the rule.
type found struct {
	Check                  Check
	Note                   bool
	Of, Group, Pods, Nodes string
	Fact                   Fact
}

type auditCase struct {
	infra, app string
	build      func(*fixture)
	want       []found
}

// tellingFields compares the objects in a fact: nodes by name and zone, pods by their number, and groups and rules by their text.
var tellingFields = cmp.Options{
	cmp.Transformer("node", func(node *v1.Node) string { return node.Name + " in " + cluster.Zone(node) }),
	cmp.Transformer("count", func(pods []*v1.Pod) int { return len(pods) }),
	cmp.Transformer("name", (*policy.Group).String),
	cmp.Transformer("text", (*policy.NodeRule).String),
	cmp.Transformer("namespaces", func(rule *policy.PodRule) []string { return sets.List(rule.Namespaces) }),
	cmp.Transformer("label", func(split *policy.Split) string { return split.Label }),
	cmp.FilterPath(func(path cmp.Path) bool { return path.Last().String() == ".fact" }, cmp.Ignore()),
	cmpopts.IgnoreFields(capacity.UnschedulablePod{}, "Pod"),
	cmpopts.IgnoreFields(capacity.StuckRollout{}, "Workload"),
	cmpopts.IgnoreFields(preflight.Finding{}, "Workload", "Group", "Outcome", "Detail", "Pods"),
	cmpopts.IgnoreFields(diagnose.Diagnosis{}, "Pod", "Node", "Profile", "Obstacles"),
	cmpopts.EquateEmpty(),
}

func run(t *testing.T, c *fixture) *Report {
	t.Helper()
	report, err := Run(t.Context(), c.Index(), nil)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

// checkFindings compares the findings of the given checks.
func checkFindings(t *testing.T, cases map[string]auditCase, checks ...Check) {
	t.Helper()
	for name, test := range cases {
		t.Run(name, func(t *testing.T) {
			c := clustertest.New(test.infra, test.app)
			test.build(c)
			var got []found
			for _, f := range run(t, c).Findings {
				if !slices.Contains(checks, f.Check) {
					continue
				}
				one := found{Check: f.Check, Note: f.Note, Of: f.Workload.Name + f.Rule, Pods: strings.Join(namesOf(f.Pods), " "), Nodes: strings.Join(f.Nodes, " "), Fact: f.Fact}
				if f.Group != nil {
					one.Group = f.Group.Name
				}
				got = append(got, one)
			}
			if diff := cmp.Diff(test.want, got, tellingFields); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func noSchedule(key, value string) v1.Taint {
	return v1.Taint{Key: key, Value: value, Effect: v1.TaintEffectNoSchedule}
}

func TestASoundClusterHasNoFindings(t *testing.T) {
	c := clustertest.New("tolerations: [{key: dedicated, operator: Exists}], spread: {nodes: Required, zones: Required}", "spread: {nodes: Preferred, zones: Preferred}")
	c.AddDaemonSet("logs", "100m", "tolerations: [{operator: Exists}]")
	for i, zone := range []string{"a", "b", "c"} {
		c.AddNode("infra-"+zone, "2", "dedicated=infra:NoSchedule")
		c.AddNode("app-"+zone, "4")
		c.AddPod(fmt.Sprint("shop/web-", i), "1", "app-"+zone)
		c.AddPod(fmt.Sprint("shop/web-1", i), "1", "app-"+zone)
	}
	c.Namespaces[0].Labels["bulkhead.dev/admission"] = "route"
	c.Stamp(c.AddPod("ops/dns-0", "1", "infra-a"))
	c.Stamp(c.AddPod("ops/dns-1", "1", "infra-b"))
	if report := run(t, c); len(report.Findings)+len(report.Limits) > 0 {
		t.Errorf("got %+v", report)
	}
}

func TestMisplaced(t *testing.T) {
	astray := func(change func(*fixture, *v1.Pod)) func(*fixture) {
		return func(c *fixture) {
			c.AddNode("infra-a", "2")
			c.AddNode("app-a", "2")
			change(c, c.AddPod("ops/loki-0", "0", "app-a"))
			change(c, c.AddPod("ops/loki-1", "0", "app-a"))
		}
	}
	because := func(cause cluster.Cause) []found {
		return []found{{Check: Misplaced, Of: "loki", Group: "infra", Pods: "loki-0 loki-1", Nodes: "app-a", Fact: OutOfPlace{Cause: cause}}}
	}
	checkFindings(t, map[string]auditCase{
		"default-scheduler": {
			build: astray(func(_ *fixture, pod *v1.Pod) { pod.Spec.SchedulerName = v1.DefaultSchedulerName }),
			want:  because(cluster.OtherScheduler),
		},
		"a third scheduler, which admission leaves alone": {
			build: astray(func(_ *fixture, pod *v1.Pod) { pod.Spec.SchedulerName = "volcano" }),
			want:  because(cluster.OtherScheduler),
		},
		"nodeName": {
			build: astray(func(_ *fixture, pod *v1.Pod) { pod.ManagedFields = cluster.NodeNameManager() }),
			want:  because(cluster.NodeName),
		},
		"nodeName, where that is allowed": {infra: "pinnedPods: Anywhere", build: astray(func(_ *fixture, pod *v1.Pod) { pod.ManagedFields = cluster.NodeNameManager() })},
		"an exempt node": {
			build: astray(func(c *fixture, _ *v1.Pod) {
				c.SetPolicy("{exemptNodes: [{label: pool, values: [app]}], groups: [{name: infra}]}")
			}),
			want: because(cluster.PolicyChanged),
		},
		"in an overflow group, without having spilled": {
			infra: "overflow: {to: [app]}", build: astray(func(*fixture, *v1.Pod) {}),
			want: because(cluster.PolicyChanged),
		},
		"overflow under a stamp without a record": {
			infra: "overflow: {to: [app]}", build: astray(func(c *fixture, pod *v1.Pod) {
				c.Stamp(pod)
				delete(pod.Annotations, v1alpha1.StampRecordAnnotation)
			}),
			want: because(cluster.Overflow),
		},
		"overflow of a Deployment": {
			infra: "overflow: {to: [app]}", build: astray(func(c *fixture, pod *v1.Pod) {
				pod.Labels["pod-template-hash"] = "h"
				clustertest.Own(pod, "ReplicaSet", "loki-h")
				c.Spill(pod)
			}),
			want: because(cluster.Overflow),
		},
		"a changed policy": {
			build: astray(func(*fixture, *v1.Pod) {}),
			want:  because(cluster.PolicyChanged),
		},
		"a regrouped node": {
			build: astray(func(c *fixture, pod *v1.Pod) { c.Stamp(pod) }),
			want:  because(cluster.NodeRegrouped),
		},
		"mirror pods": {build: astray(func(_ *fixture, pod *v1.Pod) {
			pod.Name, pod.Annotations = "proxy-app-a", map[string]string{v1.MirrorPodAnnotationKey: "hash"}
		}), want: []found{
			{Check: Misplaced, Note: true, Of: "proxy", Group: "infra", Pods: "proxy-app-a proxy-app-a", Nodes: "app-a", Fact: OutOfPlace{Cause: cluster.Mirror}},
		}},
		"agents": {build: astray(func(_ *fixture, pod *v1.Pod) { clustertest.Own(pod, cluster.KindDaemonSet, "logs") })},
	}, Misplaced)
}

func TestSpread(t *testing.T) {
	on := func(nodes []string, pods ...string) func(*fixture) {
		return func(c *fixture) {
			for _, node := range nodes {
				c.AddNode(node, "4")
			}
			for i, node := range pods {
				c.AddPod(fmt.Sprint("shop/web-", i), "1", node)
			}
		}
	}
	one, zones := []string{"app-a"}, []string{"app-a", "app-b", "infra-c"}
	crowded := func(crowd Crowd) []found {
		return []found{{Check: Spread, Of: "web", Group: "app", Pods: "web-0 web-1", Nodes: "app-a", Fact: crowd}}
	}
	skewed := func(better string) []found {
		return crowded(Crowd{Mode: v1alpha1.SpreadRequired, Peers: 2, PerZone: map[string]int{"a": 2, "b": 0}, Emptier: []string{"b"}, Better: better})
	}
	checkFindings(t, map[string]auditCase{
		"a shared node":                       {app: "spread: {nodes: Preferred}", build: on(zones, "app-a", "app-a"), want: crowded(Crowd{Mode: v1alpha1.SpreadPreferred, Peers: 2, Better: "app-b"})},
		"no spread asked for":                 {build: on(zones, "app-a", "app-a")},
		"Preferred, and no way out":           {app: "spread: {nodes: Preferred}", build: on(one, "app-a", "app-a")},
		"Required, and no way out":            {app: "spread: {nodes: Required}", build: on(one, "app-a", "app-a"), want: crowded(Crowd{Mode: v1alpha1.SpreadRequired, Peers: 2})},
		"skewed zones":                        {app: "spread: {zones: Required}", build: on(zones, "app-a", "app-a"), want: skewed("app-b")},
		"another group's zone does not count": {app: "spread: {zones: Required}", build: on(zones, "app-a", "app-a", "app-b")},
		"the emptier zone is full": {app: "spread: {zones: Required}", build: func(c *fixture) {
			on(zones, "app-a", "app-a")(c)
			c.AddPod("shop/hog", "4", "app-b")
		}, want: skewed("")},
		"kept to a zone by their own selector": {app: "spread: {zones: Required}", build: func(c *fixture) {
			on(zones, "app-a", "app-a")(c)
			c.Pods[1].Spec.NodeSelector = map[string]string{v1.LabelTopologyZone: "a"}
		}},
		"their own looser constraint": {app: "spread: {zones: Required}", build: func(c *fixture) {
			on(zones)(c)
			const own = "topologySpreadConstraints: [{maxSkew: 3, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web}}}]"
			c.AddPod("shop/web-0", "1", "app-a", own)
			c.AddPod("shop/web-1", "1", "app-a", own)
		}},
		"stamped": {app: "spread: {zones: Required}", build: func(c *fixture) {
			on(zones, "app-a", "app-a")(c)
			c.Stamp(c.Pods[0])
			c.Stamp(c.Pods[1])
		}, want: skewed("app-b")},
	}, Spread)
}

func TestAgents(t *testing.T) {
	checkFindings(t, map[string]auditCase{
		"a new pool": {build: func(c *fixture) {
			c.AddNode("spot-a", "2", "spot=true:NoSchedule")
			c.AddNode("spot-b", "2", "spot=true:NoSchedule")
			c.AddNode("app-a", "2", "node.kubernetes.io/not-ready:NoSchedule")
			c.AddNode("master", "2", "node-role.kubernetes.io/control-plane:NoSchedule")
			c.AddDaemonSet("logs", "100m")
			c.AddDaemonSet("gpu", "100m", "nodeSelector: {pool: gpu}")
		}, want: []found{
			{Check: AgentMissing, Of: "logs", Nodes: "spot-a spot-b", Fact: MissedNodes{Taints: []v1.Taint{noSchedule("spot", "true")}}},
			{Check: AgentMissing, Note: true, Of: "logs", Nodes: "master", Fact: MissedNodes{Taints: []v1.Taint{noSchedule("node-role.kubernetes.io/control-plane", "")}}},
		}},
		"a node that was tainted under its agent": {build: func(c *fixture) {
			c.AddNode("infra-a", "2", "dedicated=infra:NoSchedule")
			c.AddNode("infra-b", "2", "dedicated=infra:NoSchedule")
			c.AddDaemonSet("logs", "100m")
			clustertest.Own(c.AddPod("ops/logs-a", "100m", "infra-a"), cluster.KindDaemonSet, "logs")
		}, want: []found{
			{Check: AgentMissing, Of: "logs", Nodes: "infra-a", Fact: MissedNodes{Taints: []v1.Taint{noSchedule("dedicated", "infra")}, StillRuns: true}},
			{Check: AgentMissing, Of: "logs", Nodes: "infra-b", Fact: MissedNodes{Taints: []v1.Taint{noSchedule("dedicated", "infra")}}},
		}},
		"resources": {build: func(c *fixture) {
			c.AddDaemonSet("logs", "0").Spec.Template.Spec.Containers[0].Resources.Limits = nil
			c.AddDaemonSet("podlevel", "0", "resources: {limits: {cpu: 1, memory: 1Gi}}").Spec.Template.Spec.Containers[0].Resources.Limits = nil
		}, want: []found{
			{Check: AgentResources, Of: "logs", Fact: UnsizedAgent{Containers: []string{"main"}, Lacks: Lacks{CPURequest: true, MemoryRequest: true, MemoryLimit: true}}},
		}},
	}, AgentMissing, AgentResources)
}

func TestDNS(t *testing.T) {
	with := func(nodes int, cpu string, replicas ...string) func(*fixture) {
		return func(c *fixture) {
			for i := range nodes {
				c.AddNode(fmt.Sprint("n", i), cpu)
			}
			for i, node := range replicas {
				c.AddPod(fmt.Sprint("kube-system/coredns-", i), "0", node).Labels["k8s-app"] = "kube-dns"
			}
		}
	}
	serving := func(nodes string, fact Fact) []found {
		return []found{{Check: DNS, Of: "coredns", Pods: "coredns-0 coredns-1", Nodes: nodes, Fact: fact}}
	}
	checkFindings(t, map[string]auditCase{
		"just enough":     {build: with(32, "16", "n0", "n1")},
		"a node more":     {build: with(33, "1", "n0", "n1"), want: serving("n0 n1", TooLittleDNS{Cores: 33, Wanted: 3})},
		"a core more":     {build: with(3, "171", "n0", "n1", ""), want: serving("n0 n1", TooLittleDNS{Cores: 513, Wanted: 3, HasEnough: true})},
		"one node of two": {build: with(2, "1", "n0", "n0"), want: serving("n0", DNSOnOneNode{})},
		"the only node":   {build: with(1, "1", "n0", "n0")},
	}, DNS)
}

func TestPendingCheck(t *testing.T) {
	waiting := func(cpu string, specs ...string) func(*fixture) {
		return func(c *fixture) {
			addSmallNodes(c, "infra-a")
			c.AddPod("ops/loki-0", cpu, "", specs...).CreationTimestamp.Time = c.Now
		}
	}
	pending := func(state diagnose.State, facts ...diagnose.Fact) []found {
		return []found{{Check: Pending, Of: "loki", Group: "infra", Pods: "loki-0", Fact: Waiting{Diagnosis: &diagnose.Diagnosis{State: state, Facts: facts}}}}
	}
	checkFindings(t, map[string]auditCase{
		"on its way":                       {build: waiting("1")},
		"too large, for default-scheduler": {build: waiting("3", stock), want: pending(diagnose.IsBlocked, diagnose.NewNode{Model: &v1.Node{}})},
		"for no scheduler":                 {build: waiting("1", "schedulerName: bulkhed"), want: pending(diagnose.Fits, diagnose.UnknownScheduler{Meant: v1alpha1.SchedulerName, IsTypo: true})},
	}, Pending)
}
