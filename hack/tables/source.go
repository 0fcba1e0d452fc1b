package main

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
)

// constant is a string constant. Its name and its type begin with their package.
type constant struct {
	name, typeName, value, comment string
}

func parse(path string) (*ast.File, error) {
	return parser.ParseFile(token.NewFileSet(), path, nil, parser.ParseComments|parser.SkipObjectResolution)
}

func stringOf(node ast.Node) (value string, isString bool) {
	literal, ok := node.(*ast.BasicLit)
	if !ok || literal.Kind != token.STRING {
		return "", false
	}
	value, err := strconv.Unquote(literal.Value)
	return value, err == nil
}

func readConstants(dirs ...string) (all []constant, err error) {
	for _, dir := range dirs {
		err := filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
			if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
				return err
			}
			file, err := parse(path)
			if err != nil {
				return err
			}
			all = append(all, constantsOf(file)...)
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return all, nil
}

func constantsOf(file *ast.File) (found []constant) {
	pkg := file.Name.Name
	for node := range ast.Preorder(file) {
		spec, ok := node.(*ast.ValueSpec)
		if !ok || len(spec.Values) != 1 {
			continue
		}
		value, isString := stringOf(spec.Values[0])
		if !isString {
			continue
		}
		c := constant{name: pkg + "." + spec.Names[0].Name, value: value, comment: strings.TrimSpace(spec.Comment.Text())}
		switch declared := spec.Type.(type) {
		case *ast.Ident:
			c.typeName = pkg + "." + declared.Name
		case *ast.SelectorExpr:
			c.typeName = fmt.Sprintf("%s.%s", declared.X, declared.Sel)
		}
		found = append(found, c)
	}
	return found
}

func constantRows(constants []constant, pattern string) (rows []row, err error) {
	wanted, err := regexp.Compile("^(?:" + pattern + ")$")
	if err != nil {
		return nil, err
	}
	for _, c := range constants {
		if !wanted.MatchString(c.typeName) && !wanted.MatchString(c.name) {
			continue
		}
		if c.comment == "" {
			return nil, fmt.Errorf("%s needs a comment on its line, which says what %q means to a user", c.name, c.value)
		}
		rows = append(rows, row{c.value, c.comment})
	}
	return rows, nil
}

// metricRows takes each call whose strings are a name, a sentence of help, and any labels.
func metricRows(path, prefix string) (rows []row, err error) {
	file, err := parse(path)
	if err != nil {
		return nil, err
	}
	ast.Inspect(file, func(node ast.Node) bool {
		if _, isCall := node.(*ast.CallExpr); !isCall {
			return true
		}
		var texts []string
		for inner := range ast.Preorder(node) {
			if text, isString := stringOf(inner); isString {
				texts = append(texts, text)
			}
		}
		if len(texts) < 2 || !strings.HasSuffix(texts[1], ".") {
			return true
		}
		name := prefix + texts[0]
		if labels := texts[2:]; len(labels) > 0 {
			name += "{" + strings.Join(labels, ",") + "}"
		}
		rows = append(rows, row{name, texts[1]})
		return false
	})
	return rows, nil
}
