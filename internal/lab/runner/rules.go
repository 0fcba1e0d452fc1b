package runner

import (
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
	"github.com/bulkhead-scheduler/bulkhead/pkg/policy"
)

// controllerLabels are the labels that a controller adds to its pods and that tell peers from others.
var controllerLabels = map[string]string{
	"Deployment": appsv1.DefaultDeploymentUniqueLabelKey,
	"Job":        batchv1.ControllerUidLabel,
	"CronJob":    batchv1.ControllerUidLabel,
}

// writeRules writes into a template the best that a team could paste there to get its group's
// behaviour from default-scheduler.
func writeRules(p *policy.Policy, kind string, template *v1.PodTemplateSpec, namespace *v1.Namespace) {
	pod := &v1.Pod{ObjectMeta: *template.ObjectMeta.DeepCopy(), Spec: template.Spec}
	pod.Namespace = namespace.Name
	if kind != "Pod" {
		pod.OwnerReferences = []metav1.OwnerReference{{Kind: kind, Controller: new(true)}}
	}
	if key, ok := controllerLabels[kind]; ok {
		metav1.SetMetaDataLabel(&pod.ObjectMeta, key, "unknown")
	}
	home := p.PodGroup(pod, namespace.Labels)
	if home == nil || template.Spec.NodeName != "" {
		if namespace.Labels[writtenLabel] != "" {
			template.Spec.Tolerations = p.Stamp(pod, namespace.Labels).Spec.Tolerations
		}
		return
	}

	ruled := home.OpenRules(pod, namespace.Labels, home.Reach()).DeepCopy()
	nodes, zones := home.Adds(pod, namespace.Labels)
	followLabels(&ruled.Spec, nodes, zones, home.PeerLabels(pod))
	preferInOrder(&ruled.Spec, home.Reach())
	// Only admission adds tolerations: elsewhere pods bring their own, also under Bulkhead.
	if namespace.Labels[writtenLabel] != "" {
		pod.Spec.SchedulerName = v1alpha1.SchedulerName
		ruled.Spec.Tolerations = p.Stamp(pod, namespace.Labels).Spec.Tolerations
	}
	template.Spec = ruled.Spec
}

// preferHome gives a template that comes before the policy what the descheduler needs to move its pods later.
func preferHome(p *policy.Policy, template *v1.PodTemplateSpec, namespace *v1.Namespace) {
	pod := &v1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: namespace.Name, Labels: template.Labels}}
	if home := p.PodGroup(pod, namespace.Labels); home != nil && len(home.NodeRules) > 0 && template.Spec.Affinity == nil {
		template.Spec.Affinity = &v1.Affinity{NodeAffinity: &v1.NodeAffinity{}}
		template.Spec.Tolerations = append(template.Spec.Tolerations, home.Tolerations...)
		preferInOrder(&template.Spec, []*policy.Group{home, nil})
	}
}

// followLabels has the spread rules that were just added, which come last, take their label values from
// each pod. A template does not know its revision's hash, and a patch may change its labels.
func followLabels(spec *v1.PodSpec, nodes, zones v1alpha1.SpreadMode, peers labels.Set) {
	keys := slices.Sorted(maps.Keys(peers))
	if nodes != v1alpha1.SpreadNone {
		var term *v1.PodAffinityTerm
		if anti := spec.Affinity.PodAntiAffinity; nodes == v1alpha1.SpreadRequired {
			term = last(anti.RequiredDuringSchedulingIgnoredDuringExecution)
		} else {
			term = &last(anti.PreferredDuringSchedulingIgnoredDuringExecution).PodAffinityTerm
		}
		term.LabelSelector, term.MatchLabelKeys = &metav1.LabelSelector{}, keys
	}
	if zones != v1alpha1.SpreadNone {
		constraint := last(spec.TopologySpreadConstraints)
		constraint.LabelSelector, constraint.MatchLabelKeys = &metav1.LabelSelector{}, keys
	}
}

func last[T any](items []T) *T {
	return &items[len(items)-1]
}

// preferInOrder is the nearest that a pod spec comes to overflow: weight 100 for home, and less for each group after it.
func preferInOrder(spec *v1.PodSpec, groups []*policy.Group) {
	for i, group := range groups[:len(groups)-1] {
		only := group.OpenRules(&v1.Pod{}, nil, group.Open(0)).Spec.Affinity.NodeAffinity
		preferred := &spec.Affinity.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution
		for _, term := range only.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms {
			*preferred = append(*preferred, v1.PreferredSchedulingTerm{Weight: int32(100 >> i), Preference: term})
		}
	}
}
