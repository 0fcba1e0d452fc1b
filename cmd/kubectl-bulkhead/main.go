// Command kubectl-bulkhead is the kubectl plugin. It explains and checks a cluster, and changes nothing.
package main

import (
	"context"
	"os"
	"runtime/debug"

	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/bulkhead-scheduler/bulkhead/internal/kubectl"
)

func main() {
	// A snapshot lives as long as the process, so collecting often only scans it again.
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		debug.SetGCPercent(300)
		debug.SetMemoryLimit(1500 << 20)
	}
	os.Exit(kubectl.Run(context.Background(), os.Args, genericiooptions.IOStreams{In: os.Stdin, Out: os.Stdout, ErrOut: os.Stderr}))
}
