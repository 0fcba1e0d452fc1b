package kubectl

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"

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
	// formatMarkdown is only for the commands that have the annotation hasMarkdown.
	formatMarkdown format = "markdown"
)

const hasMarkdown = "markdown"

func (f *format) String() string { return string(*f) }
func (*format) Type() string     { return "format" }

func (f *format) Set(value string) error {
	if *f = format(value); *f != formatJSON && *f != formatYAML && *f != formatMarkdown {
		return errors.New("use json or yaml, or markdown for plan and preflight")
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
		out := newPage(p.Out)
		text(out, result)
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

// warn writes to standard error.
func (p *plugin) warn(format string, args ...any) {
	p.progress.clear()
	out := newPage(p.ErrOut)
	out.labelled("warning: ", fmt.Sprintf(format, args...))
	fmt.Fprint(p.ErrOut, out.text.String())
}

// progress keeps to one line on a terminal.
type progress struct {
	out             io.Writer
	terminal, shown bool
	isOff           bool
}

func newProgress(out io.Writer) *progress {
	return &progress{out: out, terminal: printers.IsTerminal(out)}
}

func (p *progress) show(message string) {
	if p.isOff {
		return
	}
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
