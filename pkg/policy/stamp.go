package policy

import (
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
)

// MaxStampedTerms is the most node-affinity terms that a stamp may leave a pod with. The API server's work grows with their square.
const MaxStampedTerms = 64

// Stamp returns a copy of a new pod as admission stamps it: with its group's node affinity, tolerations
// and Required spread. Preferred spread is left out, since Karpenter buys nodes to satisfy preferences.
// Overflow groups follow home, and only for a pod that names Bulkhead: another scheduler would treat
// them as equal to home.
//
// A stamp that was given for another group or other peers is taken back first. A pinned pod that may go anywhere,
// and a pod that would have more than MaxStampedTerms, get only tolerations.
func (p *Policy) Stamp(pod *v1.Pod, namespace labels.Set) *v1.Pod {
	pod = pod.DeepCopy()
	if p == nil || IsAgent(pod) {
		return pod
	}
	home, _ := p.Match(pod, namespace)
	anywhere := home != nil && home.PinnedPods == v1alpha1.PinnedAnywhere && (pod.Spec.NodeName != "" || IsPinned(pod))
	if home == nil || anywhere || !home.isStampOf(pod) {
		Unstamp(pod)
	}
	if anywhere {
		tolerate(pod, home.Open(0))
	} else if home != nil {
		p.addStamp(pod, namespace, home)
	}
	return pod
}

func (p *Policy) addStamp(pod *v1.Pod, namespace labels.Set, home *Group) {
	open, own, record := home.stampedGroups(pod), entriesOf(pod), recordOf(pod)
	tolerate(pod, open)
	terms := p.stampTerms(open)
	if termsOnceConfined(requiredTerms(pod), terms) > MaxStampedTerms {
		removeAnnotations(pod)
		return
	}
	home.write(pod, namespace, terms, v1alpha1.SpreadRequired)
	metav1.SetMetaDataAnnotation(&pod.ObjectMeta, v1alpha1.StampAnnotation, home.Name)
	pod.Annotations[v1alpha1.StampRecordAnnotation] = strings.Join(sets.List(entriesOf(pod).Difference(own).Union(record)), "\n")
}

func (g *Group) stampedGroups(pod *v1.Pod) []*Group {
	if pod.Spec.SchedulerName == v1alpha1.SchedulerName {
		return g.Reach()
	}
	return g.Open(0)
}

// termsOnceConfined is the most that confine can give.
func termsOnceConfined(own, wanted []v1.NodeSelectorTerm) int {
	count := 0
	for _, term := range own {
		if confined(term, wanted) {
			count++
		} else {
			count += len(wanted)
		}
	}
	return max(count, len(own))
}

func tolerate(pod *v1.Pod, groups []*Group) {
	var tolerations []v1.Toleration
	for _, group := range groups {
		tolerations = append(tolerations, group.Tolerations...)
	}
	addTolerations(pod, tolerations)
}

// addTolerations adds none that another toleration covers. The admission plugin PodTolerationRestriction would drop it at each
// update of the pod, and validation would then refuse the update.
//
// Of two that differ only in tolerationSeconds the first stands, and so the pod's own choice does.
func addTolerations(pod *v1.Pod, more []v1.Toleration) {
	all, own := slices.Concat(pod.Spec.Tolerations, more), len(pod.Spec.Tolerations)
	for i := own; i < len(all); i++ {
		isSame := func(other v1.Toleration) bool { return tolerationEntry(other) == tolerationEntry(all[i]) }
		isWider := func(other v1.Toleration) bool { return covers(other, all[i]) && !isSame(other) }
		if slices.IndexFunc(all, isSame) == i && !slices.ContainsFunc(all, isWider) {
			pod.Spec.Tolerations = append(pod.Spec.Tolerations, *all[i].DeepCopy())
		}
	}
}

// covers reports whether wide tolerates every taint that narrow does, and for at least as long.
func covers(wide, narrow v1.Toleration) bool {
	isEqual := func(t v1.Toleration) bool { return t.Operator == "" || t.Operator == v1.TolerationOpEqual }
	return (wide.Key == narrow.Key || wide.Key == "") &&
		(wide.Effect == narrow.Effect || wide.Effect == "") &&
		(wide.Operator == v1.TolerationOpExists || isEqual(wide) && isEqual(narrow) && wide.Value == narrow.Value) &&
		(wide.TolerationSeconds == nil || narrow.TolerationSeconds != nil && *narrow.TolerationSeconds <= *wide.TolerationSeconds)
}

// HasOldStamp reports whether the pod carries a stamp that this policy would not give it.
func (p *Policy) HasOldStamp(pod *v1.Pod, namespace labels.Set) bool {
	if !metav1.HasAnnotation(pod.ObjectMeta, v1alpha1.StampAnnotation) {
		return false
	}
	home := p.PodGroup(pod, namespace)
	if home == nil {
		return true
	}
	again := pod.DeepCopy()
	p.addStamp(again, namespace, home)
	return !equality.Semantic.DeepEqual(again.Spec, pod.Spec)
}

// HasNarrowStamp reports whether the pod is stamped, yet lacks one of the alternatives that this policy gives. Either
// the policy has gained an overflow group or node rule since, or the pod's own node affinity names its group's nodes.
// A stamp would add nothing to either, and so HasOldStamp is false.
func (p *Policy) HasNarrowStamp(pod *v1.Pod, namespace labels.Set) bool {
	home := p.PodGroup(pod, namespace)
	if home == nil || !metav1.HasAnnotation(pod.ObjectMeta, v1alpha1.StampAnnotation) {
		return false
	}
	return lacksAny(requiredTerms(pod), p.stampTerms(home.stampedGroups(pod)))
}
