package podindex

import (
	"slices"

	v1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"
)

// Rivals are the pods with which hostname anti-affinity may keep one pod from sharing a node. Finding them costs the same
// however many there are. They hold for one scheduling cycle, and are safe for concurrent use.
type Rivals struct {
	index    *Index
	postings []map[*pod]struct{}
}

// HostnamesAreUnique reports whether no two nodes have the same hostname label. Only then does anti-affinity by hostname
// depend on a node's own pods alone.
func (s *Selection) HostnamesAreUnique() bool {
	x := s.index
	if x.hostnamesAreUnique == nil {
		x.hostnamesAreUnique = new(!slices.ContainsFunc(x.domainsOf(v1.LabelHostname), func(domain []*node) bool { return len(domain) > 1 }))
	}
	return *x.hostnamesAreUnique
}

// RivalsOf returns the pods that the terms may match, and the pods whose hostname anti-affinity may match the given pod.
// It adds nothing to the selection.
func (s *Selection) RivalsOf(p *v1.Pod, terms []fwk.AffinityTerm) *Rivals {
	r := &Rivals{index: s.index, postings: slices.Collect(s.index.repellingFromNode.askingFor(p))}
	for i := range terms {
		for namespace := range s.index.namespacesOf(&terms[i]) {
			s.cover = s.index.appendCover(s.cover[:0], namespace, terms[i].Selector)
			for _, l := range s.cover {
				if pods := s.index.byLabel[l]; len(pods) > 0 {
					r.postings = append(r.postings, pods)
				}
			}
		}
	}
	return r
}

// MayBeOn is false only if the node is sure to have no rival. A node to which a pod was added, as a nominated pod is,
// has a generation that the index has not seen.
func (r *Rivals) MayBeOn(info fwk.NodeInfo) bool {
	n := r.index.byName[info.Node().Name]
	if n == nil || n.generation != info.GetGeneration() {
		return true
	}
	for _, pods := range r.postings {
		for _, p := range n.pods {
			if _, isRival := pods[p]; isRival {
				return true
			}
		}
	}
	return false
}

// Clone implements fwk.StateData.
func (r *Rivals) Clone() fwk.StateData {
	return r
}
