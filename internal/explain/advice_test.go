package explain

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"

	"github.com/bulkhead-scheduler/bulkhead/internal/advise/audit"
	"github.com/bulkhead-scheduler/bulkhead/internal/advise/capacity"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster/clustertest"
	"github.com/bulkhead-scheduler/bulkhead/internal/move"
)

const toleratesInfra = "tolerations: [{key: dedicated, value: infra, effect: NoSchedule}]"

func planOf(t *testing.T, c *fixture) *Plan {
	t.Helper()
	made, err := audit.Plan(t.Context(), c.Index(), capacity.Options{}, nil)
	if err != nil {
		t.Fatal(err)
	}
	return PlanOf(c.Snapshot, made)
}

func TestCommandsWorkAndDowntimeIsNamed(t *testing.T) {
	one, two := []string{"app-a"}, []string{"app-a", "app-a"}
	const restart, deletion = "kubectl -n ops rollout restart ", "kubectl -n ops delete pod "
	withDisk := func(c *fixture, nodes []string) *appsv1.Deployment {
		d := c.AddDeployment("ops/w", "0", nodes)
		c.AddDisk(c.Pods[0], v1.LabelTopologyZone, "a")
		for _, pod := range c.Pods[1:] {
			pod.Spec.Volumes = c.Pods[0].Spec.Volumes
		}
		return d
	}
	recreated := func(d *appsv1.Deployment) {
		d.Spec.Strategy = appsv1.DeploymentStrategy{Type: appsv1.RecreateDeploymentStrategyType}
	}
	for name, test := range map[string]struct {
		infra string
		build func(*fixture)
		// command is the first of the plan, and is in the audit's fix too. It is empty for the controller's move.
		command  string
		downtime bool
	}{
		"a surge":                {build: func(c *fixture) { c.AddDeployment("ops/w", "0", one) }, command: restart + "deployment/w"},
		"Recreate":               {build: func(c *fixture) { recreated(c.AddDeployment("ops/w", "0", two)) }, command: restart + "deployment/w", downtime: true},
		"a ReadWriteOnce disk":   {build: func(c *fixture) { withDisk(c, one) }, command: deletion + "w-0", downtime: true},
		"that two replicas use":  {build: func(c *fixture) { withDisk(c, two) }, command: deletion + "w-0 w-1", downtime: true},
		"that Recreate lets go":  {build: func(c *fixture) { recreated(withDisk(c, one)) }, command: restart + "deployment/w", downtime: true},
		"a quota that is full":   {build: func(c *fixture) { c.AddDeployment("ops/w", "0", two); c.AddQuota("ops", 2, 2) }, command: deletion + "w-0"},
		"a StatefulSet of one":   {build: func(c *fixture) { c.AddStatefulSet("ops/w", "0", one) }, command: restart + "statefulset/w", downtime: true},
		"a StatefulSet of two":   {build: func(c *fixture) { c.AddStatefulSet("ops/w", "0", two) }, command: restart + "statefulset/w"},
		"that updates on delete": {build: func(c *fixture) { c.AddStatefulSet("ops/w", "0", two).Spec.UpdateStrategy.Type = "OnDelete" }, command: deletion + "w-0"},
		"an eviction of the only replica": {
			infra: "rebalance: {downtime: WithinBudget}", build: func(c *fixture) { c.AddStatefulSet("ops/w", "0", one) }, downtime: true,
		},
		"of one of two":          {infra: "rebalance: {downtime: WithinBudget}", build: func(c *fixture) { c.AddStatefulSet("ops/w", "0", two) }},
		"a successor goes first": {infra: "rebalance: {downtime: WithinBudget}", build: func(c *fixture) { c.AddDeployment("ops/w", "0", one) }},
	} {
		c := clustertest.New(test.infra, "")
		addSmallNodes(c, "infra-a", "app-a")
		test.build(c)
		plan := planOf(t, c)
		command, _, _ := strings.Cut(append(plan.Restarts, "")[0], " && ")
		// Where the audit says to delete pods that have no budget, the plan evicts them.
		if evictions := regexp.MustCompile(`pods/(\S+)/eviction`).FindAllStringSubmatch(append(plan.Restarts, "")[0], -1); evictions != nil {
			command = strings.TrimSpace(deletion)
			for _, eviction := range evictions {
				command += " " + eviction[1]
			}
		}
		if command != test.command || len(plan.Moves) == 0 || (plan.Totals().WithDowntime == 1) != test.downtime {
			t.Errorf("%s: the plan has %q and %+v", name, plan.Restarts, plan.Totals())
		}
		findings := run(t, c).Findings
		fix := findings[slices.IndexFunc(findings, func(f Finding) bool { return f.Check == audit.Misplaced })].Fix
		if test.command != "" && !strings.Contains(fix, "`"+test.command+"`") || strings.Contains(fix, " label ") && !strings.Contains(fix, plan.Labels[0]) {
			t.Errorf("%s: the audit says %s", name, fix)
		}
	}
}

func TestAPlanSaysWhoReplacesAPendingPod(t *testing.T) {
	for infra, want := range map[string]fate{"rebalance: {}, " + toleratesInfra: replacedWhilePending, toleratesInfra: restarted} {
		c := clustertest.New(infra, "")
		c.AddNode("infra-a", "2", "dedicated=infra:NoSchedule")
		c.AddDeployment("ops/w", "1", []string{""})
		plan := planOf(t, c)
		byHand := want == restarted
		if len(plan.Moves) != 1 || fateOf(plan.Moves[0]) != want || (len(plan.Restarts) > 0) != byHand || (plan.Moves[0].Reason == "") != byHand {
			t.Errorf("%q: the plan has %+v and %q", infra, plan.Moves, plan.Restarts)
		}
	}
}

func TestAPlanGivesEachPieceOfAdviceOnce(t *testing.T) {
	c := clustertest.New("rebalance: {}, "+toleratesInfra, "")
	c.AddNode("infra-a", "2", "dedicated=infra:NoSchedule")
	c.AddNode("app-a", "8")
	c.AddDaemonSet("logs", "0")
	for _, name := range []string{"a", "b"} {
		c.AddDeployment("ops/scratch"+name, "0", []string{"app-a"}, "volumes: [{name: tmp, emptyDir: {}}]")
		c.AddPod("ops/bare"+name, "0", "app-a")
	}
	c.AddStatefulSet("ops/store", "1", []string{"app-a"})
	c.AddDeployment("ops/web", "2", []string{"app-a"})
	got := planOf(t, c).Outline("")

	want := &Outline{
		Summary: []string{"1 node to add, 1 namespace to label, 2 pods to move, 0 workloads stranded.", "1 workload will have downtime."},
		Sections: []Section{
			{Heading: fateHeadings[restartedWithDowntime], IsAlarming: true, Entries: []Entry{{Items: []string{"ops statefulset/store: 1 pod from app-a to infra"}}}},
			{Heading: fateHeadings[startedFirst], Entries: []Entry{{Items: []string{"ops deployment/web: 1 pod from app-a to infra"}}}},
			{Heading: "Why the controller leaves some workloads to you", Entries: []Entry{
				{Text: blockTexts[move.NeedsDowntime], Items: []string{"ops statefulset/store"}, Fix: "to allow it, annotate the workload with `bulkhead.dev/downtime=WithinBudget`"},
			}},
			{Heading: "Pods that cannot be moved", Entries: []Entry{
				{
					Text: "for each of these, a move would lose its data (emptyDir volume tmp)", Items: []string{"ops deployment/scratcha", "ops deployment/scratchb"},
					Fix: "if that data may be lost, annotate the workload with `bulkhead.dev/empty-dirs=Discard`, and plan again",
				},
				{Text: "for each of these, " + blockTexts[move.NoController], Items: []string{"ops pod/barea", "ops pod/bareb"}, Fix: "recreate it yourself; the plan has room for it"},
			}},
			{Heading: headings[audit.AgentMissing], Entries: []Entry{{
				Items: []string{"ops daemonset/logs: misses infra-a and 1 added node: it does not tolerate dedicated=infra:NoSchedule"},
				Fix:   `add to its tolerations {key: dedicated, value: "infra", effect: NoSchedule}`,
			}}},
		},
	}
	wantNodes := []Entry{{Text: "1 node to infra in zone a, like infra-a (cpu 2, memory 8Gi)", Items: []string{"for ops statefulset/store: Insufficient cpu"}}}
	if diff := cmp.Diff(wantNodes, got.Steps[0].Nodes); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	got.Steps = nil
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
