// Package cluster is a cluster as Bulkhead sees it: a Snapshot of the whole, or a View that answers questions about single objects.
package cluster

import (
	"sync"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/bulkhead-scheduler/bulkhead/internal/apis/podmove"
	"github.com/bulkhead-scheduler/bulkhead/internal/node/usage"
	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
)

// Snapshot is a cluster at about one moment. Lists are in the API server's order, which is by namespace and name.
// It must not be modified after Index.
type Snapshot struct {
	*View

	// PolicyStatus is that of the stored policy. It is kept only from a list.
	PolicyStatus v1alpha1.PlacementPolicyStatus

	Namespaces []*v1.Namespace
	Nodes      []*v1.Node
	// Pods leaves out those that have finished.
	Pods []*v1.Pod

	DaemonSets []*appsv1.DaemonSet
	// Controllers are the Deployments, ReplicaSets, StatefulSets, Jobs and CronJobs.
	Controllers []metav1.Object
	Budgets     []*policyv1.PodDisruptionBudget
	Quotas      []*v1.ResourceQuota
	Moves       []*podmove.PodMove
	// Services are read only by the commands that foresee drains.
	Services []*v1.Service
	// Others are what only the scheduler's plugins read: priority and runtime classes, and storage.
	Others []runtime.Object
	// WebhookNamespaces have the server of an admission webhook that sees new pods.
	WebhookNamespaces []string

	// Sample is what Usage was made from. It is kept only from a list.
	Sample *usage.Sample
	// Recommendations are the VerticalPodAutoscalers', by container.
	Recommendations map[Ref][]Recommendation

	needed, beyondStamps func() sets.Set[string]
}

// Index prepares the look-ups. A copy of a snapshot gets a View of its own.
func (s *Snapshot) Index() *Snapshot {
	s.View = new(*s.View)
	s.Objects = newIndex(s)
	s.needed = sync.OnceValue(s.neededToStart)
	s.beyondStamps = sync.OnceValue(s.namespacesBeyondStamps)
	return s
}

// Add files an object that has been trimmed. It does not change it, since an informer may own it.
func (s *Snapshot) Add(object runtime.Object) {
	switch o := object.(type) {
	case *v1.Pod:
		s.Pods = append(s.Pods, o)
	case *v1.Node:
		s.Nodes = append(s.Nodes, o)
	case *v1.Namespace:
		s.Namespaces = append(s.Namespaces, o)
	case *coordinationv1.Lease:
		s.Leases = append(s.Leases, o)
	case *appsv1.DaemonSet:
		s.DaemonSets = append(s.DaemonSets, o)
	case *appsv1.Deployment, *appsv1.ReplicaSet, *appsv1.StatefulSet, *batchv1.Job, *batchv1.CronJob, *unstructured.Unstructured:
		s.Controllers = append(s.Controllers, o.(metav1.Object))
	case *policyv1.PodDisruptionBudget:
		s.Budgets = append(s.Budgets, o)
	case *v1.ResourceQuota:
		s.Quotas = append(s.Quotas, o)
	case *v1.Service:
		s.Services = append(s.Services, o)
	case *podmove.PodMove:
		s.Moves = append(s.Moves, o)
	case *admissionv1.MutatingWebhookConfiguration:
		for _, webhook := range o.Webhooks {
			s.addWebhook(webhook.ClientConfig, webhook.Rules)
		}
	case *admissionv1.ValidatingWebhookConfiguration:
		for _, webhook := range o.Webhooks {
			s.addWebhook(webhook.ClientConfig, webhook.Rules)
		}
	default:
		s.Others = append(s.Others, o)
	}
}

// Zone returns the node's zone, or "".
func Zone(node *v1.Node) string {
	return node.Labels[v1.LabelTopologyZone]
}

// Zones returns the zones of the nodes, sorted. A node without a zone adds none.
func Zones(nodes []*v1.Node) []string {
	zones := sets.New[string]()
	for _, node := range nodes {
		zones.Insert(Zone(node))
	}
	return sets.List(zones.Delete(""))
}
