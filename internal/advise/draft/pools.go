package draft

import (
	"cmp"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/bulkhead-scheduler/bulkhead/internal/cluster/taints"
	"github.com/bulkhead-scheduler/bulkhead/internal/seq"
	"github.com/bulkhead-scheduler/bulkhead/pkg/policy"
)

const (
	rolePrefix   = "node-role.kubernetes.io/"
	eksDomain    = "eks.amazonaws.com/"
	karpenterKey = "karpenter.sh/nodepool"
)

// poolLabels name a node's pool on some platform. Where two select the same nodes, the earlier is the better to use.
var poolLabels = []string{
	"kubernetes.azure.com/mode", "pool", "node-pool", "nodepool", "nodegroup", "node-group", "role", "node-role", "dedicated", "workload-type",
	karpenterKey, "cloud.google.com/gke-nodepool", "kubernetes.azure.com/agentpool", "kops.k8s.io/instancegroup",
	"alpha.eksctl.io/nodegroup-name", eksDomain + "nodegroup",
}

// infraWords are what people call the nodes that they keep for infrastructure.
var infraWords = []string{"infra", "infrastructure", "system", "systempool", "platform", "addons", "tools", "tooling", "ops", "mgmt", "management", "criticaladdonsonly"}

// Pool is the nodes that a rule selects.
type Pool struct {
	Rule  policy.NodeRule
	Nodes []*v1.Node
	// hasInfraAlias says that another label of the same nodes sounds like infrastructure.
	hasInfraAlias bool
}

func poolOf(rule policy.NodeRule, nodes []*v1.Node) Pool {
	return Pool{Rule: rule, Nodes: seq.Filter(nodes, rule.Matches)}
}

// IsOfEKS reports whether the rule uses a label that EKS Auto Mode and older Karpenter releases refuse to see in a pod.
func (p *Pool) IsOfEKS() bool {
	return strings.HasPrefix(p.Rule.Label, eksDomain)
}

// Taints returns those that reserve the pool: the ones on all its nodes, or that sound like infrastructure.
func (p *Pool) Taints() []v1.Taint {
	var all []v1.Taint
	for _, node := range p.Nodes {
		all = append(all, taints.Lasting(node, nil)...)
	}
	var reserving []v1.Taint
	for _, same := range seq.GroupBy(all, func(t v1.Taint) string { return t.ToString() }) {
		if len(same) == len(p.Nodes) || isInfraTaint(same[0]) {
			reserving = append(reserving, same[0])
		}
	}
	return reserving
}

// infraWord returns the first of infraWords in a name such as prod-infra-a, or "".
func infraWord(name string) string {
	for word := range strings.FieldsFuncSeq(strings.ToLower(name), func(r rune) bool { return r < 'a' || r > 'z' }) {
		if slices.Contains(infraWords, word) {
			return word
		}
	}
	return ""
}

func isInfraTaint(t v1.Taint) bool {
	return infraWord(t.Key[strings.LastIndex(t.Key, "/")+1:]+" "+t.Value) != "" || t.Key == "components.gke.io/gke-managed-components"
}

func (p *Pool) soundsLikeInfra() bool {
	name := strings.Join(p.Rule.Values, " ")
	if name == "" {
		name = strings.TrimPrefix(p.Rule.Label, rolePrefix)
	}
	lacksTaint := func(node *v1.Node) bool { return !slices.ContainsFunc(taints.Lasting(node, nil), isInfraTaint) }
	return infraWord(name) != "" || p.hasInfraAlias || !slices.ContainsFunc(p.Nodes, lacksTaint)
}

// providerDomains are those of the labels that platforms set. Some come with an equal taint, as on spot or Arm nodes.
var providerDomains = []string{"kubernetes.io/", "k8s.io/", "azure.com/", "google.com/", "gke.io/", "amazonaws.com/", "karpenter.sh/", "nvidia.com/"}

// isOwnTaintLabel reports whether a team has given the node this label together with an equal taint.
func isOwnTaintLabel(node *v1.Node, key string) bool {
	return slices.ContainsFunc(node.Spec.Taints, func(t v1.Taint) bool { return t.Key == key && t.Value == node.Labels[key] }) &&
		!slices.ContainsFunc(providerDomains, func(domain string) bool { return strings.Contains(key, domain) })
}

// isReservedByKarpenter reports whether Karpenter ignores every pod whose node affinity mentions the label, as each stamp would.
// It allows only the labels of its domain that it sets itself.
func isReservedByKarpenter(key string) bool {
	domain, _, hasDomain := strings.Cut(key, "/")
	isKnown := key == karpenterKey || key == "karpenter.sh/capacity-type"
	return hasDomain && strings.HasSuffix("."+domain, ".karpenter.sh") && !isKnown
}

// reservedPools returns the pools that a team has marked with an equal label and taint in Karpenter's domain.
func reservedPools(nodes []*v1.Node) (pools []Pool) {
	for _, node := range nodes {
		for _, taint := range taints.Lasting(node, nil) {
			rule := policy.NodeRule{Label: taint.Key, Values: []string{taint.Value}}
			isNew := !slices.ContainsFunc(pools, func(p Pool) bool { return p.Rule.String() == rule.String() })
			if isReservedByKarpenter(taint.Key) && rule.Matches(node) && isNew {
				pools = append(pools, poolOf(rule, nodes))
			}
		}
	}
	return pools
}

// poolsOf returns the pools that are some, but not all, of the nodes. Each set of nodes comes once, under its best label.
func poolsOf(nodes []*v1.Node) []Pool {
	values, own := map[string]sets.Set[string]{}, sets.New[string]()
	for _, node := range nodes {
		for key, value := range node.Labels {
			isOwn := isOwnTaintLabel(node, key)
			if isOwn {
				own.Insert(key)
			}
			if isReservedByKarpenter(key) {
				continue
			}
			// Any other label counts if it says what the node is for.
			if isOwn || slices.Contains(poolLabels, key) || strings.HasPrefix(key, rolePrefix) || slices.Contains(infraWords, value) && key != v1.LabelHostname {
				values[key] = values[key].Union(sets.New(value))
			}
		}
	}
	keys := sets.List(sets.KeySet(values))
	slices.SortStableFunc(keys, func(a, b string) int {
		return cmp.Or(seq.TrueFirst(own.Has(a), own.Has(b)), seq.TrueFirst(isSystemRole(b), isSystemRole(a)), cmp.Compare(slices.Index(poolLabels, a), slices.Index(poolLabels, b)))
	})
	var pools []Pool
	for _, key := range keys {
		// A pool for each zone, such as infra-a and infra-b, is one pool.
		for _, alike := range seq.GroupBy(sets.List(values[key]), func(value string) string { return cmp.Or(infraWord(value), value) }) {
			rule := policy.NodeRule{Label: key, Values: alike}
			if strings.HasPrefix(key, rolePrefix) {
				rule.Values = nil
			}
			pool := poolOf(rule, nodes)
			i := slices.IndexFunc(pools, func(other Pool) bool { return slices.Equal(other.Nodes, pool.Nodes) })
			switch {
			case len(pool.Nodes) == len(nodes):
			case i < 0:
				pools = append(pools, pool)
			case pools[i].soundsLikeInfra() || !pool.soundsLikeInfra():
			case own.Has(pools[i].Rule.Label):
				pools[i].hasInfraAlias = true
			default:
				pools[i] = pool
			}
		}
	}
	return pools
}

// infraPool returns the pool that sounds like infrastructure and holds all others that do, or nil.
func infraPool(pools []Pool) *Pool {
	likely := seq.Filter(pools, func(p Pool) bool { return p.soundsLikeInfra() })
	for _, pool := range likely {
		nodes := sets.New(pool.Nodes...)
		if !slices.ContainsFunc(likely, func(other Pool) bool { return !nodes.HasAll(other.Nodes...) }) {
			return &pool
		}
	}
	return nil
}
