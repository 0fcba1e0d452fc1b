package placement

import (
	"context"
	"sync"
	"time"

	v1 "k8s.io/api/core/v1"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"github.com/bulkhead-scheduler/bulkhead/internal/node/nodesearch"
	"github.com/bulkhead-scheduler/bulkhead/pkg/plugins/internal/metrics"
	"github.com/bulkhead-scheduler/bulkhead/pkg/plugins/internal/waiting"
	"github.com/bulkhead-scheduler/bulkhead/pkg/plugins/internal/wake"
	"github.com/bulkhead-scheduler/bulkhead/pkg/policy"
)

// Resolver gives the pods of one profile their Placement.
type Resolver struct {
	// ctx is the scheduler's. A search runs plugins, and For has no context of its own to give them.
	ctx        context.Context
	handle     fwk.Handle
	nodes      corelisters.NodeLister
	classifier classifier
	volumes    volumes
	waker      *wake.Waker
	retries    *retries
	// roster is nil until a pod may overflow. It belongs to the scheduling goroutine.
	roster          *roster
	checksResources func() bool
}

// NewResolver must be called before the handle's informers start. The Resolver works until the context ends.
func NewResolver(ctx context.Context, handle fwk.Handle, source Source) (*Resolver, error) {
	waker, err := wake.New(klog.FromContext(ctx), handle)
	if err != nil {
		return nil, err
	}
	core := handle.SharedInformerFactory().Core().V1()
	r := &Resolver{
		ctx:        ctx,
		handle:     handle,
		nodes:      core.Nodes().Lister(),
		classifier: classifier{source, core.Namespaces().Lister()},
		volumes:    volumes{core.PersistentVolumeClaims().Lister(), core.PersistentVolumes().Lister()},
		waker:      waker,
		retries:    newRetries(core.Pods().Lister()),

		checksResources: sync.OnceValue(func() bool {
			profile, isProfile := handle.(framework.Framework)
			return isProfile && nodesearch.ChecksResources(profile)
		}),
	}
	go r.retries.run(ctx, waker)
	metrics.Register(ctx, r)
	return r, wakeForNamespaces(core.Namespaces().Informer(), waker)
}

// Classify finds the pod's group outside any cycle. No group is open, and Rules is the pod itself.
func (r *Resolver) Classify(pod *v1.Pod) (*Placement, error) {
	return r.classifier.classify(pod)
}

// For returns the pod's Placement in this cycle. The first call of a cycle must not run beside another.
func (r *Resolver) For(state fwk.CycleState, pod *v1.Pod) (*Placement, *fwk.Status) {
	if p := Of(state); p != nil {
		return p, nil
	}
	last := r.retries.take(pod)
	p, err := r.Classify(pod)
	if err != nil {
		return nil, fwk.NewStatus(fwk.UnschedulableAndUnresolvable, err.Error())
	}
	if p.Home != nil {
		if p, err = r.open(state, pod, p, last); err != nil {
			return nil, fwk.AsStatus(err)
		}
	}
	if logger := klog.FromContext(r.ctx).V(4); logger.Enabled() {
		logDecision(logger, pod, p)
	}
	state.Write(stateKey, p)
	return p, nil
}

// open decides which groups the attempt may use.
func (r *Resolver) open(state fwk.CycleState, pod *v1.Pod, p *Placement, last retry) (*Placement, error) {
	nodes, err := r.handle.SnapshotSharedLister().NodeInfos().List()
	if err != nil {
		return nil, err
	}
	p.zoneIsChosen = len(pod.Spec.Volumes) > 0 && hasGroupZoneConstraint(pod, p) && r.volumes.chooseZone(pod, nodes)
	data, _ := state.Read(overflowKey)
	n, simulated := data.(opened)
	if len(p.Home.OverflowTo) == 0 || simulated && n == 0 {
		return p.opening(pod, 0, nil), nil
	}
	if simulated {
		r.roster = r.roster.refreshed(p.Policy, nodes)
		return p.opening(pod, int(n), homePlatforms(pod, p, r.roster)), nil
	}
	profile, canSearch := r.handle.(framework.Framework)
	if !canSearch {
		return p.opening(pod, 0, nil), nil
	}

	// When preemption succeeds, no PostFilter of ours runs to plan the next attempt, and the victims may never leave.
	next := retry{at: time.Now().Add(followUp)}
	defer func() { r.retries.put(pod, next) }()
	triedAtHome := last.failedAt == p.Home
	if due, isKnown := waiting.OverflowDue(pod, p.Home); !triedAtHome && (!isKnown || time.Now().Before(due)) {
		if isKnown {
			next.at = due
		}
		return p.opening(pod, 0, nil), nil
	}
	r.roster = r.roster.refreshed(p.Policy, nodes)
	s := r.newSearch(profile, state, pod, p)
	p = s.run(r.ctx, triedAtHome)
	if p.Refusals != nil {
		next = retry{refusedBy: s.refusedBy}
	}
	return p, nil
}

func logDecision(logger klog.Logger, pod *v1.Pod, p *Placement) {
	rule := "none"
	if _, matched := p.Policy.Explain(pod, p.Namespace); matched != nil {
		rule = matched.Path
	}
	if p.Home == nil {
		logger.Info("Pod is in no group", "pod", klog.KObj(pod), "rule", rule, "agent", policy.IsAgent(pod))
		return
	}
	logger.Info("Pod is in a group", "pod", klog.KObj(pod), "group", p.Home.Name, "rule", rule, "open", groupNames(p.Open))
}
