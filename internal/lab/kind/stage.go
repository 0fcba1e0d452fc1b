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

// stage is a kind cluster on which scenarios run, one after another. It is the backend's Cluster.
type stage struct {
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

func (s *stage) build(ctx context.Context, options Options, workers int) error {
	in, err := newInstallation(options.SchedulerBinary)
	if err != nil {
		return err
	}
	s.bulkhead, s.workloadImage = &in.deployment, options.WorkloadImage
	want := append([]v1alpha4.Node{{Role: v1alpha4.ControlPlaneRole}}, slices.Repeat([]v1alpha4.Node{{Role: v1alpha4.WorkerRole}}, workers)...)
	for _, step := range []func(context.Context) error{
		func(ctx context.Context) error { return s.machines.Ensure(ctx, options, want) },
		s.connect,
		s.benchWorkers,
		s.trimAddons,
		func(context.Context) error {
			return s.machines.LoadArchive(v1alpha4.ControlPlaneRole, in.image.Bytes())
		},
		func(ctx context.Context) error { return s.objects.Apply(ctx, in.objects...) },
		func(ctx context.Context) error { return s.machines.LoadWorkloadImage(ctx, options.WorkloadImage) },
		func(ctx context.Context) error { return s.AwaitPolicy(ctx, 0) },
		s.takeStock,
	} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (s *stage) connect(context.Context) (err error) {
	if s.config, err = clientcmd.BuildConfigFromFlags("", s.machines.Kubeconfig); err != nil {
		return err
	}
	s.config.QPS, s.config.WarningHandler = -1, rest.NoWarnings{}
	if s.client, err = kubernetes.NewForConfig(s.config); err != nil {
		return err
	}
	if s.objects, err = apply.New(s.config); err != nil {
		return err
	}
	controlPlanes, err := s.machines.withRole(v1alpha4.ControlPlaneRole)
	if err == nil {
		s.controlPlane = controlPlanes[0]
	}
	return err
}

// benchWorkers takes the workers out of the cluster that kind has joined them to.
func (s *stage) benchWorkers(ctx context.Context) error {
	machines, err := s.machines.withRole(v1alpha4.WorkerRole)
	if err != nil {
		return err
	}
	for _, machine := range machines {
		w, err := newWorker(ctx, machine)
		if err != nil {
			return err
		}
		s.workers = append(s.workers, w)
	}
	return s.removeAllNodes(ctx)
}

// trimAddons keeps kind's own pods out of a scenario's way: CoreDNS, since scenarios deploy their own,
// and the requests of the network agent, which would come out of every node's allocatable.
func (s *stage) trimAddons(ctx context.Context) error {
	const system = metav1.NamespaceSystem
	const noRequests = `[{"op": "add", "path": "/spec/template/spec/containers/0/resources", "value": {}}]`
	_, err := s.client.AppsV1().DaemonSets(system).Patch(ctx, "kindnet", types.JSONPatchType, []byte(noRequests), metav1.PatchOptions{})
	return utilerrors.FilterOut(utilerrors.NewAggregate([]error{
		err,
		s.client.AppsV1().Deployments(system).Delete(ctx, "coredns", metav1.DeleteOptions{}),
		s.client.CoreV1().Services(system).Delete(ctx, "kube-dns", metav1.DeleteOptions{}),
	}), apierrors.IsNotFound)
}

func (s *stage) takeStock(ctx context.Context) error {
	node, nodeErr := s.client.CoreV1().Nodes().Get(ctx, s.controlPlane.String(), metav1.GetOptions{})
	agents, agentsErr := s.client.AppsV1().DaemonSets("").List(ctx, metav1.ListOptions{})
	namespaces, namespacesErr := s.client.CoreV1().Namespaces().List(ctx, metav1.ListOptions{})
	if err := errors.Join(nodeErr, agentsErr, namespacesErr); err != nil {
		return err
	}
	s.capacity, s.agents, s.namespaces = node.Status.Capacity, agents.Items, namespaces.Items
	return await(ctx, "kind's own pods to settle on the control plane", s.checkNoPods)
}

// await polls until check returns nil.
func await(ctx context.Context, what string, check func(context.Context) error) error {
	if err := poll.Until(ctx, patience, check); err != nil {
		return fmt.Errorf("waiting for %s: %w", what, err)
	}
	return nil
}
