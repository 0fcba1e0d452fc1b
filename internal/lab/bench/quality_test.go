package bench

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	v1 "k8s.io/api/core/v1"

	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
)

func replicasOn(set string, milliCPU int64, nodes ...string) []*v1.Pod {
	owner := newReplicaSet(app, set, len(nodes), milliCPU)
	var pods []*v1.Pod
	for i, node := range nodes {
		pod := newPod(owner, "ReplicaSet", &owner.Spec.Template, i)
		pod.Spec.NodeName = node
		pods = append(pods, pod)
	}
	return pods
}

func TestQuality(t *testing.T) {
	nodes := []*v1.Node{
		newNode("a1", app, "a"), newNode("a2", app, "a"),
		newNode("b1", app, "b"), newNode("b2", app, "b"),
		newNode("infra-b", infra, "b"), newNode("infra-c", infra, "c"),
	}
	tests := []struct {
		name             string
		spread           v1alpha1.SpreadMode
		existing, placed []*v1.Pod
		want             Quality
	}{
		{
			name: "even, and the other group's zone does not count", spread: v1alpha1.SpreadRequired,
			placed: replicasOn("web", 100, "a1", "a2", "b1", "b2"),
		},
		{
			name: "a skew of one is allowed", spread: v1alpha1.SpreadRequired,
			placed: replicasOn("web", 100, "a1"),
			want:   Quality{ZoneSkew: 1, LoadVariation: 1.732},
		},
		{
			name: "wrong group", spread: v1alpha1.SpreadNone,
			placed: replicasOn("web", 100, "a1", "a2", "b1", "infra-b"),
			want:   Quality{Violations: 1, WrongGroup: 1, LoadVariation: 0.577},
		},
		{
			name: "shared node", spread: v1alpha1.SpreadRequired,
			placed: replicasOn("web", 100, "a1", "a1", "b1", "b2"),
			want:   Quality{Violations: 1, SharedNodes: 1, LoadVariation: 0.707},
		},
		{
			name: "node shared with an existing replica", spread: v1alpha1.SpreadRequired,
			existing: replicasOn("web", 100, "a1", "b1", "b2"), placed: replicasOn("web", 100, "a1"),
			want: Quality{Violations: 1, SharedNodes: 1, LoadVariation: 0.707},
		},
		{
			name: "an empty zone is skew", spread: v1alpha1.SpreadRequired,
			placed: replicasOn("web", 100, "a1", "a2"),
			want:   Quality{Violations: 1, ZoneSkew: 2, LoadVariation: 1},
		},
		{
			name: "a broken preference is no violation", spread: v1alpha1.SpreadPreferred,
			placed: replicasOn("web", 100, "a1", "a1"),
			want:   Quality{SharedNodes: 1, ZoneSkew: 2, LoadVariation: 1.732},
		},
		{
			name: "overcommitted node", spread: v1alpha1.SpreadRequired,
			existing: replicasOn("db", nodeMilliCPU-100, "a1", "a2", "b1", "b2"),
			placed:   append(replicasOn("fits", 100, "a1"), replicasOn("too-big", 101, "b1")...),
			want:     Quality{Violations: 1, OvercommittedNodes: 1, ZoneSkew: 1, LoadVariation: 0.003},
		},
		{
			name: "sets that the scheduler did not place are not its fault", spread: v1alpha1.SpreadRequired,
			existing: replicasOn("db", 100, "a1", "a1"), placed: replicasOn("web", 200, "a2", "b1", "b2"),
			want: Quality{ZoneSkew: 1},
		},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			got := qualityOf(Workload{group: app, spread: test.spread}, nodes, test.existing, test.placed)
			if diff := cmp.Diff(test.want, got, cmpopts.EquateApprox(0, 0.001)); diff != "" {
				t.Errorf("quality (-want +got):\n%s", diff)
			}
		})
	}
}
