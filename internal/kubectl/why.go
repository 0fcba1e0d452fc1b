package kubectl

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bulkhead-scheduler/bulkhead/internal/advise/diagnose"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster/read"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster/workload"
	"github.com/bulkhead-scheduler/bulkhead/internal/explain"
)

func (p *plugin) whyCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "why (POD | KIND/NAME)",
		Short: "Say why a pod is Pending or held, or whether it runs where it should",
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
	source, err := p.open()
	if err != nil {
		return err
	}
	namespace, err := p.namespace()
	if err != nil {
		return err
	}
	subject, err := read.FindSubject(ctx, source, kind, namespace, name)
	if err != nil {
		return err
	}
	snapshot, err := p.load(ctx, read.Options{Simulate: true})
	if err != nil {
		return err
	}
	diagnosis, err := diagnose.Run(ctx, snapshot, workload.PodsOfSubject(snapshot, subject))
	if err != nil {
		return err
	}
	return emit(p, explain.Why(snapshot, subject, diagnosis), printExplanation)
}

// parseSubject takes POD, KIND/NAME or KIND NAME.
func parseSubject(args []string) (read.Kind, string, error) {
	parts := strings.Split(strings.Join(args, "/"), "/")
	if len(parts) == 1 {
		parts = []string{cluster.KindPod, parts[0]}
	}
	if len(parts) != 2 || parts[1] == "" {
		return read.Kind{}, "", errors.New("name one pod or workload, such as web-0 or deployment/web")
	}
	kind, err := read.ParseKind(parts[0])
	return kind, parts[1], err
}

const shownObstacles = 6

func printExplanation(out *page, e *explain.Explanation) {
	subject := fmt.Sprintf("%s %s/%s", e.Subject.Kind, e.Subject.Namespace, e.Subject.Name)
	switch {
	case e.State == diagnose.HasNoPods || e.Subject.Kind == cluster.KindPod:
		out.line("%s %s.", subject, e.Summary)
	default:
		out.line("%s has %s, %d Pending.", subject, explain.Count(e.Pods, "pod"), e.Pending)
		out.line("Pod %s %s.", e.Pod, e.Summary)
	}
	field := func(label, text string) { out.labelled(fmt.Sprintf("%-9s", label), text) }
	if e.Group != "" {
		field("Group:", e.Group+", "+e.GroupReason)
	} else if e.GroupReason != "" {
		field("Group:", "none; "+e.GroupReason)
	}
	for i, o := range e.Obstacles {
		if i == shownObstacles {
			field("", fmt.Sprintf("and %s, which -o yaml lists", explain.Count(len(e.Obstacles)-i, "more reason")))
			break
		}
		field("Blocked:", explain.Some(o.Nodes)+": "+strings.ReplaceAll(o.Reason, "node(s) ", ""))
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
