package scheduler

import (
	"context"
	"time"

	"github.com/xosync/xosync/models"
)

const (
	// roundPause is the time between the shares of a round.
	roundPause = 10 * time.Second
	// leastShare lets a small cluster be done at once.
	leastShare = 100
)

// round is the passes that a periodic resync still owes. Nothing is known to have changed about their records, so they
// are spread out, and cause no spike of CPU time, of memory or of calls.
type round struct {
	owed  []models.Key
	share int
}

// newRound returns one that is over within half of the interval, and so before the next.
func newRound(keys []models.Key, interval time.Duration) round {
	shares := 1 + int(interval/2/roundPause)
	return round{keys, max(leastShare, (len(keys)+shares-1)/shares)}
}

// take returns the next share.
func (r *round) take() (keys []models.Key) {
	if len(r.owed) <= r.share {
		keys, r.owed = r.owed, nil
		return keys
	}
	keys, r.owed = r.owed[:r.share:r.share], r.owed[r.share:]
	return keys
}

// beginRound replaces any earlier one, and returns its first share. The caller holds Scheduler.mu.
func (s *Scheduler) beginRound(keys []models.Key, interval time.Duration) []models.Key {
	s.round = newRound(keys, interval)
	select {
	case s.roundBegun <- struct{}{}:
	default:
	}
	return s.round.take()
}

// serveRounds queues the later shares until ctx ends.
func (s *Scheduler) serveRounds(ctx context.Context) {
	for {
		var due <-chan time.Time
		s.mu.Lock()
		if len(s.round.owed) > 0 {
			due = s.config.Clock.After(roundPause)
		}
		s.mu.Unlock()
		select {
		case <-ctx.Done():
			return
		case <-s.roundBegun:
		case <-due:
			s.mu.Lock()
			s.queue.addTo(background, s.round.take()...)
			s.mu.Unlock()
		}
	}
}
