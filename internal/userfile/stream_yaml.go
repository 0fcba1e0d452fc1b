package userfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"regexp"

	"sigs.k8s.io/yaml"
)

// batchSize is how much of a List's text is parsed at once. An alias can refer only to an anchor in its own batch.
var batchSize = MiB

var (
	itemsKey       = regexp.MustCompile(`^items:(\s+#.*|\s*)\n?$`)
	documentMarker = regexp.MustCompile(`^(---|\.\.\.)(\s|$)`)
)

// yamlDocument splits a document by its indentation. The YAML library reads only whole documents, and needs sixty
// bytes of memory for each byte of text.
type yamlDocument struct {
	*largeDocument
	// rest is the text outside the items, and batch is the items that have not been parsed yet.
	rest, batch piece
	// inItems says that the lines belong to the top-level key items. Indent is that of its dashes, or -1 before the first.
	inItems bool
	indent  int
}

// piece is some lines of a file.
type piece struct {
	text      []byte
	firstLine int
}

func (p *piece) add(line []byte, number int) {
	if len(p.text) == 0 {
		p.firstLine = number
	}
	p.text = append(p.text, line...)
}

// readYAML reads up to the next document marker.
func (s *stream) readYAML() error {
	d := &yamlDocument{largeDocument: s.beginDocument()}
	for {
		line, err := s.readLine()
		if err != nil && !errors.Is(err, io.EOF) {
			return d.errorf("%w", err)
		}
		if err := d.addLine(line); err != nil {
			return err
		}
		next, _ := s.text.Peek(len(logsStart)) // a failure shows again at the next read
		if len(line) == 0 || documentMarker.Match(next) || bytes.Equal(next, logsStart) {
			break
		}
	}
	d.hasItems = d.hasItems || d.inItems // the document may end before its first item
	if err := d.parseBatch(); err != nil {
		return err
	}
	rest, err := d.toJSON(d.rest)
	if err != nil || string(rest) == "null" && !d.hasItems {
		return err
	}
	if string(rest) == "null" {
		rest = []byte("{}")
	}
	return d.end(rest)
}

func (d *yamlDocument) addLine(line []byte) error {
	content := bytes.TrimLeft(line, " ")
	indent, content := len(line)-len(content), bytes.TrimSpace(content)
	isBlank := len(content) == 0 || content[0] == '#'
	isDash := string(content) == "-" || bytes.HasPrefix(content, []byte("- "))
	if d.inItems && d.indent < 0 && !isBlank {
		d.indent, d.inItems = indent, isDash
		d.hasItems = d.hasItems || isDash
		if !isDash {
			d.rest.add([]byte("items:\n"), d.lines-1) // they are in flow style, or there are none
		}
	}
	d.inItems = d.inItems && (isBlank || indent > 0 || isDash)

	if !d.inItems || isDash && indent == d.indent && len(d.batch.text) >= batchSize {
		if err := d.parseBatch(); err != nil {
			return err
		}
	}
	switch {
	case d.inItems:
		d.batch.add(line, d.lines)
	case itemsKey.Match(line):
		d.inItems, d.indent = true, -1
	default:
		d.rest.add(line, d.lines)
	}
	if len(d.rest.text) > MaxObject || len(d.batch.text) > batchSize+MaxObject {
		return d.errorf("%w", errLargeObject)
	}
	return nil
}

func (d *yamlDocument) parseBatch() error {
	if len(d.batch.text) == 0 {
		return nil
	}
	data, err := d.toJSON(d.batch)
	if err != nil {
		return err
	}
	d.batch.text = d.batch.text[:0]
	var items []json.RawMessage
	if err := json.Unmarshal(data, &items); err != nil {
		return d.errorf("items: not a list")
	}
	for _, item := range items {
		if err := d.addItem(item); err != nil {
			return err
		}
	}
	return nil
}

// toJSON refuses a repeated key, since files that were joined without --- would silently lose objects.
func (d *yamlDocument) toJSON(p piece) ([]byte, error) {
	if err := checkAliases(p.text); err != nil {
		return nil, d.errorf("%w", err)
	}
	data, err := yaml.YAMLToJSONStrict(p.text)
	if err == nil {
		return data, nil
	}
	// Parse again behind empty lines, so that the error has the file's line numbers.
	_, err = yaml.YAMLToJSONStrict(append(bytes.Repeat([]byte("\n"), p.firstLine-1), p.text...))
	if err != nil && d.hasItems && bytes.Count(d.rest.text, []byte("kind: List")) > 1 {
		return nil, d.errorf("several Lists follow one another: put a line of --- between them")
	}
	return nil, d.errorf("%w", err)
}
