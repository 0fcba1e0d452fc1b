package runner

import (
	"context"
	"errors"
	"fmt"
	"time"

	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/pkg/policy"
)

// drainRetry is how often a drain in the background asks again.
const drainRetry = 500 * time.Millisecond

// drain does what kubectl drain --ignore-daemonsets does: it asks for each eviction until the node is empty.
func (r *Run) drain(ctx context.Context, node string) error {
	if err := r.cordon(ctx, node); err != nil {
		return err
	}
	return r.await(ctx, func(ctx context.Context) error { return r.evictAll(ctx, node) })
}

// startDrain drains the nodes until they are empty, or the run ends.
func (r *Run) startDrain(ctx context.Context, nodes []string) error {
	for _, node := range nodes {
		if err := r.cordon(ctx, node); err != nil {
			return err
		}
	}
	for _, node := range nodes {
		go func() {
			_ = wait.PollUntilContextCancel(ctx, drainRetry, true, func(ctx context.Context) (bool, error) { return r.evictAll(ctx, node) == nil, nil })
		}()
	}
	return nil
}

func (r *Run) cordon(ctx context.Context, node string) error {
	_, err := r.client.CoreV1().Nodes().Patch(ctx, node, types.MergePatchType, []byte(`{"spec":{"unschedulable":true}}`), metav1.PatchOptions{})
	return err
}

// evictAll asks once for the eviction of each pod on the node. It returns nil if there is no such pod.
func (r *Run) evictAll(ctx context.Context, node string) error {
	pods, err := r.client.CoreV1().Pods(metav1.NamespaceAll).List(ctx, metav1.ListOptions{FieldSelector: "spec.nodeName=" + node})
	if err != nil {
		return err
	}
	for _, pod := range pods.Items {
		if policy.IsAgent(&pod) || cluster.IsMirror(&pod) {
			continue
		}
		err = fmt.Errorf("pod %s is still there", pod.Name)
		// A second eviction could hit a StatefulSet's replacement, which has the same name.
		if !cluster.IsTerminating(&pod) {
			eviction := &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name}}
			refusal := r.client.CoreV1().RESTClient().Post().Namespace(pod.Namespace).Resource("pods").Name(pod.Name).SubResource("eviction").MaxRetries(0).Body(eviction).Do(ctx).Error()
			err = errors.Join(err, refusal)
		}
	}
	return err
}
