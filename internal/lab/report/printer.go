// Package report shows runs of scenarios to a person.
package report

import (
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/bulkhead-scheduler/bulkhead/internal/terminal"
)

// style is an SGR parameter.
type style string

const (
	plain  style = ""
	bold   style = "1"
	faint  style = "2"
	red    style = "31"
	green  style = "32"
	yellow style = "33"
)

var groupStyles = []style{"1;36", "1;35", "1;34", "1;33"}

// span is text in one style. All text reaches the terminal through spans, which make it printable.
type span struct {
	style style
	text  string
}

// Printer writes in colour to a terminal, and plainly to anything else.
type Printer struct {
	out    io.Writer
	colour bool
	// picture is the cluster as it was last drawn.
	picture string
}

// New returns a Printer. It honours NO_COLOR and TERM=dumb.
func New(out io.Writer) *Printer {
	file, ok := out.(*os.File)
	return &Printer{out: out, colour: ok && term.IsTerminal(int(file.Fd())) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"}
}

func (p *Printer) line(spans ...span) {
	fmt.Fprint(p.out, p.render(spans...))
}

func (p *Printer) render(spans ...span) string {
	var line strings.Builder
	for _, span := range spans {
		if text := terminal.Printable(span.text); p.colour && span.style != plain && text != "" {
			fmt.Fprintf(&line, "\x1b[%sm%s\x1b[0m", span.style, text)
		} else {
			line.WriteString(text)
		}
	}
	return strings.TrimRight(line.String(), " ") + "\n"
}

// OneLine joins the lines of prose that was written as a YAML block.
func OneLine(text string) string {
	return strings.Join(strings.Fields(text), " ")
}
