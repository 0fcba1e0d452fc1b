package bench

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
)

func mustLayout(t *testing.T, name string, o Options) *layout {
	t.Helper()
	workloads := Workloads()
	l, err := newLayout(workloads[slices.IndexFunc(workloads, func(w Workload) bool { return w.Name == name })], o)
	if err != nil {
		t.Fatal(err)
	}
	return l
}

func TestExistingPodsAreTenANodeAndKeepTheRules(t *testing.T) {
	for _, workload := range Workloads() {
		for _, o := range []Options{{Nodes: minNodes, Pods: 10}, {Nodes: 503, Pods: 333, DaemonSets: 2}} {
			t.Run(fmt.Sprint(workload.Name, o.Nodes), func(t *testing.T) {
				l := mustLayout(t, workload.Name, o)
				if len(l.measured) != o.Pods {
					t.Errorf("%d measured pods, want %d", len(l.measured), o.Pods)
				}
				perNode := map[string]int{}
				for _, pod := range l.existing {
					perNode[pod.Spec.NodeName]++
				}
				for _, node := range l.nodes {
					if got, want := perNode[node.Name], existingPodsPerNode+o.DaemonSets; got != want {
						t.Fatalf("%s has %d pods, want %d", node.Name, got, want)
					}
				}
				for _, group := range []string{infra, app} {
					pods := slices.DeleteFunc(slices.Clone(l.existing), func(pod *v1.Pod) bool { return pod.Namespace != group })
					if q := qualityOf(Workload{group: group, spread: "Required"}, l.nodes, nil, pods); q.Violations != 0 {
						t.Errorf("existing %s pods: %+v", group, q)
					}
				}
			})
		}
	}
}

func TestMeasuredSetsHaveTheirFullSize(t *testing.T) {
	l := mustLayout(t, "large-sets", Options{Nodes: 1700, Pods: 300})
	replicas := 0
	for _, pod := range slices.Concat(l.existing, l.measured) {
		if pod.OwnerReferences[0].Name == l.measured[0].OwnerReferences[0].Name {
			replicas++
		}
	}
	if replicas != 1000 {
		t.Errorf("the measured set has %d replicas, want 1000", replicas)
	}
}

func TestFullClusterIs95PercentFull(t *testing.T) {
	l := mustLayout(t, "full", Options{Nodes: 500, Pods: 100, DaemonSets: 3})
	var requested int64
	for _, pod := range l.existing {
		requested += milliCPU(pod)
	}
	if want := int64(500 * nodeMilliCPU * 95 / 100); requested != want {
		t.Errorf("%dm CPU requested, want %dm", requested, want)
	}
}

func TestSeedDecidesTheLayout(t *testing.T) {
	existing := func(seed uint64) []*v1.Pod {
		return mustLayout(t, "required", Options{Nodes: minNodes, Pods: 10, Seed: seed}).existing
	}
	if first, again := existing(1), existing(1); !equality.Semantic.DeepEqual(first, again) {
		t.Error("one seed gave two layouts")
	}
	if equality.Semantic.DeepEqual(existing(1), existing(2)) {
		t.Error("two seeds gave one layout")
	}
}

func TestOnlyOtherSchedulersGetRulesInThePod(t *testing.T) {
	rules := func(pod *v1.Pod) (found []string) {
		if affinity := pod.Spec.Affinity; affinity != nil {
			for name, present := range map[string]bool{
				"node affinity":           affinity.NodeAffinity != nil,
				"required anti-affinity":  len(affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution) > 0,
				"preferred anti-affinity": len(affinity.PodAntiAffinity.PreferredDuringSchedulingIgnoredDuringExecution) > 0,
			} {
				if present {
					found = append(found, name)
				}
			}
		}
		for _, constraint := range pod.Spec.TopologySpreadConstraints {
			found = append(found, string(constraint.WhenUnsatisfiable))
		}
		slices.Sort(found)
		return found
	}
	for workload, want := range map[string][]string{
		"required":  {"DoNotSchedule", "node affinity", "required anti-affinity"},
		"preferred": {"ScheduleAnyway", "node affinity", "preferred anti-affinity"},
		"plain":     nil,
	} {
		l := mustLayout(t, workload, Options{Nodes: minNodes, Pods: 10})
		if diff := cmp.Diff(want, rules(l.existing[0])); diff != "" {
			t.Errorf("%s, existing pod (-want +got):\n%s", workload, diff)
		}
		for _, scheduler := range Schedulers() {
			want := want
			if strings.HasPrefix(scheduler.Name, "bulkhead") {
				want = nil
			}
			if diff := cmp.Diff(want, rules(scheduler.prepare(l, l.measured)[0])); diff != "" {
				t.Errorf("%s, pod for %s (-want +got):\n%s", workload, scheduler.Name, diff)
			}
		}
	}
}
