// Command kubectl-bulkhead is the kubectl plugin. It explains and checks a cluster, and changes nothing.
package main

import (
	"context"
	"os"

	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/bulkhead-scheduler/bulkhead/internal/kubectl"
)

func main() {
	os.Exit(kubectl.Run(context.Background(), os.Args, genericiooptions.IOStreams{In: os.Stdin, Out: os.Stdout, ErrOut: os.Stderr}))
}
