package bench

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
)

// Each group's pods live in the namespace of its name, and its nodes carry that name in poolLabel.
const (
	infra = "infra"
	app   = "app"

	poolLabel = "pool"
	taintKey  = "dedicated"
)

// Workload is a kind of cluster and of pods to place in it.
type Workload struct {
	Name    string
	Summary string

	// group is that of the measured pods.
	group string
	// spread applies to nodes and zones, in both groups.
	spread v1alpha1.SpreadMode
	// replicas is the size of a set in a cluster that is large enough for it.
	replicas int
	// full clusters have room on one node in five.
	full bool
	// largePods have what a chart's have: environment, probes and volumes.
	largePods bool
	// backlog is how many pods that fit nowhere wait meanwhile.
	backlog int
	// overflows says that the group is full, and that its pods go to app.
	overflows bool
	// preempts says that the group is full, and that each of its new pods must preempt one pod.
	preempts bool
	// isMixed says that the priorities, sizes and ages of those pods vary, and that some have a PodDisruptionBudget.
	isMixed bool
	// usage is that of both groups.
	usage *v1alpha1.Usage
}

// Workloads returns every workload. The first is the default.
func Workloads() []Workload {
	return []Workload{
		{
			Name: "required", Summary: "required anti-affinity and hard zone spread, in sets of 50",
			group: app, spread: v1alpha1.SpreadRequired, replicas: 50,
		},
		{
			Name: "preferred", Summary: "the preferred forms of both",
			group: app, spread: v1alpha1.SpreadPreferred, replicas: 50,
		},
		{
			Name: "plain", Summary: "Deployments' pods without rules, which get kube-scheduler's default spreading",
			group: app, spread: v1alpha1.SpreadNone, replicas: 50,
		},
		{
			Name: "infra", Summary: "as required, in the group that has a tenth of the nodes",
			group: infra, spread: v1alpha1.SpreadRequired, replicas: 50,
		},
		{
			Name: "large-sets", Summary: "as required, in sets of 1,000",
			group: app, spread: v1alpha1.SpreadRequired, replicas: 1000,
		},
		{
			Name: "full", Summary: "as required, with 95% of CPU requested and room on one node in five",
			group: app, spread: v1alpha1.SpreadRequired, replicas: 50, full: true,
		},
		{
			Name: "large-pods", Summary: "as required, with pods that have a chart's environment, probes and volumes",
			group: app, spread: v1alpha1.SpreadRequired, replicas: 50, largePods: true,
		},
		{
			Name: "backlog", Summary: "as required, while 100 pods that fit nowhere wait",
			group: app, spread: v1alpha1.SpreadRequired, replicas: 50, backlog: 100,
		},
		{
			Name: "overflow", Summary: "as infra, but that group is full and overflows to app",
			group: infra, spread: v1alpha1.SpreadRequired, replicas: 50, overflows: true,
		},
		{
			Name: "preemption", Summary: "as plain, but the group is full and each pod preempts one other; floor sits this out",
			group: app, spread: v1alpha1.SpreadNone, replicas: 50, preempts: true,
		},
		{
			Name: "preemption-mixed", Summary: "as preemption, with priorities, sizes and ages that vary, and PodDisruptionBudgets",
			group: app, spread: v1alpha1.SpreadNone, replicas: 50, preempts: true, isMixed: true,
		},
		{
			Name: "usage", Summary: "as required, in groups that have usage, with metrics.k8s.io served",
			group: app, spread: v1alpha1.SpreadRequired, replicas: 50, usage: &v1alpha1.Usage{CPU: 70, Memory: 80},
		},
	}
}

// host is the group on whose nodes the measured pods should land.
func (w Workload) host() string {
	if w.overflows {
		return app
	}
	return w.group
}

func (w Workload) policy() *v1alpha1.PlacementPolicy {
	spread := &v1alpha1.Spread{Nodes: w.spread, Zones: w.spread}
	var overflow *v1alpha1.Overflow
	if w.overflows {
		overflow = &v1alpha1.Overflow{To: []v1alpha1.GroupName{app}}
	}
	return &v1alpha1.PlacementPolicy{
		TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: v1alpha1.Kind},
		ObjectMeta: metav1.ObjectMeta{Name: v1alpha1.PolicyName},
		Spec: v1alpha1.PlacementPolicySpec{Groups: []v1alpha1.Group{
			{
				Name:     infra,
				Nodes:    []v1alpha1.NodeRule{{Label: poolLabel, Values: []v1alpha1.LabelValue{infra}}},
				Pods:     []v1alpha1.PodRule{{Namespaces: []v1alpha1.NamespaceName{infra}}},
				Spread:   spread,
				Overflow: overflow,
				Usage:    w.usage,
			},
			{Name: app, Spread: spread, Usage: w.usage},
		}},
	}
}
