package cluster

import (
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
)

const nameLabel = "app.kubernetes.io/name"

// networkNamespaces are where the usual CNIs and DNS servers run.
var networkNamespaces = []string{
	metav1.NamespaceSystem, "calico-system", "calico-apiserver", "tigera-operator", "cilium", "kube-flannel", "kube-ovn",
	"openshift-dns", "openshift-multus", "openshift-network-operator", "openshift-ovn-kubernetes",
}

// IsOfPlatform reports whether a cloud, a distribution or a CNI keeps its own pods in the namespace.
func IsOfPlatform(namespace string) bool {
	hasPrefix := func(prefix string) bool { return strings.HasPrefix(namespace, prefix) }
	return slices.Contains(networkNamespaces, namespace) || slices.ContainsFunc([]string{"openshift-", "gke-", "gmp-"}, hasPrefix)
}

// MayRoute reports whether the namespace's pods may wait for Bulkhead. They may not if Bulkhead or an autoscaler
// waits for them: DNS, the network, and the webhooks that a new pod must pass.
func (s *Snapshot) MayRoute(namespace string) bool {
	return !s.needed().Has(namespace)
}

// BestAdmission returns the value of the admission label to advise for a namespace. It is route only if that is safe,
// and the policy asks for something that a stamp cannot give the namespace's pods.
func (s *Snapshot) BestAdmission(namespace string) string {
	if s.MayRoute(namespace) && s.beyondStamps().Has(namespace) {
		return v1alpha1.AdmissionRoute
	}
	return v1alpha1.AdmissionStamp
}

// namespacesBeyondStamps returns the namespaces for which a stamp is not enough. One without pods is judged by its group.
func (s *Snapshot) namespacesBeyondStamps() sets.Set[string] {
	found := sets.New[string]()
	pods := slices.Clip(s.Pods)
	for _, namespace := range s.Namespaces {
		if len(s.PodsIn(namespace.Name)) == 0 {
			pods = append(pods, &v1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: namespace.Name}})
		}
	}
	for _, pod := range pods {
		if !found.Has(pod.Namespace) && s.needsBulkheadsScheduler(pod) {
			found.Insert(pod.Namespace)
		}
	}
	return found
}

// needsBulkheadsScheduler reports whether the policy asks for something that only Bulkhead's scheduler does for the pod.
func (s *Snapshot) needsBulkheadsScheduler(pod *v1.Pod) bool {
	group, _ := s.Policy.Match(pod, s.NamespaceLabels(pod.Namespace))
	if group == nil {
		return false
	}
	spread := group.SpreadOf(pod, s.NamespaceLabels(pod.Namespace))
	prefersSpread := spread.Nodes == v1alpha1.SpreadPreferred || spread.Zones == v1alpha1.SpreadPreferred
	// default-scheduler would hold the pod to the stamp's zone spread, wherever its disk is.
	hasDiskAgainstSpread := spread.Zones == v1alpha1.SpreadRequired && HasClaims(pod)
	return prefersSpread || hasDiskAgainstSpread || len(group.OverflowTo) > 0 || group.Usage != nil || s.Policy.AgentTimeout() > 0
}

func (s *Snapshot) neededToStart() sets.Set[string] {
	needed := sets.New(networkNamespaces...).Insert(s.WebhookNamespaces...).Insert("bulkhead-system")
	for _, pod := range s.Pods {
		if slices.Contains([]string{"karpenter", "cluster-autoscaler", "aws-cluster-autoscaler", "coredns", "cilium-operator"}, pod.Labels[nameLabel]) {
			needed.Insert(pod.Namespace)
		}
	}
	return needed
}

// IsBulkhead reports whether the pod is a replica of Bulkhead's scheduler or controller.
func IsBulkhead(pod *v1.Pod) bool {
	return pod.Labels[nameLabel] == "bulkhead" || pod.Labels[nameLabel] == "bulkhead-controller"
}

func (s *Snapshot) addWebhook(client admissionv1.WebhookClientConfig, rules []admissionv1.RuleWithOperations) {
	seesPods := func(rule admissionv1.RuleWithOperations) bool {
		return sets.New(rule.APIGroups...).HasAny("", "*") && sets.New(rule.Resources...).HasAny("pods", "pods/*", "*", "*/*") &&
			sets.New(rule.Operations...).HasAny(admissionv1.Create, admissionv1.OperationAll)
	}
	if client.Service != nil && slices.ContainsFunc(rules, seesPods) {
		s.WebhookNamespaces = append(s.WebhookNamespaces, client.Service.Namespace)
	}
}
