package v1alpha1

// Usage has the percentages of a node's allocatable under which its real use should stay. One that is left out does not count.
//
// +kubebuilder:validation:XValidation:rule="has(self.cpu) || has(self.memory)",message="usage needs a percentage for cpu, memory or both, such as {cpu: 70, memory: 80}"
type Usage struct {
	// cpu is a percentage.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=100
	CPU int32 `json:"cpu,omitempty"`

	// memory is a percentage.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=100
	Memory int32 `json:"memory,omitempty"`
}
