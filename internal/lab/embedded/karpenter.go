package embedded

import (
	"context"
	"os"

	"github.com/bulkhead-scheduler/bulkhead/internal/lab/apply"
)

// Karpenter says where to find Karpenter's kwok program, which is not linked into the lab, and a file with its CRDs.
type Karpenter struct {
	Binary, CRDs string
}

// StartKarpenter installs Karpenter's CRDs and starts it.
func (c *Cluster) StartKarpenter(ctx context.Context, karpenter Karpenter) error {
	file, err := os.Open(karpenter.CRDs)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	crds, err := apply.Parse(karpenter.CRDs, file)
	if err != nil {
		return err
	}
	if err := c.Objects.Apply(ctx, crds...); err != nil {
		return err
	}
	_, err = c.Run(Command{
		Name:   "karpenter",
		Binary: karpenter.Binary,
		// Neither port can be switched off or kept to loopback; 0 picks free ones.
		Args: []string{"--disable-leader-election", "--metrics-port=0", "--health-probe-port=0"},
		Env:  []string{"KUBECONFIG=" + c.Kubeconfig},
	})
	return err
}
