// Package docs checks the manual against the source.
package docs

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const root = "../../"

var (
	codeBlock = regexp.MustCompile("(?s)```.*?```")
	heading   = regexp.MustCompile(`(?m)^#+ (.*)$`)
	link      = regexp.MustCompile(`\]\(([^)#]*)#?([^)]*)\)`)
	notInSlug = regexp.MustCompile(`[^a-z0-9 -]`)
)

func read(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func glob(t *testing.T, patterns ...string) (paths []string) {
	t.Helper()
	for _, pattern := range patterns {
		found, err := filepath.Glob(root + pattern)
		if err != nil || len(found) == 0 {
			t.Fatalf("%s matches %v: %v", pattern, found, err)
		}
		paths = append(paths, found...)
	}
	return paths
}

func pages(t *testing.T) []string {
	return glob(t, "*.md", "docs/*.md", "docs/guides/*.md")
}

// captures returns the first group of each match.
func captures(pattern *regexp.Regexp, text string) (found []string) {
	for _, match := range pattern.FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return found
}

// anchors returns the names that GitHub gives a page's headings.
func anchors(page string) (names []string) {
	for _, title := range captures(heading, codeBlock.ReplaceAllString(page, "")) {
		names = append(names, strings.ReplaceAll(notInSlug.ReplaceAllString(strings.ToLower(title), ""), " ", "-"))
	}
	return names
}

func TestLinks(t *testing.T) {
	for _, page := range pages(t) {
		for _, match := range link.FindAllStringSubmatch(codeBlock.ReplaceAllString(read(t, page), ""), -1) {
			path, anchor := match[1], match[2]
			if strings.HasPrefix(path, "https://") {
				continue
			}
			target := page
			if path != "" {
				target = filepath.Join(filepath.Dir(page), path)
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", page, err)
			} else if anchor != "" && !slices.Contains(anchors(read(t, target)), anchor) {
				t.Errorf("%s: %s has no heading #%s", page, target, anchor)
			}
		}
	}
}

func TestTheREADMELinksToEveryPage(t *testing.T) {
	readme := read(t, root+"README.md")
	for _, page := range pages(t) {
		if path := strings.TrimPrefix(page, root); path != "README.md" && !strings.Contains(readme, "("+path+")") {
			t.Errorf("no link to %s", path)
		}
	}
}

func TestCommandsNameTheChartsVersion(t *testing.T) {
	want := captures(regexp.MustCompile(`(?m)^appVersion: (.*)$`), read(t, root+"manifests/chart/Chart.yaml"))[0]
	version := regexp.MustCompile(`(?:--version |/download/v|bulkhead_)(\d+\.\d+\.\d+)`)
	for _, page := range pages(t) {
		for _, got := range captures(version, read(t, page)) {
			if got != want {
				t.Errorf("%s names version %s, want %s", page, got, want)
			}
		}
	}
}

func TestSecurityNamesEveryResourceOfTheRoles(t *testing.T) {
	page := read(t, root+"SECURITY.md")
	rule := regexp.MustCompile(`(?m)^  resources: \[(.*)\]$`)
	for section, templates := range map[string][]string{
		"## The scheduler":  {"rbac.yaml"},
		"## The controller": {"rbac-controller.yaml", "webhook.yaml"},
	} {
		_, text, _ := strings.Cut(page, section)
		text, _, _ = strings.Cut(text, "\n## ")
		for _, template := range templates {
			resources := captures(rule, read(t, root+"manifests/chart/templates/"+template))
			for resource := range strings.SplitSeq(strings.Join(resources, ", "), ", ") {
				if !strings.Contains(text, "`"+resource+"`") {
					t.Errorf("%q does not explain the right on %q in %s", section, resource, template)
				}
			}
		}
	}
}
