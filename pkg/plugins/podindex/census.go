package podindex

import (
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// maxCensuses bounds the questions whose answers are remembered.
const maxCensuses = 256

// Count asks how many pods a topology spread constraint counts in each domain.
type Count struct {
	// ID is equal for two Counts only if all their other fields mean the same.
	ID          string
	Namespace   string
	Selector    labels.Selector
	TopologyKey string
	// Includes may read the node's name, labels and taints. It must be false for a node that lacks the topology key.
	Includes func(*v1.Node) bool
}

// census has, for one Count, the node that stands for each domain. Each pod remembers the last census that judged it,
// so the replicas of a workload judge each peer once. All censuses are dropped when a node's labels or taints change.
type census struct {
	representatives map[string]*node
}

// AddCounted shows each domain that has counted pods as a single node, which lists one of those pods as many times as
// there are counted pods. The selection must have no pods yet, and is of no use to any other constraint.
func (s *Selection) AddCounted(count Count) {
	c := s.index.censusFor(count.ID)
	s.cover = s.index.appendCover(s.cover[:0], count.Namespace, count.Selector)
	for _, l := range s.cover {
		for p := range s.index.byLabel[l] {
			if p.census != c {
				p.census, p.countsOn = c, c.representativeOf(p, count)
			}
			if p.countsOn == nil || p.selected == s.id {
				continue
			}
			p.selected = s.id
			s.addNode(p.countsOn)
			shown := p.info
			if len(p.countsOn.shown) > 0 {
				shown = p.countsOn.shown[0]
			}
			p.countsOn.shown = append(p.countsOn.shown, shown)
		}
	}
}

func (x *Index) censusFor(id string) *census {
	if c := x.censuses[id]; c != nil {
		return c
	}
	if len(x.censuses) == maxCensuses {
		clear(x.censuses)
	}
	x.censuses[id] = &census{representatives: map[string]*node{}}
	return x.censuses[id]
}

// representativeOf returns the node that stands for the pod's domain, or nil if the pod does not count.
func (c *census) representativeOf(p *pod, count Count) *node {
	object := p.info.GetPod()
	if object.DeletionTimestamp != nil || !count.Selector.Matches(labels.Set(object.Labels)) || !count.Includes(p.node.object) {
		return nil
	}
	domain := p.node.object.Labels[count.TopologyKey]
	if c.representatives[domain] == nil {
		c.representatives[domain] = p.node
	}
	return c.representatives[domain]
}
