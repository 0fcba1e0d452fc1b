package plugins_test

import (
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"
	configv1 "k8s.io/kube-scheduler/config/v1"
	"k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/apis/config/scheme"
	st "k8s.io/kubernetes/pkg/scheduler/testing"

	"github.com/bulkhead-scheduler/bulkhead/pkg/plugins"
)

// enabled takes a profile as a configuration file has it, and returns it as the scheduler would run it.
func enabled(t *testing.T, profile string) config.KubeSchedulerProfile {
	t.Helper()
	versioned := parse[configv1.KubeSchedulerConfiguration](t, "profiles: [{schedulerName: mine, "+profile+"}]")
	plugins.Enable(&versioned.Profiles[0])
	scheme.Scheme.Default(versioned)
	var internal config.KubeSchedulerConfiguration
	if err := scheme.Scheme.Convert(versioned, &internal, nil); err != nil {
		t.Fatal(err)
	}
	return internal.Profiles[0]
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if (err == nil) != (text == "") || err != nil && !strings.Contains(err.Error(), text) {
		t.Errorf("got error %v, want %q", err, text)
	}
}

func TestValidate(t *testing.T) {
	const all = `{name: NodeGroup}, {name: GroupTopologySpread}, {name: GroupPodAffinity}`
	for _, test := range []struct{ name, profile, want string }{
		{"defaults", ``, ""},
		{"another weight", `plugins: {score: {enabled: [{name: GroupTopologySpread, weight: 5}]}}`, ""},
		{"without AgentRoom", `plugins: {multiPoint: {disabled: [{name: AgentRoom}]}}`, ""},
		{"without preemption", `plugins: {postFilter: {disabled: [{name: DefaultPreemption}]}}`, ""},
		{"AgentRoom alone", `plugins: {multiPoint: {enabled: [{name: AgentRoom}]}}`, ""},
		{"spelled out", `plugins: {multiPoint: {enabled: [` + all + `], disabled: [{name: PodTopologySpread}, {name: InterPodAffinity}]}}`, ""},
		{"beside the stock spread", `plugins: {multiPoint: {enabled: [{name: NodeGroup}]}}`, "PodTopologySpread knows nothing of groups, and GroupTopologySpread replaces it: add it to plugins.multiPoint.disabled"},
		{"beside the stock affinity", `plugins: {multiPoint: {enabled: [` + all + `], disabled: [{name: PodTopologySpread}]}}`, "InterPodAffinity knows nothing"},
		{"the stock spread for scoring", `plugins: {score: {enabled: [{name: PodTopologySpread, weight: 1}]}}`, "PodTopologySpread knows nothing"},
		{"a wrapper missing", `plugins: {multiPoint: {disabled: [{name: GroupPodAffinity}]}}`, "GroupPodAffinity is missing"},
		{"NodeGroup missing", `plugins: {multiPoint: {disabled: [{name: NodeGroup}]}}`, "NodeGroup is missing"},
		{"no PostFilter", `plugins: {postFilter: {disabled: [{name: "*"}]}}`, "add it to plugins.postFilter.enabled"},
		{"overflow before preemption", `plugins: {postFilter: {enabled: [{name: NodeGroup}]}}`, "list DefaultPreemption before it"},
	} {
		t.Run(test.name, func(t *testing.T) {
			profile := enabled(t, test.profile)
			wantError(t, plugins.Validate(&profile), test.want)
			if strings.Contains(test.profile, "postFilter") {
				return // the test framework has no preemption
			}

			// A scheduler that only imports the registry never calls Validate, and must be refused all the same.
			f, err := newCluster(t).framework(nil, profile)
			for _, plugin := range f.EnqueueExtensions() {
				if err == nil {
					_, err = plugin.EventsToRegister(t.Context())
				}
			}
			wantError(t, err, test.want)
		})
	}
	profile := enabled(t, `pluginConfig: [{name: PodTopologySpread, args: {defaultingType: List}}]`)
	wantError(t, plugins.Validate(&profile), "rename it to GroupTopologySpread")
}

func TestArgs(t *testing.T) {
	for args, want := range map[string]string{
		`{name: GroupPodAffinity, args: {hardPodAffinityWeight: 7}}`:         "",
		`{name: GroupPodAffinity, args: {hardPodAffinityWeight: 101}}`:       "hardPodAffinityWeight",
		`{name: GroupPodAffinity, args: {hardPodAfinityWeight: 7}}`:          `unknown field "hardPodAfinityWeight"`,
		`{name: GroupTopologySpread, args: {kind: InterPodAffinityArgs}}`:    "kind must be PodTopologySpreadArgs",
		`{name: NodeGroup, args: {groups: [infra]}}`:                         "takes none",
		`{name: AgentRoom, args: {enabled: false}}`:                          "takes none",
		`{name: NodeGroup, args: {}}, {name: GroupTopologySpread, args: {}}`: "",
	} {
		_, err := newCluster(t).framework(nil, enabled(t, "pluginConfig: ["+args+"]"))
		wantError(t, err, want)
	}
}

func TestHardDefaultConstraints(t *testing.T) {
	c := newCluster(t)
	c.addNamespace("shop", nil)
	c.addNodes(st.MakeNode().Name("a").Label(zoneKey, "a").Capacity(nil).Obj(), st.MakeNode().Name("b").Label(zoneKey, "b").Capacity(nil).Obj())
	c.must(c.informers.Core().V1().Services().Informer().GetStore().Add(parse[v1.Service](t, `{metadata: {namespace: shop, name: web}, spec: {selector: {app: web}}}`)))
	c.addPods(cpuPod("first", "0").Label("app", "web").Node(c.nodes()[0].Node().Name).Obj())
	f, err := c.framework(compile(t, `groups: [{name: app}]`), enabled(t, `pluginConfig: [{name: GroupTopologySpread, args: {defaultingType: List,
		defaultConstraints: [{topologyKey: topology.kubernetes.io/zone, maxSkew: 1, whenUnsatisfiable: DoNotSchedule}]}}]`))
	c.must(err)
	wantError(t, c.verdict(f, cpuPod("second", "0").Label("app", "web").Obj()).AsError(), "topology spread")
}

func TestNoProfileLosesSpreadOrAffinity(t *testing.T) {
	const groups = `{name: NodeGroup}, {name: GroupTopologySpread}, {name: GroupPodAffinity}`
	for disabled, want := range map[string]string{
		``:                                     "GroupTopologySpread GroupPodAffinity",
		groups:                                 "PodTopologySpread InterPodAffinity",
		groups + `, {name: AgentRoom}`:         "PodTopologySpread InterPodAffinity",
		groups + `, {name: PodTopologySpread}`: "InterPodAffinity",
	} {
		profile := enabled(t, `plugins: {multiPoint: {disabled: [`+disabled+`]}}`)
		wantError(t, plugins.Validate(&profile), "")
		var got []string
		for _, plugin := range profile.Plugins.MultiPoint.Enabled {
			if strings.HasSuffix(plugin.Name, "Spread") || strings.HasSuffix(plugin.Name, "PodAffinity") {
				got = append(got, plugin.Name)
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("without [%s]: got %v, want %s", disabled, got, want)
		}
	}
}
