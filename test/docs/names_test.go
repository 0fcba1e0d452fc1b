package docs

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/bulkhead-scheduler/bulkhead/internal/apis/podmove"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/explain"
)

// tableOfType has the heading in names.md under which each type's constants are listed.
var tableOfType = map[string]string{
	"v1alpha1.MoveReason": "Reasons to move",
	"move.BlockReason":    "Reasons that a pod stays",
	"rules.VolumeKind":    "Volumes that a move loses",
	"capacity.Method":     "Methods of a plan",
	"podmove.Method":      "Methods of a PodMove",
	"podmove.Phase":       "Phases of a PodMove",
	"podmove.Need":        "What a move waits for",
	"podmove.Cause":       "Why a move was given up",
	"podmove.PassCause":   "Why an eviction was not held",
	"audit.NoProtection":  "Why no namespace is protected",
	"cluster.HoldsFault":  "Why no namespace is protected",
	"audit.Check":         "Checks",
	"cluster.Cause":       "Why a pod is outside its group",
	"diagnose.State":      "States of a pod",
	"explain.Topic":       "Topics of notes",
	"webhook.Change":      conditionsTable,
	"runner.Outcome":      "Outcomes of a scenario",
	"observe.State":       "States of a pod in a scenario",
}

const (
	keysTable       = "Labels and annotations"
	conditionsTable = "Reasons of conditions"
)

var (
	ourKey          = regexp.MustCompile(`(?:lab\.)?bulkhead\.dev/[a-z-]+\b`)
	otherKey        = regexp.MustCompile(`^[a-z.-]+/[a-z-]+$`)
	eventReason     = regexp.MustCompile(`^(event|Reason)[A-Z]`)
	conditionReason = regexp.MustCompile(`^reason[A-Z]`)
	// notOnObjects look like keys, and name informer indexes and an image.
	notOnObjects = sets.New("bulkhead.dev/agents", "bulkhead.dev/pending", "lab.bulkhead.dev/placeholder")
)

// constant is a string constant of the source. Its type is qualified by the package's name, and is empty if it has none.
type constant struct {
	pkg, name, typeName, value string
}

func constants(t *testing.T) (all []constant) {
	t.Helper()
	for _, dir := range glob(t, "internal", "pkg") {
		err := filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
			if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
				return err
			}
			file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
			if err != nil {
				return err
			}
			for node := range ast.Preorder(file) {
				if spec, ok := node.(*ast.ValueSpec); ok {
					all = append(all, constantsOf(file.Name.Name, spec)...)
				}
			}
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	return all
}

func constantsOf(pkg string, spec *ast.ValueSpec) (found []constant) {
	var typeName string
	switch declared := spec.Type.(type) {
	case *ast.Ident:
		typeName = pkg + "." + declared.Name
	case *ast.SelectorExpr:
		typeName = declared.X.(*ast.Ident).Name + "." + declared.Sel.Name
	}
	for i, expression := range spec.Values {
		if literal, ok := expression.(*ast.BasicLit); ok && literal.Kind == token.STRING {
			value, _ := strconv.Unquote(literal.Value) // the parser has checked the quotes
			found = append(found, constant{pkg: pkg, name: spec.Names[i].Name, typeName: typeName, value: value})
		}
	}
	return found
}

// table returns the heading under which names.md should list the constant, or "".
func (c constant) table() string {
	switch {
	case c.typeName != "":
		return tableOfType[c.typeName]
	case eventReason.MatchString(c.name), c.pkg == "agentroom" && c.name == "reasonLapsed":
		return "Reasons of Events"
	case c.pkg == "explain" && conditionReason.MatchString(c.name):
		return conditionsTable
	case c.value != "" && ourKey.FindString(c.value) == c.value && !notOnObjects.Has(c.value):
		return keysTable
	case c.pkg == "rules" && otherKey.MatchString(c.value):
		return keysTable
	}
	return ""
}

func TestEveryNameIsInItsTable(t *testing.T) {
	want := map[string][]string{
		keysTable:       {v1.PodDeletionCost},
		conditionsTable: {cluster.SplitsUnavailable, string(cluster.WebhookUnreachable)},
	}
	for stamping := range cluster.WebhookDown + 1 {
		want["Ways of stamping"] = append(want["Ways of stamping"], stamping.String())
	}
	for _, c := range constants(t) {
		if table := c.table(); table != "" {
			want[table] = append(want[table], c.value)
		}
	}
	for _, template := range glob(t, "manifests/chart/templates/*") {
		want[keysTable] = append(want[keysTable], ourKey.FindAllString(read(t, template), -1)...)
	}

	got := map[string][]string{}
	firstCell := regexp.MustCompile("(?m)^\\| `([^`]+)` \\|")
	for _, section := range strings.Split(read(t, root+"docs/names.md"), "\n## ")[1:] {
		title, text, _ := strings.Cut(section, "\n")
		got[title] = slices.Sorted(slices.Values(captures(firstCell, text)))
	}
	for title := range want {
		want[title] = sets.List(sets.New(want[title]...))
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("names.md differs from the source (-source +page):\n%s", diff)
	}
}

func TestEveryEnumerationInTheOutputHasATable(t *testing.T) {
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
			if isOurs && tableOfType[typ.String()] == "" {
				t.Errorf("names.md has no table for %s", typ)
			}
		}
	}
	visit(reflect.TypeFor[explain.Plan]())
	visit(reflect.TypeFor[explain.Status]())
	visit(reflect.TypeFor[explain.Report]())
	visit(reflect.TypeFor[explain.Explanation]())
	visit(reflect.TypeFor[podmove.PodMove]())
}
