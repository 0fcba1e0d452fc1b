package plan

import (
	"cmp"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/resource"
	nodeutil "k8s.io/kubernetes/pkg/util/node"

	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/pkg/policy"
)

// Status is the output of kubectl bulkhead status.
type Status struct {
	Scheduler cluster.Scheduler `json:"scheduler"`
	// PolicyGeneration is 0 without a policy. All nodes and pods are then in one group without a name.
	PolicyGeneration int64          `json:"policyGeneration"`
	Groups           []*GroupStatus `json:"groups"`
	// Ungrouped are agents and exempt pods.
	Ungrouped Pods `json:"ungrouped"`
}

// GroupStatus is one group's nodes, and the pods that the policy gives it.
type GroupStatus struct {
	Name string `json:"name"`
	Capacity
	Zones []*ZoneStatus `json:"zones"`
	Pods  Pods          `json:"pods"`
}

// ZoneStatus is a group's nodes in one zone. Nodes without a zone are in one without a name.
type ZoneStatus struct {
	Name string `json:"name"`
	Capacity
}

// Capacity counts the requests of every pod on the nodes, whatever its group.
type Capacity struct {
	Nodes int `json:"nodes"`
	// Unavailable nodes are cordoned or not ready.
	Unavailable int   `json:"unavailableNodes"`
	MilliCPU    Usage `json:"milliCPU"`
	MemoryBytes Usage `json:"memoryBytes"`
}

// Usage is of one resource.
type Usage struct {
	Requested   int64 `json:"requested"`
	Allocatable int64 `json:"allocatable"`
}

// Pods are counted as the scheduler sees them: running once they have a node.
type Pods struct {
	Running int `json:"running"`
	Pending int `json:"pending"`
	// Overflowed and Misplaced are the running pods on another group's nodes, by overflow and otherwise.
	Overflowed int `json:"overflowed"`
	Misplaced  int `json:"misplaced"`
}

// StatusOf sums up a snapshot.
func StatusOf(s *cluster.Snapshot) *Status {
	status := &Status{Scheduler: s.Scheduler()}
	pods := map[*policy.Group]*Pods{nil: &status.Ungrouped}
	groups := []*policy.Group{nil}
	if s.Policy != nil {
		status.PolicyGeneration, groups = s.Policy.Generation, s.Policy.Groups()
	}
	for _, group := range groups {
		summary := sumNodes(s, group)
		status.Groups, pods[group] = append(status.Groups, summary), &summary.Pods
	}
	for _, pod := range s.Pods {
		if pod.DeletionTimestamp == nil {
			pods[s.Home(pod)].add(s, pod)
		}
	}
	return status
}

func sumNodes(s *cluster.Snapshot, group *policy.Group) *GroupStatus {
	summary := &GroupStatus{Zones: []*ZoneStatus{}}
	if group != nil {
		summary.Name = group.Name
	}
	zones := map[string]*ZoneStatus{}
	for _, node := range s.NodesOf(group) {
		name := cluster.Zone(node)
		if zones[name] == nil {
			zones[name] = &ZoneStatus{Name: name}
			summary.Zones = append(summary.Zones, zones[name])
		}
		requested := requests(s.PodsOn(node.Name))
		summary.add(node, requested)
		zones[name].add(node, requested)
	}
	slices.SortFunc(summary.Zones, func(a, b *ZoneStatus) int { return cmp.Compare(a.Name, b.Name) })
	return summary
}

type amounts struct{ milliCPU, memory int64 }

func requests(pods []*v1.Pod) amounts {
	var sum amounts
	options := resource.PodResourcesOptions{UseStatusResources: true, Reuse: v1.ResourceList{}}
	for _, pod := range pods {
		requests := resource.PodRequests(pod, options)
		sum.milliCPU += requests.Cpu().MilliValue()
		sum.memory += requests.Memory().Value()
	}
	return sum
}

func (c *Capacity) add(node *v1.Node, requested amounts) {
	c.Nodes++
	if node.Spec.Unschedulable || !nodeutil.IsNodeReady(node) {
		c.Unavailable++
	}
	c.MilliCPU.Requested += requested.milliCPU
	c.MilliCPU.Allocatable += node.Status.Allocatable.Cpu().MilliValue()
	c.MemoryBytes.Requested += requested.memory
	c.MemoryBytes.Allocatable += node.Status.Allocatable.Memory().Value()
}

func (p *Pods) add(s *cluster.Snapshot, pod *v1.Pod) {
	if pod.Spec.NodeName == "" {
		p.Pending++
		return
	}
	p.Running++
	if home := s.Home(pod); home == nil || home == s.Host(pod) {
		return
	}
	switch s.Cause(pod) {
	case "", cluster.Mirror:
	case cluster.Overflow:
		p.Overflowed++
	default:
		p.Misplaced++
	}
}
