package runner

import (
	"context"
	"fmt"
	"strings"

	"github.com/bulkhead-scheduler/bulkhead/internal/lab/observe"
	"github.com/bulkhead-scheduler/bulkhead/internal/lab/scenario"
)

// action is a step, ready to be narrated and done.
type action struct {
	say, text string
	do        func(context.Context, *StepResult) error
}

// plain is an action that has nothing to report but an error.
func plain[T any](text string, do func(context.Context, T) error, argument T) action {
	return action{text: text, do: func(ctx context.Context, _ *StepResult) error { return do(ctx, argument) }}
}

func (r *Run) actions(s *scenario.Scenario) []action {
	actions := []action{plain("set up the cluster", r.setUp, s)}
	for i := range s.Spec.Steps {
		action := r.action(&s.Spec.Steps[i])
		action.say = s.Spec.Steps[i].Say
		actions = append(actions, action)
	}
	return actions
}

func (r *Run) action(step *scenario.Step) action {
	switch {
	case len(step.AddNodes) > 0:
		return plain("add "+describeNodes(step.AddNodes), r.addNodes, step.AddNodes)
	case len(step.RemoveNodes) > 0:
		return plain("remove "+strings.Join(step.RemoveNodes, ", "), r.removeNodes, step.RemoveNodes)
	case step.Apply != nil:
		return action{text: "apply " + step.Apply.File + in(step.Apply.Namespace), do: func(ctx context.Context, result *StepResult) error {
			return r.apply(ctx, step.Apply, result)
		}}
	case step.Patch != nil:
		return plain(fmt.Sprintf("patch %s with %s", describe(step.Patch.Target, ""), step.Patch.Merge), r.patch, step.Patch)
	case step.Scale != nil:
		return plain(fmt.Sprintf("scale %s to %d", describe(step.Scale.Target, ""), *step.Scale.Replicas), r.scale, step.Scale)
	case step.Delete != nil:
		return plain("delete "+describe(step.Delete.Target, step.Delete.Selector), r.delete, step.Delete)
	case step.Finish != nil:
		return plain("finish "+observe.Describe(*step.Finish), r.finish, *step.Finish)
	case step.AddStaticPod != nil:
		return plain(fmt.Sprintf("add static pod %s on %s", step.AddStaticPod.Pod.Name, step.AddStaticPod.Node), r.addStaticPod, step.AddStaticPod)
	case step.Drain != "":
		return plain("drain "+step.Drain, r.drain, step.Drain)
	case len(step.StartDrain) > 0:
		return plain("start to drain "+strings.Join(step.StartDrain, ", "), r.startDrain, step.StartDrain)
	case step.KeepReady != nil:
		return plain("from here on, keep Ready all "+observe.Describe(step.KeepReady.Pods), r.keepReady, step.KeepReady)
	default:
		text := "expect"
		if step.Expect.For != "" {
			text = fmt.Sprintf("expect, for %s", step.Expect.For)
		}
		return action{text: text, do: func(ctx context.Context, result *StepResult) error { return r.expect(ctx, step.Expect, result) }}
	}
}

func describe(target scenario.Target, selector scenario.Selector) string {
	return target.Kind + " " + target.Name + string(selector) + in(target.Namespace)
}

func in(namespace string) string {
	if namespace == "" {
		return ""
	}
	return " in " + namespace
}

func describeNodes(nodes []scenario.Node) string {
	var names []string
	for _, node := range nodes {
		if node.Count == nil {
			names = append(names, node.Name)
		} else {
			names = append(names, fmt.Sprintf("%s-1 to %[1]s-%d", node.Name, *node.Count))
		}
	}
	return strings.Join(names, ", ")
}
