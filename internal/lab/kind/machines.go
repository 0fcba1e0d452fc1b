package kind

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	"sigs.k8s.io/kind/pkg/apis/config/v1alpha4"
	kindcluster "sigs.k8s.io/kind/pkg/cluster"
	"sigs.k8s.io/kind/pkg/cluster/nodes"
	"sigs.k8s.io/kind/pkg/cluster/nodeutils"
	kindexec "sigs.k8s.io/kind/pkg/exec"
)

// Machines are the containers of one kind cluster.
type Machines struct {
	Name string
	// Kubeconfig is the only kubeconfig file that is read or written.
	Kubeconfig string

	provider *kindcluster.Provider
}

// Open returns the machines of a cluster that need not exist yet. It fails if Docker does not answer.
func Open(ctx context.Context, name, kubeconfig string) (*Machines, error) {
	if _, err := exec.LookPath("docker"); err != nil {
		return nil, errors.New("kind needs Docker, and there is no docker program on PATH")
	}
	if output, err := exec.CommandContext(ctx, "docker", "ps", "--quiet").CombinedOutput(); err != nil {
		reason, _, _ := strings.Cut(string(output), "\n")
		return nil, fmt.Errorf("kind needs a running Docker: %s", reason)
	}
	return &Machines{Name: name, Kubeconfig: kubeconfig, provider: kindcluster.NewProvider(kindcluster.ProviderWithDocker())}, nil
}

// Ensure creates the cluster unless it exists, and writes its kubeconfig. A failed creation leaves nothing behind.
func (m *Machines) Ensure(ctx context.Context, options Options, want []v1alpha4.Node) error {
	config, err := options.config(want)
	if err != nil {
		return err
	}
	clusters, err := m.provider.List()
	if err != nil {
		return withOutput(err)
	}
	if slices.Contains(clusters, m.Name) {
		return withOutput(m.provider.ExportKubeConfig(m.Name, m.Kubeconfig, false))
	}
	// kind takes no context. Without its containers it soon fails, and cleans up.
	defer context.AfterFunc(ctx, func() { _ = m.Delete() })()
	err = m.provider.Create(m.Name, kindcluster.CreateWithV1Alpha4Config(config),
		kindcluster.CreateWithNodeImage(options.NodeImage), kindcluster.CreateWithKubeconfigPath(m.Kubeconfig))
	if ctx.Err() != nil {
		return errors.Join(ctx.Err(), m.Delete())
	}
	return withOutput(err)
}

// Delete removes the cluster, if there is one. It goes on until no container is left: after an interrupt,
// Docker may still be creating or removing some for clients that have died.
func (m *Machines) Delete() error {
	return await(context.Background(), "the cluster's containers to go", func(context.Context) error {
		if err := m.provider.Delete(m.Name, m.Kubeconfig); err != nil {
			return withOutput(err)
		}
		left, err := m.provider.ListNodes(m.Name)
		if len(left) > 0 {
			return fmt.Errorf("%s is still there", left[0])
		}
		return withOutput(err)
	})
}

func (m *Machines) withRole(role v1alpha4.NodeRole) ([]nodes.Node, error) {
	all, err := m.provider.ListNodes(m.Name)
	if err != nil {
		return nil, withOutput(err)
	}
	slices.SortFunc(all, func(a, b nodes.Node) int { return strings.Compare(a.String(), b.String()) })
	return nodeutils.SelectNodesByRole(all, string(role))
}

// LoadArchive gives the images of an archive to the machines that have the role.
func (m *Machines) LoadArchive(role v1alpha4.NodeRole, archive []byte) error {
	machines, err := m.withRole(role)
	if err != nil {
		return err
	}
	return inParallel(machines, func(machine nodes.Node) error {
		return withOutput(nodeutils.LoadImageArchive(machine, bytes.NewReader(archive)))
	})
}

// LoadWorkloadImage gives an image to the workers if Docker has it. Otherwise they pull it, unless they have it too.
func (m *Machines) LoadWorkloadImage(ctx context.Context, name string) error {
	if name == "" || name == pauseImage || exec.CommandContext(ctx, "docker", "image", "inspect", "--", name).Run() != nil {
		return nil
	}
	archive, err := kindexec.Output(kindexec.CommandContext(ctx, "docker", "save", "--", name))
	if err != nil {
		return withOutput(err)
	}
	return m.LoadArchive(v1alpha4.WorkerRole, archive)
}

// shell runs a script on a machine and returns its output. The script gets args as $1, $2 and so on, never as code.
func shell(ctx context.Context, machine nodes.Node, script string, args ...string) (string, error) {
	output, err := kindexec.Output(machine.CommandContext(ctx, "sh", append([]string{"-euc", script, "sh"}, args...)...))
	return string(output), withOutput(err)
}

// withOutput adds what a failed command printed, which kind leaves out of its errors.
func withOutput(err error) error {
	if failed := kindexec.RunErrorForError(err); failed != nil {
		return fmt.Errorf("%w\n%s", err, bytes.TrimSpace(failed.Output))
	}
	return err
}

func inParallel[T any](items []T, do func(T) error) error {
	var group errgroup.Group
	for _, item := range items {
		group.Go(func() error { return do(item) })
	}
	return group.Wait()
}
