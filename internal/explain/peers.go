package explain

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/interpodaffinity"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/podtopologyspread"

	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
)

// rules returns the pod with all the rules that its scheduler applies.
func (q *pendingPod) rules() *v1.Pod {
	if !q.isBulkheads {
		return q.pod
	}
	return q.snapshot.Policy.Rules(q.pod, q.snapshot.NamespaceLabels(q.pod.Namespace))
}

func (q *pendingPod) describeAffinity(o *Obstacle, nodes []*v1.Node) {
	rules, err := framework.NewPodInfo(q.rules())
	if err != nil {
		return // then the reason is this error
	}
	if o.Reason == interpodaffinity.ErrReasonAffinityRulesNotMatch {
		var parts []string
		for _, term := range rules.RequiredAffinityTerms {
			parts = append(parts, fmt.Sprintf("must share %s with a pod labelled %s", domainName(term.TopologyKey), term.Selector))
		}
		o.Detail = strings.Join(parts, "; ")
		return
	}
	near, key := q.nearness(nodes), ""
	for _, other := range q.snapshot.Pods {
		terms, target := rules.RequiredAntiAffinityTerms, other
		if o.Reason == interpodaffinity.ErrReasonExistingAntiAffinityRulesNotMatch {
			terms, target = antiAffinityOf(other), q.pod
		}
		if i := slices.IndexFunc(terms, func(term fwk.AffinityTerm) bool {
			return term.Matches(target, q.snapshot.NamespaceLabels(target.Namespace)) && near(other, term.TopologyKey)
		}); i >= 0 {
			o.Pods, key = append(o.Pods, podName(other)), terms[i].TopologyKey
		}
	}
	if len(o.Pods) > 0 {
		o.Detail = fmt.Sprintf("may not share %s with %s", domainName(key), Some(o.Pods))
	}
}

func antiAffinityOf(pod *v1.Pod) []fwk.AffinityTerm {
	terms, err := fwk.GetAffinityTerms(pod, fwk.GetPodAntiAffinityTerms(pod.Spec.Affinity))
	if err != nil {
		return nil // the scheduler ignores such terms too
	}
	return terms
}

// nearness returns a test of whether a pod is in the same domain as one of the nodes.
func (q *pendingPod) nearness(nodes []*v1.Node) func(pod *v1.Pod, key string) bool {
	domains := map[string]sets.Set[string]{}
	return func(pod *v1.Pod, key string) bool {
		if domains[key] == nil {
			domains[key] = sets.New[string]()
			for _, node := range nodes {
				if value, ok := node.Labels[key]; ok {
					domains[key].Insert(value)
				}
			}
		}
		node := q.snapshot.Node(pod.Spec.NodeName)
		return node != nil && domains[key].Has(node.Labels[key])
	}
}

func domainName(key string) string {
	switch key {
	case v1.LabelHostname:
		return "a node"
	case v1.LabelTopologyZone:
		return "a zone"
	default:
		return "a value of " + key
	}
}

func (q *pendingPod) describeSpread(o *Obstacle) {
	var parts []string
	for _, c := range q.rules().Spec.TopologySpreadConstraints {
		switch {
		case c.WhenUnsatisfiable != v1.DoNotSchedule:
		case o.Reason == podtopologyspread.ErrReasonNodeLabelNotMatch:
			parts = append(parts, "needs nodes labelled "+c.TopologyKey)
		default:
			text := fmt.Sprintf("its peers are %s, and may differ by %d", q.peerCounts(&c), c.MaxSkew)
			if c.MinDomains != nil {
				text += fmt.Sprintf(" over at least %d domains", *c.MinDomains)
			}
			parts = append(parts, text)
		}
	}
	o.Detail = strings.Join(parts, "; ")
}

// peerCounts counts the pods that a constraint selects in each domain of the pod's nodes.
func (q *pendingPod) peerCounts(c *v1.TopologySpreadConstraint) string {
	selector, err := metav1.LabelSelectorAsSelector(c.LabelSelector)
	if err != nil {
		selector = labels.Nothing()
	}
	counts := map[string]int{}
	for _, node := range q.snapshot.NodesOf(q.home) {
		domain, ok := node.Labels[c.TopologyKey]
		if !ok || !cluster.Selects(q.pod, node) {
			continue
		}
		peers := 0
		for _, pod := range q.snapshot.PodsOn(node.Name) {
			if pod.Namespace == q.pod.Namespace && pod.DeletionTimestamp == nil && selector.Matches(labels.Set(pod.Labels)) {
				peers++
			}
		}
		counts[domain] += peers
	}
	var parts []string
	for _, domain := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, fmt.Sprintf("%d in %s", counts[domain], domain))
	}
	return Some(parts)
}
