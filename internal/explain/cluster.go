package explain

import (
	"fmt"
	"slices"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster/workload"
	"github.com/bulkhead-scheduler/bulkhead/internal/move/rules"
	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
)

// Scheduler says whether the scheduler runs. The text completes "Bulkhead is".
func Scheduler(s cluster.Scheduler) string {
	switch {
	case s.Running:
		return "running: " + s.Holder + " holds the lease " + s.Lease
	case s.Lease == "":
		return "not running: no namespace has a lease named " + cluster.LeaseName
	case s.Holder == "":
		return "not running: nobody holds the lease " + s.Lease
	default:
		return "not running: the lease " + s.Lease + " was last renewed at " + s.Renewed.Format(time.RFC3339)
	}
}

// recreate says how to have a pod, and the others of its workload that are at odds with the policy, made anew.
func recreate(s *cluster.Snapshot, pod *v1.Pod) string {
	return howToRecreate(s, pod) + lossWarning(pod)
}

// lossWarning continues advice to recreate a pod. It is empty if the pod has no data to lose.
func lossWarning(pod *v1.Pod) string {
	if volumes := rules.LocalVolumes(pod); len(volumes) > 0 {
		return "; that loses the data in its " + volumesText(volumes)
	}
	return ""
}

func volumesText(volumes []rules.Volume) string {
	var names []string
	for _, volume := range volumes {
		names = append(names, volume.String())
	}
	return strings.Join(names, ", ")
}

func howToRecreate(s *cluster.Snapshot, pod *v1.Pod) string {
	w, owner := workload.Of(s, pod), workload.OwnerOf(s.View, pod)
	resume := ""
	if owner.IsPaused && w.Kind == cluster.KindDeployment {
		resume = "`" + rollout("resume", w) + "` and "
	}
	isUnread := owner.Object == nil && slices.Contains([]string{cluster.KindDeployment, cluster.KindStatefulSet, cluster.KindDaemonSet}, w.Kind)
	switch {
	case w.Kind == cluster.KindPod:
		return "recreate the pod"
	case isUnread || rules.CanRestart(s.View, &owner, pod):
		return resume + "`" + rollout("restart", w) + "`"
	case rules.SharesDisk(s.View, pod):
		return "`" + remove(s, workload.PodsOf(s.View, w)...) + "`, with downtime; a rollout would wait for the old pod's disk"
	case owner.Object == nil || owner.RunsToEnd:
		return "delete the pods, so that their controller recreates them"
	}
	return "`" + remove(s, pod) + "`, and likewise any other such pod, each once the one before runs again"
}

func labelCommand(mode string, namespaces ...string) string {
	return fmt.Sprintf("kubectl label --overwrite namespace %s %s=%s", strings.Join(namespaces, " "), v1alpha1.AdmissionLabel, mode)
}

// label returns the command that has a namespace's new pods stamped, and routed if they need that.
func label(s *cluster.Snapshot, namespace string) string {
	return "`" + labelCommand(s.BestAdmission(namespace), namespace) + "`"
}

// route returns the command that has a namespace's new pods routed.
func route(namespace string) string {
	return "`" + labelCommand(v1alpha1.AdmissionRoute, namespace) + "`"
}

// awaitMove is the advice for pods that the controller moves.
const awaitMove = "the controller moves such pods; if they stay, `kubectl bulkhead status` says why"

// explainCause says how a pod with a cause got where it is, and what brings its workload home.
func explainCause(s *cluster.Snapshot, pod *v1.Pod, controllerMoves bool) (how, fix string) {
	owner, home := workload.Of(s, pod), s.Home(pod)
	again := recreate(s, pod)
	if controllerMoves {
		again = awaitMove
	}
	if !s.Stamping.Works() && s.Cause(pod) != cluster.OtherScheduler && !cluster.IsEnrolled(workload.Successor(s.View, pod, "")) {
		cause, _ := stampingFault(s.Stamping)
		again = admit(s, pod.Namespace) + " (" + cause + "), then " + again
	}
	switch s.Cause(pod) {
	case cluster.Mirror:
		return "a kubelet runs static pods where their files are", ""
	case cluster.NodeName:
		return "spec.nodeName was set, so no scheduler was asked", "remove spec.nodeName from the manifest, or set pinnedPods: Anywhere on " + home.Name
	case cluster.NodeRegrouped:
		return fmt.Sprintf("the node's labels no longer match the stamp for %s, so a kubelet restart would fail the pod", pod.Annotations[v1alpha1.StampAnnotation]),
			"restore the node's labels, or " + again
	case cluster.Overflow:
		if !controllerMoves && owner.Kind == cluster.KindDeployment && !rules.SharesDisk(s.View, pod) { // a restart surges, and so could fill home and overflow again
			again = "delete the pods that overflowed, so that their controller recreates them"
		}
		return fmt.Sprintf("overflow, when %s was full", home), fmt.Sprintf("once %s has room, %s", home, again)
	case cluster.PolicyChanged:
		if s.Preview {
			return "placed under the current policy", "apply the policy, then " + again
		}
		return "the policy or a label has changed since placement", again
	case cluster.OtherScheduler:
		how = "placed by " + pod.Spec.SchedulerName + " without a stamp"
		switch {
		case cluster.NamesThirdScheduler(pod):
			return how, fmt.Sprintf("add node affinity for %s to the manifest, or list the pods under spec.exempt", home)
		case admit(s, pod.Namespace) != "":
			return how + sinceUnstamped(s), admit(s, pod.Namespace) + ", then " + again
		default:
			return how, again
		}
	}
	return "", ""
}

// disksText says where the disks are.
func disksText(disks []cluster.Disk) string {
	var parts []string
	for _, disk := range disks {
		if len(disk.Nodes) > 0 {
			parts = append(parts, fmt.Sprintf("claim %s is on node %s", disk.Claim, Some(disk.Nodes)))
		} else {
			parts = append(parts, fmt.Sprintf("claim %s is in zone %s", disk.Claim, strings.Join(disk.Zones, " and ")))
		}
	}
	return Some(parts)
}
