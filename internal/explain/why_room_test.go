package explain

import (
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	daemonutil "k8s.io/kubernetes/pkg/controller/daemon/util"

	"github.com/bulkhead-scheduler/bulkhead/internal/cluster/clustertest"
)

// full leaves ops/loki-0 waiting for a node that has a quarter of its CPU free.
func full(c *fixture) *v1.Pod {
	c.AddNode("infra-a", "2")
	c.AddPod("ops/prometheus-0", "1500m", "infra-a")
	return c.AddPod("ops/loki-0", "1", "")
}

const fullObstacle = "Blocked\nNodeResourcesFit on infra-a: needs cpu 1; infra-a has 500m free of 2, beside ops/prometheus-0 (1500m)"

func TestWantOfRoom(t *testing.T) {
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
		"a new node has agents too": {build: func(c *fixture) *v1.Pod {
			c.AddNode("infra-a", "2")
			clustertest.Own(c.AddPod("ops/logs", "500m", "infra-a"), "DaemonSet", "logs")
			return c.AddPod("ops/loki-0", "1800m", "")
		}, want: `
			Blocked
			NodeResourcesFit on infra-a: needs cpu 1800m; infra-a has 1500m free of 2, beside ops/logs (500m)
			option: add one infra node labelled pool=infra, with room for cpu 1800m beside its agents`},
		"room held for an agent": {build: func(c *fixture) *v1.Pod {
			c.AddNode("infra-a", "2")
			c.AddDaemonSet("logs", "500m")
			return c.AddPod("ops/loki-0", "1800m", "")
		}, want: `
			Blocked
			AgentRoom on infra-a: needs cpu 1800m; infra-a has cpu 2, memory 8Gi free, but holds cpu 500m, memory 100Mi for logs until that pod is there
			option: add one infra node labelled pool=infra, with room for cpu 1800m beside its agents`},
		"unstamped beside an idle group": {build: func(c *fixture) *v1.Pod {
			c.AddNode("app-a", "8")
			return full(c)
		}, want: fullObstacle + `
			Autoscaler: it has no stamp, so an autoscaler thinks that it fits and adds no node; to change that, 'kubectl label --overwrite namespace ops bulkhead.dev/admission=route' and recreate the pod
			option: add one more infra node, the size of infra-a`},
		"stamped and waiting to overflow": {infra: "overflow: {to: [app], after: 2m}", build: func(c *fixture) *v1.Pod {
			c.AddNode("app-a", "8")
			pod := full(c)
			c.Stamp(pod)
			pod.Status.Conditions = []v1.PodCondition{{Type: v1.PodScheduled, Status: v1.ConditionFalse, LastTransitionTime: metav1.NewTime(c.Now.Add(-41 * time.Second))}}
			return pod
		}, want: fullObstacle + `
			Overflow: it may overflow in 80s, and would fit in app
			option: add one more infra node, the size of infra-a`},
		"nowhere to overflow": {infra: "overflow: {to: [app], after: 2m}", build: full, want: fullObstacle + `
			Overflow: it may overflow once it has been unschedulable for 2m0s, but would not fit in app either
			option: add one more infra node, the size of infra-a`},
		"a cordoned node": {build: func(c *fixture) *v1.Pod {
			c.AddNode("infra-a", "2", "node.kubernetes.io/unschedulable:NoSchedule").Spec.Unschedulable = true
			return c.AddPod("ops/loki-0", "1", "")
		}, want: `
			Blocked
			NodeUnschedulable on infra-a:
			option: 'kubectl uncordon infra-a'
			option: add one more infra node, the size of infra-a`},
		"preempting": {build: func(c *fixture) *v1.Pod {
			pod := full(c)
			pod.Status.NominatedNodeName, c.Pods[0].DeletionTimestamp = "infra-a", &metav1.Time{Time: c.Now}
			return pod
		}, want: fullObstacle + `
			Preemption: it is nominated for infra-a, and waits for ops/prometheus-0 to leave
			option: wait for 1 terminating pod to go
			option: add one more infra node, the size of infra-a`},
		"room promised to a nominee": {build: func(c *fixture) *v1.Pod {
			c.AddNode("infra-a", "2")
			c.AddPod("ops/urgent", "2", "").Status.NominatedNodeName = "infra-a"
			return c.AddPod("ops/loki-0", "1", "")
		}, want: `
			Blocked
			NodeResourcesFit on infra-a: the room on infra-a is promised to ops/urgent
			option: add one more infra node, the size of infra-a`},
		"tied to one node": {build: func(c *fixture) *v1.Pod {
			c.AddNode("infra-a", "2")
			c.AddPod("ops/large", "1200m", "infra-a")
			c.AddPod("ops/small", "500m", "infra-a")
			return c.AddPod("ops/loki-0", "1", "", "nodeSelector: {kubernetes.io/hostname: infra-a}")
		}, want: `
			Blocked
			NodeResourcesFit on infra-a: needs cpu 1; infra-a has 300m free of 2, beside ops/large (1200m), ops/small (500m)
			option: move ops/large off infra-a`},
		"an agent has only its own node": {build: func(c *fixture) *v1.Pod {
			c.AddNode("app-a", "8")
			pod := full(c)
			clustertest.Own(pod, "DaemonSet", "logs")
			pod.Spec.Affinity = daemonutil.ReplaceDaemonSetPodNodeNameNodeAffinity(nil, "infra-a")
			return pod
		}, want: fullObstacle + `
			option: move ops/prometheus-0 off infra-a`},
		"a host port": {build: func(c *fixture) *v1.Pod {
			const port = "containers: [{name: main, ports: [{hostPort: 443}]}]"
			c.AddNode("infra-a", "2")
			c.AddPod("ops/ingress-0", "0", "infra-a", port)
			return c.AddPod("ops/ingress-1", "0", "", port)
		}, want: `
			Blocked
			NodePorts on infra-a: ops/ingress-0 has port 443 on infra-a
			option: add one more infra node, the size of infra-a`},
	})
}

func TestWhySpread(t *testing.T) {
	tellWhy(t, map[string]podStory{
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
	})
}

func TestRollout(t *testing.T) {
	rollout := func(c *fixture) (pod *v1.Pod) {
		c.AddNode("infra-a1", "2")
		c.AddNode("infra-a2", "2")
		for _, p := range [][3]string{{"old1", "old", "infra-a1"}, {"old2", "old", "infra-a2"}, {"new", "new", ""}} {
			pod = c.AddPod("ops/web-"+p[0], "0", p[2],
				"affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: web}}}]}}")
			pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey] = p[1]
			clustertest.Own(pod, "ReplicaSet", "web-"+p[1])
		}
		return pod
	}
	deployment := func(maxUnavailable string) *appsv1.Deployment {
		return &appsv1.Deployment{
			ObjectMeta: metav1.ObjectMeta{Name: "web"},
			Spec: appsv1.DeploymentSpec{Replicas: new(int32(2)), Strategy: appsv1.DeploymentStrategy{
				Type:          appsv1.RollingUpdateDeploymentStrategyType,
				RollingUpdate: &appsv1.RollingUpdateDeployment{MaxSurge: new(intstr.Parse("25%")), MaxUnavailable: new(intstr.Parse(maxUnavailable))},
			}},
			Status: appsv1.DeploymentStatus{AvailableReplicas: 2},
		}
	}
	const obstacle = "Blocked\nGroupPodAffinity on infra-a1,infra-a2: may not share a node with ops/web-old1, ops/web-old2"
	tellWhy(t, map[string]podStory{
		"25% rounds down to none": {build: rollout, deployment: deployment("25%"), want: obstacle + `
			Deadlock: the rollout is deadlocked: the workload's own anti-affinity keeps it off the old pods' nodes, and no old pod goes until it runs
			option: set spec.strategy.rollingUpdate.maxUnavailable to 1 in deployment/web
			option: add one more infra node, the size of infra-a1`},
		"an old pod is about to go": {build: rollout, deployment: deployment("1"), want: obstacle + `
			option: add one more infra node, the size of infra-a1`},
	})
}

func TestDisksAndSurges(t *testing.T) {
	surging := func(cpu string, ports ...v1.ContainerPort) func(*fixture) *v1.Pod {
		return func(c *fixture) *v1.Pod {
			c.AddNode("infra-a", "2")
			surge := intstr.FromInt32(1)
			c.AddDaemonSet("logs", cpu).Spec.UpdateStrategy = appsv1.DaemonSetUpdateStrategy{
				Type: appsv1.RollingUpdateDaemonSetStrategyType, RollingUpdate: &appsv1.RollingUpdateDaemonSet{MaxSurge: &surge},
			}
			old, pod := c.AddPod("ops/old", cpu, "infra-a"), c.AddPod("ops/new", cpu, "")
			for _, agent := range []*v1.Pod{old, pod} {
				clustertest.Own(agent, "DaemonSet", "logs")
				agent.Spec.Containers[0].Ports = ports
			}
			pod.Spec.Affinity = daemonutil.ReplaceDaemonSetPodNodeNameNodeAffinity(nil, "infra-a")
			return pod
		}
	}
	const setting = "option: set spec.updateStrategy.rollingUpdate to {maxSurge: 0, maxUnavailable: 1} in daemonset/logs"
	tellWhy(t, map[string]podStory{
		"a disk in a zone that has no node": {build: func(c *fixture) *v1.Pod {
			c.AddNode("infra-a", "2")
			pod := c.AddPod("ops/loki-0", "1", "")
			c.AddDisk(pod, v1.LabelTopologyZone, "c")
			return pod
		}, want: `
			Blocked
			VolumeBinding on infra-a: claim data-loki-0 is in zone c
			option: add one more infra node in zone c, the size of infra-a`},
		"no room for a surge": {build: surging("1500m"), want: `
			Blocked
			NodeResourcesFit on infra-a: needs cpu 1500m; infra-a has 500m free of 2, beside ops/old (1500m)
			Deadlock: the rollout is deadlocked: the node's old pod has the room that it needs, and under maxSurge does not go until it runs
			` + setting},
		"no port for a surge": {build: surging("0", v1.ContainerPort{HostPort: 80}), want: `
			Blocked
			NodePorts on infra-a: ops/old has port 80 on infra-a
			Deadlock: the rollout is deadlocked: the node's old pod has the host port that it needs, and under maxSurge does not go until it runs
			` + setting},
	})
}
