package kind

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/kind/pkg/apis/config/v1alpha4"
	"sigs.k8s.io/kind/pkg/cluster/nodes"

	"github.com/bulkhead-scheduler/bulkhead/internal/lab/apply"
	"github.com/bulkhead-scheduler/bulkhead/internal/lab/poll"
)

const (
	controlPlaneRole = "node-role.kubernetes.io/control-plane"
	// patience bounds each wait for the cluster itself.
	patience = 5 * time.Minute
)

// cluster is a kind cluster on which scenarios run, one after another. It is the backend's Cluster.
type cluster struct {
	machines      *Machines
	workloadImage string
	config        *rest.Config
	client        kubernetes.Interface
	objects       *apply.Client

	controlPlane nodes.Node
	workers      []*worker
	// capacity is that of every machine: each sees all that Docker has.
	capacity v1.ResourceList
	bulkhead *appsv1.Deployment
	// agents and namespaces are those that the cluster has of its own.
	agents     []appsv1.DaemonSet
	namespaces []v1.Namespace

	// leftovers are the objects that the last scenario created.
	leftovers []*unstructured.Unstructured
	kept      bool
}

func (c *cluster) build(ctx context.Context, options Options, workers int) error {
	in, err := newInstallation(options.SchedulerBinary)
	if err != nil {
		return err
	}
	c.bulkhead, c.workloadImage = &in.deployment, options.WorkloadImage
	want := append([]v1alpha4.Node{{Role: v1alpha4.ControlPlaneRole}}, slices.Repeat([]v1alpha4.Node{{Role: v1alpha4.WorkerRole}}, workers)...)
	for _, step := range []func(context.Context) error{
		func(ctx context.Context) error { return c.machines.Ensure(ctx, options, want) },
		c.connect,
		c.detachWorkers,
		c.trimAddons,
		func(context.Context) error {
			return c.machines.LoadArchive(v1alpha4.ControlPlaneRole, in.image.Bytes())
		},
		func(ctx context.Context) error { return c.objects.Apply(ctx, in.objects...) },
		func(ctx context.Context) error { return c.machines.LoadWorkloadImage(ctx, options.WorkloadImage) },
		func(ctx context.Context) error { return c.AwaitPolicy(ctx, 0) },
		c.recordBuiltIns,
	} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (c *cluster) connect(context.Context) (err error) {
	if c.config, err = clientcmd.BuildConfigFromFlags("", c.machines.Kubeconfig); err != nil {
		return err
	}
	c.config.QPS, c.config.WarningHandler = -1, rest.NoWarnings{}
	if c.client, err = kubernetes.NewForConfig(c.config); err != nil {
		return err
	}
	if c.objects, err = apply.New(c.config); err != nil {
		return err
	}
	controlPlanes, err := c.machines.withRole(v1alpha4.ControlPlaneRole)
	if err == nil {
		c.controlPlane = controlPlanes[0]
	}
	return err
}

// detachWorkers takes the workers out of the cluster that kind has joined them to.
func (c *cluster) detachWorkers(ctx context.Context) error {
	machines, err := c.machines.withRole(v1alpha4.WorkerRole)
	if err != nil {
		return err
	}
	for _, machine := range machines {
		w, err := newWorker(ctx, machine)
		if err != nil {
			return err
		}
		c.workers = append(c.workers, w)
	}
	return c.removeAllNodes(ctx)
}

// trimAddons keeps kind's own pods out of a scenario's way: CoreDNS, since scenarios deploy their own,
// and the requests of the network agent, which would come out of every node's allocatable.
func (c *cluster) trimAddons(ctx context.Context) error {
	const system = metav1.NamespaceSystem
	const noRequests = `[{"op": "add", "path": "/spec/template/spec/containers/0/resources", "value": {}}]`
	_, err := c.client.AppsV1().DaemonSets(system).Patch(ctx, "kindnet", types.JSONPatchType, []byte(noRequests), metav1.PatchOptions{})
	return utilerrors.FilterOut(utilerrors.NewAggregate([]error{
		err,
		c.client.AppsV1().Deployments(system).Delete(ctx, "coredns", metav1.DeleteOptions{}),
		c.client.CoreV1().Services(system).Delete(ctx, "kube-dns", metav1.DeleteOptions{}),
	}), apierrors.IsNotFound)
}

func (c *cluster) recordBuiltIns(ctx context.Context) error {
	node, nodeErr := c.client.CoreV1().Nodes().Get(ctx, c.controlPlane.String(), metav1.GetOptions{})
	agents, agentsErr := c.client.AppsV1().DaemonSets("").List(ctx, metav1.ListOptions{})
	namespaces, namespacesErr := c.client.CoreV1().Namespaces().List(ctx, metav1.ListOptions{})
	if err := errors.Join(nodeErr, agentsErr, namespacesErr); err != nil {
		return err
	}
	c.capacity, c.agents, c.namespaces = node.Status.Capacity, agents.Items, namespaces.Items
	return await(ctx, "kind's own pods to settle on the control plane", c.checkNoPods)
}

// await polls until check returns nil.
func await(ctx context.Context, what string, check func(context.Context) error) error {
	if err := poll.Until(ctx, patience, check); err != nil {
		return fmt.Errorf("waiting for %s: %w", what, err)
	}
	return nil
}
