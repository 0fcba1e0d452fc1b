package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster/workload"
	"github.com/bulkhead-scheduler/bulkhead/internal/drain"
	"github.com/bulkhead-scheduler/bulkhead/internal/move"
	"github.com/bulkhead-scheduler/bulkhead/internal/move/rules"
	"github.com/bulkhead-scheduler/bulkhead/internal/seq"
	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
)

// unblock returns one command for a problem that needs a person. If one command can get the pod moved, it is that command.
// Otherwise the command shows what to do. No command loses data, since users paste these unread.
func unblock(s *cluster.Snapshot, b *move.Blocked) string {
	namespace, pod, owner := b.Pod.Namespace, b.Pod.Name, workload.OwnerOf(s.View, b.Pod)
	has := func(reasons ...move.BlockReason) bool {
		return slices.ContainsFunc(b.Blocks, func(block move.Block) bool { return slices.Contains(reasons, block.Reason) })
	}
	set, isSet := owner.Object.(*appsv1.StatefulSet)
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
	case has(move.HasLocalData):
		return fmt.Sprintf("kubectl -n %s describe pod %s", namespace, pod)
	case has(move.Paused, move.Halted, move.OtherPlatform, move.NeededByPod, move.SharedDisk, move.SchedulerDown, move.OutsideWindow):
		return fmt.Sprintf("kubectl -n %s describe %s", namespace, objectName(b.Workload))
	case isSet && lacksOnlyBudget(b.Blocks):
		return fmt.Sprintf("kubectl -n %s create poddisruptionbudget %s --max-unavailable=1 --selector=%s",
			namespace, shellescape.Quote(set.Name), shellescape.Quote(metav1.FormatLabelSelector(set.Spec.Selector)))
	case annotations != "":
		return annotate(s, b, annotations)
	case owner.CanRestart && len(drain.Obstacles(s.View, b.Pod)) == 0:
		return rollout("restart", b.Workload)
	}
	if rules.SharesDisk(s.View, b.Pod) {
		return remove(s, workload.PodsOf(s.View, b.Workload)...)
	}
	return remove(s, b.Pod)
}

func lacksOnlyBudget(blocks []move.Block) bool {
	lasting := seq.Filter(blocks, func(block move.Block) bool { return !block.IsTransient })
	return len(lasting) == 1 && lasting[0].Reason == move.NeedsBudget
}

// consentToLoss continues the problem of a pod that stays for the sake of its data. It is empty for any other pod.
func consentToLoss(s *cluster.Snapshot, b *move.Blocked) string {
	i := slices.IndexFunc(b.Blocks, func(block move.Block) bool { return block.Reason == move.HasLocalData })
	if i < 0 {
		return ""
	}
	annotations := cmp.Or(liftingAnnotations(b.Blocks), liftingAnnotations(b.Blocks[i:i+1]))
	return ". If that data may be lost: `" + annotate(s, b, annotations) + "`"
}

// annotate returns the command that sets annotations where they count. A pod's own annotation outranks its workload's, and an operator's object is not read.
func annotate(s *cluster.Snapshot, b *move.Blocked, annotations string) string {
	object := objectName(b.Workload)
	hasOwn := metav1.HasAnnotation(b.Pod.ObjectMeta, v1alpha1.DowntimeAnnotation) || metav1.HasAnnotation(b.Pod.ObjectMeta, v1alpha1.EmptyDirsAnnotation)
	if hasOwn || workload.OwnerOf(s.View, b.Pod).Object == nil {
		object = "pod/" + b.Pod.Name
	}
	return fmt.Sprintf("kubectl -n %s annotate --overwrite %s %s", b.Pod.Namespace, object, annotations)
}

// liftingAnnotations returns the annotations that together lift every block that lasts, or "" if there are none such.
func liftingAnnotations(blocks []move.Block) string {
	var lifting move.Block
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
