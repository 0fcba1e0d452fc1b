// Package drain says what becomes of one eviction: the eviction passes, the pod's successor starts first, or the pod waits.
// It does no I/O and returns data. In every doubt the eviction passes, as it would without Bulkhead.
//
// The work has three parts:
//
//   - AnswerTo makes the cheap checks, on any replica of the webhook. It records a request as a PodMove whose method is Wait.
//   - The Judge simulates, on the leader. It changes the method to StartFirst, or notes why the pod cannot start first.
//   - Methods take the PodMove through its steps.
package drain

import (
	"github.com/bulkhead-scheduler/bulkhead/internal/apis/podmove"
	"github.com/bulkhead-scheduler/bulkhead/internal/move/step"
)

// Methods are those of the moves that an evictor has requested.
var Methods = map[podmove.Method]step.Method{podmove.Wait: wait{}, podmove.StartFirst: startFirst{}}

// The causes for which an eviction is not held, or no longer. They are values of a metric's label.
const (
	PassDryRun       podmove.PassCause = "DryRun"       // The eviction is a dry run.
	PassPrecondition podmove.PassCause = "Precondition" // The eviction names a resourceVersion, or another pod's UID.
	PassNotAsked     podmove.PassCause = "NotAsked"     // The policy gives the pod no hold, or the pod is a static pod or Bulkhead's own.
	PassPaused       podmove.PassCause = "Paused"       // Moves are paused.
	PassNotReady     podmove.PassCause = "NotReady"     // The pod is not Ready, is terminating, or has gone.
	PassNoDrain      podmove.PassCause = "NoDrain"      // The pod's node is not being emptied.
	PassNoTime       podmove.PassCause = "NoTime"       // A spot node's notice leaves no time for a hold.
	PassHoldEnded    podmove.PassCause = "HoldEnded"    // The pod has had its hold.
	PassNoLeader     podmove.PassCause = "NoLeader"     // No controller has decided within 15 s.
	PassError        podmove.PassCause = "Error"        // The webhook could not decide, or could not create the PodMove.
)

// The causes for which a pod does not start first. The pod may still wait before its eviction passes.
const (
	PassCannotStartFirst podmove.PassCause = "CannotStartFirst" // The successor cannot run beside the pod.
	PassRollingOut       podmove.PassCause = "RollingOut"       // A rollout is replacing the pod, or its workload is being deleted.
	PassBudget           podmove.PassCause = "Budget"           // The pod's PodDisruptionBudgets refuse the eviction anyway, or a successor would let another workload's pod go.
	PassTied             podmove.PassCause = "Tied"             // The pod can run on no other node.
	PassNotSimulated     podmove.PassCause = "NotSimulated"     // The simulation does not know the pod's scheduler, devices or gang.
	PassWouldPreempt     podmove.PassCause = "WouldPreempt"     // The successor would preempt a pod.
	PassWouldReturn      podmove.PassCause = "WouldReturn"      // The successor could land on a node that is being emptied.
	PassWouldMisplace    podmove.PassCause = "WouldMisplace"    // Beside the pod, the successor could land where its own rules would otherwise forbid.
	PassNeedsItsRoom     podmove.PassCause = "NeedsItsRoom"     // The successor could run only once the pod has gone.
)

// PassCauses are all of them.
var PassCauses = []podmove.PassCause{
	PassDryRun, PassPrecondition, PassNotAsked, PassPaused, PassNotReady, PassNoDrain, PassNoTime, PassHoldEnded, PassNoLeader, PassError,
	PassCannotStartFirst, PassRollingOut, PassBudget, PassTied, PassNotSimulated, PassWouldPreempt, PassWouldReturn, PassWouldMisplace, PassNeedsItsRoom,
}
