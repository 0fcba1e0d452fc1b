package podindex

import (
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	fwk "k8s.io/kube-scheduler/framework"
)

// maxTopologyKeys bounds the memory that pods with ever new topology keys can claim.
const maxTopologyKeys = 16

// Selection gathers pods, and presents them as nodes that hold no others. Its memory is reused by the next one.
type Selection struct {
	index *Index
	// id marks the pods and nodes that are in this selection, so that no mark has to be cleared.
	id    uint64
	nodes []fwk.NodeInfo
	cover []label
}

func (s *Selection) reset() {
	for _, info := range s.nodes {
		if n, ok := info.(*node); ok {
			clear(n.shown)
			n.shown = n.shown[:0]
		}
	}
	clear(s.nodes)
	s.nodes = s.nodes[:0]
	s.id++
}

// Nodes returns the selected nodes. Each lists the selected pods, whichever of its lists is asked for.
func (s *Selection) Nodes() []fwk.NodeInfo {
	return s.nodes
}

func (n *node) GetPods() []fwk.PodInfo                         { return n.shown }
func (n *node) GetPodsWithAffinity() []fwk.PodInfo             { return n.shown }
func (n *node) GetPodsWithRequiredAntiAffinity() []fwk.PodInfo { return n.shown }

// AddMatching adds the pods of the namespace that the selector may match.
func (s *Selection) AddMatching(namespace string, selector labels.Selector) {
	s.cover = s.index.appendCover(s.cover[:0], namespace, selector)
	for _, l := range s.cover {
		s.addPods(s.index.byLabel[l])
	}
}

// AddMatchedBy adds the pods that the term may match.
func (s *Selection) AddMatchedBy(term *fwk.AffinityTerm) {
	for namespace := range s.index.namespacesOf(term) {
		s.AddMatching(namespace, term.Selector)
	}
}

// AddRepelling adds the pods whose required anti-affinity may match the given pod.
func (s *Selection) AddRepelling(p *v1.Pod) {
	s.addAskingFor(s.index.repellingFromNode, p)
	s.AddRepellingWidely(p)
}

// AddRepellingWidely is AddRepelling without the terms whose topology key is the hostname.
func (s *Selection) AddRepellingWidely(p *v1.Pod) {
	s.addAskingFor(s.index.repellingWidely, p)
}

// AddScoring adds the pods whose other terms, which all count towards a score, may match the given pod.
func (s *Selection) AddScoring(p *v1.Pod) {
	s.addAskingFor(s.index.scoring, p)
}

func (s *Selection) addAskingFor(terms postings, p *v1.Pod) {
	for pods := range terms.askingFor(p) {
		s.addPods(pods)
	}
}

func (s *Selection) addPods(pods map[*pod]struct{}) {
	for p := range pods {
		if p.selected != s.id {
			p.selected = s.id
			s.addNode(p.node)
			p.node.shown = append(p.node.shown, p.info)
		}
	}
}

func (s *Selection) addNode(n *node) {
	if n.selected != s.id {
		n.selected = s.id
		s.nodes = append(s.nodes, n)
	}
}

// AddAnyNode makes sure that the selection is empty only if the snapshot is.
func (s *Selection) AddAnyNode() {
	if len(s.nodes) == 0 && len(s.index.order) > 0 {
		s.addNode(s.index.order[0].node)
	}
}

// AddDomains adds an eligible node for each value of the topology key that has one, so that empty domains are
// seen. Add the pods first: it stops once it has added enough domains that certainly hold none of them, which
// spares a key like hostname from adding every node.
func (s *Selection) AddDomains(key string, enough int, eligible func(*v1.Node) bool) {
	for _, domain := range s.index.domainsOf(key) {
		i := slices.IndexFunc(domain, func(n *node) bool { return eligible(n.object) })
		if i < 0 {
			continue
		}
		domain[0], domain[i] = domain[i], domain[0] // the next pod is likely to be of the same group
		s.addNode(domain[0])
		if len(domain) == 1 && len(domain[0].shown) == 0 {
			if enough--; enough == 0 {
				return
			}
		}
	}
}

func (x *Index) domainsOf(key string) [][]*node {
	if domains, ok := x.domains[key]; ok {
		return domains
	}
	byValue := map[string][]*node{}
	for _, s := range x.order {
		if value, ok := s.node.object.Labels[key]; ok {
			byValue[value] = append(byValue[value], s.node)
		}
	}
	if len(x.domains) == maxTopologyKeys {
		clear(x.domains)
	}
	x.domains[key] = slices.Collect(maps.Values(byValue))
	return x.domains[key]
}
