package kubectl

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/bulkhead-scheduler/bulkhead/internal/advise/capacity"
	"github.com/bulkhead-scheduler/bulkhead/internal/explain"
)

func outlineOf(workloads int, name string) *explain.Outline {
	entry, step := explain.Entry{Fix: name}, explain.Step{Text: "Restart:"}
	for i := range workloads {
		entry.Items = append(entry.Items, fmt.Sprintf("shop deployment/%s-%d: 1 pod from app-a to infra", name, i))
		step.Commands = append(step.Commands, fmt.Sprintf("kubectl -n shop rollout restart deployment/%s-%d", name, i))
	}
	return &explain.Outline{Summary: []string{"Summary."}, Sections: []explain.Section{{Heading: "Moves", Entries: []explain.Entry{entry}}}, Steps: []explain.Step{step}}
}

func TestMarkdownFitsAComment(t *testing.T) {
	for workloads, isShortened := range map[int]bool{33: false, 5000: true} {
		var out page
		printMarkdown(&out, "Title", outlineOf(workloads, "web"), nil)
		text := out.text.String()
		hasLast := strings.Contains(text, fmt.Sprint("deployment/web-", workloads-1))
		if len(text) > maxComment || hasLast == isShortened || strings.Contains(text, "shortened") != isShortened {
			t.Errorf("%d workloads give %d bytes:\n%.600s", workloads, len(text), text)
		}
	}
}

func TestMarkdownKeepsTextInItsCodeBlock(t *testing.T) {
	const name = "\n```\n@team<img>````"
	fence := ""
	for line := range strings.Lines(markdown("Title", outlineOf(1, name), nil)) {
		start := line[:len(line)-len(strings.TrimLeft(line, "` "))]
		switch start = strings.TrimSpace(start); {
		case fence == "" && len(start) >= 3:
			fence = start
		case fence != "" && strings.HasPrefix(start, fence):
			fence = ""
		case fence == "" && strings.Contains(line, "@team"):
			t.Errorf("outside a code block: %s", line)
		}
	}
}

func TestTheTableOfGroupsFitsItsPage(t *testing.T) {
	use := capacity.Usage{Requested: 3 << 39, Allocatable: 1 << 41, Used: new(int64(1 << 40))}
	size := capacity.Capacity{Nodes: 500, MilliCPU: capacity.Usage{Requested: 1000, Allocatable: 3920500, Used: new(int64(500))}, MemoryBytes: use}
	groups := []*capacity.GroupStatus{{Name: "infra", Capacity: size, Zones: []*capacity.ZoneStatus{{Name: "europe-west1-b", Capacity: size}}}}
	for _, columns := range []int{80, 120} {
		out := &page{columns: columns}
		printGroups(out, groups)
		for line := range strings.Lines(out.text.String()) {
			if utf8.RuneCountInString(line) > columns+1 {
				t.Errorf("wider than %d: %s", columns, line)
			}
		}
	}
}

func TestAViewIsCutToTheScreen(t *testing.T) {
	for rows, want := range map[int]string{5: "a|b|c|d|", 4: "a|b|and 2 more lines|"} {
		if got := strings.ReplaceAll(screenOf("a\nb\nc\nd\n", rows), eraseToEnd+"\n", "|"); got != cursorHome+want+eraseBelow {
			t.Errorf("%d rows: got %q", rows, got)
		}
	}
}
