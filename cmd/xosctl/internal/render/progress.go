package render

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/xosync/xosync/models"
	"github.com/xosync/xosync/pkg/ops"
	"github.com/xosync/xosync/pkg/records"
)

// mostObjects bounds the objects that are shown under one record.
const mostObjects = 10

// Progress shows a wait: on a terminal as a block that is drawn again, and elsewhere as a line for each change.
type Progress struct {
	screen Screen
	goal   ops.Goal
	start  time.Time
	said   map[subject]string
	drawn  int
}

// subject is a record, or one of its objects.
type subject struct {
	record models.Key
	object string
}

// NewProgress starts the clock of a wait.
func NewProgress(screen Screen) *Progress {
	return &Progress{screen: screen, start: time.Now(), said: map[subject]string{}}
}

// Report shows one reading.
func (p *Progress) Report(goal ops.Goal, targets []ops.Target) {
	if goal != p.goal {
		p.goal, p.drawn = goal, 0
	}
	if p.screen.Columns > 0 {
		p.draw(targets)
		return
	}
	for _, t := range targets {
		key := models.KeyOf(t.Record)
		if t.Gone || t.State != models.StateStored {
			p.say(subject{record: key}, t.String())
		}
		for _, o := range t.Objects {
			// An object that was ready from the start is no news.
			if about := (subject{key, objectName(o)}); o.State != models.ObjectReady || p.said[about] != "" {
				p.say(about, strings.TrimSuffix(fmt.Sprintf("%s: %s %s: %s", records.Label(t.Record), about.object, o.State, o.Message), ": "))
			}
		}
	}
}

func (p *Progress) say(about subject, line string) {
	if line = Line(line); p.said[about] != line {
		p.said[about] = line
		p.screen.Linef("%s", line)
	}
}

func objectName(o models.ObjectResult) string {
	return o.Kind + " " + strings.TrimPrefix(o.Namespace+"/"+o.Name, "/")
}

func (p *Progress) draw(targets []ops.Target) {
	var lines []string
	left, room := 0, p.screen.Columns-1 // A line that wraps could not be erased.
	add := func(indent, painted, state, name, reason string) {
		const stateColumns = 10
		if len(lines) < p.screen.Rows-3 {
			rest := Clip(Line(strings.TrimSpace(name+"  "+reason)), room-len(indent)-stateColumns)
			lines = append(lines, indent+painted+strings.Repeat(" ", max(stateColumns-len(state), 1))+rest)
		}
	}
	for _, t := range targets {
		if !p.goal.Reached(t) {
			left++
		} else if t.Gone || t.Reason == "" {
			continue
		}
		add("  ", p.screen.State(t.State), string(t.State), records.Label(t.Record), t.Reason)
		objects := slices.SortedStableFunc(slices.Values(t.Objects), func(a, b models.ObjectResult) int { return a.State.Compare(b.State) })
		for _, o := range objects[:min(len(objects), mostObjects)] {
			add("    ", p.screen.ObjectState(o.State), string(o.State), objectName(o), o.Message)
		}
		if len(objects) > mostObjects {
			add("    ", "", "", fmt.Sprintf("and %d more", len(objects)-mostObjects), "")
		}
	}
	word := map[ops.Goal]string{ops.Ready: "ready", ops.Reaped: "gone"}[p.goal]
	summary := fmt.Sprintf("%d of %d %s (%s)", len(targets)-left, len(targets), word, time.Since(p.start).Truncate(time.Second))
	erase := ""
	if p.drawn > 0 {
		erase = fmt.Sprintf("\x1b[%dA\r\x1b[J", p.drawn)
	}
	lines = append(lines, Clip(summary, room))
	p.screen.Linef("%s", erase+strings.Join(lines, "\n"))
	p.drawn = len(lines)
}
