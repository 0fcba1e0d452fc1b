package explain

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bulkhead-scheduler/bulkhead/internal/advise/audit"
	"github.com/bulkhead-scheduler/bulkhead/internal/advise/capacity"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster/clustertest"
	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
)

const scratch = "volumes: [{name: data, emptyDir: {}}]"

type planStory struct {
	infra   string
	options capacity.Options
	build   func(c *fixture)
	// want has a line for the nodes of each kind, each workload that moves, and each that is blocked.
	want string
}

func tellPlans(t *testing.T, stories map[string]planStory) {
	for name, s := range stories {
		t.Run(name, func(t *testing.T) {
			c := clustertest.New(s.infra, "")
			s.build(c)
			made, err := audit.Plan(t.Context(), c.Index(), s.options, nil)
			if err != nil {
				t.Fatal(err)
			}
			p := PlanOf(c.Snapshot, made)
			var lines []string
			for _, nodes := range p.NodesToAdd {
				lines = append(lines, "add "+nodes.String())
			}
			for _, step := range made.Steps {
				lines = append(lines, fmt.Sprint(step.Method, " ", step.Workload.Name))
			}
			for _, b := range p.Blocked {
				lines = append(lines, fmt.Sprint(b.Reason, " ", b.Workload.Name))
			}
			for _, w := range made.Gathered {
				lines = append(lines, "gathered "+w.Name)
			}
			lines = append(lines, p.Unchecked...)
			if diff := cmp.Diff(strings.ReplaceAll(strings.TrimSpace(s.want), "\t", ""), strings.Join(lines, "\n")); diff != "" {
				t.Errorf("(-want +got):\n%s\ngot:\n%s", diff, strings.Join(lines, "\n"))
			}
		})
	}
}

func TestPlans(t *testing.T) {
	const drawn = "affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: dns}}}]}}"
	three := func(c *fixture) {
		c.AddNode("app-a", "8")
		c.AddNode("app-b", "8")
		c.AddDeployment("ops/loki", "1", []string{"app-a", "app-a", "app-b"})
	}
	size := v1.ResourceList{v1.ResourceCPU: resource.MustParse("2"), v1.ResourceMemory: resource.MustParse("4Gi")}
	tellPlans(t, map[string]planStory{
		"a disk goes before the pods that could take its room": {build: func(c *fixture) {
			addSmallNodes(c, "infra-a", "infra-b")
			c.AddNode("app-a", "8")
			c.AddDeployment("ops/argo", "2", []string{"app-a"})
			c.AddDisk(c.AddPod("ops/loki-0", "1", "app-a"), v1.LabelTopologyZone, "a")
		}, want: "Delete loki\nRestart argo"},
		"applications leave first": {build: func(c *fixture) {
			c.AddNode("infra-a", "2")
			c.AddNode("app-a", "4")
			c.AddDeployment("ops/argo", "2", []string{"app-a"})
			c.AddDeployment("shop/web", "1", []string{"infra-a"})
		}, want: "Restart web\nRestart argo"},
		"two that could only swap need room to pass": {build: func(c *fixture) {
			addSmallNodes(c, "infra-a", "app-a")
			c.AddDeployment("ops/argo", "2", []string{"app-a"})
			c.AddDeployment("shop/web", "2", []string{"infra-a"})
		}, want: "add 1 node to app in zone a, like app-a (cpu 2, memory 8Gi)\nRestart web\nRestart argo"},
		"a new node has agents": {build: func(c *fixture) {
			three(c)
			c.AddNode("infra-a", "2")
			c.AddDaemonSet("logs", "100m")
			c.Label("ops", "route") // Bulkhead also keeps room for the agent that infra-a lacks
		}, want: "add 2 nodes to infra in zone a, like infra-a (cpu 2, memory 8Gi)\nRestart loki"},
		"a pool that does not exist": {infra: "tolerations: [{key: dedicated, value: infra}]", options: capacity.Options{NodeSize: size}, build: three, want: `
			add 1 node to infra in zone a (cpu 2, memory 4Gi), labelled pool=infra, tainted dedicated=infra:NoSchedule
			add 1 node to infra in zone b (cpu 2, memory 4Gi), labelled pool=infra, tainted dedicated=infra:NoSchedule
			Restart loki`},
		"has the labels that every kubelet sets": {options: capacity.Options{NodeSize: size}, build: func(c *fixture) {
			c.AddNode("app-a", "8", "beta.kubernetes.io/os=linux")
			c.AddDeployment("ops/dns", "0", []string{"app-a"}, "nodeSelector: {beta.kubernetes.io/os: linux}")
		}, want: "add 1 node to infra in zone a (cpu 2, memory 4Gi), labelled pool=infra\nRestart dns"},
		"keeps replicas on several nodes": {options: capacity.Options{NodeSize: size}, build: func(c *fixture) {
			addSmallNodes(c, "app-a1", "app-a2", "app-a3")
			c.AddDeployment("ops/dns", "100m", []string{"app-a1", "app-a2", "app-a3"})
		}, want: "add 2 nodes to infra in zone a (cpu 2, memory 4Gi), labelled pool=infra\nRestart dns"},
		"unless they draw one another": {options: capacity.Options{NodeSize: size}, build: func(c *fixture) {
			addSmallNodes(c, "app-a1", "app-a2")
			c.AddDeployment("ops/dns", "100m", []string{"app-a1", "app-a2"}, drawn).Spec.Strategy = appsv1.DeploymentStrategy{Type: appsv1.RecreateDeploymentStrategyType}
		}, want: "add 1 node to infra in zone a (cpu 2, memory 4Gi), labelled pool=infra\nRestart dns\ngathered dns"},
		"a file that lacks the claims": {build: func(c *fixture) {
			addSmallNodes(c, "infra-a", "app-a")
			c.AddDisk(c.AddPod("ops/loki-0", "1", "app-a"), v1.LabelTopologyZone, "a")
			c.Others, c.Missing = nil, []string{cluster.KindClaim, cluster.KindVolume}
		}, want: "Delete loki\n" + disksUnchecked},
		"and has no size": {build: three, want: "Stranded loki"},
		"to outlast a node": {options: capacity.Options{Survive: capacity.SurviveNode}, build: func(c *fixture) {
			three(c)
			addSmallNodes(c, "infra-a", "infra-b")
		}, want: "add 1 node to infra in zone b, like infra-b (cpu 2, memory 8Gi)\nRestart loki"},
		"to outlast a zone": {options: capacity.Options{Survive: capacity.SurviveZone}, build: func(c *fixture) {
			three(c)
			addSmallNodes(c, "infra-a", "infra-b")
		}, want: `
			add 1 node to infra in zone a, like infra-a (cpu 2, memory 8Gi)
			add 1 node to infra in zone b, like infra-b (cpu 2, memory 8Gi)
			Restart loki`},
		"pods at home that Required would keep out": {infra: "spread: {nodes: Required}", build: func(c *fixture) {
			c.AddNode("infra-a", "2")
			c.AddDeployment("ops/dns", "0", []string{"infra-a", "infra-a"})
		}, want: "add 1 node to infra in zone a, like infra-a (cpu 2, memory 8Gi)"},
		"a template that has grown": {build: func(c *fixture) {
			addSmallNodes(c, "infra-a", "app-a")
			pod := c.AddPod("ops/loki-0", "1", "app-a")
			set := &appsv1.StatefulSet{ObjectMeta: metav1.ObjectMeta{Namespace: "ops", Name: "loki", UID: "loki"}, Status: appsv1.StatefulSetStatus{UpdateRevision: "new"}}
			set.Spec.Template.Spec = *pod.Spec.DeepCopy()
			set.Spec.Template.Spec.Containers[0].Resources.Requests[v1.ResourceCPU] = resource.MustParse("3")
			c.Controllers = append(c.Controllers, set)
		}, want: "Stranded loki"},
		"a Pending pod that lacks only room": {build: func(c *fixture) {
			c.AddNode("infra-a", "2")
			c.Label("ops", "route")
			c.Stamp(c.AddPod("ops/loki-0", "2", "infra-a"))
			c.Stamp(c.AddPod("ops/loki-1", "2", ""))
		}, want: "add 1 node to infra in zone a, like infra-a (cpu 2, memory 8Gi)\nWait loki"},
		"what no restart moves": {build: func(c *fixture) {
			addSmallNodes(c, "infra-a", "app-a")
			c.AddPod("ops/bare", "0", "app-a")
			clustertest.Own(c.AddPod("ops/job-0", "0", "app-a"), "Job", "job")
			c.AddPod("ops/named-0", "0", "app-a").ManagedFields = cluster.NodeNameManager()
			c.AddDeployment("ops/paused", "0", []string{"app-a"}).Spec.Paused = true
			c.AddPod("ops/scan-0", "0", "app-a", "nodeSelector: {kubernetes.io/hostname: app-a}")
			c.AddPod("ops/third-0", "0", "app-a", "schedulerName: volcano")
		}, want: "NoController bare\nJob job\nNodeName named\nPaused paused\nStranded scan\nOtherScheduler third"},
		"the controller moves what it may": {infra: "rebalance: {}", build: func(c *fixture) {
			three(c)
			c.AddNode("infra-a", "2")
			c.AddPod("ops/store-0", "500m", "app-a")
		}, want: "add 1 node to infra in zone a, like infra-a (cpu 2, memory 8Gi)\nStartFirst loki\nStartFirst loki\nStartFirst loki\nDelete store"},
		"no command loses data unasked": {build: func(c *fixture) {
			addSmallNodes(c, "infra-a", "app-a")
			c.AddDeployment("ops/grafana", "0", []string{"app-a"}, scratch)
			c.AddDeployment("ops/web", "0", []string{"app-a"}, scratch).Annotations = map[string]string{v1alpha1.EmptyDirsAnnotation: "Discard"}
		}, want: "Restart web\nLocalData grafana"},
		"a pod that keeps its data keeps its room": {build: func(c *fixture) {
			addSmallNodes(c, "infra-a", "app-a1", "app-a2")
			c.AddDeployment("ops/argo", "2", []string{"app-a1"})
			c.AddDeployment("shop/db", "1", []string{"infra-a"}, scratch)
		}, want: "add 1 node to infra in zone a, like infra-a (cpu 2, memory 8Gi)\nRestart argo\nLocalData db"},
		"workloads that have no pod now": {build: func(c *fixture) {
			addSmallNodes(c, "infra-a", "app-a")
			c.AddDeployment("ops/parked", "0", nil, "nodeSelector: {pool: app}")
			c.AddDeployment("ops/idle", "0", nil)
			c.AddDeployment("ops/never", "0", nil, "nodeSelector: {pool: gone}")
			c.Controllers = append(c.Controllers, clustertest.Decode[batchv1.CronJob](
				"{metadata: {namespace: ops, name: backup}, spec: {jobTemplate: {spec: {template: {spec: {nodeSelector: {pool: app}}}}}}}"))
		}, want: "Stranded parked\nStranded backup"},
		"a cluster that cannot stamp": {build: func(c *fixture) {
			three(c)
			c.Stamping = cluster.StampingMissing
		}, want: "NoAdmission loki"},
	})
}

func TestAPlanNamesWhatIsAtStake(t *testing.T) {
	for name, test := range map[string]struct {
		infra string
		build func(*fixture)
		want  []string
	}{
		"lost volumes": {"rebalance: {emptyDirs: Discard}", func(c *fixture) {
			c.AddNode("infra-a", "4")
			c.AddDeployment("ops/grafana", "0", []string{"app-a"}, "volumes: [{name: db, emptyDir: {}}, {name: cache, ephemeral: {}}]")
			c.AddStatefulSet("ops/prometheus", "0", []string{"app-a", "app-a"}, scratch)
		}, []string{
			"1 workload will lose data", "Data that will be lost true [{ [ops deployment/grafana: emptyDir volume db, ephemeral volume cache]",
			"ops statefulset/prometheus: a move would lose its data (emptyDir volume data)",
		}},
		"shares": {"rebalance: {downtime: WithinBudget}, splits: [{label: kind, shares: [{value: od, base: 1}, {value: spot, weight: 1}]}]", func(c *fixture) {
			c.AddNode("infra-a1", "4", "kind=od")
			c.AddNode("infra-a2", "4", "kind=spot")
			c.AddNode("infra-a3", "4")
			c.AddStatefulSet("ops/kafka", "0", []string{"infra-a1", "infra-a1", "infra-a3"})
		}, []string{
			"You restart these, and they keep a Ready pod false [{ [ops statefulset/kafka: 2 pods from infra-a1, infra-a3 to infra; kafka-1, kafka-2 to kind=spot]",
			"ops statefulset/kafka (for the reason Split)", "the split's pods cannot use infra-a3",
		}},
	} {
		c := clustertest.New(test.infra, "")
		c.AddNode("app-a", "4")
		test.build(c)
		got := fmt.Sprint(planOf(t, c).Outline(""))
		for _, want := range test.want {
			if !strings.Contains(got, want) {
				t.Errorf("%s: the plan lacks %q:\n%s", name, want, got)
			}
		}
	}
}

func TestAPoolToComeNamesWhatStrandsAPod(t *testing.T) {
	size := v1.ResourceList{v1.ResourceCPU: resource.MustParse("2"), v1.ResourceMemory: resource.MustParse("4Gi")}
	for want, spec := range map[string][2]string{
		"1 pod would not fit in infra: no node there has what it selects (worker=yes)": {"1", `nodeSelector: {worker: "yes", kubernetes.io/os: linux}`},
		"1 pod would not fit in infra: Insufficient cpu":                               {"3", "{}"},
	} {
		c := clustertest.New("", "")
		c.AddNode("app-a", "8", "worker=yes,kubernetes.io/os=linux")
		c.AddDeployment("ops/router", spec[0], []string{"app-a"}, spec[1])
		made, err := audit.Plan(t.Context(), c.Index(), capacity.Options{NodeSize: size}, nil)
		if err != nil {
			t.Fatal(err)
		}
		if got := PlanOf(c.Snapshot, made).Blocked; len(got) != 1 || got[0].Problem != want || strings.Contains(got[0].Fix, "--node-size") {
			t.Errorf("got %+v, want %s", got, want)
		}
	}
}
