package explain

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bulkhead-scheduler/bulkhead/internal/advise/diagnose"
	"github.com/bulkhead-scheduler/bulkhead/internal/apis/podmove"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster/clustertest"
	"github.com/bulkhead-scheduler/bulkhead/internal/drain"
)

// podStory is a cluster, a pod of it, and all that is said about that pod.
type podStory struct {
	infra string
	build func(c *fixture) *v1.Pod
	want  string
}

func tellWhy(t *testing.T, stories map[string]podStory) {
	t.Helper()
	for name, s := range stories {
		t.Run(name, func(t *testing.T) {
			c := clustertest.New(s.infra, "")
			pod := s.build(c)
			subject := &cluster.Subject{Ref: cluster.Ref{Kind: cluster.KindPod, Namespace: pod.Namespace, Name: pod.Name}, Pod: pod}
			diagnosis, err := diagnose.Run(t.Context(), c.Index(), []*v1.Pod{pod})
			if err != nil {
				t.Fatal(err)
			}
			e := Why(c.Snapshot, subject, diagnosis)
			want := strings.Split(strings.ReplaceAll(strings.TrimSpace(s.want), "\t", ""), "\n")
			if diff := cmp.Diff(want, lines(e)); diff != "" {
				t.Errorf("(-want +got):\n%s\ngot:\n%s", diff, strings.Join(lines(e), "\n"))
			}
		})
	}
}

func lines(e *Explanation) []string {
	all := []string{string(e.State)}
	if e.State != diagnose.IsBlocked {
		all[0] += ": " + e.Summary
	}
	for _, o := range e.Obstacles {
		all = append(all, strings.TrimSpace(fmt.Sprintf("%s on %s: %s", o.Plugin, strings.Join(o.Nodes, ","), o.Detail)))
	}
	for _, note := range e.Notes {
		all = append(all, fmt.Sprintf("%s: %s", note.Topic, note.Text))
	}
	for _, step := range e.Steps {
		all = append(all, "step: "+step)
	}
	for _, option := range e.Options {
		all = append(all, "option: "+option)
	}
	return strings.Split(strings.ReplaceAll(strings.Join(all, "\n"), "`", "'"), "\n")
}

func TestBoundPods(t *testing.T) {
	on := func(node string, change func(*fixture, *v1.Pod)) func(*fixture) *v1.Pod {
		return func(c *fixture) *v1.Pod {
			c.AddNode("infra-a", "2")
			c.AddNode("app-a", "2")
			pod := c.AddPod("ops/loki-0", "1", node)
			change(c, pod)
			return pod
		}
	}
	same := func(*fixture, *v1.Pod) {}
	tellWhy(t, map[string]podStory{
		"at home": {build: on("infra-a", same), want: "Placed: is on infra-a, where the policy wants it"},
		"overflowed": {infra: "overflow: {to: [app]}", build: on("app-a", (*fixture).Spill), want: `
			Misplaced: is on app-a in group app, not where the policy wants it: overflow, when infra was full
			step: once infra has room, 'kubectl -n ops rollout restart statefulset/loki'`},
		"an agent": {
			build: on("app-a", func(_ *fixture, pod *v1.Pod) { clustertest.Own(pod, "DaemonSet", "logs") }),
			want:  "Placed: is on app-a; the policy has no say in that",
		},
		"on a node that is gone": {build: on("gone", same), want: `
			Misplaced: is bound to gone, which does not exist
			step: delete the pod, and correct spec.nodeName if its manifest sets it`},
		"Pending for its image": {build: on("infra-a", func(_ *fixture, pod *v1.Pod) {
			pod.Status.Phase = v1.PodPending
			pod.Status.ContainerStatuses = []v1.ContainerStatus{{Name: "main", State: v1.ContainerState{Waiting: &v1.ContainerStateWaiting{Reason: "ErrImagePull"}}}}
		}), want: `
			Placed: is on infra-a, where the policy wants it
			Starting: it is Pending because the kubelet has not started it, not for want of a node (main: ErrImagePull)`},
		"finished": {build: on("app-a", func(_ *fixture, pod *v1.Pod) { pod.Status.Phase = v1.PodFailed }), want: "Finished: has finished: Failed"},
	})
}

func TestAnotherOwnersGate(t *testing.T) {
	tellWhy(t, map[string]podStory{
		"gates": {build: func(c *fixture) *v1.Pod {
			c.AddNode("infra-a", "2")
			return c.AddPod("ops/loki-0", "1", "", "schedulingGates: [{name: example.com/quota}]")
		}, want: `
			Fits: is Pending, though infra-a would take it
			Gates: no scheduler looks at it while it has scheduling gates: example.com/quota
			step: have whoever set the scheduling gates remove them`},
	})
}

func TestWhyExplainsTheHeldPodOfAWorkload(t *testing.T) {
	c := clustertest.New("", "")
	c.SetPolicy("drains: {}")
	c.AddNode("app-a", "4")
	c.AddNode("app-b", "4").Spec.Unschedulable = true
	c.AddDeployment("shop/web", "1", []string{"app-a", "app-b"})
	held := drain.AnswerTo(c.Index().View, c.Pods[1], metav1.DeleteOptions{}).Move
	held.Status.WaitingFor = podmove.ForReadiness
	c.Moves = append(c.Moves, held)

	diagnosis, err := diagnose.Run(t.Context(), c.Index(), c.Pods)
	if err != nil {
		t.Fatal(err)
	}
	want := []string{
		"Placed: is on app-b",
		"Move: Bulkhead holds the pod's eviction. Waiting for the successor to become Ready. See 'kubectl -n shop get podmove " + held.Name + "'",
	}
	if diff := cmp.Diff(want, lines(Why(c.Snapshot, &cluster.Subject{Pod: c.Pods[1]}, diagnosis))); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
