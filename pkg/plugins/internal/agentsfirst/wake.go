package agentsfirst

import (
	"context"
	"sync"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"

	"github.com/bulkhead-scheduler/bulkhead/internal/node/agentwait"
	"github.com/bulkhead-scheduler/bulkhead/internal/seq"
	"github.com/bulkhead-scheduler/bulkhead/pkg/plugins/internal/metrics"
	"github.com/bulkhead-scheduler/bulkhead/pkg/plugins/internal/wake"
	"github.com/bulkhead-scheduler/bulkhead/pkg/policy"
)

// ReasonTimedOut is the reason of the Event on a node that has stopped waiting for its agents.
const ReasonTimedOut = "AgentsTimedOut" // On a Node: the node took pods before an agent was Ready.

// waiters are the pods whose last attempt has ended in a wait.
type waiters struct {
	waker *wake.Waker

	mu   sync.Mutex
	uids sets.Set[types.UID]
}

func (w *waiters) add(pod *v1.Pod) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.uids == nil {
		w.uids = sets.New[types.UID]()
	}
	w.uids.Insert(pod.UID)
}

// wake has them tried again. A pod that still has to wait adds itself again.
func (w *waiters) wake() {
	w.mu.Lock()
	uids := w.uids
	w.uids = nil
	w.mu.Unlock()
	if len(uids) > 0 {
		w.waker.Pods(seq.Filter(w.waker.Pending(), func(pod *v1.Pod) bool { return uids.Has(pod.UID) }))
	}
}

// podChanged wakes the waiters when the last agent of a new node has become Ready.
func (pl *AgentsFirst) podChanged(before, after *v1.Pod) {
	if !policy.IsAgent(after) || !agentwait.IsReady(after) || before != nil && policy.IsAgent(before) && agentwait.IsReady(before) {
		return
	}
	j := pl.newJudge(time.Now())
	node, err := pl.nodes.Get(after.Spec.NodeName)
	if j != nil && err == nil && j.isNew(node) && len(j.missing(node)) == 0 {
		pl.waiters.wake()
	}
}

// reportTimeouts tells of each node that reaches its deadline without its agents, from now until ctx ends.
func (pl *AgentsFirst) reportTimeouts(ctx context.Context, synced ...cache.InformerSynced) {
	if !cache.WaitForCacheSync(ctx.Done(), synced...) {
		return
	}
	last := time.Now()
	wait.UntilWithContext(ctx, func(context.Context) {
		now := time.Now()
		if j := pl.newJudge(now); j != nil {
			pl.reportTimeoutsSince(klog.FromContext(ctx), j, last)
		}
		last = now
	}, time.Second)
}

func (pl *AgentsFirst) reportTimeoutsSince(logger klog.Logger, j *judge, last time.Time) {
	nodes, _ := pl.nodes.List(labels.Everything()) // a lister fails only on objects without metadata
	for _, node := range nodes {
		if j.isNew(node) || !agentwait.Deadline(j.policy, node).After(last) {
			continue
		}
		if missing := j.missing(node); len(missing) > 0 {
			metrics.AgentTimeouts.Inc()
			logger.Info("A node no longer waits for its agents", "node", klog.KObj(node), "daemonSets", agentwait.Names(missing))
			pl.handle.EventRecorder().WithLogger(logger).Eventf(node, nil, v1.EventTypeWarning, ReasonTimedOut, "Scheduling",
				"DaemonSet %s has no Ready pod here after %s, so other pods no longer wait for it", agentwait.Names(missing), j.policy.AgentTimeout())
			pl.waiters.wake()
		}
	}
}
