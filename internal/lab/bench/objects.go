package bench

import (
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// agents is the namespace of the DaemonSets.
const agents = "agents"

func newNode(name, group, zone string) *v1.Node {
	capacity := v1.ResourceList{
		v1.ResourceCPU:    *resource.NewMilliQuantity(nodeMilliCPU, resource.DecimalSI),
		v1.ResourceMemory: resource.MustParse("64Gi"),
		v1.ResourcePods:   resource.MustParse("110"),
	}
	node := &v1.Node{
		ObjectMeta: metav1.ObjectMeta{
			Name:   name,
			Labels: map[string]string{v1.LabelHostname: name, v1.LabelTopologyZone: zone, poolLabel: group},
		},
		Status: v1.NodeStatus{
			Capacity:    capacity,
			Allocatable: capacity,
			Conditions:  []v1.NodeCondition{{Type: v1.NodeReady, Status: v1.ConditionTrue}},
		},
	}
	if group == infra {
		node.Spec.Taints = []v1.Taint{{Key: taintKey, Value: infra, Effect: v1.TaintEffectNoSchedule}}
	}
	return node
}

func newReplicaSet(group, name string, replicas int, milliCPU int64) *appsv1.ReplicaSet {
	labels := map[string]string{"app": name, appsv1.DefaultDeploymentUniqueLabelKey: "hash-of-" + name}
	return &appsv1.ReplicaSet{
		ObjectMeta: metav1.ObjectMeta{Namespace: group, Name: name},
		Spec: appsv1.ReplicaSetSpec{
			Replicas: new(int32(replicas)),
			Selector: &metav1.LabelSelector{MatchLabels: labels},
			Template: newTemplate(labels, milliCPU, group == infra),
		},
	}
}

func newDaemonSet(name string) *appsv1.DaemonSet {
	labels := map[string]string{"app": name}
	return &appsv1.DaemonSet{
		ObjectMeta: metav1.ObjectMeta{Namespace: agents, Name: name},
		Spec: appsv1.DaemonSetSpec{
			Selector: &metav1.LabelSelector{MatchLabels: labels},
			Template: newTemplate(labels, agentMilliCPU, true),
		},
	}
}

func newTemplate(labels map[string]string, milliCPU int64, toleratesInfra bool) v1.PodTemplateSpec {
	template := v1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: labels},
		Spec: v1.PodSpec{
			Containers: []v1.Container{{
				Name:      "main",
				Image:     "registry.k8s.io/pause:3.10",
				Resources: v1.ResourceRequirements{Requests: requests(milliCPU)},
			}},
		},
	}
	if toleratesInfra {
		template.Spec.Tolerations = []v1.Toleration{{Key: taintKey, Value: infra, Effect: v1.TaintEffectNoSchedule}}
	}
	return template
}

// enlarge makes the template like that of a chart with a sidecar. The API server adds managed fields to match.
func enlarge(template *v1.PodTemplateSpec) {
	spec := &template.Spec
	spec.Containers = append(spec.Containers, v1.Container{Name: "sidecar", Image: spec.Containers[0].Image})
	for i := range 4 {
		name := fmt.Sprint("config-", i)
		spec.Volumes = append(spec.Volumes, v1.Volume{Name: name, VolumeSource: v1.VolumeSource{
			ConfigMap: &v1.ConfigMapVolumeSource{LocalObjectReference: v1.LocalObjectReference{Name: name}},
		}})
	}
	probe := &v1.Probe{ProbeHandler: v1.ProbeHandler{HTTPGet: &v1.HTTPGetAction{Path: "/healthz", Port: intstr.FromInt32(8080)}}}
	for i := range spec.Containers {
		c := &spec.Containers[i]
		c.LivenessProbe, c.ReadinessProbe, c.SecurityContext = probe, probe, &v1.SecurityContext{RunAsNonRoot: new(true), ReadOnlyRootFilesystem: new(true)}
		for j := range 12 {
			c.Env = append(c.Env, v1.EnvVar{Name: fmt.Sprint("SETTING_NUMBER_", j), Value: fmt.Sprint("http://service-", j, ".namespace.svc.cluster.local")})
			c.Args = append(c.Args, fmt.Sprint("--flag-number-", j, "=its-value"))
		}
		for _, volume := range spec.Volumes {
			c.VolumeMounts = append(c.VolumeMounts, v1.VolumeMount{Name: volume.Name, MountPath: "/etc/" + volume.Name})
		}
	}
}

// newPod leaves the owner's UID open, since the API server chooses it: see seeder.createPods.
func newPod(owner metav1.Object, kind string, template *v1.PodTemplateSpec, index int) *v1.Pod {
	return &v1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace:       owner.GetNamespace(),
			Name:            fmt.Sprintf("%s-%d", owner.GetName(), index),
			Labels:          template.Labels,
			OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(owner, appsv1.SchemeGroupVersion.WithKind(kind))},
		},
		Spec: *template.Spec.DeepCopy(),
	}
}

// requests asks for 2 MiB with each milli-CPU, so that CPU runs out first.
func requests(milliCPU int64) v1.ResourceList {
	return v1.ResourceList{
		v1.ResourceCPU:    *resource.NewMilliQuantity(milliCPU, resource.DecimalSI),
		v1.ResourceMemory: *resource.NewQuantity(milliCPU*2<<20, resource.BinarySI),
	}
}

func milliCPU(pod *v1.Pod) int64 {
	return pod.Spec.Containers[0].Resources.Requests.Cpu().MilliValue()
}
