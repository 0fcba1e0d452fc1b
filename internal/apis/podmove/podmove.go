// Package podmove holds the PodMove API. Its CRD is generated from these types.
//
// +kubebuilder:object:generate=true
// +groupName=bulkhead.dev
// +versionName=v1alpha1
package podmove

import (
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
)

// PodMove records the replacement of one running pod by a successor on another node. It is the move's only state.
// While the successor starts, the PodMove is the old pod's controller. A PodMove also records an eviction that has to wait.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:subresource:scale:specpath=.spec.scale,statuspath=.status.scale
// +kubebuilder:printcolumn:name=Workload,type=string,JSONPath=`.spec.workload`
// +kubebuilder:printcolumn:name=Reason,type=string,JSONPath=`.spec.reason`
// +kubebuilder:printcolumn:name=Method,type=string,JSONPath=`.spec.method`
// +kubebuilder:printcolumn:name=From,type=string,JSONPath=`.spec.from`
// +kubebuilder:printcolumn:name=To,type=string,JSONPath=`.status.to`
// +kubebuilder:printcolumn:name=Phase,type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name=Message,type=string,priority=1,JSONPath=`.status.message`
// +kubebuilder:selectablefield:JSONPath=`.status.phase`
// +kubebuilder:metadata:labels="app.kubernetes.io/name=bulkhead"
type PodMove struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec is what was decided when the move was planned.
	// +required
	Spec Spec `json:"spec"`

	// status is how far the move has come.
	// +optional
	// +kubebuilder:default={phase: Running}
	Status Status `json:"status,omitzero"`
}

// PodMoveList is a list of PodMoves.
//
// +kubebuilder:object:root=true
type PodMoveList struct { //nolint:revive // The API server derives the list's kind from this name.
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []PodMove `json:"items"`
}

// Kind is that of a PodMove.
const Kind = "PodMove"

// Eviction is the reason of a move that someone else's request to evict the pod has started.
const Eviction v1alpha1.MoveReason = "Eviction" // Someone has asked to evict the pod, and the eviction is held.

// Method is the order in which a pod and its successor stop and start.
//
// +kubebuilder:validation:Enum=StartFirst;EvictFirst;Wait
type Method string

// The methods.
const (
	StartFirst Method = "StartFirst" // The pod is evicted once its successor is available. The move can be undone.
	EvictFirst Method = "EvictFirst" // The pod is evicted, and then its successor starts. The move cannot be undone.
	Wait       Method = "Wait"       // An eviction is held, and Bulkhead evicts nothing itself. Every held eviction begins so.
)

// Spec is what was decided when a move was planned.
type Spec struct {
	// workload is the owner as kubectl takes it, such as deployment/grafana.
	Workload string `json:"workload"`
	// owner is the object that decides how many pods the workload has.
	Owner Owner `json:"owner"`
	// pod is the pod that moves.
	Pod Reference `json:"pod"`
	// group is the pod's group in the PlacementPolicy.
	// +optional
	Group string `json:"group,omitempty"`
	// reason is why the pod moves: Eviction, or a value of the policy's rebalance.reasons.
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:validation:Type=string
	Reason v1alpha1.MoveReason `json:"reason"`
	// method is StartFirst, EvictFirst or Wait. The leader changes Wait to StartFirst if the successor can start first.
	Method Method `json:"method"`
	// from is the pod's node.
	From string `json:"from"`
	// plannedNode is where the simulation put the successor. Other moves leave its room free until the successor has a node.
	// A move for Split has none if its successor waits for an autoscaler's node.
	// +optional
	PlannedNode string `json:"plannedNode,omitempty"`
	// requests are the successor's.
	// +optional
	Requests v1.ResourceList `json:"requests,omitempty"`
	// deadline is when the move is given up. For Eviction it is when the hold was to end: a change to the policy changes the hold.
	Deadline metav1.Time `json:"deadline"`
	// policyGeneration is the generation of the PlacementPolicy under which the move was planned.
	// +optional
	PolicyGeneration int64 `json:"policyGeneration,omitempty"`

	// replicas is how many pods the workload had to keep available when the move was planned.
	Replicas int32 `json:"replicas"`
	// newestPods tells the workload's earlier pods from the successor.
	NewestPods NewestPods `json:"newestPods"`
	// replicaSet is where an undone StartFirst move returns the pod.
	// +optional
	ReplicaSet *ReplicaSet `json:"replicaSet,omitempty"`
	// schedulerRenewTime is when the successor's scheduler had last renewed its lease. An EvictFirst move waits for the next renewal.
	// +optional
	SchedulerRenewTime *metav1.MicroTime `json:"schedulerRenewTime,omitempty"`
	// gracePeriodSeconds is that of the held eviction, if it had one.
	// +optional
	GracePeriodSeconds *int64 `json:"gracePeriodSeconds,omitempty"`
	// scale is always 0. A PodDisruptionBudget adds up the scales of its pods' controllers, and the workload's own scale covers the old pod.
	// +optional
	// +kubebuilder:default=0
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=0
	Scale int32 `json:"scale"`
	// recovered says that release 0.3 found the pod in the middle of a move that had no PodMove. Later releases do not set it.
	// +optional
	Recovered bool `json:"recovered,omitempty"`
}

// Reference names an object in the PodMove's namespace.
type Reference struct {
	// name of the object.
	Name string `json:"name"`
	// uid of the object.
	UID types.UID `json:"uid"`
}

// Owner names a workload.
type Owner struct {
	// apiVersion of the workload.
	APIVersion string `json:"apiVersion"`
	// kind of the workload.
	Kind      string `json:"kind"`
	Reference `json:",inline"`
}

// NewestPods are the pods that a workload had created last. A pod is a successor if it was created later, or in the
// same second and is not listed. That needs no clock but the API server's.
type NewestPods struct {
	// created is the creation time of the pods.
	// +optional
	// +nullable
	Created metav1.Time `json:"created,omitzero"`
	// uids are those of the pods.
	// +optional
	// +listType=atomic
	UIDs []types.UID `json:"uids,omitempty"`
}

// ReplicaSet is the pod's controller before the move.
type ReplicaSet struct {
	Reference `json:",inline"`
	// hashLabel is the key of the label by which the ReplicaSet tells its pods from those of other revisions.
	HashLabel string `json:"hashLabel"`
	// hash is the value of that label.
	Hash string `json:"hash"`
}
