package controller

import (
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bulkhead-scheduler/bulkhead/internal/cluster/clustertest"
	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
)

func TestDecide(t *testing.T) {
	type story struct {
		*clustertest.Cluster
		d              *appsv1.Deployment
		rs             *appsv1.ReplicaSet
		old, successor *v1.Pod
		move           *move
	}
	for name, test := range map[string]struct {
		change func(story)
		later  time.Duration
		want   action
		why    setback
	}{
		"Ready":       {change: func(story) {}, want: evict},
		"not created": {change: func(s story) { s.Pods = s.Pods[:1] }, want: awaitNode},
		"refused": {change: func(s story) {
			s.Pods, s.rs.Status.Conditions = s.Pods[:1], []appsv1.ReplicaSetCondition{{Type: appsv1.ReplicaSetReplicaFailure}}
		}, want: undo, why: notCreated},
		"Pending":          {change: func(s story) { s.successor.Spec.NodeName = "" }, want: awaitNode},
		"long Pending":     {change: func(s story) { s.successor.Spec.NodeName = "" }, later: time.Minute, want: undo, why: unschedulable},
		"no better":        {change: func(s story) { s.successor.Spec.NodeName = "app-a" }, want: undo, why: noBetter},
		"starting":         {change: func(s story) { s.successor.Status.Conditions = nil }, want: wait},
		"never Ready":      {change: func(s story) { s.successor.Status.Conditions = nil }, later: time.Hour, want: undo, why: notReady},
		"edited":           {change: func(s story) { s.d.Generation++ }, want: undo, why: overtaken},
		"paused":           {change: func(s story) { s.SetPolicy("{rebalance: {paused: true}, groups: [{name: app}]}") }, want: undo, why: stopped},
		"opted out":        {change: func(s story) { s.old.Annotations = map[string]string{"karpenter.sh/do-not-disrupt": "true"} }, want: undo, why: stopped},
		"no ReplicaSet":    {change: func(s story) { s.Controllers = s.Controllers[:1] }, want: evict},
		"being taken back": {change: func(s story) { s.move.Undo, s.old.Labels[hashLabel] = notReady, "h" }, want: wait},
		"taken back": {change: func(s story) {
			s.move.Undo = notReady
			clustertest.Own(s.old, "ReplicaSet", "web-h")
		}, want: release, why: notReady},
	} {
		t.Run(name, func(t *testing.T) {
			c := clustertest.New("rebalance: {}", "")
			c.AddNode("app-a", "4")
			c.AddNode("infra-a", "4")
			s := story{Cluster: c, d: c.AddDeployment("ops/web", "1", []string{"app-a", "infra-a"})}
			s.rs, s.old, s.successor = c.Controllers[1].(*appsv1.ReplicaSet), c.Pods[0], c.Pods[1]
			*s.d.Spec.Replicas = 1
			s.successor.CreationTimestamp = metav1.NewTime(c.Now)
			s.old.Labels = map[string]string{"app": "web", v1alpha1.MovingLabel: "Misplaced"}
			s.old.OwnerReferences = []metav1.OwnerReference{{Kind: "Deployment", Name: "web"}}
			s.move = &move{Reason: v1alpha1.MoveMisplaced, Started: c.Now, Deployment: "web", Hash: "h"}
			test.change(s)
			c.Now = c.Now.Add(test.later)
			if got := s.move.decide(c.Index(), s.old); got.action != test.want || got.why != test.why {
				t.Errorf("got %d and %q, want %d and %q", got.action, got.why, test.want, test.why)
			}
		})
	}
}
