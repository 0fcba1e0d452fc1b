package kubectl

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/bulkhead-scheduler/bulkhead/internal/explain"
)

// watchPeriod is the least time between two reads. The reader role allows no watches, and a plugin should not keep a
// large cluster's API server busy, so the pause is also three times as long as the last read took.
const watchPeriod = 2 * time.Second

// The escape sequences that redraw a terminal without flicker.
const (
	cursorHome  = "\x1b[H"
	eraseToEnd  = "\x1b[K"
	eraseBelow  = "\x1b[J"
	eraseScreen = "\x1b[2J"
)

func (p *plugin) watchStatus(ctx context.Context) error {
	if p.snapshotPath != nil {
		return errors.New("a snapshot does not change: leave out --watch")
	}
	for shown := ""; ; {
		began := time.Now()
		status, err := p.status(ctx)
		view := newPage(p.Out)
		switch {
		case ctx.Err() != nil:
			return nil
		case err != nil && shown == "":
			return err
		case err != nil:
			p.warn("%v", err) // the API server may be restarting
		default:
			printStatus(view, status)
			p.progress.isOff = true
			if err := p.redraw(status, view.text.String(), shown); err != nil {
				return err
			}
			shown = view.text.String()
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(max(watchPeriod, 3*time.Since(began))):
		}
	}
}

// redraw replaces the view on a terminal. Elsewhere it adds the status below the last, if the view has changed.
func (p *plugin) redraw(status *explain.Status, view, shown string) error {
	if _, rows, isTerminal := terminalSize(p.Out); isTerminal && p.format == "" {
		screen := screenOf(view, rows)
		if shown == "" {
			screen = eraseScreen + screen
		}
		_, err := io.WriteString(p.Out, screen)
		return err
	}
	if view == shown {
		return nil
	}
	if shown != "" && p.format != formatJSON {
		fmt.Fprintln(p.Out, "---")
	}
	return emit(p, status, printStatus)
}

// screenOf returns what draws a view from the top of a terminal that has so many rows.
func screenOf(view string, rows int) string {
	lines := strings.Split(strings.TrimSuffix(view, "\n"), "\n")
	if most := max(rows-1, 2); len(lines) > most {
		lines = append(lines[:most-1:most-1], fmt.Sprintf("and %d more lines", len(lines)-most+1))
	}
	return cursorHome + strings.Join(lines, eraseToEnd+"\n") + eraseToEnd + "\n" + eraseBelow
}
