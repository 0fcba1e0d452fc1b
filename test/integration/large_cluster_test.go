package integration

import (
	"context"
	"fmt"
	"maps"
	"strings"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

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

// fillLargeCluster makes a tenth of the nodes infra, in three zones, and half fills each with ten pods, of Deployments of 50.
func fillLargeCluster(ctx context.Context, c *labtest.Cluster) {
	const nodes, pods, replicas = 5000, 50000, 50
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
	for first := 0; first < pods; first += replicas {
		_, namespace := place(first % nodes)
		name := fmt.Sprint("set-", first/replicas)
		var set []*v1.Pod
		for i := first; i < first+replicas; i++ {
			pod := replica(namespace, name, i)
			pod.Spec.NodeName = fmt.Sprint("node-", i%nodes)
			set = append(set, pod)
		}
		group.Go(func() error { return createRunning(ctx, c.Client, name, set) })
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

// createRunning creates a Deployment with its ReplicaSet and the given pods, as the controllers and a scheduler would have left them.
func createRunning(ctx context.Context, client kubernetes.Interface, name string, pods []*v1.Pod) error {
	namespace, replicas := pods[0].Namespace, new(int32(len(pods)))
	template := v1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: maps.Clone(pods[0].Labels)}, Spec: *pods[0].Spec.DeepCopy()}
	template.Spec.NodeName = ""
	meta := metav1.ObjectMeta{Name: name, Labels: template.Labels}
	deployment, err := client.AppsV1().Deployments(namespace).Create(ctx, &appsv1.Deployment{
		ObjectMeta: meta, Spec: appsv1.DeploymentSpec{Replicas: replicas, Selector: metav1.SetAsLabelSelector(template.Labels), Template: template},
	}, metav1.CreateOptions{})
	if err != nil {
		return err
	}
	template.Labels[appsv1.DefaultDeploymentUniqueLabelKey] = "first"
	meta.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(deployment, appsv1.SchemeGroupVersion.WithKind("Deployment"))}
	set, err := client.AppsV1().ReplicaSets(namespace).Create(ctx, &appsv1.ReplicaSet{
		ObjectMeta: meta, Spec: appsv1.ReplicaSetSpec{Replicas: replicas, Selector: metav1.SetAsLabelSelector(template.Labels), Template: template},
	}, metav1.CreateOptions{})
	if err != nil {
		return err
	}
	meta.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(set, appsv1.SchemeGroupVersion.WithKind("ReplicaSet"))}
	for _, pod := range pods {
		meta.Name = pod.Name
		if _, err := client.CoreV1().Pods(namespace).Create(ctx, &v1.Pod{ObjectMeta: meta, Spec: template.Spec}, metav1.CreateOptions{}); err != nil {
			return err
		}
		binding := &v1.Binding{ObjectMeta: metav1.ObjectMeta{Name: pod.Name}, Target: v1.ObjectReference{Name: pod.Spec.NodeName}}
		if err := client.CoreV1().Pods(namespace).Bind(ctx, binding, metav1.CreateOptions{}); err != nil {
			return err
		}
	}
	return nil
}
