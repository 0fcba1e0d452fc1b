package explain

import (
	"fmt"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"

	"github.com/bulkhead-scheduler/bulkhead/internal/advise/preflight"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/seq"
)

// causeWords are the words for one cause. The problem and the fix hold for every workload that has the cause.
type causeWords struct {
	problem string
	// detail is a format for the finding's Detail.
	detail string
	fix    string
	// needsHold says that the fix works only if evictions are held. needsNodes says that the fix is the result's NodesToAdd.
	needsHold, needsNodes bool
}

const (
	ofBudget  = "PodDisruptionBudget %s"
	replicate = "run two replicas, with a PodDisruptionBudget of maxUnavailable: 1"
)

var preflightCauses = map[preflight.Cause]causeWords{
	preflight.BarePod: {
		problem: "no controller would recreate the pod",
		fix:     "delete the pod once its work is done, or run it as a Deployment",
	},
	preflight.SeveralBudgets: {
		problem: "the API server evicts no pod that has several PodDisruptionBudgets", detail: "%s",
		fix: "narrow their selectors, or delete all but one",
	},
	preflight.UncountedBudget: {
		problem: "the PodDisruptionBudget cannot count pods whose controller has no scale subresource", detail: ofBudget,
		fix: "give the budget minAvailable as a whole number",
	},
	preflight.StrictBudget: {
		problem: "the PodDisruptionBudget allows no disruption, even while all its pods are Ready", detail: ofBudget,
		fix: "run at least two replicas, and make the budget's limit maxUnavailable: 1",
	},
	preflight.UnreadyPod: {
		problem: "the PodDisruptionBudget keeps pods that run and are not Ready", detail: ofBudget,
		fix: "set unhealthyPodEvictionPolicy: AlwaysAllow in the budget",
	},
	preflight.Tied: {
		problem: "the pod's local volume, nodeName or selector allows only its own node", detail: "claim %s",
		fix: "move its data to a volume that other nodes can reach, and name no node in its template",
	},
	preflight.Selector: {
		problem: "no remaining node has the labels that the pod selects", detail: "%s",
		fix: "select a label that the remaining nodes have, or give them these labels",
	},
	preflight.Taints: {
		problem: "every remaining node that the pod selects has a taint that it does not tolerate", detail: "%s",
		fix: "add the toleration to its template, or add nodes without the taint",
	},
	preflight.NoRoom:   {problem: "no remaining node has room for the replacement", detail: "%s", needsNodes: true},
	preflight.DiskZone: {problem: "the pod's disk is in a zone that has no spare node", detail: "zone %s", needsNodes: true},
	preflight.DiskLost: {
		problem: "the pod's disk is in a zone where no node remains", detail: "zone %s",
		fix: "use a disk that is replicated across zones, or accept the wait for that zone",
	},
	preflight.Rules: {
		problem: "the pod's rules allow no remaining node, nor one more like its own", detail: "%s",
		fix: "make its spread or affinity preferred, or give its spread nodeTaintsPolicy: Honor",
	},
	preflight.OverQuota: {
		problem: "a ResourceQuota would refuse the replacement", detail: "ResourceQuota %s",
		fix: "raise the quota to what the namespace's workloads ask for",
	},
	preflight.OutOfOrder: {
		problem: "the StatefulSet recreates no member while an earlier member is not Ready",
		fix:     "make the earlier member Ready first",
	},
	preflight.NoReplacement: {
		problem: "a replacement is Stranded, so this lasts", detail: ofBudget,
		fix: "apply the fix for the Stranded pod",
	},
	preflight.UnreadyPeers: {
		problem: "too few of the other replicas are Ready", detail: ofBudget,
		fix: "make the other replicas Ready first",
	},
	preflight.NoBudget: {
		problem: "nothing makes the drain wait for one replica's replacement before it evicts the next",
		fix:     "add a PodDisruptionBudget with maxUnavailable: 1",
	},
	preflight.LooseBudget: {
		problem: "the PodDisruptionBudget lets too many replicas go at once", detail: ofBudget,
		fix: "make the budget's limit maxUnavailable: 1",
	},
	preflight.OnlyReplica: {problem: "the only replica is evicted before its replacement starts", fix: replicate},
	preflight.NoSurge: {
		problem: "the only replica is evicted first, since its strategy allows no second pod",
		fix:     "if two pods may run at once, use RollingUpdate with a maxSurge above 0", needsHold: true,
	},
	preflight.NoSurgeQuota: {
		problem: "the only replica is evicted first, since a quota has no room for a second pod", detail: "ResourceQuota %s",
		fix: "raise the quota by one pod", needsHold: true,
	},
	preflight.ExclusiveVolume: {
		problem: "only one node can attach the disk, so every old pod must stop before a new pod starts", detail: "volume %s",
		fix: "plan for the outage, or run a StatefulSet with a disk for each replica and a PodDisruptionBudget",
	},
	preflight.Preempted: {
		problem: "a replacement of higher priority preempts its pods",
		fix:     "add a node like each drained node first, as --replace supposes",
	},
	preflight.Returns: {
		problem: "a replacement tolerates the cordon, and is lost when the drained node that it lands on is removed",
		fix:     "remove its toleration of " + v1.TaintNodeUnschedulable + ", or of every taint",
	},
	preflight.OnLostNodes: {
		problem: "too many of its Ready pods are on the lost nodes",
		fix:     "run more replicas, with a spread over zones and nodes",
	},
	preflight.JobFails: {
		problem: "the loss of its pod uses up the Job's backoffLimit, so the Job fails",
		fix:     "let the Job finish first, or give it a podFailurePolicy that ignores DisruptionTarget",
	},
	preflight.JobRestarts: {problem: "the pod's work starts again", fix: "cordon the node, and let the pod finish first"},
	preflight.LocalVolume: {
		problem: "a volume's data stays behind", detail: "%s",
		fix: "keep any data that matters on a PersistentVolumeClaim",
	},
	preflight.NoHook: {
		problem: "a container behind a Service has no preStop hook, so requests still arrive after it stops", detail: "container %s",
		fix: "give the container lifecycle: {preStop: {sleep: {seconds: 5}}}",
	},
	preflight.OlderThanDelay: {
		problem: "the pod is older than the policy's stop delay, so requests still arrive after it stops", detail: "container %s",
		fix: "restart the workload at a quiet time, and its new pods get the delay",
	},
	preflight.NoProbe: {
		problem: "a container behind a Service has no readiness probe, so its replacement gets requests before it listens", detail: "container %s",
		fix: "give the container a readinessProbe",
	},
}

// cause is the words for one finding. The problem and the fix are shared by all findings of that cause, and the note is the finding's own.
type cause struct {
	problem, note, fix string
	// fullFix also says how to turn on drains for the finding's workload, if that would help.
	fullFix string
}

func causeOf(s *cluster.Snapshot, f *preflight.Finding, nodesToAdd []*v1.Node) cause {
	words := preflightCauses[f.Cause]
	problem, fix := words.problem, words.fix
	if f.Outcome == preflight.Blocks && f.Cause == preflight.BarePod {
		problem = "kubectl drain refuses to start, since " + problem
	}
	var notes []string
	if f.Outcome == preflight.Stranded && f.Replicas > 1 {
		count := fmt.Sprintf("%d of %d replicas", len(f.Pods), f.Replicas)
		if f.Cause == preflight.OverQuota {
			count = "up to " + count // a race decides which replacements the quota refuses
		}
		notes = append(notes, count)
	}
	if f.Detail != "" && words.detail != "" {
		notes = append(notes, fmt.Sprintf(words.detail, strings.ReplaceAll(f.Detail, "node(s) ", "")))
	}
	if words.needsNodes {
		fix = "first " + addLikeNodes(nodesToAdd)
	}
	c := cause{problem: problem, note: strings.Join(notes, "; "), fix: fix, fullFix: fix}
	switch {
	case words.needsHold && !f.IsHeld:
		c.fix += ", and turn on `drains`"
		c.fullFix += ", and " + turnOnDrains(s, f.Group, f.Workload.Namespace)
	case f.DrainsHelp:
		c.fullFix = turnOnDrains(s, f.Group, f.Workload.Namespace) + ", or " + fix
	}
	return c
}

func (c cause) message() string {
	return withNote(c.problem, c.note)
}

// addLikeNodes names one model for each zone and size.
func addLikeNodes(models []*v1.Node) string {
	type kind struct {
		zone             string
		milliCPU, memory int64
	}
	var kinds []string
	for _, same := range seq.GroupBy(models, func(node *v1.Node) kind {
		return kind{cluster.Zone(node), node.Status.Allocatable.Cpu().MilliValue(), node.Status.Allocatable.Memory().Value() >> 30}
	}) {
		text := fmt.Sprintf("%s like %s", Count(len(same), "node"), same[0].Name)
		if zone := cluster.Zone(same[0]); zone != "" {
			text += " in zone " + zone
		}
		kinds = append(kinds, text)
	}
	slices.Sort(kinds)
	return "add " + strings.Join(kinds, ", and ")
}
