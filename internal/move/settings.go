package move

import (
	"cmp"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/seq"
	"github.com/bulkhead-scheduler/bulkhead/internal/workload"
	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
)

// safeVolumesAnnotation is Cluster Autoscaler's list of the local volumes that a pod can do without.
const safeVolumesAnnotation = "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes"

// SettingValues has the values of each annotation that overrides a setting, from the strictest on.
var SettingValues = map[string][]string{
	v1alpha1.DowntimeAnnotation:  {string(v1alpha1.DowntimeNever), string(v1alpha1.DowntimePartial), string(v1alpha1.DowntimeWithinBudget)},
	v1alpha1.EmptyDirsAnnotation: {string(v1alpha1.EmptyDirsKeep), string(v1alpha1.EmptyDirsDiscard)},
}

// Settings are what a move of one pod may cost. An empty value is the default.
type Settings struct {
	Downtime  v1alpha1.Downtime
	EmptyDirs v1alpha1.EmptyDirs
}

// SettingsOf takes each setting from the pod's annotation, or else its workload's, its namespace's, or its group's field.
// The pod's group must have rebalance.
func SettingsOf(s *cluster.Snapshot, owner *workload.Owner, pod *v1.Pod) Settings {
	objects := []metav1.Object{pod}
	if owner.Object != nil {
		objects = append(objects, owner.Object)
	}
	if namespace := s.Namespace(pod.Namespace); namespace != nil {
		objects = append(objects, namespace)
	}
	group := s.Home(pod).Rebalance
	return Settings{
		Downtime:  cmp.Or(v1alpha1.Downtime(annotated(objects, v1alpha1.DowntimeAnnotation)), group.Downtime),
		EmptyDirs: cmp.Or(v1alpha1.EmptyDirs(annotated(objects, v1alpha1.EmptyDirsAnnotation)), group.EmptyDirs),
	}
}

// annotated returns the value of the first object that has the annotation, or "". A value that means nothing counts as the
// strictest, since its author may have meant to forbid what the group allows.
func annotated(objects []metav1.Object, key string) string {
	for _, object := range objects {
		if value, isSet := object.GetAnnotations()[key]; isSet {
			known := slices.IndexFunc(SettingValues[key], func(known string) bool { return strings.EqualFold(known, value) })
			return SettingValues[key][max(known, 0)]
		}
	}
	return ""
}

// allows reports whether the settings allow that much downtime.
func (s Settings) allows(downtime v1alpha1.Downtime) bool {
	values := SettingValues[v1alpha1.DowntimeAnnotation]
	return slices.Index(values, string(s.Downtime)) >= slices.Index(values, string(downtime))
}

// localData returns a block for the first emptyDir, and for the first hostPath, that the pod may not lose.
func localData(pod *v1.Pod, allowed Settings) []Block {
	if pod.Annotations[SafeToEvictAnnotation] == "true" {
		return nil
	}
	safe := strings.FieldsFunc(pod.Annotations[safeVolumesAnnotation], func(r rune) bool { return r == ',' || r == ' ' })
	volumes := seq.Filter(pod.Spec.Volumes, func(v v1.Volume) bool { return !slices.Contains(safe, v.Name) })
	losesAny := allowed.Downtime == v1alpha1.DowntimeWithinBudget
	discards := allowed.EmptyDirs == v1alpha1.EmptyDirsDiscard || allowed.EmptyDirs == "" && losesAny

	var blocks []Block
	if i := slices.IndexFunc(volumes, func(v v1.Volume) bool { return v.EmptyDir != nil && v.EmptyDir.Medium == v1.StorageMediumDefault }); i >= 0 && !discards {
		blocks = append(blocks, Block{Reason: HasLocalData, Detail: "emptyDir " + volumes[i].Name, EmptyDirs: v1alpha1.EmptyDirsDiscard})
	}
	if i := slices.IndexFunc(volumes, func(v v1.Volume) bool { return v.HostPath != nil }); i >= 0 && !losesAny {
		blocks = append(blocks, Block{Reason: HasLocalData, Detail: "hostPath " + volumes[i].Name, Downtime: v1alpha1.DowntimeWithinBudget})
	}
	return blocks
}
