package userfile

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
)

// readJSON reads JSON documents until one ends at the end of a line.
func (s *stream) readJSON() error {
	source := &limitedReader{Reader: lineReader{s}, err: errLargeObject}
	decoder := json.NewDecoder(source)
	for {
		d := s.beginDocument()
		source.left = MaxObject
		if err := d.decodeJSON(decoder, source); err != nil {
			return err
		}
		if rest, _ := io.ReadAll(decoder.Buffered()); len(bytes.TrimSpace(rest)) == 0 { // a buffer has no errors
			return nil
		}
	}
}

func (d *largeDocument) decodeJSON(decoder *json.Decoder, source *limitedReader) error {
	if token, err := decoder.Token(); err != nil || token != json.Delim('{') {
		return d.jsonError(cmp.Or(err, errors.New("not an object with apiVersion and kind")))
	}
	fields := map[string]json.RawMessage{}
	for decoder.More() {
		token, err := decoder.Token()
		if err != nil {
			return d.jsonError(err)
		}
		key, _ := token.(string) // the decoder accepts no other key
		if key == "items" {
			err = d.decodeItems(decoder, source)
		} else {
			var value json.RawMessage
			err = d.jsonError(decoder.Decode(&value))
			fields[key] = value
		}
		if err != nil {
			return err
		}
	}
	if _, err := decoder.Token(); err != nil {
		return d.jsonError(err)
	}
	rest, err := json.Marshal(fields)
	if err != nil {
		return d.jsonError(err)
	}
	return d.end(rest)
}

func (d *largeDocument) decodeItems(decoder *json.Decoder, source *limitedReader) error {
	d.hasItems = true
	switch token, err := decoder.Token(); {
	case err != nil:
		return d.jsonError(err)
	case token == nil:
		return nil // Go writes an empty list as null
	case token != json.Delim('['):
		return d.jsonError(errors.New("items: not a list"))
	}
	for decoder.More() {
		var item json.RawMessage
		if err := decoder.Decode(&item); err != nil {
			return d.jsonError(err)
		}
		if err := d.addItem(item); err != nil {
			return err
		}
		source.left = MaxObject
	}
	_, err := decoder.Token()
	return d.jsonError(err)
}

func (d *largeDocument) jsonError(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
		return d.errorf("the JSON ends early; has the file been cut short?")
	}
	return d.errorf("near line %d: %w", max(d.lines, 1), err)
}

// lineReader reads no further than the end of a line, so that a JSON decoder does not take in the next document.
type lineReader struct{ *stream }

func (r lineReader) Read(p []byte) (int, error) {
	if _, err := r.text.Peek(1); err != nil {
		return 0, err
	}
	available, _ := r.text.Peek(min(len(p), r.text.Buffered())) // it is buffered
	if end := bytes.IndexByte(available, '\n'); end >= 0 {
		available = available[:end+1]
		r.lines++
	}
	return r.text.Discard(copy(p, available))
}
