package kind

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// scenarioNodeLabel is on every node but the control plane. Pods select it, so that the control plane is neither
// a place for those that tolerate everything nor an empty domain for those that spread over hosts.
const scenarioNodeLabel = "lab.bulkhead.dev/scenario-node"

func (c *cluster) HidesNode(node *v1.Node) bool {
	return node.Name == c.controlPlane.String()
}

func (c *cluster) HidesPod(pod *v1.Pod) bool {
	isOfAgent := func(agent appsv1.DaemonSet) bool { return metav1.IsControlledBy(pod, &agent) }
	return pod.Spec.NodeName == c.controlPlane.String() || slices.ContainsFunc(c.agents, isOfAgent)
}

func (c *cluster) Adapt(spec *v1.PodSpec) {
	if spec.NodeSelector == nil {
		spec.NodeSelector = map[string]string{}
	}
	spec.NodeSelector[scenarioNodeLabel] = "true"
	if c.workloadImage != "" {
		standIn(spec, c.workloadImage)
	}
}

// standIn has the pod run an image that only idles. Of each container it keeps what a scheduler reads.
// Init containers other than sidecars go, since they would never finish.
func standIn(spec *v1.PodSpec, image string) {
	spec.InitContainers = slices.DeleteFunc(spec.InitContainers, func(c v1.Container) bool {
		return c.RestartPolicy == nil || *c.RestartPolicy != v1.ContainerRestartPolicyAlways
	})
	for _, containers := range [][]v1.Container{spec.InitContainers, spec.Containers} {
		for i, c := range containers {
			containers[i] = v1.Container{
				Name: c.Name, Image: image, ImagePullPolicy: v1.PullIfNotPresent,
				Resources: c.Resources, Ports: c.Ports, RestartPolicy: c.RestartPolicy, SecurityContext: c.SecurityContext,
			}
		}
	}
	// The image's own user may be root, which runAsNonRoot would refuse.
	if spec.SecurityContext == nil {
		spec.SecurityContext = &v1.PodSecurityContext{}
	}
	if spec.SecurityContext.RunAsUser == nil {
		spec.SecurityContext.RunAsUser = new(int64(65535))
	}
}
