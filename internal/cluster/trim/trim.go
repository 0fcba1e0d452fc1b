// Package trim drops the bulky parts of a pod that no decision about another pod depends on.
package trim

import (
	"slices"

	v1 "k8s.io/api/core/v1"
)

// Spec keeps of each container what takes room on a node, and drops the volumes that the kubelet makes from API objects.
func Spec(spec *v1.PodSpec) {
	for _, containers := range [][]v1.Container{spec.InitContainers, spec.Containers} {
		for i, c := range containers {
			containers[i] = v1.Container{
				Name: c.Name, Ports: c.Ports, Resources: c.Resources, RestartPolicy: c.RestartPolicy, RestartPolicyRules: c.RestartPolicyRules,
			}
		}
	}
	spec.Volumes = slices.Clone(slices.DeleteFunc(spec.Volumes, func(v v1.Volume) bool {
		return v.Projected != nil || v.ConfigMap != nil || v.Secret != nil || v.DownwardAPI != nil
	}))
}

// Status keeps of each container what it has been given, and why it waits.
func Status(status *v1.PodStatus) {
	for _, statuses := range [][]v1.ContainerStatus{status.InitContainerStatuses, status.ContainerStatuses} {
		for i, s := range statuses {
			statuses[i] = v1.ContainerStatus{Name: s.Name, State: v1.ContainerState{Waiting: s.State.Waiting}, AllocatedResources: s.AllocatedResources, Resources: s.Resources}
		}
	}
}
