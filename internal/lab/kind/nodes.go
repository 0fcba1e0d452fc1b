package kind

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/kubernetes/pkg/apis/core/v1/helper"
	nodeutil "k8s.io/kubernetes/pkg/util/node"
	"sigs.k8s.io/kind/pkg/cluster/nodeutils"
)

// workerOf returns the worker that plays a node or, for "", a spare.
func (c *cluster) workerOf(node string) (*worker, error) {
	if i := slices.IndexFunc(c.workers, func(w *worker) bool { return w.node == node }); i >= 0 {
		return c.workers[i], nil
	}
	return nil, fmt.Errorf("no worker of the kind cluster is node %q", node)
}

func (c *cluster) AddNodes(ctx context.Context, nodes []*v1.Node) error {
	for _, node := range nodes {
		spare, err := c.workerOf("")
		if err != nil {
			return fmt.Errorf("no spare worker is left for node %s", node.Name)
		}
		spare.node = node.Name
	}
	return inParallel(nodes, func(node *v1.Node) error {
		if err := c.join(ctx, node.DeepCopy()); err != nil {
			return fmt.Errorf("node %s: %w", node.Name, err)
		}
		return nil
	})
}

func (c *cluster) join(ctx context.Context, node *v1.Node) error {
	w, err := c.workerOf(node.Name)
	if err != nil {
		return err
	}
	node.Labels[scenarioNodeLabel] = "true"
	identity, err := shell(ctx, c.controlPlane, `kubeadm kubeconfig user --config /kind/kubeadm.conf --org system:nodes --client-name "system:node:$1"`, node.Name)
	if err != nil {
		return err
	}
	// Where the kubelet may not set a label, it finds its Node there already. Until then that Node has room for no pod.
	if len(kubeletLabels(node)) < len(node.Labels) {
		if _, err := c.client.CoreV1().Nodes().Create(ctx, &v1.Node{ObjectMeta: node.ObjectMeta, Spec: node.Spec}, metav1.CreateOptions{}); err != nil {
			return err
		}
	}
	if err := w.start(ctx, identity, kubeletFlags(node, c.capacity, len(c.agents))); err != nil {
		return err
	}
	if err := await(ctx, "its kubelet", func(ctx context.Context) error { return c.checkJoined(ctx, node) }); err != nil {
		return err
	}
	return c.addExtendedResources(ctx, node)
}

func (c *cluster) checkJoined(ctx context.Context, want *v1.Node) error {
	node, err := c.client.CoreV1().Nodes().Get(ctx, want.Name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	if !nodeutil.IsNodeReady(node) {
		return errors.New("it is not Ready")
	}
	for _, name := range reservable {
		if offered, ok := want.Status.Allocatable[name]; ok && !offered.Equal(node.Status.Allocatable[name]) {
			return fmt.Errorf("it offers %v %s, not %v; does --kind-config reserve some?", new(node.Status.Allocatable[name]), name, &offered)
		}
	}
	return nil
}

// addExtendedResources comes after the kubelet's registration, which would set them to zero.
func (c *cluster) addExtendedResources(ctx context.Context, node *v1.Node) error {
	extended := maps.Clone(node.Status.Allocatable)
	maps.DeleteFunc(extended, func(name v1.ResourceName, _ resource.Quantity) bool { return !helper.IsExtendedResourceName(name) })
	if len(extended) == 0 {
		return nil
	}
	amounts, err := json.Marshal(extended)
	if err != nil {
		return err
	}
	patch := fmt.Appendf(nil, `{"status": {"capacity": %s, "allocatable": %[1]s}}`, amounts)
	_, err = c.client.CoreV1().Nodes().Patch(ctx, node.Name, types.MergePatchType, patch, metav1.PatchOptions{}, "status")
	return err
}

func (c *cluster) RemoveNode(ctx context.Context, name string) error {
	w, err := c.workerOf(name)
	if err != nil {
		return err
	}
	if err := c.leave(ctx, w); err != nil {
		return err
	}
	return c.removeStrandedPods(ctx)
}

func (c *cluster) removeAllNodes(ctx context.Context) error {
	return inParallel(c.workers, func(w *worker) error { return c.leave(ctx, w) })
}

func (c *cluster) leave(ctx context.Context, w *worker) error {
	if w.node == "" {
		return nil
	}
	if err := w.stop(ctx); err != nil {
		return err
	}
	if err := c.client.CoreV1().Nodes().Delete(ctx, w.node, metav1.DeleteOptions{}); err != nil && !apierrors.IsNotFound(err) {
		return err
	}
	w.node = ""
	return nil
}

// removeStrandedPods deletes the pods of nodes that have left. The pod garbage collector would take a minute.
func (c *cluster) removeStrandedPods(ctx context.Context) error {
	pods, err := c.client.CoreV1().Pods("").List(ctx, metav1.ListOptions{FieldSelector: "spec.nodeName!=,spec.nodeName!=" + c.controlPlane.String()})
	if err != nil {
		return err
	}
	for _, pod := range pods.Items {
		if _, err := c.workerOf(pod.Spec.NodeName); err == nil {
			continue
		}
		if err := c.client.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, *metav1.NewDeleteOptions(0)); err != nil && !apierrors.IsNotFound(err) {
			return err
		}
	}
	return nil
}

func (c *cluster) AddStaticPod(_ context.Context, node string, pod *v1.Pod) error {
	w, err := c.workerOf(node)
	if err != nil {
		return err
	}
	manifest, err := json.Marshal(pod)
	if err != nil {
		return err
	}
	return withOutput(nodeutils.WriteFile(w.machine, path.Join(staticPodDir, url.PathEscape(pod.Namespace+"_"+pod.Name)+".json"), string(manifest)))
}

// FinishPod relies on the workload image's exiting with 0 on SIGTERM.
func (c *cluster) FinishPod(ctx context.Context, pod *v1.Pod) error {
	w, err := c.workerOf(pod.Spec.NodeName)
	if err != nil {
		return err
	}
	for _, container := range pod.Status.ContainerStatuses {
		id := strings.TrimPrefix(container.ContainerID, "containerd://")
		if _, err := shell(ctx, w.machine, `ctr --namespace k8s.io tasks kill --signal TERM "$1"`, id); err != nil {
			return err
		}
	}
	return nil
}
