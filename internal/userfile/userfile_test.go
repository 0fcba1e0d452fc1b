package userfile

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
)

const clean = "apiVersion: v1\nkind: Thing\nspec:\n  name: café\n  count: 2\n"

type thing struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Spec       struct {
		Name  string `json:"name"`
		Count int    `json:"count"`
	} `json:"spec"`
}

func utf16(t *testing.T, order unicode.Endianness, text string) string {
	t.Helper()
	encoded, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
	if err != nil {
		t.Fatal(err)
	}
	return encoded
}

func TestSavedForms(t *testing.T) {
	const object = `{"apiVersion": "v1", "kind": "Thing", "spec": {"name": "café", "count": 2}}`
	crlf := strings.ReplaceAll(clean, "\n", "\r\n")
	for name, text := range map[string]string{
		"clean":           clean,
		"CRLF":            "---\r\n" + crlf,
		"BOM":             "\ufeff" + clean,
		"UTF-16LE":        utf16(t, unicode.LittleEndian, crlf),
		"UTF-16BE":        utf16(t, unicode.BigEndian, clean),
		"empty documents": "# Source: a\n---\n--- # nothing\n" + clean + "...\n---\n",
		"JSON":            object,
		"JSON with tabs":  strings.ReplaceAll(object, ", ", ",\n\t"),
		"List":            "apiVersion: v1\nkind: List\nitems:\n- " + object,
		"typed list":      "apiVersion: v1\nkind: ThingList\nitems:\n- spec: {name: café, count: 2}",
		"merge key":       "apiVersion: v1\nkind: Thing\nspec:\n  <<: {name: other, count: 2}\n  name: café\n",
	} {
		t.Run(name, func(t *testing.T) {
			documents, err := Parse("f", strings.NewReader(text), MiB)
			if err != nil || len(documents) != 1 {
				t.Fatalf("got %d documents, error %v", len(documents), err)
			}
			var got thing
			if err := documents[0].Decode(&got); err != nil {
				t.Fatal(err)
			}
			if d := documents[0]; d.Kind != "Thing" || d.APIVersion != "v1" || got.Spec.Name != "café" || got.Spec.Count != 2 {
				t.Errorf("got %+v with %+v", d.TypeMeta, got.Spec)
			}
		})
	}
}

func TestErrors(t *testing.T) {
	for name, tc := range map[string]struct{ text, want string }{
		"syntax":        {clean + "---\na: b\n c: d\n", "f: yaml: line 8: mapping values are not allowed in this context"},
		"not an object": {clean + "---\n- a\n", "f, document 2: not an object with apiVersion and kind"},
		"wrong type":    {"spec: {name: 1}", "f: spec.name: got number, want a string (put it in quotes)"},
		"all at once": {
			clean + "---\nspec: {Name: a, count: 1, count: 2}",
			"f, document 2: unknown field \"spec.Name\"\nf, document 2: duplicate field \"spec.count\"",
		},
		"in a List":        {"kind: List\nitems: [{}, {kind: A, kind: B}]", `f, document 1, items[1]: duplicate field "kind"`},
		"too large":        {strings.Repeat("#", MiB+1), "f: larger than the limit of 1 MiB"},
		"too deep":         {"a: " + strings.Repeat("[", 5000) + strings.Repeat("]", 5000), "f, document 1: nested more than 100 deep"},
		"too many repeats": {strings.Repeat("a: 1\n", 100_000), `f, document 1: more than 1000 keys are repeated, such as "a"`},
		"too many items":   {"a: [" + strings.Repeat("1,", 300_000) + "]", "f: yaml: input error: a document has more than 250000 lines and list items"},
		"a tiny quantity":  {`a: [{b: "1e-999999999"}]`, "f, document 1: a[0].b: the number is out of range: an exponent has at most three digits"},
		"a huge quantity":  {`{tag: "1e999999", limits: {cpu: "1e999999"}}`, "f, document 1: limits.cpu: the number is out of range: an exponent has at most three digits"},
		"alias bomb": {
			"a: &a " + strings.Repeat("x", 100_000) + "\nb: [" + strings.Repeat("*a,", 90) + "]",
			"f: its YAML aliases expand to more than 4 MiB",
		},
	} {
		t.Run(name, func(t *testing.T) {
			documents, err := Parse("f", strings.NewReader(tc.text), MiB)
			if err == nil {
				err = documents[len(documents)-1].Decode(&thing{})
			}
			if err == nil {
				t.Fatal("no error")
			}
			if diff := cmp.Diff(tc.want, err.Error()); diff != "" {
				t.Error(diff)
			}
		})
	}
}
