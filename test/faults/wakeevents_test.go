//go:build faults

package faults

import (
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/bulkhead-scheduler/bulkhead/internal/lab/labtest"
	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
)

// Each entry makes the race's pod unschedulable, and returns the event that ends that.
var wakeEvents = []struct {
	name, message string
	arrange       func(r *race) (event func() error)
}{
	{"node joins", "", func(r *race) func() error {
		return func() error {
			return errOf(r.Client.CoreV1().Nodes().Create(r.ctx, r.node("", "1", "app", "a"), metav1.CreateOptions{}))
		}
	}},
	{"node is relabelled into the group", "were not in group", func(r *race) func() error {
		r.AddNodes(r.node("", "1", "infra", "a"))
		return func() error { return relabelNode(r.ctx, r.Cluster, r.id, "pool", "app") }
	}},
	{"a full zone is relabelled out of the group", "topology spread", func(r *race) func() error {
		r.AddNodes(r.node("-full", "1m", "app", "b"), r.node("-peer", "1", "app", "a"))
		r.addPeer(r.id + "-peer")
		r.AddNodes(r.node("", "1", "app", "a"))
		return func() error { return relabelNode(r.ctx, r.Cluster, r.id+"-full", "pool", "infra") }
	}},
	{"peer goes", "anti-affinity", func(r *race) func() error {
		r.addPeer(r.id)
		r.AddNodes(r.node("", "2", "app", "a"))
		return func() error { return r.Client.CoreV1().Pods(r.id).Delete(r.ctx, "peer", atOnce) }
	}},
	{"pod's labels", "were not in group", func(r *race) func() error {
		r.AddNodes(r.node("", "1", "infra", "a"))
		return func() error {
			for { // the event may be ahead of the pod
				_, err := r.Client.CoreV1().Pods(r.id).Patch(r.ctx, "racer", types.MergePatchType, labelPatch("tier", "infra"), metav1.PatchOptions{})
				if !apierrors.IsNotFound(err) {
					return err
				}
			}
		}
	}},
	{"namespace's labels", "were not in group", func(r *race) func() error {
		r.AddNodes(r.node("", "1", "infra", "a"))
		return func() error {
			return errOf(r.Client.CoreV1().Namespaces().Patch(r.ctx, r.id, types.MergePatchType, labelPatch("tier", "infra"), metav1.PatchOptions{}))
		}
	}},
	{"policy changes", "were not in group", func(r *race) func() error {
		r.AddNodes(r.node("", "1", "infra", "a"))
		patch := fmt.Appendf(nil, `[{"op": "replace", "path": "/spec/groups/0/pods/0/podSelector/matchLabels/race", "value": %q}]`, r.id)
		return func() error {
			return errOf(r.Objects.Dynamic.Resource(v1alpha1.Resource).Patch(r.ctx, v1alpha1.PolicyName, types.JSONPatchType, patch, metav1.PatchOptions{}))
		}
	}},
	{"hold ends: DaemonSet is deleted", "kept room", func(r *race) func() error {
		r.addAgent()
		return func() error { return r.Client.AppsV1().DaemonSets(r.id).Delete(r.ctx, "agent", metav1.DeleteOptions{}) }
	}},
	{"hold ends: agent skips the node", "kept room", func(r *race) func() error {
		r.addAgent()
		return func() error { return relabelNode(r.ctx, r.Cluster, r.id, "agent", "unwanted") }
	}},
	{"hold ends: a smaller agent is bound", "kept room", func(r *race) func() error {
		agent := labtest.Pod(r.id, "agent", "100m", "app=agent")
		agent.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(r.addAgent(), appsv1.SchemeGroupVersion.WithKind("DaemonSet"))}
		agent.Spec.NodeName = r.id
		return func() error { return errOf(r.Client.CoreV1().Pods(r.id).Create(r.ctx, agent, metav1.CreateOptions{})) }
	}},
}
