package cluster

import (
	"slices"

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

// MayRoute reports whether the namespace's pods may wait for Bulkhead. They may not if Bulkhead or an autoscaler
// waits for them: DNS, the network, and the webhooks that a new pod must pass.
func (s *Snapshot) MayRoute(namespace string) bool {
	return !s.needed().Has(namespace)
}

// BestAdmission returns the value of the admission label to advise for a namespace. It is route wherever that is safe,
// since only Bulkhead knows Preferred spread, overflow and disks.
func (s *Snapshot) BestAdmission(namespace string) string {
	if s.MayRoute(namespace) {
		return v1alpha1.AdmissionRoute
	}
	return v1alpha1.AdmissionStamp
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
