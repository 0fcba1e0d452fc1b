package report

import (
	"fmt"
	"strings"

	"github.com/bulkhead-scheduler/bulkhead/internal/lab/runner"
	"github.com/bulkhead-scheduler/bulkhead/internal/lab/scenario"
)

const indent = "    "

// Begins introduces a scenario.
func (p *Printer) Begins(s *scenario.Scenario) {
	p.picture = ""
	p.line(span{bold, "== " + s.Metadata.Name + " "}, span{plain, " " + OneLine(s.Spec.Description)})
}

// StepBegins implements runner.Narrator.
func (p *Printer) StepBegins(step *runner.StepResult) {
	p.line()
	number := span{bold, fmt.Sprintf("%2d. ", step.Number)}
	if step.Say == "" {
		p.line(number, span{faint, step.Action})
		return
	}
	p.line(number, span{bold, OneLine(step.Say)})
	p.line(span{faint, indent + step.Action})
}

// StepEnded implements runner.Narrator. It draws the cluster unless that would repeat the last picture.
func (p *Printer) StepEnded(step *runner.StepResult) {
	for _, note := range step.Notes {
		p.line(span{yellow, indent + note})
	}
	for _, check := range step.Checks {
		if check.Passed {
			p.line(span{green, indent + "✓ "}, span{plain, check.Subject + ": " + check.Wanted})
			continue
		}
		p.line(span{red, indent + "✗ "}, span{plain, check.Subject})
		p.line(span{plain, indent + "    wanted: " + check.Wanted})
		p.line(span{plain, indent + "    seen:   "}, span{red, check.Seen})
	}
	for line := range strings.Lines(step.Error) {
		p.line(span{red, indent + strings.TrimSpace(line)})
	}
	if len(step.Events) > 0 {
		p.line(span{plain, indent + "events:"})
	}
	for _, event := range step.Events {
		p.line(span{plain, indent + "  " + event})
	}
	if step.Cluster == nil {
		return
	}
	if picture := p.draw(step.Cluster); picture != p.picture || step.Error != "" {
		p.picture = picture
		fmt.Fprint(p.out, "\n", picture)
	}
}

var outcomeStyles = map[runner.Outcome]style{runner.Passed: green, runner.Failed: red, runner.Skipped: yellow}

// Ended closes a scenario.
func (p *Printer) Ended(result *runner.Result) {
	p.line()
	detail := fmt.Sprintf(" in %.1fs", result.Seconds)
	if result.Reason != "" {
		detail = ": " + OneLine(result.Reason)
	}
	p.line(span{outcomeStyles[result.Outcome], result.Scenario + " " + string(result.Outcome)}, span{plain, detail})
	p.line()
}
