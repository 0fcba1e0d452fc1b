package integration

import (
	"testing"

	v1 "k8s.io/api/core/v1"

	"github.com/bulkhead-scheduler/bulkhead/internal/lab/embedded"
	"github.com/bulkhead-scheduler/bulkhead/internal/lab/labtest"
)

func ofDefaultScheduler(pod *v1.Pod) { pod.Spec.SchedulerName = v1.DefaultSchedulerName }

func isNominated(pod *v1.Pod) bool { return pod.Status.NominatedNodeName != "" }

func TestAnotherSchedulersPreemption(t *testing.T) {
	t.Parallel()
	s := startStage(t)
	s.AddScheduler(embedded.SchedulerOptions{Stock: true})
	// One of two victims has left, and its replacement would fit in the room that it made.
	halfway := func(s *stage) (preemptor, victim, replacement *v1.Pod) {
		first, second := s.pod("first", "1", "", onNode("app")), s.pod("second", "1", "", onNode("app"))
		s.addNodes(labtest.Node("app", "2", ""))
		preemptor = s.pod("preemptor", "2", "", highPriority, ofDefaultScheduler)
		s.WaitPod(preemptor, "nominated", isNominated)
		s.wantTerminating(first, true)
		s.wantTerminating(second, true)
		s.remove(first)
		replacement = s.pod("replacement", "1", "")
		s.WaitUnschedulable(replacement, "Insufficient cpu")
		return preemptor, second, replacement
	}
	s.story("the room is kept", groupsByPool(nil), func(s *stage) {
		preemptor, victim, replacement := halfway(s)
		s.remove(victim)
		s.wantOn(preemptor, "app")
		s.WaitUnschedulable(replacement, "Insufficient cpu")
		s.remove(preemptor)
		s.wantOn(replacement, "app")
	})
	s.story("and given up with the preemptor", groupsByPool(nil), func(s *stage) {
		preemptor, _, replacement := halfway(s)
		s.remove(preemptor)
		s.wantOn(replacement, "app")
	})
}
