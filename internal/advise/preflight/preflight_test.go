package preflight

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	v1 "k8s.io/api/core/v1"

	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster/clustertest"
	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
)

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

func TestNoRoomGivesTheReasonOfTheNodesThatLackRoom(t *testing.T) {
	c := newFixture()
	// The node that is added for either workload takes the other too.
	for _, name := range []string{"shop/api", "shop/web"} {
		c.AddDeployment(name, "2", []string{"old-a"}, "nodeSelector: {topology.kubernetes.io/zone: a}")
	}
	c.fill("new-a")
	c.run(t, "old-a")
	for _, got := range c.result.Findings[:2] {
		if got.Cause != NoRoom || got.Detail != "Insufficient cpu" {
			t.Errorf("%s has %s: %s", got.Workload, got.Cause, got.Detail)
		}
	}
}
