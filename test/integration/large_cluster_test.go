package integration

import (
	"context"
	"fmt"
	"strings"

	"golang.org/x/sync/errgroup"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/bulkhead-scheduler/bulkhead/internal/lab/labtest"
)

const largePolicy = `
apiVersion: bulkhead.dev/v1alpha1
kind: PlacementPolicy
metadata: {name: cluster}
spec:
  groups:
  - name: infra
    nodes: [{label: pool, values: [infra]}]
    pods: [{namespaces: [%s]}]
    spread: {nodes: Required, zones: Required}
  - name: app
    spread: {nodes: Preferred, zones: Preferred}
`

const largeAgent = `
apiVersion: apps/v1
kind: DaemonSet
metadata: {namespace: ops, name: agent-%d}
spec:
  selector: {matchLabels: {role: agent}}
  template:
    metadata: {labels: {role: agent}}
    spec: {containers: [{name: main, image: agent, resources: {limits: {cpu: 20m, memory: 64Mi}}}]}
`

// fillLargeCluster makes a tenth of the nodes infra, in three zones, and half fills each with ten pods in sets of 50.
func fillLargeCluster(ctx context.Context, c *labtest.Cluster) {
	const nodes, pods = 5000, 50000
	c.Apply(fmt.Sprintf(largePolicy, "ops"))
	c.AddNamespace("ops", "")
	c.AddNamespace("shop", "")
	c.AddPod(labtest.Pod("shop", "large", "6", ""))
	for i := range 10 { // no controller runs, so every node holds room for each
		c.Apply(fmt.Sprintf(largeAgent, i))
	}
	var group errgroup.Group
	group.SetLimit(32)
	place := func(node int) (pool, namespace string) {
		if node < nodes/10 {
			return "infra", "ops"
		}
		return "app", "shop"
	}
	for i := range nodes {
		pool, _ := place(i)
		group.Go(func() error {
			node := labtest.Node(fmt.Sprint("node-", i), "8", fmt.Sprintf("pool=%s,%s=zone-%d", pool, v1.LabelTopologyZone, i%3))
			_, err := c.Client.CoreV1().Nodes().Create(ctx, node, metav1.CreateOptions{})
			return err
		})
	}
	for i := range pods {
		_, namespace := place(i % nodes)
		group.Go(func() error {
			pod := replica(namespace, fmt.Sprint("set-", i/50), i)
			if _, err := c.Client.CoreV1().Pods(namespace).Create(ctx, pod, metav1.CreateOptions{}); err != nil {
				return err
			}
			binding := &v1.Binding{ObjectMeta: metav1.ObjectMeta{Name: pod.Name}, Target: v1.ObjectReference{Name: fmt.Sprint("node-", i%nodes)}}
			return c.Client.CoreV1().Pods(namespace).Bind(ctx, binding, metav1.CreateOptions{})
		})
	}
	c.Must(group.Wait())
}

// replica carries some of the bulk that real pods do.
func replica(namespace, set string, i int) *v1.Pod {
	pod := labtest.Pod(namespace, fmt.Sprintf("%s-%d", set, i), "400m", "app="+set+",team=payments,version=v1")
	pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: set, UID: types.UID(set), Controller: new(true)}}
	for j := range 20 {
		pod.Spec.Containers[0].Env = append(pod.Spec.Containers[0].Env, v1.EnvVar{Name: fmt.Sprint("SETTING_", j), Value: strings.Repeat("x", 40)})
	}
	return pod
}
