package drain

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/bulkhead-scheduler/bulkhead/internal/apis/podmove"
)

func allRequested(s *story) {
	for _, s.pod = range s.PodsOn("infra-old") {
		requested(s)
	}
}

func singles(s *story) {
	for _, name := range []string{"a", "b", "c"} {
		s.AddDeployment("ops/"+name, "1", []string{"infra-old"}, "priority: 10")
	}
}

func TestVerdicts(t *testing.T) {
	const (
		peers      = "labelSelector: {matchLabels: {app: web}}"
		zoneSpread = "topologySpreadConstraints: [{topologyKey: topology.kubernetes.io/zone, maxSkew: 1, whenUnsatisfiable: DoNotSchedule, " + peers + "}]"
		nowhere    = "StartFirst on "
	)
	rule := func(kind, key string) string {
		return "affinity: {" + kind + ": {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: " + key + ", " + peers + "}]}}"
	}
	zoneB := func(s *story) { s.AddNode("infra-b", "4") }
	full := func(s *story) { s.AddPod("ops/hog", "4", "infra-a") }
	keptByBudget := budget("{spec: {minAvailable: 1}, status: {expectedPods: 1, currentHealthy: 1, desiredHealthy: 1}}")
	neighbour := func(cpu string) change {
		return func(s *story) { s.AddDeployment("ops/other", cpu, []string{"infra-old"}) }
	}
	for name, test := range map[string]struct {
		changes []change
		want    []string
	}{
		"room elsewhere":               {[]change{single}, []string{"StartFirst on infra-a"}},
		"no room either way":           {[]change{single, full}, []string{nowhere}},
		"it tolerates the cordon":      {[]change{deployment("tolerations: [{operator: Exists}]")}, []string{"WouldReturn"}},
		"and its node is full for now": {[]change{deployment("tolerations: [{operator: Exists}]"), neighbour("3")}, []string{"WouldReturn", "StartFirst on infra-a"}},
		"its budget would keep it, and another pod needs the room": {[]change{single, keptByBudget, neighbour("2"), func(s *story) { s.AddPod("ops/hog", "2", "infra-a") }}, []string{"Turn", "StartFirst on infra-a"}},
		"that budget would let another workload's pod go": {[]change{single, neighbour("1"),
			budget("{spec: {minAvailable: 2, selector: {}}, status: {expectedPods: 2, currentHealthy: 2, desiredHealthy: 2}}")}, []string{"Budget", "Budget"}},
		"so would a budget that an unready pod has used up": {[]change{single, neighbour("1"),
			budget("{spec: {maxUnavailable: 1, selector: {}}, status: {expectedPods: 3, currentHealthy: 2, desiredHealthy: 2}}")}, []string{"Turn", "Turn"}},
		"a shared budget allows a disruption": {[]change{single, neighbour("1"),
			budget("{spec: {maxUnavailable: 1, selector: {}}, status: {expectedPods: 2, currentHealthy: 2, desiredHealthy: 1, disruptionsAllowed: 1}}")}, []string{"StartFirst on infra-a", "StartFirst on infra-a"}},
		"there is room for both": {[]change{single, keptByBudget, neighbour("3")}, []string{"StartFirst on infra-a", "StartFirst on infra-a"}},
		"it would preempt":       {[]change{deployment("priority: 10"), full}, []string{"WouldPreempt"}},
		"only a placeholder":     {[]change{single, func(s *story) { s.AddPlaceholder("ops/spare", "4", "infra-a", -10) }}, []string{"StartFirst on infra-a"}},
		"the third would preempt, after the first two": {
			[]change{singles, func(s *story) { s.AddPod("ops/hog", "2", "infra-a") }}, []string{"StartFirst on infra-a", "StartFirst on infra-a", "WouldPreempt"},
		},
		"both could end in one zone": {[]change{zoneB, deployment(zoneSpread, "infra-b")}, []string{"WouldMisplace"}},
		"also in room that is planned for another pod": {[]change{zoneB, func(s *story) {
			s.AddDeployment("ops/other", "3", []string{"infra-old"}, "nodeSelector: {topology.kubernetes.io/zone: b}")
		}, deployment(zoneSpread, "infra-b")}, []string{"StartFirst on infra-b", "WouldMisplace"}},
		"also on an autoscaler's node":            {[]change{zoneB, deployment(zoneSpread, "infra-b"), full, func(s *story) { s.AddPod("ops/hog2", "3", "infra-b") }}, []string{"WouldMisplace"}},
		"spread that the old pod does not loosen": {[]change{zoneB, deployment(zoneSpread)}, []string{"StartFirst on infra-b"}},
		"it keeps its only zone to itself":        {[]change{deployment(rule("podAntiAffinity", v1.LabelTopologyZone))}, []string{"NeedsItsRoom"}},
		"also from an autoscaler's node":          {[]change{deployment(rule("podAntiAffinity", v1.LabelTopologyZone)), full}, []string{"NeedsItsRoom"}},
		"there is another zone":                   {[]change{zoneB, deployment(rule("podAntiAffinity", v1.LabelTopologyZone))}, []string{"StartFirst on infra-b"}},
		"it keeps only its node to itself":        {[]change{deployment(rule("podAntiAffinity", v1.LabelHostname)), full}, []string{nowhere}},
		"it draws its successor to its node":      {[]change{deployment(rule("podAffinity", v1.LabelHostname))}, []string{"NeedsItsRoom"}},

		"maxSurge allows one": {[]change{deployment("", "infra-old")}, []string{"StartFirst on infra-a", "Turn"}},
		"maxSurge allows two": {[]change{deployment("", "infra-old"), func(s *story) {
			s.deployment.Spec.Strategy.RollingUpdate.MaxSurge = new(intstr.FromInt32(2))
		}}, []string{"StartFirst on infra-a", "StartFirst on infra-a"}},
		"quota for one more pod":        {[]change{singles, func(s *story) { s.AddQuota("ops", 4, 3) }}, []string{"StartFirst on infra-a", "Turn", "Turn"}},
		"whose status has yet to count": {[]change{singles, func(s *story) { s.AddQuota("ops", 4, 0) }}, []string{"StartFirst on infra-a", "Turn", "Turn"}},
		"a terminating pod has that quota": {[]change{single, func(s *story) {
			s.AddPod("ops/gone", "0", "infra-a").DeletionTimestamp = new(metav1.NewTime(s.Now))
			s.AddQuota("ops", 2, 2)
		}}, []string{"Turn"}},
	} {
		t.Run(name, func(t *testing.T) {
			// The second verdict must allow for the moves that the first has started.
			s := newStory(t, append(test.changes, allRequested, judged, judged)...)
			var got []string
			for _, m := range s.Moves {
				verdict := string(m.Status.PassCause) + string(m.Status.WaitingFor)
				if m.Spec.Method == podmove.StartFirst {
					verdict = "StartFirst on " + m.Spec.PlannedNode
				}
				got = append(got, verdict)
			}
			if diff := cmp.Diff(test.want, got); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func TestAMoveKeepsItsQuotaWhileTheCacheLacksItsDetachedPod(t *testing.T) {
	firstHasStarted := func(s *story) { s.Moves[0].Status.StartTime = new(metav1.NewTime(s.Now)) }
	s := newStory(t, singles, func(s *story) { s.AddQuota("ops", 4, 3) }, allRequested, judged, firstHasStarted, judged)
	for _, m := range s.Moves[1:] {
		if m.Spec.Method != podmove.Wait {
			t.Errorf("%s starts first, though the quota has room for one successor", m.Spec.Pod.Name)
		}
	}
}
