package kind

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	kubeletapis "k8s.io/kubelet/pkg/apis"
	"sigs.k8s.io/kind/pkg/cluster/nodes"
	"sigs.k8s.io/kind/pkg/cluster/nodeutils"
)

const (
	kubeletFlagsFile = "/var/lib/kubelet/kubeadm-flags.env"
	kubeletIdentity  = "/etc/kubernetes/kubelet.conf"
	staticPodDir     = "/etc/kubernetes/manifests"
)

// reservable are the resources of which a kubelet offers all that the machine has, less what it is told to reserve.
var reservable = []v1.ResourceName{v1.ResourceCPU, v1.ResourceMemory, v1.ResourceEphemeralStorage}

// worker is a machine that plays one node of a scenario at a time.
type worker struct {
	machine nodes.Node
	// flags are those that kubeadm gave the kubelet.
	flags string
	// node is the name under which it is in the cluster. It is empty for a spare.
	node string
}

func newWorker(ctx context.Context, machine nodes.Node) (*worker, error) {
	flags, err := shell(ctx, machine, `. "$1"; printf %s "$KUBELET_KUBEADM_ARGS"`, kubeletFlagsFile)
	return &worker{machine: machine, flags: flags, node: machine.String()}, err
}

// start has the kubelet register, with the given kubeconfig and further flags.
func (w *worker) start(ctx context.Context, identity string, flags []string) error {
	for path, content := range map[string]string{
		kubeletIdentity:  identity,
		kubeletFlagsFile: fmt.Sprintf("KUBELET_KUBEADM_ARGS=%q\n", w.flags+" "+strings.Join(flags, " ")),
	} {
		if err := nodeutils.WriteFile(w.machine, path, content); err != nil {
			return withOutput(err)
		}
	}
	_, err := shell(ctx, w.machine, "systemctl start kubelet")
	return err
}

// stop ends the kubelet and its pods, and forgets what belongs to the node: certificates, static pods and pod network.
func (w *worker) stop(ctx context.Context) error {
	_, err := shell(ctx, w.machine, `
		systemctl stop kubelet
		for task in $(ctr --namespace k8s.io tasks list --quiet); do
			ctr --namespace k8s.io tasks kill --all --signal KILL "$task" || true # it may have ended by itself
		done
		rm -rf /var/lib/kubelet/pki "$1"/* /etc/cni/net.d/*kindnet*`, staticPodDir)
	return err
}

// kubeletFlags make a kubelet register as the node, on a machine with the given capacity.
// The cluster's own agents get pod slots beyond the node's.
func kubeletFlags(node *v1.Node, capacity v1.ResourceList, agents int) []string {
	var reserved, taints []string
	for _, name := range reservable {
		if offered, ok := node.Status.Allocatable[name]; ok {
			rest := capacity[name].DeepCopy()
			rest.Sub(offered)
			reserved = append(reserved, string(name)+"="+rest.String())
		}
	}
	flags := []string{
		"--hostname-override=" + node.Name,
		"--node-labels=" + kubeletLabels(node).String(),
		"--system-reserved=" + strings.Join(reserved, ","),
		fmt.Sprint("--max-pods=", node.Status.Allocatable.Pods().Value()+int64(agents)),
	}
	for _, taint := range node.Spec.Taints {
		taints = append(taints, taint.ToString())
	}
	if len(taints) > 0 {
		flags = append(flags, "--register-with-taints="+strings.Join(taints, ","))
	}
	return flags
}

// kubeletLabels are the node's labels, less those that a kubelet may not give itself.
func kubeletLabels(node *v1.Node) labels.Set {
	allowed := maps.Clone(node.Labels)
	maps.DeleteFunc(allowed, func(key, _ string) bool {
		prefix, _, hasPrefix := strings.Cut(key, "/")
		reserved := slices.ContainsFunc([]string{".kubernetes.io", ".k8s.io"}, func(domain string) bool { return strings.HasSuffix("."+prefix, domain) })
		return hasPrefix && reserved && !kubeletapis.IsKubeletLabel(key)
	})
	return allowed
}
