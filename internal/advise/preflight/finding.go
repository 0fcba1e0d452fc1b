package preflight

import (
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/pkg/policy"
)

// Outcome is what happens to a workload.
type Outcome string

// The outcomes. They are part of the JSON output.
const (
	Blocks        Outcome = "Blocks"
	Stranded      Outcome = "Stranded"
	Down          Outcome = "Down"
	LosesMajority Outcome = "LosesMajority"
	Killed        Outcome = "Killed"
	LosesData     Outcome = "LosesData"
	DropsRequests Outcome = "DropsRequests"
)

// Outcomes are all of them, worst first.
var Outcomes = []Outcome{Blocks, Stranded, Down, LosesMajority, Killed, LosesData, DropsRequests}

// IsHarm reports whether the outcome is a reason not to go ahead.
func (o Outcome) IsHarm() bool {
	return slices.Index(Outcomes, o) <= slices.Index(Outcomes, LosesMajority)
}

// Cause is why a workload has an outcome. Each cause has one kind of fix. The values are part of the JSON output.
type Cause string

// The causes of Blocks. Detail names the PodDisruptionBudgets.
const (
	// BarePod is also a cause of Killed.
	BarePod        Cause = "BarePod"
	SeveralBudgets Cause = "SeveralBudgets"
	// UncountedBudget is a budget that needs the scale of a controller which has none.
	UncountedBudget Cause = "UncountedBudget"
	// StrictBudget allows no disruption even while all its pods are Ready.
	StrictBudget Cause = "StrictBudget"
	// UnreadyPod is a pod that runs and is not Ready, and that its budget keeps.
	UnreadyPod Cause = "UnreadyPod"
)

// The causes of Stranded.
const (
	// Tied is a pod that can run only on its own node. Detail names its local volume's claim, if it has one.
	Tied Cause = "Tied"
	// Selector and Taints keep a pod off all the nodes that remain. Detail has them.
	Selector Cause = "Selector"
	Taints   Cause = "Taints"
	// NoRoom is a pod that an added node would take. DiskZone is such a pod that needs the node in its disk's zone.
	NoRoom   Cause = "NoRoom"
	DiskZone Cause = "DiskZone"
	// DiskLost is a pod whose disk is in a zone that has been lost.
	DiskLost Cause = "DiskLost"
	// Rules is a pod that an added node would refuse too. Detail is the scheduler's reason.
	Rules Cause = "Rules"
	// OverQuota is a replacement that the ResourceQuota in Detail refuses.
	OverQuota Cause = "OverQuota"
	// OutOfOrder is a member that its StatefulSet recreates only once the members before it are Ready.
	OutOfOrder Cause = "OutOfOrder"
)

// The causes of Down and LosesMajority.
const (
	// NoReplacement and UnreadyPeers are causes of Blocks too. With NoReplacement the workload stays down, or the drain waits, since a pod is Stranded.
	NoReplacement Cause = "NoReplacement"
	UnreadyPeers  Cause = "UnreadyPeers"
	// NoBudget is several replicas that nothing keeps from going together. LooseBudget is a budget that lets too many go.
	NoBudget    Cause = "NoBudget"
	LooseBudget Cause = "LooseBudget"
	// OnlyReplica is a workload's only pod. NoSurge, NoSurgeQuota and ExclusiveVolume say what keeps such a pod from starting first.
	OnlyReplica     Cause = "OnlyReplica"
	NoSurge         Cause = "NoSurge"
	NoSurgeQuota    Cause = "NoSurgeQuota"
	ExclusiveVolume Cause = "ExclusiveVolume"
	// Preempted is a pod that makes room for a replacement of higher priority.
	Preempted Cause = "Preempted"
	// Returns is a replacement that lands on a drained node, and is lost when that node is removed.
	Returns Cause = "Returns"
	// OnLostNodes is too many replicas on the nodes that vanish.
	OnLostNodes Cause = "OnLostNodes"
)

// The causes of the other outcomes. Detail names the volumes or the containers.
const (
	// JobFails is a Job that has used up its backoffLimit. JobRestarts is one that starts the pod's work again.
	JobFails    Cause = "JobFails"
	JobRestarts Cause = "JobRestarts"
	LocalVolume Cause = "LocalVolume"
	NoHook      Cause = "NoHook"
	// OlderThanDelay is a pod without a hook, which would get the stop delay if it were created now.
	OlderThanDelay Cause = "OlderThanDelay"
	NoProbe        Cause = "NoProbe"
)

// Causes are all of them.
var Causes = []Cause{
	BarePod, SeveralBudgets, UncountedBudget, StrictBudget, UnreadyPod,
	Tied, Selector, Taints, NoRoom, DiskZone, DiskLost, Rules, OverQuota, OutOfOrder,
	NoReplacement, UnreadyPeers, NoBudget, LooseBudget, OnlyReplica, NoSurge, NoSurgeQuota, ExclusiveVolume, Preempted, Returns, OnLostNodes,
	JobFails, JobRestarts, LocalVolume, NoHook, OlderThanDelay, NoProbe,
}

// Finding is one outcome of one workload.
type Finding struct {
	Workload cluster.Ref
	Group    *policy.Group
	Outcome  Outcome
	Cause    Cause
	// Detail names what is behind the cause, if anything is.
	Detail string
	// Pods are those that the outcome is about, as the snapshot has them.
	Pods []*v1.Pod
	// Replicas is the workload's size. For a harm, ReadyAtEnd is how many replicas are Ready once all that can start have.
	Replicas, ReadyAtEnd int
	// IsHeld says that the policy gives the workload's evictions a hold. DrainsHelp says that the outcome would go if the policy's drains applied.
	IsHeld, DrainsHelp bool
}

// LacksMajorityAtEnd reports whether the workload is a StatefulSet that stays without its majority.
func (f *Finding) LacksMajorityAtEnd() bool {
	return lacksMajority(f.Workload.Kind, f.ReadyAtEnd, f.Replicas)
}

// HeldDespiteBudget is a workload under a PodDisruptionBudget that allows no disruption, though its pods can leave by starting first.
type HeldDespiteBudget struct {
	Workload cluster.Ref
	Group    *policy.Group
	Budget   string
	Pods     []*v1.Pod
	// LocalService, if set, names a Service of the pods that has externalTrafficPolicy: Local. A hold does not protect such a
	// pod, since an autoscaler takes the node out of the load balancers before it evicts.
	LocalService string
}
