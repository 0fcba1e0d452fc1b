package cli

import (
	"encoding/json"
	"errors"
	"io"

	"github.com/spf13/cobra"
)

// outputFormat is the value of -o.
type outputFormat struct {
	json bool
}

func (o *outputFormat) addTo(cmd *cobra.Command) {
	cmd.Flags().VarP(o, "output", "o", "text or json")
}

func (o *outputFormat) Type() string {
	return "format"
}

func (o *outputFormat) String() string {
	if o.json {
		return "json"
	}
	return "text"
}

func (o *outputFormat) Set(value string) error {
	if value != "text" && value != "json" {
		return errors.New("want text or json")
	}
	o.json = value == "json"
	return nil
}

func printJSON(out io.Writer, value any) error {
	encoder := json.NewEncoder(out)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}
