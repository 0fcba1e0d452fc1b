package why

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	apiresource "k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/resource"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"github.com/bulkhead-scheduler/bulkhead/internal/diagnosis/simulation"
	"github.com/bulkhead-scheduler/bulkhead/internal/diagnosis/snapshot"
	"github.com/bulkhead-scheduler/bulkhead/internal/diagnosis/taints"
	"github.com/bulkhead-scheduler/bulkhead/pkg/policy"
)

const (
	// maxModels bounds the kinds of node that are tried.
	maxModels = 8
	// newZone is not a valid label value, and so the name of no real zone.
	newZone = "(new)"
)

// addNode looks for one node that would take the pod: the smallest of a kind that the group has, or else a made-up one.
func (q *inquiry) addNode(pod *v1.Pod) string {
	if policy.IsAgent(pod) {
		return ""
	}
	noun := "node"
	if q.home != nil {
		noun = q.home.Name + " node"
	}
	models := q.models(pod)
	for _, model := range models[:min(len(models), maxModels)] {
		if where, ok := q.zonesFor(pod, model); ok {
			return fmt.Sprintf("add one more %s%s, the size of %s", noun, where, model.Name)
		}
	}
	imagined := q.imagine(pod)
	for _, set := range imagined[:min(len(imagined), maxModels)] {
		model := &v1.Node{ObjectMeta: metav1.ObjectMeta{Labels: set}, Status: v1.NodeStatus{Allocatable: boundless(pod)}}
		if where, ok := q.zonesFor(pod, model); ok {
			if len(set) > 0 {
				where += " labelled " + set.String()
			}
			return fmt.Sprintf("add one %s%s, with room for %s beside its agents", noun, where, requestsText(pod))
		}
	}
	return ""
}

// models returns a node of each size that would do if it were empty, smallest first.
func (q *inquiry) models(pod *v1.Pod) []*v1.Node {
	models := slices.DeleteFunc(q.selected(pod), func(node *v1.Node) bool {
		empty := framework.NewNodeInfo()
		empty.SetNode(node)
		return len(taints.Lasting(node, pod.Spec.Tolerations)) > 0 || len(shortOf(pod, empty)) > 0
	})
	bySize := func(a, b *v1.Node) int {
		x, y := a.Status.Allocatable, b.Status.Allocatable
		return cmp.Or(x.Cpu().Cmp(*y.Cpu()), cmp.Compare(x.Memory().Value()>>30, y.Memory().Value()>>30))
	}
	slices.SortStableFunc(models, bySize)
	return slices.CompactFunc(models, func(a, b *v1.Node) bool { return bySize(a, b) == 0 })
}

func boundless(pod *v1.Pod) v1.ResourceList {
	plenty := *apiresource.NewQuantity(1<<50, apiresource.DecimalSI)
	list := v1.ResourceList{v1.ResourceCPU: plenty, v1.ResourceMemory: plenty, v1.ResourceEphemeralStorage: plenty, v1.ResourcePods: apiresource.MustParse("1000")}
	for name := range resource.PodRequests(pod, resource.PodResourcesOptions{}) {
		list[name] = plenty
	}
	return list
}

// zonesFor says in which zones a node like the model would take the pod, or nothing if any of the group's would do.
func (q *inquiry) zonesFor(pod *v1.Pod, model *v1.Node) (where string, ok bool) {
	works := func(zone string) bool { return q.simulator.FitsOnNew(q.profile, pod, simulation.Healthy(model, zone)) }
	working := func(zones []string) []string {
		return slices.DeleteFunc(slices.Clone(zones), func(zone string) bool { return !works(zone) })
	}
	if zone := snapshot.Zone(model); model.Name == "" && zone != "" {
		return "", works(zone) // the pod's own selection names it
	}
	own, all := snapshot.Zones(q.nodes), snapshot.Zones(q.cluster.Nodes)
	if len(own) == 0 {
		if works("") {
			return "", true
		}
		own = all
	}
	zones := working(own)
	if len(zones) > 0 && len(zones) == len(own) {
		return "", true
	}
	if len(zones) == 0 {
		zones = working(slices.DeleteFunc(all, func(zone string) bool { return slices.Contains(own, zone) }))
	}
	if len(zones) > 0 {
		return " in zone " + strings.Join(zones, " or "), true
	}
	return " in a new zone", works(newZone)
}
