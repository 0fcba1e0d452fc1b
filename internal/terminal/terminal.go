// Package terminal keeps users' text from steering the terminal that shows it.
package terminal

import (
	"strconv"
	"strings"
	"unicode"
)

// Printable returns text as one line, in which whatever is not printable is written as a Go escape.
// kubectl's printers.EscapeTerminal would let newlines and C1 controls through.
func Printable(text string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.IsPrint(r) {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return out.String()
}
