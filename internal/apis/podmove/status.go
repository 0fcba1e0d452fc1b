package podmove

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Phase says whether a move has ended, and how.
//
// +kubebuilder:validation:Enum=Running;Succeeded;Undone;Failed
type Phase string

// The phases.
const (
	Running   Phase = "Running"   // The move is under way, or is being undone.
	Succeeded Phase = "Succeeded" // The pod has gone, and its successor is Ready. Under Wait, the pod went in its turn.
	Undone    Phase = "Undone"    // The move was given up, and the controller did not evict the pod.
	Failed    Phase = "Failed"    // The pod has gone, and no better successor became Ready.
)

// Need is what a running move needs next.
type Need string

// The values of Need.
const (
	ForScheduler  Need = "Scheduler"  // For the successor's scheduler to renew its lease.
	ForTurn       Need = "Turn"       // For the workload's other pods to be available, or other moves that use up its maxSurge or a quota.
	ForNeighbours Need = "Neighbours" // For the node's other held pods to go.
	ForDetach     Need = "Detach"     // For the patch that takes the pod from its ReplicaSet.
	ForCreation   Need = "Creation"   // For the workload to create the successor.
	ForNode       Need = "Node"       // For the successor to be scheduled.
	ForReadiness  Need = "Readiness"  // For the successor to be Ready for minReadySeconds.
	ForEviction   Need = "Eviction"   // For the API server to accept the pod's eviction. Under Wait, the evictor has to ask again.
	ForUndo       Need = "Undo"       // For the patch that returns the pod to its ReplicaSet.
)

// Cause is why a move was given up.
type Cause string

// The causes.
const (
	Stopped         Cause = "Stopped"         // Moves were paused, or the policy or the pod no longer asks for this move.
	WorkloadChanged Cause = "WorkloadChanged" // The workload was scaled, rolled out or deleted. Before an eviction, also if another replica is not available.
	TargetDraining  Cause = "TargetDraining"  // The successor's node was cordoned, is being removed, or has gone.
	PodRemoved      Cause = "PodRemoved"      // Someone else removed the pod before its successor was available.
	Interrupted     Cause = "Interrupted"     // The move was overtaken by another, had grown old, or had its pod taken away.
	CalledOff       Cause = "CalledOff"       // The pod's node is no longer being emptied.

	NotCreated    Cause = "NotCreated"    // The workload could not create the successor.
	Unschedulable Cause = "Unschedulable" // The successor found no node.
	NoBetter      Cause = "NoBetter"      // The successor got a node that is no better.
	NotReady      Cause = "NotReady"      // The successor did not become Ready in time.
	NotEvicted    Cause = "NotEvicted"    // The pod's eviction was refused, or not asked for again, until the time ran out.
	NoNodeAdded   Cause = "NoNodeAdded"   // The successor's share had no room, and no autoscaler added a node in time.
	HoldExpired   Cause = "HoldExpired"   // A held eviction's time ran out before the successor was available, or before the pod's turn.

	WriteRefused     Cause = "WriteRefused"     // The API server refused the first write to the pod.
	SuccessorRefused Cause = "SuccessorRefused" // The API server refused the successor in a dry run.
	SchedulerDown    Cause = "SchedulerDown"    // The successor's scheduler did not renew its lease.
)

// PassCause is why an eviction is not held, or why its pod does not start first. Package drain has the values.
type PassCause string

// Status is how far a move has come.
type Status struct {
	// phase is Running until the move ends as Succeeded, Undone or Failed.
	// +optional
	Phase Phase `json:"phase,omitempty"`
	// message says what the move waits for, or why it ended.
	// +optional
	Message string `json:"message,omitempty"`
	// waitingFor is what a running move needs next.
	// +optional
	WaitingFor Need `json:"waitingFor,omitempty"`
	// cause is why the move was given up. A Running move that has a cause is being undone.
	// +optional
	Cause Cause `json:"cause,omitempty"`
	// passCause is why the successor of a pod whose eviction is held does not start first.
	// +optional
	PassCause PassCause `json:"passCause,omitempty"`
	// drainEnded says that the pod's node was back in use after the hold had ended. The next drain gets a new hold.
	// +optional
	DrainEnded bool `json:"drainEnded,omitempty"`
	// refusal is the API server's answer to the last write that it refused.
	// +optional
	Refusal string `json:"refusal,omitempty"`
	// to is the successor's node, or the planned node until the successor has one.
	// +optional
	To string `json:"to,omitempty"`
	// successor is the pod that takes the place of the pod that moves.
	// +optional
	Successor *Reference `json:"successor,omitempty"`
	// startTime is when the pod left its ReplicaSet, or was evicted. A move without it has changed nothing.
	// +optional
	StartTime *metav1.Time `json:"startTime,omitempty"`
	// endTime is when the move ended.
	// +optional
	EndTime *metav1.Time `json:"endTime,omitempty"`
	// backoffUntil is when the workload may be moved again. It is set only if no pod could be annotated with that time.
	// +optional
	BackoffUntil *metav1.Time `json:"backoffUntil,omitempty"`
}

// IsRunning reports whether the move has yet to end.
func (m *PodMove) IsRunning() bool {
	return m.Status.Phase == Running || m.Status.Phase == ""
}

// AwaitsEndOfDrain reports whether the move is a held eviction that has ended with its pod still there, in a drain that may go on.
func (m *PodMove) AwaitsEndOfDrain() bool {
	return m.Spec.Reason == Eviction && m.Status.Phase == Undone && !m.Status.DrainEnded
}
