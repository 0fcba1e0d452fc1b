package plan

import (
	"cmp"
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
)

const (
	// coolPressure is the most that a move for Load may put on a node. It is short of the limit, so that noise does not send the pod on.
	coolPressure = 0.95
	// minRelief is the least that such a move must take off its node. An idle pod is not worth a restart.
	minRelief = 0.02
)

// pressureWith is that of the node with these pods, and with the successor of one more, which will use what that does.
func pressureWith(s *cluster.Snapshot, node *v1.Node, pods []*v1.Pod, moved *v1.Pod) float64 {
	return s.Pressure(node, s.Usage.Load(node.Name, pods).Plus(s.Usage.Estimate(moved)))
}

type hotNode struct {
	node     *v1.Node
	pressure float64
	// without has the pressure once a pod has gone, for each that is worth moving.
	without map[*v1.Pod]float64
}

// hotNodes are over their usage by their own reading, and will stay so once the pods that are on their way have gone. The hottest is first.
func (b *rebalancer) hotNodes() []hotNode {
	s := b.snapshot
	var all []hotNode
	for _, node := range s.Nodes {
		if used, _ := s.Usage.Node(node.Name); !s.Policy.NodeGroup(node).MovesFor(v1alpha1.MoveLoad) || s.Pressure(node, used) <= 1 {
			continue
		}
		staying := slices.DeleteFunc(slices.Clone(s.PodsOn(node.Name)), b.isVacating)
		load := s.Usage.Load(node.Name, staying)
		hot := hotNode{node, s.Pressure(node, load), map[*v1.Pod]float64{}}
		for _, pod := range staying {
			if pressure := s.Pressure(node, load.Minus(s.Usage.Estimate(pod))); hot.pressure-pressure >= minRelief {
				hot.without[pod] = pressure
			}
		}
		if hot.pressure > 1 {
			all = append(all, hot)
		}
	}
	slices.SortStableFunc(all, func(a, b hotNode) int { return cmp.Compare(b.pressure, a.pressure) })
	return all
}

// relieveNodes moves one pod off each hot node: the smallest that cools it, or else the largest that can go.
func (b *rebalancer) relieveNodes(willing []*workload, busy map[*workload]bool) {
	if b.snapshot.Usage == nil {
		return
	}
	hot, residents := b.hotNodes(), map[string][]resident{}
	for _, node := range hot {
		residents[node.node.Name] = []resident{}
	}
	for _, w := range willing {
		for _, r := range w.replicas {
			if others, isHot := residents[r.pod.Spec.NodeName]; isHot && r.now == r.pod && !r.astray {
				residents[r.pod.Spec.NodeName] = append(others, residentOf(w, r))
			}
		}
	}
	for _, node := range hot {
		due := filter(residents[node.node.Name], func(r resident) bool {
			_, helps := node.without[r.pod]
			return helps && b.isDue(Fault{r.Workload, r.home, v1alpha1.MoveLoad, r.pod})
		})
		slices.SortStableFunc(due, func(x, y resident) int {
			a, b := node.without[x.pod], node.without[y.pod]
			if a <= coolPressure && b <= coolPressure {
				return cmp.Compare(b, a)
			}
			return cmp.Compare(a, b)
		})
		// A node has one refusal, and none if a pod does move.
		before := len(b.Refusals)
		keep := before + 1
		for _, r := range due {
			if !busy[r.workload] && b.mend(r.workload, v1alpha1.MoveLoad, []*replica{r.replica}) {
				busy[r.workload], keep = true, before
				break
			}
		}
		b.Refusals = b.Refusals[:min(keep, len(b.Refusals))]
	}
}
