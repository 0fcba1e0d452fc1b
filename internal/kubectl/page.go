package kubectl

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/term"

	"github.com/bulkhead-scheduler/bulkhead/internal/explain"
	"github.com/bulkhead-scheduler/bulkhead/internal/terminal"
)

const (
	// defaultColumns is the width of text that goes to no terminal, and the most on any terminal.
	defaultColumns = 120
	minColumns     = 40
)

// page is the only way to text output, so that nothing read from a cluster can act on the terminal or forge a line.
type page struct {
	text    strings.Builder
	columns int
}

func newPage(out io.Writer) *page {
	if columns, _, ok := terminalSize(out); ok {
		return &page{columns: min(max(columns, minColumns), defaultColumns)}
	}
	return &page{columns: defaultColumns}
}

func terminalSize(out io.Writer) (columns, rows int, ok bool) {
	file, ok := out.(*os.File)
	if !ok {
		return 0, 0, false
	}
	columns, rows, err := term.GetSize(int(file.Fd()))
	return columns, rows, err == nil && columns > 0
}

// line continues a long text on lines that are indented further than the first.
func (p *page) line(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	indent := len(text) - len(strings.TrimLeft(text, " "))
	if indent == 0 {
		p.labelled("", text)
		return
	}
	p.write(terminal.Wrap(text[:indent], terminal.Printable(text[indent:]), indent+4, p.columns)...)
}

// labelled continues a long text below its own start.
func (p *page) labelled(label, text string) {
	p.write(terminal.Wrap(label, terminal.Printable(text), len(label), p.columns)...)
}

func (p *page) command(label, command string) {
	p.write(terminal.WrapCommand(label, terminal.Printable(command), len(label)+2, p.columns)...)
}

// list puts as many items on a line as fit, and breaks only an item that is longer than a line.
func (p *page) list(indent string, items []string) {
	line := ""
	for i, item := range items {
		if i < len(items)-1 {
			item += ","
		}
		if line != "" && utf8.RuneCountInString(indent+line+" "+item) > p.columns {
			p.line("%s%s", indent, line)
			line = ""
		}
		line = strings.TrimPrefix(line+" "+item, " ")
	}
	p.line("%s%s", indent, line)
}

func (p *page) write(lines ...string) {
	for _, line := range lines {
		p.text.WriteString(strings.TrimRight(line, " ") + "\n")
	}
}

// table prints the first of the tables that fits, or else the last.
func (p *page) table(choices ...[][]string) {
	var lines []string
	for _, rows := range choices {
		lines = align(rows)
		if !slices.ContainsFunc(lines, func(line string) bool { return utf8.RuneCountInString(line) > p.columns }) {
			break
		}
	}
	p.write(lines...)
}

func align(rows [][]string) []string {
	widths := make([]int, len(rows[0]))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], utf8.RuneCountInString(cell))
		}
	}
	var lines []string
	for _, row := range rows {
		var line strings.Builder
		for i, cell := range row {
			fmt.Fprintf(&line, "%-*s", widths[i]+2, cell)
		}
		lines = append(lines, terminal.Printable(strings.TrimRight(line.String(), " ")))
	}
	return lines
}

func (p *page) sections(sections []explain.Section) {
	for _, section := range sections {
		p.line("%s", section.Heading)
		p.entries("  ", section.Entries)
		p.line("")
	}
}

func (p *page) entries(indent string, entries []explain.Entry) {
	for _, entry := range entries {
		itemIndent := indent
		if entry.Text != "" {
			p.line("%s%s:", indent, entry.Text)
			itemIndent += "  "
		}
		for _, item := range entry.Items {
			p.line("%s%s", itemIndent, item)
		}
		if entry.Fix != "" {
			p.labelled(indent+"  fix: ", entry.Fix)
		}
	}
}
