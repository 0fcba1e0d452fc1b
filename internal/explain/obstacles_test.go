package explain

import (
	"testing"

	v1 "k8s.io/api/core/v1"
)

// The details of an obstacle come from the cluster, and not from the diagnosis.
func TestTheWordsForObstacles(t *testing.T) {
	tellWhy(t, map[string]podStory{
		"the closest node and the smallest new one": {build: func(c *fixture) *v1.Pod {
			c.AddNode("infra-a1", "8")
			c.AddNode("infra-a2", "2")
			c.AddNode("infra-a3", "500m")
			c.AddPod("ops/small", "200m", "infra-a1")
			c.AddPod("ops/large", "7", "infra-a1")
			c.AddPod("ops/other", "2", "infra-a2")
			return c.AddPod("ops/loki-0", "1", "")
		}, want: `
			Blocked
			NodeResourcesFit on infra-a1,infra-a2,infra-a3: needs cpu 1; infra-a1 has 800m free of 8, beside ops/large (7), ops/small (200m)
			option: add one more infra node, the size of infra-a2`},
		"room held for an agent": {build: func(c *fixture) *v1.Pod {
			c.AddNode("infra-a", "2")
			c.AddDaemonSet("logs", "500m")
			return c.AddPod("ops/loki-0", "1800m", "")
		}, want: `
			Blocked
			AgentRoom on infra-a: needs cpu 1800m; infra-a has cpu 2, memory 8Gi free, but holds cpu 500m, memory 100Mi for logs until that pod is there
			option: add one infra node labelled pool=infra, with room for cpu 1800m beside its agents`},
		"room promised to a nominee": {build: func(c *fixture) *v1.Pod {
			c.AddNode("infra-a", "2")
			c.AddPod("ops/urgent", "2", "").Status.NominatedNodeName = "infra-a"
			return c.AddPod("ops/loki-0", "1", "")
		}, want: `
			Blocked
			NodeResourcesFit on infra-a: the room on infra-a is promised to ops/urgent
			option: add one more infra node, the size of infra-a`},
		"a host port": {build: func(c *fixture) *v1.Pod {
			const port = "containers: [{name: main, ports: [{hostPort: 443}]}]"
			c.AddNode("infra-a", "2")
			c.AddPod("ops/ingress-0", "0", "infra-a", port)
			return c.AddPod("ops/ingress-1", "0", "", port)
		}, want: `
			Blocked
			NodePorts on infra-a: ops/ingress-0 has port 443 on infra-a
			option: add one more infra node, the size of infra-a`},
		"one to a node": {infra: "spread: {nodes: Required}", build: func(c *fixture) *v1.Pod {
			c.AddNode("infra-a", "2")
			c.AddPod("ops/dns-0", "0", "infra-a")
			pod := c.AddPod("ops/dns-1", "0", "")
			c.Stamp(pod)
			return pod
		}, want: `
			Blocked
			GroupPodAffinity on infra-a: may not share a node with ops/dns-0
			option: add one more infra node, the size of infra-a`},
		"a full zone": {infra: "spread: {zones: Required}", build: func(c *fixture) *v1.Pod {
			c.AddNode("infra-a", "2")
			c.AddNode("infra-b", "2")
			c.AddPod("ops/hog", "2", "infra-b")
			c.AddPod("ops/dns-0", "1", "infra-a")
			pod := c.AddPod("ops/dns-1", "1", "")
			c.Stamp(pod)
			return pod
		}, want: `
			Blocked
			GroupTopologySpread on infra-a: its peers are 1 in a, 0 in b, and may differ by 1
			NodeResourcesFit on infra-b: needs cpu 1; infra-b has 0 free of 2, beside ops/hog (2)
			option: add one more infra node in zone b, the size of infra-a`},
		"too few zones": {infra: "spread: {zones: Required, minZones: 2}", build: func(c *fixture) *v1.Pod {
			c.AddNode("infra-a", "2")
			c.AddPod("ops/dns-0", "0", "infra-a")
			pod := c.AddPod("ops/dns-1", "0", "")
			c.Stamp(pod)
			return pod
		}, want: `
			Blocked
			GroupTopologySpread on infra-a: its peers are 1 in a, and may differ by 1 over at least 2 domains
			option: add one more infra node in a new zone, the size of infra-a`},
		"affinity to a pod that is not there": {build: func(c *fixture) *v1.Pod {
			c.AddNode("infra-a", "2")
			return c.AddPod("ops/dns-1", "0", "",
				"affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: db}}}]}}")
		}, want: `
			Blocked
			GroupPodAffinity on infra-a: must share a node with a pod labelled app=db
			NoFix: neither a new node nor room on one of these would help: what is in the way is the pod's own rule or volume`},
		"a disk in a zone that has no node": {build: func(c *fixture) *v1.Pod {
			c.AddNode("infra-a", "2")
			pod := c.AddPod("ops/loki-0", "1", "")
			c.AddDisk(pod, v1.LabelTopologyZone, "c")
			return pod
		}, want: `
			Blocked
			VolumeBinding on infra-a: claim data-loki-0 is in zone c
			option: add one more infra node in zone c, the size of infra-a`},
		"the group's toleration is missing": {infra: toleratesInfra, build: func(c *fixture) *v1.Pod {
			c.AddNode("infra-a", "2", "dedicated=infra:NoSchedule")
			return c.AddPod("ops/loki-0", "1", "")
		}, want: `
			Blocked
			TaintToleration on infra-a: no toleration for dedicated=infra:NoSchedule
			step: add the toleration {key: dedicated, value: "infra", effect: NoSchedule}, or 'kubectl label --overwrite namespace ops bulkhead.dev/admission=stamp' and recreate the pod`},
		"pinned to another group's node": {build: func(c *fixture) *v1.Pod {
			c.AddNode("infra-a", "2")
			c.AddNode("app-a", "2")
			return c.AddPod("ops/scan", "1", "", "nodeSelector: {kubernetes.io/hostname: app-a}")
		}, want: `
			Blocked
			NodeAffinity on infra-a: it asks for nodeSelector kubernetes.io/hostname=app-a
			Autoscaler: it has no stamp, so an autoscaler thinks that it fits and adds no node; to change that, 'kubectl label --overwrite namespace ops bulkhead.dev/admission=stamp' and recreate the pod
			Contradiction: its nodeSelector kubernetes.io/hostname=app-a contradicts its group: no infra node matches it, nor would a new one
			step: remove the nodeSelector kubernetes.io/hostname=app-a, or set pinnedPods: Anywhere on infra and recreate the pod`},
	})
}
