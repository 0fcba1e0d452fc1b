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
	Blocks        Outcome = "Blocks"        // The drain cannot end, or kubectl drain --ignore-daemonsets --delete-emptydir-data refuses to start.
	Stranded      Outcome = "Stranded"      // A replacement fits on no node that remains.
	Down          Outcome = "Down"          // The workload has no Ready pod for a time.
	LosesMajority Outcome = "LosesMajority" // A StatefulSet of three or more has half or fewer Ready.
	Killed        Outcome = "Killed"        // A Job's pod or a bare pod loses its work.
	LosesData     Outcome = "LosesData"     // An emptyDir on disk, an ephemeral volume or a hostPath is left behind.
	DropsRequests Outcome = "DropsRequests" // A pod behind a Service has no preStop hook, or no readiness probe.
)

// Outcomes are all of them, worst first.
var Outcomes = []Outcome{Blocks, Stranded, Down, LosesMajority, Killed, LosesData, DropsRequests}

// IsHarm reports whether the outcome is a reason not to go ahead.
func (o Outcome) IsHarm() bool {
	return slices.Index(Outcomes, o) <= slices.Index(Outcomes, LosesMajority)
}

// Cause is why a workload has an outcome. Each cause has one kind of fix. The values are part of the JSON output.
type Cause string

// The causes of Blocks. Detail names the PodDisruptionBudgets. BarePod is also a cause of Killed.
const (
	BarePod         Cause = "BarePod"         // The pod has no controller.
	SeveralBudgets  Cause = "SeveralBudgets"  // The pod has several PodDisruptionBudgets.
	UncountedBudget Cause = "UncountedBudget" // The budget needs the scale of a controller that has none.
	StrictBudget    Cause = "StrictBudget"    // The budget allows no disruption, even while all its pods are Ready.
	UnreadyPod      Cause = "UnreadyPod"      // The budget keeps a pod that runs and is not Ready.
)

// The causes of Stranded. Detail has the local volume's claim, the selector, the taints, the scheduler's reason or the quota.
const (
	Tied       Cause = "Tied"       // The pod can run only on its own node.
	Selector   Cause = "Selector"   // The pod selects no node that remains.
	Taints     Cause = "Taints"     // The pod tolerates no node that remains.
	NoRoom     Cause = "NoRoom"     // An added node would take the pod.
	DiskZone   Cause = "DiskZone"   // An added node in its disk's zone would take the pod.
	DiskLost   Cause = "DiskLost"   // The pod's disk is in the lost zone.
	Rules      Cause = "Rules"      // An added node would refuse the pod too.
	OverQuota  Cause = "OverQuota"  // A ResourceQuota refuses the replacement.
	OutOfOrder Cause = "OutOfOrder" // The StatefulSet waits for an earlier member.
)

// The causes of Down and LosesMajority. The first two are causes of Blocks too.
const (
	NoReplacement   Cause = "NoReplacement"   // A pod of the workload is stranded.
	UnreadyPeers    Cause = "UnreadyPeers"    // The other replicas are not Ready.
	NoBudget        Cause = "NoBudget"        // Nothing keeps the replicas from going together.
	LooseBudget     Cause = "LooseBudget"     // The budget lets too many replicas go.
	OnlyReplica     Cause = "OnlyReplica"     // The workload has one pod.
	NoSurge         Cause = "NoSurge"         // The only pod cannot start first, because of its strategy.
	NoSurgeQuota    Cause = "NoSurgeQuota"    // The only pod cannot start first, because of a quota.
	ExclusiveVolume Cause = "ExclusiveVolume" // The only pod cannot start first, because of a volume.
	Preempted       Cause = "Preempted"       // A replacement of higher priority preempts the pod.
	Returns         Cause = "Returns"         // The replacement lands on a drained node, which is then removed.
	OnLostNodes     Cause = "OnLostNodes"     // Too many replicas are on the nodes that vanish.
)

// The causes of the other outcomes. Detail names the volumes or the containers.
const (
	JobFails       Cause = "JobFails"       // The Job uses up its backoffLimit.
	JobRestarts    Cause = "JobRestarts"    // The Job starts the pod's work again.
	LocalVolume    Cause = "LocalVolume"    // A volume stays on the node.
	NoHook         Cause = "NoHook"         // A container has no preStop hook.
	OlderThanDelay Cause = "OlderThanDelay" // The pod would get the stop delay if it were created now.
	NoProbe        Cause = "NoProbe"        // A container has no readiness probe.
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
