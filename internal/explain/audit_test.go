package explain

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	v1 "k8s.io/api/core/v1"

	"github.com/bulkhead-scheduler/bulkhead/internal/advise/audit"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster/clustertest"
	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
)

type fixture = clustertest.Cluster

// auditStory is a cluster and its findings, a line for each problem and each fix. These are the findings whose words
// depend on the cluster. Package audit tests what is found.
type auditStory struct {
	infra, app string
	build      func(c *fixture)
	want       string
}

func run(t *testing.T, c *fixture) *Report {
	t.Helper()
	report, err := audit.Run(t.Context(), c.Index(), nil)
	if err != nil {
		t.Fatal(err)
	}
	return Audit(c.Snapshot, report)
}

// tell compares the findings of the given checks.
func tell(t *testing.T, stories map[string]auditStory, checks ...audit.Check) {
	t.Helper()
	for name, s := range stories {
		t.Run(name, func(t *testing.T) {
			c := clustertest.New(s.infra, s.app)
			s.build(c)
			var lines []string
			for _, f := range run(t, c).Findings {
				if !slices.Contains(checks, f.Check) {
					continue
				}
				subject := f.Workload.Name + f.Rule
				if f.Note {
					subject += " (note)"
				}
				lines = append(lines, strings.TrimSpace(subject+" "+strings.ReplaceAll(f.Problem, "`", "'")))
				if f.Fix != "" {
					lines = append(lines, "fix: "+strings.ReplaceAll(f.Fix, "`", "'"))
				}
			}
			want, got := strings.ReplaceAll(strings.TrimSpace(s.want), "\t", ""), strings.Join(lines, "\n")
			if diff := cmp.Diff(strings.Split(want, "\n"), strings.Split(got, "\n")); diff != "" {
				t.Errorf("(-want +got):\n%s\ngot:\n%s", diff, got)
			}
		})
	}
}

func addSmallNodes(c *fixture, names ...string) {
	for _, name := range names {
		c.AddNode(name, "2")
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
	const where, restart = "loki 2 pods on app-a (app, not infra): ", "'kubectl -n ops rollout restart statefulset/loki'"
	tell(t, map[string]auditStory{
		"default-scheduler": {
			build: astray(func(_ *fixture, pod *v1.Pod) { pod.Spec.SchedulerName = v1.DefaultSchedulerName }),
			want:  where + "placed by default-scheduler without a stamp\nfix: 'kubectl label --overwrite namespace ops bulkhead.dev/admission=stamp', then " + restart,
		},
		"a third scheduler, which admission leaves alone": {
			build: astray(func(_ *fixture, pod *v1.Pod) { pod.Spec.SchedulerName = "volcano" }),
			want:  where + "placed by volcano without a stamp\nfix: add node affinity for infra to the manifest, or list the pods under spec.exempt",
		},
		"nodeName": {
			build: astray(func(_ *fixture, pod *v1.Pod) { pod.ManagedFields = cluster.NodeNameManager() }),
			want:  where + "spec.nodeName was set, so no scheduler was asked\nfix: remove spec.nodeName from the manifest, or set pinnedPods: Anywhere on infra",
		},
		"an exempt node": {
			build: astray(func(c *fixture, _ *v1.Pod) {
				c.SetPolicy("{exemptNodes: [{label: pool, values: [app]}], groups: [{name: infra}]}")
			}),
			want: "loki 2 pods on app-a (no group, not infra): the policy or a label has changed since placement\nfix: " + restart,
		},
		"overflow under a stamp without a record": {
			infra: "overflow: {to: [app]}", build: astray(func(c *fixture, pod *v1.Pod) {
				c.Stamp(pod)
				delete(pod.Annotations, v1alpha1.StampRecordAnnotation)
			}),
			want: where + "overflow, when infra was full\nfix: once infra has room, " + restart,
		},
		"overflow of a Deployment": {
			infra: "overflow: {to: [app]}", build: astray(func(c *fixture, pod *v1.Pod) {
				pod.Labels["pod-template-hash"] = "h"
				clustertest.Own(pod, "ReplicaSet", "loki-h")
				c.Spill(pod)
			}),
			want: where + "overflow, when infra was full\nfix: once infra has room, delete the pods that overflowed, so that their controller recreates them",
		},
		"a regrouped node": {
			build: astray(func(c *fixture, pod *v1.Pod) { c.Stamp(pod) }),
			want:  where + "the node's labels no longer match the stamp for infra, so a kubelet restart would fail the pod\nfix: restore the node's labels, or " + restart,
		},
		"mirror pods": {build: astray(func(_ *fixture, pod *v1.Pod) {
			pod.Name, pod.Annotations = "proxy-app-a", map[string]string{v1.MirrorPodAnnotationKey: "hash"}
		}), want: "proxy (note) 2 pods on app-a (app, not infra): a kubelet runs static pods where their files are"},
	}, audit.Misplaced)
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
	tell(t, map[string]auditStory{
		"a shared node": {app: "spread: {nodes: Preferred}", build: on(zones, "app-a", "app-a"), want: `
			web 2 of 2 replicas share app-a: the group asks for spread.nodes: Preferred
			fix: 'kubectl -n shop delete pod web-1'; its successor fits on app-b`},
		"Required, and no way out": {app: "spread: {nodes: Required}", build: on(one, "app-a", "app-a"), want: `
			web 2 of 2 replicas share app-a: the group asks for spread.nodes: Required
			fix: add a node to app, then 'kubectl -n shop delete pod web-1'`},
		"the emptier zone is full": {app: "spread: {zones: Required}", build: func(c *fixture) {
			on(zones, "app-a", "app-a")(c)
			c.AddPod("shop/hog", "4", "app-b")
		}, want: `
			web replicas are 2 in a, 0 in b: the group asks for spread.zones: Required
			fix: add a node to app in zone b, then 'kubectl -n shop delete pod web-1'`},
	}, audit.Spread)
}

const stock = "schedulerName: default-scheduler"

func TestPendingCheck(t *testing.T) {
	waiting := func(cpu string, specs ...string) func(*fixture) {
		return func(c *fixture) {
			addSmallNodes(c, "infra-a")
			c.AddPod("ops/loki-0", cpu, "", specs...).CreationTimestamp.Time = c.Now
		}
	}
	tell(t, map[string]auditStory{
		"too large, for default-scheduler": {build: waiting("3", stock), want: `
			loki 1 pod Pending: Insufficient cpu; needs cpu 3; infra-a has 2 free of 2
			fix: add one infra node labelled pool=infra, with room for cpu 3 beside its agents`},
		"for no scheduler": {build: waiting("1", "schedulerName: bulkhed"), want: `
			loki 1 pod Pending: schedulerName "bulkhed" looks like a mistake for "bulkhead": no scheduler has looked at the pod
			fix: set schedulerName: bulkhead and recreate the pod`},
	}, audit.Pending)
}

func TestWhatBulkheadNeedsIsNeverRouted(t *testing.T) {
	crowded := func(namespace, mode string) func(*fixture) {
		return func(c *fixture) {
			addSmallNodes(c, "app-a", "app-b")
			c.WebhookNamespaces = []string{"shop"}
			c.Label(namespace, mode)
			c.AddPod(namespace+"/dns-0", "0", "app-a", stock)
			c.AddPod(namespace+"/dns-1", "0", "app-a", stock)
		}
	}
	const problem, soft = "dns 2 of 2 replicas share app-a: the group asks for spread.nodes: Preferred\nfix: ", "spread: {nodes: Preferred}"
	tell(t, map[string]auditStory{
		"kube-system": {app: soft, build: crowded("kube-system", v1alpha1.AdmissionStamp), want: problem + "'kubectl -n kube-system delete pod dns-1'; its successor fits on app-b"},
		"a webhook's": {app: soft, build: crowded("shop", ""), want: problem +
			"'kubectl label --overwrite namespace shop bulkhead.dev/admission=stamp', then 'kubectl -n shop delete pod dns-1'; its successor fits on app-b"},
	}, audit.Spread)
}
