package await

import (
	"fmt"
	"strings"
	"time"

	"github.com/xosync/xosync/cmd/xosctl/internal/records"
	"github.com/xosync/xosync/cmd/xosctl/internal/render"
	"github.com/xosync/xosync/models"
)

// Progress shows a wait: on a terminal as a block that is drawn again, and elsewhere as a line for each change.
type Progress struct {
	screen render.Screen
	goal   Goal
	start  time.Time
	said   map[models.Key]string
	drawn  int
}

// NewProgress starts the clock of a wait.
func NewProgress(screen render.Screen, goal Goal) *Progress {
	return &Progress{screen: screen, goal: goal, start: time.Now(), said: map[models.Key]string{}}
}

// Report shows one reading.
func (p *Progress) Report(targets []Target) {
	if p.screen.Columns > 0 {
		p.draw(targets)
		return
	}
	for _, t := range targets {
		key, line := models.KeyOf(t.Record), render.Line(t.String())
		if p.said[key] != line && (t.Gone || t.State != models.StateStored) {
			p.said[key] = line
			p.screen.Linef("%s", line)
		}
	}
}

func (p *Progress) draw(targets []Target) {
	var lines []string
	left, room := 0, p.screen.Columns-1 // A line that wraps could not be erased.
	for _, t := range targets {
		if !p.goal.Reached(t) {
			left++
		} else if t.Gone || t.Reason == "" {
			continue
		}
		if len(lines) < p.screen.Rows-3 {
			state := t.State
			rest := render.Line(strings.TrimSpace(records.Label(t.Record) + "  " + t.Reason))
			lines = append(lines, "  "+p.screen.State(state)+strings.Repeat(" ", 10-len(state))+render.Clip(rest, room-12))
		}
	}
	word := map[Goal]string{Ready: "ready", Reaped: "gone"}[p.goal]
	summary := fmt.Sprintf("%d of %d %s (%s)", len(targets)-left, len(targets), word, time.Since(p.start).Truncate(time.Second))
	erase := ""
	if p.drawn > 0 {
		erase = fmt.Sprintf("\x1b[%dA\r\x1b[J", p.drawn)
	}
	lines = append(lines, render.Clip(summary, room))
	p.screen.Linef("%s", erase+strings.Join(lines, "\n"))
	p.drawn = len(lines)
}
