// bulkhead-lab runs scenarios and benchmarks on a real Kubernetes control plane.
package main

import (
	"os"

	"github.com/bulkhead-scheduler/bulkhead/internal/lab/cli"
	"github.com/bulkhead-scheduler/bulkhead/internal/lab/component"
)

func main() {
	component.Main()
	os.Exit(cli.Main())
}
