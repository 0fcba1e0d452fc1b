package audit

import (
	"cmp"
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/resource"

	"github.com/bulkhead-scheduler/bulkhead/internal/diagnosis/phrase"
	"github.com/bulkhead-scheduler/bulkhead/internal/diagnosis/simulation"
)

// The work of a simulation is bounded by counts and not by time, so that a report does not depend on the machine.
const (
	// maxPairs bounds pods times nodes where every plugin runs. The groups share it.
	maxPairs = 1_000_000
	// maxVisits bounds the nodes that one packing tries, beyond one for each pod.
	maxVisits = 100_000
)

// affordable is how many pods one check of one group may place with every plugin.
func (a *auditor) affordable() int {
	return maxPairs / max(len(a.cluster.Nodes), 1) / max(len(a.cluster.Policy.Groups()), 2)
}

func (a *auditor) profileFor(pods int, what string) simulation.Profile {
	if pods <= a.affordable() {
		return simulation.Bulkhead
	}
	a.limit("%s were simulated without spread and pod affinity", what)
	return simulation.NodeLocal
}

func (a *auditor) limit(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(a.report.Limits, text) {
		a.report.Limits = append(a.report.Limits, text)
	}
}

// mover is a pod that needs a node.
type mover struct {
	// old is the pod as it is, and next its successor.
	old, next        *v1.Pod
	milliCPU, memory int64
	// reason is the commonest verdict, once no node has taken it.
	reason string
}

// movers puts the largest first, which packs best.
func (a *auditor) movers(pods []*v1.Pod, admitted bool) []*mover {
	var movers []*mover
	options := resource.PodResourcesOptions{Reuse: v1.ResourceList{}}
	for _, pod := range pods {
		requests := resource.PodRequests(pod, options)
		movers = append(movers, &mover{old: pod, next: a.cluster.Successor(pod, admitted), milliCPU: requests.Cpu().MilliValue(), memory: requests.Memory().Value()})
	}
	slices.SortFunc(movers, func(x, y *mover) int {
		return cmp.Or(cmp.Compare(y.milliCPU, x.milliCPU), cmp.Compare(y.memory, x.memory), cmp.Compare(x.old.Namespace, y.old.Namespace), cmp.Compare(x.old.Name, y.old.Name))
	})
	return movers
}

// packing places pods on a set of nodes, and leaves them there.
type packing struct {
	*auditor
	profile simulation.Profile
	nodes   []*v1.Node
	// cursor stays on a node until it turns a pod away.
	cursor, visits int
	// cut says that the work ran out, so that counts are lower bounds.
	cut bool
}

// pack returns the pods that no node takes.
func (p *packing) pack(movers []*mover) (stranded []*mover) {
	for _, m := range movers {
		if p.visits > maxVisits {
			p.cut = true
			break
		}
		if !p.place(m) {
			stranded = append(stranded, m)
		}
	}
	return stranded
}

func (p *packing) place(m *mover) bool {
	cycle := p.simulator.Begin(p.profile, m.next, 0)
	reasons, commonest := map[string]int{}, "no node is left"
	for range p.nodes {
		node := p.nodes[p.cursor]
		verdict := cycle.Verdict(node)
		if verdict.IsSuccess() {
			p.simulator.Bind(m.next, node)
			return true
		}
		reason := verdict.Message()
		if reasons[reason]++; reasons[reason] > reasons[commonest] {
			commonest = reason
		}
		p.cursor = (p.cursor + 1) % len(p.nodes)
		p.visits++
	}
	m.reason = cmp.Or(m.reason, commonest)
	return false
}

// shortage is what it takes to place stranded pods.
type shortage struct {
	// helped pods fit once the models are added. No such node helps the tied ones, whose own rules are in the way.
	helped, tied []*mover
	models       []*v1.Node
	cut          bool
}

// grow adds nodes until the stranded pods fit, each like one of the pod's models.
func (p *packing) grow(stranded []*mover, models func(*mover) []*v1.Node) shortage {
	var s shortage
	for i, m := range stranded {
		// Adding a node costs as much as placing several pods.
		if i > max(p.affordable()/10, 10) {
			s.helped, p.cut = append(s.helped, stranded[i:]...), true
			break
		}
		if len(s.models) > 0 && p.place(m) {
			s.helped = append(s.helped, m)
			continue
		}
		candidates := models(m)
		j := slices.IndexFunc(candidates, func(model *v1.Node) bool { return p.simulator.FitsOnNew(p.profile, m.next, model) })
		if j < 0 {
			s.tied = append(s.tied, m)
			continue
		}
		node := p.simulator.AddNode(candidates[j])
		p.simulator.Bind(m.next, node)
		p.nodes, p.cursor = append(slices.Clip(p.nodes), node), len(p.nodes)
		s.helped, s.models = append(s.helped, m), append(s.models, candidates[j])
	}
	if len(s.models) == 0 {
		s.helped, s.tied = nil, stranded
	}
	s.cut = p.cut
	return s
}

func (s *shortage) count(n int, noun string) string {
	if s.cut {
		return "at least " + phrase.Count(n, noun)
	}
	return phrase.Count(n, noun)
}
