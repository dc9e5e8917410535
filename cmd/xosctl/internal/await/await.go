// Package await waits for records to be synced or reaped.
//
// It reads parts before the pods and Services built from them. xosync enacts a part only once its whole is dirty or
// synced, so a whole that is still OK from before the edit never ends a wait.
package await

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"google.golang.org/grpc/codes"

	"github.com/xosync/xosync/cmd/xosctl/internal/records"
	"github.com/xosync/xosync/models"
	"github.com/xosync/xosync/pkg/coreclient"
)

const (
	// patience is how long a failure must last to end the wait, since xosync retries and many failures pass.
	patience = 5 * time.Second
	// Reads start quick and slow down, to be prompt for short waits and light on the core for long ones.
	firstPause, longestPause = 25 * time.Millisecond, 500 * time.Millisecond
	// mostListed bounds the records that an error names.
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
	return !t.Gone && (t.State == models.StateOK || t.State == models.StateStored)
}

// Until reads the targets again and again, and reports each reading, until all are at the goal at once. It fails at the
// timeout (0 is none), and early where waiting on is useless. It rides out the loss of the core.
func Until(ctx context.Context, core *coreclient.Client, goal Goal, targets []Target, timeout time.Duration, report func([]Target)) error {
	if timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, timeout)
		defer cancel()
	}
	judge := judge{goal: goal, failing: map[models.Key]time.Time{}}
	var outage error
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		start := time.Now()
		switch err := refresh(ctx, core, targets); {
		case err == nil:
			outage = nil
			report(targets)
			if done, err := judge.verdict(targets, time.Now()); done {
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
			if outage != nil {
				return fmt.Errorf("timed out after %s: %w", timeout, outage)
			}
			return fmt.Errorf("timed out after %s:%s", timeout, unfinished(goal, targets))
		}
	}
}

// refresh reads every target again.
func refresh(ctx context.Context, core *coreclient.Client, targets []Target) error {
	byModel := map[*models.Model][]*Target{}
	for i := range targets {
		if t := &targets[i]; !t.Gone {
			byModel[models.Leaf(t.Record)] = append(byModel[models.Leaf(t.Record)], t)
		}
	}
	for _, wholes := range []bool{false, true} {
		for m, group := range byModel {
			if isWhole(group[0].Record) != wholes {
				continue
			}
			ids := make([]int32, len(group))
			for i, t := range group {
				ids[i] = t.Record.GetId()
			}
			found, err := core.GetMany(ctx, m, ids)
			if err != nil {
				return err
			}
			byID := make(map[int32]models.Record, len(found))
			for _, r := range found {
				byID[r.GetId()] = r
			}
			for _, t := range group {
				if r := byID[t.Record.GetId()]; r != nil {
					t.Record = r
				} else {
					t.Gone = true
				}
			}
		}
	}
	g := records.NewGraph(ctx, core)
	for i := range targets {
		targets[i].Status = g.Status(targets[i].Record)
	}
	return g.Err()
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
		case j.goal.Reached(t):
			continue
		case j.goal == Reaped:
		case t.Gone || r.GetDeleted():
			return true, fmt.Errorf("%s has been deleted", records.Label(r))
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
		untouched = untouched && (t.State == models.StatePending || t.State == models.StateDeleting && t.Reason == "")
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

// String reads like "KubernetesResourceInstance/web Waiting: 1 of 3 replicas ready".
func (t Target) String() string {
	if t.Gone {
		return records.Label(t.Record) + " gone"
	}
	return strings.TrimSuffix(fmt.Sprintf("%s %s: %s", records.Label(t.Record), t.State, t.Reason), ": ")
}
