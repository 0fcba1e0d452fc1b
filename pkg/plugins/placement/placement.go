// Package placement works out, once for each scheduling cycle, what the policy asks of the pod.
// Every plugin of a cycle gets the same answer, whatever changes meanwhile.
package placement

import (
	"context"
	"fmt"
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"

	"github.com/bulkhead-scheduler/bulkhead/pkg/plugins/internal/metrics"
	"github.com/bulkhead-scheduler/bulkhead/pkg/plugins/internal/wake"
	"github.com/bulkhead-scheduler/bulkhead/pkg/policy"
)

const stateKey fwk.StateKey = "bulkhead.dev/placement"

// Placement is what the policy asks of one pod in one attempt. It must not be modified.
type Placement struct {
	Policy *policy.Policy
	// Namespace holds the labels of the pod's namespace.
	Namespace labels.Set
	// Home is nil for a pod that is in no group.
	Home *policy.Group
	// Open is Home followed by the overflow groups that this attempt may use.
	Open []*policy.Group
	// Rules is the pod with the open groups' node affinity and Home's spread written in.
	Rules *v1.Pod
}

// Clone implements fwk.StateData.
func (p *Placement) Clone() fwk.StateData {
	return p
}

// Overflowing reports whether groups other than home are open.
func (p *Placement) Overflowing() bool {
	return len(p.Open) > 1
}

// Reaches reports whether any attempt could put the pod on the node.
func (p *Placement) Reaches(node *v1.Node) bool {
	return p.Home == nil || slices.Contains(p.Home.Reach(), p.Policy.NodeGroup(node))
}

// Resolver gives the pods of one profile their Placement.
type Resolver struct {
	source     Source
	namespaces corelisters.NamespaceLister
	nodes      corelisters.NodeLister
	pods       corelisters.PodLister
	waker      *wake.Waker
	retries    *retries
}

// NewResolver must be called before the handle's informers start. The Resolver works until the context ends.
func NewResolver(ctx context.Context, handle fwk.Handle, source Source) (*Resolver, error) {
	waker, err := wake.New(klog.FromContext(ctx), handle)
	if err != nil {
		return nil, err
	}
	core := handle.SharedInformerFactory().Core().V1()
	r := &Resolver{
		source:     source,
		namespaces: core.Namespaces().Lister(),
		nodes:      core.Nodes().Lister(),
		pods:       core.Pods().Lister(),
		waker:      waker,
		retries:    newRetries(core.Pods().Lister()),
	}
	relabelled := func(before, after *v1.Namespace) bool { return !maps.Equal(before.Labels, after.Labels) }
	if err := wake.OnChange(core.Namespaces().Informer(), relabelled, r.wakeFor); err != nil {
		return nil, err
	}
	go r.retries.run(ctx, waker)
	metrics.Register(ctx, r)
	return r, nil
}

// wakeFor wakes the pods to which the namespace's labels matter: its own, and those that select namespaces.
func (r *Resolver) wakeFor(namespace *v1.Namespace) {
	if namespace != nil {
		r.waker.Pods(slices.DeleteFunc(r.waker.Pending(), func(pod *v1.Pod) bool {
			return pod.Namespace != namespace.Name && !policy.SelectsNamespaces(pod)
		}))
	}
}

// RetryIfChanged has a pod tried again if this failing cycle has judged an outdated copy of it. The queue can spend
// the wake-up for a change on the copy from before the change, and nothing would then retry the pod for five minutes.
func (r *Resolver) RetryIfChanged(pod *v1.Pod) {
	latest, err := r.pods.Pods(pod.Namespace).Get(pod.Name)
	if err == nil && latest.UID == pod.UID && (latest.Generation != pod.Generation || !maps.Equal(latest.Labels, pod.Labels)) {
		r.waker.Pods([]*v1.Pod{latest})
	}
}

// For returns the pod's Placement in this cycle. The first call of a cycle must not run beside another.
func (r *Resolver) For(state fwk.CycleState, pod *v1.Pod) (*Placement, *fwk.Status) {
	if data, err := state.Read(stateKey); err == nil {
		if p, ok := data.(*Placement); ok {
			return p, nil
		}
	}
	next := r.retries.take(pod)
	p, err := r.Classify(pod)
	if err != nil {
		return nil, fwk.NewStatus(fwk.UnschedulableAndUnresolvable, err.Error())
	}
	if p.Home != nil {
		p.Open = p.Home.Open(next.overflowGroups(state, p.Home))
		p.Rules = p.Home.OpenRules(pod, p.Namespace, p.Open)
	}
	state.Write(stateKey, p)
	return p, nil
}

// Classify finds the pod's group outside any cycle. No group is open, and Rules is the pod itself.
func (r *Resolver) Classify(pod *v1.Pod) (*Placement, error) {
	p := &Placement{Rules: pod}
	// A pod that has a node is here only to be resized.
	if policy.IsAgent(pod) || pod.Spec.NodeName != "" {
		return p, nil
	}
	var err error
	if p.Policy, err = r.source(); err != nil || p.Policy == nil {
		return p, err
	}
	// Pods and namespaces arrive on separate watches. To guess at the labels could put the pod in the wrong group.
	namespace, err := r.namespaces.Get(pod.Namespace)
	if err != nil {
		return p, fmt.Errorf("waiting to see the pod's namespace: %w", err)
	}
	p.Namespace = namespace.Labels
	p.Home = p.Policy.PodGroup(pod, p.Namespace)
	return p, nil
}

// Report implements metrics.Reporter.
func (r *Resolver) Report(report *metrics.Report) {
	p, err := r.source()
	report.PolicyUsable = err == nil
	if p == nil {
		return
	}
	report.PolicyGeneration = p.Generation
	for _, group := range p.Groups() {
		report.GroupNodes[group.Name] = 0
	}
	nodes, _ := r.nodes.List(labels.Everything()) // a lister fails only on objects without metadata
	for _, node := range nodes {
		report.GroupNodes[p.NodeGroup(node).Name]++
	}
	for _, pod := range r.waker.Pending() {
		if placed, _ := r.Classify(pod); placed.Home != nil && len(pod.Spec.SchedulingGates) == 0 {
			report.GroupPendingPods[placed.Home.Name]++
		}
	}
}
