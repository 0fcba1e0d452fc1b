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
	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
)

const (
	failedAttempts = `scheduler_schedule_attempts_total{profile="bulkhead", result="unschedulable"}`
	nowhereLeft    = "does not fit by overflowing"
)

func overflowing(fields string) string {
	return groupsByPool(map[string]string{"infra": "overflow: {" + fields + "}"}, "infra", "spot")
}

func TestOverflow(t *testing.T) {
	s := startStage(t)
	nodes := func(s *stage) {
		s.addNodes(labtest.Node("infra", "1", "pool=infra"), labtest.Node("spot", "1", "pool=spot"), labtest.Node("app", "64", ""))
	}
	inOrder := overflowing("to: [spot, app]")

	s.story("groups open in order, and each spill leaves an event", inOrder, func(s *stage) {
		nodes(s)
		for _, group := range []string{"infra", "spot", "app"} {
			pod := s.pod("to-"+group, "1", "pool=infra")
			if s.wantOn(pod, group); group != "infra" {
				s.waitEvent(pod, "Overflowed", fmt.Sprintf(`group "infra", and overflowed to node %[1]s in group %[1]q`, group))
			}
		}
	})
	s.story("a stamped pod goes the same way", inOrder, func(s *stage) {
		nodes(s)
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
		nodes(s)
		s.WaitUnschedulable(s.pod("large", "2", "pool=infra"), nowhereLeft)
	})
	s.story("a pod that fits nowhere goes quiet, evicts nothing abroad, and is woken", inOrder, func(s *stage) {
		nodes(s)
		bystander := s.pod("bystander", "64", "", onNode("app"))
		pod := s.pod("large", "2", "pool=infra", highPriority)
		s.WaitUnschedulable(pod, nowhereLeft)
		// Another pod's wait is the clock: it fails once at home, and is bound on its next attempt but one.
		before := s.WaitMetrics(s.Bulkhead, nil)[failedAttempts]
		for i := range 10 {
			clock := s.pod(fmt.Sprint("clock-", i), "0", "pool=infra", func(pod *v1.Pod) { pod.Spec.NodeSelector = map[string]string{"pool": "spot"} })
			s.wantOn(clock, "spot")
		}
		// A late event may still wake it once, for three attempts. Spinning would make it at least ten.
		if extra := s.WaitMetrics(s.Bulkhead, nil)[failedAttempts] - before - 10; extra > 6 {
			s.t.Errorf("%v further attempts", extra)
		}
		s.wantTerminating(bystander, false)
		s.remove(bystander)
		s.wantOn(pod, "app")
	})
	s.story("a pod waits for its victims at home", inOrder, func(s *stage) {
		nodes(s)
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
		gated := s.pod("gated", "1", "pool=infra", func(pod *v1.Pod) { pod.Spec.SchedulingGates = []v1.PodSchedulingGate{{Name: "example.com/wait"}} })
		notBefore := func(what string, start time.Time, pod *v1.Pod) {
			s.wantOn(pod, "app")
			if s.t.Logf("%s overflowed in %v", what, time.Since(start)); time.Since(start) < after {
				s.t.Errorf("that is sooner than %v", after)
			}
		}
		notBefore("a new pod", time.Now(), s.pod("plain", "1", "pool=infra"))
		start := time.Now()
		s.patch("namespaces/default/pods/gated", `{"spec": {"schedulingGates": null}}`)
		notBefore("the gated pod", start, gated)
	})
	s.story("the wait survives a restart", overflowing("to: [app], after: 1h"), func(s *stage) {
		s.addNodes(labtest.Node("app", "64", ""))
		pod := s.pod("dns", "1", "pool=infra")
		s.WaitUnschedulable(pod, "after 1h")
		s.Bulkhead.Kill()
		// As if the scheduler had been down for nearly the hour.
		s.patch("namespaces/default/pods/dns/status", fmt.Sprintf(`{"status": {"conditions": [{"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "lastTransitionTime": %q}]}}`,
			time.Now().Add(5*time.Second-time.Hour).UTC().Format(time.RFC3339)))
		s.AddScheduler(embedded.SchedulerOptions{Flags: []string{"--leader-elect=false"}})
		s.wantOn(pod, "app")
	})
}
