package userfile

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"

	goyaml "go.yaml.in/yaml/v2"
)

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

// duplicates returns the paths of the keys that a mapping repeats. It stops soon after maxRepeats.
func duplicates(value any, path []any) []string {
	var found []string
	switch value := value.(type) {
	case []any:
		for i := 0; i < len(value) && len(found) <= maxRepeats; i++ {
			found = append(found, duplicates(value[i], append(path, index(i)))...)
		}
	case goyaml.MapSlice:
		seen := map[string]bool{}
		for i := 0; i < len(value) && len(found) <= maxRepeats; i++ {
			key := fmt.Sprint(value[i].Key)
			if seen[key] {
				found = append(found, pathText(append(path, key)))
			}
			seen[key] = true
			found = append(found, duplicates(value[i].Value, append(path, key))...)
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
