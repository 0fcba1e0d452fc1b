// Package observe reduces a cluster to what scenarios speak of, and evaluates their expectations against it.
package observe

import (
	"cmp"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/component-helpers/resource"

	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster/workload"
	"github.com/bulkhead-scheduler/bulkhead/internal/lab/scenario"
	"github.com/bulkhead-scheduler/bulkhead/pkg/policy"
)

// State is how far a pod has come.
type State string

// The states of a pod. Waiting, Starting and Terminating pass by themselves.
const (
	Waiting     State = "waiting"     // The pod has no node, and no verdict from its scheduler.
	Pending     State = "pending"     // The pod has been found unschedulable.
	Starting    State = "starting"    // The pod has a node, and does not run yet.
	Running     State = "running"     // The pod runs.
	Terminating State = "terminating" // The pod is being deleted, or its node has gone.
	Succeeded   State = "succeeded"   // The pod has succeeded.
	Failed      State = "failed"      // The pod has failed.
)

// Snapshot is a cluster at one moment. Its JSON form is part of run -o json.
type Snapshot struct {
	// Groups are in the policy's order, Nodes in order of zone and name, and Pods of namespace and name.
	Groups []string `json:"groups"`
	Nodes  []Node   `json:"nodes"`
	Pods   []Pod    `json:"pods"`
}

// Node is a node of a Snapshot.
type Node struct {
	Name              string   `json:"name"`
	Group             string   `json:"group,omitempty"`
	Zone              string   `json:"zone,omitempty"`
	Taints            []string `json:"taints,omitempty"`
	MilliCPU          int64    `json:"milliCPU"`
	RequestedMilliCPU int64    `json:"requestedMilliCPU"`

	Labels labels.Set `json:"-"`
}

// Pod is a pod of a Snapshot.
type Pod struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// Workload is the name of what controls the pod, or its own.
	Workload string `json:"workload"`
	State    State  `json:"state"`
	Node     string `json:"node,omitempty"`
	Message  string `json:"message,omitempty"`

	UID    types.UID  `json:"-"`
	Labels labels.Set `json:"-"`
}

// New returns the snapshot of these objects. The policy may be nil.
func New(p *policy.Policy, nodes []v1.Node, pods []v1.Pod) *Snapshot {
	s := &Snapshot{Groups: []string{}, Nodes: []Node{}, Pods: []Pod{}}
	for _, group := range p.Groups() {
		s.Groups = append(s.Groups, group.Name)
	}
	for i := range nodes {
		s.Nodes = append(s.Nodes, newNode(p, &nodes[i]))
	}
	slices.SortFunc(s.Nodes, func(a, b Node) int {
		// Shorter names first, so that app-2 comes before app-10.
		return cmp.Or(cmp.Compare(a.Zone, b.Zone), cmp.Compare(stem(a.Name), stem(b.Name)), cmp.Compare(len(a.Name), len(b.Name)), cmp.Compare(a.Name, b.Name))
	})

	byName := s.nodesByName()
	for i := range pods {
		pod := newPod(&pods[i])
		if node := byName[pod.Node]; node == nil && pod.Node != "" && pod.State == Running {
			pod.State = Terminating // Its node has gone.
		} else if node != nil && pod.State != Succeeded && pod.State != Failed {
			requests := resource.PodRequests(&pods[i], resource.PodResourcesOptions{})
			node.RequestedMilliCPU += requests.Cpu().MilliValue()
		}
		s.Pods = append(s.Pods, pod)
	}
	slices.SortFunc(s.Pods, func(a, b Pod) int { return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name)) })
	return s
}

func stem(name string) string {
	return strings.TrimRight(name, "0123456789")
}

func newNode(p *policy.Policy, node *v1.Node) Node {
	out := Node{Name: node.Name, Zone: node.Labels[v1.LabelTopologyZone], MilliCPU: node.Status.Allocatable.Cpu().MilliValue(), Labels: node.Labels}
	if group := p.NodeGroup(node); group != nil {
		out.Group = group.Name
	}
	for _, taint := range node.Spec.Taints {
		out.Taints = append(out.Taints, taint.ToString())
	}
	return out
}

func newPod(pod *v1.Pod) Pod {
	out := Pod{Namespace: pod.Namespace, Name: pod.Name, Workload: pod.Name, State: Waiting, Node: pod.Spec.NodeName, UID: pod.UID, Labels: pod.Labels}
	if owner := metav1.GetControllerOfNoCopy(pod); owner != nil && owner.Kind != "Node" {
		out.Workload = strings.TrimSuffix(owner.Name, "-"+pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey])
	}
	if cluster.IsMoving(pod) {
		out.Workload = workload.Of(workload.ByName{}, pod).Name
	}
	switch {
	case pod.DeletionTimestamp != nil:
		out.State = Terminating
	case pod.Status.Phase == v1.PodSucceeded:
		out.State = Succeeded
	case pod.Status.Phase == v1.PodFailed:
		out.State, out.Message = Failed, pod.Status.Message
	case pod.Status.Phase == v1.PodRunning:
		out.State = Running
	case pod.Spec.NodeName != "":
		out.State = Starting
	case pod.Status.NominatedNodeName == "":
		for _, condition := range pod.Status.Conditions {
			if condition.Type == v1.PodScheduled && condition.Reason == v1.PodReasonUnschedulable {
				out.State, out.Message = Pending, condition.Message
			}
		}
	}
	return out
}

func (s *Snapshot) nodesByName() map[string]*Node {
	byName := make(map[string]*Node, len(s.Nodes))
	for i := range s.Nodes {
		byName[s.Nodes[i].Name] = &s.Nodes[i]
	}
	return byName
}

// Select returns the pods that match, but for those that are terminating.
func (s *Snapshot) Select(pods scenario.Pods) []Pod {
	selector := pods.Selector.Parsed()
	var selected []Pod
	for _, pod := range s.Pods {
		if pod.State != Terminating && (pods.Namespace == "" || pods.Namespace == pod.Namespace) && selector.Matches(pod.Labels) {
			selected = append(selected, pod)
		}
	}
	return selected
}

// InMotion reports whether some pod is in a state that passes by itself.
func (s *Snapshot) InMotion() bool {
	return slices.ContainsFunc(s.Pods, func(pod Pod) bool {
		return pod.State == Waiting || pod.State == Starting || pod.State == Terminating
	})
}
