package nodeusage

import (
	"context"
	"slices"

	v1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"

	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
	"github.com/bulkhead-scheduler/bulkhead/pkg/policy"
)

// NormalizeScore lets spread outweigh load, which no weight could promise: only the nodes that are best for the pod's
// preferred spread and affinity keep their score. The scheduler's default spread, which no one has asked for, does not count.
func (pl *NodeUsage) NormalizeScore(ctx context.Context, state fwk.CycleState, pod *v1.Pod, scores fwk.NodeScoreList) *fwk.Status {
	s := readState(state)
	if s == nil || !hasPreferences(s.rules) {
		return nil
	}
	total := make([]int64, len(scores))
	for _, plugin := range pl.spreaders() {
		if state.GetSkipScorePlugins().Has(plugin.Name()) {
			continue
		}
		for i, score := range scoresOf(ctx, plugin, state, pod, s.nodes) {
			total[i] += score.Score
		}
	}
	best := slices.Max(total)
	for i := range scores {
		if total[i] < best {
			scores[i].Score = 0
		}
	}
	return nil
}

// scoresOf is in the order of the nodes, as the framework's lists are. It returns none for a plugin that cannot
// score, such as one that the profile uses only to filter.
func scoresOf(ctx context.Context, plugin fwk.ScorePlugin, state fwk.CycleState, pod *v1.Pod, nodes []fwk.NodeInfo) fwk.NodeScoreList {
	scores := make(fwk.NodeScoreList, len(nodes))
	for i, node := range nodes {
		score, status := plugin.Score(ctx, state, pod, node)
		if !status.IsSuccess() {
			return nil
		}
		scores[i] = fwk.NodeScore{Name: node.Node().Name, Score: score}
	}
	if !plugin.ScoreExtensions().NormalizeScore(ctx, state, pod, scores).IsSuccess() {
		return nil
	}
	return scores
}

func hasPreferences(pod *v1.Pod) bool {
	for _, mode := range policy.AffinityTerms(pod) {
		if mode == v1alpha1.SpreadPreferred {
			return true
		}
	}
	return slices.ContainsFunc(pod.Spec.TopologySpreadConstraints, func(c v1.TopologySpreadConstraint) bool { return c.WhenUnsatisfiable == v1.ScheduleAnyway })
}
