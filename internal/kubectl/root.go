// Package kubectl holds the commands of kubectl bulkhead, and prints their results.
package kubectl

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"

	"github.com/bulkhead-scheduler/bulkhead/internal/cluster/read"
	"github.com/bulkhead-scheduler/bulkhead/internal/terminal"
	"github.com/bulkhead-scheduler/bulkhead/internal/version"
)

// Exit codes.
const (
	exitFindings = 1
	exitError    = 2
)

// completer is the name under which kubectl runs a plugin for completions.
const completer = "kubectl_complete-bulkhead"

var errFindings = errors.New("there is something to do")

// Run takes the program's name and arguments, and returns its exit code.
func Run(ctx context.Context, argv []string, streams genericiooptions.IOStreams) int {
	p := &plugin{IOStreams: streams, flags: genericclioptions.NewConfigFlags(true), progress: newProgress(streams.ErrOut)}
	root, args := p.command(), append([]string{}, argv[1:]...)
	if strings.TrimSuffix(filepath.Base(argv[0]), ".exe") == completer {
		args = append([]string{cobra.ShellCompRequestCmd}, args...)
		root.SetErr(io.Discard)
	}
	root.SetArgs(args)
	// client-go would log an error beside our one line about it.
	err := root.ExecuteContext(klog.NewContext(ctx, logr.Discard()))
	p.progress.clear()
	switch {
	case err == nil:
		return 0
	case errors.Is(err, errFindings):
		return exitFindings
	}
	for line := range strings.Lines(strings.TrimSpace(err.Error())) {
		fmt.Fprintln(streams.ErrOut, "error:", terminal.Printable(strings.TrimSpace(line)))
	}
	if withChoices, ok := errors.AsType[*choiceError](err); ok {
		for _, choice := range withChoices.choices {
			fmt.Fprintln(streams.ErrOut, " ", terminal.Printable(choice))
		}
	}
	return exitError
}

// choiceError is an error that is followed by a list of what to try.
type choiceError struct {
	problem string
	choices []string
}

func (e *choiceError) Error() string { return e.problem }

// plugin is what the commands share.
type plugin struct {
	genericiooptions.IOStreams
	flags    *genericclioptions.ConfigFlags
	format   format
	progress *progress
	// snapshotPath is the value of --snapshot, if given. Source is set once it has been opened.
	snapshotPath *string
	source       read.Source
}

func (p *plugin) command() *cobra.Command {
	root := &cobra.Command{
		Use:                "kubectl-bulkhead",
		Short:              "Foresee drains, and explain where Bulkhead's policy puts pods. It changes nothing.",
		Annotations:        map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl bulkhead"},
		Version:            version.String(),
		SilenceErrors:      true,
		SilenceUsage:       true,
		DisableSuggestions: true,
		PersistentPreRunE: func(command *cobra.Command, _ []string) error {
			if p.format == formatMarkdown && command.Annotations[hasMarkdown] == "" {
				return errors.New("only plan and preflight have --output markdown: use json or yaml")
			}
			return nil
		},
	}
	root.SetIn(p.In)
	root.SetOut(p.Out)
	root.SetErr(p.ErrOut)
	root.SetVersionTemplate("{{.Version}}\n")
	p.flags.CacheDir = nil // there is no discovery to cache
	p.flags.AddFlags(root.PersistentFlags())
	root.PersistentFlags().VarP(&p.format, "output", "o", "Output format: json or yaml, or markdown for plan and preflight")
	p.addSnapshotFlag(root)
	root.AddCommand(p.preflightCommand(), p.initCommand(), p.planCommand(), p.whyCommand(), p.statusCommand(), p.auditCommand(), p.reportCommand(), p.snapshotCommand())
	p.completeFlags(root)
	return root
}

func (p *plugin) client() (*read.Client, error) {
	config, err := p.flags.ToRESTConfig()
	if clientcmd.IsEmptyConfig(err) || err == nil && p.isFallback(config.Host) {
		return nil, errors.New("no cluster is configured: set KUBECONFIG, or pass --kubeconfig or --context")
	} else if err != nil {
		return nil, err
	}
	client, err := read.NewClient(config)
	if err != nil {
		return nil, err
	}
	client.Progress = p.progress.show
	return client, nil
}

// isFallback reports whether the host is only what client-go assumes when nothing names a server.
func (p *plugin) isFallback(host string) bool {
	if host != clientcmd.ClusterDefaults.Server || *p.flags.APIServer != "" {
		return false
	}
	raw, err := p.flags.ToRawKubeConfigLoader().RawConfig()
	return err != nil || raw.CurrentContext == "" && *p.flags.Context == "" && *p.flags.ClusterName == ""
}

func (p *plugin) namespace() (string, error) {
	namespace, _, err := p.flags.ToRawKubeConfigLoader().Namespace()
	return namespace, err
}
