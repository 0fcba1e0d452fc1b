package userfile

import (
	"bytes"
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
	if err := d.expect(decoder, '{', "not an object with apiVersion and kind"); err != nil {
		return err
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
	if err := d.expect(decoder, '[', "items: not a list"); err != nil {
		return err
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

func (d *largeDocument) expect(decoder *json.Decoder, delimiter json.Delim, problem string) error {
	token, err := decoder.Token()
	if err == nil && token != delimiter {
		err = errors.New(problem)
	}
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
