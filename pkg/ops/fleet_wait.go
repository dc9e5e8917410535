package ops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"google.golang.org/grpc/codes"

	"github.com/xosync/xosync/models"
	"github.com/xosync/xosync/pkg/coreclient"
	"github.com/xosync/xosync/pkg/fleet"
	"github.com/xosync/xosync/pkg/records"
)

const (
	rolloutPoll = 250 * time.Millisecond
	// stallMargin leaves the core the time to act on a deadline before a wait gives up.
	stallMargin = 10 * time.Second
)

var errTimedOut = errors.New("timed out")

// pollCore calls look until that is done or fails. It rides out the loss of the core. A timeout of 0 is no limit.
func pollCore(ctx context.Context, timeout time.Duration, look func() (done bool, err error)) error {
	for start := time.Now(); ; {
		done, err := look()
		if err != nil && coreclient.Code(err) != codes.Unavailable || done {
			return err
		}
		if timeout > 0 && time.Since(start) >= timeout {
			return errors.Join(fmt.Errorf("%w after %s", errTimedOut, timeout), err)
		}
		select {
		case <-time.After(rolloutPoll):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// WaitForFleet reports each look at a fleet, and returns the one in which the rollout of the given status's version has
// ended, well or not. It fails at the timeout, when a newer version replaces that one, and when nothing has moved for
// longer than any deadline and soak time, though no person is waited for. The rollout goes on in any case.
func WaitForFleet(ctx context.Context, core *coreclient.Client, from fleet.Status, timeout time.Duration, report func(fleet.Status)) (fleet.Status, error) {
	last, standing, moved := from, "", time.Now()
	err := pollCore(ctx, timeout, func() (bool, error) {
		s, err := core.Fleet(ctx, from.Name)
		if err != nil {
			return false, err
		}
		last = s
		report(s)
		if now := fmt.Sprint(s.Phase, s.Message, s.Counts); now != standing || s.Phase == fleet.Paused || s.Phase == fleet.AwaitingApproval {
			standing, moved = now, time.Now()
		}
		switch {
		case s.Version != from.Version:
			return true, fmt.Errorf("fleet %s: version %d has taken the place of version %d", s.Name, s.Version, from.Version)
		case s.Phase == fleet.Complete && s.Counts[fleet.MemberQueued]+s.Counts[fleet.MemberChanging] > 0:
		case s.Phase.Ended():
			return true, nil
		}
		if limit := longestStill(s.Policy); time.Since(moved) > limit {
			return true, fmt.Errorf("fleet %s has not moved for %s: %s", s.Name, limit, s.Message)
		}
		return false, nil
	})
	if errors.Is(err, errTimedOut) {
		err = fmt.Errorf("fleet %s: %s: %w", last.Name, last.Message, err)
	}
	return last, err
}

func longestStill(p fleet.Policy) time.Duration {
	longest := cmp.Or(time.Duration(p.Deadline), fleet.DefaultDeadline)
	for _, stage := range p.AllStages() {
		longest = max(longest, time.Duration(*stage.Soak))
	}
	return longest + stallMargin
}

// WaitForMembersToGo waits until the deleted members of a fleet are reaped.
func WaitForMembersToGo(ctx context.Context, core *coreclient.Client, name string, members []fleet.Member, options WaitOptions) error {
	g := records.NewGraph(ctx, core)
	left := slices.DeleteFunc(slices.Clone(g.Named(models.KubernetesResourceInstance, name)), func(r models.Record) bool {
		return !slices.ContainsFunc(members, func(m fleet.Member) bool { return m.Record == r.GetId() })
	})
	if len(left) == 0 {
		return g.Err()
	}
	return WaitFor(ctx, core, Reaped, left, options)
}

// WaitForGuard waits until the core has judged a record's guarded edit, and fails unless the edit has turned out OK.
func WaitForGuard(ctx context.Context, core *coreclient.Client, r models.Record, timeout time.Duration) error {
	revision := 0
	err := pollCore(ctx, timeout, func() (bool, error) {
		g, err := core.Guard(ctx, r.GetId())
		if err != nil {
			return false, err
		} else if g == nil {
			return true, errors.New("it has been deleted")
		}
		switch revision = cmp.Or(revision, g.Revision); {
		case g.Revision != revision || g.Phase == fleet.Replaced:
			return true, errors.New("someone has changed it meanwhile")
		case g.Phase == fleet.RolledBack:
			return true, fmt.Errorf("it failed, and was rolled back to revision %d: %s", g.Good, g.Failure)
		case g.Phase == fleet.RollbackFailed:
			return true, fmt.Errorf("it failed (%s), and so did the rollback to revision %d: %s", g.Failure, g.Good, g.RollbackFailure)
		case g.Phase == fleet.Halted:
			return true, fmt.Errorf("it failed, and no good revision is known to return to: %s", g.Failure)
		}
		return g.Phase == fleet.Complete, nil
	})
	if err != nil {
		return fmt.Errorf("%s: %w", records.Label(r), err)
	}
	return nil
}
