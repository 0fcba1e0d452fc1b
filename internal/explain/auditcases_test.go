package explain

import (
	"fmt"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/bulkhead-scheduler/bulkhead/internal/advise/audit"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster/clustertest"
	"github.com/bulkhead-scheduler/bulkhead/internal/move/cost"
	"github.com/bulkhead-scheduler/bulkhead/internal/seq"
)

func TestASpreadThatWorkloadsShare(t *testing.T) {
	// racked puts the Deployments left and right, of one replica each, on two of the nodes app-a, app-b and app-c.
	racked := func(lastNode []string, rightOn, fields string) func(*fixture) {
		return func(c *fixture) {
			c.AddNode("app-a", "2", "rack=r1")
			c.AddNode("app-b", "2", "rack=r1")
			c.AddNode("app-c", "2", lastNode...)
			spread := "topologySpreadConstraints: [{topologyKey: rack, labelSelector: {matchLabels: {tier: db}}, " + fields + "}]"
			c.AddDeployment("shop/left", "0", []string{"app-a"}, spread)
			c.AddDeployment("shop/right", "0", []string{rightOn}, spread)
			for _, pod := range c.Pods {
				pod.Labels["tier"] = "db"
			}
		}
	}
	const (
		hard   = "maxSkew: 1, whenUnsatisfiable: DoNotSchedule"
		skewed = " (note) its own spread over rack has maxSkew 1, and selects 2 pods with rack=r1 and 0 with rack=r2\n" +
			"fix: once a node with rack=r2 has room, 'kubectl -n shop delete pod left-0'\n"
		idle = " (note) its own spread over rack has no effect in app, where every node has the value r1\n" +
			"fix: give app nodes with another value of rack, or list the pods under spec.exempt\n"
	)
	r1, r2 := []string{"rack=r1"}, []string{"rack=r2"}
	tell(t, map[string]auditStory{
		"in one rack of two": {build: racked(r2, "app-b", hard), want: "left" + skewed + "right" + skewed},
		"without a policy":   {build: func(c *fixture) { racked(r2, "app-b", hard)(c); c.Policy = nil }, want: "left" + skewed + "right" + skewed},
		"in the only rack":   {build: racked(r1, "app-b", hard), want: "left" + idle + "right" + idle},
		"in two racks":       {build: racked(r2, "app-c", hard)},
		"within maxSkew":     {build: racked(r2, "app-b", "maxSkew: 2, whenUnsatisfiable: DoNotSchedule")},
		"a soft spread":      {build: racked(r2, "app-b", "maxSkew: 1, whenUnsatisfiable: ScheduleAnyway")},
		"each by itself":     {build: racked(r2, "app-b", hard+", matchLabelKeys: [app]")},
		"a reserved rack":    {build: racked([]string{"rack=r2", "gpu:NoSchedule"}, "app-b", hard)},
	}, audit.OwnSpread)
}

func TestADeadlockIsNamedBeforeTheRollout(t *testing.T) {
	const apart = "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: proxy}}}]}}"
	full := func(change func(*fixture)) func(*fixture) {
		return func(c *fixture) {
			addSmallNodes(c, "app-a", "app-b")
			c.AddDeployment("shop/proxy", "0", []string{"app-a", "app-b"}, apart).Spec.Strategy.RollingUpdate.MaxUnavailable = new(intstr.FromInt32(0))
			change(c)
		}
	}
	const (
		stuck    = "proxy its next rollout would deadlock: no %snode takes a new pod (node(s) didn't match pod anti-affinity rules), and no old one goes until it runs\n"
		fix      = "fix: set spec.strategy.rollingUpdate.maxUnavailable to 1, or add a node"
		oneGroup = "{exempt: [{namespaces: [shop]}], groups: [{name: app}]}"
	)
	anywhere := fmt.Sprintf(stuck, "") + fix
	tell(t, map[string]auditStory{
		"stamped":    {build: full(func(c *fixture) { c.Label("shop", "stamp"); c.AddNode("infra-a", "2") }), want: fmt.Sprintf(stuck, "app ") + fix + " to app"},
		"unlabelled": {build: full(func(*fixture) {}), want: anywhere},
		"exempt":     {build: full(func(c *fixture) { c.SetPolicy(oneGroup) }), want: anywhere},
		"no groups":  {build: full(func(c *fixture) { c.SetPolicy("{drains: {}}") }), want: anywhere},
		"no policy":  {build: full(func(c *fixture) { c.Policy = nil }), want: anywhere},
		"unlabelled, and free to use another group's node": {build: full(func(c *fixture) { c.AddNode("infra-a", "2") })},
	}, audit.Rollout)
}

func TestEveryPodRuleIsChecked(t *testing.T) {
	web := func(c *fixture) {
		c.AddNode("app-a", "2")
		c.AddNode("infra-a", "2")
		c.AddPod("shop/web-0", "0", "app-a")
		c.AddPod("ops/loki-0", "0", "infra-a")
	}
	split := func(namespace string) string {
		return "{pods: {namespaces: [" + namespace + "]}, label: pool, shares: [{value: app, weight: 1}, {value: spot, weight: 1}]}"
	}
	const (
		unused = " namespaces shopp matches no pod\nfix: correct the rule, or remove it"
		taken  = " matches only pods that are exempt, in another group, or taken by an earlier rule of this list\nfix: reorder the list, or correct the rule"
	)
	tell(t, map[string]auditStory{
		"a split's typo": {app: "splits: [" + split("shopp") + "]", build: web,
			want: "spec.groups[1].splits[0].pods no namespace 'shopp'; is it 'shop'?\nspec.groups[1].splits[0].pods" + unused},
		"a right split":        {app: "splits: [" + split("shop") + "]", build: web},
		"another group's pods": {app: "splits: [" + split("ops") + "]", build: web, want: "spec.groups[1].splits[0].pods namespaces ops" + taken},
		"behind another split": {app: "splits: [" + split("shop") + ", " + split("shop") + "]", build: web, want: "spec.groups[1].splits[1].pods namespaces shop" + taken},
		"an override's typo": {app: "spread: {overrides: [{pods: {namespaces: [shopp]}, nodes: Required}]}", build: web,
			want: "spec.groups[1].spread.overrides[0].pods no namespace 'shopp'; is it 'shop'?\nspec.groups[1].spread.overrides[0].pods" + unused},
	}, audit.Typo, audit.UnusedRule)
}

func TestRevisionsNeedNotBePeers(t *testing.T) {
	// rollout has a pod in each of the ReplicaSets, which an Argo Rollout owns. The first two pods differ in the label role.
	rollout := func(hashes ...string) func(*fixture) {
		return func(c *fixture) {
			addSmallNodes(c, "app-a")
			for i, hash := range hashes {
				pod := c.AddPod(fmt.Sprint("shop/web-", i), "0", "app-a")
				pod.Labels = map[string]string{"app": "web", "rollouts-pod-template-hash": hash, "role": fmt.Sprint(min(i, 1))}
				clustertest.Own(pod, cluster.KindReplicaSet, "web-"+hash)
				c.Add(clustertest.Decode[appsv1.ReplicaSet](fmt.Sprintf(`metadata: {namespace: shop, name: web-%[1]s, uid: web-%[1]s,
  ownerReferences: [{apiVersion: argoproj.io/v1alpha1, kind: Rollout, name: web, uid: web, controller: true}]}`, hash)))
			}
		}
	}
	const soft = "spread: {nodes: Preferred}"
	tell(t, map[string]auditStory{
		"a canary": {app: soft, build: rollout("canary", "stable", "stable")},
		"one revision": {app: soft, build: rollout("stable", "stable", "canary"),
			want: "web its pods differ in the label role, so they are not one another's peers\nfix: add to the spread of app: ignoreLabels: [role]"},
	}, audit.Peers)
}

func TestDeletionCostsOfASplit(t *testing.T) {
	costs := func(annotations map[string]string) func(*fixture) {
		return func(c *fixture) {
			c.Label("shop", "route")
			c.AddNode("od-a", "8")
			c.AddNode("spot-a", "8")
			c.AddDeployment("shop/web", "1", []string{"od-a", "spot-a"})
			c.Pods[1].Annotations = annotations
		}
	}
	const named = "web (note) something else sets controller.kubernetes.io/pod-deletion-cost on 1 pod, so a scale-down may break the split\n" +
		"fix: stop what sets it, such as Karpenter's feature gate PodDeletionCostManagement, and remove the annotation from the pods"
	tell(t, map[string]auditStory{
		"Bulkhead's own": {app: clustertest.SpotSplit, build: costs(map[string]string{v1.PodDeletionCost: "-1", cost.Annotation: "-1"})},
		"none yet":       {app: clustertest.SpotSplit, build: costs(nil)},
		"overwritten":    {app: clustertest.SpotSplit, build: costs(map[string]string{v1.PodDeletionCost: "-7", cost.Annotation: "-1"}), want: named},
		"set first":      {app: clustertest.SpotSplit, build: costs(map[string]string{v1.PodDeletionCost: "-7"}), want: named},
		"cleared":        {app: clustertest.SpotSplit, build: costs(map[string]string{cost.Annotation: "-1"}), want: named},
		"no split":       {build: costs(map[string]string{v1.PodDeletionCost: "-7"})},
	}, audit.Split)
}

func TestAPlatformsAgentIsNoFault(t *testing.T) {
	for namespace, isNote := range map[string]bool{metav1.NamespaceSystem: true, "calico-system": true, "openshift-monitoring": true, "ops": false} {
		c := clustertest.New("", "")
		agent := c.AddDaemonSet("cni", "25m")
		agent.Namespace, agent.Spec.Template.Spec.Containers[0].Resources.Limits = namespace, nil
		found := seq.Filter(run(t, c).Findings, func(f Finding) bool { return f.Check == audit.AgentResources })
		if len(found) != 1 || found[0].Note != isNote {
			t.Errorf("%s: got %+v", namespace, found)
		}
	}
}

func TestNoRestartForAPodThatTheControllerMoves(t *testing.T) {
	astray := func(change func(*fixture)) func(*fixture) {
		return func(c *fixture) {
			addSmallNodes(c, "infra-a", "app-a")
			c.Label("ops", "stamp")
			c.AddDeployment("ops/web", "0", []string{"app-a"})
			change(c)
		}
	}
	const (
		moves   = "rebalance: {}"
		problem = "web 1 pod on app-a (app, not infra): placed by default-scheduler without a stamp\nfix: "
		wait    = "the controller moves such pods; if they stay, 'kubectl bulkhead status' says why"
		restart = "'kubectl -n ops rollout restart deployment/web'"
	)
	asIs := astray(func(*fixture) {})
	tell(t, map[string]auditStory{
		"moved":            {infra: moves, build: asIs, want: problem + wait},
		"no rebalance":     {build: asIs, want: problem + restart},
		"for other causes": {infra: "rebalance: {reasons: [Spread]}", build: asIs, want: problem + restart},
		"once labelled": {infra: moves, build: astray(func(c *fixture) { c.Label("ops", "") }),
			want: problem + "'kubectl label --overwrite namespace ops bulkhead.dev/admission=stamp', then " + wait},
		"opted out": {infra: moves, build: astray(func(c *fixture) { c.Pods[0].Annotations = map[string]string{"karpenter.sh/do-not-disrupt": "true"} }),
			want: problem + restart},
		"paused": {build: astray(func(c *fixture) {
			c.SetPolicy("{rebalance: {paused: true}, groups: [{name: infra, nodes: [{label: pool, values: [infra]}], pods: [{namespaces: [ops]}], rebalance: {}}, {name: app}]}")
		}), want: problem + restart},
		"uneven": {app: moves + ", spread: {nodes: Required}", build: func(c *fixture) {
			addSmallNodes(c, "app-a", "app-b")
			c.Label("shop", "stamp")
			c.AddDeployment("shop/web", "0", []string{"app-a", "app-a"})
		}, want: "web 2 of 2 replicas share app-a: the group asks for spread.nodes: Required\nfix: " + wait},
	}, audit.Misplaced, audit.Spread)
	tellWhy(t, map[string]podStory{"why": {infra: moves, build: func(c *fixture) *v1.Pod { asIs(c); return c.Pods[0] },
		want: "Misplaced: is on app-a in group app, not where the policy wants it: placed by default-scheduler without a stamp\nstep: " + wait}})
}

func TestRouteIsAdvisedOnlyWhereAStampFallsShort(t *testing.T) {
	for name, test := range map[string]struct {
		infra   string
		hasDisk bool
		want    string
	}{
		"nodes alone":             {want: "stamp"},
		"Required spread":         {infra: "spread: {nodes: Required, zones: Required}", want: "stamp"},
		"moves":                   {infra: "rebalance: {}", want: "stamp"},
		"a disk":                  {hasDisk: true, want: "stamp"},
		"a disk, and hard zones":  {infra: "spread: {zones: Required}", hasDisk: true, want: "route"},
		"Preferred spread":        {infra: "spread: {nodes: Preferred}", want: "route"},
		"Preferred for some pods": {infra: "spread: {overrides: [{pods: {podSelector: {matchLabels: {app: loki}}}, zones: Preferred}]}", want: "route"},
		"overflow":                {infra: "overflow: {to: [app]}", want: "route"},
		"usage":                   {infra: "usage: {cpu: 80}", want: "route"},
	} {
		c := clustertest.New(test.infra, "")
		if pod := c.AddPod("ops/loki-0", "0", ""); test.hasDisk {
			c.AddDisk(pod, v1.LabelTopologyZone, "a")
		}
		if s := c.Index(); s.BestAdmission("ops") != test.want || s.BestAdmission("shop") != "stamp" {
			t.Errorf("%s: ops gets %s, and shop %s", name, s.BestAdmission("ops"), s.BestAdmission("shop"))
		}
	}
}
