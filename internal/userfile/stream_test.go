package userfile

import (
	"compress/gzip"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
)

func streamed(text string, limit int64) (objects []string, err error) {
	err = Stream("file", strings.NewReader(text), limit, func(d Document) error {
		var object struct{ Metadata struct{ Name string } }
		err := json.Unmarshal(d.JSON, &object)
		objects = append(objects, d.Kind+"/"+object.Metadata.Name)
		return err
	})
	return objects, err
}

func gzipped(text string) string {
	var zipped strings.Builder
	w := gzip.NewWriter(&zipped)
	if _, err := io.WriteString(w, text); errors.Join(err, w.Close()) != nil {
		panic("a Builder has failed")
	}
	return zipped.String()
}

const (
	yamlList = "apiVersion: v1\nitems:\n- apiVersion: v1\n  kind: Node\n  metadata:\n    name: a\n    annotations:\n      note: |\n        - text\n        ---\n" +
		"- {apiVersion: v1, kind: Pod, metadata: {name: b}}\nkind: List\n"
	jsonNode = `{"apiVersion": "v1", "kind": "Node", "metadata": {"name": "a"}}`
	jsonPod  = `{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "b"}}`
	// logs has an object, another pod's end, and no final newline.
	logs = "==== START logs for container c of pod ns/p ====\n" + jsonNode + "\n---\n==== END logs for container c of pod ns/other ====\n" +
		"a: b: c==== END logs for container c of pod ns/p ====\n"
	jsonList = "{\n" + `"apiVersion": "v1", "items": [` + jsonNode + ",\n" + jsonPod + `], "kind": "List"}`
)

// savedForms all hold the Node a and the Pod b.
func savedForms() map[string]string {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(yamlList) // it is ASCII
	return map[string]string{
		"a YAML List":          yamlList,
		"a JSON List":          jsonList,
		"CRLF":                 strings.ReplaceAll(yamlList, "\n", "\r\n"),
		"JSON with CRLF":       strings.ReplaceAll(jsonList, "\n", "\r\n"),
		"a BOM":                "\ufeff" + yamlList,
		"JSON with a BOM":      "\ufeff" + jsonList,
		"UTF-16":               utf16,
		"gzip":                 gzipped(yamlList),
		"two gzip members":     gzipped(jsonNode+"\n") + gzipped(jsonPod),
		"comments and markers": "# saved\n---\n---\n" + strings.Replace(yamlList, "\n- {", "\n# a pod\n\n- {", 1) + "...\n# end",
		"indented items":       "kind: List\nitems: # two\n  - " + jsonNode + "\n  -\n    " + jsonPod + "\napiVersion: v1",
		"items in flow style":  "kind: List\napiVersion: v1\nitems:\n  [" + jsonNode + ", " + jsonPod + "]",
		"documents":            "apiVersion: v1\nkind: Node\nmetadata: {name: a}\n--- # next\n" + jsonPod,
		"JSON side by side":    jsonNode + jsonPod,
		"typed lists":          `{"items": [{"metadata": {"name": "a"}}], "kind": "NodeList", "apiVersion": "v1"}` + "\n---\nitems:\n- metadata: {name: b}\nkind: PodList\napiVersion: v1",
		"one untyped item":     `{"items": [{"metadata": {"name": "a"}}, ` + jsonPod + `], "kind": "NodeList", "apiVersion": "v1"}`,
		"null items":           `{"kind": "EventList", "apiVersion": "v1", "items": null}` + "\n" + jsonList,
		"null items in YAML":   "apiVersion: v1\nitems: null\nkind: EventList\n---\n" + yamlList,
		"a dump with logs":     jsonNode + "\n" + logs + logs + jsonPod + "\n" + logs,
		"a dump with CRLF":     strings.ReplaceAll(jsonNode+"\n"+logs+jsonPod, "\n", "\r\n"),
		"a YAML dump":          "apiVersion: v1\nitems:\n- metadata: {name: a}\nkind: NodeList\n" + logs + "---\n" + jsonPod,
		"an empty List first":  "apiVersion: v1\nitems: []\nkind: List\n---\n" + yamlList,
	}
}

func TestStreamReadsFilesAsUsersSaveThem(t *testing.T) {
	defer func(size int) { batchSize = size }(batchSize)
	for _, batchSize = range []int{1, MiB} {
		for name, text := range savedForms() {
			if got, err := streamed(text, MiB); err != nil || !slices.Equal(got, []string{"Node/a", "Pod/b"}) {
				t.Errorf("%s, in batches of %d: got %v, %v", name, batchSize, got, err)
			}
		}
	}
}

func TestStreamNamesWhatIsWrong(t *testing.T) {
	for want, text := range map[string]string{
		"has the file been cut short?": strings.TrimSuffix(yamlList, "kind: List\n"),
		"but not kind: List":           "apiVersion: v1\nitems:\n",
		"the JSON ends early":          jsonList[:len(jsonList)/2],
		"unexpected EOF":               gzipped(yamlList)[:40],
		"put a line of --- between":    yamlList + yamlList,
		"yaml: line 10":                strings.Replace(yamlList, "{name: b}}", "{name: b]}", 1),
		"near line 3":                  strings.Replace(jsonList+"\n", `"Pod"`, "Pod", 1),
		"limit of 16 MiB":              gzipped(strings.Repeat("\n", 17*MiB)),
		"limit of 8 MiB":               "text: " + strings.Repeat("x", 9*MiB),
	} {
		if _, err := streamed(text, 16*MiB); err == nil || !strings.HasPrefix(err.Error(), "file") || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// trees decodes each document without a type.
func trees(documents []Document) ([]any, error) {
	objects := make([]any, len(documents))
	for i, d := range documents {
		if err := json.Unmarshal(d.JSON, &objects[i]); err != nil {
			return nil, err
		}
	}
	return objects, nil
}

func parsedTrees(text string) ([]any, error) {
	documents, err := Parse("file", strings.NewReader(text), MiB)
	if err != nil {
		return nil, err
	}
	return trees(documents)
}

func streamedTrees(text string) ([]any, error) {
	var documents []Document
	err := Stream("file", strings.NewReader(text), MiB, func(d Document) error {
		documents = append(documents, d)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return trees(documents)
}

// isRandom reports whether read disagrees with its first result. Of keys such as 0 and "0", the YAML library keeps one at random.
func isRandom(read func(string) ([]any, error), text string, first []any) bool {
	for range 200 {
		if again, err := read(text); err != nil || !cmp.Equal(first, again) {
			return true
		}
	}
	return false
}

// FuzzStream holds the splitting of a file to Parse, which hands whole documents to the YAML library.
func FuzzStream(f *testing.F) {
	for _, text := range savedForms() {
		f.Add(text)
	}
	defer func(size int) { batchSize = size }(batchSize)
	batchSize = 1
	f.Fuzz(func(t *testing.T, text string) {
		got, streamErr := streamedTrees(text)
		want, parseErr := parsedTrees(text)
		if errors.Join(streamErr, parseErr) != nil {
			return
		}
		if diff := cmp.Diff(want, got); diff != "" && !isRandom(parsedTrees, text, want) && !isRandom(streamedTrees, text, got) {
			t.Errorf("(-Parse +Stream):\n%s", diff)
		}
	})
}

func TestALogWithoutAnEndIsNamed(t *testing.T) {
	_, err := streamed(jsonNode+"\n"+logs[:len(logs)/2], MiB)
	if want := "file: the pod's log that begins on line 2 has no end; has the file been cut short?"; err == nil || err.Error() != want {
		t.Errorf("got %v, want %s", err, want)
	}
}
