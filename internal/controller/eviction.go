package controller

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/explain"
	"github.com/bulkhead-scheduler/bulkhead/internal/plan"
	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
)

// evictionPatience is how long an evicted pod's successor may take to become Ready.
const evictionPatience = 10 * time.Minute

// eviction is a move whose old pod has gone first. It has nothing to undo, and so is only remembered: after a restart,
// its workload still waits for lack of Ready pods.
type eviction struct {
	step     plan.Step
	known    sets.Set[types.UID]
	deadline time.Time
}

func workloadPods(s *cluster.Snapshot, w cluster.Workload) []*v1.Pod {
	var pods []*v1.Pod
	for _, pod := range s.Pods {
		if pod.Namespace == w.Namespace && pod.DeletionTimestamp == nil && cluster.WorkloadOf(pod) == w {
			pods = append(pods, pod)
		}
	}
	return pods
}

func (m *mover) beginEviction(ctx context.Context, s *cluster.Snapshot, step plan.Step) error {
	pod := step.Moves[0].Pod
	if err := m.evict(ctx, pod); ignoreOutdated(err) != nil {
		// Its budget allowed it, so a webhook may go on refusing. The workload must not keep the others from their turn.
		m.restFor(s, pod, overtakenBackoff, err)
		return nil
	} else if err != nil {
		return err
	}
	e := &eviction{step: step, known: sets.New[types.UID](), deadline: s.Now.Add(evictionPatience)}
	for _, sibling := range workloadPods(s, step.Workload) {
		e.known.Insert(sibling.UID)
	}
	m.evictions = append(m.evictions, e)
	m.event(s, pod, v1.EventTypeNormal, "Moving", string(step.Reason), explain.Begun(step))
	return nil
}

// followEvictions ends those that have an outcome, and counts the rest. It reports whether all their successors have a node.
func (m *mover) followEvictions(ctx context.Context, s *cluster.Snapshot, survey *plan.Survey) (arePlaced bool, err error) {
	arePlaced = true
	m.evictions = slices.DeleteFunc(m.evictions, func(e *eviction) bool {
		old, others := e.step.Moves[0].Pod, workloadPods(s, e.step.Workload)
		var successor *v1.Pod
		if i := slices.IndexFunc(others, func(pod *v1.Pod) bool { return !e.known.Has(pod.UID) }); i >= 0 {
			successor, others = others[i], slices.Delete(slices.Clone(others), i, i+1)
		}
		var why setback
		switch isReady := successor != nil && podutil.IsPodReady(successor); {
		case isReady && plan.Improves(s, e.step.Reason, old, successor, others):
			m.metrics.moves.WithLabelValues(e.step.Group.Name, string(e.step.Reason), string(completed)).Inc()
			m.event(s, old, v1.EventTypeNormal, "Moved", string(e.step.Reason), fmt.Sprintf("Pod %s has left %s, and its successor is Ready", old.Name, old.Spec.NodeName))
			return true
		case isReady:
			why = noBetter
		case s.Now.After(e.deadline):
			why = notReady
		default:
			m.passAt(e.deadline.Add(time.Millisecond))
			// A successor that is unschedulable takes no room.
			arePlaced = arePlaced && successor != nil && (successor.Spec.NodeName != "" || cluster.LastVerdict(successor) != "")
			if i := slices.IndexFunc(survey.Groups, func(g v1alpha1.GroupStatus) bool { return string(g.Name) == e.step.Group.Name }); i >= 0 {
				survey.Groups[i].Moving++
			}
			return false
		}
		backoff := backOff(s.Now, why, append(others, old))
		m.resting[e.step.Workload] = backoff.Until
		m.metrics.moves.WithLabelValues(e.step.Group.Name, string(e.step.Reason), string(failed)).Inc()
		m.event(s, old, v1.EventTypeWarning, "MoveFailed", string(e.step.Reason), fmt.Sprintf("Pod %s was evicted, and %s", old.Name, why))
		if successor != nil {
			err = errors.Join(err, m.patch(ctx, successor, edit{Annotations: map[string]*string{plan.BackoffAnnotation: asJSON(backoff)}}))
		}
		return true
	})
	return arePlaced, err
}
