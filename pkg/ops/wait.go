package ops

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc/codes"

	"github.com/xosync/xosync/models"
	"github.com/xosync/xosync/pkg/coreclient"
	"github.com/xosync/xosync/pkg/records"
)

const (
	// patience is how long a failure must last to end the wait, since xosync retries and many failures pass.
	patience = 5 * time.Second
	// A pause between reads is a tenth of the wait so far, within these bounds. So the end is seen that much late at
	// worst, and a long wait is light on the core.
	firstPause, longestPause = 25 * time.Millisecond, 500 * time.Millisecond
	// longWait is when a wait begins to show objects.
	longWait = time.Second
	// mostListed bounds the records that an error names, and those whose objects are shown.
	mostListed = 10
)

// Goal is what is waited for.
type Goal int

// The goals.
const (
	// Ready is the state OK, or Stored for a record that means no object.
	Ready Goal = iota
	// Reaped is the end of a deletion: the objects and the record are gone.
	Reaped
)

// Reached reports whether the target is at the goal.
func (goal Goal) Reached(t Target) bool {
	if goal == Reaped {
		return t.Gone
	}
	return !t.Gone && t.Settled()
}

// WaitOptions steer a wait. The zero value waits in silence, for as long as its context lasts.
type WaitOptions struct {
	// Timeout, unless 0, bounds the whole wait.
	Timeout time.Duration
	// Overtime is added to the timeout, once, if xosync has held one of the deletions by then.
	Overtime time.Duration
	// Report, unless nil, is given each reading of the targets.
	Report func(Goal, []Target)
}

// Wait waits until the records that a committed plan stored are OK, and those that it deleted are gone. It is the plan's
// own edits that count: it fails if someone replaces one of them meanwhile. Otherwise it is as WaitFor.
func Wait(ctx context.Context, core *coreclient.Client, plan Plan, options WaitOptions) error {
	var live, rebuilt []models.Record
	edits := map[models.Key]*Change{}
	for i, change := range plan {
		rebuilt = append(rebuilt, change.rebuilt...)
		if change.Action == Kept || change.Record.GetId() == 0 {
			continue
		}
		if edits[models.KeyOf(change.Record)] = &plan[i]; change.Action != Deleted {
			live = append(live, change.Record)
		}
	}
	w := &waiter{core, options, time.Now()}
	if err := w.until(ctx, Ready, live, edits); err != nil {
		return err
	}
	if err := w.until(ctx, Reaped, plan.Deleted(), edits); err != nil {
		return err
	}
	return w.until(ctx, Ready, rebuilt, nil)
}

// WaitFor waits until all the records are at the goal at once, and for Ready the pods and Services built from them too.
// It rides out the loss of the core. It fails at the timeout, and early where waiting on is useless: when a record is
// deleted or suspended, or has been Failed for a few seconds.
func WaitFor(ctx context.Context, core *coreclient.Client, goal Goal, list []models.Record, options WaitOptions) error {
	return (&waiter{core, options, time.Now()}).until(ctx, goal, list, nil)
}

type waiter struct {
	core *coreclient.Client
	WaitOptions
	start time.Time
}

func (w *waiter) until(ctx context.Context, goal Goal, list []models.Record, edits map[models.Key]*Change) error {
	g := records.NewGraph(ctx, w.core)
	targets := targetsOf(g, goal, list, edits)
	if g.Err() != nil || len(targets) == 0 {
		return g.Err()
	}
	whole := ctx
	if w.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, w.start.Add(w.Timeout))
		defer cancel()
	}
	judge := judge{goal: goal, failing: map[models.Key]time.Time{}}
	var outage error
	for began := time.Now(); ; {
		start := time.Now()
		pause := min(max(start.Sub(began)/10, firstPause), longestPause)
		switch err := refresh(ctx, w.core, targets); {
		case err == nil:
			outage = nil
			done, err := judge.verdict(targets, time.Now())
			w.report(ctx, goal, targets, start.Sub(began) >= longWait)
			if done {
				return err
			}
		case coreclient.Code(err) == codes.Unavailable:
			outage = err
		case ctx.Err() == nil && coreclient.Code(err) != codes.DeadlineExceeded:
			return err
		}
		select {
		case <-time.After(max(pause, time.Since(start))):
		case <-ctx.Done():
			if errors.Is(ctx.Err(), context.Canceled) {
				return ctx.Err()
			}
			if w.Overtime > 0 && whole.Err() == nil && slices.ContainsFunc(targets, wasHeld) {
				w.Timeout, w.Overtime = w.Timeout+w.Overtime, 0
				return w.until(whole, goal, list, edits)
			}
			if outage != nil {
				return fmt.Errorf("timed out after %s: %w", w.elapsed(), outage)
			}
			return fmt.Errorf("timed out after %s:%s", w.elapsed(), unfinished(goal, targets))
		}
	}
}

func wasHeld(t Target) bool {
	return !t.Gone && t.Record.GetDeleted() && models.RegisterOf(t.Record).Held.Since != 0
}

// elapsed is the timeout, or the time so far if it was the context that ended the wait.
func (w *waiter) elapsed() time.Duration {
	if since := time.Since(w.start); w.Timeout == 0 || since < w.Timeout {
		return since.Round(time.Millisecond)
	}
	return w.Timeout
}

func (w *waiter) report(ctx context.Context, goal Goal, targets []Target, long bool) {
	if w.Report == nil {
		return
	}
	if long {
		addObjects(ctx, w.core, goal, targets)
	}
	w.Report(goal, targets)
}

// judge decides when a wait is over.
type judge struct {
	goal    Goal
	failing map[models.Key]time.Time
}

func (j judge) verdict(targets []Target, now time.Time) (done bool, err error) {
	done = true
	var failures []error
	for _, t := range targets {
		r, key := t.Record, models.KeyOf(t.Record)
		if j.goal != Ready || t.State != models.StateFailed {
			delete(j.failing, key)
		} else if j.failing[key].IsZero() {
			j.failing[key] = now
		}
		switch {
		case j.goal == Ready && (t.Gone || r.GetDeleted()):
			return true, fmt.Errorf("%s has been deleted", records.Label(r))
		case j.goal == Reaped && !t.Gone && !r.GetDeleted() && t.edit != nil:
			return true, fmt.Errorf("%s has been brought back, so it will not go", records.Label(r))
		case t.undone() != "":
			return true, fmt.Errorf("%s no longer holds this edit: someone has changed its %s meanwhile", records.Label(r), t.undone())
		case j.goal.Reached(t):
			continue
		case j.goal == Reaped:
		case t.State == models.StateSuspended:
			return true, fmt.Errorf("%s is suspended, so it will not be synced; run `xosctl resume %s`", records.Label(r), records.Ref(r))
		case t.State == models.StateFailed && now.Sub(j.failing[key]) >= patience && len(failures) < mostListed:
			failures = append(failures, fmt.Errorf("%s failed: %s", records.Label(r), r.GetBackendStatus()))
		}
		done = false
	}
	return done || len(failures) > 0, errors.Join(failures...)
}

func unfinished(goal Goal, targets []Target) string {
	var text strings.Builder
	count, untouched := 0, true
	for _, t := range targets {
		if goal.Reached(t) {
			continue
		}
		untouched = untouched && t.Reason == "" && (t.State == models.StatePending || t.State == models.StateDeleting)
		if count++; count <= mostListed {
			text.WriteString("\n  " + t.String())
		}
	}
	if count > mostListed {
		fmt.Fprintf(&text, "\n  and %d more", count-mostListed)
	}
	if untouched {
		text.WriteString("\nNo synchronizer has answered; check that xosync is running.")
	}
	return text.String()
}
