package v1alpha1

import (
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// LabelKey is the key of a Kubernetes label.
//
// +kubebuilder:validation:MaxLength=317
// +kubebuilder:validation:XValidation:rule="!format.qualifiedName().validate(self).hasValue()",message="not a label key: use a name of up to 63 letters, digits, '-', '_' or '.' with an optional DNS prefix, such as 'example.com/pool'"
type LabelKey string

// LabelValue is the value of a Kubernetes label.
//
// +kubebuilder:validation:MaxLength=63
// +kubebuilder:validation:XValidation:rule="!format.labelValue().validate(self).hasValue()",message="not a label value: use letters, digits, '-', '_' or '.', beginning and ending with a letter or digit"
type LabelValue string

// NamespaceName is the name of a namespace.
//
// +kubebuilder:validation:MaxLength=63
// +kubebuilder:validation:XValidation:rule="!format.dns1123Label().validate(self).hasValue()",message="not a namespace name: use lower-case letters, digits and '-'; to match many namespaces use namespaceSelector"
type NamespaceName string

// NodeRule matches nodes by one label. It is no full selector, so that "and in no earlier group"
// can be written as a single node-affinity term.
type NodeRule struct {
	// label is the key that a node must have.
	// +required
	Label LabelKey `json:"label"`

	// values that the label may have. Without values, the label only has to exist.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=16
	Values []LabelValue `json:"values,omitempty"`
}

// PodRule matches the pods that satisfy every field given.
//
// +kubebuilder:validation:XValidation:rule="has(self.namespaces) || has(self.namespaceSelector) || has(self.podSelector)",message="empty pod rule: set namespaces, namespaceSelector or podSelector"
type PodRule struct {
	// namespaces of which the pod must be in one.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=64
	Namespaces []NamespaceName `json:"namespaces,omitempty"`

	// namespaceSelector must match the labels of the pod's namespace.
	// +optional
	NamespaceSelector *LabelSelector `json:"namespaceSelector,omitempty"`

	// podSelector must match the pod's labels.
	// +optional
	PodSelector *LabelSelector `json:"podSelector,omitempty"`
}

// LabelSelector is the usual label selector, bounded and never empty.
//
// +structType=atomic
// +kubebuilder:validation:XValidation:rule="has(self.matchLabels) && size(self.matchLabels) > 0 || has(self.matchExpressions) && size(self.matchExpressions) > 0",message="an empty selector would match everything: set matchLabels or matchExpressions, or remove it"
type LabelSelector struct {
	// matchLabels must all be present with these values.
	// +optional
	// +kubebuilder:validation:MaxProperties=8
	// +kubebuilder:validation:XValidation:rule="self.all(key, !format.qualifiedName().validate(key).hasValue())",message="a key is not a label key: use a name of up to 63 letters, digits, '-', '_' or '.' with an optional DNS prefix, such as 'example.com/tier'"
	MatchLabels map[string]LabelValue `json:"matchLabels,omitempty"`

	// matchExpressions must all hold.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=8
	MatchExpressions []LabelRequirement `json:"matchExpressions,omitempty"`
}

// LabelRequirement is one condition on a label.
//
// +kubebuilder:validation:XValidation:rule="(self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values) > 0)",message="In and NotIn need values; Exists and DoesNotExist take none"
type LabelRequirement struct {
	// key is the label to look at.
	// +required
	Key LabelKey `json:"key"`

	// operator relates the label to values.
	// +required
	// +kubebuilder:validation:Enum=In;NotIn;Exists;DoesNotExist
	Operator metav1.LabelSelectorOperator `json:"operator"`

	// values for In and NotIn.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	Values []LabelValue `json:"values,omitempty"`
}

// tolerationSeconds has a maximum because admission writes an integer beyond 2^53 into its patch as a string,
// and the API server then refuses the pod whatever the failure policy.

// Toleration is a pod's toleration. It is validated here because, once stamped, a bad one would make
// every new pod of the group invalid.
//
// +kubebuilder:validation:XValidation:rule="has(self.key) || has(self.operator) && self.operator == 'Exists'",message="a toleration without a key needs operator: Exists"
// +kubebuilder:validation:XValidation:rule="!has(self.operator) || self.operator != 'Exists' || !has(self.value) || size(self.value) == 0",message="operator: Exists takes no value; remove one of them"
// +kubebuilder:validation:XValidation:rule="!has(self.tolerationSeconds) || has(self.effect) && self.effect == 'NoExecute'",message="tolerationSeconds needs effect: NoExecute"
type Toleration struct {
	// key of the taint. Leave it out, with operator Exists, to tolerate every taint.
	// +optional
	Key LabelKey `json:"key,omitempty"`

	// operator defaults to Equal.
	// +optional
	// +kubebuilder:validation:Enum=Equal;Exists
	Operator v1.TolerationOperator `json:"operator,omitempty"`

	// value of the taint.
	// +optional
	Value LabelValue `json:"value,omitempty"`

	// effect of the taint. Leave it out to tolerate every effect.
	// +optional
	// +kubebuilder:validation:Enum=NoSchedule;PreferNoSchedule;NoExecute
	Effect v1.TaintEffect `json:"effect,omitempty"`

	// tolerationSeconds is how long a pod stays on a node that has the NoExecute taint.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=2147483647
	TolerationSeconds *int64 `json:"tolerationSeconds,omitempty"`
}
