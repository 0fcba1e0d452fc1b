package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// The types of a policy's conditions.
const (
	// ConditionReady says that the policy can be used, that every group that has pods has nodes, and that
	// StampingAvailable, SplitsAvailable and HeldEvictionsAvailable are all True.
	ConditionReady = "Ready"
	// ConditionStampingAvailable says that new pods are stamped, if a namespace has the admission label.
	ConditionStampingAvailable = "StampingAvailable"
	// ConditionSplitsAvailable says that new pods get their shares, if a group has splits.
	ConditionSplitsAvailable = "SplitsAvailable"
	// ConditionHeldEvictionsAvailable says that evictions can be held, if the policy asks for that.
	ConditionHeldEvictionsAvailable = "HeldEvictionsAvailable"
	// ConditionPlaced says that no pod of a labelled namespace, or for Bulkhead, is misplaced, overflowed, off its split or Pending.
	ConditionPlaced = "Placed"
	// ConditionSpread says that no workload is less even than its group asks, and its nodes allow.
	ConditionSpread = "Spread"
	// ConditionSettled says that no move is under way or still to come. Its message counts the pods that need a person.
	ConditionSettled = "Settled"
)

// PlacementPolicyStatus is how far the cluster is from the policy.
type PlacementPolicyStatus struct {
	// observedGeneration is that of the spec which the status is about.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// conditions are Ready, Placed, Spread and Settled, and three parts of Ready: StampingAvailable, SplitsAvailable
	// and HeldEvictionsAvailable. A condition that is False names the worst case.
	// +optional
	// +listType=map
	// +listMapKey=type
	// +kubebuilder:validation:MaxItems=8
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// groups are in the order of spec.groups. They count the pods of all namespaces.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=8
	Groups []GroupStatus `json:"groups,omitempty"`
}

// GroupStatus counts one group's nodes, and its pods wherever they are.
type GroupStatus struct {
	// name of the group.
	Name GroupName `json:"name"`
	// nodes that are in it.
	Nodes int32 `json:"nodes"`
	// running pods have a node. They include the misplaced and overflowed ones.
	Running int32 `json:"running"`
	// pending pods have none.
	Pending int32 `json:"pending"`
	// misplaced pods are outside the group, and did not overflow there.
	Misplaced int32 `json:"misplaced"`
	// overflowed pods were put in another group because this one was full.
	Overflowed int32 `json:"overflowed"`
	// offSplit pods are in the group, and in a share that has more of their workload than its split gives it.
	// +optional
	OffSplit int32 `json:"offSplit,omitempty"`
	// skewed counts the workloads that could be more even over zones or nodes.
	Skewed int32 `json:"skewed"`
	// moving counts the moves that are under way.
	Moving int32 `json:"moving"`
	// nextMoveDue is when the first of the problems that wait only for rebalance.after will have lasted that long.
	// +optional
	NextMoveDue *metav1.Time `json:"nextMoveDue,omitempty"`
}
