//go:build unix

package integration

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sync/errgroup"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/bulkhead-scheduler/bulkhead/internal/lab/embedded"
	"github.com/bulkhead-scheduler/bulkhead/internal/lab/labtest"
)

const largePolicy = `
apiVersion: bulkhead.dev/v1alpha1
kind: PlacementPolicy
metadata: {name: cluster}
spec:
  groups:
  - name: infra
    nodes: [{label: pool, values: [infra]}]
    pods: [{namespaces: [%s]}]
    spread: {nodes: Required, zones: Required}
  - name: app
    spread: {nodes: Preferred, zones: Preferred}
`

const largeAgent = `
apiVersion: apps/v1
kind: DaemonSet
metadata: {namespace: ops, name: agent-%d}
spec:
  selector: {matchLabels: {role: agent}}
  template:
    metadata: {labels: {role: agent}}
    spec: {containers: [{name: main, image: agent, resources: {limits: {cpu: 20m, memory: 64Mi}}}]}
`

// BenchmarkKubectl runs the built plugin against 5,000 nodes and 50,000 pods. Filling the cluster takes minutes:
//
//	go test ./test/integration -run '^$' -bench Kubectl -benchtime 1x -timeout 30m
func BenchmarkKubectl(b *testing.B) {
	dir := b.TempDir()
	plugin, swapped := filepath.Join(dir, "kubectl-bulkhead"), filepath.Join(dir, "policy.yaml")
	if out, err := exec.CommandContext(b.Context(), "go", "build", "-ldflags=-s -w", "-o", plugin, "../../cmd/kubectl-bulkhead").CombinedOutput(); err != nil {
		b.Fatalf("%v: %s", err, out)
	}
	c := labtest.Start(b, embedded.Options{Without: embedded.Processes | embedded.Admission})
	kubeconfig := readerKubeconfig(b, c)
	fillLargeCluster(b.Context(), c)
	c.Must(os.WriteFile(swapped, fmt.Appendf(nil, largePolicy, "shop"), 0o600))

	for _, command := range []struct {
		name, want string
		args       []string
	}{
		{"status", "45000", []string{"status"}},
		{"why", "Insufficient cpu", []string{"why", "-n", "shop", "large"}},
		{"audit", "on 5000 nodes with 50001 pods", []string{"audit"}},
		{"preview", "would not fit in infra", []string{"audit", "--policy", swapped}}, // every pod changes group
	} {
		b.Run(command.name, func(b *testing.B) {
			for b.Loop() {
				measureKubectl(b, exec.CommandContext(b.Context(), plugin, append(command.args, "--kubeconfig", kubeconfig)...), command.want)
			}
		})
	}
}

func measureKubectl(b *testing.B, command *exec.Cmd, want string) {
	var out, progress bytes.Buffer
	command.Stdout, command.Stderr = &out, &progress
	err := command.Run()
	if exit, ok := errors.AsType[*exec.ExitError](err); err != nil && (!ok || exit.ExitCode() != 1) {
		b.Fatalf("%v: %s", err, &progress)
	}
	if !strings.Contains(out.String(), want) || !strings.Contains(progress.String(), "reading pods: 47500") {
		b.Fatalf("want %q and progress, got:\n%s%s", want, &progress, &out)
	}
	state := command.ProcessState
	peak := float64(state.SysUsage().(*syscall.Rusage).Maxrss) / 1024
	if runtime.GOOS == "darwin" { // in bytes there, and in KiB elsewhere
		peak /= 1024
	}
	b.ReportMetric((state.UserTime() + state.SystemTime()).Seconds(), "cpu-s")
	b.ReportMetric(peak, "peak-MiB")
}

// fillLargeCluster makes a tenth of the nodes infra, in three zones, and half fills each with ten pods in sets of 50.
func fillLargeCluster(ctx context.Context, c *labtest.Cluster) {
	const nodes, pods = 5000, 50000
	c.Apply(fmt.Sprintf(largePolicy, "ops"))
	c.AddNamespace("ops", "")
	c.AddNamespace("shop", "")
	c.AddPod(labtest.Pod("shop", "large", "6", ""))
	for i := range 10 { // no controller runs, so every node holds room for each
		c.Apply(fmt.Sprintf(largeAgent, i))
	}
	var group errgroup.Group
	group.SetLimit(32)
	place := func(node int) (pool, namespace string) {
		if node < nodes/10 {
			return "infra", "ops"
		}
		return "app", "shop"
	}
	for i := range nodes {
		pool, _ := place(i)
		group.Go(func() error {
			node := labtest.Node(fmt.Sprint("node-", i), "8", fmt.Sprintf("pool=%s,%s=zone-%d", pool, v1.LabelTopologyZone, i%3))
			_, err := c.Client.CoreV1().Nodes().Create(ctx, node, metav1.CreateOptions{})
			return err
		})
	}
	for i := range pods {
		_, namespace := place(i % nodes)
		group.Go(func() error {
			pod := replica(namespace, fmt.Sprint("set-", i/50), i)
			if _, err := c.Client.CoreV1().Pods(namespace).Create(ctx, pod, metav1.CreateOptions{}); err != nil {
				return err
			}
			binding := &v1.Binding{ObjectMeta: metav1.ObjectMeta{Name: pod.Name}, Target: v1.ObjectReference{Name: fmt.Sprint("node-", i%nodes)}}
			return c.Client.CoreV1().Pods(namespace).Bind(ctx, binding, metav1.CreateOptions{})
		})
	}
	c.Must(group.Wait())
}

// replica carries some of the bulk that real pods do.
func replica(namespace, set string, i int) *v1.Pod {
	pod := labtest.Pod(namespace, fmt.Sprintf("%s-%d", set, i), "400m", "app="+set+",team=payments,version=v1")
	pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: set, UID: types.UID(set), Controller: new(true)}}
	for j := range 20 {
		pod.Spec.Containers[0].Env = append(pod.Spec.Containers[0].Env, v1.EnvVar{Name: fmt.Sprint("SETTING_", j), Value: strings.Repeat("x", 40)})
	}
	return pod
}
