package audit

import (
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/klog/v2"
	"k8s.io/kubernetes/pkg/controller/daemon"

	"github.com/bulkhead-scheduler/bulkhead/internal/advise/capacity"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster/taints"
	"github.com/bulkhead-scheduler/bulkhead/internal/seq"
	"github.com/bulkhead-scheduler/bulkhead/internal/simulate"
	"github.com/bulkhead-scheduler/bulkhead/pkg/policy"
)

// MissedNodes are selected by a DaemonSet, and not tolerated.
type MissedNodes struct {
	fact
	Taints    []v1.Taint
	StillRuns bool
	// Added counts those that a plan would add. The finding names only the others.
	Added int
}

// UnsizedAgent is containers of a DaemonSet that lack the same.
type UnsizedAgent struct {
	fact
	Containers []string
	Lacks      Lacks
}

// Lacks is what a container does not set.
type Lacks struct{ CPURequest, MemoryRequest, MemoryLimit bool }

func (a *auditor) agents() {
	for _, ds := range a.snapshot.DaemonSets {
		if ds.DeletionTimestamp == nil {
			a.missedNodes(ds, a.snapshot.Nodes)
			a.agentResources(refOf(ds), &ds.Spec.Template.Spec)
		}
	}
}

func refOf(ds *appsv1.DaemonSet) cluster.Ref {
	return cluster.Ref{Kind: cluster.KindDaemonSet, Namespace: ds.Namespace, Name: ds.Name}
}

// agentsAtDestinations checks the nodes of each group that a plan sends pods to, including the nodes that it adds.
func (a *auditor) agentsAtDestinations(plan *capacity.Plan) {
	destinations := sets.New[*policy.Group]()
	for _, step := range plan.Steps {
		destinations.Insert(step.Group)
	}
	nodes := seq.Filter(plan.Outcome.Nodes, func(node *v1.Node) bool {
		group := a.snapshot.Policy.NodeGroup(node)
		return destinations.Has(group) && len(taints.Lasting(node, group.Tolerations)) == 0
	})
	for _, ds := range a.snapshot.DaemonSets {
		if ds.DeletionTimestamp == nil {
			a.missedNodes(ds, nodes)
		}
	}
}

func (a *auditor) missedNodes(ds *appsv1.DaemonSet, nodes []*v1.Node) {
	tolerations := daemon.NewPod(ds.DeepCopy(), "").Spec.Tolerations
	tolerant := ds.DeepCopy()
	tolerant.Spec.Template.Spec.Tolerations = []v1.Toleration{{Operator: v1.TolerationOpExists}}
	missed := seq.Filter(nodes, func(node *v1.Node) bool {
		if len(taints.Lasting(node, tolerations)) == 0 {
			return false
		}
		wanted, _ := daemon.NodeShouldRunDaemonPod(klog.Background(), node, tolerant)
		return wanted
	})
	// A NoSchedule taint leaves a running agent alone, and so hides the gap until the next rollout.
	gap := func(node *v1.Node) MissedNodes {
		runs := slices.ContainsFunc(a.snapshot.PodsOn(node.Name), func(pod *v1.Pod) bool { return metav1.IsControlledBy(pod, ds) })
		return MissedNodes{Taints: taints.Lasting(node, tolerations), StillRuns: runs}
	}
	for _, nodes := range seq.GroupBy(missed, func(node *v1.Node) string { return fmt.Sprint(gap(node).StillRuns, taints.Names(gap(node).Taints)) }) {
		found := gap(nodes[0])
		existing := slices.DeleteFunc(namesOf(nodes), simulate.IsMadeUp)
		found.Added = len(nodes) - len(existing)
		a.add(Finding{Check: AgentMissing, Note: slices.ContainsFunc(found.Taints, taints.IsSystem), Workload: refOf(ds), Nodes: existing, Fact: found})
	}
}

func (a *auditor) agentResources(workload cluster.Ref, spec *v1.PodSpec) {
	containers := slices.Concat(spec.Containers, seq.Filter(spec.InitContainers, isSidecar))
	for _, alike := range seq.GroupBy(containers, func(c v1.Container) Lacks { return missingResources(&c.Resources, spec.Resources) }) {
		found := UnsizedAgent{Lacks: missingResources(&alike[0].Resources, spec.Resources)}
		for _, container := range alike {
			found.Containers = append(found.Containers, container.Name)
		}
		if found.Lacks != (Lacks{}) {
			// A platform ships its own agents, and may undo a change to them.
			a.add(Finding{Check: AgentResources, Note: cluster.IsOfPlatform(workload.Namespace), Workload: workload, Fact: found})
		}
	}
}

func isSidecar(container v1.Container) bool {
	return container.RestartPolicy != nil && *container.RestartPolicy == v1.ContainerRestartPolicyAlways
}

// missingResources counts the pod's own resources for each container, and a limit as a request, which it defaults.
func missingResources(container, pod *v1.ResourceRequirements) Lacks {
	if pod == nil {
		pod = &v1.ResourceRequirements{}
	}
	has := func(name v1.ResourceName, lists ...v1.ResourceList) bool {
		return slices.ContainsFunc(lists, func(list v1.ResourceList) bool { return !list.Name(name, "").IsZero() })
	}
	all := []v1.ResourceList{container.Requests, container.Limits, pod.Requests, pod.Limits}
	return Lacks{CPURequest: !has(v1.ResourceCPU, all...), MemoryRequest: !has(v1.ResourceMemory, all...), MemoryLimit: !has(v1.ResourceMemory, container.Limits, pod.Limits)}
}
