package explain

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bulkhead-scheduler/bulkhead/internal/advise/audit"
	"github.com/bulkhead-scheduler/bulkhead/internal/advise/capacity"
	"github.com/bulkhead-scheduler/bulkhead/internal/advise/preflight"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster/clustertest"
	"github.com/bulkhead-scheduler/bulkhead/internal/simulate"
	"github.com/bulkhead-scheduler/bulkhead/pkg/policy"
)

func TestTheWordsForFindings(t *testing.T) {
	c := clustertest.New("", "")
	c.AddNode("infra-a", "2")
	c.AddNode("new", "2", "pool=system-v2")
	c.AddNode("bare", "2")
	loki, dns := c.AddPod("ops/loki-0", "1", "infra-a"), &v1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem}}
	s, infra, app := c.Index(), c.Policy.Groups()[0], c.Policy.Groups()[1]
	noSchedule := func(key, value string) v1.Taint {
		return v1.Taint{Key: key, Value: value, Effect: v1.TaintEffectNoSchedule}
	}
	typo := func(noun audit.Noun) audit.Finding {
		return audit.Finding{Fact: audit.Mistyped{Noun: noun, Given: "opps", Near: "ops"}}
	}
	for _, test := range []struct {
		finding audit.Finding
		want    string
	}{
		{audit.Finding{Fact: audit.MissingPolicy{}},
			`there is no PlacementPolicy, so nothing is separated
			fix: write one with 'kubectl bulkhead init', and see what it takes with 'kubectl bulkhead plan --policy FILE'`},
		{audit.Finding{Nodes: []string{"infra-a"}, Fact: audit.OpenNodes{Taint: noSchedule("role", "infra"), Tolerated: true}},
			`no taint keeps default-scheduler from putting other pods on infra-a
			fix: have the group's pods stamped, give DaemonSets the toleration, then taint the nodes and their pool with role=infra:NoSchedule`},
		{audit.Finding{Fact: audit.IdleRule{Rule: &infra.PodRules[0]}},
			`namespaces ops matches no pod
			fix: correct the rule, or remove it`},
		{audit.Finding{Fact: audit.IdleRule{Rule: &infra.PodRules[0], Shadowed: true}},
			`namespaces ops matches only pods that are exempt or in an earlier group
			fix: reorder the groups, or remove the rule`},
		{audit.Finding{Fact: audit.IdleRule{Rule: &policy.NodeRule{Label: "pol"}}},
			`pol matches no node
			fix: correct the label, add such a node, or remove the rule`},
		{audit.Finding{Fact: audit.IdleRule{Rule: &policy.NodeRule{Label: "pool"}, Shadowed: true}},
			`pool matches only nodes that an earlier group takes
			fix: reorder the groups, or remove the rule`},
		{audit.Finding{Nodes: []string{"spot-a", "spot-b"}, Fact: audit.MissedNodes{Taints: []v1.Taint{noSchedule("spot", "true")}}},
			`misses spot-a, spot-b: it does not tolerate spot=true:NoSchedule
			fix: add to its tolerations {key: spot, value: "true", effect: NoSchedule}`},
		{audit.Finding{Nodes: []string{"infra-a"}, Fact: audit.MissedNodes{Taints: []v1.Taint{noSchedule("gpu", "")}, StillRuns: true}},
			`will miss infra-a once its pod there is replaced: it does not tolerate gpu:NoSchedule
			fix: add to its tolerations {key: gpu, operator: Exists, effect: NoSchedule}`},
		{audit.Finding{Fact: audit.UnsizedAgent{Containers: []string{"main"}, Lacks: audit.Lacks{CPURequest: true, MemoryRequest: true, MemoryLimit: true}}},
			`container main has no cpu request, no memory request, no memory limit
			fix: set resources in the template: requests are the room kept for an agent, and a memory limit protects its node`},
		{audit.Finding{Pods: c.Pods, Fact: audit.TooLittleDNS{Cores: 513, Wanted: 3}},
			`1 replica for 3 nodes and 513 cores; one per 16 nodes or 256 cores makes 3
			fix: scale it to 3, or run cluster-proportional-autoscaler`},
		{audit.Finding{Pods: c.Pods, Fact: audit.TooLittleDNS{Cores: 513, Wanted: 3, HasEnough: true}},
			`1 replica for 3 nodes and 513 cores; one per 16 nodes or 256 cores makes 3
			fix: it has enough pods, but some are Pending: ask 'kubectl bulkhead why'`},
		{audit.Finding{Nodes: []string{"n0"}, Fact: audit.DNSOnOneNode{}},
			`every replica is on n0
			fix: run two or more, with spread.nodes: Required in their group, and restart them`},
		{audit.Finding{Group: app, Nodes: []string{"new"}, Fact: audit.StrayNodes{Taint: noSchedule("dedicated", "infra"), Meant: infra}},
			`the pool pool=system-v2, which is new: tainted dedicated=infra:NoSchedule like the nodes of infra, but counted in app, so the pods of neither group can run there
			fix: add system-v2 to spec.groups[0].nodes[0].values`},
		{audit.Finding{Group: app, Nodes: []string{"bare"}, Fact: audit.StrayNodes{Taint: noSchedule("dedicated", "infra"), Meant: infra}},
			`bare: tainted dedicated=infra:NoSchedule like the nodes of infra, but counted in app, so the pods of neither group can run there
			fix: label them pool=infra, or list them under spec.exemptNodes`},
		{audit.Finding{Group: infra, Fact: audit.OneDomain{Key: "karpenter.sh/capacity-type", Value: "on-demand"}},
			`its own spread over karpenter.sh/capacity-type has no effect in infra, where every node has the value on-demand
			fix: give infra nodes with another value of karpenter.sh/capacity-type, or list the pods under spec.exempt`},
		{audit.Finding{Fact: audit.MixedPlatforms{Key: v1.LabelArchStable, Values: []string{"amd64", "arm64"}, Exposed: 1}},
			`its pods can meet nodes whose kubernetes.io/arch is amd64 or arm64, and an image may run on only one of those; that label is not selected by 1 workload
			fix: use images for each platform, select kubernetes.io/arch in the templates, or give each platform its own group`},
		{audit.Finding{Group: infra, Fact: audit.OverflowAsRoom{}},
			`Cluster Autoscaler counts the nodes that it may overflow to as room for its pods, and so can shrink the group itself
			fix: set a minimum size on the node pools of infra, or remove its overflow`},
		{audit.Finding{Nodes: []string{"bare"}, Fact: audit.UnzonedNodes{}},
			`spread.zones is Required, so no spread pod can use a node without the label topology.kubernetes.io/zone: bare
			fix: label the nodes, or set spread.zones: Preferred`},
		{audit.Finding{Group: infra, Fact: audit.TooFewZones{Zones: []string{"a", "b"}, MinZones: 3}},
			`it has 2 zones (a, b) and minZones is 3, so no workload can run more than 2 replicas
			fix: give infra nodes in 3 zones, or lower minZones`},
		{audit.Finding{Group: infra, Fact: audit.StuckRollout{StuckRollout: capacity.StuckRollout{Reason: "node(s) didn't match pod anti-affinity rules", MaxUnavailable: 1}}},
			`its next rollout would deadlock: no infra node takes a new pod (node(s) didn't match pod anti-affinity rules), and no old one goes until it runs
			fix: set spec.strategy.rollingUpdate.maxUnavailable to 1, or add a node to infra`},
		{audit.Finding{Group: app, Fact: audit.Strangers{Labels: []string{"broker-id"}}},
			`its pods differ in the label broker-id, so they are not one another's peers
			fix: add to the spread of app: ignoreLabels: [broker-id]`},
		{audit.Finding{Group: infra, Fact: audit.Shortage{Shortage: &capacity.Shortage{Pods: c.Pods, Reason: "too far", Models: c.Nodes[:1], Disks: []cluster.Disk{{Claim: "data", Zones: []string{"a"}}}}}},
			`1 pod would not fit in infra: too far; claim data is in zone a
			fix: add 1 node like infra-a to infra in zone a before moving pods there`},
		{audit.Finding{Group: infra, Pods: c.Pods, Fact: audit.Stranded{UnschedulablePod: &capacity.UnschedulablePod{Pod: loki, Reason: "too far", Disks: []cluster.Disk{{Claim: "data", Nodes: []string{"app-a"}}}}}},
			`1 pod would not fit in infra: too far; claim data is on node app-a
			fix: a local disk cannot follow its pod: move the data, or list the pods under spec.exempt`},
		{audit.Finding{Group: infra, Pods: c.Pods, Fact: audit.Stranded{UnschedulablePod: &capacity.UnschedulablePod{Pod: loki, Reason: "too large"}}},
			`1 pod would not fit in infra: too large
			fix: more nodes like those of infra would not help: add another kind, or change the pod's requests, rules or group`},
		{audit.Finding{Check: audit.Restart, Fact: audit.Stranded{UnschedulablePod: &capacity.UnschedulablePod{Pod: loki, Reason: "too far", RoutingHelps: true}}},
			`a restart would leave a pod Pending: too far
			fix: default-scheduler holds it to the stamp's zone spread, which Bulkhead lifts for a disk: 'kubectl label --overwrite namespace ops bulkhead.dev/admission=route'`},
		{audit.Finding{Check: audit.Restart, Fact: audit.Stranded{UnschedulablePod: &capacity.UnschedulablePod{Pod: dns, Reason: "too far", RoutingHelps: true}}},
			`a restart would leave a pod Pending: too far
			fix: default-scheduler holds it to the stamp's zone spread: give it zones: Preferred under spread.overrides`},
		{audit.Finding{Group: infra, Pods: c.Pods, Fact: audit.Loss{Name: "infra-a", Others: []string{"infra-b"}, Models: c.Nodes[:1]}},
			`without infra-a, 1 pod of ops statefulset/loki would not fit (no node is left); likewise without infra-b
			fix: add 1 node like infra-a to infra in zone a`},
		{audit.Finding{Check: audit.ZoneLoss, Fact: audit.LostReplicas{Name: "a", Finding: preflight.Finding{Cause: preflight.DiskLost, Replicas: 1}}},
			`without zone a, it would stay down: the pod's disk is in a zone where no node remains`},
		{audit.Finding{Check: audit.ZoneLoss, Fact: audit.LostReplicas{Name: "a", Finding: preflight.Finding{Cause: preflight.DiskLost, Replicas: 3, ReadyAtEnd: 2}}},
			`without zone a, it would keep 2 of 3 replicas: the pod's disk is in a zone where no node remains`},
		{audit.Finding{Nodes: []string{"app-a"}, Fact: audit.BlocksAutoscalers{HeldDespiteBudget: preflight.HeldDespiteBudget{Budget: "web", LocalService: "lb"}}},
			`the PodDisruptionBudget web allows no disruption, so no autoscaler will remove app-a; a hold would not protect it, since the Service lb has externalTrafficPolicy: Local
			fix: run at least two replicas, and make the budget's limit maxUnavailable: 1`},
		{audit.Finding{Fact: audit.WrongRequests{Requests: []audit.WrongRequest{{Container: "main", Resource: v1.ResourceCPU, Requested: 100, Needed: 1800, Suggested: 2160}}}},
			`container main asks for cpu 100m and uses 1800m
			fix: request cpu: 2160m for main; but this is one reading and not a history, so look at its peaks first`},
		{audit.Finding{Fact: audit.WrongRequests{Requests: []audit.WrongRequest{{Container: "main", Resource: v1.ResourceCPU, Requested: 2000, Needed: 4000, Suggested: 4000, IsRecommended: true}}}},
			`container main asks for cpu 2 and its VerticalPodAutoscaler recommends 4
			fix: request cpu: 4 for main`},
		{audit.Finding{Fact: audit.NoShares{}},
			"new pods get no share, since " + noSharesCause + "\nfix: " + noSharesRepair},
		{audit.Finding{Group: app, Fact: audit.UnlabelledSplit{Split: &policy.Split{Label: "pool"}}},
			"no node of app has the label pool, so the split's new pods would be Pending\nfix: correct the label, or label the nodes"},
		{typo(audit.NodeLabel), "no node has the label 'opps'; is it 'ops'?"},
		{typo(audit.NamespaceName), "no namespace 'opps'; is it 'ops'?"},
		{typo(audit.PodLabel), "no pod has the label 'opps'; is it 'ops'?"},
		{typo(audit.TaintName), "none of its nodes has the taint 'opps'; is it 'ops'?"},
		{typo(audit.OwnLabel), "Bulkhead ignores the label 'opps'; is it 'ops'?"},
		{typo(audit.CheckName), "bulkhead.dev/audit-skip names no check 'opps'; is it 'ops'?"},
	} {
		got, fix := finding(s, &test.finding)
		if fix != "" {
			got += "\nfix: " + fix
		}
		if got, want := strings.ReplaceAll(got, "`", "'"), strings.ReplaceAll(test.want, "\t", ""); got != want {
			t.Errorf("%T:\ngot  %s\nwant %s", test.finding.Fact, got, want)
		}
	}
}

func TestTheWordsForLimits(t *testing.T) {
	app := &policy.Group{Name: "app"}
	got := limits([]simulate.Limit{{Stage: simulate.Stage{Task: simulate.LosingNode, Group: app}, Done: 156}, {Stage: simulate.Stage{Task: simulate.LosingZone, Group: app}}})
	want := []string{"node losses in app were simulated for its 156 fullest nodes", "zone losses in app were simulated without spread and pod affinity"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
