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
	NoController   BlockReason = "NoController"
	RunsToEnd      BlockReason = "Job"
	HasNodeName    BlockReason = "NodeName"
	ThirdScheduler BlockReason = "OtherScheduler"
	Paused         BlockReason = "Paused"
	// NotAdmitted pods would be recreated with neither a stamp nor Bulkhead as their scheduler.
	NotAdmitted BlockReason = "NotAdmitted"
	// NoAdmission is NotAdmitted for every namespace, since nothing stamps pods.
	NoAdmission BlockReason = "NoAdmission"
	// Stranded pods would be recreated, and stay Pending.
	Stranded BlockReason = "Stranded"
)

// The reasons that block only the controller, until someone changes the workload, the policy or the nodes.
const (
	IsPinned      BlockReason = "Pinned"
	OptedOut      BlockReason = "OptedOut"
	HasLocalData  BlockReason = "LocalData"
	NeedsDowntime BlockReason = "NeedsDowntime"
	// NotCovered is an eviction that the group's downtime does not allow, whatever its value. An annotation does.
	NotCovered BlockReason = "NotCovered"
	// OnDelete is a member of a StatefulSet whose author wants to restart the members by hand.
	OnDelete BlockReason = "OnDelete"
	// Halted is a workload whose rollout will not end without a person.
	Halted BlockReason = "Halted"
	// NoQuota is a successor that a ResourceQuota would refuse.
	NoQuota BlockReason = "Quota"
	// NeedsBudget is a pod of an operator or a StatefulSet. Only a PodDisruptionBudget can say how many of those may be down.
	NeedsBudget BlockReason = "NeedsBudget"
	OverBudget  BlockReason = "Budget"
	// NotSimulated is a pod that would be evicted first, and needs something that the simulation leaves out.
	NotSimulated BlockReason = "NotSimulated"
	// SharedDisk is a pod that would be evicted first, and whose ReadWriteOnce claim another pod keeps on the old node.
	SharedDisk    BlockReason = "SharedDisk"
	SchedulerDown BlockReason = "SchedulerDown"
	BackedOff     BlockReason = "BackedOff"
	// Repeated is a workload whose moves do not last.
	Repeated      BlockReason = "Repeated"
	NoRoom        BlockReason = "NoRoom"
	NoBetterPlace BlockReason = "NoBetterPlace"
	WouldPreempt  BlockReason = "WouldPreempt"
	OtherPlatform BlockReason = "OtherPlatform"
	// NoShare is a pod of a split whose successor would get no share, since the webhook for splits is off or unreachable.
	NoShare BlockReason = "NoShare"
	// NeededByPod is a pod that another pod's required affinity depends on.
	NeededByPod BlockReason = "NeededByPod"
)

// The reasons that usually pass by themselves.
const (
	// Unsettled is a workload that is rolling out, lacks Ready pods, or has a move under way.
	Unsettled BlockReason = "Unsettled"
	// NotDue is a problem that has not lasted for rebalance.after.
	NotDue BlockReason = "NotDue"
	// OutsideWindow is a move that waits for one of rebalance.windows to open.
	OutsideWindow BlockReason = "OutsideWindow"
	// NoSlot is a move that waits for one of rebalance.maxMoves.
	NoSlot BlockReason = "NoSlot"
	// NotTried is a move that a pass could not afford to simulate.
	NotTried BlockReason = "NotTried"
	// AwaitsAgents is a move whose successor could go to a new node whose agents are not Ready yet.
	AwaitsAgents BlockReason = "AwaitsAgents"
	// RoomReserved is a move that could take the room or the quota that a move under way needs, or lose its own to that move.
	RoomReserved BlockReason = "RoomHeld"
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
const MovesOff BlockReason = "MovesOff"
