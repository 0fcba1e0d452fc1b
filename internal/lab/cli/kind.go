package cli

import (
	"io"

	"github.com/spf13/pflag"

	"github.com/bulkhead-scheduler/bulkhead/internal/lab/backend"
	"github.com/bulkhead-scheduler/bulkhead/internal/lab/kind"
)

func kindFlags(flags *pflag.FlagSet, progress io.Writer) backend.Backend {
	b := &kind.Backend{Progress: progress}
	b.Options.AddFlags(flags)
	return b
}
