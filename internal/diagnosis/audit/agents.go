package audit

import (
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/klog/v2"
	"k8s.io/kubernetes/pkg/controller/daemon"

	"github.com/bulkhead-scheduler/bulkhead/internal/diagnosis/phrase"
	"github.com/bulkhead-scheduler/bulkhead/internal/diagnosis/snapshot"
	"github.com/bulkhead-scheduler/bulkhead/internal/diagnosis/taints"
)

func (a *auditor) agents() {
	for _, ds := range a.cluster.DaemonSets {
		if ds.DeletionTimestamp == nil {
			workload := snapshot.Workload{Kind: snapshot.KindDaemonSet, Namespace: ds.Namespace, Name: ds.Name}
			a.missedNodes(workload, ds)
			a.agentResources(workload, &ds.Spec.Template.Spec)
		}
	}
}

func (a *auditor) missedNodes(workload snapshot.Workload, ds *appsv1.DaemonSet) {
	tolerations := daemon.NewPod(ds.DeepCopy(), "").Spec.Tolerations
	tolerant := ds.DeepCopy()
	tolerant.Spec.Template.Spec.Tolerations = []v1.Toleration{{Operator: v1.TolerationOpExists}}
	missed := filter(a.cluster.Nodes, func(node *v1.Node) bool {
		if len(taints.Lasting(node, tolerations)) == 0 {
			return false
		}
		wanted, _ := daemon.NodeShouldRunDaemonPod(klog.Background(), node, tolerant)
		return wanted
	})
	// A NoSchedule taint leaves a running agent alone, and so hides the gap until the next rollout.
	problem := func(node *v1.Node) string {
		if slices.ContainsFunc(a.cluster.PodsOn(node.Name), func(pod *v1.Pod) bool { return metav1.IsControlledBy(pod, ds) }) {
			return "will miss %s once its pod there is replaced: it does not tolerate %s"
		}
		return "misses %s: it does not tolerate %s"
	}
	for _, nodes := range bucket(missed, func(node *v1.Node) string { return problem(node) + taints.Names(taints.Lasting(node, tolerations)) }) {
		barring, names := taints.Lasting(nodes[0], tolerations), phrase.Names(nodes)
		_, yaml := taints.Tolerations(barring)
		a.add(Finding{
			Check: AgentMissing, Workload: workload, Nodes: names, Note: slices.ContainsFunc(barring, taints.IsSystem),
			Problem: fmt.Sprintf(problem(nodes[0]), phrase.Some(names), taints.Names(barring)),
			Fix:     "add to its tolerations " + yaml,
		})
	}
}

func (a *auditor) agentResources(workload snapshot.Workload, spec *v1.PodSpec) {
	lacking := map[string][]string{}
	var order []string
	for _, container := range slices.Concat(spec.Containers, filter(spec.InitContainers, isSidecar)) {
		if missing := missingResources(&container.Resources, spec.Resources); missing != "" {
			if lacking[missing] == nil {
				order = append(order, missing)
			}
			lacking[missing] = append(lacking[missing], container.Name)
		}
	}
	for _, missing := range order {
		a.add(Finding{
			Check: AgentResources, Workload: workload,
			Problem: fmt.Sprintf("container %s has %s", strings.Join(lacking[missing], ", "), missing),
			Fix:     "set resources in the template: requests are the room kept for an agent, and a memory limit protects its node",
		})
	}
}

func isSidecar(container v1.Container) bool {
	return container.RestartPolicy != nil && *container.RestartPolicy == v1.ContainerRestartPolicyAlways
}

// missingResources counts the pod's own resources for each container, and a limit as a request, which it defaults.
func missingResources(container, pod *v1.ResourceRequirements) string {
	if pod == nil {
		pod = &v1.ResourceRequirements{}
	}
	has := func(name v1.ResourceName, lists ...v1.ResourceList) bool {
		return slices.ContainsFunc(lists, func(list v1.ResourceList) bool { return !list.Name(name, "").IsZero() })
	}
	var missing []string
	for _, name := range []v1.ResourceName{v1.ResourceCPU, v1.ResourceMemory} {
		if !has(name, container.Requests, container.Limits, pod.Requests, pod.Limits) {
			missing = append(missing, "no "+string(name)+" request")
		}
	}
	if !has(v1.ResourceMemory, container.Limits, pod.Limits) {
		missing = append(missing, "no memory limit")
	}
	return strings.Join(missing, ", ")
}
