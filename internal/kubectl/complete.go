package kubectl

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster/read"
)

// completionTimeout keeps a slow cluster from freezing the shell.
const completionTimeout = 10 * time.Second

// must is for errors that only a mistyped flag name can cause.
func must(err error) {
	if err != nil {
		panic(err)
	}
}

func (p *plugin) completeFlags(root *cobra.Command) {
	register := func(flag string, candidates func(context.Context) []string) {
		must(root.RegisterFlagCompletionFunc(flag, func(command *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
			return matching(candidates(command.Context()), "", typed), cobra.ShellCompDirectiveNoFileComp
		}))
	}
	must(root.RegisterFlagCompletionFunc("output", func(command *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		formats := []string{string(formatJSON), string(formatYAML)}
		if command.Annotations[hasMarkdown] != "" {
			formats = append(formats, string(formatMarkdown))
		}
		return matching(formats, "", typed), cobra.ShellCompDirectiveNoFileComp
	}))
	register("namespace", func(ctx context.Context) []string {
		return p.ask(ctx, func(ctx context.Context, client *read.Client) ([]string, error) {
			return client.NamespaceNames(ctx)
		})
	})
	register("context", func(context.Context) []string {
		config, err := p.flags.ToRawKubeConfigLoader().RawConfig()
		if err != nil {
			return nil
		}
		return slices.Sorted(maps.Keys(config.Contexts))
	})
}

func (p *plugin) completeNodes(command *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	names := p.ask(command.Context(), func(ctx context.Context, client *read.Client) ([]string, error) { return client.NodeNames(ctx) })
	return matching(names, "", typed), cobra.ShellCompDirectiveNoFileComp
}

// completeSubject offers pods and KIND/, and after a kind its objects.
func (p *plugin) completeSubject(command *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	const directive = cobra.ShellCompDirectiveNoFileComp
	kindName, _, hasKind := strings.Cut(typed, "/")
	switch {
	case len(args) == 1 && !hasKind:
		return matching(p.names(command.Context(), args[0]), "", typed), directive
	case len(args) > 0:
		return nil, directive
	case hasKind:
		return matching(p.names(command.Context(), kindName), kindName+"/", typed), directive
	}
	var kinds []string
	for _, kind := range read.Kinds {
		kinds = append(kinds, strings.ToLower(kind.Name)+"/")
	}
	pods, kinds := matching(p.names(command.Context(), cluster.KindPod), "", typed), matching(kinds, "", typed)
	if len(pods) == 0 {
		return kinds, directive | cobra.ShellCompDirectiveNoSpace
	}
	return append(pods, kinds...), directive
}

func (p *plugin) names(ctx context.Context, kindName string) []string {
	return p.ask(ctx, func(ctx context.Context, client *read.Client) ([]string, error) {
		kind, err := read.ParseKind(kindName)
		if err != nil {
			return nil, err
		}
		namespace, err := p.namespace()
		if err != nil {
			return nil, err
		}
		return client.Names(ctx, kind, namespace)
	})
}

// ask returns nothing on an error, since a completion has nowhere to show one.
func (p *plugin) ask(ctx context.Context, list func(context.Context, *read.Client) ([]string, error)) []string {
	ctx, cancel := context.WithTimeout(ctx, completionTimeout)
	defer cancel()
	client, err := p.client()
	if err != nil || p.snapshotPath != nil {
		return nil
	}
	names, err := list(ctx, client)
	if err != nil {
		return nil
	}
	return names
}

func matching(names []string, prefix, typed string) []string {
	var found []string
	for _, name := range names {
		if strings.HasPrefix(prefix+name, typed) {
			found = append(found, prefix+name)
		}
	}
	return found
}
