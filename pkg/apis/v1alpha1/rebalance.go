package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// RebalanceLimits hold for the whole cluster.
type RebalanceLimits struct {
	// maxMoves is how many pods may be moving at one time. Defaults to 2.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=100
	MaxMoves *int32 `json:"maxMoves,omitempty"`

	// paused starts no move and holds no eviction. It finishes or undoes those that are under way.
	// +optional
	Paused bool `json:"paused,omitempty"`
}

// MoveReason is a problem for which a pod may be moved.
//
// +kubebuilder:validation:Enum=Misplaced;Overflowed;Split;Spread;AgentRoom;Drain;Load
type MoveReason string

// The reasons.
const (
	MoveMisplaced  MoveReason = "Misplaced"  // The pod is outside its group, and did not overflow there.
	MoveOverflowed MoveReason = "Overflowed" // The pod's group, or an earlier overflow group, has room again.
	MoveSplit      MoveReason = "Split"      // The pod's share has too many of its workload's replicas.
	MoveSpread     MoveReason = "Spread"     // The workload is uneven over zones or nodes.
	MoveAgentRoom  MoveReason = "AgentRoom"  // A Pending DaemonSet pod needs the pod's room.
	MoveDrain      MoveReason = "Drain"      // The pod's node is being emptied, and a PodDisruptionBudget blocks the pod's eviction.
	MoveLoad       MoveReason = "Load"       // The pod's node is over its group's usage.
)

// Downtime says whether a move may stop a pod before its successor runs.
//
// +kubebuilder:validation:Enum=Never;Partial;WithinBudget
type Downtime string

// The values of Downtime. An empty one means DowntimeNever.
const (
	DowntimeNever        Downtime = "Never"
	DowntimePartial      Downtime = "Partial"
	DowntimeWithinBudget Downtime = "WithinBudget"
)

// EmptyDirs says whether a move may lose the data in a pod's emptyDir volumes.
//
// +kubebuilder:validation:Enum=Keep;Discard
type EmptyDirs string

// The values of EmptyDirs.
const (
	EmptyDirsKeep    EmptyDirs = "Keep"
	EmptyDirsDiscard EmptyDirs = "Discard"
)

// These annotations take the values of a group's rebalance.downtime and rebalance.emptyDirs, and override them. They are
// read on the pod, then on its workload, then on its namespace.
const (
	DowntimeAnnotation  = "bulkhead.dev/downtime"
	EmptyDirsAnnotation = "bulkhead.dev/empty-dirs"
)

// Day is a day of the week.
//
// +kubebuilder:validation:Enum=Mon;Tue;Wed;Thu;Fri;Sat;Sun
type Day string

// TimeOfDay is a time on the clock of rebalance.timeZone, such as "06:00".
//
// +kubebuilder:validation:MaxLength=5
// +kubebuilder:validation:XValidation:rule="self.matches('^([01][0-9]|2[0-3]):[0-5][0-9]$')",message="a time is from 00:00 to 23:59, in quotes"
type TimeOfDay string

// Window is a time of the week in which moves may start.
type Window struct {
	// days on which the window opens. Without them it opens every day.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=7
	Days []Day `json:"days,omitempty"`

	// from is when the window opens.
	// +required
	From TimeOfDay `json:"from"`

	// to is when the window closes. If it is not after from, that is on the next day.
	// +required
	To TimeOfDay `json:"to"`
}

// Rebalance says when a group's pods are moved.
type Rebalance struct {
	// reasons for which pods are moved. Defaults to Misplaced, Overflowed, Split, Spread, AgentRoom and Drain; Load has to be asked for.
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
	// such as a StatefulSet's, as far as their PodDisruptionBudgets allow. Partial does so only while another replica is Ready,
	// and for a StatefulSet only if it has a PodDisruptionBudget. This field covers namespaces that have the label bulkhead.dev/admission.
	// It covers neither a move for Split nor a StatefulSet that updates OnDelete: those need the annotation bulkhead.dev/downtime.
	// +optional
	Downtime Downtime `json:"downtime,omitempty"`

	// holdEvictions overrides drains.hold for the group's pods. If the policy has no drains, it applies only in
	// namespaces that have the label bulkhead.dev/admission.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^(0|([0-9]+([.][0-9]+)?(ns|us|µs|ms|s|m|h))+)$') && duration(self) >= duration('0s')",message="holdEvictions is a duration that is not negative, such as 90s or 5m"
	HoldEvictions *metav1.Duration `json:"holdEvictions,omitempty"`

	// emptyDirs Keep, the default, leaves a pod in place if it has an emptyDir on disk or a generic ephemeral volume.
	// Discard moves the pod, and loses that data. With downtime WithinBudget, Discard also moves a pod off its hostPath.
	// This field does not cover StatefulSets, which need the annotation bulkhead.dev/empty-dirs.
	// +optional
	EmptyDirs EmptyDirs `json:"emptyDirs,omitempty"`

	// windows are when moves may start. Without them, moves start at any time. Drain, AgentRoom and held evictions never wait for a window.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=16
	Windows []Window `json:"windows,omitempty"`

	// timeZone of the windows, such as Europe/Berlin. Defaults to UTC.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	// +kubebuilder:validation:XValidation:rule="self.matches('^[A-Za-z][A-Za-z0-9_+/-]*$') && self != 'Local' && timestamp(0).getHours(self) >= 0",message="timeZone is a name from the IANA database, such as Europe/Berlin"
	TimeZone string `json:"timeZone,omitempty"`
}
