package move

import (
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/bulkhead-scheduler/bulkhead/internal/apis/podmove"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
	"github.com/bulkhead-scheduler/bulkhead/pkg/policy"
)

// BlockReason is why a pod is not moved.
type BlockReason string

// The reasons that also keep a user's own restart from moving a pod. All reasons are part of the JSON output.
const (
	NoController   BlockReason = "NoController"   // Nothing would recreate the pod.
	RunsToEnd      BlockReason = "Job"            // A Job's pod runs to its end.
	HasNodeName    BlockReason = "NodeName"       // The pod's template sets nodeName, so no scheduler is asked.
	ThirdScheduler BlockReason = "OtherScheduler" // The pod names a third scheduler.
	Paused         BlockReason = "Paused"         // The workload's rollouts are paused, so no restart moves the pod.
	NotAdmitted    BlockReason = "NotAdmitted"    // The namespace lacks the admission label, so nothing would keep the successor in its group.
	NoAdmission    BlockReason = "NoAdmission"    // Nothing stamps pods, so nothing would keep the successor in its group.
	Stranded       BlockReason = "Stranded"       // Once recreated, the pod would stay Pending, and no added node helps. plan then exits with 1.
)

// The reasons that block only the controller, until someone changes the workload, the policy or the nodes.
const (
	IsPinned      BlockReason = "Pinned"        // The pod is pinned.
	OptedOut      BlockReason = "OptedOut"      // An annotation, or a PodDisruptionBudget with maxUnavailable: 0, asks to leave the pod alone.
	HasLocalData  BlockReason = "LocalData"     // The pod has a volume that it may not lose.
	NeedsDowntime BlockReason = "NeedsDowntime" // The successor cannot start first, and downtime does not allow an eviction.
	NotCovered    BlockReason = "NotCovered"    // The pod would be evicted first, in an unlabelled namespace or for a split. That needs the annotation bulkhead.dev/downtime.
	OnDelete      BlockReason = "OnDelete"      // The pod's StatefulSet updates OnDelete, and lacks the annotation bulkhead.dev/downtime.
	Halted        BlockReason = "Halted"        // Only a person can finish the workload's rollout: it has timed out, or waits behind OnDelete or a partition.
	NoQuota       BlockReason = "Quota"         // A ResourceQuota has no room for the successor.
	NeedsBudget   BlockReason = "NeedsBudget"   // The pod of an operator or a StatefulSet would be evicted first, and no PodDisruptionBudget says how many may be down.
	OverBudget    BlockReason = "Budget"        // A PodDisruptionBudget would refuse the eviction.
	NotSimulated  BlockReason = "NotSimulated"  // The pod would be evicted first, and needs something that the simulation leaves out.
	SharedDisk    BlockReason = "SharedDisk"    // Another pod keeps one of the pod's ReadWriteOnce claims on the old node.
	SchedulerDown BlockReason = "SchedulerDown" // The pod would be evicted first, and the successor's scheduler is not running.
	BackedOff     BlockReason = "BackedOff"     // An earlier move failed, so the workload is backed off.
	Repeated      BlockReason = "Repeated"      // The workload's moves have not lasted, so it is backed off.
	NoRoom        BlockReason = "NoRoom"        // No better node has room for the successor.
	NoBetterPlace BlockReason = "NoBetterPlace" // The scheduler might put the successor on a node that is no better.
	WouldPreempt  BlockReason = "WouldPreempt"  // The successor could preempt a pod that is no placeholder.
	OtherPlatform BlockReason = "OtherPlatform" // The successor might get a node of another OS or architecture.
	NoShare       BlockReason = "NoShare"       // The successor would get no share of its split, since the webhook is off or unreachable.
	NeededByPod   BlockReason = "NeededByPod"   // Another pod's required affinity depends on the pod.
)

// The reasons that usually pass by themselves.
const (
	Unsettled     BlockReason = "Unsettled"     // The workload is rolling out, lacks Ready pods, or has a move under way.
	NotDue        BlockReason = "NotDue"        // The problem has not yet lasted for rebalance.after.
	OutsideWindow BlockReason = "OutsideWindow" // The move waits for a window.
	NoSlot        BlockReason = "NoSlot"        // The move waits for other moves to end, or moves are paused.
	NotTried      BlockReason = "NotTried"      // The move waits for its turn to be simulated, since one pass cannot try so many pods.
	AwaitsAgents  BlockReason = "AwaitsAgents"  // The successor could go to a new node whose agents are not Ready yet.
	RoomReserved  BlockReason = "RoomHeld"      // Another move needs the same room or quota.
)

// Block is one reason for which a pod is not moved.
type Block struct {
	Reason BlockReason
	// Detail names the object, field or verdict behind the reason, if there is one.
	Detail string
	// Until is when to look again, if time alone can lift the block.
	Until time.Time
	// IsTransient says that the block passes without anyone's help.
	IsTransient bool
	// Downtime or EmptyDirs, if set, is the value of that setting which lifts the block.
	Downtime  v1alpha1.Downtime
	EmptyDirs v1alpha1.EmptyDirs
}

// Problem is a reason to move some pod of a workload.
type Problem struct {
	Workload cluster.Ref
	Group    *policy.Group
	Reason   v1alpha1.MoveReason
	// HotPod is set for Load, which is a problem of one pod on one node.
	HotPod *v1.Pod
}

// Blocked is a problem that no move can fix at present.
type Blocked struct {
	Problem
	Pod *v1.Pod
	// Pods is how many of the workload's pods have the problem. It is 1 where moving any one of several would do.
	Pods int
	// Blocks has every reason that is known. It is never empty.
	Blocks []Block
}

// IsTransient reports whether the pod will move without anyone's help, as far as is known.
func (b *Blocked) IsTransient() bool {
	return !slices.ContainsFunc(b.Blocks, func(block Block) bool { return !block.IsTransient })
}

// Move is the decision to move one pod.
type Move struct {
	Problem
	Pod    *v1.Pod
	Method podmove.Method
	// To is where the simulation put the successor. The scheduler may choose another node that is as good.
	// It is nil for a move that asks for a node.
	To *v1.Node
}

// MovesOff is counted in an Outlook for the pods that a controller without the right to move them would move.
const MovesOff BlockReason = "MovesOff" // The chart's controller.moves is false.
