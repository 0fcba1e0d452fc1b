package terminal_test

import (
	"testing"

	"github.com/bulkhead-scheduler/bulkhead/internal/terminal"
)

func TestPrintable(t *testing.T) {
	for text, want := range map[string]string{
		`it's "Zürich" ✓`: `it's "Zürich" ✓`,
		"two\r\nlines":    `two\r\nlines`,
		"\x1b[2J":         `\x1b[2J`,
		"\u009b2J":        `\u009b2J`,
		"a\u202eb":        `a\u202eb`,
	} {
		if got := terminal.Printable(text); got != want {
			t.Errorf("Printable(%q) = %q, want %q", text, got, want)
		}
	}
}
