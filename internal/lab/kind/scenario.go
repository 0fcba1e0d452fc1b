package kind

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/bulkhead-scheduler/bulkhead/internal/lab/backend"
)

var _ backend.Cluster = (*cluster)(nil)

func (c *cluster) Config() *rest.Config { return c.config }
func (c *cluster) Kubeconfig() string   { return c.machines.Kubeconfig }
func (c *cluster) Keep(context.Context) { c.kept = true }

// Err is always nil: kubelets restart whatever fails, and a cluster that stays broken runs into a step's deadline.
func (c *cluster) Err() error { return nil }

// AwaitPolicy asks every replica, since any of them may be the leader.
func (c *cluster) AwaitPolicy(ctx context.Context, generation int64) error {
	pods := c.client.CoreV1().Pods(c.bulkhead.Namespace)
	return await(ctx, "Bulkhead", func(ctx context.Context) error {
		replicas, err := pods.List(ctx, metav1.ListOptions{LabelSelector: metav1.FormatLabelSelector(c.bulkhead.Spec.Selector)})
		if err != nil || len(replicas.Items) == 0 {
			return cmp.Or(err, errors.New("it has no pods"))
		}
		for _, pod := range replicas.Items {
			if !podutil.IsPodReady(&pod) {
				return fmt.Errorf("pod %s is %s, and not Ready", pod.Name, pod.Status.Phase)
			}
			port := fmt.Sprint(pod.Spec.Containers[0].Ports[0].ContainerPort)
			metrics, err := pods.ProxyGet("https", pod.Name, port, "/metrics", nil).DoRaw(ctx)
			if err != nil || !strings.Contains(string(metrics), fmt.Sprintf("\nbulkhead_policy_generation %d\n", generation)) {
				return cmp.Or(err, fmt.Errorf("pod %s does not have generation %d of the policy", pod.Name, generation))
			}
		}
		return nil
	})
}

// Stop leaves the clearing to the next scenario, since after the last the whole cluster goes.
func (c *cluster) Stop(_ context.Context, created []*unstructured.Unstructured) error {
	c.leftovers = created
	return nil
}

// clearAway takes back what the last scenario did.
func (c *cluster) clearAway(ctx context.Context) error {
	if err := await(ctx, "the last scenario's objects to go", func(ctx context.Context) error {
		return errors.Join(c.checkDeleted(ctx, c.leftovers), c.removeAllNodes(ctx), c.checkNoPods(ctx))
	}); err != nil {
		return err
	}
	c.leftovers = nil
	return errors.Join(c.restoreNamespaces(ctx), c.AwaitPolicy(ctx, 0))
}

// checkDeleted deletes the objects, and fails if any was still there.
func (c *cluster) checkDeleted(ctx context.Context, objects []*unstructured.Unstructured) error {
	var left []error
	for _, object := range slices.Backward(objects) {
		mapping, err := c.objects.Mapping(object.GroupVersionKind())
		if err == nil {
			options := metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)}
			err = c.objects.Resource(mapping, object.GetNamespace()).Delete(ctx, object.GetName(), options)
		}
		if !apierrors.IsNotFound(err) && !meta.IsNoMatchError(err) {
			left = append(left, cmp.Or(err, fmt.Errorf("%s %s is still there", object.GetKind(), object.GetName())))
		}
	}
	return errors.Join(left...)
}

// checkNoPods fails while there is a pod that is not on the control plane.
func (c *cluster) checkNoPods(ctx context.Context) error {
	if err := c.removeStrandedPods(ctx); err != nil {
		return err
	}
	pods, err := c.client.CoreV1().Pods("").List(ctx, metav1.ListOptions{FieldSelector: "spec.nodeName!=" + c.controlPlane.String()})
	if err == nil && len(pods.Items) > 0 {
		err = fmt.Errorf("pod %s/%s is still there", pods.Items[0].Namespace, pods.Items[0].Name)
	}
	return err
}

// restoreNamespaces takes back the labels that a scenario gave to namespaces such as kube-system.
func (c *cluster) restoreNamespaces(ctx context.Context) error {
	return inParallel(c.namespaces, func(namespace v1.Namespace) error {
		labels, err := json.Marshal(namespace.Labels)
		if err != nil {
			return err
		}
		patch := fmt.Appendf(nil, `[{"op": "replace", "path": "/metadata/labels", "value": %s}]`, labels)
		_, err = c.client.CoreV1().Namespaces().Patch(ctx, namespace.Name, types.JSONPatchType, patch, metav1.PatchOptions{})
		return err
	})
}
