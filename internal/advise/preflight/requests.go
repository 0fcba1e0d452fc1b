package preflight

import (
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/drain/stopdelay"
	"github.com/bulkhead-scheduler/bulkhead/internal/seq"
)

// addRequests records the pods behind a Service that fail requests as they stop, or whose successors get requests too early.
func (r *record) addRequests(s *cluster.Snapshot, leaving []*replica) {
	services := map[string][]*v1.Service{}
	for _, service := range s.Services {
		services[service.Namespace] = append(services[service.Namespace], service)
	}
	var all []explained
	for _, replicas := range seq.GroupBy(leaving, func(each *replica) *app { return each.app }) {
		// A Service may select one member of a StatefulSet.
		var own []*v1.Service
		for _, each := range seq.Filter(replicas, func(each *replica) bool { return cluster.Serves(each.Pod) }) {
			selecting := servicesOf(services[each.Pod.Namespace], each.Pod)
			own = append(own, selecting...)
			for _, why := range whyDrops(s.View, each.Pod, selecting) {
				all = append(all, explained{each, why})
			}
		}
		r.addHeldDespiteBudget(replicas, own)
	}
	r.add(findingsOf(DropsRequests, all)...)
}

func servicesOf(services []*v1.Service, pod *v1.Pod) []*v1.Service {
	return seq.Filter(services, func(service *v1.Service) bool {
		return len(service.Spec.Selector) > 0 && labels.ValidatedSetSelector(service.Spec.Selector).Matches(labels.Set(pod.Labels))
	})
}

func whyDrops(s *cluster.View, pod *v1.Pod, services []*v1.Service) (reasons []reason) {
	if len(services) == 0 {
		return nil
	}
	servers := serversOf(pod, services)
	if abrupt := seq.Filter(servers, stopdelay.LacksHook); len(abrupt) > 0 {
		why := reason{NoHook, containerNames(pod, abrupt)}
		if stopdelay.Lacks(s, pod) {
			why.cause = OlderThanDelay
		}
		reasons = append(reasons, why)
	}
	if !slices.ContainsFunc(servers, func(c v1.Container) bool { return c.ReadinessProbe != nil }) {
		reasons = append(reasons, reason{NoProbe, containerNames(pod, servers)})
	}
	return reasons
}

// serversOf returns the containers that declare a port of the Services. Ports need not be declared, so failing that it returns all containers.
func serversOf(pod *v1.Pod, services []*v1.Service) []v1.Container {
	isTarget := func(port v1.ContainerPort) bool {
		return slices.ContainsFunc(services, func(service *v1.Service) bool {
			return slices.ContainsFunc(service.Spec.Ports, func(p v1.ServicePort) bool {
				return p.TargetPort == intstr.FromInt32(port.ContainerPort) || p.TargetPort == intstr.FromString(port.Name)
			})
		})
	}
	if servers := seq.Filter(pod.Spec.Containers, func(c v1.Container) bool { return slices.ContainsFunc(c.Ports, isTarget) }); len(servers) > 0 {
		return servers
	}
	return pod.Spec.Containers
}

// containerNames is empty if the pod has no other container.
func containerNames(pod *v1.Pod, containers []v1.Container) string {
	if len(pod.Spec.Containers) == 1 {
		return ""
	}
	names := make([]string, len(containers))
	for i := range containers {
		names[i] = containers[i].Name
	}
	return strings.Join(names, ", ")
}

// addHeldDespiteBudget takes one workload's drained replicas, and their Services.
func (r *record) addHeldDespiteBudget(replicas []*replica, services []*v1.Service) {
	first := replicas[0]
	if len(first.budgets) != 1 || !r.startedFirst.HasAll(replicas...) || r.harms.Has(harm{first.app.Ref, Blocks}) {
		return
	}
	if b := first.budgets[0]; b.Status.ExpectedPods <= b.Status.DesiredHealthy {
		held := HeldDespiteBudget{Workload: first.app.Ref, Group: first.home, Budget: b.Name, Pods: podsOf(replicas)}
		isLocal := func(service *v1.Service) bool {
			return service.Spec.ExternalTrafficPolicy == v1.ServiceExternalTrafficPolicyLocal
		}
		if i := slices.IndexFunc(services, isLocal); i >= 0 {
			held.LocalService = services[i].Name
		}
		r.HeldDespiteBudget = append(r.HeldDespiteBudget, held)
	}
}
