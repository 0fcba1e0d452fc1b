package labtest

import (
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
)

// Node returns a node with so much CPU, ample memory, 110 pod slots, its hostname label, and labels
// such as "pool=infra,topology.kubernetes.io/zone=a".
func Node(name, cpu, labels string, taints ...v1.Taint) *v1.Node {
	resources := v1.ResourceList{
		v1.ResourceCPU:    resource.MustParse(cpu),
		v1.ResourceMemory: resource.MustParse("64Gi"),
		v1.ResourcePods:   resource.MustParse("110"),
	}
	node := &v1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: parseLabels(labels)},
		Spec:       v1.NodeSpec{Taints: taints},
		Status:     v1.NodeStatus{Capacity: resources, Allocatable: resources.DeepCopy()},
	}
	node.Labels[v1.LabelHostname] = name
	return node
}

// Pod returns a pod that names Bulkhead, requests so much CPU, and has labels such as "app=web".
func Pod(namespace, name, cpu, labels string) *v1.Pod {
	return &v1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: parseLabels(labels)},
		Spec: v1.PodSpec{
			SchedulerName: v1alpha1.SchedulerName,
			Containers: []v1.Container{{
				Name:      "main",
				Image:     "registry.k8s.io/pause:3.10",
				Resources: v1.ResourceRequirements{Requests: v1.ResourceList{v1.ResourceCPU: resource.MustParse(cpu)}},
			}},
		},
	}
}

// Unschedulable returns the message with which a scheduler turned the pod down, or "".
func Unschedulable(pod *v1.Pod) string {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == v1.PodScheduled && condition.Reason == v1.PodReasonUnschedulable {
			return condition.Message
		}
	}
	return ""
}

// parseLabels panics on bad input, like resource.MustParse: its arguments are literals in tests.
func parseLabels(text string) map[string]string {
	set, err := labels.ConvertSelectorToLabelsMap(text)
	if err != nil {
		panic(err)
	}
	return set
}
