// Package version says which Bulkhead, built on which Kubernetes, is running.
package version

import (
	"cmp"
	"fmt"
	"runtime/debug"
)

const unknown = "(unknown)"

// release is set by the Makefile, with -ldflags -X.
var release string

// String names both versions, as in "Bulkhead v0.1.0 (Kubernetes v1.37.2)".
func String() string {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		info = &debug.BuildInfo{}
	}
	return describe(release, info)
}

func describe(release string, info *debug.BuildInfo) string {
	kubernetes := unknown
	for _, module := range info.Deps {
		if module.Path == "k8s.io/kubernetes" {
			kubernetes = module.Version
		}
	}
	return fmt.Sprintf("Bulkhead %s (Kubernetes %s)", cmp.Or(release, info.Main.Version, unknown), kubernetes)
}
