package controller

import (
	"context"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/explain"
	"github.com/bulkhead-scheduler/bulkhead/internal/plan"
	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
)

const (
	// A workload's back-off doubles with each failure. A move that was overtaken is no failure.
	firstBackoff     = 5 * time.Minute
	maxDoublings     = 6
	overtakenBackoff = time.Minute
)

// begin takes the hash label off the pod, so that its ReplicaSet lets it go and makes another. It goes on serving.
// To change replicas instead would fight the HPA and GitOps.
func (m *mover) begin(ctx context.Context, s *cluster.Snapshot, step plan.Step) error {
	pod := step.Moves[0].Pod
	if step.Method == plan.ByEviction {
		return m.beginEviction(ctx, s, step)
	}
	// With this owner it is deleted with its Deployment, whatever becomes of the controller.
	d := s.Deployment(pod)
	owners := append(slices.Clone(pod.OwnerReferences), metav1.OwnerReference{APIVersion: appsv1.SchemeGroupVersion.String(), Kind: cluster.KindDeployment, Name: d.Name, UID: d.UID})
	err := m.patch(ctx, pod, edit{
		Labels:          map[string]*string{hashLabel: nil, v1alpha1.MovingLabel: new(string(step.Reason))},
		Annotations:     map[string]*string{moveAnnotation: asJSON(newMove(s, step))},
		OwnerReferences: &owners,
	})
	if err == nil {
		m.event(s, pod, v1.EventTypeNormal, "Moving", string(step.Reason), explain.Begun(step))
	}
	return m.rest(s, pod, err)
}

// advance takes the move's next step, and reports whether its successor's room is known.
func (m *mover) advance(ctx context.Context, s *cluster.Snapshot, pod *v1.Pod) (bool, error) {
	state := moveOf(pod)
	if d := s.Deployment(pod); state == nil && d != nil && pod.Labels[hashLabel] == "" {
		state = &move{Deployment: d.Name} // its state has been lost, and with it the way back
	} else if state == nil {
		return true, m.rest(s, pod, m.patch(ctx, pod, unmark()))
	}
	next := state.decide(s, pod)
	if next.until.After(s.Now) {
		m.passAt(next.until.Add(time.Millisecond))
	}
	switch next.action {
	case evict:
		err := m.evict(ctx, pod)
		if err == nil || ignoreOutdated(err) == nil {
			return true, err
		}
		if next.until.IsZero() || s.Now.Before(next.until) {
			if m.passAt(s.Now.Add(retryDelay)); apierrors.IsTooManyRequests(err) {
				err = nil // its budget has yet to count the successor
			}
			return true, err
		}
		next.why = notEvicted
		return true, m.undo(ctx, s, pod, state, next)
	case undo:
		return false, m.undo(ctx, s, pod, state, next)
	case release:
		return true, m.release(ctx, s, pod, state)
	case awaitNode, wait:
	}
	return next.action == wait, nil
}

// undo gives the pod its label back. Its ReplicaSet then has one too many, and the costs make that the successor.
func (m *mover) undo(ctx context.Context, s *cluster.Snapshot, pod *v1.Pod, state *move, next decision) error {
	// An overtaken move leaves the choice to the ReplicaSet, which removes a pod that is not Ready before any other.
	for _, successor := range next.successors {
		if cost, isOurs := plan.OwnCost(successor); isOurs && cost != plan.DiscardCost && next.why != overtaken {
			if err := m.rest(s, successor, m.patch(ctx, successor, edit{Annotations: costEdit(plan.DiscardCost)})); err != nil {
				return err
			}
		}
	}
	state.Undo = next.why
	err := m.patch(ctx, pod, edit{Labels: map[string]*string{hashLabel: &state.Hash}, Annotations: map[string]*string{moveAnnotation: asJSON(state)}})
	if err == nil {
		m.metrics.moves.WithLabelValues(state.Group, string(state.Reason), string(next.why.outcome())).Inc()
		m.event(s, pod, v1.EventTypeWarning, "MoveUndone", string(state.Reason), fmt.Sprintf("Pod %s stays on %s: %s", pod.Name, pod.Spec.NodeName, next.why))
	}
	return err
}

func unmark() edit {
	return edit{Labels: map[string]*string{v1alpha1.MovingLabel: nil}, Annotations: map[string]*string{moveAnnotation: nil}}
}

// release takes the move's marks off a pod that its ReplicaSet has taken back.
func (m *mover) release(ctx context.Context, s *cluster.Snapshot, pod *v1.Pod, state *move) error {
	e := unmark()
	e.OwnerReferences = new(slices.DeleteFunc(slices.Clone(pod.OwnerReferences), func(owner metav1.OwnerReference) bool {
		return owner.Kind == cluster.KindDeployment && owner.Name == state.Deployment
	}))
	if owner := s.Controller(pod); owner != nil && state.Undo != stopped {
		e.Annotations[plan.BackoffAnnotation] = asJSON(backOff(s.Now, state.Undo, activePods(s, owner)))
	}
	return m.patch(ctx, pod, e)
}

func backOff(now time.Time, why setback, pods []*v1.Pod) plan.Backoff {
	failures, now := max(plan.BackoffOf(pods...).Failures, 0), now.UTC().Truncate(time.Second)
	if why == overtaken {
		return plan.Backoff{Until: now.Add(overtakenBackoff), Failures: failures}
	}
	return plan.Backoff{Until: now.Add(firstBackoff << min(failures, maxDoublings)), Failures: failures + 1}
}

// noteEnded counts the moves whose old pod has gone, whether by its own eviction or by a drain's.
func (m *mover) noteEnded(s *cluster.Snapshot, moving []*v1.Pod) {
	before := m.underWay
	m.underWay = map[types.UID]*v1.Pod{}
	for _, pod := range moving {
		if state := moveOf(pod); state != nil && state.Undo == "" {
			m.underWay[pod.UID] = pod
		}
		delete(before, pod.UID)
	}
	for _, pod := range before {
		state := moveOf(pod)
		if state.decide(s, pod).action != evict || s.Deployment(pod) == nil {
			m.metrics.moves.WithLabelValues(state.Group, string(state.Reason), string(interrupted)).Inc()
			continue
		}
		m.metrics.moves.WithLabelValues(state.Group, string(state.Reason), string(completed)).Inc()
		m.event(s, pod, v1.EventTypeNormal, "Moved", string(state.Reason), fmt.Sprintf("Pod %s has left %s, and its successor is Ready", pod.Name, pod.Spec.NodeName))
	}
}
