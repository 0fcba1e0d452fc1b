package explain

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
)

func TestACauseAndItsFixAreSaidOnce(t *testing.T) {
	misplaced := func(namespace, name, problem string) Finding {
		ref := cluster.Ref{Kind: cluster.KindDeployment, Namespace: namespace, Name: name}
		return Finding{Workload: ref, Problem: problem, Fix: "`" + rollout("restart", ref) + "`"}
	}
	for name, test := range map[string]struct {
		findings []Finding
		want     []Entry
	}{
		"one workload keeps its command": {
			[]Finding{misplaced("ops", "a", "1 pod: no stamp")},
			[]Entry{{Items: []string{"ops deployment/a: 1 pod: no stamp"}, Fix: "`kubectl -n ops rollout restart deployment/a`"}},
		},
		"a field's value is no cause": {
			[]Finding{misplaced("ops", "a", "a has mode: Local"), misplaced("ops", "b", "b has mode: Local")},
			[]Entry{{Items: []string{"ops deployment/a: a has mode: Local", "ops deployment/b: b has mode: Local"}, Fix: "`kubectl -n ops rollout restart KIND/NAME`"}},
		},
		"one namespace": {
			[]Finding{misplaced("ops", "a", "1 pod: no stamp"), misplaced("ops", "b", "2 pods: no stamp")},
			[]Entry{{Text: "for each of these, no stamp", Items: []string{"ops deployment/a: 1 pod", "ops deployment/b: 2 pods"}, Fix: "`kubectl -n ops rollout restart KIND/NAME`"}},
		},
		"two namespaces and two causes": {
			[]Finding{misplaced("ops", "a", "it blocks: strict (a)"), misplaced("ops", "b", "1 pod: regrouped"), misplaced("shop", "c", "it blocks: strict (c)")},
			[]Entry{
				{Text: "for each of these, it blocks: strict", Items: []string{"ops deployment/a: a", "shop deployment/c: c"}, Fix: "`kubectl -n NAMESPACE rollout restart KIND/NAME`"},
				{Items: []string{"ops deployment/b: 1 pod: regrouped"}, Fix: "`kubectl -n ops rollout restart deployment/b`"},
			},
		},
	} {
		if diff := cmp.Diff(test.want, entriesOf(test.findings)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}
