package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/bulkhead-scheduler/bulkhead/internal/lab/report"
	"github.com/bulkhead-scheduler/bulkhead/internal/lab/scenario"
	"github.com/bulkhead-scheduler/bulkhead/scenarios"
)

func newList() *cobra.Command {
	var output outputFormat
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List the built-in scenarios",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			all, err := loadScenarios(nil)
			if err != nil {
				return err
			}
			type entry struct {
				Name        string                 `json:"name"`
				Description string                 `json:"description"`
				Requires    []scenario.Requirement `json:"requires,omitempty"`
			}
			var entries []entry
			for _, s := range all {
				entries = append(entries, entry{s.Metadata.Name, report.OneLine(s.Spec.Description), s.Spec.Requires})
			}
			if output.json {
				return printJSON(cmd.OutOrStdout(), map[string][]entry{"scenarios": entries})
			}
			table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
			fmt.Fprintln(table, "NAME\tDESCRIPTION")
			for _, entry := range entries {
				fmt.Fprintf(table, "%s\t%s\n", entry.Name, entry.Description)
			}
			return table.Flush()
		},
	}
	output.addTo(cmd)
	return cmd
}

// loadScenarios reads built-in scenarios by name and others by path. No arguments means every built-in one.
func loadScenarios(args []string) ([]*scenario.Scenario, error) {
	builtIn := scenarios.Names()
	if len(args) == 0 {
		args = builtIn
	}
	var all []*scenario.Scenario
	var errs []error
	for _, arg := range args {
		var loaded []*scenario.Scenario
		var err error
		if slices.Contains(builtIn, arg) {
			loaded, err = scenario.LoadFS(scenarios.Files, arg+".yaml")
		} else if _, err = os.Stat(arg); errors.Is(err, fs.ErrNotExist) {
			err = fmt.Errorf("%s is neither a file nor a built-in scenario; see bulkhead-lab list", arg)
		} else {
			loaded, err = scenario.Load(arg)
		}
		all, errs = append(all, loaded...), append(errs, err)
	}
	return all, errors.Join(errs...)
}
