package docs

import (
	"io/fs"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/bulkhead-scheduler/bulkhead/internal/apis/podmove"
	"github.com/bulkhead-scheduler/bulkhead/internal/explain"
)

func TestEveryLabelAndAnnotationIsListed(t *testing.T) {
	const key = `(?:lab\.)?bulkhead\.dev/[a-z-]+`
	inSource := sets.New[string]()
	for _, template := range glob(t, "manifests/chart/templates/*") {
		inSource.Insert(regexp.MustCompile(key+`\b`).FindAllString(read(t, template), -1)...)
	}
	constant := regexp.MustCompile(`(?m)^(?:\t|const )\w+ += "(` + key + `)"`) // a typed constant names something else, such as a cycle's state
	for _, dir := range glob(t, "internal", "pkg") {
		err := filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
			if strings.HasSuffix(path, ".go") && !strings.HasSuffix(path, "_test.go") {
				inSource.Insert(captures(constant, read(t, path))...)
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	// These name informer indexes and an image.
	inSource.Delete("bulkhead.dev/agents", "bulkhead.dev/pending", "lab.bulkhead.dev/placeholder")

	listed := sets.New(captures(regexp.MustCompile("(?m)^\\| `("+key+")` \\|"), read(t, root+"docs/names.md"))...)
	if diff := cmp.Diff(sets.List(inSource), sets.List(listed)); diff != "" {
		t.Errorf("names.md differs from the source (-source +page):\n%s", diff)
	}
}

func TestEveryEnumerationInTheOutputHasATable(t *testing.T) {
	markers := captures(regexp.MustCompile(`<!-- constants: (.*) -->`), read(t, root+"docs/names.md"))
	hasTable := regexp.MustCompile("^(?:" + strings.Join(markers, "|") + ")$")

	seen := sets.New[reflect.Type]()
	var visit func(reflect.Type)
	visit = func(typ reflect.Type) {
		isOurs := strings.HasPrefix(typ.PkgPath(), "github.com/bulkhead-scheduler/")
		if seen.Has(typ) || typ.PkgPath() != "" && !isOurs {
			return
		}
		seen.Insert(typ)
		switch typ.Kind() {
		case reflect.Pointer, reflect.Slice, reflect.Map:
			visit(typ.Elem())
		case reflect.Struct:
			for field := range typ.Fields() {
				if field.IsExported() && field.Tag.Get("json") != "-" {
					visit(field.Type)
				}
			}
		case reflect.String:
			if isOurs && !hasTable.MatchString(typ.String()) {
				t.Errorf("names.md has no table for %s", typ)
			}
		}
	}
	visit(reflect.TypeFor[explain.Preflight]())
	visit(reflect.TypeFor[explain.Plan]())
	visit(reflect.TypeFor[explain.Status]())
	visit(reflect.TypeFor[explain.Report]())
	visit(reflect.TypeFor[explain.Explanation]())
	visit(reflect.TypeFor[podmove.PodMove]())
}
