package scenario

import (
	"fmt"
	"maps"
	"regexp"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/kubernetes/pkg/apis/core/v1/helper"
	"k8s.io/kubernetes/pkg/util/taints"

	"github.com/bulkhead-scheduler/bulkhead/internal/userfile"
)

// Node describes one node or, with Count, several: NAME-1, NAME-2 and so on.
type Node struct {
	Name   string            `json:"name"`
	Count  *int              `json:"count,omitempty"`
	Zone   string            `json:"zone,omitempty"`
	Labels map[string]string `json:"labels,omitempty"`
	// Taints are written as for kubectl taint: key=value:Effect.
	Taints      []string                     `json:"taints,omitempty"`
	Allocatable map[v1.ResourceName]Quantity `json:"allocatable,omitempty"`
	// Conditions are those that are true besides Ready.
	Conditions []v1.NodeConditionType `json:"conditions,omitempty"`
}

var (
	defaultAllocatable = map[v1.ResourceName]Quantity{v1.ResourceCPU: "2", v1.ResourceMemory: "4Gi", v1.ResourcePods: "110"}
	pressures          = []v1.NodeConditionType{v1.NodeDiskPressure, v1.NodeMemoryPressure, v1.NodePIDPressure}
	// A quantity is worked out to every digit that its exponent stands for.
	hugeExponent = regexp.MustCompile(`[eE][-+]?[0-9]{3}`)
)

// Nodes returns the Node objects that valid descriptions stand for.
func Nodes(descriptions []Node) []*v1.Node {
	var nodes []*v1.Node
	for _, description := range descriptions {
		for _, name := range description.names() {
			nodes = append(nodes, description.build(name))
		}
	}
	return nodes
}

// count does not overflow, whatever the descriptions say.
func count(descriptions []Node) int {
	total := 0
	for _, description := range descriptions {
		if description.Count == nil {
			total++
		} else {
			total += max(0, min(*description.Count, MaxNodes+1))
		}
	}
	return total
}

func (n *Node) names() []string {
	if n.Count == nil {
		return []string{n.Name}
	}
	var names []string
	for i := range *n.Count {
		names = append(names, fmt.Sprintf("%s-%d", n.Name, i+1))
	}
	return names
}

func (n *Node) build(name string) *v1.Node {
	node := &v1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{v1.LabelHostname: name}}}
	if n.Zone != "" {
		node.Labels[v1.LabelTopologyZone] = n.Zone
	}
	maps.Copy(node.Labels, n.Labels)
	node.Spec.Taints, _, _ = taints.ParseTaints(n.Taints)

	node.Status.Allocatable = v1.ResourceList{}
	for _, amounts := range []map[v1.ResourceName]Quantity{defaultAllocatable, n.Allocatable} {
		for name, amount := range amounts {
			node.Status.Allocatable[name] = resource.MustParse(string(amount))
		}
	}
	node.Status.Capacity = node.Status.Allocatable.DeepCopy()
	for _, condition := range n.Conditions {
		node.Status.Conditions = append(node.Status.Conditions, v1.NodeCondition{Type: condition, Status: v1.ConditionTrue})
	}
	return node
}

func (v *validator) node(n *Node, path *field.Path) {
	v.atLeast(1, n.Count, path.Child("count"))
	if names := n.names(); len(names) > 0 {
		// The name is also the value of the hostname label.
		v.text(path.Child("name"), names[len(names)-1], validation.IsDNS1123Subdomain, validation.IsValidLabelValue)
	}
	v.text(path.Child("zone"), n.Zone, validation.IsValidLabelValue)
	if _, both := n.Labels[v1.LabelTopologyZone]; both && n.Zone != "" {
		v.add(field.Forbidden(path.Child("zone"), "labels already sets "+v1.LabelTopologyZone))
	}
	v.add(metavalidation.ValidateLabels(n.Labels, path.Child("labels"))...)
	if _, removals, err := taints.ParseTaints(n.Taints); err != nil {
		v.add(field.Invalid(path.Child("taints"), n.Taints, err.Error()+"; write key=value:NoSchedule"))
	} else if len(removals) > 0 {
		v.add(field.Invalid(path.Child("taints"), n.Taints, "a taint must not end in '-'"))
	}
	for _, name := range slices.Sorted(maps.Keys(n.Allocatable)) {
		v.resource(name, string(n.Allocatable[name]), path.Child("allocatable").Key(string(name)))
	}
	for i, condition := range n.Conditions {
		if !slices.Contains(pressures, condition) {
			v.add(field.NotSupported(path.Child("conditions").Index(i), condition, pressures))
		}
	}
}

func (v *validator) resource(name v1.ResourceName, amount string, path *field.Path) {
	if _, usual := defaultAllocatable[name]; !usual && name != v1.ResourceEphemeralStorage &&
		!helper.IsHugePageResourceName(name) && !helper.IsExtendedResourceName(name) {
		v.add(field.Invalid(path, name, "must be cpu, memory, pods, ephemeral-storage, hugepages-SIZE or a name such as nvidia.com/gpu"))
	}
	if len(amount) <= 32 && !hugeExponent.MatchString(amount) {
		if quantity, err := userfile.ParseQuantity(amount); err == nil && quantity.Sign() >= 0 {
			return
		}
	}
	v.add(field.Invalid(path, amount, "must be a quantity such as 2, 500m or 4Gi"))
}
