package snapshot

import (
	"context"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
	"github.com/bulkhead-scheduler/bulkhead/pkg/policy"
)

const (
	pageSize   = 2500
	unfinished = "status.phase!=Succeeded,status.phase!=Failed"
)

// Options say what to read beyond the policy, the lease, namespaces, nodes and pods.
type Options struct {
	// Simulate reads all that the scheduler's plugins look at.
	Simulate bool
	// Preview stands in for the cluster's policy. Nothing of Bulkhead need be installed then.
	Preview *policy.Policy
}

// Load reads a snapshot.
func (c *Client) Load(ctx context.Context, options Options) (*Snapshot, error) {
	s := &Snapshot{Policy: options.Preview, Preview: options.Preview != nil, Pinned: sets.New[types.UID](), Templates: map[types.UID]Template{}}
	l := &loader{client: c, snapshot: s}
	if !s.Preview {
		if s.Policy, l.err = c.policy(ctx); l.err != nil {
			return nil, l.err
		}
		list(ctx, l, "leases", "metadata.name="+LeaseName, c.typed.CoordinationV1().Leases("").List)
	}
	s.Now = c.now()
	core := c.typed.CoreV1()
	list(ctx, l, "namespaces", "", core.Namespaces().List)
	list(ctx, l, "nodes", "", core.Nodes().List)
	list(ctx, l, "pods", unfinished, core.Pods("").List)
	if options.Simulate {
		l.pluginInputs(ctx)
		l.templates(ctx)
	}
	if l.err != nil {
		return nil, l.err
	}
	return s.Index(), nil
}

func (c *Client) policy(ctx context.Context) (*policy.Policy, error) {
	// Unlike a get, a list tells a missing CRD from a missing policy.
	policies, err := c.dynamic.Resource(v1alpha1.Resource).List(ctx, metav1.ListOptions{FieldSelector: "metadata.name=" + v1alpha1.PolicyName})
	switch {
	case apierrors.IsNotFound(err):
		return nil, fmt.Errorf("the CRD %s is not installed: install Bulkhead, or preview a policy with audit --policy FILE", v1alpha1.Resource.GroupResource())
	case err != nil:
		return nil, c.explain(err, "list", v1alpha1.Resource.GroupResource().String())
	case len(policies.Items) == 0:
		return nil, nil
	}
	compiled, err := policy.CompileUnstructured(&policies.Items[0])
	if err != nil {
		return nil, fmt.Errorf("this release cannot use the cluster's PlacementPolicy: %w", err)
	}
	return compiled, nil
}

// loader keeps the first error, and reads nothing after it.
type loader struct {
	client   *Client
	snapshot *Snapshot
	err      error
}

func (l *loader) pluginInputs(ctx context.Context) {
	api := l.client.typed
	list(ctx, l, "daemonsets", "", api.AppsV1().DaemonSets("").List)
	list(ctx, l, "priorityclasses", "", api.SchedulingV1().PriorityClasses().List)
	list(ctx, l, "runtimeclasses", "", api.NodeV1().RuntimeClasses().List)
	if !slices.ContainsFunc(l.snapshot.Pods, HasClaims) {
		return
	}
	list(ctx, l, "persistentvolumeclaims", "", api.CoreV1().PersistentVolumeClaims("").List)
	list(ctx, l, "persistentvolumes", "", api.CoreV1().PersistentVolumes().List)
	list(ctx, l, "storageclasses", "", api.StorageV1().StorageClasses().List)
	list(ctx, l, "csidrivers", "", api.StorageV1().CSIDrivers().List)
	list(ctx, l, "csinodes", "", api.StorageV1().CSINodes().List)
	list(ctx, l, "csistoragecapacities", "", api.StorageV1().CSIStorageCapacities("").List)
	list(ctx, l, "volumeattachments", "", api.StorageV1().VolumeAttachments().List)
}

// templates are needed only to tell a pod's stamp from its own rules.
func (l *loader) templates(ctx context.Context) {
	if !slices.ContainsFunc(l.snapshot.Pods, IsStamped) {
		return
	}
	api := l.client.typed
	list(ctx, l, "replicasets", "", api.AppsV1().ReplicaSets("").List)
	list(ctx, l, "statefulsets", "", api.AppsV1().StatefulSets("").List)
	list(ctx, l, "jobs", "", api.BatchV1().Jobs("").List)
}

// list reads a page at a time, so that the objects are trimmed before more of them arrive.
func list[L interface {
	runtime.Object
	metav1.ListInterface
}](ctx context.Context, l *loader, resource, fields string, read func(context.Context, metav1.ListOptions) (L, error)) {
	options := metav1.ListOptions{FieldSelector: fields, Limit: pageSize}
	for count := 0; l.err == nil; {
		page, err := read(ctx, options)
		if err != nil {
			l.err = l.client.explain(err, "list", resource)
			return
		}
		l.err = meta.EachListItemWithAlloc(page, l.snapshot.add)
		if options.Continue = page.GetContinue(); options.Continue == "" {
			return
		}
		if count += meta.LenList(page); l.client.Progress != nil {
			l.client.Progress(fmt.Sprintf("reading %s: %d", resource, count))
		}
	}
}

func (s *Snapshot) add(object runtime.Object) error {
	switch o := object.(type) {
	case *v1.Pod:
		if createdWithNodeName(o) {
			s.Pinned.Insert(o.UID)
		}
		trimPod(o)
		s.Pods = append(s.Pods, o)
	case *v1.Node:
		o.Status.Images = nil
		s.Nodes = append(s.Nodes, o)
	case *v1.Namespace:
		s.Namespaces = append(s.Namespaces, o)
	case *coordinationv1.Lease:
		s.Leases = append(s.Leases, o)
	case *appsv1.DaemonSet:
		s.DaemonSets = append(s.DaemonSets, o)
	case *appsv1.ReplicaSet:
		s.Templates[o.UID] = TemplateOf(&o.Spec.Template.Spec)
	case *appsv1.StatefulSet:
		s.Templates[o.UID] = TemplateOf(&o.Spec.Template.Spec)
	case *batchv1.Job:
		s.Templates[o.UID] = TemplateOf(&o.Spec.Template.Spec)
	default:
		s.Others = append(s.Others, o)
	}
	metadata, err := meta.Accessor(object)
	if err != nil {
		return err
	}
	metadata.SetManagedFields(nil)
	delete(metadata.GetAnnotations(), v1.LastAppliedConfigAnnotation)
	return nil
}

// trimPod drops the bulky fields that no scheduler plugin reads.
func trimPod(pod *v1.Pod) {
	for _, containers := range [][]v1.Container{pod.Spec.InitContainers, pod.Spec.Containers} {
		for i, c := range containers {
			containers[i] = v1.Container{
				Name: c.Name, Ports: c.Ports, Resources: c.Resources, RestartPolicy: c.RestartPolicy, RestartPolicyRules: c.RestartPolicyRules,
			}
		}
	}
	for _, statuses := range [][]v1.ContainerStatus{pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses} {
		for i, s := range statuses {
			statuses[i] = v1.ContainerStatus{Name: s.Name, State: v1.ContainerState{Waiting: s.State.Waiting}, AllocatedResources: s.AllocatedResources, Resources: s.Resources}
		}
	}
	pod.Spec.Volumes = slices.Clone(slices.DeleteFunc(pod.Spec.Volumes, func(v v1.Volume) bool {
		return v.Projected != nil || v.ConfigMap != nil || v.Secret != nil || v.EmptyDir != nil || v.DownwardAPI != nil
	}))
}
