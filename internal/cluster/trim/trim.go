// Package trim drops the bulky parts of a pod that no decision about another pod depends on. Of an object
// that goes into a snapshot file, it keeps only the fields that a command reads.
// An informer may trim a pod twice. The second time writes to none of its slices, which other pods may share by then.
package trim

import (
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// Spec keeps of each container what takes room on a node, and whether it has a preStop hook and a readiness probe.
// It drops the volumes that the kubelet makes from API objects.
func Spec(spec *v1.PodSpec) {
	spec.InitContainers, spec.Containers = containers(spec.InitContainers), containers(spec.Containers)
	if slices.ContainsFunc(spec.Volumes, isMadeByKubelet) {
		spec.Volumes = slices.Clone(slices.DeleteFunc(spec.Volumes, isMadeByKubelet))
	}
}

func isMadeByKubelet(v v1.Volume) bool {
	return v.Projected != nil || v.ConfigMap != nil || v.Secret != nil || v.DownwardAPI != nil
}

// somePreStop stands for any preStop hook. A real hook's command can hold a secret.
var somePreStop = &v1.Lifecycle{PreStop: &v1.LifecycleHandler{Sleep: &v1.SleepAction{}}}

// someProbe stands for any readiness probe, for the same reason.
var someProbe = &v1.Probe{ProbeHandler: v1.ProbeHandler{TCPSocket: &v1.TCPSocketAction{Port: intstr.FromInt32(1)}}}

func containers(all []v1.Container) (kept []v1.Container) {
	for _, c := range all {
		trimmed := v1.Container{Name: c.Name, Ports: c.Ports, Resources: c.Resources, RestartPolicy: c.RestartPolicy, RestartPolicyRules: c.RestartPolicyRules}
		if c.Lifecycle != nil && c.Lifecycle.PreStop != nil {
			trimmed.Lifecycle = somePreStop
		}
		if c.ReadinessProbe != nil {
			trimmed.ReadinessProbe = someProbe
		}
		kept = append(kept, trimmed)
	}
	return kept
}

// Status keeps of each container what it has been given, and why it waits.
func Status(status *v1.PodStatus) {
	status.InitContainerStatuses, status.ContainerStatuses = statuses(status.InitContainerStatuses), statuses(status.ContainerStatuses)
}

func statuses(all []v1.ContainerStatus) (kept []v1.ContainerStatus) {
	for _, s := range all {
		kept = append(kept, v1.ContainerStatus{Name: s.Name, State: v1.ContainerState{Waiting: s.State.Waiting}, AllocatedResources: s.AllocatedResources, Resources: s.Resources})
	}
	return kept
}
