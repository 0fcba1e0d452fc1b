// Package draft works out a first policy from a cluster's own pools and taints.
package draft

import (
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster/taints"
	"github.com/bulkhead-scheduler/bulkhead/internal/seq"
	"github.com/bulkhead-scheduler/bulkhead/pkg/policy"
)

// infraNamespaces are where the usual charts install.
var infraNamespaces = []string{
	metav1.NamespaceSystem, "bulkhead-system",
	"monitoring", "observability", "prometheus", "kube-prometheus-stack", "grafana", "logging", "loki", "tempo", "tracing", "opentelemetry", "metrics-server",
	"argocd", "argo-cd", "argo-rollouts", "flux-system", "cert-manager", "external-dns", "external-secrets", "sealed-secrets", "vault", "velero",
	"ingress", "ingress-nginx", "traefik", "envoy-gateway-system", "istio-system", "linkerd", "metallb-system", "dns",
	"kyverno", "gatekeeper-system", "keda", "crossplane-system", "cluster-autoscaler", "karpenter",
	"openshift-gitops", "openshift-ingress", "openshift-logging", "openshift-user-workload-monitoring",
}

// Draft is what a first policy should say.
type Draft struct {
	// Infra is nil if it is unclear which of the Candidates it is.
	Infra      *Pool
	Candidates []Pool
	Namespaces []string

	ExemptNodes []policy.NodeRule
	// Managed are namespaces whose pods the platform places: GKE's kube-system, and those on Fargate.
	Managed []string
	// OnKarpenter says that Karpenter makes the infra nodes, and so must not wait for one, nor must DNS.
	OnKarpenter bool
	// HasKarpenter says that it runs in the cluster.
	HasKarpenter bool
}

// New looks for the infra pool, unless it is given a rule for it.
func New(s *cluster.Snapshot, infra *policy.NodeRule) *Draft {
	d := &Draft{}
	for _, rule := range []policy.NodeRule{{Label: rolePrefix + "control-plane"}, {Label: rolePrefix + "master"}, {Label: "type", Values: []string{"virtual-kubelet"}}} {
		// A control plane without a taint is also a worker.
		nodes := seq.Filter(s.Nodes, rule.Matches)
		isWorker := slices.ContainsFunc(nodes, func(node *v1.Node) bool { return len(taints.Lasting(node, nil)) == 0 })
		isChosen := infra != nil && slices.ContainsFunc(nodes, infra.Matches)
		if !isWorker && !isChosen && (len(nodes) > 0 || strings.HasSuffix(rule.Label, "control-plane")) {
			d.ExemptNodes = append(d.ExemptNodes, rule)
		}
	}
	workers := seq.Filter(s.Nodes, func(node *v1.Node) bool {
		return !isFargate(node) && !slices.ContainsFunc(d.ExemptNodes, func(rule policy.NodeRule) bool { return rule.Matches(node) })
	})
	d.Candidates = poolsOf(workers)
	d.Infra = infraPool(d.Candidates)
	if infra != nil {
		d.Infra = new(poolOf(*infra, workers))
	}

	managed := sets.New[string]()
	if slices.ContainsFunc(s.Nodes, hasLabel("cloud.google.com/gke-nodepool")) {
		managed.Insert(metav1.NamespaceSystem)
	}
	for _, pod := range s.Pods {
		if node := s.Node(pod.Spec.NodeName); node != nil && isFargate(node) {
			managed.Insert(pod.Namespace)
		}
		d.HasKarpenter = d.HasKarpenter || pod.Labels["app.kubernetes.io/name"] == "karpenter"
	}
	d.Managed = sets.List(managed)
	d.OnKarpenter = d.Infra != nil && slices.ContainsFunc(d.Infra.Nodes, hasLabel(karpenterKey))
	d.Namespaces = seq.Filter(infraNamespaces, func(name string) bool { return s.Namespace(name) != nil && !managed.Has(name) })
	return d
}

func hasLabel(key string) func(*v1.Node) bool {
	return (&policy.NodeRule{Label: key}).Matches
}

func isFargate(node *v1.Node) bool {
	return node.Labels[eksDomain+"compute-type"] == "fargate"
}
