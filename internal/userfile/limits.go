package userfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"

	goyaml "go.yaml.in/yaml/v2"
	"k8s.io/apimachinery/pkg/api/resource"
)

const (
	// maxExpansion is how many times its size limit a file may grow through YAML aliases.
	maxExpansion = 4
	// maxDepth is far below the parser's own 10,000, since writing a tree out takes the square of its depth.
	maxDepth = 100
	// maxEntries bounds the lines and list items of one document. The parser has no such limit, and needs 600 bytes for each.
	maxEntries = 250_000
	// maxRepeats bounds the repeated keys of one document.
	maxRepeats = 1000
)

// entryCounter fails once it has read more entries than it has left. It takes every line, comma and bracket for one.
type entryCounter struct {
	io.Reader
	left int
}

func (c *entryCounter) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	for _, mark := range []byte("\n,[{") {
		c.left -= bytes.Count(p[:n], []byte{mark})
	}
	if c.left < 0 {
		return 0, fmt.Errorf("a document has more than %d lines and list items", maxEntries)
	}
	return n, err
}

var (
	// endless numbers take minutes to parse as quantities. No hash or name looks like one.
	endless = regexp.MustCompile(`^[-+]?([0-9.]+[eE]-[0-9]{4,}|[0-9.]{19,}[eE]\+?[0-9]{4,}|[0-9.]{1000}.*)$`)
	// enormous numbers take as long to compare. A short hash can look like one, so they count only where quantities are.
	enormous       = regexp.MustCompile(`^[-+]?[0-9.]+[eE]\+?[0-9]{4,}$`)
	quantityFields = []string{"requests", "limits", "capacity", "allocatable", "overhead", "podFixed", "hard", "default", "defaultRequest", "min", "max", "emptyDir"}

	errOutOfRange = errors.New("the number is out of range: an exponent has at most three digits")
)

// ParseQuantity is resource.ParseQuantity for users' text.
func ParseQuantity(text string) (resource.Quantity, error) {
	if endless.MatchString(text) || enormous.MatchString(text) {
		return resource.Quantity{}, errOutOfRange
	}
	return resource.ParseQuantity(text)
}

// measure returns about the length of the value as text, with aliases written out. It fails on what is past a limit.
func measure(value any, path []any) (size int, err error) {
	if len(path) > maxDepth {
		return 0, fmt.Errorf("nested more than %d deep", maxDepth)
	}
	add := func(key, item any) {
		if err == nil {
			var more int
			more, err = measure(item, append(path, key))
			size += more
		}
	}
	switch value := value.(type) {
	case json.Number:
		return measure(value.String(), path)
	case map[string]any:
		for key, item := range value {
			add(key, item)
		}
	case string:
		isQuantity := len(path) > 1 && slices.ContainsFunc(quantityFields, func(name string) bool { return path[len(path)-2] == name })
		if endless.MatchString(value) || isQuantity && enormous.MatchString(value) {
			return 0, fmt.Errorf("%s: %w", pathText(path), errOutOfRange)
		}
		size = len(value)
	case []any:
		for i, item := range value {
			add(index(i), item)
		}
	case map[any]any:
		for key, item := range value {
			name, _ := key.(string)
			size += len(name)
			add(key, item)
		}
	}
	return size + 1, err
}

// checkNumbers is measure's check of numbers, for JSON. It builds the tree only if some word looks out of range.
func checkNumbers(data []byte) error {
	for word := range bytes.FieldsFuncSeq(data, func(r rune) bool {
		return r == '"' || r == ',' || r == ':' || r == ' ' || r == '}' || r == '\n' || r == '\r'
	}) {
		if len(word) < 6 || word[0] > '9' || !endless.Match(word) && !enormous.Match(word) {
			continue
		}
		var value any
		decoder := json.NewDecoder(bytes.NewReader(data))
		decoder.UseNumber()
		if err := decoder.Decode(&value); err != nil {
			return err
		}
		_, err := measure(value, nil)
		return err
	}
	return nil
}

// anchor matches where YAML may define an anchor.
var anchor = regexp.MustCompile(`(^|[-:?]\s|[\[{,\n])\s*&[\w-]`)

// checkAliases refuses YAML whose aliases expand too far. The parser limits the number of aliases, but not their length.
func checkAliases(text []byte) error {
	if !bytes.ContainsRune(text, '*') || !bytes.ContainsRune(text, '&') || !anchor.Match(text) {
		return nil
	}
	var value any
	_ = goyaml.Unmarshal(text, &value) // the caller parses the text too, and reports what is wrong with it
	size, err := measure(value, nil)
	if size > maxExpansion*MaxObject {
		return fmt.Errorf("its YAML aliases expand to more than %d MiB", maxExpansion*MaxObject/MiB)
	}
	return err
}

type index int

func pathText(path []any) string {
	var text bytes.Buffer
	for _, step := range path {
		if i, ok := step.(index); ok {
			fmt.Fprintf(&text, "[%d]", i)
		} else {
			fmt.Fprintf(&text, ".%.100v", step)
		}
	}
	return string(bytes.TrimPrefix(text.Bytes(), []byte(".")))
}
