package controller

import (
	"context"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/klog/v2"

	"github.com/bulkhead-scheduler/bulkhead/internal/apis/podmove"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster/workload"
	"github.com/bulkhead-scheduler/bulkhead/internal/move/rules"
	"github.com/bulkhead-scheduler/bulkhead/internal/terminal/bounded"
)

// The reasons of Events.
const (
	eventMoving  = "Moving"      // A move has started.
	eventMoved   = "Moved"       // A move has succeeded.
	eventUndone  = "MoveUndone"  // A move was given up, and the pod has stayed.
	eventFailed  = "MoveFailed"  // The pod has gone, and no better successor became Ready.
	eventRefused = "MoveRefused" // A pod should move and needs a person, or the API server has refused one of the controller's writes.

	eventReplaced     = "Replaced"     // A Pending pod was evicted, because its successor would differ and fit.
	eventFellBack     = "FellBack"     // A Pending pod was replaced, because its share had no room.
	eventShareRefused = "ShareRefused" // The API server refused the patch that gives a pod its share.
)

// The actions of Events that are about no move's reason.
const (
	// actionWrite is for a write that the API server refused.
	actionWrite = "Write"
	actionEvict = "Evict"
)

// maxNote is within the API server's limit on an Event's note, in bytes.
const maxNote = 1000

func moveLogger(ctx context.Context, m *podmove.PodMove) klog.Logger {
	return klog.FromContext(ctx).WithValues("podMove", klog.KObj(m), "workload", m.Spec.Workload, "pod", m.Spec.Pod.Name, "reason", m.Spec.Reason)
}

// reportStatus logs a change to a move's status. If the move has ended, it also counts the move and records an Event.
func (c *controller) reportStatus(ctx context.Context, before, m *podmove.PodMove) {
	status, reason := &m.Status, string(m.Spec.Reason)
	if m.IsRunning() {
		if before.Status.WaitingFor != status.WaitingFor || before.Status.Cause != status.Cause {
			moveLogger(ctx, m).Info("A move is waiting", "for", status.WaitingFor, "message", status.Message)
		}
		return
	}
	moveLogger(ctx, m).Info("A move has ended", "phase", status.Phase, "cause", status.Cause, "message", status.Message)
	if status.Cause == podmove.HoldExpired {
		c.metrics.timedOut.WithLabelValues(m.Spec.Group).Inc()
	}
	if status.StartTime == nil {
		if rules.IsRefusal(status.Cause) {
			c.recordForMove(m, v1.EventTypeWarning, eventRefused, actionWrite, status.Message)
		}
		return
	}
	result := interrupted
	switch {
	case status.Phase == podmove.Succeeded:
		result = completed
		c.recordForMove(m, v1.EventTypeNormal, eventMoved, reason, status.Message)
	case status.Phase == podmove.Undone:
		c.recordForMove(m, v1.EventTypeWarning, eventUndone, reason, status.Message)
	case rules.IsFailure(status.Cause):
		c.recordForMove(m, v1.EventTypeWarning, eventFailed, reason, status.Message)
	}
	if rules.IsFailure(status.Cause) {
		result = failed
	}
	if m.Spec.Group != "" {
		c.metrics.moves.WithLabelValues(m.Spec.Group, reason, string(result)).Inc()
	}
}

func (c *controller) recordForMove(m *podmove.PodMove, eventType, reason, action, note string) {
	owner := &metav1.OwnerReference{APIVersion: m.Spec.Owner.APIVersion, Kind: m.Spec.Owner.Kind, Name: m.Spec.Owner.Name, UID: m.Spec.Owner.UID}
	c.record(owner, &metav1.ObjectMeta{Namespace: m.Namespace, Name: m.Spec.Pod.Name, UID: m.Spec.Pod.UID}, eventType, reason, action, note)
}

func (c *controller) recordForPod(s *cluster.View, pod *v1.Pod, eventType, reason, action, note string) {
	c.record(workload.OwnerOf(s, pod).Reference, pod, eventType, reason, action, note)
}

// record puts an Event on a pod's owner, or on the pod if the owner is nil. Events that have the same pod, reason and
// action are counted as one.
func (c *controller) record(owner *metav1.OwnerReference, pod metav1.Object, eventType, reason, action, note string) {
	related := &v1.ObjectReference{APIVersion: "v1", Kind: cluster.KindPod, Namespace: pod.GetNamespace(), Name: pod.GetName(), UID: pod.GetUID()}
	regarding := related
	if owner != nil {
		regarding = &v1.ObjectReference{APIVersion: owner.APIVersion, Kind: owner.Kind, Namespace: pod.GetNamespace(), Name: owner.Name, UID: owner.UID}
	}
	c.recorder.Eventf(regarding, related, eventType, reason, action, "%s", bounded.Clip(note, maxNote))
}
