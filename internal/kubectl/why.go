package kubectl

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bulkhead-scheduler/bulkhead/internal/diagnosis/phrase"
	"github.com/bulkhead-scheduler/bulkhead/internal/diagnosis/snapshot"
	"github.com/bulkhead-scheduler/bulkhead/internal/diagnosis/why"
)

func (p *plugin) whyCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "why (POD | KIND/NAME)",
		Short: "Say why a pod is Pending and what would help, or whether it runs where it should",
		Example: `  kubectl bulkhead why prometheus-0 -n monitoring
  kubectl bulkhead why deployment/checkout -n shop -o json`,
		ValidArgsFunction: p.completeSubject,
		RunE:              func(command *cobra.Command, args []string) error { return p.why(command.Context(), args) },
	}
}

func (p *plugin) why(ctx context.Context, args []string) error {
	kind, name, err := parseSubject(args)
	if err != nil {
		return err
	}
	client, err := p.client()
	if err != nil {
		return err
	}
	namespace, err := p.namespace()
	if err != nil {
		return err
	}
	subject, err := client.Subject(ctx, kind, namespace, name)
	if err != nil {
		return err
	}
	cluster, err := client.Load(ctx, snapshot.Options{Simulate: true})
	if err != nil {
		return err
	}
	explanation, err := why.Explain(ctx, cluster, subject, client.Deployment)
	if err != nil {
		return err
	}
	return emit(p, explanation, printExplanation)
}

// parseSubject takes POD, KIND/NAME or KIND NAME.
func parseSubject(args []string) (snapshot.Kind, string, error) {
	parts := strings.Split(strings.Join(args, "/"), "/")
	if len(parts) == 1 {
		parts = []string{snapshot.KindPod, parts[0]}
	}
	if len(parts) != 2 || parts[1] == "" {
		return snapshot.Kind{}, "", errors.New("name one pod or workload, such as web-0 or deployment/web")
	}
	kind, err := snapshot.ParseKind(parts[0])
	return kind, parts[1], err
}

const shownObstacles = 6

func printExplanation(out *page, e *why.Explanation) {
	subject := fmt.Sprintf("%s %s/%s", e.Subject.Kind, e.Subject.Namespace, e.Subject.Name)
	switch {
	case e.State == why.NoPods || e.Subject.Kind == snapshot.KindPod:
		out.line("%s %s.", subject, e.Summary)
	default:
		out.line("%s has %s, %d Pending.", subject, phrase.Count(e.Pods, "pod"), e.Pending)
		out.line("Pod %s %s.", e.Pod, e.Summary)
	}
	field := func(label, text string) { out.line("%-9s%s", label, text) }
	if e.Group != "" {
		field("Group:", e.Group+", "+e.GroupReason)
	} else if e.GroupReason != "" {
		field("Group:", "none; "+e.GroupReason)
	}
	for i, o := range e.Obstacles {
		if i == shownObstacles {
			field("", fmt.Sprintf("and %s, which -o yaml lists", phrase.Count(len(e.Obstacles)-i, "more reason")))
			break
		}
		field("Blocked:", phrase.Some(o.Nodes)+": "+strings.ReplaceAll(o.Reason, "node(s) ", ""))
		if o.Detail != "" {
			field("", o.Detail)
		}
	}
	for _, note := range e.Notes {
		field("Note:", note.Text)
	}
	label := "Fix:"
	for _, step := range e.Steps {
		field(label, step)
		label = "And:"
	}
	for _, option := range e.Options {
		field(label, option)
		label = "Or:"
	}
}
