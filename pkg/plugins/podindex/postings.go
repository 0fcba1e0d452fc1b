package podindex

import (
	"iter"
	"maps"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	fwk "k8s.io/kube-scheduler/framework"
)

// anyNamespace files a term that reaches beyond one namespace.
const anyNamespace = ""

// label is a pod label within a namespace. Without a key, it stands for every pod of the namespace.
type label struct {
	namespace, key, value string
}

// postings has no empty entries, so it shrinks as pods go.
type postings map[label]map[*pod]struct{}

func (ps postings) add(p *pod, under ...label) {
	for _, l := range under {
		if ps[l] == nil {
			ps[l] = map[*pod]struct{}{}
		}
		ps[l][p] = struct{}{}
	}
}

func (ps postings) remove(p *pod, under ...label) {
	for _, l := range under {
		delete(ps[l], p)
		if len(ps[l]) == 0 {
			delete(ps, l)
		}
	}
}

// askingFor yields the sets of pods whose terms may match the given pod.
func (ps postings) askingFor(p *v1.Pod) iter.Seq[map[*pod]struct{}] {
	return func(yield func(map[*pod]struct{}) bool) {
		for _, namespace := range []string{p.Namespace, anyNamespace} {
			for l := range labelsOf(p, namespace) {
				if pods := ps[l]; len(pods) > 0 && !yield(pods) {
					return
				}
			}
		}
	}
}

func labelsOf(p *v1.Pod, namespace string) iter.Seq[label] {
	return func(yield func(label) bool) {
		if !yield(label{namespace: namespace}) {
			return
		}
		for key, value := range p.Labels {
			if !yield(label{namespace, key, value}) {
				return
			}
		}
	}
}

// appendCover appends labels of which every pod of the namespace that matches the selector carries one.
// It takes the equality that the fewest pods meet, or else the whole namespace.
func (x *Index) appendCover(cover []label, namespace string, selector labels.Selector) []label {
	requirements, selectable := selector.Requirements()
	if !selectable {
		return cover
	}
	var best *labels.Requirement
	fewest := 0
	for i := range requirements {
		r := &requirements[i]
		if op := r.Operator(); op != selection.Equals && op != selection.DoubleEquals && op != selection.In {
			continue
		}
		count := 0
		for _, value := range r.ValuesUnsorted() {
			count += len(x.byLabel[label{namespace, r.Key(), value}])
		}
		if best == nil || count < fewest {
			best, fewest = r, count
		}
	}
	if best == nil {
		return append(cover, label{namespace: namespace})
	}
	for _, value := range best.ValuesUnsorted() {
		cover = append(cover, label{namespace, best.Key(), value})
	}
	return cover
}

// appendAskedFor appends labels of which every pod that the term matches carries one.
func (x *Index) appendAskedFor(cover []label, term *fwk.AffinityTerm) []label {
	if len(term.Namespaces) == 1 && !selectsNamespaces(term) {
		for namespace := range term.Namespaces {
			return x.appendCover(cover, namespace, term.Selector)
		}
	}
	return x.appendCover(cover, anyNamespace, term.Selector)
}

// namespacesOf yields the namespaces in which the term may match pods.
func (x *Index) namespacesOf(term *fwk.AffinityTerm) iter.Seq[string] {
	if selectsNamespaces(term) {
		return maps.Keys(x.namespaces)
	}
	return maps.Keys(term.Namespaces)
}

func selectsNamespaces(term *fwk.AffinityTerm) bool {
	_, selectable := term.NamespaceSelector.Requirements()
	return selectable
}
