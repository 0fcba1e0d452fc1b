package snapshot

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
	"github.com/bulkhead-scheduler/bulkhead/pkg/policy"
)

// IsMirror reports whether the pod stands for a kubelet's static pod.
func IsMirror(pod *v1.Pod) bool {
	return metav1.HasAnnotation(pod.ObjectMeta, v1.MirrorPodAnnotationKey)
}

// IsStamped reports whether admission has written a group's rules into the pod.
func IsStamped(pod *v1.Pod) bool {
	return metav1.HasAnnotation(pod.ObjectMeta, v1alpha1.StampAnnotation)
}

// HasClaims reports whether the pod uses a PersistentVolumeClaim.
func HasClaims(pod *v1.Pod) bool {
	return slices.ContainsFunc(pod.Spec.Volumes, func(v v1.Volume) bool { return v.PersistentVolumeClaim != nil || v.Ephemeral != nil })
}

// IsMovable reports whether the pod would need another node if it lost its own.
func IsMovable(pod *v1.Pod) bool {
	return pod.DeletionTimestamp == nil && !policy.IsAgent(pod) && !IsMirror(pod)
}

// createdWithNodeName relies on binding leaving no trace in managedFields: spec.nodeName has a manager
// only if the pod's creator set it.
func createdWithNodeName(pod *v1.Pod) bool {
	return slices.ContainsFunc(pod.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
		raw := entry.FieldsV1.GetRawBytes()
		var fields struct {
			Spec struct {
				NodeName *struct{} `json:"f:nodeName"`
			} `json:"f:spec"`
		}
		return bytes.Contains(raw, []byte(`"f:nodeName"`)) && json.Unmarshal(raw, &fields) == nil && fields.Spec.NodeName != nil
	})
}

// Template is a pod's own rules, in the fields that a stamp also writes to.
type Template struct {
	NodeAffinity *v1.NodeAffinity
	// A stamp appends to these two lists. The pod's entries are kept rather than the template's,
	// because the API server has folded matchLabelKeys into them.
	AntiAffinityTerms, SpreadConstraints int
}

// TemplateOf takes the rules from a pod template.
func TemplateOf(spec *v1.PodSpec) Template {
	t := Template{SpreadConstraints: len(spec.TopologySpreadConstraints)}
	if spec.Affinity != nil {
		t.NodeAffinity = spec.Affinity.NodeAffinity
		if anti := spec.Affinity.PodAntiAffinity; anti != nil {
			t.AntiAffinityTerms = len(anti.RequiredDuringSchedulingIgnoredDuringExecution)
		}
	}
	return t
}

// Successor returns the pod that would be created in this one's place: unbound, and without its stamp, since
// the plugins apply the current rules anyway. It has the group's tolerations if admission would add them, which
// admitted assumes of every namespace. The result shares memory with the pod.
func (s *Snapshot) Successor(pod *v1.Pod, admitted bool) *v1.Pod {
	next := &v1.Pod{ObjectMeta: pod.ObjectMeta, Spec: pod.Spec}
	next.Spec.NodeName = ""
	next.Labels = maps.Clone(pod.Labels)
	delete(next.Labels, v1.LabelTopologyZone) // binding copies these two from the node
	delete(next.Labels, v1.LabelTopologyRegion)
	if IsStamped(pod) {
		s.unstamp(next)
	}
	if home := s.Home(pod); home != nil && (admitted || s.Admission(pod) != "") {
		next.Spec.Tolerations = slices.Concat(pod.Spec.Tolerations, home.Tolerations)
	}
	return next
}

// Admission returns v1alpha1.AdmissionStamp or AdmissionRoute if the pod's namespace asks for it, and else "".
func (s *Snapshot) Admission(pod *v1.Pod) string {
	mode := s.namespaces[pod.Namespace][v1alpha1.AdmissionLabel]
	if mode != v1alpha1.AdmissionStamp && mode != v1alpha1.AdmissionRoute {
		return ""
	}
	return mode
}

func (s *Snapshot) unstamp(pod *v1.Pod) {
	own, known := Template{}, false
	if owner := metav1.GetControllerOfNoCopy(pod); owner != nil {
		own, known = s.Templates[owner.UID]
	}
	if !known {
		if !s.Policy.HasOldStamp(pod, s.namespaces[pod.Namespace]) {
			return
		}
		// Nothing tells the pod's own node affinity from the stamp's, and most pods have none.
		own = TemplateOf(&pod.Spec)
		own.NodeAffinity = nil
	}
	pod.Annotations = maps.Clone(pod.Annotations)
	delete(pod.Annotations, v1alpha1.StampAnnotation)
	delete(pod.Annotations, v1alpha1.StampRecordAnnotation)
	pod.Spec.TopologySpreadConstraints = first(pod.Spec.TopologySpreadConstraints, own.SpreadConstraints)
	if pod.Spec.Affinity == nil {
		return
	}
	affinity := *pod.Spec.Affinity
	affinity.NodeAffinity = own.NodeAffinity
	if affinity.PodAntiAffinity != nil {
		anti := *affinity.PodAntiAffinity
		anti.RequiredDuringSchedulingIgnoredDuringExecution = first(anti.RequiredDuringSchedulingIgnoredDuringExecution, own.AntiAffinityTerms)
		affinity.PodAntiAffinity = &anti
	}
	pod.Spec.Affinity = &affinity
}

func first[T any](list []T, n int) []T {
	return slices.Clip(list[:min(n, len(list))])
}
