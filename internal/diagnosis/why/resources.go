package why

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/resource"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/noderesources"

	"github.com/bulkhead-scheduler/bulkhead/internal/diagnosis/phrase"
	"github.com/bulkhead-scheduler/bulkhead/internal/diagnosis/simulation"
	"github.com/bulkhead-scheduler/bulkhead/pkg/plugins/agentroom"
)

func shortOf(pod *v1.Pod, node fwk.NodeInfo) []noderesources.InsufficientResource {
	return noderesources.Fits(pod, node, nil, noderesources.ResourceRequestsOptions{EnablePodLevelResources: true})
}

// request is in the scheduler's units.
func request(pod *v1.Pod, name v1.ResourceName) int64 {
	quantity := resource.PodRequests(pod, resource.PodResourcesOptions{UseStatusResources: true})[name]
	if name == v1.ResourceCPU {
		return quantity.MilliValue()
	}
	return quantity.Value()
}

func (q *inquiry) describeResources(o *Obstacle, cycle *simulation.Cycle, nodes []*v1.Node) {
	var closest *v1.Node
	var short []noderesources.InsufficientResource
	free := func(r noderesources.InsufficientResource) int64 { return max(r.Capacity-r.Used, 0) }
	for _, node := range nodes {
		here := shortOf(q.pod, cycle.NodeInfo(node))
		if len(here) > 0 && (closest == nil || free(here[0]) > free(short[0])) {
			closest, short = node, here
		}
	}
	if closest == nil {
		q.describeNominees(o, nodes[0])
		return
	}
	var parts []string
	for _, r := range short {
		amount := func(n int64) string { return phrase.Amount(r.ResourceName, n) }
		if r.ResourceName == v1.ResourcePods {
			parts = append(parts, fmt.Sprintf("all %d pod slots of %s are taken", r.Capacity, closest.Name))
		} else {
			parts = append(parts, fmt.Sprintf("needs %s %s; %s has %s free of %s", r.ResourceName, amount(r.Requested), closest.Name, amount(free(r)), amount(r.Capacity)))
		}
	}
	o.Detail = strings.Join(parts, "; ")
	if !short[0].Unresolvable {
		q.describeUsers(o, closest, short[0].ResourceName)
	}
}

// largestUsers returns the node's pods that request the resource, largest first.
func (q *inquiry) largestUsers(node *v1.Node, name v1.ResourceName) []*v1.Pod {
	users := slices.DeleteFunc(slices.Clone(q.cluster.PodsOn(node.Name)), func(pod *v1.Pod) bool { return request(pod, name) == 0 })
	slices.SortStableFunc(users, func(a, b *v1.Pod) int { return cmp.Compare(request(b, name), request(a, name)) })
	return users
}

func (q *inquiry) describeUsers(o *Obstacle, node *v1.Node, name v1.ResourceName) {
	var users []string
	for _, pod := range q.largestUsers(node, name) {
		o.Pods = append(o.Pods, podName(pod))
		users = append(users, fmt.Sprintf("%s (%s)", podName(pod), phrase.Amount(name, request(pod, name))))
	}
	if len(users) > 0 {
		o.Detail += ", beside " + phrase.Some(users)
	}
}

func (q *inquiry) describeNominees(o *Obstacle, node *v1.Node) {
	for _, pod := range q.cluster.PodsOn("") {
		if pod.Status.NominatedNodeName == node.Name && pod.UID != q.pod.UID {
			o.Pods = append(o.Pods, podName(pod))
		}
	}
	if len(o.Pods) > 0 {
		o.Detail = fmt.Sprintf("the room on %s is promised to %s", node.Name, phrase.Some(o.Pods))
	}
}

func (q *inquiry) describeHolds(o *Obstacle, cycle *simulation.Cycle, node fwk.NodeInfo) {
	agents, err := agentroom.NewLister(cycle.Handle().SharedInformerFactory()).List()
	if err != nil {
		return // the plugin has read the same list, so this is not why it rejected the node
	}
	var parts []string
	for _, hold := range agents.Holds(klog.Background(), node) {
		if !strings.Contains(o.Reason+",", hold.Agent.Reason()+",") {
			continue
		}
		var amounts []string
		for _, name := range slices.Sorted(maps.Keys(hold.Requests)) {
			if name != v1.ResourcePods {
				amounts = append(amounts, fmt.Sprintf("%s %s", name, phrase.Amount(name, hold.Requests[name])))
			}
		}
		parts = append(parts, fmt.Sprintf("%s for %s", cmp.Or(strings.Join(amounts, ", "), "a slot and its host ports"), hold.Agent.DaemonSet.Name))
	}
	free := func(amount func(fwk.Resource) int64) int64 {
		return amount(node.GetAllocatable()) - amount(node.GetRequested())
	}
	o.Detail = fmt.Sprintf("needs %s; %s has cpu %s, memory %s free, but holds %s until that pod is there", requestsText(q.pod), node.Node().Name,
		phrase.Amount(v1.ResourceCPU, free(fwk.Resource.GetMilliCPU)), phrase.Amount(v1.ResourceMemory, free(fwk.Resource.GetMemory)), strings.Join(parts, " and "))
}

func requestsText(pod *v1.Pod) string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(resource.PodRequests(pod, resource.PodResourcesOptions{}))) {
		parts = append(parts, fmt.Sprintf("%s %s", name, phrase.Amount(name, request(pod, name))))
	}
	return cmp.Or(strings.Join(parts, ", "), "one pod slot")
}
