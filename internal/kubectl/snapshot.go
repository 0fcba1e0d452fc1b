package kubectl

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster/read"
)

const snapshotFlag = "snapshot"

func (p *plugin) addSnapshotFlag(command *cobra.Command) {
	usage := "Read the cluster from this `file` (- for standard input), as saved by the snapshot command or by kubectl get"
	command.PersistentFlags().Func(snapshotFlag, usage, func(path string) error {
		if path == "" {
			return errors.New("name a file, or - for standard input")
		}
		p.snapshotPath = &path
		return nil
	})
	must(command.MarkPersistentFlagFilename(snapshotFlag, "yaml", "yml", "json", "gz"))
}

// open returns the snapshot file if there is one, and else the cluster.
func (p *plugin) open() (_ read.Source, err error) {
	switch {
	case p.source != nil:
	case p.snapshotPath != nil:
		p.source, err = read.OpenFile(*p.snapshotPath, p.In)
	default:
		p.source, err = p.client()
	}
	return p.source, err
}

func (p *plugin) load(ctx context.Context, options read.Options) (*cluster.Snapshot, error) {
	source, err := p.open()
	if err != nil {
		return nil, err
	}
	snapshot, err := read.Load(ctx, source, options)
	if err == nil && len(snapshot.Missing) > 0 {
		p.warn("the snapshot lacks these kinds, so the answer is for a cluster that has none of them: %s", strings.Join(snapshot.Missing, ", "))
	}
	return snapshot, err
}

func (p *plugin) snapshotCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "snapshot",
		Short: "Print what the other commands read, for use with --snapshot",
		Long: `Print what the other commands read, as a List, for use with --snapshot and bulkhead-lab up. Bulkhead need not be installed.

It has names, labels and requests. It has no images, environment, arguments, Secrets or unrelated annotations.`,
		Example: `  kubectl bulkhead snapshot > cluster.yaml

  # JSON is several times quicker to write and to read.
  kubectl bulkhead snapshot -o json | gzip > cluster.json.gz`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(command *cobra.Command, _ []string) error { return p.snapshot(command.Context()) },
	}
}

func (p *plugin) snapshot(ctx context.Context) error {
	if *p.flags.Namespace != "" {
		return errors.New("a snapshot is of the whole cluster: leave out --namespace")
	}
	source, err := p.open()
	if err != nil {
		return err
	}
	objects, err := read.Export(ctx, source)
	if err != nil {
		return err
	}
	p.progress.clear()
	out := bufio.NewWriter(p.Out)
	write := writeYAMLList
	if p.format == formatJSON {
		write = writeJSONList
	}
	return errors.Join(write(out, objects), out.Flush())
}

// These write an object at a time, since kubectl's printers hold many times a List's size in memory. The kind comes
// last, as from kubectl, so that a file which was cut short is no List. Flush reports a failed write.

func writeYAMLList(out *bufio.Writer, objects []runtime.Object) error {
	fmt.Fprint(out, "apiVersion: v1\nitems:\n")
	for _, object := range objects {
		if err := writeYAML(out, []runtime.Object{object}); err != nil {
			return err
		}
	}
	fmt.Fprint(out, "kind: List\n")
	return nil
}

func writeJSONList(out *bufio.Writer, objects []runtime.Object) error {
	fmt.Fprint(out, `{"apiVersion": "v1", "items": [`)
	separator := "\n"
	for _, object := range objects {
		data, err := json.Marshal(object)
		if err != nil {
			return err
		}
		fmt.Fprintf(out, "%s%s", separator, data)
		separator = ",\n"
	}
	fmt.Fprint(out, "\n], \"kind\": \"List\"}\n")
	return nil
}
