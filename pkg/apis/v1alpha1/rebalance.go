package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// RebalanceLimits hold for the whole cluster.
type RebalanceLimits struct {
	// maxMoves is how many pods may be moving at one time. Defaults to 2.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=100
	MaxMoves *int32 `json:"maxMoves,omitempty"`

	// paused starts no move, and finishes or undoes those that are under way.
	// +optional
	Paused bool `json:"paused,omitempty"`
}

// MoveReason is a problem for which a pod may be moved.
//
// +kubebuilder:validation:Enum=Misplaced;Overflowed;Spread;AgentRoom;Drain;Load
type MoveReason string

// The reasons.
const (
	// MoveMisplaced is for a pod that is outside its group, and did not overflow there.
	MoveMisplaced MoveReason = "Misplaced"
	// MoveOverflowed is for a pod whose home, or an earlier overflow group, has room again.
	MoveOverflowed MoveReason = "Overflowed"
	// MoveSpread evens out a workload over zones, or else over nodes.
	MoveSpread MoveReason = "Spread"
	// MoveAgentRoom lets a Pending DaemonSet pod onto its node.
	MoveAgentRoom MoveReason = "AgentRoom"
	// MoveDrain is for a pod whose node is being emptied, and whose budget blocks its eviction.
	MoveDrain MoveReason = "Drain"
	// MoveLoad is for a pod whose node is over its group's usage.
	MoveLoad MoveReason = "Load"
)

// Downtime says whether a move may stop a pod before its successor runs.
//
// +kubebuilder:validation:Enum=Never;WithinBudget
type Downtime string

// The values of Downtime. An empty one means DowntimeNever.
const (
	DowntimeNever        Downtime = "Never"
	DowntimeWithinBudget Downtime = "WithinBudget"
)

// Rebalance says when a group's pods are moved.
type Rebalance struct {
	// reasons for which pods are moved. Defaults to Misplaced, Overflowed, Spread, AgentRoom and Drain; Load has to be asked for.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=8
	Reasons []MoveReason `json:"reasons,omitempty"`

	// after is how long a problem must have lasted. AgentRoom and Drain do not wait. Defaults to 5m.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^(0|([0-9]+([.][0-9]+)?(ns|us|µs|ms|s|m|h))+)$') && duration(self) >= duration('0s')",message="after is a duration that is not negative, such as 90s, 2m or 1h30m"
	After *metav1.Duration `json:"after,omitempty"`

	// downtime Never, the default, moves only pods whose successor can start first. WithinBudget evicts the others,
	// such as a StatefulSet's, as far as their disruption budgets allow.
	// +optional
	Downtime Downtime `json:"downtime,omitempty"`

	// holdEvictions is how long an eviction of one of the group's pods is held at most, while the pod's successor starts.
	// It applies in namespaces that have the label bulkhead.dev/admission. Without it, no eviction is held.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^(0|([0-9]+([.][0-9]+)?(ns|us|µs|ms|s|m|h))+)$') && duration(self) >= duration('0s')",message="holdEvictions is a duration that is not negative, such as 90s or 5m"
	HoldEvictions *metav1.Duration `json:"holdEvictions,omitempty"`
}
