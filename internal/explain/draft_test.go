package explain

import (
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/bulkhead-scheduler/bulkhead/internal/advise/audit"
	"github.com/bulkhead-scheduler/bulkhead/internal/advise/capacity"
	"github.com/bulkhead-scheduler/bulkhead/internal/advise/draft"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster/clustertest"
	"github.com/bulkhead-scheduler/bulkhead/internal/userfile/policyfile"
)

func TestADraftIsAValidPolicyInYAML(t *testing.T) {
	const eks, worker = "eks.amazonaws.com/nodegroup=", "node-role.kubernetes.io/worker=true"
	for name, test := range map[string]struct {
		// Each node is its labels and taints. No want means that there is no policy.
		nodes, want []string
	}{
		"EKS":                       {nodes: []string{eks + "infra dedicated=infra:NoSchedule", eks + "apps"}, want: []string{"eks.amazonaws.com/nodegroup, values: [infra]", "Auto Mode", `key: dedicated, value: "infra"`}},
		"EKS with a label of yours": {nodes: []string{eks + "infra,tier=infra", eks + "apps"}, want: []string{"{label: tier, values: [infra]}", "# tolerations"}},
		"a pool in each zone":       {nodes: []string{eks + "infra-a", eks + "infra-b", eks + "apps"}, want: []string{"values: [infra-a, infra-b]"}},
		"Karpenter":                 {nodes: []string{"karpenter.sh/nodepool=platform", "karpenter.sh/nodepool=default"}, want: []string{"nodepool, values: [platform]", "k8s-app: kube-dns"}},
		"GKE": {
			nodes: []string{"cloud.google.com/gke-nodepool=infra-pool", "cloud.google.com/gke-nodepool=default-pool"},
			want:  []string{"values: [infra-pool]", "- namespaces: [kube-system]  # the platform"},
		},
		"AKS": {nodes: []string{
			"kubernetes.azure.com/mode=system,kubernetes.azure.com/agentpool=one CriticalAddonsOnly=true:NoSchedule",
			"kubernetes.azure.com/mode=system,kubernetes.azure.com/agentpool=two CriticalAddonsOnly=true:NoSchedule",
			"kubernetes.azure.com/mode=user,kubernetes.azure.com/agentpool=work", "type=virtual-kubelet virtual-kubelet.io/provider:NoSchedule",
		}, want: []string{"kubernetes.azure.com/mode, values: [system]", `value: "true"`, "{label: type, values: [virtual-kubelet]}"}},
		"OpenShift": {nodes: []string{
			"node-role.kubernetes.io/infra=,node-role.kubernetes.io/worker= node-role.kubernetes.io/infra=reserved:NoExecute", "node-role.kubernetes.io/worker=",
			"node-role.kubernetes.io/master= node-role.kubernetes.io/master:NoSchedule",
		}, want: []string{"- {label: node-role.kubernetes.io/infra}", "- {label: node-role.kubernetes.io/master}", "effect: NoExecute"}},
		"a name that is no text in YAML": {nodes: []string{"pool=1e3 dedicated=infra:NoSchedule", "pool=no"}, want: []string{`values: ["1e3"]`}},

		"a tainted worker without a label": {nodes: []string{worker + " pool=infra:NoSchedule", worker, worker, "role=edge"}},
		"no node left for applications":    {nodes: []string{"pool=infra", "pool=gpu nvidia.com/gpu:NoSchedule"}},
	} {
		c := clustertest.New("", "")
		for i, node := range test.nodes {
			c.AddNode(string(rune('a'+i)), "2", strings.Fields(node)...)
		}
		draft := draft.New(c.Index(), nil)
		problem, problems := DraftProblem(draft)
		if problem != "" {
			problems = append([]string{problem}, problems...)
		}
		if (problems != nil) != (test.want == nil) {
			t.Errorf("%s: the pool is %v, and the problems are %q", name, draft.Infra, problems)
		}
		if problems != nil {
			continue
		}
		text, object := Policy(draft, Features{Drains: true, Rebalance: true}), &unstructured.Unstructured{}
		if err := yaml.Unmarshal([]byte(text), &object.Object); err != nil || len(policyfile.Validate(object)) > 0 {
			t.Errorf("%s: %v %v in\n%s", name, err, policyfile.Validate(object), text)
		}
		for _, part := range test.want {
			if !strings.Contains(text, part) {
				t.Errorf("%s: no %q in\n%s", name, part, text)
			}
		}
	}
}

func TestADraftNamesTheAgentsInAComment(t *testing.T) {
	c := clustertest.New("", "")
	addSmallNodes(c, "infra-a", "app-a")
	for _, id := range []string{"ops/1e3-a", "ops/1e3-b", "kube-system/proxy"} {
		clustertest.Own(c.AddPod(id, "0", "app-a"), cluster.KindDaemonSet, "agent")
	}
	text := Policy(draft.New(c.Index(), nil), Features{})
	for uncomment, want := range map[bool]int{false: 0, true: 2} {
		edited := text
		if uncomment {
			edited = strings.NewReplacer("  # drains", "  drains", "  # waitForAgents", "  waitForAgents", "\n  #   ", "\n    ").Replace(text)
		}
		object := &unstructured.Unstructured{}
		err := yaml.Unmarshal([]byte(edited), &object.Object)
		agents, _, _ := unstructured.NestedSlice(object.Object, "spec", "waitForAgents", "agents")
		if err != nil || len(policyfile.Validate(object)) > 0 || len(agents) != want {
			t.Errorf("%v %v in\n%s", err, policyfile.Validate(object), edited)
		}
	}
}

func TestAFirstPolicyStrandsNoPodThatSelectsItsNode(t *testing.T) {
	const master, etcd = "node-role.kubernetes.io/master", "node-role.kubernetes.io/etcd"
	c := clustertest.New("", "")
	addSmallNodes(c, "infra-a", "app-a")
	c.AddNode("master", "2", master+"=", master+":NoSchedule")
	c.AddNode("etcd", "2", etcd+"=", etcd+":NoSchedule")
	for namespace, place := range map[string][2]string{"dns-operator": {"master", master + `: ""`}, "backup": {"etcd", etcd + `: ""`}, "registry": {"infra-a", "pool: infra"}} {
		c.Namespaces = append(c.Namespaces, &v1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}})
		c.AddDeployment(namespace+"/"+namespace, "0", place[:1], "nodeSelector: {"+place[1]+"}", "tolerations: [{operator: Exists}]")
	}
	c.AddDeployment("dns-operator/ordinary", "0", []string{"app-a"})

	_, spec, _ := strings.Cut(Policy(draft.New(c.Index(), nil), Features{}), "\nspec:")
	c.SetPolicy(spec)
	c.Preview = true
	made, err := audit.Plan(t.Context(), c.Index(), capacity.Options{}, nil)
	if err != nil || len(made.Blocked)+len(made.Steps) > 0 {
		t.Errorf("%v: the plan has %+v and %+v under%s", err, made.Blocked, made.Steps, spec)
	}
}
