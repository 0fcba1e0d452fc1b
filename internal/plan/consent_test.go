package plan

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"

	"github.com/bulkhead-scheduler/bulkhead/internal/cluster/clustertest"
	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
)

func TestMayMove(t *testing.T) {
	type story struct {
		*clustertest.Cluster
		d   *appsv1.Deployment
		pod *v1.Pod
	}
	annotate := func(key, value string) func(story) {
		return func(s story) { s.pod.Annotations = map[string]string{key: value} }
	}
	budget := func(fields string) func(story) { return func(s story) { s.AddBudget("ops/web", fields) } }
	emptyDir := func(s story) {
		s.pod.Spec.Volumes = []v1.Volume{{VolumeSource: v1.VolumeSource{EmptyDir: &v1.EmptyDirVolumeSource{}}}}
	}
	recreate := func(s story) {
		s.d.Spec.Strategy = appsv1.DeploymentStrategy{Type: appsv1.RecreateDeploymentStrategyType}
	}
	const downtime = "downtime: WithinBudget"
	for name, test := range map[string]struct {
		rebalance string
		change    func(story)
		method    Method
		want      Hindrance
	}{
		"plain":                 {change: func(story) {}, method: ByStartingFirst},
		"bare":                  {change: func(s story) { s.pod.OwnerReferences = nil }, want: NoController},
		"a Job's":               {change: func(s story) { clustertest.Own(s.pod, "Job", "web") }, want: RunsToEnd},
		"paused":                {change: func(s story) { s.d.Spec.Paused = true }, want: Paused},
		"nodeName":              {change: func(s story) { s.Pinned.Insert(s.pod.UID) }, want: HasNodeName},
		"third scheduler":       {change: func(s story) { s.pod.Spec.SchedulerName = "other" }, want: ThirdScheduler},
		"unlabelled":            {change: func(s story) { s.Label("ops", "") }, want: NotAdmitted},
		"pinned":                {change: func(s story) { s.pod.Spec.NodeSelector = map[string]string{v1.LabelHostname: "app-a"} }, want: IsPinned},
		"not safe to evict":     {change: annotate(safeToEvict, "false"), want: OptedOut},
		"do not disrupt":        {change: annotate("karpenter.sh/do-not-disrupt", "true"), want: OptedOut},
		"prefer no eviction":    {change: annotate("descheduler.alpha.kubernetes.io/prefer-no-eviction", ""), want: OptedOut},
		"maxUnavailable 0":      {change: budget("spec: {maxUnavailable: 0}"), want: OptedOut},
		"emptyDir":              {change: emptyDir, want: HasLocalData},
		"emptyDir, downtime":    {rebalance: downtime, change: emptyDir, method: ByStartingFirst},
		"Recreate":              {change: recreate, want: NeedsDowntime},
		"Recreate, downtime":    {rebalance: downtime, change: recreate, method: ByEviction},
		"a disk":                {change: func(s story) { s.AddDisk(s.pod, v1.LabelTopologyZone, "a") }, want: NeedsDowntime},
		"an operator's":         {rebalance: downtime, change: func(s story) { clustertest.Own(s.pod, "PodSet", "web") }, want: NeedsBudget},
		"backed off":            {change: annotate(BackoffAnnotation, `{"until": "2030-01-01T00:00:00Z"}`), want: BackedOff},
		"not Ready":             {change: func(s story) { s.pod.Status.Conditions = nil }, want: Unsettled},
		"rolling out":           {change: func(s story) { s.d.Status.UpdatedReplicas = 0 }, want: Unsettled},
		"an unmet budget":       {change: budget("status: {desiredHealthy: 2, currentHealthy: 1}"), want: OverBudget},
		"a budget with no room": {change: budget("status: {desiredHealthy: 1, currentHealthy: 1}"), method: ByStartingFirst},
	} {
		t.Run(name, func(t *testing.T) {
			c := clustertest.New("rebalance: {"+test.rebalance+"}", "")
			c.Label("ops", "route")
			c.AddNode("app-a", "4")
			d := c.AddDeployment("ops/web", "1", []string{"app-a"})
			test.change(story{c, d, c.Pods[0]})
			p := newPlanner(c.Index(), Options{})
			if method, got := p.mayMove(p.workloads[0], p.workloads[0].replicas[0], v1alpha1.MoveMisplaced); method != test.method || got != test.want {
				t.Errorf("got %q and %q, want %q and %q", method, got, test.method, test.want)
			}
		})
	}
}
