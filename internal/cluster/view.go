package cluster

import (
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/bulkhead-scheduler/bulkhead/internal/apis/podmove"
	"github.com/bulkhead-scheduler/bulkhead/internal/node/usage"
	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
	"github.com/bulkhead-scheduler/bulkhead/pkg/policy"
)

// View answers questions about one pod, workload, namespace or node. It has no list of the whole cluster, so the
// controller can make a View from its caches at no cost. Whatever needs such a list takes a Snapshot.
type View struct {
	Objects

	// Now is the API server's time when the leases were read.
	Now    time.Time
	Leases []*coordinationv1.Lease
	// OwnNamespace is where Bulkhead is installed. Only the controller knows that.
	OwnNamespace string

	// Policy is nil if the cluster has none. Preview says that it comes from a file instead.
	Policy  *policy.Policy
	Preview bool

	Stamping Stamping
	// CannotSplit says that the policy has a split, and that the webhook for splits is off or unreachable.
	CannotSplit bool
	// HasSplitWebhook says that the webhook for splits is installed, whether on or off. Only the controller knows that.
	HasSplitWebhook bool

	// Usage is nil without fresh metrics.
	Usage *usage.Readings

	// Missing are the kinds that a snapshot file lacks, though the cluster may have objects of them.
	Missing []string
}

// Objects looks objects up. An object that does not exist is nil. Lists are in the API server's order, leave out
// finished pods, and must not be modified. The same question always gets the same answer.
type Objects interface {
	Namespace(name string) *v1.Namespace
	Node(name string) *v1.Node
	// NodesOf returns the nodes that a pod of the group has at home: all of them for a pod of no group.
	NodesOf(group *policy.Group) []*v1.Node
	// GroupOf returns the group of a node.
	GroupOf(node string) *policy.Group
	PodsOn(node string) []*v1.Pod
	PodsIn(namespace string) []*v1.Pod
	// PodsAround returns a workload's pods, and perhaps other pods of its namespace.
	PodsAround(workload Ref) []*v1.Pod
	// Object returns a workload's object. It is nil for a pod, and for an operator's kind.
	Object(workload Ref) metav1.Object
	// ControllersIn returns a namespace's ReplicaSets and StatefulSets, and perhaps its other workloads.
	ControllersIn(namespace string) []metav1.Object
	// MovesOf returns a workload's PodMoves, oldest first.
	MovesOf(workload Ref) []*podmove.PodMove
	BudgetsIn(namespace string) []*policyv1.PodDisruptionBudget
	QuotasIn(namespace string) []*v1.ResourceQuota
	Claim(namespace, name string) *v1.PersistentVolumeClaim
	Volume(name string) *v1.PersistentVolume
}

// NamespaceLabels returns nil for a namespace that does not exist.
func (s *View) NamespaceLabels(name string) labels.Set {
	if namespace := s.Namespace(name); namespace != nil {
		return namespace.Labels
	}
	return nil
}

// Lacks reports whether nothing is known about the objects of a kind.
func (s *View) Lacks(kind string) bool {
	return slices.Contains(s.Missing, kind)
}

// Admission returns v1alpha1.AdmissionStamp or AdmissionRoute if the namespace asks for it, and else "".
func (s *View) Admission(namespace string) string {
	mode := s.NamespaceLabels(namespace)[v1alpha1.AdmissionLabel]
	if mode != v1alpha1.AdmissionStamp && mode != v1alpha1.AdmissionRoute {
		return ""
	}
	return mode
}

// Home returns the pod's group, if it has one.
func (s *View) Home(pod *v1.Pod) *policy.Group {
	home := s.Policy.PodGroup(pod, s.NamespaceLabels(pod.Namespace))
	if home != nil && home.PinnedPods == v1alpha1.PinnedAnywhere && HasOwnNodeName(pod) {
		return nil
	}
	return home
}

// Host returns the group of the node that the pod is bound to, if there is such a node.
func (s *View) Host(pod *v1.Pod) *policy.Group {
	return s.GroupOf(pod.Spec.NodeName)
}

// WithNamespace returns a view that has a newer copy of one namespace.
func (s *View) WithNamespace(namespace *v1.Namespace) *View {
	newer := *s
	newer.Objects = withNamespace{s.Objects, namespace}
	return &newer
}

type withNamespace struct {
	Objects
	namespace *v1.Namespace
}

func (o withNamespace) Namespace(name string) *v1.Namespace {
	if name == o.namespace.Name {
		return o.namespace
	}
	return o.Objects.Namespace(name)
}

// WithNode returns a view that has a newer copy of one node. The copy shows only through Node.
func (s *View) WithNode(node *v1.Node) *View {
	newer := *s
	newer.Objects = withNode{s.Objects, node}
	return &newer
}

type withNode struct {
	Objects
	node *v1.Node
}

func (o withNode) Node(name string) *v1.Node {
	if name == o.node.Name {
		return o.node
	}
	return o.Objects.Node(name)
}

// WithWorkload returns a view that has newer copies of one workload's pods and PodMoves.
func (s *View) WithWorkload(workload Ref, pods []*v1.Pod, moves []*podmove.PodMove) *View {
	newer := *s
	newer.Objects = withWorkload{s.Objects, workload, pods, moves}
	return &newer
}

type withWorkload struct {
	Objects
	workload Ref
	pods     []*v1.Pod
	moves    []*podmove.PodMove
}

func (o withWorkload) PodsAround(workload Ref) []*v1.Pod {
	if workload == o.workload {
		return o.pods
	}
	return o.Objects.PodsAround(workload)
}

func (o withWorkload) MovesOf(workload Ref) []*podmove.PodMove {
	if workload == o.workload {
		return o.moves
	}
	return o.Objects.MovesOf(workload)
}
