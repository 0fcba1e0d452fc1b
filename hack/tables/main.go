// Tables fills in the manual's tables of names and metrics from the source. Run it in the repository's root.
//
// In each page that it is given, a marker says what the table below the marker lists:
//
//	<!-- constants: REGEXP -->    the string constants whose PACKAGE.TYPE or PACKAGE.NAME matches, each with the comment on its line
//	<!-- metrics: FILE PREFIX --> the metrics that a Go file declares, each with its help text
package main

import (
	"errors"
	"fmt"
	"log"
	"os"
	"regexp"
	"strings"
)

var markedTable = regexp.MustCompile(`(?m)^(<!-- (constants|metrics): (.*) -->\n)(?:\|.*\n)*`)

type row struct{ name, meaning string }

func main() {
	log.SetFlags(0)
	constants, err := readConstants("internal", "pkg")
	if err != nil {
		log.Fatal(err)
	}
	for _, page := range os.Args[1:] {
		if err := fillIn(page, constants); err != nil {
			log.Fatalf("%s: %v", page, err)
		}
	}
}

func fillIn(page string, constants []constant) error {
	text, err := os.ReadFile(page)
	if err != nil {
		return err
	}
	var errs []error
	filled := markedTable.ReplaceAllStringFunc(string(text), func(old string) string {
		match := markedTable.FindStringSubmatch(old)
		marker, kind, argument := match[1], match[2], match[3]
		var rows []row
		var err error
		if kind == "metrics" {
			file, prefix, _ := strings.Cut(argument, " ")
			rows, err = metricRows(file, prefix)
		} else {
			rows, err = constantRows(constants, argument)
		}
		if err == nil && len(rows) == 0 {
			err = fmt.Errorf("the source has no %s for %s", kind, argument)
		}
		errs = append(errs, err)
		return marker + table(rows)
	})
	if err := errors.Join(errs...); err != nil {
		return err
	}
	return os.WriteFile(page, []byte(filled), 0o644)
}

func table(rows []row) string {
	var text strings.Builder
	text.WriteString("| Name | Meaning |\n|---|---|\n")
	for _, r := range rows {
		fmt.Fprintf(&text, "| `%s` | %s |\n", r.name, r.meaning)
	}
	return text.String()
}
