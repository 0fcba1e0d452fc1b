package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Every list, map and string in this API is bounded, or the API server's estimate of CEL cost refuses the CRD.
// A bound may be raised but never lowered: stored policies must keep validating.

// PlacementPolicy divides a cluster's nodes and pods into groups, and makes drains safe. A pod runs only on the nodes of its group.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name=Ready,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name=Placed,type=string,JSONPath=`.status.conditions[?(@.type=="Placed")].status`
// +kubebuilder:printcolumn:name=Spread,type=string,JSONPath=`.status.conditions[?(@.type=="Spread")].status`
// +kubebuilder:printcolumn:name=Settled,type=string,JSONPath=`.status.conditions[?(@.type=="Settled")].status`
// +kubebuilder:printcolumn:name=Message,type=string,priority=1,JSONPath=`.status.conditions[?(@.status=="False")].message`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:metadata:annotations={"helm.sh/resource-policy=keep","argocd.argoproj.io/sync-options=Prune=false,Delete=false"}
// +kubebuilder:validation:XValidation:rule="self.metadata.name == 'cluster'",message="set metadata.name to 'cluster': a cluster has one PlacementPolicy"
type PlacementPolicy struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec has groups, drains, or both.
	// +required
	Spec PlacementPolicySpec `json:"spec"`

	// status is how far the cluster is from the policy. bulkhead-controller writes it.
	// +optional
	Status PlacementPolicyStatus `json:"status,omitzero"`
}

// PlacementPolicyList is a list of PlacementPolicies.
//
// +kubebuilder:object:root=true
type PlacementPolicyList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []PlacementPolicy `json:"items"`
}

// PlacementPolicySpec says how drains go, and lists the groups, and the pods and nodes that belong to none.
//
// +kubebuilder:validation:XValidation:rule="has(self.groups) || has(self.drains)",message="the policy asks for nothing: add groups, or drains: {}"
type PlacementPolicySpec struct {
	// drains keeps workloads serving while their nodes are emptied. It applies in every namespace but those labelled
	// bulkhead.dev/drains=off. kube-system needs bulkhead.dev/drains=on, or the label bulkhead.dev/admission.
	// +optional
	Drains *Drains `json:"drains,omitempty"`

	// exempt pods belong to no group, and are placed as default-scheduler would place them.
	// A pod is exempt if any entry matches it. DaemonSet pods need no entry.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=8
	Exempt []PodRule `json:"exempt,omitempty"`

	// exemptNodes belong to no group, such as the control plane's. No pod of a group runs on them,
	// and spread does not count them. A node is exempt if any entry matches it.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=8
	ExemptNodes []NodeRule `json:"exemptNodes,omitempty"`

	// rebalance limits the moves of all groups together.
	// +optional
	Rebalance *RebalanceLimits `json:"rebalance,omitempty"`

	// waitForAgents keeps other pods off a new node until the named DaemonSets are Ready there.
	// +optional
	WaitForAgents *WaitForAgents `json:"waitForAgents,omitempty"`

	// groups is ordered: a node, and likewise a pod, belongs to the first group that matches it.
	// The last group has no nodes and no pods, and takes the rest. Without groups, no pod is stamped, routed or moved.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=8
	// +kubebuilder:validation:XValidation:rule="self.all(g, self.exists_one(h, h.name == g.name))",message="duplicate group name: give each group a name of its own"
	// +kubebuilder:validation:XValidation:rule="self.all(i, g, i < size(self) - 1 || !has(g.nodes) && !has(g.pods))",message="the last group is the catch-all and must have no nodes and no pods: end the list with a group such as {name: app}"
	// +kubebuilder:validation:XValidation:rule="self.all(i, g, i == size(self) - 1 || has(g.nodes) || has(g.pods))",message="only the last group may be the catch-all: move the group that has no nodes and no pods to the end"
	// +kubebuilder:validation:XValidation:rule="self.all(g, !has(g.overflow) || g.overflow.to.all(to, self.exists(h, h.name == to)))",message="overflow.to names an unknown group: use the names in spec.groups"
	Groups []Group `json:"groups,omitempty"`
}

// GroupName is a DNS label.
//
// +kubebuilder:validation:MaxLength=63
// +kubebuilder:validation:XValidation:rule="!format.dns1123Label().validate(self).hasValue()",message="a group name is lower-case letters, digits and '-', such as 'infra'"
type GroupName string

// Group is a set of nodes and the pods that run on them.
//
// +kubebuilder:validation:XValidation:rule="has(self.nodes) || !has(self.pods)",message="this group has pods but no nodes: add a rule under nodes"
// +kubebuilder:validation:XValidation:rule="has(self.pods) || !has(self.nodes)",message="this group has nodes but no pods: add a rule under pods"
// +kubebuilder:validation:XValidation:rule="!has(self.overflow) || !(self.name in self.overflow.to)",message="a group cannot overflow to itself: remove its name from overflow.to"
// +kubebuilder:validation:XValidation:rule="has(self.usage) || !has(self.rebalance) || !has(self.rebalance.reasons) || !('Load' in self.rebalance.reasons)",message="the reason Load needs usage in its group, such as usage: {cpu: 70, memory: 80}"
// +kubebuilder:validation:XValidation:rule="!has(self.splits) || !has(self.nodes) || size(self.nodes) != 1 || !has(self.nodes[0].values) || self.splits.all(s, s.label != self.nodes[0].label || s.shares.all(h, h.value in self.nodes[0].values))",message="no node of this group can be in one of the shares: add the share's value to the group's nodes, or remove the share"
type Group struct {
	// name appears in scheduling messages, events and metrics.
	// +required
	Name GroupName `json:"name"`

	// nodes that match any entry, and no earlier group, are in this group.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=8
	Nodes []NodeRule `json:"nodes,omitempty"`

	// pods that match any entry, and no earlier group, are in this group.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=8
	Pods []PodRule `json:"pods,omitempty"`

	// tolerations for the taints of this group's nodes. Admission writes them into new pods;
	// the scheduler itself never waives a taint.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=8
	Tolerations []Toleration `json:"tolerations,omitempty"`

	// spread keeps the replicas of each workload apart.
	// +optional
	Spread *Spread `json:"spread,omitempty"`

	// overflow lets a pod that does not fit in this group run in others.
	// +optional
	Overflow *Overflow `json:"overflow,omitempty"`

	// splits share each workload's replicas among the values of a node label, such as on-demand and spot.
	// A pod follows the first split that matches it.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=4
	// +kubebuilder:validation:XValidation:rule="self.all(i, s, i == size(self) - 1 || has(s.pods))",message="a split without pods takes every pod, so later splits would match none: move it to the end"
	Splits []Split `json:"splits,omitempty"`

	// pinnedPods says where this group's pods may run if they name one node or ask for the control plane.
	// With Anywhere they are placed like exempt pods, and get the group's tolerations. Defaults to InGroup.
	// +optional
	PinnedPods PinnedPods `json:"pinnedPods,omitempty"`

	// rebalance has bulkhead-controller move this group's running pods. Without it, none is moved.
	// +optional
	Rebalance *Rebalance `json:"rebalance,omitempty"`

	// usage has Bulkhead prefer the nodes of this group whose real use, from metrics.k8s.io, stays under these
	// percentages. It never keeps a pod from running. Without it, requests alone count.
	// +optional
	Usage *Usage `json:"usage,omitempty"`
}

// PinnedPods says whether a group holds the pods that have chosen their nodes themselves.
//
// +kubebuilder:validation:Enum=InGroup;Anywhere
type PinnedPods string

// The values of PinnedPods. An empty one means PinnedInGroup.
const (
	PinnedInGroup  PinnedPods = "InGroup"
	PinnedAnywhere PinnedPods = "Anywhere"
)

// SpreadMode says how firmly replicas are kept apart.
//
// +kubebuilder:validation:Enum=None;Preferred;Required
type SpreadMode string

// The spread modes. An empty mode means SpreadNone.
const (
	SpreadNone      SpreadMode = "None"
	SpreadPreferred SpreadMode = "Preferred"
	SpreadRequired  SpreadMode = "Required"
)

// Spread applies to pods that have a controller and labels. A pod's peers are the pods of its namespace
// that carry all its labels, leaving out those that differ between replicas.
//
// +kubebuilder:validation:XValidation:rule="!has(self.minZones) || has(self.zones) && self.zones == 'Required'",message="minZones only works with zones: Required; set that, or remove minZones"
type Spread struct {
	// nodes keeps peers on different nodes. Defaults to None.
	// +optional
	Nodes SpreadMode `json:"nodes,omitempty"`

	// zones keeps the number of peers in any two of the group's zones within one. Defaults to None.
	// +optional
	Zones SpreadMode `json:"zones,omitempty"`

	// minZones is how many zones the group should have. While it has fewer, each takes at most one peer.
	// Without it, a zone that has no usable node does not count.
	// +optional
	// +kubebuilder:validation:Minimum=1
	MinZones *int32 `json:"minZones,omitempty"`

	// ignoreLabels are further pod labels that differ between the replicas of one workload.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	IgnoreLabels []LabelKey `json:"ignoreLabels,omitempty"`

	// overrides give some of the group's pods another spread. The first that matches a pod replaces
	// nodes, zones and minZones, also those that it leaves out.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=8
	Overrides []SpreadOverride `json:"overrides,omitempty"`
}

// SpreadOverride is the spread of the pods that match it.
//
// +kubebuilder:validation:XValidation:rule="!has(self.minZones) || has(self.zones) && self.zones == 'Required'",message="minZones only works with zones: Required; set that, or remove minZones"
type SpreadOverride struct {
	// pods of the group that get this spread.
	// +required
	Pods PodRule `json:"pods"`

	// nodes replaces spread.nodes. Defaults to None.
	// +optional
	Nodes SpreadMode `json:"nodes,omitempty"`

	// zones replaces spread.zones. Defaults to None.
	// +optional
	Zones SpreadMode `json:"zones,omitempty"`

	// minZones replaces spread.minZones.
	// +optional
	// +kubebuilder:validation:Minimum=1
	MinZones *int32 `json:"minZones,omitempty"`
}

// Overflow is ordered, one-way and not transitive. A pod never preempts outside its own group.
type Overflow struct {
	// to lists the groups to open, in order, when a pod does not fit at home.
	// +required
	// +listType=set
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=3
	To []GroupName `json:"to"`

	// after is how long a pod must have been unschedulable first, such as 2m: an autoscaler's time
	// to grow the group. Defaults to 0s.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^(0|([0-9]+([.][0-9]+)?(ns|us|µs|ms|s|m|h))+)$') && duration(self) >= duration('0s')",message="after is a duration that is not negative, such as 90s, 2m or 1h30m"
	After *metav1.Duration `json:"after,omitempty"`
}
