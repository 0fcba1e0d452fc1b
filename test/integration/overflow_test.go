package integration

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bulkhead-scheduler/bulkhead/internal/lab/embedded"
	"github.com/bulkhead-scheduler/bulkhead/internal/lab/labtest"
	"github.com/bulkhead-scheduler/bulkhead/internal/lab/poll"
	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
)

const (
	failedAttempts = `scheduler_schedule_attempts_total{profile="bulkhead", result="unschedulable"}`
	activations    = `scheduler_queue_incoming_pods_total{event="ForceActivate", queue="active"}`
	nowhereLeft    = "does not fit by overflowing"

	ownProfile = `apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles:
- schedulerName: bulkhead
  plugins:
    multiPoint:
      enabled: [{name: NodeGroup}, {name: GroupTopologySpread}, {name: GroupPodAffinity}]
      disabled: [{name: PodTopologySpread}, {name: InterPodAffinity}]`
)

func overflowing(fields string) string {
	return groupsByPool(map[string]string{"infra": "overflow: {" + fields + "}"}, "infra", "spot")
}

var inOrder = overflowing("to: [spot, app]")

func (s *stage) addOverflowNodes() {
	s.addNodes(labtest.Node("infra", "1", "pool=infra"), labtest.Node("spot", "1", "pool=spot"), labtest.Node("app", "64", ""))
}

func TestOverflow(t *testing.T) {
	t.Parallel()
	s := startStage(t)
	overflowsInOrder(s)
	overflowDoesNoHarm(s)
	overflowWaits(s)
}

func overflowsInOrder(s *stage) {
	s.story("groups open in order, and each spill leaves an event", inOrder, func(s *stage) {
		s.addOverflowNodes()
		for _, group := range []string{"infra", "spot", "app"} {
			pod := s.pod("to-"+group, "1", "pool=infra")
			if s.wantOn(pod, group); group != "infra" {
				s.waitEvent(pod, "Overflowed", fmt.Sprintf(`group "infra", and overflowed to node %[1]s in group %[1]q`, group))
			}
			if from := s.current(pod).Annotations[v1alpha1.OverflowAnnotation]; (from == "infra") == (group == "infra") {
				s.t.Errorf("the pod on %s is said to have overflowed from %q", group, from)
			}
		}
	})
	s.story("a stamped pod goes the same way", inOrder, func(s *stage) {
		s.addOverflowNodes()
		s.AddNamespace("routed", v1alpha1.AdmissionLabel+"=route")
		s.Eventually(func(ctx context.Context) error {
			pod, err := s.Client.CoreV1().Pods("routed").Create(ctx, labtest.Pod("routed", "dry", "1", "pool=infra"), metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
			if err == nil && (pod.Spec.Affinity == nil || len(pod.Spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms) != 3) {
				err = fmt.Errorf("not stamped for three groups: %v", pod.Spec.Affinity)
			}
			return err
		})
		for _, group := range []string{"infra", "spot", "app"} {
			pod := s.AddPod(labtest.Pod("routed", "to-"+group, "1", "pool=infra"))
			s.wantOn(pod, group)
			defer s.remove(pod)
		}
	})
	s.story("it is not transitive", groupsByPool(map[string]string{"infra": "overflow: {to: [spot]}", "spot": "overflow: {to: [app]}"}, "infra", "spot"), func(s *stage) {
		s.addOverflowNodes()
		s.WaitUnschedulable(s.pod("large", "2", "pool=infra"), nowhereLeft)
	})
	s.story("a pod that fits nowhere goes quiet, evicts nothing abroad, and is woken", inOrder, func(s *stage) {
		s.addOverflowNodes()
		bystander := s.pod("bystander", "64", "", onNode("app"))
		pod := s.pod("large", "2", "pool=infra", highPriority)
		s.WaitUnschedulable(pod, nowhereLeft)
		before := s.WaitMetrics(s.Bulkhead, nil)[failedAttempts]
		for i := range 10 {
			other := s.pod(fmt.Sprint("other-", i), "0", "pool=infra", func(pod *v1.Pod) { pod.Spec.NodeSelector = map[string]string{"pool": "spot"} })
			s.wantOn(other, "spot")
		}
		time.Sleep(9 * time.Second) // what does not happen cannot be waited for
		// The others overflow in their first attempt. A late event may still wake this pod, but spinning would try it four times.
		if extra := s.WaitMetrics(s.Bulkhead, nil)[failedAttempts] - before; extra > 3 {
			s.t.Errorf("%v further attempts", extra)
		}
		s.wantTerminating(bystander, false)
		s.remove(bystander)
		s.wantOn(pod, "app")
	})
	s.story("a pod waits for its victims at home", inOrder, func(s *stage) {
		s.addOverflowNodes()
		victim, pod := s.pod("victim", "1", "", onNode("infra")), s.pod("dns", "1", "pool=infra", highPriority)
		s.wantTerminating(victim, true)
		s.WaitPod(pod, "nominated", func(pod *v1.Pod) bool { return pod.Status.NominatedNodeName == "infra" })
		pokes := 0
		s.WaitPod(pod, "waiting for its victim", func(pod *v1.Pod) bool {
			pokes++
			s.patch("namespaces/default", fmt.Sprintf(`{"metadata": {"labels": {"poke": "%d"}}}`, pokes))
			return pod.Spec.NodeName != "" || strings.Contains(labtest.Unschedulable(pod), "waiting there for the pods it preempted")
		})
		s.remove(victim)
		s.wantOn(pod, "infra")
	})
}

func overflowDoesNoHarm(s *stage) {
	s.story("a pod does not wait for a victim that outstays its grace period", inOrder, func(s *stage) {
		s.addOverflowNodes()
		victim := s.pod("victim", "1", "", onNode("infra"), func(pod *v1.Pod) { pod.Spec.TerminationGracePeriodSeconds = new(int64(1)) })
		pod := s.pod("dns", "1", "pool=infra", highPriority)
		s.wantOn(pod, "spot")
		s.wantTerminating(victim, true)
	})
	s.story("a pod that has long waited still preempts at home first", inOrder, func(s *stage) {
		s.addNodes(labtest.Node("infra", "1", "pool=infra"), labtest.Node("app", "64", ""))
		victim := s.pod("victim", "1", "", onNode("infra"))
		pod := s.pod("dns", "1", "pool=infra", highPriority, gated)
		s.patch("namespaces/default/pods/dns/status", `{"status": {"conditions": [{"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "lastTransitionTime": "2020-01-01T00:00:00Z"}]}}`)
		s.patch("namespaces/default/pods/dns", `{"spec": {"schedulingGates": null}}`)
		s.wantTerminating(victim, true)
		s.remove(victim)
		s.wantOn(pod, "infra")
	})
	s.story("a waiting pod keeps its back-off, and is not written to", inOrder, func(s *stage) {
		s.addOverflowNodes()
		pod := s.pod("large", "65", "pool=infra", highPriority)
		message := s.WaitUnschedulable(pod, nowhereLeft)
		if strings.Contains(message, ".,") || !strings.Contains(message, "3 Insufficient cpu") {
			s.t.Errorf("its message is %q", message)
		}
		version := func() string { return s.current(pod).ResourceVersion }
		written, before := version(), s.WaitMetrics(s.Bulkhead, nil)
		for i := range 8 {
			attempts := s.WaitMetrics(s.Bulkhead, nil)[failedAttempts]
			s.remove(s.pod(fmt.Sprint("passing-", i), "0", "", onNode("app")))
			s.Eventually(func(context.Context) error {
				return poll.Unless(s.WaitMetrics(s.Bulkhead, nil)[failedAttempts] > attempts)
			})
		}
		if after := s.WaitMetrics(s.Bulkhead, nil); after[activations] != before[activations] || version() != written {
			s.t.Errorf("it was activated %v times, and went from version %s to %s", after[activations]-before[activations], written, version())
		}
	})
	s.story("it spills no more than it must, whatever the sample", groupsByPool(map[string]string{"infra": "overflow: {to: [app]}, spread: {zones: Required}"}, "infra"), func(s *stage) {
		all := []*v1.Node{labtest.Node("roomy", "64", "pool=infra,"+v1.LabelTopologyZone+"=a"), labtest.Node("full", "0", "pool=infra,"+v1.LabelTopologyZone+"=b")}
		for i := range 400 {
			all = append(all, labtest.Node(fmt.Sprint("app-", i), "64", v1.LabelTopologyZone+"="+[]string{"a", "b"}[i%2]))
		}
		s.addNodes(all...)
		spilled := 0
		for i := range 16 {
			if s.WaitBound(s.pod(fmt.Sprint("dns-", i), "1", "pool=infra", ofReplicaSet)) != "roomy" {
				spilled++
			}
		}
		if spilled != 8 {
			s.t.Errorf("%d of 16 pods spilled, want the 8 for the full zone", spilled)
		}
	})
	s.story("it keeps its platform while home has nodes", inOrder, func(s *stage) {
		s.addNodes(labtest.Node("infra", "0", "pool=infra,"+v1.LabelOSStable+"=linux"), labtest.Node("windows", "64", v1.LabelOSStable+"=windows"))
		pod := s.pod("dns", "1", "pool=infra")
		s.WaitUnschedulable(pod, "1 node(s) had an OS or architecture")
		s.Must(s.Client.CoreV1().Nodes().Delete(s.t.Context(), "infra", metav1.DeleteOptions{}))
		s.wantOn(pod, "windows")
	})
	s.story("it is woken by what only an overflow node lacked", inOrder, func(s *stage) {
		s.addNodes(labtest.Node("infra", "0", "pool=infra"), labtest.Node("app", "64", "", v1.Taint{Key: "reserved", Effect: v1.TaintEffectNoSchedule}))
		pod := s.pod("dns", "1", "pool=infra")
		s.WaitUnschedulable(pod, nowhereLeft)
		s.patch("nodes/app", `{"spec": {"taints": null}}`)
		s.wantOn(pod, "app")
	})
}

func overflowWaits(s *stage) {
	s.story("home comes first until after has passed", overflowing("to: [app], after: 1h"), func(s *stage) {
		s.addNodes(labtest.Node("app", "64", ""))
		pod := s.pod("dns", "1", "pool=infra")
		s.WaitUnschedulable(pod, `it may overflow to "app" after 1h0m0s`)
		s.AddNodes(labtest.Node("infra", "1", "pool=infra"))
		s.wantOn(pod, "infra")
	})
	const after = 3 * time.Second
	s.story("time behind a gate does not count", overflowing("to: [app], after: "+after.String()), func(s *stage) {
		s.addNodes(labtest.Node("app", "64", ""))
		behindGate := s.pod("gated", "1", "pool=infra", gated)
		notBefore := func(what string, start time.Time, pod *v1.Pod) {
			s.wantOn(pod, "app")
			if s.t.Logf("%s overflowed in %v", what, time.Since(start)); time.Since(start) < after {
				s.t.Errorf("that is sooner than %v", after)
			}
		}
		notBefore("a new pod", time.Now(), s.pod("plain", "1", "pool=infra"))
		start := time.Now()
		s.patch("namespaces/default/pods/gated", `{"spec": {"schedulingGates": null}}`)
		notBefore("the gated pod", start, behindGate)
	})
	s.story("the wait survives a restart", overflowing("to: [app], after: 1h"), func(s *stage) {
		s.addNodes(labtest.Node("app", "64", ""))
		pod := s.pod("dns", "1", "pool=infra")
		s.WaitUnschedulable(pod, "after 1h")
		s.Bulkhead.Kill()
		// As if the scheduler had been down for nearly the hour.
		s.patch("namespaces/default/pods/dns/status", fmt.Sprintf(`{"status": {"conditions": [{"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "lastTransitionTime": %q}]}}`,
			time.Now().Add(5*time.Second-time.Hour).UTC().Format(time.RFC3339)))
		// In a profile that lists the plugins itself, DefaultBinder binds, and the spill is recorded afterwards.
		s.AddScheduler(embedded.SchedulerOptions{Config: ownProfile, Flags: []string{"--leader-elect=false"}})
		s.WaitPod(pod, "overflowed", func(pod *v1.Pod) bool {
			return pod.Spec.NodeName == "app" && pod.Annotations[v1alpha1.OverflowAnnotation] == "infra"
		})
	})
}
