// Package scenario defines and loads the lab's scenario files. docs/scenarios.md describes the format.
package scenario

import (
	"encoding/json"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Kind is the kind of a scenario. Its API version is that of PlacementPolicy.
const Kind = "Scenario"

// Scenario is a cluster and a story about it. Load returns only valid ones, with every file read.
type Scenario struct {
	metav1.TypeMeta `json:",inline"`
	Metadata        Metadata `json:"metadata"`
	Spec            Spec     `json:"spec"`

	// Policy is the PlacementPolicy of Spec.Policy or Spec.PolicyFile, or nil.
	Policy *unstructured.Unstructured `json:"-"`
}

// Metadata names a scenario.
type Metadata struct {
	Name string `json:"name"`
}

// Requirement is something that a backend must provide beyond a plain cluster.
type Requirement string

// Karpenter is the real Karpenter, with its kwok provider.
const Karpenter Requirement = "Karpenter"

// Metrics is a metrics.k8s.io that goes by UsageAnnotation.
const Metrics Requirement = "Metrics"

// StampWebhook is an API server that emulates Kubernetes 1.35, so that the controller's webhook stamps pods.
const StampWebhook Requirement = "StampWebhook"

// PodTolerationRestriction is the admission plugin of that name, which AKS runs.
const PodTolerationRestriction Requirement = "PodTolerationRestriction"

var requirements = []Requirement{Karpenter, Metrics, StampWebhook, PodTolerationRestriction}

// Spec is the cluster at the start, and the steps.
type Spec struct {
	Description string        `json:"description,omitempty"`
	Requires    []Requirement `json:"requires,omitempty"`
	// Policy is the spec of a PlacementPolicy, and PolicyFile a file with a whole one.
	Policy     json.RawMessage `json:"policy,omitempty"`
	PolicyFile string          `json:"policyFile,omitempty"`
	Nodes      []Node          `json:"nodes,omitempty"`
	Steps      []Step          `json:"steps"`
}

// Step has one verb, and may have a sentence of narration.
type Step struct {
	Say string `json:"say,omitempty"`

	AddNodes     []Node     `json:"addNodes,omitempty"`
	RemoveNodes  []string   `json:"removeNodes,omitempty"`
	Apply        *Apply     `json:"apply,omitempty"`
	Patch        *Patch     `json:"patch,omitempty"`
	Scale        *Scale     `json:"scale,omitempty"`
	Delete       *Delete    `json:"delete,omitempty"`
	Finish       *Pods      `json:"finish,omitempty"`
	AddStaticPod *StaticPod `json:"addStaticPod,omitempty"`
	Drain        string     `json:"drain,omitempty"`
	StartDrain   []string   `json:"startDrain,omitempty"`
	KeepReady    *KeepReady `json:"keepReady,omitempty"`
	Expect       *Expect    `json:"expect,omitempty"`
}

// Apply sends a manifest to the cluster.
type Apply struct {
	File string `json:"file"`
	// Namespace is for the objects that name none.
	Namespace string `json:"namespace,omitempty"`
	// KeepScheduler leaves schedulerName as the file has it.
	KeepScheduler bool `json:"keepScheduler,omitempty"`

	// Objects are those of the file, in the order in which to apply them. They are shared: copy before changing.
	Objects []*unstructured.Unstructured `json:"-"`
}

// Target names one object. Kind is as kubectl takes it.
type Target struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name,omitempty"`
}

// Patch changes an object as kubectl patch does.
type Patch struct {
	Target `json:",inline"`
	Merge  json.RawMessage `json:"merge"`
}

// Scale sets a workload's replicas.
type Scale struct {
	Target   `json:",inline"`
	Replicas *int `json:"replicas"`
}

// Delete removes one object by name, or all that match a selector.
type Delete struct {
	Target   `json:",inline"`
	Selector Selector `json:"selector,omitempty"`
}

// StaticPod has a node's kubelet run the Pod of a file.
type StaticPod struct {
	Node string `json:"node"`
	File string `json:"file"`

	// Pod is that of the file. It is shared: copy before changing.
	Pod *v1.Pod `json:"-"`
}

// Pods selects pods. An empty Namespace means all, and an empty Selector every pod there.
type Pods struct {
	Namespace string   `json:"namespace,omitempty"`
	Selector  Selector `json:"selector,omitempty"`
}

// KeepReady follows the selected pods from here on, until the next such step. None of their workloads may have
// fewer Ready pods at any moment than it has now.
type KeepReady struct {
	Pods `json:",inline"`
	// AtLeast lowers that number.
	AtLeast *int `json:"atLeast,omitempty"`
	// MaxRestarts bounds the pods that are created meanwhile.
	MaxRestarts *int `json:"maxRestarts,omitempty"`
}

// Expect waits until all its checks pass at once.
type Expect struct {
	Pods  []PodCheck  `json:"pods,omitempty"`
	Nodes []NodeCheck `json:"nodes,omitempty"`
	// Within is the deadline, and For is how long the checks must then go on passing.
	Within Duration `json:"within,omitempty"`
	For    Duration `json:"for,omitempty"`
}

// PodCheck speaks of the selected pods. What it leaves out is not checked.
type PodCheck struct {
	Pods `json:",inline"`

	Running   *int `json:"running,omitempty"`
	Pending   *int `json:"pending,omitempty"`
	Succeeded *int `json:"succeeded,omitempty"`
	// Message is part of what the scheduler says about each pending pod.
	Message string `json:"message,omitempty"`

	// The rest is about the pods that run.
	Group    string         `json:"group,omitempty"`
	OnNodes  Selector       `json:"onNodes,omitempty"`
	PerGroup map[string]int `json:"perGroup,omitempty"`
	PerZone  map[string]int `json:"perZone,omitempty"`
	// PerLabel has, for keys of node labels, the count on the nodes of each value.
	PerLabel    map[string]map[string]int `json:"perLabel,omitempty"`
	MaxPerNode  *int                      `json:"maxPerNode,omitempty"`
	MaxZoneSkew *int                      `json:"maxZoneSkew,omitempty"`
}

// NodeCheck counts the nodes that match a selector and, if one is given, are in a group.
type NodeCheck struct {
	Selector Selector `json:"selector,omitempty"`
	Group    string   `json:"group,omitempty"`
	Count    *int     `json:"count"`
}

// AllNodes returns every node that the scenario ever has, for a backend to see whether it can provide them.
func (s *Scenario) AllNodes() []*v1.Node {
	nodes := Nodes(s.Spec.Nodes)
	for _, step := range s.Spec.Steps {
		nodes = append(nodes, Nodes(step.AddNodes)...)
	}
	return nodes
}

// PeakNodes returns the most nodes that the scenario has at one time.
func (s *Scenario) PeakNodes() int {
	now := count(s.Spec.Nodes)
	peak := now
	for _, step := range s.Spec.Steps {
		now += count(step.AddNodes) - len(step.RemoveNodes)
		peak = max(peak, now)
	}
	return peak
}
