package plugins

import (
	"slices"

	configv1 "k8s.io/kube-scheduler/config/v1"
	"k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/apis/config/scheme"
	intree "k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"

	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
	"github.com/bulkhead-scheduler/bulkhead/pkg/plugins/internal/profilecheck"
	"github.com/bulkhead-scheduler/bulkhead/pkg/plugins/names"
)

// ours returns the plugins with their default weights. The wrappers weigh what the plugins they replace do.
// NodeGroup scores only where several groups are open, and then one step of its score outweighs all the default plugins.
func ours() []configv1.Plugin {
	return []configv1.Plugin{
		{Name: names.NodeGroup, Weight: new(int32(50))},
		{Name: names.GroupTopologySpread, Weight: new(int32(2))},
		{Name: names.GroupPodAffinity, Weight: new(int32(2))},
		{Name: names.AgentRoom},
	}
}

// usageWeight has real use outweigh requests, and the default spread of pods that have no rules.
const usageWeight = 10

// Enable adds the plugins to a profile that has not been defaulted yet, except those that it disables under
// multiPoint. A profile that enables one of them for filtering has chosen for itself, and is left alone.
func Enable(profile *configv1.KubeSchedulerProfile) {
	if profile.Plugins == nil {
		profile.Plugins = &configv1.Plugins{}
	}
	p := profile.Plugins
	chosen := slices.Concat(p.MultiPoint.Enabled, p.PreFilter.Enabled, p.Filter.Enabled)
	if slices.ContainsFunc(ours(), func(plugin configv1.Plugin) bool { return lists(chosen, plugin.Name) }) {
		return
	}
	for _, plugin := range ours() {
		if !lists(p.MultiPoint.Disabled, plugin.Name) {
			p.MultiPoint.Enabled = append(p.MultiPoint.Enabled, plugin)
		}
	}
	for _, r := range profilecheck.Replacements {
		if lists(p.MultiPoint.Enabled, r.Ours) && !lists(p.MultiPoint.Disabled, r.InTree) {
			p.MultiPoint.Disabled = append(p.MultiPoint.Disabled, configv1.Plugin{Name: r.InTree})
		}
	}
	if !lists(p.MultiPoint.Enabled, names.NodeGroup) {
		return
	}
	if !lists(p.MultiPoint.Enabled, names.NodeUsage) && !lists(p.MultiPoint.Disabled, names.NodeUsage) {
		p.MultiPoint.Enabled = append(p.MultiPoint.Enabled, configv1.Plugin{Name: names.NodeUsage, Weight: new(int32(usageWeight))})
	}
	// AgentsFirst filters last, and is the first to be asked when no node fits.
	if !lists(slices.Concat(p.MultiPoint.Enabled, p.MultiPoint.Disabled), names.AgentsFirst) {
		p.MultiPoint.Enabled = append(p.MultiPoint.Enabled, configv1.Plugin{Name: names.AgentsFirst})
		p.PostFilter.Enabled = slices.Insert(p.PostFilter.Enabled, 0, configv1.Plugin{Name: names.AgentsFirst})
	}
	// NodeGroup filters first, so that a Pending pod's message gives no reasons from other groups' nodes.
	p.Filter.Enabled = slices.Insert(p.Filter.Enabled, 0, configv1.Plugin{Name: names.NodeGroup})
	// It binds the pods that overflow, unless the profile may have a binder of its own.
	if len(p.Bind.Enabled)+len(p.Bind.Disabled) == 0 && !lists(p.MultiPoint.Disabled, intree.DefaultBinder) && !lists(p.MultiPoint.Disabled, "*") {
		p.Bind.Enabled = []configv1.Plugin{{Name: names.NodeGroup}}
	}
}

func lists(plugins []configv1.Plugin, name string) bool {
	return slices.ContainsFunc(plugins, func(plugin configv1.Plugin) bool { return plugin.Name == name })
}

// DefaultProfile returns the profile "bulkhead": the default plugins under the current feature gates, with ours.
func DefaultProfile() (config.KubeSchedulerProfile, error) {
	versioned := &configv1.KubeSchedulerConfiguration{Profiles: []configv1.KubeSchedulerProfile{{SchedulerName: new(v1alpha1.SchedulerName)}}}
	Enable(&versioned.Profiles[0])
	scheme.Scheme.Default(versioned)
	var internal config.KubeSchedulerConfiguration
	if err := scheme.Scheme.Convert(versioned, &internal, nil); err != nil {
		return config.KubeSchedulerProfile{}, err
	}
	return internal.Profiles[0], nil
}

// Validate reports, each with its fix, the ways in which a defaulted profile would be silently wrong.
// The plugins also refuse to start in such a profile.
func Validate(profile *config.KubeSchedulerProfile) error {
	return profilecheck.Profile(profile)
}
