package policy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
)

// Split is one of a group's splits.
//
// It gives a workload's replicas numbered places, and each place a share. The first n places are a right split of n
// replicas, for every n. So a workload stays right as it grows, and as it shrinks from its last place.
type Split struct {
	// Path is the split's place in the policy, such as spec.groups[0].splits[1].
	Path string
	// Pods is nil for a split of all the group's pods.
	Pods   *PodRule
	Label  string
	Shares []Share
	// FallbackAfter is 0 if a pod waits for its own share.
	FallbackAfter time.Duration

	// cycle has the shares of the places that follow the bases. It repeats.
	cycle []int
}

// Share is the nodes that have one value of a split's label.
type Share struct {
	Value        string
	Base, Weight int
	Tolerations  []v1.Toleration
}

// HasSplits reports whether any group has a split.
func (p *Policy) HasSplits() bool {
	return slices.ContainsFunc(p.Groups(), func(g *Group) bool { return len(g.Splits) > 0 })
}

// SplitOf returns the first of the group's splits that matches the pod, or nil. It is also nil for a pod that chooses
// among the shares itself, and for a pinned pod: a share could only contradict their own rules.
func (g *Group) SplitOf(pod *v1.Pod, namespace labels.Set) *Split {
	for _, split := range g.Splits {
		if split.Pods != nil && !split.Pods.Matches(pod, namespace) {
			continue
		}
		if IsPinned(pod) || hasOwnRuleOn(pod, split.Label) {
			return nil
		}
		return split
	}
	return nil
}

func hasOwnRuleOn(pod *v1.Pod, label string) bool {
	isOwn := func(r v1.NodeSelectorRequirement) bool {
		return r.Key == label && !recordOf(pod).Has(requirementEntry(r))
	}
	selects := func(term v1.NodeSelectorTerm) bool { return slices.ContainsFunc(term.MatchExpressions, isOwn) }
	spreads := func(c v1.TopologySpreadConstraint) bool { return c.TopologyKey == label }
	return labels.Set(pod.Spec.NodeSelector).Has(label) || slices.ContainsFunc(requiredTerms(pod), selects) ||
		slices.ContainsFunc(pod.Spec.TopologySpreadConstraints, spreads) && slices.ContainsFunc(OwnConstraints(pod), spreads)
}

// ShareAt returns the index of the share that has a place. Places count from 0.
func (s *Split) ShareAt(place int) int {
	for i, share := range s.Shares {
		if place < share.Base {
			return i
		}
		place -= share.Base
	}
	return s.cycle[place%len(s.cycle)]
}

// cycleOf gives out as many places as the weights add up to, by Balinski and Young's quota method: a place goes to the
// share that would soonest fall a whole pod behind, among those that are behind their exact part.
func cycleOf(shares []Share) []int {
	total := 0
	for _, share := range shares {
		total += share.Weight
	}
	cycle, given := make([]int, total), make([]int, len(shares))
	for place := range cycle {
		next := -1
		for i, share := range shares {
			isBehind := given[i]*total < (place+1)*share.Weight
			if isBehind && (next < 0 || share.Weight*(given[next]+1) > shares[next].Weight*(given[i]+1)) {
				next = i
			}
		}
		cycle[place] = next
		given[next]++
	}
	return cycle
}

// Narrow returns a copy of a stamped pod that, inside the group, selects only the nodes of one share. It makes only
// changes that the API server allows while a pod is gated. They join the stamp's record, so Unstamp takes them back.
func (g *Group) Narrow(pod *v1.Pod, split *Split, share int) *v1.Pod {
	narrowed := split.assign(pod, share, split.Shares[share:share+1])
	inShare := v1.NodeSelectorRequirement{Key: split.Label, Operator: v1.NodeSelectorOpIn, Values: []string{split.Shares[share].Value}}
	terms := requiredTerms(narrowed)
	if len(terms) == 0 {
		narrowed.Spec.Affinity = cmp.Or(narrowed.Spec.Affinity, &v1.Affinity{})
		confine(narrowed.Spec.Affinity, []v1.NodeSelectorTerm{{MatchExpressions: []v1.NodeSelectorRequirement{inShare}}})
	}
	// The terms of overflow groups stay as they are. If no term is known to be the group's, none is known to be theirs.
	isOfGroup := func(term v1.NodeSelectorTerm) bool { return confined(term, g.terms) }
	knowsTerms := slices.ContainsFunc(terms, isOfGroup)
	for i, term := range terms {
		if isEmpty := len(term.MatchExpressions)+len(term.MatchFields) == 0; !isEmpty && (!knowsTerms || isOfGroup(term)) {
			terms[i].MatchExpressions = union(term.MatchExpressions, inShare)
		}
	}
	extendRecord(narrowed, pod)
	return narrowed
}

// Loosen is Narrow for a pod that counts for one share, and may run in any. The cause becomes its AnyShareAnnotation.
func (s *Split) Loosen(pod *v1.Pod, share int, cause string) *v1.Pod {
	loose := s.assign(pod, share, s.Shares)
	loose.Annotations[v1alpha1.AnyShareAnnotation] = cause
	extendRecord(loose, pod)
	return loose
}

// assign leaves out a toleration that is wider than one of the pod's. PodTolerationRestriction would drop the pod's, and
// the API server would then refuse the update.
func (s *Split) assign(pod *v1.Pod, share int, tolerated []Share) *v1.Pod {
	assigned := pod.DeepCopy()
	metav1.SetMetaDataAnnotation(&assigned.ObjectMeta, v1alpha1.ShareAnnotation, s.Name(share))
	var tolerations []v1.Toleration
	for _, other := range tolerated {
		tolerations = append(tolerations, other.Tolerations...)
	}
	addTolerations(assigned, slices.DeleteFunc(tolerations, func(ours v1.Toleration) bool {
		return slices.ContainsFunc(pod.Spec.Tolerations, func(own v1.Toleration) bool { return covers(ours, own) })
	}))
	return assigned
}

// Name returns a share as LABEL=VALUE.
func (s *Split) Name(share int) string {
	return s.Label + "=" + s.Shares[share].Value
}

func extendRecord(pod, before *v1.Pod) {
	record := entriesOf(pod).Difference(entriesOf(before)).Union(recordOf(before))
	pod.Annotations[v1alpha1.StampRecordAnnotation] = strings.Join(sets.List(record), "\n")
}

// zonesAcrossShares returns a soft constraint that counts a pod's peers in every share. Any other constraint counts
// only the nodes that the pod selects, and so spreads each share by itself.
func zonesAcrossShares(peers labels.Set) v1.TopologySpreadConstraint {
	constraint := zoneConstraint(v1alpha1.Spread{}, peers)
	constraint.NodeAffinityPolicy = new(v1.NodeInclusionPolicyIgnore)
	return constraint
}

// maxWeight is the CRD's. It bounds the memory of a cycle.
const maxWeight = 1000

func (c *compiler) splits(in []v1alpha1.Split, path *field.Path) []*Split {
	var all []*Split
	for i := range in {
		all = append(all, c.split(&in[i], path.Index(i)))
	}
	return all
}

func (c *compiler) split(in *v1alpha1.Split, path *field.Path) *Split {
	split := &Split{Path: path.String(), Label: string(in.Label)}
	c.add(metavalidation.ValidateLabelName(split.Label, path.Child("label"))...)
	if in.Pods != nil {
		split.Pods = new(c.podRule(*in.Pods, path.Child("pods")))
	}
	if in.FallbackAfter != nil {
		split.FallbackAfter = in.FallbackAfter.Duration
	}
	for i, share := range in.Shares {
		if share.Base < 0 || share.Weight < 0 || share.Weight > maxWeight {
			c.add(field.Invalid(path.Child("shares").Index(i), share.Value, fmt.Sprintf("base must not be negative, and weight must be from 0 to %d", maxWeight)))
			continue
		}
		split.Shares = append(split.Shares, Share{Value: string(share.Value), Base: int(share.Base), Weight: int(share.Weight), Tolerations: tolerationsOf(share.Tolerations)})
	}
	split.cycle = cycleOf(split.Shares)
	if len(split.cycle) == 0 {
		c.add(field.Required(path.Child("shares"), "give at least one share a weight"))
	}
	return split
}
