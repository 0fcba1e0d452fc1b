package grouptopologyspread

import (
	"encoding/json"
	"slices"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/informers"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/klog/v2"
	"k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/helper"
	"k8s.io/utils/ptr"

	"github.com/bulkhead-scheduler/bulkhead/pkg/plugins/internal/wrapper"
	"github.com/bulkhead-scheduler/bulkhead/pkg/plugins/podindex"
)

// narrower chooses what the in-tree plugin is shown.
type narrower struct {
	logger              klog.Logger
	comparisonOperators bool
	// The rest is for pods without constraints, which get the profile's defaults.
	hardDefaults    bool
	defaultSelector func(*v1.Pod) labels.Selector
}

func newNarrower(logger klog.Logger, args *config.PodTopologySpreadArgs, factory informers.SharedInformerFactory) *narrower {
	services, controllers := factory.Core().V1().Services().Lister(), factory.Core().V1().ReplicationControllers().Lister()
	replicaSets, statefulSets := factory.Apps().V1().ReplicaSets().Lister(), factory.Apps().V1().StatefulSets().Lister()
	return &narrower{
		logger:              logger,
		comparisonOperators: wrapper.Features().EnableTaintTolerationComparisonOperators,
		hardDefaults:        slices.ContainsFunc(args.DefaultConstraints, isHard),
		defaultSelector: func(pod *v1.Pod) labels.Selector {
			return helper.DefaultSelector(pod, services, controllers, replicaSets, statefulSets)
		},
	}
}

func isHard(c v1.TopologySpreadConstraint) bool {
	return c.WhenUnsatisfiable == v1.DoNotSchedule
}

// forFilter selects the pods that count, and enough of the other domains for the minimum to come out right.
// Two empty domains keep the minimum at zero when a nominated pod is added to one of them; minDomains of them
// keep the in-tree plugin from concluding that there are too few.
func (n *narrower) forFilter(s *podindex.Selection, pod *v1.Pod) bool {
	if len(pod.Spec.TopologySpreadConstraints) == 0 {
		return !n.hardDefaults
	}
	hard := slices.DeleteFunc(slices.Clone(pod.Spec.TopologySpreadConstraints), func(c v1.TopologySpreadConstraint) bool { return !isHard(c) })
	if len(hard) == 0 {
		return true
	}
	if !n.addCounted(s, pod, hard) {
		return false
	}
	affinity := nodeaffinity.GetRequiredNodeAffinity(pod)
	for i := range hard {
		c := &hard[i]
		s.AddDomains(c.TopologyKey, max(2, int(ptr.Deref(c.MinDomains, 0))), func(node *v1.Node) bool {
			return hasKeys(node, hard) && n.includes(c, pod, affinity, node)
		})
	}
	return true
}

// forScore needs no empty domains: the in-tree plugin takes them from the candidates.
func (n *narrower) forScore(s *podindex.Selection, pod *v1.Pod) bool {
	defer s.AddAnyNode() // it does not score at all if its lister is empty
	if len(pod.Spec.TopologySpreadConstraints) == 0 {
		if selector := n.defaultSelector(pod); !selector.Empty() {
			s.AddMatching(pod.Namespace, selector)
		}
		return true
	}
	return n.addCounted(s, pod, slices.DeleteFunc(slices.Clone(pod.Spec.TopologySpreadConstraints), isHard))
}

// addCounted selects the pods that the constraints count. With several constraints it ignores matchLabelKeys, which can only narrow a selector.
func (n *narrower) addCounted(s *podindex.Selection, pod *v1.Pod, constraints []v1.TopologySpreadConstraint) bool {
	if len(constraints) == 1 && len(constraints[0].MatchLabelKeys) == 0 {
		return n.addCountedByIndex(s, pod, constraints[0])
	}
	for _, c := range constraints {
		selector, err := metav1.LabelSelectorAsSelector(c.LabelSelector)
		if err != nil {
			return false
		}
		s.AddMatching(pod.Namespace, selector)
	}
	return true
}

// addCountedByIndex has the index do the counting for a single constraint, which is what a group adds.
func (n *narrower) addCountedByIndex(s *podindex.Selection, pod *v1.Pod, c v1.TopologySpreadConstraint) bool {
	selector, err := metav1.LabelSelectorAsSelector(c.LabelSelector)
	if err != nil {
		return false
	}
	// These are all the fields that decide which pods count, and where.
	inputs := v1.PodSpec{TopologySpreadConstraints: []v1.TopologySpreadConstraint{c}, NodeSelector: pod.Spec.NodeSelector, Tolerations: pod.Spec.Tolerations}
	if pod.Spec.Affinity != nil {
		inputs.Affinity = &v1.Affinity{NodeAffinity: pod.Spec.Affinity.NodeAffinity}
	}
	id, err := json.Marshal(&inputs)
	if err != nil {
		return false
	}
	affinity := nodeaffinity.GetRequiredNodeAffinity(pod)
	s.AddCounted(podindex.Count{
		ID: pod.Namespace + string(id), Namespace: pod.Namespace, Selector: selector, TopologyKey: c.TopologyKey,
		Includes: func(node *v1.Node) bool {
			return labels.Set(node.Labels).Has(c.TopologyKey) && n.includes(&c, pod, affinity, node)
		},
	})
	return true
}

func hasKeys(node *v1.Node, constraints []v1.TopologySpreadConstraint) bool {
	return !slices.ContainsFunc(constraints, func(c v1.TopologySpreadConstraint) bool { return !labels.Set(node.Labels).Has(c.TopologyKey) })
}

// includes must agree with the in-tree plugin's inclusion policies, or a domain would be represented by a node
// that the plugin passes over. The oracle test holds the two together.
func (n *narrower) includes(c *v1.TopologySpreadConstraint, pod *v1.Pod, affinity nodeaffinity.RequiredNodeAffinity, node *v1.Node) bool {
	if ptr.Deref(c.NodeAffinityPolicy, v1.NodeInclusionPolicyHonor) == v1.NodeInclusionPolicyHonor {
		if match, _ := affinity.Match(node); !match {
			return false
		}
	}
	if ptr.Deref(c.NodeTaintsPolicy, v1.NodeInclusionPolicyIgnore) == v1.NodeInclusionPolicyIgnore {
		return true
	}
	_, untolerated := corev1helpers.FindMatchingUntoleratedTaint(n.logger, node.Spec.Taints, pod.Spec.Tolerations,
		helper.DoNotScheduleTaintsFilterFunc(), n.comparisonOperators)
	return !untolerated
}
