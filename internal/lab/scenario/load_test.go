package scenario

import (
	"io/fs"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"

	"github.com/bulkhead-scheduler/bulkhead/scenarios"
)

const (
	head     = "apiVersion: bulkhead.dev/v1alpha1\nkind: Scenario\nmetadata: {name: test}\nspec: "
	anExpect = "{expect: {nodes: [{count: 0}]}}"
)

func loadSpec(spec string) ([]*Scenario, error) {
	return LoadFS(fstest.MapFS{
		"s.yaml":     {Data: []byte(head + spec)},
		"empty.yaml": {Data: []byte("# nothing\n")},
		"typo.yaml":  {Data: []byte("{apiVersion: apps/v1, kind: Deployment, metadata: {name: a}, spec: {replica: 1, selectr: {}}}")},
		"old.yaml":   {Data: []byte("{apiVersion: apps/v1, kind: Deploy, metadata: {name: a}}")},
		"chart.yaml": {Data: []byte(`
{apiVersion: v1, kind: Pod, metadata: {name: pod, uid: old, labels: {a: b, a: c}}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: deployment}}
---
{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: agent}}
---
{apiVersion: example.com/v1, kind: Thing, metadata: {name: thing}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: namespace}}
`)},
	}, "s.yaml")
}

func TestProblems(t *testing.T) {
	step := func(step string) string {
		return "{policy: {groups: [{name: app}]}, nodes: [{name: a}], steps: [" + step + "]}"
	}
	node := func(node string) string { return "{nodes: [" + node + "], steps: [" + anExpect + "]}" }
	check := func(check string) string { return step("{expect: {pods: [" + check + "]}}") }

	for spec, want := range map[string][]string{
		`{}`:                                    {"spec.steps: Required value"},
		`{node: [], steps: [{expcet: {}}]}`:     {`unknown field "spec.node"`, `unknown field "spec.steps[0].expcet"`},
		`{requires: [Magic], steps: [{}]}`:      {`spec.requires[0]: Unsupported value: "Magic"`, "spec.steps[0]: Required value: one of addNodes"},
		`{policy: {groups: []}, steps: [{}]}`:   {"spec.policy.groups: Invalid value", "spec.steps[0]"},
		`{policyFile: chart.yaml, steps: [{}]}`: {"must hold one PlacementPolicy", "spec.steps[0]"},

		node(`{name: a, count: 5001}`): {"more than the limit of 5000 nodes"},
		node(`{name: a, count: 9223372036854775807}, {name: b, count: 9223372036854775807}`): {"more than the limit of 5000 nodes"},
		node(`{name: a, count: 0}`):                                  {"spec.nodes[0].count: Invalid value: 0"},
		node(`{name: a, count: 2}, {name: a-2}`):                     {`spec.nodes[1].name: Duplicate value: "a-2"`},
		node(`{count: 5000, name: ` + strings.Repeat("a", 64) + `}`): {"spec.nodes[0].name: Too long"},
		node(`{name: A}`):                                            {`spec.nodes[0].name: Invalid value: "A"`},
		node(`{name: a, labels: {spot: true}}`):                      {"spec.nodes.labels: got bool, want a string"},
		node(`{name: a, taints: [dedicated]}`):                       {"write key=value:NoSchedule"},
		node(`{name: a, allocatable: {cpu: lots}}`):                  {`spec.nodes[0].allocatable[cpu]: Invalid value: "lots"`},
		node(`{name: a, allocatable: {cpu: 1e99999999}}`):            {"out of range"},
		node(`{name: a, allocatable: {cpus: 1}}`):                    {"must be cpu, memory"},
		node(`{name: a, conditions: [Ready]}`):                       {`Unsupported value: "Ready"`},

		step(strings.Repeat(anExpect+",", MaxSteps+1)):         {"must have at most 200 items"},
		step(`{addNodes: [{name: b, count: 5000}]}`):           {"more than the limit of 5000 nodes"},
		step(`{removeNodes: [a]}, {removeNodes: [a]}`):         {`spec.steps[1].removeNodes[0]: Invalid value: "a"`},
		step(`{removeNodes: [a], finish: {}}`):                 {"has removeNodes and finish"},
		step(`{apply: {file: missing.yaml}}`):                  {"spec.steps[0].apply.file: open missing.yaml"},
		step(`{apply: {file: empty.yaml}}`):                    {"empty.yaml: the file holds no objects"},
		step(`{apply: {file: typo.yaml}}`):                     {`typo.yaml: unknown field "spec.replica"`, `typo.yaml: unknown field "spec.selectr"`},
		step(`{apply: {file: old.yaml}}`):                      {"apps/v1 has no kind Deploy"},
		step(`{scale: {kind: job, name: a}}`):                  {"scale.replicas: Required value"},
		step(`{scale: {kind: job, name: a, replicas: 10001}}`): {"must be between 0 and 10000"},
		step(`{delete: {kind: pods}}`):                         {"either name or selector"},
		step(`{patch: {kind: node, name: a, merge: [1]}}`):     {"patch.merge: Required value"},
		step(`{addStaticPod: {node: b, file: chart.yaml}}`):    {"no such node", "must hold one Pod"},
		step(`{expect: {within: 30}}`):                         {"a check under pods or nodes", "must be a time with a unit"},

		check(`{group: app}`):                   {"a count: running"},
		check(`{running: 1, group: infra}`):     {`Unsupported value: "infra": supported values: "app"`},
		check(`{running: 1, message: full}`):    {"only pending pods have a message"},
		check(`{running: -1, selector: "a b"}`): {"selector: Invalid value", "running: Invalid value: -1"},
	} {
		_, err := loadSpec(spec)
		if err == nil {
			t.Errorf("%s: no error", spec)
			continue
		}
		lines := strings.Split(err.Error(), "\n")
		if len(lines) != len(want) {
			t.Errorf("%s: got\n%v\nwant %q", spec, err, want)
			continue
		}
		for i, line := range lines {
			if !strings.HasPrefix(line, "s.yaml") || !strings.Contains(line, want[i]) {
				t.Errorf("%s: got %q, want the file's name and %q", spec, line, want[i])
			}
		}
	}
}

func TestFileOverTheLimit(t *testing.T) {
	_, err := loadSpec("{steps: [" + anExpect + "]}\n#" + strings.Repeat("x", MaxFileSize))
	if err == nil || err.Error() != "s.yaml: larger than the limit of 1 MiB" {
		t.Errorf("got %v", err)
	}
}

func TestManifestIsOrderedAndCleaned(t *testing.T) {
	loaded, err := loadSpec("{steps: [{apply: {file: chart.yaml}}]}")
	if err != nil {
		t.Fatal(err)
	}
	objects := loaded[0].Spec.Steps[0].Apply.Objects
	var names []string
	for _, object := range objects {
		names = append(names, object.GetName())
	}
	if diff := cmp.Diff([]string{"namespace", "thing", "agent", "deployment", "pod"}, names); diff != "" {
		t.Fatal(diff)
	}
	if pod := objects[4]; pod.GetUID() != "" || pod.GetLabels()["a"] != "c" {
		t.Errorf("got %v, want no UID, and the last of the repeated labels", pod)
	}
}

func TestBuiltInNames(t *testing.T) {
	for _, name := range scenarios.Names() {
		loaded, err := LoadFS(scenarios.Files, name+".yaml")
		if err != nil {
			t.Error(err)
		} else if len(loaded) != 1 || loaded[0].Metadata.Name != name || loaded[0].Spec.Description == "" {
			t.Errorf("%s.yaml must hold one scenario of that name, with a description", name)
		}
	}
}

// overlay serves one file from memory, and the rest from the built-in scenarios.
type overlay struct{ fstest.MapFS }

func (o overlay) Open(name string) (fs.File, error) {
	if _, ok := o.MapFS[name]; ok {
		return o.MapFS.Open(name)
	}
	return scenarios.Files.Open(name)
}

// FuzzLoad checks that any input is either refused with the file's name, or safe for the runner to use.
func FuzzLoad(f *testing.F) {
	for _, name := range scenarios.Names() {
		data, err := scenarios.Files.ReadFile(name + ".yaml")
		if err != nil {
			f.Fatal(err)
		}
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		loaded, err := LoadFS(overlay{fstest.MapFS{"fuzz.yaml": {Data: data}}}, "fuzz.yaml")
		if err != nil && !strings.HasPrefix(err.Error(), "fuzz.yaml") {
			t.Errorf("the error does not name the file: %v", err)
		}
		for _, s := range loaded {
			if nodes := len(s.AllNodes()); nodes > MaxNodes || s.PeakNodes() > nodes {
				t.Errorf("%d nodes, and %d at once", nodes, s.PeakNodes())
			}
			for _, step := range s.Spec.Steps {
				if step.Apply != nil && len(step.Apply.Objects) == 0 || step.AddStaticPod != nil && step.AddStaticPod.Pod == nil {
					t.Errorf("the file of step %+v was not read", step)
				}
			}
		}
	})
}
