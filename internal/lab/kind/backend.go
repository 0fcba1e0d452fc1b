package kind

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/kubernetes/pkg/apis/core/v1/helper"

	"github.com/bulkhead-scheduler/bulkhead/internal/lab/backend"
	"github.com/bulkhead-scheduler/bulkhead/internal/lab/scenario"
)

// maxWorkers is about what a laptop runs well. Each worker is a container with systemd, containerd and a kubelet.
const maxWorkers = 10

// Backend creates one cluster for all its scenarios, when the first needs it.
type Backend struct {
	Options  Options
	Progress io.Writer

	workers int
	cluster *cluster
}

var _ backend.Shared = (*Backend)(nil)

// Plan gives the cluster enough workers for the largest scenario.
func (b *Backend) Plan(scenarios []*scenario.Scenario) error {
	for _, s := range scenarios {
		if checkScenario(s) == nil {
			b.workers = max(b.workers, s.PeakNodes())
		}
	}
	_, err := b.Options.config(nil)
	return err
}

// Start returns the cluster, cleared of the scenario before.
func (b *Backend) Start(ctx context.Context, s *scenario.Scenario) (backend.Cluster, error) {
	if err := checkScenario(s); err != nil {
		return nil, err
	}
	var err error
	if b.cluster == nil {
		err = b.buildCluster(ctx)
	} else {
		err = b.cluster.clearAway(ctx)
	}
	if err != nil {
		return nil, err
	}
	if err := checkCapacity(s.AllNodes(), b.cluster.capacity); err != nil {
		return nil, err
	}
	return b.cluster, nil
}

func (b *Backend) buildCluster(ctx context.Context) error {
	machines, err := Open(ctx, "bulkhead-lab-"+rand.String(5), "")
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", machines.Name+"-")
	if err != nil {
		return err
	}
	machines.Kubeconfig = filepath.Join(dir, "kubeconfig")
	b.cluster = &cluster{machines: machines}
	fmt.Fprintf(b.Progress, "Creating the kind cluster %s with %d workers. This takes a few minutes.\n", machines.Name, b.workers)
	return b.cluster.build(ctx, b.Options, b.workers)
}

// Close deletes the cluster, unless it is to be kept.
func (b *Backend) Close() error {
	s := b.cluster
	b.cluster = nil
	if s == nil {
		return nil
	}
	if s.kept {
		fmt.Fprintf(b.Progress, "To delete the cluster: docker rm --force --volumes $(docker ps --all --quiet --filter label=io.x-k8s.kind.cluster=%s)\n", s.machines.Name)
		return nil
	}
	return errors.Join(s.machines.Delete(), os.RemoveAll(filepath.Dir(s.machines.Kubeconfig)))
}

func unsupported(format string, args ...any) error {
	return &backend.UnsupportedError{Reason: fmt.Sprintf(format, args...)}
}

// checkScenario refuses what no kind cluster can run.
func checkScenario(s *scenario.Scenario) error {
	if len(s.Spec.Requires) > 0 {
		return unsupported("it needs %s, which only the embedded backend has", s.Spec.Requires[0])
	}
	if s.PeakNodes() > maxWorkers {
		return unsupported("it has %d nodes, and the kind backend at most %d", s.PeakNodes(), maxWorkers)
	}
	for _, node := range s.AllNodes() {
		if len(node.Status.Conditions) > 0 {
			return unsupported("node %s has %s, under which a real kubelet evicts pods", node.Name, node.Status.Conditions[0].Type)
		}
		for name := range node.Status.Allocatable {
			if helper.IsHugePageResourceName(name) {
				return unsupported("node %s has %s, which a real kubelet takes from the host", node.Name, name)
			}
		}
	}
	return nil
}

// checkCapacity refuses a node that is larger than a machine: a kubelet can only offer less than it has.
func checkCapacity(nodes []*v1.Node, capacity v1.ResourceList) error {
	for _, node := range nodes {
		for _, name := range reservable {
			if want, have := node.Status.Allocatable[name], capacity[name]; want.Cmp(have) > 0 {
				return unsupported("node %s has %v %s, and Docker only %v", node.Name, &want, name, &have)
			}
		}
	}
	return nil
}
