package audit

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bulkhead-scheduler/bulkhead/internal/advise/capacity"
	"github.com/bulkhead-scheduler/bulkhead/internal/advise/preflight"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster/clustertest"
	"github.com/bulkhead-scheduler/bulkhead/internal/simulate"
)

const (
	lacksCPU    = "Insufficient cpu"
	repelled    = "node(s) didn't match pod anti-affinity rules"
	stock       = "schedulerName: default-scheduler"
	onePerNode  = "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: proxy}}}]}}"
	zonesNeeded = "spread: {zones: Required}"
)

func addSmallNodes(c *fixture, names ...string) {
	for _, name := range names {
		c.AddNode(name, "2")
	}
}

// disksInAAB is a StatefulSet at home, whose disks leave zone c empty.
func disksInAAB(namespace, pool, mode string) func(*fixture) {
	return func(c *fixture) {
		addSmallNodes(c, pool+"-a", pool+"-b", pool+"-c")
		c.Label(namespace, mode)
		for i, zone := range []string{"a", "a", "b"} {
			c.AddDisk(c.AddPod(fmt.Sprint(namespace, "/loki-", i), "0", pool+"-"+zone, map[string]string{"stamp": stock, "route": "{}"}[mode]), v1.LabelTopologyZone, zone)
		}
	}
}

// short is so many pods that need added nodes. A model is "NODE in ZONE".
func short(pods int, reason string, models ...string) *capacity.Shortage {
	shortage := &capacity.Shortage{Pods: make([]*v1.Pod, pods), Reason: reason}
	for _, model := range models {
		name, zone, _ := strings.Cut(model, " in ")
		shortage.Models = append(shortage.Models, &v1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{v1.LabelTopologyZone: zone}}})
	}
	return shortage
}

func TestForesight(t *testing.T) {
	const farFromDisk, claim = "node(s) didn't match PersistentVolume's node affinity", "data-loki-0"
	inZoneC := short(1, farFromDisk, "infra-a in c")
	inZoneC.Disks = []cluster.Disk{{Claim: claim, Zones: []string{"c"}}}
	onItsNode := &capacity.UnschedulablePod{Reason: farFromDisk, Disks: []cluster.Disk{{Claim: claim, Nodes: []string{"app-a"}}}}
	afterRestart := func(group string) []found {
		pod := &capacity.UnschedulablePod{Reason: farFromDisk, Disks: []cluster.Disk{{Claim: claim, Zones: []string{"a"}}}, RoutingHelps: true}
		return []found{{Check: Restart, Of: "loki", Group: group, Pods: "loki-0 loki-1 loki-2", Fact: Stranded{UnschedulablePod: pod}}}
	}
	checkFindings(t, map[string]auditCase{
		"a disk in a zone that the group lacks": {build: func(c *fixture) {
			c.Preview = true
			addSmallNodes(c, "infra-a", "app-c")
			c.AddDisk(c.AddPod("ops/loki-0", "1", "app-c"), v1.LabelTopologyZone, "c")
		}, want: []found{
			{Check: NoRoom, Of: "loki", Group: "infra", Pods: "loki-0", Fact: Shortage{Shortage: inZoneC}},
		}},
		"a local disk": {build: func(c *fixture) {
			addSmallNodes(c, "infra-a", "app-a")
			c.AddDisk(c.AddPod("ops/loki-0", "1", "app-a"), v1.LabelHostname, "app-a")
		}, want: []found{
			{Check: NoRoom, Of: "loki", Group: "infra", Pods: "loki-0", Fact: Stranded{UnschedulablePod: onItsNode}},
		}},
		"merely stamped":                       {infra: zonesNeeded, build: disksInAAB("ops", "infra", "stamp"), want: afterRestart("infra")},
		"merely stamped, and not to be routed": {app: zonesNeeded, build: disksInAAB("kube-system", "app", "stamp"), want: afterRestart("app")},
		"routed":                               {infra: zonesNeeded, build: disksInAAB("ops", "infra", "route")},
		"nodes without a zone":                 {infra: zonesNeeded, build: func(c *fixture) { c.AddNode("bare", "2", "pool=infra") }, want: []found{{Check: Zones, Group: "infra", Nodes: "bare", Fact: UnzonedNodes{}}}},
		"too few zones": {infra: "spread: {zones: Required, minZones: 3}", build: func(c *fixture) { addSmallNodes(c, "infra-a", "infra-b") }, want: []found{
			{Check: Zones, Group: "infra", Fact: TooFewZones{Zones: []string{"a", "b"}, MinZones: 3}},
		}},
		"as many replicas as nodes": {build: func(c *fixture) {
			c.Preview = true
			addSmallNodes(c, "infra-a", "infra-b", "infra-c", "app-a", "app-b", "app-c")
			c.AddDeployment("ops/proxy", "0", []string{"app-a", "app-b", "app-c"}, onePerNode)
		}, want: []found{
			{Check: Rollout, Of: "proxy", Group: "infra", Fact: StuckRollout{StuckRollout: capacity.StuckRollout{Reason: repelled, Repels: true, MaxUnavailable: 1}}},
		}},
		"a replica fewer": {build: func(c *fixture) {
			c.Preview = true
			addSmallNodes(c, "infra-a", "infra-b", "infra-c", "app-a", "app-b")
			c.AddDeployment("ops/proxy", "0", []string{"app-a", "app-b"}, onePerNode)
		}},
		"not one another's peers": {app: "spread: {nodes: Preferred}", build: func(c *fixture) {
			addSmallNodes(c, "app-a")
			for i := range 2 {
				c.AddPod(fmt.Sprint("shop/kafka-", i), "0", "app-a").Labels["broker-id"] = fmt.Sprint(i)
			}
		}, want: []found{
			{Check: Peers, Of: "kafka", Group: "app", Pods: "kafka-0 kafka-1", Fact: Strangers{Labels: []string{"broker-id"}}},
		}},
	}, NoRoom, Restart, Zones, Rollout, Peers)
}

func TestLosses(t *testing.T) {
	// replicas gives each node 2 CPUs and one replica.
	replicas := func(cpu string, nodes ...string) func(*fixture) {
		return func(c *fixture) {
			for i, node := range nodes {
				c.AddNode(node, "2")
				c.AddPod(fmt.Sprint("ops/loki-", i), cpu, node)
			}
		}
	}
	const zoneA = "infra-a1 infra-a2 infra-a3 infra-a4"
	// A loss has no reason if no node is left.
	const noNode, uneven = "", "node(s) didn't match pod topology spread constraints"
	without := func(name string, shortage *capacity.Shortage, others ...string) Loss {
		return Loss{Name: name, Reason: shortage.Reason, Models: shortage.Models, Others: others}
	}
	keeps := func(name string, ready, replicas int, cause preflight.Cause) LostReplicas {
		return LostReplicas{Name: name, Finding: preflight.Finding{ReadyAtEnd: ready, Replicas: replicas, Cause: cause}}
	}
	checkFindings(t, map[string]auditCase{
		"just enough room": {build: replicas("1", "infra-a", "infra-b")},
		"room in sum, but on no one node": {build: replicas("1100m", "infra-a1", "infra-a2", "infra-a3"), want: []found{
			{Check: NodeLoss, Group: "infra", Pods: "loki-0", Nodes: "infra-a1", Fact: without("infra-a1", short(1, lacksCPU, "infra-a1 in a"), "infra-a2", "infra-a3")},
		}},
		"another group's room is no help": {build: func(c *fixture) {
			replicas("1", "infra-a")(c)
			c.AddNode("app-b", "64")
		}, want: []found{
			{Check: NodeLoss, Group: "infra", Pods: "loki-0", Nodes: "infra-a", Fact: without("infra-a", short(1, noNode, "infra-a in a"))},
			{Check: NodeLoss, Note: true, Of: "loki", Group: "infra", Pods: "loki-0", Nodes: "infra-a", Fact: keeps("infra-a", 0, 1, preflight.NoRoom)},
			{Check: ZoneLoss, Group: "infra", Pods: "loki-0", Nodes: "infra-a", Fact: without("a", short(1, noNode, "infra-a in b"))},
			{Check: ZoneLoss, Note: true, Of: "loki", Group: "infra", Pods: "loki-0", Nodes: "infra-a", Fact: keeps("a", 0, 1, preflight.NoRoom)},
		}},
		"a node, but not a zone": {build: replicas("1", "infra-a1", "infra-a2", "infra-a3", "infra-a4", "infra-b"), want: []found{
			{Check: ZoneLoss, Group: "infra", Pods: "loki-1 loki-2 loki-3", Nodes: zoneA, Fact: without("a", short(3, lacksCPU, "infra-a2 in b", "infra-a4 in b"))},
			{Check: ZoneLoss, Note: true, Of: "loki", Group: "infra", Pods: "loki-1 loki-2 loki-3", Nodes: zoneA, Fact: keeps("a", 2, 5, preflight.NoRoom)},
		}},
		"one to a node": {infra: "spread: {nodes: Required}", build: replicas("0", "infra-a1", "infra-a2"), want: []found{
			{Check: NodeLoss, Group: "infra", Pods: "loki-0", Nodes: "infra-a1", Fact: without("infra-a1", short(1, repelled, "infra-a1 in a"), "infra-a2")},
		}},
		"room kept for an agent": {build: func(c *fixture) {
			replicas("1", "infra-a1")(c)
			c.AddNode("infra-a2", "1", "logs=yes")
			c.AddDaemonSet("logs", "100m", `nodeSelector: {logs: "yes"}`)
		}, want: []found{
			{Check: NodeLoss, Group: "infra", Pods: "loki-0", Nodes: "infra-a1", Fact: without("infra-a1", short(1, "node(s) kept room for DaemonSet ops/logs", "infra-a1 in a"))},
			{Check: NodeLoss, Note: true, Of: "loki", Group: "infra", Pods: "loki-0", Nodes: "infra-a1", Fact: keeps("infra-a1", 0, 1, preflight.NoRoom)},
		}},
		"waiting by design is no fault": {infra: "spread: {zones: Required, minZones: 2}", build: replicas("0", "infra-a", "infra-b"), want: []found{
			{Check: NodeLoss, Group: "infra", Pods: "loki-0", Nodes: "infra-a", Fact: without("infra-a", short(1, uneven, "infra-a in a"), "infra-b")},
			{Check: ZoneLoss, Note: true, Of: "loki", Group: "infra", Pods: "loki-0", Nodes: "infra-a", Fact: keeps("a", 1, 2, preflight.Rules)},
		}},
	}, NodeLoss, ZoneLoss)
}

func TestPreview(t *testing.T) {
	checkFindings(t, map[string]auditCase{
		"tolerations come with the stamp": {infra: "tolerations: [{key: dedicated, operator: Exists}]", build: func(c *fixture) {
			c.Preview = true
			c.AddNode("infra-a", "2", "dedicated:NoSchedule")
			c.AddNode("app-a", "8")
			for i := range 5 {
				c.AddPod(fmt.Sprint("ops/loki-", i), "1", "app-a")
			}
		}, want: []found{
			{Check: NoRoom, Of: "loki", Group: "infra", Pods: "loki-2 loki-3 loki-4", Fact: Shortage{Shortage: short(3, lacksCPU, "infra-a in a", "infra-a in a")}},
		}},
		"pods that swap need room to pass each other": {build: func(c *fixture) {
			c.Preview = true
			c.AddNode("infra-a", "2")
			c.AddNode("app-a", "2")
			c.AddPod("ops/loki-0", "2", "app-a")
			c.AddPod("shop/web-0", "2", "infra-a")
		}, want: []found{
			{Check: NoRoom, Of: "web", Group: "app", Pods: "web-0", Fact: Shortage{Shortage: short(1, lacksCPU, "app-a in a")}},
		}},
		"the old stamp goes, and the pod's own affinity stays": {build: func(c *fixture) {
			c.AddNode("infra-a", "2", "disk=ssd")
			c.AddNode("app-a", "2")
			c.Stamp(c.AddPod("ops/free-0", "0", "infra-a"))
			c.Stamp(c.AddPod("ops/ssd-0", "0", "infra-a",
				"affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: disk, operator: Exists}]}]}}}"))
			c.Preview = true
			c.SetPolicy("groups: [{name: infra, nodes: [{label: pool, values: [infra]}], pods: [{namespaces: [kube-system]}]}, {name: app}]")
		}, want: []found{
			{Check: NoRoom, Of: "ssd", Group: "app", Pods: "ssd-0", Fact: Stranded{UnschedulablePod: &capacity.UnschedulablePod{Reason: "node(s) didn't match Pod's node affinity/selector", Selection: "disk Exists"}}},
		}},
	}, NoRoom)
}

// A cluster too large for every plugin on every pod is still found wanting, and the report says what was left out.
func TestLargeCluster(t *testing.T) {
	c := clustertest.New("", "")
	for i := range 1500 {
		node := c.AddNode(fmt.Sprintf("app-%c%d", 'a'+i%2, i), "4")
		c.AddPod(fmt.Sprint("shop/web-", i), "3", node.Name)
	}
	report := run(t, c)
	app := c.Policy.Groups()[1]
	want := []simulate.Limit{
		{Stage: simulate.Stage{Task: simulate.Draining}},
		{Stage: simulate.Stage{Task: simulate.LosingNode, Group: app}, Done: 156},
		{Stage: simulate.Stage{Task: simulate.LosingZone, Group: app}},
	}
	if diff := cmp.Diff(want, report.Limits, tellingFields); diff != "" {
		t.Errorf("limits (-want +got):\n%s", diff)
	}
	i := slices.IndexFunc(report.Findings, func(f Finding) bool { return f.Check == ZoneLoss })
	if i < 0 {
		t.Fatal("no zone's loss is reported")
	}
	if loss := report.Findings[i].Fact.(Loss); loss.Name != "a" || len(report.Findings[i].Pods) != 750 || loss.Reason != lacksCPU || !slices.Equal(loss.Others, []string{"b"}) {
		t.Errorf("without %s, and %v, %d pods have no room: %s", loss.Name, loss.Others, len(report.Findings[i].Pods), loss.Reason)
	}
}
