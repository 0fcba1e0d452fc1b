package agentroom

import (
	"maps"
	"sync"

	v1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
)

// ledger remembers each node's holds for one set of agents, so that a cycle works out only those of nodes that changed.
type ledger struct {
	agents Agents

	mu     sync.RWMutex
	byNode map[string]entry
}

// An entry is not modified once it is in the ledger.
type entry struct {
	generation int64
	holds      []Hold
	// runs has the answers of runsOn for this Node object. They are costly, and outlast any change to the node's pods.
	node *v1.Node
	runs map[*Agent]bool
}

// holds relies on generations being unique across all NodeInfos, preemption's copies among them.
func (l *ledger) holds(logger klog.Logger, info fwk.NodeInfo) []Hold {
	node := info.Node()
	l.mu.RLock()
	known, ok := l.byNode[node.Name]
	l.mu.RUnlock()
	if ok && known.generation == info.GetGeneration() {
		return known.holds
	}

	next := entry{generation: info.GetGeneration(), node: node, runs: map[*Agent]bool{}}
	if known.node == node {
		maps.Copy(next.runs, known.runs)
	}
	next.holds = l.agents.holds(podsOf(info), func(a *Agent) bool {
		if _, asked := next.runs[a]; !asked {
			next.runs[a] = a.runsOn(logger, node)
		}
		return next.runs[a]
	})
	l.mu.Lock()
	defer l.mu.Unlock()
	l.byNode[node.Name] = next
	return next.holds
}
