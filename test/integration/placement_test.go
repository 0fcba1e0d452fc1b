package integration

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bulkhead-scheduler/bulkhead/internal/lab/labtest"
)

// TestPlacement waits for less than the five minutes after which the queue would retry a pod by itself.
func TestPlacement(t *testing.T) {
	t.Parallel()
	s := startStage(t)
	infra := groupsByPool(nil, "infra")
	const notInfra = `1 node(s) were not in group "infra"`

	for name, wake := range map[string]func(*stage){
		"a node joins":         func(s *stage) { s.AddNodes(labtest.Node("app-2", "1", "pool=infra")) },
		"a node is relabelled": func(s *stage) { s.patch("nodes/app", `{"metadata": {"labels": {"pool": "infra"}}}`) },
		"its labels change":    func(s *stage) { s.patch("namespaces/default/pods/dns", `{"metadata": {"labels": {"pool": null}}}`) },
		"the policy changes":   func(s *stage) { s.SetPolicy(groupsByPool(nil)) },
	} {
		s.story("woken when "+name, infra, func(s *stage) {
			s.addNodes(labtest.Node("app", "1", ""))
			pod := s.pod("dns", "1", "pool=infra")
			s.WaitUnschedulable(pod, notInfra)
			wake(s)
			s.wantOn(pod, "app")
		})
	}
	s.story("woken when its namespace's labels change", infra, func(s *stage) {
		s.addNodes(labtest.Node("app", "1", ""))
		s.AddNamespace("moving", "pool=infra")
		pod := s.AddPod(labtest.Pod("moving", "dns", "0", ""))
		s.WaitUnschedulable(pod, notInfra)
		s.patch("namespaces/moving", `{"metadata": {"labels": {"pool": null}}}`)
		s.wantOn(pod, "app")
	})

	spread := groupsByPool(map[string]string{"infra": "spread: {nodes: Required}"}, "infra")
	s.story("woken when a peer goes", spread, func(s *stage) {
		s.addNodes(labtest.Node("infra", "4", "pool=infra"))
		peer, pod := s.pod("peer", "1", "pool=infra", ofReplicaSet, onNode("infra")), s.pod("dns", "1", "pool=infra", ofReplicaSet)
		s.WaitUnschedulable(pod, `pod is in group "infra"`)
		s.remove(peer)
		s.wantOn(pod, "infra")
	})
	s.story("woken when a peer in the fuller zone begins to terminate", groupsByPool(map[string]string{"infra": "spread: {zones: Required}"}, "infra"), func(s *stage) {
		s.addNodes(labtest.Node("roomy", "4", "pool=infra,topology.kubernetes.io/zone=a"), labtest.Node("tiny", "0", "pool=infra,topology.kubernetes.io/zone=b"))
		peer, pod := s.pod("peer", "1", "pool=infra", ofReplicaSet, onNode("roomy")), s.pod("dns", "1", "pool=infra", ofReplicaSet)
		s.WaitUnschedulable(pod, "topology spread")
		s.Must(s.Client.CoreV1().Pods("default").Delete(s.t.Context(), peer.Name, metav1.DeleteOptions{}))
		s.wantOn(pod, "roomy")
	})

	s.story("a pod preempts only in its group", infra, func(s *stage) {
		s.addNodes(labtest.Node("app", "1", ""))
		bystander, pod := s.pod("bystander", "1", "", onNode("app")), s.pod("dns", "1", "pool=infra", highPriority)
		s.WaitUnschedulable(pod, `pod is in group "infra", which has no nodes`)
		victim := s.pod("victim", "1", "", onNode("infra"))
		s.addNodes() // so that the scheduler sees the victim before its node
		s.AddNodes(labtest.Node("infra", "1", "pool=infra"))
		s.wantTerminating(victim, true)
		s.remove(victim)
		s.wantOn(pod, "infra")
		s.wantTerminating(bystander, false)
	})
	s.story("a nominated peer keeps its node", spread, func(s *stage) {
		s.addNodes(labtest.Node("infra", "4", "pool=infra"))
		victim := s.pod("victim", "3", "", onNode("infra"))
		first := s.pod("first", "2", "pool=infra", ofReplicaSet, highPriority)
		s.wantTerminating(victim, true)
		second := s.pod("second", "0", "pool=infra", ofReplicaSet)
		s.WaitUnschedulable(second, "didn't match pod anti-affinity rules")
		s.remove(victim)
		s.wantOn(first, "infra")
	})

	s.story("room for an agent is named, and given up when its DaemonSet goes", infra, func(s *stage) {
		s.addNodes(labtest.Node("app", "4", ""))
		s.Apply(`{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: agent, namespace: default}, spec: {selector: {matchLabels: {app: agent}},
  template: {metadata: {labels: {app: agent}}, spec: {containers: [{name: agent, image: agent, resources: {limits: {cpu: 1}}}]}}}}`)
		s.WaitMetrics(s.Bulkhead, map[string]float64{"bulkhead_agent_holds": 1})
		pod := s.pod("web", "4", "")
		s.WaitUnschedulable(pod, "1 node(s) kept room for DaemonSet default/agent")
		s.Must(s.Client.AppsV1().DaemonSets("default").Delete(s.t.Context(), "agent", metav1.DeleteOptions{}))
		s.wantOn(pod, "app")
	})
}
