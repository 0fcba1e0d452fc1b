// Package profilecheck refuses scheduler profiles in which Bulkhead's plugins would be silently wrong.
package profilecheck

import (
	"errors"
	"fmt"
	"slices"

	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/apis/config"
	intree "k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"

	"github.com/bulkhead-scheduler/bulkhead/pkg/plugins/names"
)

// Replacement is an in-tree plugin and the plugin of ours that wraps it.
type Replacement struct{ InTree, Ours string }

// Replacements cannot run side by side: the in-tree plugins know nothing of groups, and each pair shares its cycle state.
var Replacements = []Replacement{
	{intree.PodTopologySpread, names.GroupTopologySpread},
	{intree.InterPodAffinity, names.GroupPodAffinity},
}

// Handle checks the profile of a framework. A plugin calls it from EventsToRegister, which is the first
// call after the framework is complete, so that a scheduler that only imports our registry is checked too.
func Handle(handle fwk.Handle) error {
	framework, ok := handle.(interface{ ListPlugins() *config.Plugins })
	if !ok {
		return nil
	}
	return Profile(&config.KubeSchedulerProfile{SchedulerName: handle.ProfileName(), Plugins: framework.ListPlugins()})
}

// Profile reports every problem of a defaulted profile, each with its fix.
func Profile(profile *config.KubeSchedulerProfile) error {
	if profile.Plugins == nil {
		return nil
	}
	p := plugins{profile.Plugins}
	if !slices.ContainsFunc([]string{names.NodeGroup, names.GroupTopologySpread, names.GroupPodAffinity}, p.uses) {
		return nil
	}
	problems := p.missing(names.NodeGroup, point{"postFilter", p.PostFilter})
	for _, r := range Replacements {
		if p.uses(r.InTree) {
			problems = append(problems, fmt.Errorf("%s knows nothing of groups, and %s replaces it: add it to plugins.multiPoint.disabled, and enable it nowhere", r.InTree, r.Ours))
		}
		if slices.ContainsFunc(profile.PluginConfig, func(c config.PluginConfig) bool { return c.Name == r.InTree }) && !p.uses(r.InTree) {
			problems = append(problems, fmt.Errorf("the pluginConfig of %s would be ignored: rename it to %s", r.InTree, r.Ours))
		}
		problems = append(problems, p.missing(r.Ours)...)
	}
	postFilter := p.at(p.PostFilter)
	if ours := slices.Index(postFilter, names.NodeGroup); ours >= 0 && ours < slices.Index(postFilter, intree.DefaultPreemption) {
		problems = append(problems, errors.New("NodeGroup would overflow before preemption is tried at home: list DefaultPreemption before it in plugins.postFilter.enabled"))
	}
	if p.uses(names.AgentsFirst) && slices.Index(postFilter, names.AgentsFirst) != 0 {
		problems = append(problems, errors.New("a pod that only waits for agents would preempt or overflow: list AgentsFirst first in plugins.postFilter.enabled"))
	}
	if len(problems) > 0 {
		return fmt.Errorf("profile %q: %w", profile.SchedulerName, errors.Join(problems...))
	}
	return nil
}

type plugins struct{ *config.Plugins }

type point struct {
	name string
	set  config.PluginSet
}

func (p plugins) uses(name string) bool {
	return slices.ContainsFunc([]config.PluginSet{p.PreFilter, p.Filter, p.PreScore, p.Score}, func(set config.PluginSet) bool {
		return slices.Contains(p.at(set), name)
	})
}

// missing names the extension points, among PreFilter, Filter and the further ones, at which the plugin does not run.
func (p plugins) missing(name string, further ...point) []error {
	if !p.uses(name) {
		return []error{fmt.Errorf("%s is missing: add it to plugins.multiPoint.enabled", name)}
	}
	var problems []error
	for _, point := range append([]point{{"preFilter", p.PreFilter}, {"filter", p.Filter}}, further...) {
		if !slices.Contains(p.at(point.set), name) {
			problems = append(problems, fmt.Errorf("%s must run at %s: add it to plugins.%s.enabled", name, point.name, point.name))
		}
	}
	return problems
}

// at lists the plugins of an extension point in the framework's order: those that override a multiPoint entry,
// then multiPoint's, then the point's own.
func (p plugins) at(set config.PluginSet) []string {
	own, disabled := namesOf(set.Enabled), namesOf(set.Disabled)
	inherited := slices.DeleteFunc(namesOf(p.MultiPoint.Enabled), func(name string) bool {
		return slices.Contains(disabled, name) || slices.Contains(disabled, "*")
	})
	order := slices.DeleteFunc(slices.Clone(own), func(name string) bool { return !slices.Contains(inherited, name) })
	for _, name := range slices.Concat(inherited, own) {
		if !slices.Contains(order, name) {
			order = append(order, name)
		}
	}
	return order
}

func namesOf(plugins []config.Plugin) []string {
	out := make([]string, len(plugins))
	for i, plugin := range plugins {
		out[i] = plugin.Name
	}
	return out
}
