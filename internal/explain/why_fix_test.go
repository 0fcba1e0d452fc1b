package explain

import (
	"testing"

	v1 "k8s.io/api/core/v1"
)

func TestThePodsOwnRules(t *testing.T) {
	const tolerations = "tolerations: [{key: dedicated, value: infra, effect: NoSchedule}]"
	tellWhy(t, map[string]podStory{
		"the group's toleration is missing": {infra: tolerations, build: func(c *fixture) *v1.Pod {
			c.AddNode("infra-a", "2", "dedicated=infra:NoSchedule")
			return c.AddPod("ops/loki-0", "1", "")
		}, want: `
			Blocked
			TaintToleration on infra-a: no toleration for dedicated=infra:NoSchedule
			step: add the toleration {key: dedicated, value: "infra", effect: NoSchedule}, or 'kubectl label --overwrite namespace ops bulkhead.dev/admission=route' and recreate the pod`},
		"a toleration is not enough": {build: func(c *fixture) *v1.Pod {
			c.AddNode("infra-a", "2", "reserved:NoSchedule")
			c.AddPod("ops/hog", "2", "infra-a")
			return c.AddPod("ops/loki-0", "1", "")
		}, want: `
			Blocked
			TaintToleration on infra-a: no toleration for reserved:NoSchedule
			step: add the toleration {key: reserved, operator: Exists, effect: NoSchedule}
			option: add one more infra node, the size of infra-a`},
		"a full group is no reason to enter a dedicated pool": {build: func(c *fixture) *v1.Pod {
			c.AddNode("infra-b", "2", "gpu:NoSchedule")
			return full(c)
		}, want: `
			Blocked
			TaintToleration on infra-b: no toleration for gpu:NoSchedule
			NodeResourcesFit on infra-a: needs cpu 1; infra-a has 500m free of 2, beside ops/prometheus-0 (1500m)
			option: add one more infra node, the size of infra-a`},
		"an unwell node is not to be tolerated": {build: func(c *fixture) *v1.Pod {
			c.AddNode("infra-a", "2", "node.kubernetes.io/disk-pressure:NoSchedule")
			return c.AddPod("ops/loki-0", "1", "")
		}, want: `
			Blocked
			TaintToleration on infra-a: no toleration for node.kubernetes.io/disk-pressure:NoSchedule
			option: get infra-a rid of node.kubernetes.io/disk-pressure:NoSchedule
			option: add one more infra node, the size of infra-a`},
		"pinned to another group's node": {build: func(c *fixture) *v1.Pod {
			c.AddNode("infra-a", "2")
			c.AddNode("app-a", "2")
			return c.AddPod("ops/scan", "1", "", "nodeSelector: {kubernetes.io/hostname: app-a}")
		}, want: `
			Blocked
			NodeAffinity on infra-a: it asks for nodeSelector kubernetes.io/hostname=app-a
			Autoscaler: it has no stamp, so an autoscaler thinks that it fits and adds no node; to change that, 'kubectl label --overwrite namespace ops bulkhead.dev/admission=route' and recreate the pod
			Contradiction: its nodeSelector kubernetes.io/hostname=app-a contradicts its group: no infra node matches it, nor would a new one
			step: remove the nodeSelector kubernetes.io/hostname=app-a, or set pinnedPods: Anywhere on infra and recreate the pod`},
		"a nodeSelector for another group": {build: func(c *fixture) *v1.Pod {
			c.AddNode("infra-a", "2", "disk=ssd")
			return c.AddPod("ops/loki-0", "1", "", "nodeSelector: {pool: app, disk: ssd}")
		}, want: `
			Blocked
			NodeAffinity on infra-a: it asks for nodeSelector disk=ssd,pool=app
			Contradiction: its nodeSelector pool=app contradicts its group: no infra node matches it, nor would a new one
			step: remove the nodeSelector pool=app, or change the policy so that the pod is in the group of those nodes`},
		"node affinity for another group": {build: func(c *fixture) *v1.Pod {
			c.AddNode("app-a", "2")
			return c.AddPod("shop/web-0", "1", "",
				"affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: pool, operator: In, values: [infra]}]}]}}}")
		}, want: `
			Blocked
			NodeAffinity on app-a: it asks for node affinity pool In (infra)
			Contradiction: its node affinity pool In (infra) contradicts its group: no app node matches it, nor would a new one
			step: remove the node affinity pool In (infra), or change the policy so that the pod is in the group of those nodes`},
		"a pool that has no node yet": {build: func(c *fixture) *v1.Pod {
			c.AddNode("app-a", "2")
			return c.AddPod("shop/sfu-0", "1", "", "nodeSelector: {node: webrtc}")
		}, want: `
			Blocked
			NodeAffinity on app-a: it asks for nodeSelector node=webrtc
			option: add one app node labelled node=webrtc, with room for cpu 1 beside its agents
			option: remove the nodeSelector node=webrtc`},
		"an empty group": {build: func(c *fixture) *v1.Pod {
			return c.AddPod("ops/loki-0", "1", "")
		}, want: `
			Blocked
			EmptyGroup: group infra has no nodes: it takes pool=infra
			option: add one infra node labelled pool=infra, with room for cpu 1 beside its agents`},
		"an old stamp": {build: func(c *fixture) *v1.Pod {
			c.AddNode("app-a", "2")
			pod := c.AddPod("ops/loki-0", "1", "")
			c.Stamp(pod)
			c.SetPolicy("groups: [{name: infra, nodes: [{label: pool, values: [infra]}], pods: [{namespaces: [kube-system]}]}, {name: app}]")
			return pod
		}, want: `
			Blocked
			NodeAffinity on app-a: it asks for node affinity pool In (infra)
			OldStamp: it was stamped for infra under an earlier policy or other labels, and that stamp is now in its way
			step: recreate the pod`},
		"a stamp from before the group could overflow": {build: func(c *fixture) *v1.Pod {
			c.AddNode("app-a", "8")
			pod := full(c)
			c.Stamp(pod)
			c.SetPolicy("groups: [{name: infra, nodes: [{label: pool, values: [infra]}], pods: [{namespaces: [ops]}], overflow: {to: [app]}}, {name: app}]")
			return pod
		}, want: fullObstacle + `
			Overflow: it may overflow once it has been unschedulable for 0s, but would not fit in app either
			OldStamp: it was stamped for infra under an earlier policy or other labels, and that stamp is now in its way
			option: recreate the pod, so that it can overflow to app
			option: add one more infra node, the size of infra-a`},
		"a stamp from before the group had a second pool": {build: func(c *fixture) *v1.Pod {
			c.AddNode("more-a", "8")
			pod := full(c)
			c.Stamp(pod)
			c.SetPolicy("groups: [{name: infra, nodes: [{label: pool, values: [infra]}, {label: pool, values: [more]}], pods: [{namespaces: [ops]}]}, {name: app}]")
			return pod
		}, want: `
			Blocked
			NodeAffinity on more-a: it asks for node affinity pool In (infra)
			NodeResourcesFit on infra-a: needs cpu 1; infra-a has 500m free of 2, beside ops/prometheus-0 (1500m)
			OldStamp: it was stamped for infra under an earlier policy or other labels, and that stamp is now in its way
			step: recreate the pod`},
		"a stamp with spread that the policy has dropped": {infra: "spread: {nodes: Required}", build: func(c *fixture) *v1.Pod {
			c.AddNode("infra-a", "8")
			c.AddPod("ops/loki-0", "1", "infra-a")
			pod := c.AddPod("ops/loki-1", "1", "")
			c.Stamp(pod)
			c.SetPolicy("groups: [{name: infra, nodes: [{label: pool, values: [infra]}], pods: [{namespaces: [ops]}]}, {name: app}]")
			return pod
		}, want: `
			Blocked
			GroupPodAffinity on infra-a: may not share a node with ops/loki-0
			OldStamp: it was stamped for infra under an earlier policy or other labels, and that stamp is now in its way
			step: recreate the pod`},
		"an old stamp that does no harm": {build: func(c *fixture) *v1.Pod {
			pod := full(c)
			c.Stamp(pod)
			c.SetPolicy("groups: [{name: infra, nodes: [{label: pool, values: [infra, more]}], pods: [{namespaces: [ops]}]}, {name: app}]")
			return pod
		}, want: fullObstacle + `
			option: add one more infra node, the size of infra-a`},
	})
}
