// Package agentroom keeps room on each node for the DaemonSet pods that should run there and do not yet.
package agentroom

import (
	"context"
	"errors"
	"sync/atomic"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/apimachinery/pkg/labels"
	corelisters "k8s.io/client-go/listers/core/v1"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	schedutil "k8s.io/kubernetes/pkg/scheduler/util"

	"github.com/bulkhead-scheduler/bulkhead/pkg/plugins/internal/metrics"
	"github.com/bulkhead-scheduler/bulkhead/pkg/plugins/internal/wake"
	"github.com/bulkhead-scheduler/bulkhead/pkg/plugins/names"
	"github.com/bulkhead-scheduler/bulkhead/pkg/policy"
)

// Name is the plugin's name in a profile.
const Name = names.AgentRoom

// AgentRoom is the plugin.
type AgentRoom struct {
	logger klog.Logger
	lister *Lister
	nodes  corelisters.NodeLister
	pods   corelisters.PodLister

	// fresh is cleared when anything that defines an agent changes. Only PreFilter touches ledger.
	fresh  atomic.Bool
	ledger *ledger
}

var (
	_ fwk.PreFilterPlugin   = &AgentRoom{}
	_ fwk.FilterPlugin      = &AgentRoom{}
	_ fwk.EnqueueExtensions = &AgentRoom{}
	_ fwk.SignPlugin        = &AgentRoom{}
)

// New must be called before the handle's informers start.
func New(ctx context.Context, handle fwk.Handle) (*AgentRoom, error) {
	factory := handle.SharedInformerFactory()
	pl := &AgentRoom{
		logger: klog.FromContext(ctx),
		lister: NewLister(factory),
		nodes:  factory.Core().V1().Nodes().Lister(),
		pods:   factory.Core().V1().Pods().Lister(),
	}
	waker, err := wake.New(pl.logger, handle)
	if err != nil {
		return nil, err
	}
	changed := func() {
		pl.fresh.Store(false)
		waker.All()
	}
	metrics.Register(ctx, pl)
	return pl, errors.Join(
		wake.OnChange(factory.Apps().V1().DaemonSets().Informer(), agentChanged, func(*appsv1.DaemonSet) { changed() }),
		wake.OnChange(factory.Scheduling().V1().PriorityClasses().Informer(), always, func(*schedulingv1.PriorityClass) { changed() }),
		wake.OnChange(factory.Node().V1().RuntimeClasses().Informer(), always, func(*nodev1.RuntimeClass) { changed() }),
	)
}

func agentChanged(before, after *appsv1.DaemonSet) bool {
	return before.UID != after.UID || before.Generation != after.Generation || !before.DeletionTimestamp.Equal(after.DeletionTimestamp)
}

func always[T any](_, _ *T) bool {
	return true
}

// Name implements fwk.Plugin.
func (*AgentRoom) Name() string {
	return Name
}

// current returns the ledger for a cycle. It starts a new one when most of the nodes in the old one have gone.
func (pl *AgentRoom) current(nodes int) (*ledger, error) {
	if pl.fresh.Swap(true) && len(pl.ledger.byNode) <= 2*nodes {
		return pl.ledger, nil
	}
	agents, err := pl.lister.List()
	if err != nil {
		pl.fresh.Store(false)
		return nil, err
	}
	pl.ledger = &ledger{agents: agents, byNode: map[string]entry{}}
	return pl.ledger, nil
}

// SignPod gives what decides whether holds apply. Other plugins sign the pod's requests and ports.
func (*AgentRoom) SignPod(_ context.Context, pod *v1.Pod) ([]fwk.SignFragment, *fwk.Status) {
	return []fwk.SignFragment{
		{Key: "v1.Pod.Spec.Priority", Value: corev1helpers.PodPriority(pod)},
		{Key: "bulkhead.dev/agent", Value: policy.IsAgent(pod)},
	}, nil
}

// EventsToRegister leaves out DaemonSets and classes, for which New's handlers wake pods.
func (*AgentRoom) EventsToRegister(context.Context) ([]fwk.ClusterEventWithHint, error) {
	return []fwk.ClusterEventWithHint{
		{Event: fwk.ClusterEvent{Resource: fwk.AssignedPod, ActionType: fwk.Add}, QueueingHintFn: isSchedulableAfterAgentBound},
		{Event: fwk.ClusterEvent{Resource: fwk.AssignedPod, ActionType: fwk.Delete | fwk.UpdatePodScaleDown}},
		{Event: fwk.ClusterEvent{Resource: fwk.TargetPod, ActionType: fwk.UpdatePodScaleDown}},
		{Event: fwk.ClusterEvent{Resource: fwk.Node, ActionType: fwk.Add | fwk.UpdateNodeAllocatable | fwk.UpdateNodeLabel | fwk.UpdateNodeTaint}},
	}, nil
}

func isSchedulableAfterAgentBound(_ klog.Logger, _ *v1.Pod, oldObj, newObj any) (fwk.QueueingHint, error) {
	if _, bound, err := schedutil.As[*v1.Pod](oldObj, newObj); err != nil || policy.IsAgent(bound) {
		return fwk.Queue, err
	}
	return fwk.QueueSkip, nil
}

// Report implements metrics.Reporter. It works from the informers, since the ledger knows only the nodes that cycles visit.
func (pl *AgentRoom) Report(report *metrics.Report) {
	agents, err := pl.lister.List()
	if err != nil || len(agents) == 0 {
		return
	}
	nodes, _ := pl.nodes.List(labels.Everything()) // a lister fails only on objects without metadata
	pods, _ := pl.pods.List(labels.Everything())
	byNode := map[string][]*v1.Pod{}
	for _, pod := range pods {
		if policy.IsAgent(pod) {
			byNode[pod.Spec.NodeName] = append(byNode[pod.Spec.NodeName], pod)
		}
	}
	report.AgentHolds = 0
	for _, node := range nodes {
		report.AgentHolds += len(agents.holds(byNode[node.Name], func(a *Agent) bool { return a.runsOn(pl.logger, node) }))
	}
}
