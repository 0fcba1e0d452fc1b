package kubectl

import (
	"fmt"
	"slices"
	"strings"

	"github.com/bulkhead-scheduler/bulkhead/internal/explain"
)

const (
	// maxComment is GitHub's limit on a comment. That counts characters, of which a text has no more than bytes.
	maxComment = 65536
	// commentColumns is what a comment shows without scrolling.
	commentColumns = 110
	// maxOpenLines is the length from which a part is folded away, unless it is alarming.
	maxOpenLines = 15
)

// printMarkdown shortens the outline's lists until it fits a pull request comment. printGroups may be nil.
func printMarkdown(out *page, title string, outline *explain.Outline, printGroups func(*page)) {
	text := markdown(title, outline, printGroups)
	for _, most := range []int{200, 100, 50, 20, 10, 5, 1, 0} {
		if len(text) <= maxComment {
			break
		}
		short := outline.Shortened(most)
		short.Summary = append(slices.Clone(short.Summary), "The lists are shortened to fit a comment. With `-o json` they are whole.")
		text = markdown(title, short, printGroups)
	}
	out.text.WriteString(text)
}

// markdown has all that comes from a cluster or a file in code blocks, where nothing is a link, a mention or HTML.
func markdown(title string, outline *explain.Outline, printGroups func(*page)) string {
	var text strings.Builder
	fmt.Fprintf(&text, "### %s\n\n**%s**\n", title, outline.Summary[0])
	for _, line := range outline.Summary[1:] {
		fmt.Fprintf(&text, "\n%s\n", line)
	}
	part := func(heading, language string, isAlarming bool, fill func(*page)) {
		content := &page{columns: commentColumns}
		fill(content)
		text.WriteString(markdownPart(heading, language, content.text.String(), isAlarming))
	}
	if printGroups != nil {
		part("The groups, now and after the plan", "text", false, printGroups)
	}
	for _, section := range outline.Sections {
		part(section.Heading, "text", section.IsAlarming, func(out *page) { out.entries("", section.Entries) })
	}
	for i, step := range outline.Steps {
		language := "sh"
		if len(step.Nodes) > 0 {
			language = "text"
		}
		part(fmt.Sprintf("Step %d. %s", i+1, step.Text), language, false, func(out *page) { printStep(out, "", step) })
	}
	return text.String()
}

func markdownPart(heading, language, content string, isAlarming bool) string {
	fence := "```"
	for strings.Contains(content, fence) {
		fence += "`"
	}
	block := fence + language + "\n" + content + fence + "\n"
	switch {
	case isAlarming:
		return fmt.Sprintf("\n#### :warning: %s\n\n%s", heading, block)
	case strings.Count(content, "\n") > maxOpenLines:
		return fmt.Sprintf("\n<details><summary><b>%s</b></summary>\n\n%s\n</details>\n", heading, block)
	}
	return fmt.Sprintf("\n#### %s\n\n%s", heading, block)
}
