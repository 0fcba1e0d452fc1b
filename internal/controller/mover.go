package controller

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/events"

	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/explain"
	"github.com/bulkhead-scheduler/bulkhead/internal/plan"
	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
)

// costsPerPass keeps the first annotation of a large cluster from holding up moves.
const costsPerPass = 100

// mover is the part of a pass that writes to pods.
type mover struct {
	client   kubernetes.Interface
	recorder events.EventRecorder
	metrics  *metrics
	passAt   func(time.Time)

	// outdated has, for each pod that it has written to, the version that the write replaced.
	outdated map[types.UID]string
	timer    plan.Timer
	// refused has why each present fault was last said not to be mended.
	refused map[faultKey]plan.Hindrance
	// resting has the workloads for which the API server has refused a write, and until when they are left alone.
	resting map[cluster.Workload]time.Time
	// underWay has the pods that were moving in the last pass, so that it can count those that others remove.
	underWay  map[types.UID]*v1.Pod
	evictions []*eviction
}

type faultKey struct {
	workload cluster.Workload
	reason   v1alpha1.MoveReason
}

func newMover(client kubernetes.Interface, recorder events.EventRecorder, metrics *metrics, passAt func(time.Time)) *mover {
	return &mover{client: client, recorder: recorder, metrics: metrics, passAt: passAt, outdated: map[types.UID]string{}, resting: map[cluster.Workload]time.Time{}}
}

// pass returns how long the planner has taken.
func (m *mover) pass(ctx context.Context, s *cluster.Snapshot, survey *plan.Survey) (time.Duration, error) {
	if m.isBehind(s) {
		return 0, nil // the write that it has yet to see brings the next pass
	}
	maps.DeleteFunc(m.resting, func(_ cluster.Workload, until time.Time) bool { return !s.Now.Before(until) })
	defer m.wakeAfterRests(s)
	m.noteEnded(s, survey.Moving)
	var errs []error
	slots := s.Policy.MaxMoves() - len(survey.Moving)
	for _, pod := range survey.Moving {
		isPlaced, err := m.advance(ctx, s, pod)
		if errs = append(errs, err); !isPlaced {
			slots = 0
		}
	}
	arePlaced, err := m.followEvictions(ctx, s, survey)
	if errs, slots = append(errs, err), slots-len(m.evictions); !arePlaced {
		slots = 0
	}

	began := time.Now()
	round, err := m.nextRound(ctx, s, slots)
	planning := time.Since(began)
	if err != nil {
		return planning, errors.Join(append(errs, err)...)
	}
	for _, step := range round.Steps {
		m.timer.Began(s.Now, step)
		errs = append(errs, m.begin(ctx, s, step))
	}
	m.reportRefusals(s, round.Refusals)
	errs = append(errs, m.writeCosts(ctx, s, survey.Costs))
	for i, err := range errs {
		// A change that does not matter brings no pass, yet fails a write.
		if apierrors.IsConflict(err) {
			m.passAt(s.Now.Add(minRest))
		}
		errs[i] = ignoreOutdated(err)
	}
	return planning, errors.Join(errs...)
}

// isBehind reports whether the snapshot lacks one of the mover's own writes. It would then count too few moves.
func (m *mover) isBehind(s *cluster.Snapshot) bool {
	if len(m.outdated) > 0 && slices.ContainsFunc(s.Pods, func(pod *v1.Pod) bool { return m.outdated[pod.UID] == pod.ResourceVersion }) {
		return true
	}
	clear(m.outdated)
	return false
}

func (m *mover) nextRound(ctx context.Context, s *cluster.Snapshot, slots int) (*plan.Round, error) {
	m.timer.BeginRound(s.Now)
	refused := m.refused
	m.refused = map[faultKey]plan.Hindrance{}
	if !s.Policy.Rebalances() {
		return &plan.Round{}, nil
	}
	return plan.NextRound(ctx, s, slots, func(fault plan.Fault) bool {
		key := faultKey{fault.Workload, fault.Reason}
		m.refused[key] = refused[key]
		isDue, again := m.timer.Due(s, fault)
		if !isDue && !again.IsZero() {
			m.passAt(again)
		}
		return isDue && m.resting[fault.Workload].IsZero() && !slices.ContainsFunc(m.evictions, func(e *eviction) bool { return e.step.Workload == fault.Workload })
	})
}

// reportRefusals says each once. One that passes by itself is not worth an Event.
func (m *mover) reportRefusals(s *cluster.Snapshot, refusals []plan.Refusal) {
	for _, r := range refusals {
		key := faultKey{r.Workload, r.Reason}
		if r.Hindrance != plan.BackedOff && r.Hindrance != plan.Unsettled && m.refused[key] != r.Hindrance {
			m.refused[key] = r.Hindrance
			m.event(s, r.Pod, v1.EventTypeWarning, "MoveRefused", string(r.Hindrance), explain.Refused(r))
		}
	}
}

// event is on the pod's workload. Events that have the same pod, reason and action are counted as one.
func (m *mover) event(s *cluster.Snapshot, pod *v1.Pod, kind, reason, action, note string) {
	w := cluster.WorkloadOf(pod)
	about := &v1.ObjectReference{APIVersion: "v1", Kind: w.Kind, Namespace: w.Namespace, Name: w.Name, UID: pod.UID}
	if object := s.Object(w); object != nil {
		about.APIVersion, about.UID = "apps/v1", object.GetUID()
	} else if owner := metav1.GetControllerOfNoCopy(pod); owner != nil {
		about.APIVersion, about.UID = owner.APIVersion, owner.UID
	}
	m.recorder.Eventf(about, &v1.ObjectReference{APIVersion: "v1", Kind: cluster.KindPod, Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID}, kind, reason, action, "%.1000s", note)
}

// rest leaves a workload alone for which the API server has refused a write, as an admission policy may.
func (m *mover) rest(s *cluster.Snapshot, pod *v1.Pod, err error) error {
	if !apierrors.IsForbidden(err) && !apierrors.IsInvalid(err) && !apierrors.IsBadRequest(err) {
		return err
	}
	m.restFor(s, pod, firstBackoff, err)
	return nil
}

func (m *mover) restFor(s *cluster.Snapshot, pod *v1.Pod, span time.Duration, refusal error) {
	m.resting[cluster.WorkloadOf(pod)] = s.Now.Add(span)
	m.event(s, pod, v1.EventTypeWarning, "MoveRefused", "Write", "The API server refuses a write to pod "+pod.Name+": "+refusal.Error())
}

// wakeAfterRests asks for a pass at the end of each. The queue keeps only the earliest wish, so every pass must ask again.
func (m *mover) wakeAfterRests(s *cluster.Snapshot) {
	for _, until := range m.resting {
		m.passAt(until)
	}
	for _, pod := range s.Pods {
		if until := plan.BackoffOf(pod).Until; until.After(s.Now) {
			m.passAt(until)
		}
	}
}

func (m *mover) writeCosts(ctx context.Context, s *cluster.Snapshot, costs []plan.Cost) error {
	writes := 0
	for _, cost := range costs {
		if _, isResting := m.resting[cluster.WorkloadOf(cost.Pod)]; isResting || m.outdated[cost.Pod.UID] != "" {
			continue
		}
		if writes++; writes > costsPerPass {
			m.passAt(s.Now)
			return nil
		}
		if err := m.rest(s, cost.Pod, m.patch(ctx, cost.Pod, edit{Annotations: costEdit(cost.Value)})); apierrors.IsConflict(err) {
			m.passAt(s.Now.Add(minRest))
		} else if ignoreOutdated(err) != nil {
			return err
		}
	}
	return nil
}
