package kubectl

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"go.yaml.in/yaml/v2"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/cli-runtime/pkg/printers"

	"github.com/bulkhead-scheduler/bulkhead/internal/terminal"
)

// format is the value of --output. Empty is text.
type format string

const (
	formatJSON format = "json"
	formatYAML format = "yaml"
)

func (f *format) String() string { return string(*f) }
func (*format) Type() string     { return "format" }

func (f *format) Set(value string) error {
	if *f = format(value); *f != formatJSON && *f != formatYAML {
		return errors.New("use json or yaml")
	}
	return nil
}

// emit writes a result in the format asked for.
func emit[T any](p *plugin, result T, text func(*page, T)) error {
	p.progress.clear()
	switch p.format {
	case formatJSON:
		encoder := json.NewEncoder(p.Out)
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		return encoder.Encode(result)
	case formatYAML:
		return writeYAML(p.Out, result)
	default:
		var out page
		text(&out, result)
		_, err := io.WriteString(p.Out, out.text.String())
		return err
	}
}

// writeYAML does without sigs.k8s.io/yaml, which parses JSON as YAML, and so fails on control characters that JSON allows.
func writeYAML[T any](out io.Writer, result T) error {
	data, err := json.Marshal(result)
	if err != nil {
		return err
	}
	var tree any
	if err := utiljson.Unmarshal(data, &tree); err != nil {
		return err
	}
	encoder := yaml.NewEncoder(out)
	return errors.Join(encoder.Encode(tree), encoder.Close())
}

// page is the only way to text output, so that nothing read from a cluster can act on the terminal or forge a line.
type page struct {
	text strings.Builder
}

func (p *page) line(format string, args ...any) {
	p.text.WriteString(strings.TrimRight(terminal.Printable(fmt.Sprintf(format, args...)), " ") + "\n")
}

func (p *page) table(rows [][]string) {
	widths := make([]int, len(rows[0]))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], len([]rune(cell)))
		}
	}
	for _, row := range rows {
		var line strings.Builder
		for i, cell := range row {
			fmt.Fprintf(&line, "%-*s", widths[i]+2, cell)
		}
		p.line("%s", line.String())
	}
}

// progress keeps to one line on a terminal.
type progress struct {
	out             io.Writer
	terminal, shown bool
}

func newProgress(out io.Writer) *progress {
	return &progress{out: out, terminal: printers.IsTerminal(out)}
}

func (p *progress) show(message string) {
	p.clear()
	end := "\n"
	if p.terminal {
		end, p.shown = "", true
	}
	fmt.Fprint(p.out, terminal.Printable(message)+"..."+end)
}

func (p *progress) clear() {
	if p.shown {
		fmt.Fprint(p.out, "\r\x1b[K")
		p.shown = false
	}
}
