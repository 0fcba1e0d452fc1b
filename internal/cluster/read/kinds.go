package read

import (
	"maps"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	v1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	policyv1 "k8s.io/api/policy/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	clientscheme "k8s.io/client-go/kubernetes/scheme"
	appsdefaults "k8s.io/kubernetes/pkg/apis/apps/v1"
	batchdefaults "k8s.io/kubernetes/pkg/apis/batch/v1"
	coredefaults "k8s.io/kubernetes/pkg/apis/core/v1"
	storagedefaults "k8s.io/kubernetes/pkg/apis/storage/v1"
	metricsv1beta1 "k8s.io/metrics/pkg/apis/metrics/v1beta1"

	"github.com/bulkhead-scheduler/bulkhead/internal/apis/podmove"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
)

// scheme has the kinds that are read into Go types. The policy and other projects' kinds stay unstructured.
var scheme = newScheme()

func newScheme() *runtime.Scheme {
	s := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(clientscheme.AddToScheme, metricsv1beta1.AddToScheme,
		appsdefaults.RegisterDefaults, batchdefaults.RegisterDefaults, coredefaults.RegisterDefaults, storagedefaults.RegisterDefaults)
	utilruntime.Must(builder.AddToScheme(s))
	podmove.AddToScheme(s)
	return s
}

// A listing is the objects of one kind that the planner reads.
type listing struct {
	resource schema.GroupVersionResource
	kind     string
	// namespace and name, if set, narrow the listing.
	namespace, name string

	purpose purpose
	// isOptional says that a cluster may not serve the kind.
	isOptional bool
	// isWatched says that the controller has an informer for the listing.
	isWatched bool
	copied    copyStage
}

// A purpose says what a listing is read for. Load reads only the listings whose purpose the command has.
type purpose int

const (
	forPolicy purpose = iota
	forOwnLeases
	forStockLease
	forPlacement
	forSimulation
	forClaims
	forOwners
	forServices
	forStamping
	forUsage
)

// A copyStage says when the lab creates a kind in its copy of a cluster. Within a stage, kinds are in the order of the table.
type copyStage int

const (
	notCopied copyStage = iota
	beforePods
	withPods
	// afterPods is for the kinds that a pod can own, and for those whose admission plugins would change or refuse a pod.
	afterPods
	// last is for the policy, so that no pod is stamped again.
	last
)

var (
	admissionGroup = admissionv1.SchemeGroupVersion.WithResource
	appsGroup      = appsv1.SchemeGroupVersion.WithResource
	batchGroup     = batchv1.SchemeGroupVersion.WithResource
	coreGroup      = v1.SchemeGroupVersion.WithResource
	metricsGroup   = metricsv1beta1.SchemeGroupVersion.WithResource
	storageGroup   = storagev1.SchemeGroupVersion.WithResource

	leaseResource = coordinationv1.SchemeGroupVersion.WithResource("leases")
	vpaResource   = schema.GroupVersionResource{Group: "autoscaling.k8s.io", Version: "v1", Resource: "verticalpodautoscalers"}
)

// table has every kind that is read, but for cluster.CustomOwners. Lists, informers, snapshot files and the lab's copies all follow it.
var table = []listing{
	{kind: v1alpha1.Kind, resource: v1alpha1.Resource, name: v1alpha1.PolicyName, purpose: forPolicy, isOptional: true, copied: last},
	{kind: "Lease", resource: leaseResource, name: cluster.LeaseName, purpose: forOwnLeases, isWatched: true},
	{kind: "Lease", resource: leaseResource, name: cluster.ControllerLeaseName, purpose: forOwnLeases},
	{kind: "Lease", resource: leaseResource, namespace: metav1.NamespaceSystem, name: cluster.StockLeaseName, purpose: forStockLease, isWatched: true},

	{kind: "Namespace", resource: coreGroup("namespaces"), purpose: forPlacement, isWatched: true, copied: beforePods},
	{kind: "Node", resource: coreGroup("nodes"), purpose: forPlacement, isWatched: true, copied: beforePods},
	{kind: cluster.KindPod, resource: coreGroup("pods"), purpose: forPlacement, isWatched: true, copied: withPods},

	{kind: "PriorityClass", resource: schedulingv1.SchemeGroupVersion.WithResource("priorityclasses"), purpose: forSimulation, isWatched: true, copied: beforePods},
	{kind: "RuntimeClass", resource: nodev1.SchemeGroupVersion.WithResource("runtimeclasses"), purpose: forSimulation, isWatched: true, copied: beforePods},

	{kind: cluster.KindDaemonSet, resource: appsGroup("daemonsets"), purpose: forOwners, isWatched: true, copied: beforePods},
	{kind: cluster.KindDeployment, resource: appsGroup("deployments"), purpose: forOwners, isWatched: true, copied: beforePods},
	{kind: cluster.KindReplicaSet, resource: appsGroup("replicasets"), purpose: forOwners, isWatched: true, copied: beforePods},
	{kind: cluster.KindStatefulSet, resource: appsGroup("statefulsets"), purpose: forOwners, isWatched: true, copied: beforePods},
	{kind: cluster.KindJob, resource: batchGroup("jobs"), purpose: forOwners, copied: beforePods},
	{kind: cluster.KindCronJob, resource: batchGroup("cronjobs"), purpose: forOwners},

	{kind: cluster.KindClaim, resource: coreGroup("persistentvolumeclaims"), purpose: forClaims, isWatched: true, copied: afterPods},
	{kind: cluster.KindVolume, resource: coreGroup("persistentvolumes"), purpose: forClaims, isWatched: true, copied: afterPods},
	{kind: "StorageClass", resource: storageGroup("storageclasses"), purpose: forClaims, isWatched: true, copied: afterPods},
	{kind: "CSIDriver", resource: storageGroup("csidrivers"), purpose: forClaims, isWatched: true, copied: beforePods},
	{kind: "CSINode", resource: storageGroup("csinodes"), purpose: forClaims, isWatched: true, copied: beforePods},
	{kind: "CSIStorageCapacity", resource: storageGroup("csistoragecapacities"), purpose: forClaims, isWatched: true, copied: beforePods},
	{kind: "VolumeAttachment", resource: storageGroup("volumeattachments"), purpose: forClaims, isWatched: true},

	{kind: "PodDisruptionBudget", resource: policyv1.SchemeGroupVersion.WithResource("poddisruptionbudgets"), purpose: forSimulation, isWatched: true, copied: afterPods},
	{kind: "ResourceQuota", resource: coreGroup("resourcequotas"), purpose: forSimulation, isWatched: true, copied: afterPods},
	{kind: cluster.KindService, resource: coreGroup("services"), purpose: forServices},
	{kind: "PodMove", resource: podmove.Resource, purpose: forSimulation, isOptional: true, isWatched: true},

	{kind: "MutatingWebhookConfiguration", resource: admissionGroup("mutatingwebhookconfigurations"), purpose: forSimulation},
	{kind: "ValidatingWebhookConfiguration", resource: admissionGroup("validatingwebhookconfigurations"), purpose: forSimulation},
	{kind: "MutatingAdmissionPolicy", resource: admissionGroup("mutatingadmissionpolicies"), name: cluster.StampPolicyName, purpose: forStamping, isOptional: true, isWatched: true},
	{kind: "MutatingAdmissionPolicyBinding", resource: admissionGroup("mutatingadmissionpolicybindings"), name: cluster.StampPolicyName, purpose: forStamping, isOptional: true, isWatched: true},

	{kind: "NodeMetrics", resource: metricsGroup("nodes"), purpose: forUsage, isOptional: true},
	{kind: "PodMetrics", resource: metricsGroup("pods"), purpose: forUsage, isOptional: true},
	{kind: kindVPA, resource: vpaResource, purpose: forUsage, isOptional: true},
}

// The listings that code refers to by name.
var (
	policies   = listingOf(v1alpha1.Kind)
	namespaces = listingOf("Namespace")
	nodes      = listingOf("Node")
	pods       = listingOf(cluster.KindPod)

	stampPolicies = listingOf("MutatingAdmissionPolicy")
	stampBindings = listingOf("MutatingAdmissionPolicyBinding")
	stampWebhooks = listingOf("MutatingWebhookConfiguration").named("", cluster.StampWebhookName)
	splitWebhooks = listingOf("MutatingWebhookConfiguration").named("", cluster.SplitWebhookName)

	nodeMetrics = listingOf("NodeMetrics")
	podMetrics  = listingOf("PodMetrics")
	autoscalers = listingOf(kindVPA)
)

// listingOf panics if the table lacks the kind.
func listingOf(kind string) listing {
	return table[slices.IndexFunc(table, func(l listing) bool { return l.kind == kind })]
}

// allListings returns all that any command reads.
func allListings() []listing {
	all := slices.Clone(table)
	for _, kind := range slices.Sorted(maps.Keys(cluster.CustomOwners)) {
		all = append(all, listing{kind: kind, resource: cluster.CustomOwners[kind].Resource, purpose: forOwners, isOptional: true, isWatched: true})
	}
	return all
}

// CopyOrder returns the kinds that a copy of a cluster has, in an order in which they can be created. A kind comes after those that can own it.
func CopyOrder() []string {
	var kinds []string
	for stage := notCopied + 1; stage <= last; stage++ {
		for _, l := range table {
			if l.copied == stage {
				kinds = append(kinds, l.kind)
			}
		}
	}
	return kinds
}

func (l listing) named(namespace, name string) listing {
	l.namespace, l.name = namespace, name
	return l
}

func (l listing) groupVersionKind() schema.GroupVersionKind {
	return l.resource.GroupVersion().WithKind(l.kind)
}

// narrow sets the field selector for a list or a watch.
func (l listing) narrow(options *metav1.ListOptions) {
	switch {
	case l.name != "":
		options.FieldSelector = "metadata.name=" + l.name
	case l.kind == cluster.KindPod:
		options.FieldSelector = unfinished
	}
}
