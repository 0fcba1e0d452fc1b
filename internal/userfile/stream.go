package userfile

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"regexp"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxObject bounds the text of one object of a stream. The API server stores none above 3 MiB.
const MaxObject = 8 * MiB

var errLargeObject = fmt.Errorf("an object is larger than the limit of %d MiB; a larger List must be JSON, or YAML in kubectl's block style", MaxObject/MiB)

// Stream is Parse for a file that may be too large to hold in memory, and may be gzipped. It calls visit with each
// object, and reads a List a few items at a time. The limit is on the uncompressed size.
// It skips the logs that kubectl cluster-info dump prints between its lists.
func Stream(name string, r io.Reader, limit int64, visit func(Document) error) error {
	// Counting is a hundred times quicker than parsing, so a file that can be read twice is counted first.
	if file, ok := r.(io.Seeker); ok {
		if start, err := file.Seek(0, io.SeekCurrent); err == nil {
			if _, err := io.Copy(io.Discard, uncompressed(r, limit)); err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
			if _, err := file.Seek(start, io.SeekStart); err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
		}
	}
	text := transform.NewReader(uncompressed(r, limit), unicode.BOMOverride(transform.Nop))
	s := &stream{name: name, text: bufio.NewReaderSize(text, 64<<10), visit: visit}
	for {
		isJSON, err := s.findDocument()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return fmt.Errorf("%s: %w", name, err)
		case isJSON:
			err = s.readJSON()
		default:
			err = s.readYAML()
		}
		if err != nil {
			return err
		}
	}
}

// uncompressed returns the content of r, which fails once it is past the limit.
func uncompressed(r io.Reader, limit int64) io.Reader {
	buffered := bufio.NewReader(r)
	content := &limitedReader{Reader: buffered, left: limit, err: fmt.Errorf("larger than the limit of %g MiB", float64(limit)/MiB)}
	if magic, _ := buffered.Peek(2); string(magic) == "\x1f\x8b" { // a failure shows again at the first Read
		unzipped, err := gzip.NewReader(buffered)
		if err != nil {
			return &limitedReader{left: -1, err: err}
		}
		content.Reader = unzipped
	}
	return content
}

// limitedReader fails once it has read more bytes than it has left.
type limitedReader struct {
	io.Reader
	left int64
	err  error
}

func (r *limitedReader) Read(p []byte) (int, error) {
	if r.left < 0 {
		return 0, r.err
	}
	n, err := r.Reader.Read(p)
	if r.left -= int64(n); r.left < 0 {
		return 0, r.err
	}
	return n, err
}

type stream struct {
	name  string
	text  *bufio.Reader
	visit func(Document) error
	// lines and documents count those that have been read.
	lines, documents int
}

var (
	jsonStart = regexp.MustCompile(`^\s*\{\s*"`)
	// A document marker may have a comment after it, and a directive may come before it.
	betweenDocuments = regexp.MustCompile(`^(%.*|(---|\.\.\.)?\s*|(---\s|\.\.\.\s)?\s*#.*)\n?$`)
)

// findDocument skips to the first line of the next document. It returns io.EOF if there is none.
func (s *stream) findDocument() (isJSON bool, err error) {
	for {
		start, err := s.text.Peek(1024)
		if len(start) == 0 {
			return false, err
		}
		switch line, _, _ := bytes.Cut(start, []byte("\n")); {
		case bytes.HasPrefix(line, logsStart):
			err = s.skipLogs()
		case betweenDocuments.Match(line):
			_, err = s.readLine()
		default:
			return jsonStart.Match(start), nil
		}
		if err != nil {
			return false, err
		}
	}
}

// logsStart begins the line that kubectl cluster-info dump prints before a container's log.
var logsStart = []byte("==== START logs for container ")

// skipLogs reads up to the line that ends a container's log. That line continues the log's last, if the log has no final newline.
func (s *stream) skipLogs() error {
	line, err := s.readLine()
	first, end := s.lines, bytes.Replace(bytes.TrimSpace(line), []byte("START"), []byte("END"), 1)
	for err == nil {
		if line, err = s.readLine(); bytes.HasSuffix(bytes.TrimSpace(line), end) {
			return nil
		}
	}
	if errors.Is(err, io.EOF) {
		return fmt.Errorf("the pod's log that begins on line %d has no end; has the file been cut short?", first)
	}
	return err
}

// readLine returns a line with its end. The line is valid until the next read.
func (s *stream) readLine() ([]byte, error) {
	line, err := s.text.ReadSlice('\n')
	for long := []byte(nil); errors.Is(err, bufio.ErrBufferFull); {
		if long == nil {
			long = bytes.Clone(line)
		}
		line, err = s.text.ReadSlice('\n')
		long = append(long, line...)
		if line = long; len(line) > MaxObject {
			return nil, errLargeObject
		}
	}
	if errors.Is(err, io.EOF) && len(line) > 0 {
		err = nil
	}
	s.lines++
	return line, err
}

// largeDocument is a document whose items, if it has any, arrive before the rest of it.
type largeDocument struct {
	*stream
	source   string
	hasItems bool
	items    int
	// waiting has the items from the first untyped one on. They wait for the kind of their list, which may come after them.
	waiting []Document
}

func (s *stream) beginDocument() *largeDocument {
	s.documents++
	if s.documents == 1 {
		return &largeDocument{stream: s, source: s.name}
	}
	return &largeDocument{stream: s, source: fmt.Sprintf("%s, document %d", s.name, s.documents)}
}

func (d *largeDocument) errorf(format string, args ...any) error {
	return Document{Source: d.source}.Errorf(format, args...)
}

func (d *largeDocument) addItem(data []byte) error {
	d.items++
	objects, err := checked(Document{Source: fmt.Sprintf("%s, items[%d]", d.source, d.items-1), JSON: data})
	for _, object := range objects {
		if object.Kind == "" || len(d.waiting) > 0 {
			d.waiting = append(d.waiting, object)
		} else if err := d.visit(object); err != nil {
			return err
		}
	}
	return err
}

// end takes the document without the items that were added.
func (d *largeDocument) end(rest []byte) error {
	objects, err := checked(Document{Source: d.source, JSON: rest})
	if err != nil {
		return err
	}
	if d.hasItems {
		// kubectl prints the kind after the items.
		if len(objects) != 1 || !objects[0].isList() {
			return d.errorf("it has items, but not kind: List; has the file been cut short?")
		}
		for i, item := range d.waiting {
			if item.Kind == "" {
				d.waiting[i].TypeMeta = objects[0].itemType()
			}
		}
		objects = d.waiting
	}
	for _, object := range objects {
		if err := d.visit(object); err != nil {
			return err
		}
	}
	return nil
}

// checked returns the objects of a document, if none of its numbers is out of range.
func checked(d Document) ([]Document, error) {
	if err := checkNumbers(d.JSON); err != nil {
		return nil, d.Errorf("%w", err)
	}
	return d.flatten()
}
