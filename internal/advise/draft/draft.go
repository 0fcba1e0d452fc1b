// Package draft works out a first policy from a cluster's own pools and taints.
package draft

import (
	"slices"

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

// Stranding is the group that a policy would leave without a node for its pods.
type Stranding string

// The groups of a first policy.
const (
	StrandsInfra Stranding = "infra"
	StrandsApp   Stranding = "app"
)

// Draft is what a first policy should say.
type Draft struct {
	// Infra is nil if it is unclear which of the Candidates it is.
	Infra      *Pool
	Candidates []Pool
	// Strands, if set, says why a policy with that pool must not be used.
	Strands Stranding
	// Reserved are pools whose label no policy can use, since Karpenter would then add no node. IsReserved says that Infra is such a pool.
	Reserved   []Pool
	IsReserved bool
	// Unlabelled nodes are tainted for infrastructure, and no candidate that sounds like infrastructure has them.
	Unlabelled []*v1.Node
	Namespaces []string

	ExemptNodes []policy.NodeRule
	Agents      []Agent
	// Managed are namespaces whose pods the platform places: GKE's kube-system, those on Fargate, and those that select exempt nodes.
	Managed []string
	// HasPinnedApps says that pods outside Namespaces select the control plane or name a node, as OpenShift's operators do.
	HasPinnedApps bool
	// OnKarpenter says that Karpenter makes the infra nodes, and so must not wait for one, nor must DNS.
	OnKarpenter bool
	// HasKarpenter says that it runs in the cluster.
	HasKarpenter bool
}

// New looks for the infra pool, unless it is given a rule for it.
func New(s *cluster.Snapshot, infra *policy.NodeRule) *Draft {
	d := &Draft{ExemptNodes: exemptNodes(s.Nodes, infra), Agents: agentsOf(s.Pods)}
	workers := seq.Filter(s.Nodes, func(node *v1.Node) bool { return !isFargate(node) && !matchesAny(d.ExemptNodes, node) })
	d.Candidates, d.Reserved = poolsOf(workers), reservedPools(workers)
	d.Infra = infraPool(d.Candidates)
	if infra != nil {
		d.Infra, d.IsReserved = new(poolOf(*infra, workers)), isReservedByKarpenter(infra.Label)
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
	d.Unlabelled = seq.Filter(workers, func(node *v1.Node) bool {
		return slices.ContainsFunc(taints.Lasting(node, nil), isInfraTaint) &&
			!slices.ContainsFunc(d.Candidates, func(p Pool) bool { return p.soundsLikeInfra() && p.Rule.Matches(node) })
	})
	if d.Infra != nil {
		d.keepSelectedNodes(s, workers)
		d.Strands = d.stranding(s, workers)
	}
	return d
}

// keepSelectedNodes finds the pods outside Namespaces whose own selectors allow no node of the group app, and lets them stay.
func (d *Draft) keepSelectedNodes(s *cluster.Snapshot, workers []*v1.Node) {
	apps := seq.Filter(workers, func(node *v1.Node) bool { return !d.Infra.Rule.Matches(node) })
	selectsAny := func(pod *v1.Pod, nodes []*v1.Node) bool {
		return slices.ContainsFunc(nodes, func(node *v1.Node) bool { return cluster.Selects(pod, node) })
	}
	others := seq.Filter(s.Pods, func(pod *v1.Pod) bool {
		return cluster.IsMovable(pod) && s.Node(pod.Spec.NodeName) != nil && !slices.Contains(d.Namespaces, pod.Namespace) && !slices.Contains(d.Managed, pod.Namespace)
	})
	for _, pods := range seq.GroupBy(others, (*v1.Pod).GetNamespace) {
		unpinned := slices.DeleteFunc(slices.Clone(pods), policy.IsPinned)
		d.HasPinnedApps = d.HasPinnedApps || slices.ContainsFunc(pods, func(pod *v1.Pod) bool { return policy.IsPinned(pod) && !selectsAny(pod, apps) })
		// A namespace that also has ordinary pods is a tenant's, and the plan names its pods that would be stranded.
		if len(unpinned) == 0 || slices.ContainsFunc(unpinned, func(pod *v1.Pod) bool { return cluster.IsStamped(pod) || selectsAny(pod, apps) }) {
			continue
		}
		if slices.ContainsFunc(unpinned, func(pod *v1.Pod) bool { return !selectsAny(pod, d.Infra.Nodes) }) {
			d.Managed = append(d.Managed, pods[0].Namespace)
		} else {
			d.Namespaces = append(d.Namespaces, pods[0].Namespace)
		}
	}
}

// stranding leaves out a pool that does not exist yet, and nodes that Karpenter can add.
func (d *Draft) stranding(s *cluster.Snapshot, workers []*v1.Node) Stranding {
	// Workloads that run on a tainted node bring their own tolerations.
	isUsable := func(node *v1.Node, tolerations []v1.Toleration) bool {
		return len(taints.Lasting(node, tolerations)) == 0 ||
			slices.ContainsFunc(s.PodsOn(node.Name), func(pod *v1.Pod) bool { return !policy.IsAgent(pod) && !cluster.IsMirror(pod) })
	}
	tolerations := taints.Tolerations(d.Infra.Taints())
	takesInfra := func(node *v1.Node) bool { return isUsable(node, tolerations) }
	takesApps := func(node *v1.Node) bool { return !d.Infra.Rule.Matches(node) && isUsable(node, nil) }
	switch {
	case len(d.Infra.Nodes) == 0:
		return ""
	case !slices.ContainsFunc(d.Infra.Nodes, takesInfra):
		return StrandsInfra
	case !slices.ContainsFunc(workers, takesApps) && !d.HasKarpenter:
		return StrandsApp
	}
	return ""
}

func hasLabel(key string) func(*v1.Node) bool {
	return (&policy.NodeRule{Label: key}).Matches
}

func isFargate(node *v1.Node) bool {
	return node.Labels[eksDomain+"compute-type"] == "fargate"
}
