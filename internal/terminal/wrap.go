package terminal

import (
	"strings"
	"unicode/utf8"
)

// Wrap breaks a text into lines of at most so many columns. The first line begins with the lead, and the others with so
// many spaces. A command between backticks stays on one line if it can, and else is continued as in a shell.
// A word that is longer than a line is not broken.
func Wrap(lead, text string, indent, columns int) []string {
	w := &wrapper{lines: []string{lead}, indent: strings.Repeat(" ", indent), columns: columns, isEmpty: true}
	for _, phrase := range split(text, '`') {
		if width(phrase) <= columns-indent || !strings.Contains(phrase, "`") {
			w.add(phrase, 0, "")
			continue
		}
		for i, word := range split(phrase, '\'') {
			if i == 0 {
				w.add(word, len(continued), "")
			} else {
				w.add(word, len(continued), continued)
			}
		}
	}
	return w.lines
}

// WrapCommand is Wrap for a shell command. It breaks after && where it can. A shell reads the lines as the same command.
func WrapCommand(lead, command string, indent, columns int) []string {
	if width(lead+command) <= columns {
		return []string{lead + command}
	}
	w := &wrapper{lines: []string{lead}, indent: strings.Repeat(" ", indent), columns: columns, isEmpty: true}
	for _, word := range split(command, '\'') {
		w.add(word, len(continued), continued)
		if word == "&&" {
			w.breakLine("")
		}
	}
	return w.lines
}

const continued = ` \`

type wrapper struct {
	lines   []string
	indent  string
	columns int
	// isEmpty says that the last line has no word yet.
	isEmpty bool
}

// add puts a word on the last line if that leaves so many columns spare. Otherwise it ends that line with the given text.
func (w *wrapper) add(word string, spare int, ending string) {
	if !w.isEmpty && width(w.lines[len(w.lines)-1])+1+width(word)+spare > w.columns {
		w.breakLine(ending)
	}
	if !w.isEmpty {
		word = " " + word
	}
	w.lines[len(w.lines)-1] += word
	w.isEmpty = false
}

func (w *wrapper) breakLine(ending string) {
	w.lines[len(w.lines)-1] += ending
	w.lines, w.isEmpty = append(w.lines, w.indent), true
}

// split splits a text at the spaces that are not between quotes. Single quotes are read as a shell does, which takes
// one between double quotes for text.
func split(text string, quote rune) []string {
	var words []string
	start, open := 0, rune(0)
	for i, r := range text {
		switch {
		case r == open:
			open = 0
		case open != 0:
		case r == quote || r == '"' && quote == '\'':
			open = r
		case r == ' ':
			words, start = append(words, text[start:i]), i+1
		}
	}
	return append(words, text[start:])
}

func width(text string) int {
	return utf8.RuneCountInString(text)
}
