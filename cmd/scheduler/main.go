// Command bulkhead-scheduler is kube-scheduler with Bulkhead's plugins.
package main

import (
	"os"

	"k8s.io/component-base/cli"

	"github.com/bulkhead-scheduler/bulkhead/internal/scheduler"
)

func main() {
	os.Exit(cli.Run(scheduler.NewCommand()))
}
