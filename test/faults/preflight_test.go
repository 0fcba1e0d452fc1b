//go:build faults

package faults

import (
	"bytes"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/bulkhead-scheduler/bulkhead/internal/cluster/read"
	"github.com/bulkhead-scheduler/bulkhead/internal/drain/draintest"
	"github.com/bulkhead-scheduler/bulkhead/internal/kubectl"
	"github.com/bulkhead-scheduler/bulkhead/internal/lab/embedded"
	"github.com/bulkhead-scheduler/bulkhead/internal/lab/labtest"
	"github.com/bulkhead-scheduler/bulkhead/internal/lab/poll"
	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
)

var preflightSeeds = flag.Uint64("preflight-seeds", 60, "how many clusters TestPreflightMissesNothing draws")

// gravest are the outcomes that preflight must never miss.
var gravest = []string{"Blocks", "Stranded", "Down", "LosesMajority"}

// side is one of the two copies of each drawn cluster. The labels are its namespace's.
type side struct{ name, labels string }

var sides = []side{{"stock", v1alpha1.DrainsLabel + "=" + v1alpha1.DrainsOff}, {"drains", ""}}

// withinQuota follows a side's name in the scores that leave out the namespaces which are over their quota. One pod too
// many there strands one replacement, and a race decides which. So preflight has to name every workload that loses a pod.
const withinQuota = ", within quota"

// Each seed draws a cluster and a maintenance. Preflight predicts the outcomes, and then the maintenance is done.
// To repeat one seed, use -run PreflightMissesNothing/^SEED$.
func TestPreflightMissesNothing(t *testing.T) {
	lab := labtest.Start(t, embedded.Options{Without: embedded.Metrics})
	lab.SetPolicy(fmt.Sprintf("drains: {hold: %v}", maintenanceHold))
	scores := &scoreboard{runs: map[string]int{}, scores: map[scoreKey]score{}}
	forEachSeed(t, lab, *preflightSeeds, 15, func(t *testing.T, lab *labtest.Cluster, seed uint64) {
		var both sync.WaitGroup
		for _, side := range sides {
			both.Go(func() {
				t.Run(side.name, func(t *testing.T) { checkPreflight(t, lab.For(t), seed, side, scores) })
			})
		}
		both.Wait()
	})

	t.Logf("outcomes of workloads:\n%s", scores)
	if scores.runs["stock"] < 40 {
		return // a few seeds need not show everything
	}
	for _, side := range sides {
		for _, kind := range gravest {
			if scores.scores[scoreKey{side.name, kind}].happened == 0 {
				t.Errorf("the draws are too poor: %s never happened on %s", kind, side.name)
			}
		}
	}
	if stock, drains := scores.scores[scoreKey{"stock", "Down"}], scores.scores[scoreKey{"drains", "Down"}]; drains.happened >= stock.happened {
		t.Error("the holds have kept no workload up")
	}
}

// checkPreflight starts again after a miss only if the lab was too slow for what preflight supposes: that pods start within the hold.
func checkPreflight(t *testing.T, lab *labtest.Cluster, seed uint64, side side, scores *scoreboard) {
	const attempts = 3
	for attempt := 1; ; attempt++ {
		plan := draintest.DrawMaintenance(t, seed, fmt.Sprintf("%s%d-%d", side.name, seed, attempt))
		r := &maintenanceRun{drawnRun: &drawnRun{lab, t, plan.Case}, plan: plan}
		r.create(side.labels, startedByTest)
		r.checkBudgets()
		predicted, findings := r.preflight()
		happened := r.run()
		r.checkBudgets()
		r.clear()

		missed, falseAlarms := happened.Difference(predicted), predicted.Difference(happened)
		if len(missed)+len(falseAlarms) > 0 {
			t.Logf("false alarms: %v\n%s\npreflight:\n  %s\nthe lab:\n%s", falseAlarms.UnsortedList(), plan, strings.Join(findings, "\n  "), strings.Join(r.story, "\n"))
		}
		if len(missed) > 0 && r.wasStarved && attempt < attempts {
			t.Logf("the holds ended while the drain was still under way, so %v proves nothing", missed.UnsortedList())
			continue
		}
		if len(missed) > 0 {
			t.Errorf("preflight has missed %v", missed.UnsortedList())
		}
		scores.add(side.name, predicted, happened)
		if !plan.IsOverQuota {
			scores.add(side.name+withinQuota, predicted, happened)
		}
		return
	}
}

// preflight runs the plugin, and returns its gravest outcomes for the drawn workloads, and their messages.
func (r *maintenanceRun) preflight() (predicted sets.Set[outcome], findings []string) {
	var stdout, stderr bytes.Buffer
	args := append([]string{"kubectl-bulkhead", "--kubeconfig", r.Kubeconfig, "preflight", "-o", "json"}, r.plan.Args()...)
	code := kubectl.Run(r.t.Context(), args, genericiooptions.IOStreams{Out: &stdout, ErrOut: &stderr})
	var result struct {
		Findings []struct {
			Workload                struct{ Namespace, Name string }
			Outcome, Cause, Message string
		}
	}
	if err := json.Unmarshal(stdout.Bytes(), &result); err != nil {
		r.t.Fatalf("%v exits with %d: %s\n%v", args, code, &stderr, err)
	}
	predicted = sets.New[outcome]()
	for _, f := range result.Findings {
		if !slices.Contains(gravest, f.Outcome) {
			continue
		}
		if f.Workload.Namespace != r.drawn.Namespace {
			r.t.Errorf("%s/%s cannot run on these nodes, yet preflight says %s: %s", f.Workload.Namespace, f.Workload.Name, f.Outcome, f.Message)
			continue
		}
		predicted.Insert(outcome{f.Workload.Name, f.Outcome})
		findings = append(findings, fmt.Sprintf("%s: %s (%s): %s", f.Workload.Name, f.Outcome, f.Cause, f.Message))
	}
	if want := min(len(predicted), 1); code != want {
		r.t.Errorf("%v exits with %d, want %d: %s", args, code, want, &stderr)
	}
	return predicted, findings
}

// checkBudgets waits until the disruption controller has written the statuses that preflight computes.
func (r *maintenanceRun) checkBudgets() {
	if len(r.drawn.Budgets) == 0 {
		return
	}
	// A pod's change wakes only one of the pod's budgets, and the others keep a stale status.
	for _, budget := range r.drawn.Budgets {
		patch := labelPatch("woken", fmt.Sprint(time.Now().UnixNano()))
		r.Must(errOf(r.Client.PolicyV1().PodDisruptionBudgets(budget.Namespace).Patch(r.t.Context(), budget.Name, types.MergePatchType, patch, metav1.PatchOptions{})))
	}
	client, err := read.NewClient(r.Config)
	r.Must(err)
	counts := func(status policyv1.PodDisruptionBudgetStatus) [4]int32 {
		return [4]int32{status.ExpectedPods, status.DesiredHealthy, status.CurrentHealthy, status.DisruptionsAllowed}
	}
	r.Eventually(func(ctx context.Context) error {
		s, err := read.Load(ctx, client, read.Options{Simulate: true})
		if err != nil {
			return err
		}
		selected := s.PodsOfBudgets()
		for _, budget := range s.BudgetsIn(r.drawn.Namespace) {
			stored, err := r.Client.PolicyV1().PodDisruptionBudgets(budget.Namespace).Get(ctx, budget.Name, metav1.GetOptions{})
			if err != nil {
				return err
			}
			written, computed := counts(stored.Status), counts(s.BudgetStatus(budget, selected[budget]))
			if stored.Status.ObservedGeneration == 0 || written != computed {
				return fmt.Errorf("the budget %s has %v pods expected, desired, healthy and allowed to go, but preflight computes %v\n%s", budget.Name, written, computed, r.plan)
			}
		}
		return poll.Unless(len(s.BudgetsIn(r.drawn.Namespace)) == len(r.drawn.Budgets))
	})
}

type scoreKey struct{ side, kind string }

// score counts workloads.
type score struct{ happened, predicted, missed, falseAlarms int }

type scoreboard struct {
	mu     sync.Mutex
	runs   map[string]int
	scores map[scoreKey]score
}

func (b *scoreboard) add(side string, predicted, happened sets.Set[outcome]) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.runs[side]++
	for o := range predicted.Union(happened) {
		for _, key := range []scoreKey{{side, o.kind}, {side, "all"}} {
			s := b.scores[key]
			switch {
			case !predicted.Has(o):
				s.happened++
				s.missed++
			case !happened.Has(o):
				s.predicted++
				s.falseAlarms++
			default:
				s.happened++
				s.predicted++
			}
			b.scores[key] = s
		}
	}
}

func (b *scoreboard) String() string {
	var text strings.Builder
	for _, side := range slices.Sorted(maps.Keys(b.runs)) {
		fmt.Fprintf(&text, "%s (%d seeds)\n", side, b.runs[side])
		for _, kind := range slices.Concat(gravest, []string{"all"}) {
			s := b.scores[scoreKey{side, kind}]
			fmt.Fprintf(&text, "  %-13s %3d happened, %d missed; %3d predicted, %2d false alarms (%.1f%%)\n",
				kind, s.happened, s.missed, s.predicted, s.falseAlarms, 100*float64(s.falseAlarms)/float64(max(s.predicted, 1)))
		}
	}
	return text.String()
}
