package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/move"
	"github.com/bulkhead-scheduler/bulkhead/internal/workload"
	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
)

// unblock returns one command for a problem that needs a person. If one command can get the pod moved, it is that command.
// Otherwise the command shows what to do.
func unblock(s *cluster.Snapshot, b *move.Blocked) string {
	namespace, pod, owner := b.Pod.Namespace, b.Pod.Name, workload.OwnerOf(s, b.Pod)
	has := func(reasons ...move.BlockReason) bool {
		return slices.ContainsFunc(b.Blocks, func(block move.Block) bool { return slices.Contains(reasons, block.Reason) })
	}
	switch annotations := liftingAnnotations(b.Blocks); {
	case has(move.RunsToEnd):
		return fmt.Sprintf("kubectl -n %s wait %s --for=condition=Complete --timeout=24h", namespace, objectName(b.Workload))
	case has(move.NoController, move.HasNodeName, move.ThirdScheduler, move.IsPinned, move.Unsettled):
		return fmt.Sprintf("kubectl bulkhead why -n %s %s", namespace, pod)
	case has(move.NoAdmission, move.NoShare):
		return "kubectl bulkhead audit"
	case has(move.NotAdmitted) && s.Admission(namespace) == "":
		return strings.Trim(label(s, namespace), "`")
	case has(move.NotAdmitted, move.NoRoom, move.NoBetterPlace, move.WouldPreempt):
		return "kubectl bulkhead plan"
	case slices.ContainsFunc(b.Blocks, func(block move.Block) bool { return block.Reason == move.NoQuota && block.Downtime == "" }):
		return fmt.Sprintf("kubectl -n %s describe resourcequotas", namespace) // even a replacement would be refused
	case has(move.Paused) && b.Workload.Kind == cluster.KindDeployment:
		return rollout("resume", b.Workload)
	case has(move.BackedOff, move.Repeated):
		return fmt.Sprintf("kubectl -n %s get podmoves -o wide", namespace)
	case has(move.Paused, move.OtherPlatform, move.NeededByPod, move.SharedDisk, move.SchedulerDown, move.OutsideWindow):
		return fmt.Sprintf("kubectl -n %s describe %s", namespace, objectName(b.Workload))
	case annotations != "":
		// A pod's own annotation outranks its workload's, and an operator's object is not read.
		object := objectName(b.Workload)
		if owner.Object == nil || metav1.HasAnnotation(b.Pod.ObjectMeta, v1alpha1.DowntimeAnnotation) || metav1.HasAnnotation(b.Pod.ObjectMeta, v1alpha1.EmptyDirsAnnotation) {
			object = "pod/" + pod
		}
		return fmt.Sprintf("kubectl -n %s annotate --overwrite %s %s", namespace, object, annotations)
	case owner.CanRestart && len(move.WhyNotStartFirst(s, b.Pod)) == 0:
		return rollout("restart", b.Workload)
	}
	if move.SharesDisk(s, b.Pod) {
		return deletePods(namespace, workload.PodsOf(s, b.Workload)...)
	}
	return deletePods(namespace, b.Pod)
}

// liftingAnnotations returns the annotations that together lift every block that lasts, or "" if there are none such.
func liftingAnnotations(blocks []move.Block) string {
	var lifting move.Settings
	for _, block := range blocks {
		if !block.IsTransient && block.Downtime == "" && block.EmptyDirs == "" {
			return ""
		}
		lifting.EmptyDirs = cmp.Or(lifting.EmptyDirs, block.EmptyDirs)
		if lifting.Downtime != v1alpha1.DowntimeWithinBudget {
			lifting.Downtime = cmp.Or(block.Downtime, lifting.Downtime)
		}
	}
	var annotations []string
	if lifting.Downtime != "" {
		annotations = append(annotations, v1alpha1.DowntimeAnnotation+"="+string(lifting.Downtime))
	}
	if lifting.EmptyDirs != "" {
		annotations = append(annotations, v1alpha1.EmptyDirsAnnotation+"="+string(lifting.EmptyDirs))
	}
	return strings.Join(annotations, " ")
}

// objectName returns KIND/NAME as one word of a command. The API server accepts any text as the name of an owner.
func objectName(w cluster.Ref) string {
	return shellescape.Quote(strings.ToLower(w.Kind) + "/" + w.Name)
}
