package integration

import (
	"fmt"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bulkhead-scheduler/bulkhead/internal/lab/labtest"
)

// addDaemonSet returns once the scheduler holds room for it on the one node.
func (s *stage) addDaemonSet(cpu string) *appsv1.DaemonSet {
	pod, daemonSets := labtest.Pod("", "", cpu, "app=agent"), s.Client.AppsV1().DaemonSets("default")
	ds, err := daemonSets.Create(s.t.Context(), &appsv1.DaemonSet{ObjectMeta: metav1.ObjectMeta{Name: "agent"}, Spec: appsv1.DaemonSetSpec{
		Selector: &metav1.LabelSelector{MatchLabels: pod.Labels}, Template: v1.PodTemplateSpec{ObjectMeta: pod.ObjectMeta, Spec: pod.Spec},
	}}, metav1.CreateOptions{})
	s.Must(err)
	s.WaitMetrics(s.Bulkhead, map[string]float64{"bulkhead_agent_holds": 1})
	return ds
}

func ofDaemonSet(ds metav1.Object) func(*v1.Pod) {
	return func(pod *v1.Pod) {
		pod.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(ds, appsv1.SchemeGroupVersion.WithKind("DaemonSet"))}
	}
}

func TestAgentsAndPreemption(t *testing.T) {
	t.Parallel()
	s, oneGroup := startStage(t), groupsByPool(nil)
	s.story("a hold for a pod that never comes lapses", oneGroup, func(s *stage) {
		s.addNodes(labtest.Node("app", "1", ""))
		ds, pod := s.addDaemonSet("1"), s.pod("web", "1", "")
		s.WaitUnschedulable(pod, "kept room")
		s.wantOn(pod, "app")
		s.waitEvent(ds, "HoldLapsed", "on 1 node(s), such as app: for a minute the DaemonSet has created no pod")
		s.WaitMetrics(s.Bulkhead, map[string]float64{"bulkhead_agent_holds": 0})
	})
	s.story("a hold ends when a pod is adopted", oneGroup, func(s *stage) {
		s.addNodes(labtest.Node("app", "2", ""))
		s.pod("orphan", "1", "app=agent", onNode("app"))
		ds, pod := s.addDaemonSet("1"), s.pod("web", "1", "")
		s.WaitUnschedulable(pod, "kept room")
		s.patch("namespaces/default/pods/orphan", fmt.Sprintf(
			`{"metadata": {"ownerReferences": [{"apiVersion": "apps/v1", "kind": "DaemonSet", "name": "agent", "uid": %q, "controller": true}]}}`, ds.UID))
		s.wantOn(pod, "app")
	})

	// Upstream would take the agent, which has started last.
	for name, nodes := range map[string][]*v1.Node{
		"on one node":  {labtest.Node("a", "2", "")},
		"on two nodes": {labtest.Node("a", "1", ""), labtest.Node("b", "1", "")},
	} {
		s.story("an agent is the last choice of victim "+name, oneGroup, func(s *stage) {
			app := s.pod("app", "1", "", onNode(nodes[0].Name))
			s.patch("namespaces/default/pods/app/status", `{"status": {"startTime": "2020-01-01T00:00:00Z"}}`)
			agent := s.pod("agent", "1", "", onNode(nodes[len(nodes)-1].Name), ofDaemonSet(&metav1.ObjectMeta{Name: "gone", UID: "gone"}))
			s.addNodes(nodes...)
			s.WaitPod(s.pod("urgent", "1", "", highPriority), "nominated", isNominated)
			s.wantTerminating(app, true)
			s.wantTerminating(agent, false)
		})
	}
}
