package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// WaitForAgents names the DaemonSets that other pods depend on, such as a mesh's CNI plugin, a CSI driver or a log shipper.
// It holds back only the pods that Bulkhead schedules.
type WaitForAgents struct {
	// agents match the pod templates of DaemonSets. A new node waits for each such DaemonSet that should run there.
	// +required
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=16
	Agents []PodRule `json:"agents"`

	// timeout is the age at which a node takes pods in any case. Defaults to 5m.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$') && duration(self) >= duration('1s') && duration(self) <= duration('1h')",message="timeout is a duration from 1s to 1h, such as 90s or 5m"
	Timeout *metav1.Duration `json:"timeout,omitempty"`
}
