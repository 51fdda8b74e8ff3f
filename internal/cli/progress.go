package cli

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"golang.org/x/term"

	"github.com/standdown/standdown/internal/cluster/move"
)

// moveDisplay shows a move: on a terminal with bars that are redrawn in place, elsewhere as plain lines.
type moveDisplay struct {
	out, warnings io.Writer
	start         time.Time
	// err is the first failure to print a change.
	err error
	// width is the terminal's, or 0; drawn is how many lines the next output replaces.
	width, drawn int
	lastWait     string
}

func newMoveDisplay(out, warnings io.Writer) *moveDisplay {
	d := &moveDisplay{out: out, warnings: warnings, start: time.Now()}
	file, isFile := out.(*os.File)
	if isFile && os.Getenv("TERM") != "dumb" {
		d.width, _, _ = term.GetSize(int(file.Fd()))
	}
	return d
}

func (d *moveDisplay) Warn(text string) {
	d.erase()
	printWarning(d.warnings, text)
}

func (d *moveDisplay) Did(text string) {
	d.erase()
	d.lastWait = ""
	_, err := fmt.Fprintln(d.out, text)
	d.err = cmp.Or(d.err, err)
}

func (d *moveDisplay) Waiting(pools []move.Pool, reason string) {
	reason = "waiting for " + plainLine(reason)
	if d.width <= 0 {
		if reason != d.lastWait {
			_, _ = fmt.Fprintf(d.out, "%s: %s\n", reason, move.Describe(pools))
		}
		d.lastWait = reason
		return
	}
	d.erase()
	for _, line := range append(bars(pools), fmt.Sprintf("%s (%s)", reason, time.Since(d.start).Round(time.Second))) {
		// A line that wrapped would be counted wrongly by erase.
		_, _ = fmt.Fprintf(d.out, "%.*s\n", d.width-1, line)
		d.drawn++
	}
}

func (d *moveDisplay) erase() {
	if d.drawn > 0 {
		_, _ = fmt.Fprintf(d.out, "\x1b[%dA\x1b[J", d.drawn)
		d.drawn = 0
	}
}

// bars draws a cell for each pod, or fewer in proportion: solid if it is available.
func bars(pools []move.Pool) (lines []string) {
	const mostCells = 30
	pods, nameWidth := mostCells, 0
	for _, pool := range pools {
		pods = max(pods, int(pool.Size))
		nameWidth = max(nameWidth, len(pool.Name))
	}
	for _, pool := range pools {
		cells, solid := int(pool.Size)*mostCells/pods, int(pool.Available)*mostCells/pods
		count := fmt.Sprintf("%d/%d", pool.Available, pool.Size)
		lines = append(lines, fmt.Sprintf("%-*s %7s %s%s", nameWidth, pool.Name, count, strings.Repeat("█", solid), strings.Repeat("░", cells-solid)))
	}
	return lines
}
