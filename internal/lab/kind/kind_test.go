package kind

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/kind/pkg/apis/config/v1alpha4"
	"sigs.k8s.io/kind/pkg/cluster/nodes"

	"github.com/bulkhead-scheduler/bulkhead/internal/lab/backend"
	"github.com/bulkhead-scheduler/bulkhead/internal/lab/scenario"
)

var machineCapacity = v1.ResourceList{v1.ResourceCPU: resource.MustParse("4"), v1.ResourceMemory: resource.MustParse("16Gi")}

func TestKubeletFlags(t *testing.T) {
	node := scenario.Nodes([]scenario.Node{{
		Name: "infra", Zone: "a",
		Labels:      map[string]string{"pool": "infra", "node-role.kubernetes.io/infra": "", "k8s.io/role": "x", "notk8s.io/role": "y"},
		Taints:      []string{"dedicated=infra:NoSchedule", "starting:NoExecute"},
		Allocatable: map[v1.ResourceName]scenario.Quantity{v1.ResourceCPU: "1500m", v1.ResourcePods: "10"},
	}})[0]
	want := []string{
		"--hostname-override=infra",
		"--node-labels=kubernetes.io/hostname=infra,notk8s.io/role=y,pool=infra,topology.kubernetes.io/zone=a",
		"--system-reserved=cpu=2500m,memory=12Gi",
		"--max-pods=12",
		"--register-with-taints=dedicated=infra:NoSchedule,starting:NoExecute",
	}
	if diff := cmp.Diff(want, kubeletFlags(node, machineCapacity, 2)); diff != "" {
		t.Errorf("flags (-want +got):\n%s", diff)
	}
}

func TestUnsupported(t *testing.T) {
	with := func(node scenario.Node) scenario.Spec { return scenario.Spec{Nodes: []scenario.Node{node}} }
	type amounts = map[v1.ResourceName]scenario.Quantity
	for want, spec := range map[string]scenario.Spec{
		"":                             with(scenario.Node{Name: "n", Count: new(maxWorkers), Allocatable: amounts{"cpu": "4", "nvidia.com/gpu": "1"}}),
		"it needs Karpenter":           {Requires: []scenario.Requirement{scenario.Karpenter}},
		"it has 300 nodes":             with(scenario.Node{Name: "n", Count: new(300)}),
		"n has DiskPressure":           with(scenario.Node{Name: "n", Conditions: []v1.NodeConditionType{v1.NodeDiskPressure}}),
		"n has hugepages-2Mi":          with(scenario.Node{Name: "n", Allocatable: amounts{"hugepages-2Mi": "1Gi"}}),
		"has 8 cpu, and Docker only 4": {Steps: []scenario.Step{{AddNodes: []scenario.Node{{Name: "n", Allocatable: amounts{"cpu": "8"}}}}}},
	} {
		s := &scenario.Scenario{Spec: spec}
		skip, skipped := errors.AsType[*backend.UnsupportedError](errors.Join(checkScenario(s), checkCapacity(s.AllNodes(), machineCapacity)))
		if skipped != (want != "") || skipped && !strings.Contains(skip.Reason, want) {
			t.Errorf("skipped with %v, want %q", skip, want)
		}
	}
}

func TestAdapt(t *testing.T) {
	requests := v1.ResourceRequirements{Requests: v1.ResourceList{v1.ResourceCPU: resource.MustParse("1")}}
	ports := []v1.ContainerPort{{ContainerPort: 53, HostPort: 53}}
	always := new(v1.ContainerRestartPolicyAlways)
	spec := v1.PodSpec{
		NodeSelector:   map[string]string{"disk": "ssd"},
		InitContainers: []v1.Container{{Name: "migrate", Image: "app"}, {Name: "proxy", Image: "proxy", RestartPolicy: always}},
		Containers:     []v1.Container{{Name: "dns", Image: "dns", Args: []string{"-conf"}, ReadinessProbe: &v1.Probe{}, Resources: requests, Ports: ports}},
	}
	want := v1.PodSpec{
		NodeSelector:    map[string]string{"disk": "ssd", scenarioNodeLabel: "true"},
		InitContainers:  []v1.Container{{Name: "proxy", Image: "idle", ImagePullPolicy: v1.PullIfNotPresent, RestartPolicy: always}},
		Containers:      []v1.Container{{Name: "dns", Image: "idle", ImagePullPolicy: v1.PullIfNotPresent, Resources: requests, Ports: ports}},
		SecurityContext: &v1.PodSecurityContext{RunAsUser: new(int64(65535))},
	}
	for range 2 {
		(&cluster{workloadImage: "idle"}).Adapt(&spec)
		if diff := cmp.Diff(want, spec); diff != "" {
			t.Errorf("spec (-want +got):\n%s", diff)
		}
	}
}

func TestBaseConfig(t *testing.T) {
	const head = "kind: Cluster\napiVersion: kind.x-k8s.io/v1alpha4\n"
	ours := []v1alpha4.Node{{Role: v1alpha4.ControlPlaneRole}}
	for want, content := range map[string]string{
		"":                         head + "name: theirs\nnetworking: {podSubnet: 10.1.0.0/16}\nnodes: [{role: worker}, {role: worker}]",
		`unknown field "networks"`: head + "networks: {}",
		"must hold one document":   head + "---\n" + head,
		"with kind: Cluster":       "kind: Pod\napiVersion: v1",
	} {
		options := Options{BaseConfig: filepath.Join(t.TempDir(), "kind.yaml")}
		if err := os.WriteFile(options.BaseConfig, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		config, err := options.config(ours)
		switch {
		case want != "":
			if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "kind.yaml") {
				t.Errorf("got error %v, want the file's name and %q", err, want)
			}
		case err != nil || config.Name != "" || config.Networking.PodSubnet != "10.1.0.0/16" || !cmp.Equal(config.Nodes, ours):
			t.Errorf("got %+v and error %v, want their network with our nodes", config, err)
		}
	}
}

func TestOpenWithoutDocker(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	if _, err := Open(t.Context(), "name", ""); err == nil || err.Error() != "kind needs Docker, and there is no docker program on PATH" {
		t.Errorf("got error %v", err)
	}
}

type namedMachine struct {
	nodes.Node
	name string
}

func (m namedMachine) String() string { return m.name }

func TestHidesPod(t *testing.T) {
	c := &cluster{controlPlane: namedMachine{name: "control-plane"}, agents: []appsv1.DaemonSet{{ObjectMeta: metav1.ObjectMeta{UID: "kube-proxy"}}}}
	for name, test := range map[string]struct {
		node  string
		owner types.UID
		want  bool
	}{
		"on the control plane": {node: "control-plane", owner: "web", want: true},
		"one of kind's agents": {node: "worker", owner: "kube-proxy", want: true},
		"a scenario's pod":     {node: "worker", owner: "web"},
		"a scenario's new pod": {owner: "web"},
	} {
		pod := &v1.Pod{Spec: v1.PodSpec{NodeName: test.node}}
		pod.OwnerReferences = []metav1.OwnerReference{{UID: test.owner, Controller: new(true)}}
		if got := c.HidesPod(pod); got != test.want {
			t.Errorf("%s: hidden = %t", name, got)
		}
	}
}
