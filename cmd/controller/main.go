// Command bulkhead-controller reports how far a cluster is from its PlacementPolicy, and moves pods where that asks for it.
package main

import (
	"os"

	"k8s.io/component-base/cli"

	"github.com/bulkhead-scheduler/bulkhead/internal/controller"
)

func main() {
	os.Exit(cli.Run(controller.NewCommand()))
}
