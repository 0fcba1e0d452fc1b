// Package integration tests Bulkhead against a real API server and real controllers.
// It is one package because linking the control plane is slow.
package integration

import (
	"flag"
	"os"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/bulkhead-scheduler/bulkhead/internal/lab/cli"
	"github.com/bulkhead-scheduler/bulkhead/internal/lab/component"
)

var long = flag.Bool("long", false, "give the admission oracle all its rounds and all the largest policies, as make test-faults does")

func TestMain(m *testing.M) {
	component.Main()
	testscript.Main(m, map[string]func(){"bulkhead-lab": func() { os.Exit(cli.Main()) }})
}
