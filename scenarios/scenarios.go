// Package scenarios embeds the lab's built-in scenarios. Each is a file NAME.yaml in this directory.
package scenarios

import (
	"embed"
	"io/fs"
	"slices"
	"strings"
)

// Files holds the scenarios and the files that they refer to.
//
//go:embed *.yaml manifests policies
var Files embed.FS

// Names returns the names of the scenarios, sorted.
func Names() []string {
	names, _ := fs.Glob(Files, "*.yaml") // It fails only on a malformed pattern.
	for i, name := range names {
		names[i] = strings.TrimSuffix(name, ".yaml")
	}
	slices.Sort(names)
	return names
}
