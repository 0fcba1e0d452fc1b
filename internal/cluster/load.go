package cluster

import (
	"context"
	"fmt"
	"maps"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/discovery"

	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
	"github.com/bulkhead-scheduler/bulkhead/pkg/policy"
)

const (
	pageSize   = 2500
	unfinished = "status.phase!=Succeeded,status.phase!=Failed"
)

// Options say what to read beyond the policy, the lease, namespaces, nodes and pods.
type Options struct {
	// Simulate reads all that the scheduler's plugins look at. So does a policy that asks for moves.
	Simulate bool
	// Usage reads real use, if the cluster serves it.
	Usage bool
	// Uninstalled reads nothing of Bulkhead, and so gives a snapshot without a policy.
	Uninstalled bool
	// Preview stands in for the cluster's policy. Nothing of Bulkhead need be installed then.
	Preview *policy.Policy
}

// Load reads a snapshot.
func (c *Client) Load(ctx context.Context, options Options) (*Snapshot, error) {
	s := &Snapshot{Policy: options.Preview, Preview: options.Preview != nil, Pinned: sets.New[types.UID]()}
	l := &loader{client: c, snapshot: s}
	if !s.Preview && !options.Uninstalled {
		if err := c.readPolicy(ctx, s); err != nil {
			return nil, err
		}
		list(ctx, l, "leases", "metadata.name="+LeaseName, c.typed.CoordinationV1().Leases("").List)
		list(ctx, l, "leases", "metadata.name="+ControllerLeaseName, optional(c.typed.CoordinationV1().Leases("").List))
		list(ctx, l, "leases", "metadata.name="+stockLeaseName, optional(c.typed.CoordinationV1().Leases(metav1.NamespaceSystem).List))
	}
	s.Now = c.now()
	core := c.typed.CoreV1()
	list(ctx, l, "namespaces", "", core.Namespaces().List)
	list(ctx, l, "nodes", "", core.Nodes().List)
	list(ctx, l, "pods", unfinished, core.Pods("").List)
	if options.Simulate || s.Policy.Rebalances() {
		l.pluginInputs(ctx)
		l.workloads(ctx)
		l.moveInputs(ctx)
		l.admission(ctx)
	}
	if l.err != nil {
		return nil, l.err
	}
	if options.Usage {
		c.readUsage(ctx, s)
	}
	return s.Index(), nil
}

func (c *Client) readPolicy(ctx context.Context, s *Snapshot) error {
	// Unlike a get, a list tells a missing CRD from a missing policy.
	policies, err := c.dynamic.Resource(v1alpha1.Resource).List(ctx, metav1.ListOptions{FieldSelector: "metadata.name=" + v1alpha1.PolicyName})
	switch {
	case apierrors.IsNotFound(err):
		return fmt.Errorf("the CRD %s is not installed: install Bulkhead, or preview a policy with audit --policy FILE or plan --policy FILE", v1alpha1.Resource.GroupResource())
	case err != nil:
		return c.explain(err, "list", v1alpha1.Resource.GroupResource().String())
	case len(policies.Items) == 0:
		return nil
	}
	s.Policy, err = policy.CompileUnstructured(&policies.Items[0])
	if err != nil {
		return fmt.Errorf("this release cannot use the cluster's PlacementPolicy: %w", err)
	}
	status, _ := policies.Items[0].Object["status"].(map[string]any)
	return runtime.DefaultUnstructuredConverter.FromUnstructured(status, &s.PolicyStatus)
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

func (l *loader) workloads(ctx context.Context) {
	api := l.client.typed
	list(ctx, l, "deployments", "", api.AppsV1().Deployments("").List)
	list(ctx, l, "replicasets", "", api.AppsV1().ReplicaSets("").List)
	list(ctx, l, "statefulsets", "", api.AppsV1().StatefulSets("").List)
	list(ctx, l, "jobs", "", api.BatchV1().Jobs("").List)
	for _, kind := range slices.Sorted(maps.Keys(customOwners)) {
		list(ctx, l, customOwners[kind].Resource, "", optional(l.client.dynamic.Resource(customOwners[kind]).List))
	}
}

// moveInputs reads what decides whether a pod may move. A role or a cluster from an earlier release lacks the optional kinds.
func (l *loader) moveInputs(ctx context.Context) {
	api := l.client.typed
	budgets := api.PolicyV1().PodDisruptionBudgets("").List
	if !l.snapshot.Policy.Rebalances() {
		budgets = optional(budgets)
	}
	list(ctx, l, "poddisruptionbudgets", "", budgets)
	list(ctx, l, "resourcequotas", "", optional(api.CoreV1().ResourceQuotas("").List))
	list(ctx, l, "services", "", optional(api.CoreV1().Services("").List))
	list(ctx, l, "networkpolicies", "", optional(api.NetworkingV1().NetworkPolicies("").List))
	list(ctx, l, "podmoves", "", optional(l.client.moves("").List))
}

// admission reads what only sharpens advice, and so does without what the user may not list.
func (l *loader) admission(ctx context.Context) {
	api := l.client.typed
	list(ctx, l, "mutatingwebhookconfigurations", "", optional(api.AdmissionregistrationV1().MutatingWebhookConfigurations().List))
	list(ctx, l, "validatingwebhookconfigurations", "", optional(api.AdmissionregistrationV1().ValidatingWebhookConfigurations().List))
	l.snapshot.CannotStamp = cannotStamp(api.Discovery())
}

func cannotStamp(server discovery.ServerResourcesInterface) bool {
	served, err := server.ServerResourcesForGroupVersion(admissionv1.SchemeGroupVersion.String())
	return err == nil && !slices.ContainsFunc(served.APIResources, func(r metav1.APIResource) bool { return r.Kind == "MutatingAdmissionPolicy" })
}

// optional gives an empty list for a kind that the user may not list, or that the cluster does not serve.
func optional[L any](read func(context.Context, metav1.ListOptions) (*L, error)) func(context.Context, metav1.ListOptions) (*L, error) {
	return func(ctx context.Context, options metav1.ListOptions) (*L, error) {
		page, err := read(ctx, options)
		if apierrors.IsForbidden(err) || apierrors.IsNotFound(err) {
			return new(L), nil
		}
		return page, err
	}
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
		l.err = meta.EachListItemWithAlloc(page, func(object runtime.Object) error {
			shrink(object)
			l.snapshot.add(object)
			return nil
		})
		if options.Continue = page.GetContinue(); options.Continue == "" {
			return
		}
		if count += meta.LenList(page); l.client.Progress != nil {
			l.client.Progress(fmt.Sprintf("reading %s: %d", resource, count))
		}
	}
}
