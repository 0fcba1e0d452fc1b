package integration

import (
	"slices"
	"strings"
	"testing"

	"github.com/bulkhead-scheduler/bulkhead/internal/lab/cli"
	"github.com/bulkhead-scheduler/bulkhead/internal/lab/labtest"
	"github.com/bulkhead-scheduler/bulkhead/internal/lab/scenario"
	"github.com/bulkhead-scheduler/bulkhead/scenarios"
)

func TestBuiltInScenarios(t *testing.T) {
	t.Parallel()
	for _, name := range scenarios.Names() {
		loaded, err := scenario.LoadFS(scenarios.Files, name+".yaml")
		if err != nil {
			t.Fatal(err)
		}
		if slices.Contains(loaded[0].Spec.Requires, scenario.Karpenter) {
			continue // make test-karpenter runs these.
		}
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var output strings.Builder
			code := cli.Run(t.Context(), []string{"run", "--timeout", labtest.Patience.String(), name}, &output, &output)
			if code != 0 || !strings.Contains(output.String(), name+" passed") {
				t.Errorf("exit code %d:\n%s", code, &output)
			}
		})
	}
}
