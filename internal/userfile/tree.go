package userfile

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"

	goyaml "go.yaml.in/yaml/v2"
)

// maxExpansion is how many times its size limit a file may grow through YAML aliases.
const maxExpansion = 4

// tree is one YAML document, decoded twice: value has merge keys resolved, and keys has every key as written.
// The parser's own strict mode cannot serve, since it takes an overridden merge key for a duplicate.
type tree struct {
	value any
	keys  goyaml.MapSlice
}

func (t *tree) UnmarshalYAML(unmarshal func(any) error) error {
	if err := unmarshal(&t.value); err != nil {
		return err
	}
	if _, isObject := t.value.(map[any]any); !isObject {
		return nil
	}
	return unmarshal(&t.keys)
}

// size is about the length of the value as text, with aliases written out.
func size(value any) int {
	total := 1
	switch value := value.(type) {
	case string:
		total += len(value)
	case []any:
		for _, item := range value {
			total += size(item)
		}
	case map[any]any:
		for key, item := range value {
			total += size(key) + size(item)
		}
	}
	return total
}

// duplicates returns the paths of the keys that a mapping repeats.
func duplicates(value any, path string) []string {
	var found []string
	switch value := value.(type) {
	case []any:
		for i, item := range value {
			found = append(found, duplicates(item, fmt.Sprintf("%s[%d]", path, i))...)
		}
	case goyaml.MapSlice:
		seen := map[string]bool{}
		for _, item := range value {
			child := strings.TrimPrefix(fmt.Sprintf("%s.%v", path, item.Key), ".")
			if seen[child] {
				found = append(found, child)
			}
			seen[child] = true
			found = append(found, duplicates(item.Value, child)...)
		}
	}
	return found
}

// plain rewords a type mismatch in the file's terms, leaving Go's type names out.
func plain(err error) error {
	mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err)
	if !ok || mismatch.Field == "" {
		return err
	}
	want := "a whole number"
	switch mismatch.Type.Kind() {
	case reflect.String:
		want = "a string (put it in quotes)"
	case reflect.Bool:
		want = "true or false"
	case reflect.Slice:
		want = "a list"
	case reflect.Map, reflect.Struct:
		want = "an object"
	default:
	}
	return fmt.Errorf("%s: got %s, want %s", mismatch.Field, mismatch.Value, want)
}
