// Package backend says what the scenario runner needs from a cluster beyond the Kubernetes API.
package backend

import (
	"context"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"

	"github.com/bulkhead-scheduler/bulkhead/internal/lab/scenario"
)

// Backend provides clusters, one at a time.
type Backend interface {
	// Start returns a cluster that has default-scheduler, Bulkhead and admission, but no policy and none
	// of the scenario's nodes. It returns an *UnsupportedError if it cannot run the scenario.
	Start(ctx context.Context, s *scenario.Scenario) (Cluster, error)
}

// UnsupportedError makes the runner skip a scenario.
type UnsupportedError struct {
	Reason string
}

func (e *UnsupportedError) Error() string {
	return e.Reason
}

// Cluster is where one run of a scenario takes place.
type Cluster interface {
	// Config is an administrator's, and Kubeconfig is the path of a file with the same.
	Config() *rest.Config
	Kubeconfig() string
	// HidesNode and HidesPod report whether a node or a pod is the backend's own. Scenarios neither count, draw nor watch those.
	// A backend that hides a node also hides the pods on that node.
	HidesNode(node *v1.Node) bool
	HidesPod(pod *v1.Pod) bool
	// Adapt changes a pod spec to suit the backend, for example its images. Adapting twice changes nothing.
	Adapt(spec *v1.PodSpec)

	// AddNodes has nodes join, with their labels, taints, allocatable resources and conditions in place
	// before anything can be scheduled there. The runner then waits until they are Ready.
	AddNodes(ctx context.Context, nodes []*v1.Node) error
	// RemoveNode takes a node away, as a machine that is switched off. Its pods must go soon after.
	RemoveNode(ctx context.Context, name string) error
	// AddStaticPod has a node's kubelet run the pod, which is already adapted and has a namespace.
	// Its mirror is named POD-NODE.
	AddStaticPod(ctx context.Context, node string, pod *v1.Pod) error
	// FinishPod makes a running pod succeed.
	FinishPod(ctx context.Context, pod *v1.Pod) error
	// AwaitPolicy returns once Bulkhead works by this generation of the policy. 0 means no policy.
	AwaitPolicy(ctx context.Context, generation int64) error

	// Err is not nil once the cluster itself has broken, so that the runner stops waiting.
	Err() error
	// Keep is called for --keep, before Stop. A cluster that cannot outlive the lab blocks until the
	// context ends; one that can returns at once, and its Stop then leaves everything in place.
	Keep(ctx context.Context)
	// Stop cleans up, also after an interrupt. A backend that reuses its cluster removes the nodes, and
	// the objects that the run created: they are in order of creation, and include namespaces and the policy.
	Stop(ctx context.Context, created []*unstructured.Unstructured) error
}
