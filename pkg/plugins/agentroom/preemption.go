package agentroom

import (
	"context"

	extenderv1 "k8s.io/kube-scheduler/extender/v1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/defaultpreemption"
	"k8s.io/kubernetes/pkg/scheduler/framework/preemption"

	"github.com/bulkhead-scheduler/bulkhead/internal/node/nodesearch"
	"github.com/bulkhead-scheduler/bulkhead/internal/node/victims"
	"github.com/bulkhead-scheduler/bulkhead/pkg/policy"
)

// spareAgents makes agents the last choice among victims of equal priority, since they have no other node to go to.
// It sets the hooks of the profile's own DefaultPreemption, which so keeps its name and its pluginConfig.
func spareAgents(handle fwk.Handle) {
	profile, ok := handle.(framework.Framework)
	if !ok {
		return
	}
	if pl := nodesearch.Preemption(profile); pl != nil {
		pl.MoreImportantVictim = moreImportant
		pl.Evaluator.Interface = sparing{pl}
	}
}

// moreImportant orders the victims of one node.
func moreImportant(a, b preemption.Victim) bool {
	isAgent := func(victim preemption.Victim) bool { return policy.IsAgent(victim.Pods()[0].GetPod()) }
	if a.Priority() == b.Priority() && isAgent(a) != isAgent(b) {
		return isAgent(a)
	}
	return preemption.MoreImportantVictim(a, b)
}

type sparing struct {
	*defaultpreemption.DefaultPreemption
}

// OrderedScoreFuncs chooses among nodes. It can only replace upstream's criteria, so package victims repeats them around its own.
func (sparing) OrderedScoreFuncs(_ context.Context, byNode map[string]*extenderv1.Victims) []func(node string) int64 {
	ranks := make(map[string]victims.Rank, len(byNode))
	for node, chosen := range byNode {
		ranks[node] = victims.RankOf(chosen)
	}
	scores := make([]func(string) int64, victims.Criteria)
	for i := range scores {
		scores[i] = func(node string) int64 { return -ranks[node][i] }
	}
	return scores
}
