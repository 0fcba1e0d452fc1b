package search

import (
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/component-helpers/resource"
	fwk "k8s.io/kube-scheduler/framework"
	v1helper "k8s.io/kubernetes/pkg/apis/core/v1/helper"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	intree "k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"
	schedutil "k8s.io/kubernetes/pkg/scheduler/util"

	"github.com/bulkhead-scheduler/bulkhead/pkg/plugins/names"
	"github.com/bulkhead-scheduler/bulkhead/pkg/plugins/placement"
	"github.com/bulkhead-scheduler/bulkhead/pkg/policy"
)

// A pod that fits nowhere is refused by every node, and so are its replicas and its own next attempts. The first filters
// of a profile read only the pod and one node. So their refusal stands for an equal pod until that node or its nominated pods change.

// localFilters read nothing of the pod but what a podKind has.
var localFilters = sets.New(names.NodeGroup, intree.NodeName, intree.NodeUnschedulable, intree.TaintToleration, intree.NodeAffinity, intree.NodePorts, intree.NodeResourcesFit)

// maxKinds is how many kinds of pod a roster remembers refusals for. Each takes 40 bytes a node, and the statuses.
const maxKinds = 8

// leadingLocalFilters returns the local filters that come before all of the profile's others.
func leadingLocalFilters(profile framework.Framework) sets.Set[string] {
	leading := sets.New[string]()
	for _, plugin := range profile.ListPlugins().Filter.Enabled {
		if !localFilters.Has(plugin.Name) {
			break
		}
		leading.Insert(plugin.Name)
	}
	return leading
}

// podKind is what the local filters read of a pod.
type podKind struct {
	Requests     v1.ResourceList
	Ports        []v1.ContainerPort
	Tolerations  []v1.Toleration
	NodeSelector map[string]string
	NodeAffinity *v1.NodeAffinity
}

// refusals are those of one kind of pod in one group, by the index of a roster's member.
type refusals struct {
	home   *policy.Group
	kind   podKind
	byNode []lastRefusal
}

type lastRefusal struct {
	generation int64
	verdict
}

// refusalsFor returns nil for a pod whose verdicts depend on more than a podKind.
func (r *roster) refusalsFor(pod *v1.Pod, p *placement.Placement) *refusals {
	if pod.Spec.NodeName != "" || p.Overflowing() || p.Refusals != nil {
		return nil
	}
	kind := podKind{
		Requests: resource.PodRequests(pod, resource.PodResourcesOptions{}), Ports: schedutil.GetHostPorts(pod), Tolerations: pod.Spec.Tolerations, NodeSelector: pod.Spec.NodeSelector,
	}
	for name := range kind.Requests {
		if v1helper.IsExtendedResourceName(name) || schedutil.IsDRAExtendedResourceName(name) {
			return nil // a DeviceClass can take over such a resource at any time
		}
	}
	if pod.Spec.Affinity != nil {
		kind.NodeAffinity = pod.Spec.Affinity.NodeAffinity
	}
	i := slices.IndexFunc(r.refusals, func(known *refusals) bool {
		return known.home == p.Home && equality.Semantic.DeepEqual(known.kind, kind)
	})
	if i >= 0 {
		return r.refusals[i]
	}
	fresh := &refusals{home: p.Home, kind: kind, byNode: make([]lastRefusal, len(r.all))}
	r.refusals = append(r.refusals[max(len(r.refusals)+1-maxKinds, 0):], fresh)
	return fresh
}

// of returns the node's last refusal of such a pod, and whether that refusal still stands.
func (r *refusals) of(m member, nominees []fwk.PodInfo) (known verdict, stands bool) {
	if r == nil {
		return verdict{}, false
	}
	last := r.byNode[m.index]
	return last.verdict, last.status != nil && last.generation == m.node.GetGeneration() && slices.EqualFunc(last.nominees, nominees, haveSameSpec)
}

func haveSameSpec(a, b fwk.PodInfo) bool {
	return a.GetPod().UID == b.GetPod().UID && a.GetPod().Generation == b.GetPod().Generation
}
