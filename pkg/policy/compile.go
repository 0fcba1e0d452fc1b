package policy

import (
	"errors"
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
)

// CompileUnstructured compiles a policy as a dynamic client returns it. A field of the spec that this
// release does not know is an error: to ignore it could widen a rule.
func CompileUnstructured(object *unstructured.Unstructured) (*Policy, error) {
	spec, ok := object.Object["spec"].(map[string]any)
	if !ok {
		return nil, errors.New("spec: Required value")
	}
	typed := &v1alpha1.PlacementPolicy{ObjectMeta: metav1.ObjectMeta{Generation: object.GetGeneration()}}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(spec, &typed.Spec, true); err != nil {
		return nil, fmt.Errorf("spec: %w", err)
	}
	return Compile(typed)
}

// Compile prepares a policy for use. Validation is the CRD's job; Compile refuses only what has no
// safe meaning, which a policy stored under another CRD may still hold.
func Compile(object *v1alpha1.PlacementPolicy) (*Policy, error) {
	var c compiler
	spec := field.NewPath("spec")
	p := &Policy{Generation: object.Generation, exempt: c.podRules(object.Spec.Exempt, spec.Child("exempt"))}

	groups := object.Spec.Groups
	if len(groups) == 0 {
		c.add(field.Required(spec.Child("groups"), "list at least the catch-all group"))
	}
	for i := range groups {
		path := spec.Child("groups").Index(i)
		group := c.group(&groups[i], path, i == len(groups)-1)
		if p.group(group.Name) != nil {
			c.add(field.Duplicate(path.Child("name"), group.Name))
		}
		group.terms = nodeTerms(group, p.groups)
		p.groups = append(p.groups, group)
	}
	for i := range groups {
		c.overflow(p, p.groups[i], groups[i].Overflow, spec.Child("groups").Index(i).Child("overflow"))
	}
	if len(c.errs) > 0 {
		return nil, c.err()
	}
	return p, nil
}

func (p *Policy) group(name string) *Group {
	if i := slices.IndexFunc(p.groups, func(g *Group) bool { return g.Name == name }); i >= 0 {
		return p.groups[i]
	}
	return nil
}

type compiler struct {
	errs field.ErrorList
}

func (c *compiler) add(errs ...*field.Error) {
	c.errs = append(c.errs, errs...)
}

// err lists only the first few problems, since it ends up in the message of every pod.
func (c *compiler) err() error {
	const listed = 5
	if len(c.errs) <= listed {
		return c.errs.ToAggregate()
	}
	return fmt.Errorf("%w and %d more", c.errs[:listed].ToAggregate(), len(c.errs)-listed)
}

func (c *compiler) group(in *v1alpha1.Group, path *field.Path, last bool) *Group {
	group := &Group{Name: string(in.Name), PodRules: c.podRules(in.Pods, path.Child("pods"))}
	if last != (len(in.Nodes) == 0) || last != (len(in.Pods) == 0) {
		c.add(field.Invalid(path, in.Name, "the last group must have no nodes and no pods, and every other group both"))
	}
	for i, rule := range in.Nodes {
		rulePath := path.Child("nodes").Index(i)
		compiled := NodeRule{Path: rulePath.String(), Label: string(rule.Label), Values: plain(rule.Values)}
		c.add(metavalidation.ValidateLabelName(compiled.Label, rulePath.Child("label"))...)
		for j, value := range compiled.Values {
			for _, problem := range validation.IsValidLabelValue(value) {
				c.add(field.Invalid(rulePath.Child("values").Index(j), value, problem))
			}
		}
		group.NodeRules = append(group.NodeRules, compiled)
	}
	for _, t := range in.Tolerations {
		group.Tolerations = append(group.Tolerations, v1.Toleration{
			Key: string(t.Key), Operator: t.Operator, Value: string(t.Value), Effect: t.Effect, TolerationSeconds: t.TolerationSeconds,
		})
	}
	if in.Spread != nil {
		group.Spread = *in.Spread.DeepCopy()
		c.spreadMode(in.Spread.Nodes, path.Child("spread", "nodes"))
		c.spreadMode(in.Spread.Zones, path.Child("spread", "zones"))
	}
	return group
}

func (c *compiler) spreadMode(mode v1alpha1.SpreadMode, path *field.Path) {
	modes := []v1alpha1.SpreadMode{v1alpha1.SpreadNone, v1alpha1.SpreadPreferred, v1alpha1.SpreadRequired}
	if mode != "" && !slices.Contains(modes, mode) {
		c.add(field.NotSupported(path, mode, modes))
	}
}

func (c *compiler) overflow(p *Policy, home *Group, in *v1alpha1.Overflow, path *field.Path) {
	if in == nil {
		return
	}
	if in.After != nil {
		home.OverflowAfter = in.After.Duration
	}
	for i, name := range in.To {
		to := p.group(string(name))
		if to == nil || slices.Contains(home.Reach(), to) {
			c.add(field.Invalid(path.Child("to").Index(i), name, "must name another group, once"))
			continue
		}
		home.OverflowTo = append(home.OverflowTo, to)
	}
}

func (c *compiler) podRules(in []v1alpha1.PodRule, path *field.Path) []PodRule {
	var rules []PodRule
	for i, rule := range in {
		compiled := PodRule{
			Path:              path.Index(i).String(),
			Namespaces:        sets.New(plain(rule.Namespaces)...),
			NamespaceSelector: c.selector(rule.NamespaceSelector, path.Index(i).Child("namespaceSelector")),
			PodSelector:       c.selector(rule.PodSelector, path.Index(i).Child("podSelector")),
		}
		if len(compiled.Namespaces) == 0 && compiled.NamespaceSelector.Empty() && compiled.PodSelector.Empty() {
			c.add(field.Required(path.Index(i), "set namespaces, namespaceSelector or podSelector"))
		}
		rules = append(rules, compiled)
	}
	return rules
}

func (c *compiler) selector(in *v1alpha1.LabelSelector, path *field.Path) labels.Selector {
	if in == nil {
		return labels.Everything()
	}
	standard := &metav1.LabelSelector{MatchLabels: map[string]string{}}
	for key, value := range in.MatchLabels {
		standard.MatchLabels[key] = string(value)
	}
	for _, e := range in.MatchExpressions {
		standard.MatchExpressions = append(standard.MatchExpressions,
			metav1.LabelSelectorRequirement{Key: string(e.Key), Operator: e.Operator, Values: plain(e.Values)})
	}
	selector, err := metav1.LabelSelectorAsSelector(standard)
	if err != nil {
		c.add(field.Invalid(path, field.OmitValueType{}, err.Error()))
		return labels.Nothing()
	}
	return selector
}

func plain[S ~string](in []S) []string {
	var out []string
	for _, s := range in {
		out = append(out, string(s))
	}
	return out
}
