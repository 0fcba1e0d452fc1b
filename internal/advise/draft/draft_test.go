package draft

import (
	"cmp"
	"slices"
	"strings"
	"testing"

	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster/clustertest"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster/taints"
)

// result is a Draft with text in place of rules, taints and nodes. Exempt leaves out the prefix of a role.
type result struct {
	Infra, Taints, Exempt, Managed, Unlabelled, Reserved string
	Strands                                              Stranding
	IsOfEKS, OnKarpenter                                 bool
}

const none = "none"

func summarize(d *Draft) result {
	r := result{Managed: strings.Join(d.Managed, " "), Strands: d.Strands, OnKarpenter: d.OnKarpenter}
	if d.Infra != nil {
		r.Infra, r.Taints, r.IsOfEKS = d.Infra.Rule.String(), taints.Names(d.Infra.Taints()), d.Infra.IsOfEKS()
	}
	var exempt []string
	for _, rule := range d.ExemptNodes {
		exempt = append(exempt, strings.TrimPrefix(rule.String(), rolePrefix))
	}
	r.Exempt = cmp.Or(strings.Join(exempt, " "), none)
	for _, pool := range d.Reserved {
		r.Reserved += pool.Rule.String()
	}
	for _, node := range d.Unlabelled {
		r.Unlabelled += node.Name
	}
	return r
}

func TestDrafts(t *testing.T) {
	const eks, controlPlane = "eks.amazonaws.com/nodegroup=", "node-role.kubernetes.io/control-plane"
	const worker, etcd = "node-role.kubernetes.io/worker=true", "node-role.kubernetes.io/etcd=true"
	for name, test := range map[string]struct {
		// Each node is its labels and taints. An empty want.Exempt stands for the usual rule, control-plane.
		nodes []string
		want  result
	}{
		"EKS":                       {nodes: []string{eks + "infra dedicated=infra:NoSchedule", eks + "apps"}, want: result{Infra: eks + "infra", Taints: "dedicated=infra:NoSchedule", IsOfEKS: true}},
		"EKS with a label of yours": {nodes: []string{eks + "infra,tier=infra", eks + "apps"}, want: result{Infra: "tier=infra"}},
		"EKS by its taint":          {nodes: []string{eks + "ng1 CriticalAddonsOnly:NoSchedule", eks + "ng2"}, want: result{Infra: eks + "ng1", Taints: "CriticalAddonsOnly:NoSchedule", IsOfEKS: true}},
		"a pool in each zone":       {nodes: []string{eks + "infra-a", eks + "infra-b", eks + "apps"}, want: result{Infra: "eks.amazonaws.com/nodegroup in (infra-a,infra-b)", IsOfEKS: true}},
		"Karpenter":                 {nodes: []string{"karpenter.sh/nodepool=platform", "karpenter.sh/nodepool=default"}, want: result{Infra: "karpenter.sh/nodepool=platform", OnKarpenter: true}},
		"GKE": {
			nodes: []string{"cloud.google.com/gke-nodepool=infra-pool", "cloud.google.com/gke-nodepool=default-pool"},
			want:  result{Infra: "cloud.google.com/gke-nodepool=infra-pool", Managed: "kube-system"},
		},
		"AKS": {nodes: []string{
			"kubernetes.azure.com/mode=system,kubernetes.azure.com/agentpool=one CriticalAddonsOnly=true:NoSchedule",
			"kubernetes.azure.com/mode=system,kubernetes.azure.com/agentpool=two CriticalAddonsOnly=true:NoSchedule",
			"kubernetes.azure.com/mode=user,kubernetes.azure.com/agentpool=work", "type=virtual-kubelet virtual-kubelet.io/provider:NoSchedule",
		}, want: result{Infra: "kubernetes.azure.com/mode=system", Taints: "CriticalAddonsOnly=true:NoSchedule", Exempt: "control-plane type=virtual-kubelet"}},
		"OpenShift": {nodes: []string{
			"node-role.kubernetes.io/infra=,node-role.kubernetes.io/worker= node-role.kubernetes.io/infra=reserved:NoExecute", "node-role.kubernetes.io/worker=",
			"node-role.kubernetes.io/master= node-role.kubernetes.io/master:NoSchedule",
		}, want: result{Infra: rolePrefix + "infra", Taints: rolePrefix + "infra=reserved:NoExecute", Exempt: "control-plane master"}},
		"kOps": {
			nodes: []string{"kops.k8s.io/instancegroup=tools", "kops.k8s.io/instancegroup=nodes", controlPlane + "= " + controlPlane + ":NoSchedule"},
			want:  result{Infra: "kops.k8s.io/instancegroup=tools"},
		},
		"infra nodes that are the control plane": {nodes: []string{
			rolePrefix + "master=," + etcd + "," + rolePrefix + "infra= " + rolePrefix + "master:NoSchedule " + rolePrefix + "infra:NoSchedule", worker,
		}, want: result{Infra: rolePrefix + "infra", Taints: rolePrefix + "master:NoSchedule, " + rolePrefix + "infra:NoSchedule"}},
		"a control plane in the pool infra": {
			nodes: []string{controlPlane + "=,pool=infra " + controlPlane + ":NoSchedule", "pool=app"}, want: result{Infra: "pool=infra", Taints: controlPlane + ":NoSchedule", Exempt: none},
		},
		"a label in Karpenter's domain": {
			nodes: []string{eks + "ng-2024,karpenter.sh/controller=true karpenter.sh/controller=true:NoSchedule", "karpenter.sh/nodepool=default"},
			want:  result{Reserved: "karpenter.sh/controller=true"},
		},
		"a control plane that is a worker": {nodes: []string{"pool=infra", controlPlane + "="}, want: result{Infra: "pool=infra", Exempt: none}},
		"a name that is no text in YAML":   {nodes: []string{"pool=1e3 dedicated=infra:NoSchedule", "pool=no"}, want: result{Infra: "pool=1e3", Taints: "dedicated=infra:NoSchedule"}},
		"one tainted worker":               {nodes: []string{worker + ",pool=infra pool=infra:NoSchedule", worker, worker, "role=edge"}, want: result{Infra: "pool=infra", Taints: "pool=infra:NoSchedule"}},
		"Rancher's etcd":                   {nodes: []string{"pool=infra", worker, etcd + " " + etcd + ":NoExecute"}, want: result{Infra: "pool=infra", Exempt: "control-plane etcd"}},
		"without a taint":                  {nodes: []string{"pool=infra", worker, etcd}, want: result{Infra: "pool=infra", Exempt: "control-plane etcd"}},
		"beside a node with every role": {
			nodes: []string{"pool=infra", worker + "," + etcd, etcd}, want: result{Infra: "pool=infra", Exempt: "control-plane kubernetes.io/hostname=c"},
		},
		"a label equal to the taint": {
			nodes: []string{eks + "infra,example.com/tier=core example.com/tier=core:NoSchedule", eks + "apps"}, want: result{Infra: "example.com/tier=core", Taints: "example.com/tier=core:NoSchedule"},
		},
		"a provider's label equal to the taint": {
			nodes: []string{eks + "infra,kubernetes.io/arch=arm64 kubernetes.io/arch=arm64:NoSchedule", eks + "apps"}, want: result{Infra: eks + "infra", Taints: "kubernetes.io/arch=arm64:NoSchedule", IsOfEKS: true},
		},

		"a tainted worker without a label": {nodes: []string{worker + " pool=infra:NoSchedule", worker, worker, "role=edge"}, want: result{Unlabelled: "a"}},
		"no node left for applications":    {nodes: []string{"pool=infra", "pool=gpu nvidia.com/gpu:NoSchedule"}, want: result{Infra: "pool=infra", Strands: StrandsApp}},
		"no node left for infrastructure":  {nodes: []string{"pool=infra a:NoSchedule", "pool=infra b:NoSchedule", "pool=app"}, want: result{Infra: "pool=infra", Strands: StrandsInfra}},
		"two that sound alike":             {nodes: []string{"pool=infra", "pool=system", "pool=app"}},
		"only a GPU pool":                  {nodes: []string{"pool=gpu nvidia.com/gpu:NoSchedule", "pool=app"}},
		"one pool":                         {nodes: []string{"pool=system", "pool=system"}},
	} {
		c := clustertest.New("", "")
		for i, node := range test.nodes {
			c.AddNode(string(rune('a'+i)), "2", strings.Fields(node)...)
		}
		test.want.Exempt = cmp.Or(test.want.Exempt, "control-plane")
		if got := summarize(New(c.Index(), nil)); got != test.want {
			t.Errorf("%s:\ngot  %+v\nwant %+v", name, got, test.want)
		}
	}
}

func TestEachDaemonSetIsOneAgent(t *testing.T) {
	c := clustertest.New("", "")
	for _, id := range []string{"ops/logs-a", "ops/logs-b", "kube-system/proxy"} {
		clustertest.Own(c.AddPod(id, "0", "app-a"), cluster.KindDaemonSet, "agent")
	}
	want := []Agent{{Namespace: "ops", Key: "app", Value: "logs"}, {Namespace: "kube-system"}}
	if got := New(c.Index(), nil).Agents; !slices.Equal(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
