package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

const (
	// SplitGate is the scheduling gate that a new pod has until bulkhead-controller has given it a share.
	SplitGate = "bulkhead.dev/split"
	// ShareAnnotation on a pod names the share that it was given, as LABEL=VALUE.
	ShareAnnotation = "bulkhead.dev/share"
	// AnyShareAnnotation on a pod says why it may run outside that share: FellBack or Disk.
	AnyShareAnnotation = "bulkhead.dev/any-share"
)

// Split shares each workload's replicas among the values of a node label, inside the group. It applies to
// Deployments and StatefulSets in namespaces that have the label bulkhead.dev/admission.
//
// +kubebuilder:validation:XValidation:rule="self.label != 'kubernetes.io/hostname'",message="a split cannot name single nodes: use a label that many nodes share, or spread.nodes"
type Split struct {
	// pods of the group that are split. Without it, all are.
	// +optional
	Pods *PodRule `json:"pods,omitempty"`

	// label of the nodes, such as karpenter.sh/capacity-type.
	// +required
	Label LabelKey `json:"label"`

	// shares get their bases first, in this order. The other replicas go by weight.
	// +required
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=4
	// +kubebuilder:validation:XValidation:rule="size(self) >= 2",message="a split needs two shares or more: for one value, use a group or a nodeSelector"
	// +kubebuilder:validation:XValidation:rule="self.all(s, self.exists_one(t, t.value == s.value))",message="duplicate value: give each share a value of its own"
	// +kubebuilder:validation:XValidation:rule="self.exists(s, has(s.weight) && s.weight > 0)",message="replicas beyond the bases have no share: give at least one share a weight"
	Shares []Share `json:"shares"`

	// fallbackAfter is how long a pod waits for a node of its own share, such as 2m: an autoscaler's time to add one.
	// The pod is then replaced by a pod that may run in any share. Without it, a pod waits for its own share.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$') && duration(self) >= duration('1s')",message="fallbackAfter is a duration of 1s or more, such as 90s or 2m"
	FallbackAfter *metav1.Duration `json:"fallbackAfter,omitempty"`
}

// Share is the nodes that have one value of a split's label.
type Share struct {
	// value of the label.
	// +required
	Value LabelValue `json:"value"`

	// base is how many replicas this share gets before any go by weight. Defaults to 0.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=10000
	Base int32 `json:"base,omitempty"`

	// weight is this share's part of the replicas beyond the bases. Defaults to 0.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=1000
	Weight int32 `json:"weight,omitempty"`

	// tolerations for the taints of this share's nodes. Only pods that may run in this share get them.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=4
	Tolerations []Toleration `json:"tolerations,omitempty"`
}
