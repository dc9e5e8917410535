package scheduler

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/xosync/xosync/models"
)

// tier says what is known of a record's calls. Records of the later tiers run apart from the workers, a few at a time,
// so that however many hang, they take neither the workers nor the server's seats.
type tier uint8

const (
	trusted tier = iota
	// suspect: its pass was cut short among others that hung. Its next gets a short time to show that it does not.
	suspect
	// slow: its last pass hung. Its next takes as long as it needs.
	slow
	tierCount
)

// places are the passes that a tier may run at once. Together they stay well under the 49 seats that a default API
// server has for an ordinary user, unless each makes several calls at once.
var places = [tierCount]int{suspect: 12, slow: 8}

// mostHalvings leaves each tier one place.
const mostHalvings = 3

const (
	// mostAside bounds the trusted passes that run on after they have given up their workers.
	mostAside = 2048
	// mostIdle is how many workers stay when there is nothing to do. The others end, and free their stacks.
	mostIdle = 4
	// In units of Config.Patience: how long a suspect's pass may take, and how long a failed one took if it hung.
	suspectTime = 3
	hangTime    = 6
)

var errCutShort = errors.New("waiting for its turn, since the cluster has not answered its calls, as behind a webhook that hangs")

// job is a pass that is running.
type job struct {
	node   *node
	tier   tier
	began  time.Time
	cancel context.CancelCauseFunc
	// aside says that it does not count against Config.Workers.
	aside bool
}

// crew is the state of the workers. It is guarded by Scheduler.mu, except for the counters and the group.
type crew struct {
	group sync.WaitGroup
	jobs  map[*job]struct{}
	// running counts the jobs of each tier, aside those of all tiers that hold no worker, and idle the workers without a job.
	running     [tierCount]int
	aside, idle int
	// halvings says how often the places have been halved, because the tiers alone took all seats.
	halvings int
	// parked are the records that wait for a place in their tier.
	parked [tierCount][]*node
	// busy, unless nil, is closed when a job begins.
	busy chan struct{}
	// progress counts finished passes and writes to the core, and lateEnds the passes that finished after a long time.
	progress, lateEnds atomic.Int64
}

func (c *crew) freePlaces(t tier) int { return places[t]>>c.halvings - c.running[t] }

// workers counts those that are idle or have a job which is not set aside.
func (c *crew) workers() int { return c.idle + len(c.jobs) - c.aside }

// hire starts a worker if none is idle and there is room for one. The caller holds Scheduler.mu.
func (s *Scheduler) hire(ctx context.Context) {
	if s.crew.idle > 0 || s.crew.workers() >= s.config.Workers {
		return
	}
	s.crew.idle++
	s.crew.group.Go(func() {
		for stays := true; stays; {
			key, from, closed := s.queue.take()
			if closed || ctx.Err() != nil {
				return
			}
			stays = s.serve(ctx, key, from)
			s.queue.Done(key)
		}
	})
}

// serve passes a record unless it has to wait for a place, and reports whether the worker is still needed.
func (s *Scheduler) serve(ctx context.Context, key models.Key, from lane) (stays bool) {
	work, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	j := s.begin(ctx, key, cancel)
	if j == nil {
		return true
	}
	failed := s.process(ctx, work, j.node, from)

	s.mu.Lock()
	defer s.mu.Unlock()
	took, n := s.config.Clock.Since(j.began), j.node
	switch cut := errors.Is(context.Cause(work), errCutShort); {
	case s.config.Patience == 0:
	case failed && cut && j.tier == trusted:
		// An edit dates from when it was made, since passes do not begin in that order.
		if n.tier, n.suspectedAt = suspect, models.Seconds(j.began); models.Dirty(n.record) {
			n.suspectedAt = models.Revision(n.record)
		}
	case failed && (cut || took >= hangTime*s.config.Patience):
		n.tier = slow
	default:
		n.tier = trusted
	}
	if s.crew.progress.Add(1); took >= s.config.Patience && work.Err() == nil {
		s.crew.lateEnds.Add(1)
	}
	delete(s.crew.jobs, j)
	if s.crew.running[j.tier]--; j.aside {
		s.crew.aside--
	}
	s.unpark(j.tier)
	if stays = s.crew.idle < mostIdle && s.crew.workers() < s.config.Workers; stays {
		s.crew.idle++
	}
	return stays
}

func (s *Scheduler) begin(ctx context.Context, key models.Key, cancel context.CancelCauseFunc) *job {
	s.mu.Lock()
	defer s.mu.Unlock()
	c, n := &s.crew, s.nodes[key]
	if n == nil {
		return nil
	}
	if n.tier != trusted && c.freePlaces(n.tier) <= 0 {
		if !slices.Contains(c.parked[n.tier], n) {
			c.parked[n.tier] = append(c.parked[n.tier], n)
		}
		return nil
	}
	j := &job{node: n, tier: n.tier, began: s.config.Clock.Now(), cancel: cancel}
	c.jobs[j] = struct{}{}
	if c.idle--; c.busy != nil {
		close(c.busy)
		c.busy = nil
	}
	if c.running[j.tier]++; j.tier != trusted {
		s.setAside(ctx, j)
	}
	s.hire(ctx)
	return j
}

func (s *Scheduler) setAside(ctx context.Context, j *job) {
	j.aside = true
	s.crew.aside++
	s.hire(ctx)
}

// unpark queues as many records as a tier has free places. Of suspects the latest goes first: it is the likeliest to
// have done no more than wait behind the others.
func (s *Scheduler) unpark(t tier) {
	c := &s.crew
	if t == suspect {
		slices.SortFunc(c.parked[t], func(a, b *node) int { return cmp.Compare(b.suspectedAt, a.suspectedAt) })
	}
	for free := c.freePlaces(t); free > 0 && len(c.parked[t]) > 0; c.parked[t] = c.parked[t][1:] {
		if n := c.parked[t][0]; n.tier == t && s.nodes[n.key] == n {
			s.queue.addTo(prompt, n.key)
			free--
		}
	}
}

// supervise keeps passes that hang from holding up the others, until ctx ends.
func (s *Scheduler) supervise(ctx context.Context) {
	var progress int64
	s.everyPatience(ctx, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		c, before := &s.crew, progress
		// While anything gets done, the workers are merely busy, and more of them would only add to the load.
		progress = c.progress.Load()
		stuck := progress == before && len(c.jobs)-c.aside >= s.config.Workers
		for j := range c.jobs {
			switch age := s.config.Clock.Since(j.began); {
			case j.tier == suspect && age >= suspectTime*s.config.Patience:
				j.cancel(errCutShort)
			case !j.aside && stuck && c.aside < mostAside:
				s.setAside(ctx, j)
			}
		}
		if c.running[suspect]+c.running[slow]+len(c.parked[suspect])+len(c.parked[slow]) == 0 {
			c.halvings = 0
		}
		s.unpark(suspect)
		s.unpark(slow)
	})
}

// makeRoom cuts short the passes that hang when they leave the server no seat for any other, until ctx ends.
func (s *Scheduler) makeRoom(ctx context.Context) {
	s.everyPatience(ctx, func() {
		ends := s.crew.lateEnds.Load()
		// A server that is merely overloaded goes on finishing calls.
		if !s.anyOverdue() || !s.config.Crowded(ctx) || s.crew.lateEnds.Load() != ends {
			return
		}
		s.config.Log.Warn("calls that hang have taken all of our seats at the API server; trying their records a few at a time")
		s.mu.Lock()
		defer s.mu.Unlock()
		c := &s.crew
		// Where the trusted passes are the fewer, they have not taken the seats but are waiting for one.
		tiersToBlame := c.running[suspect]+c.running[slow] > c.running[trusted] && c.halvings < mostHalvings
		if tiersToBlame {
			c.halvings++
		}
		for j := range c.jobs {
			if s.overdue(j) && tiersToBlame == (j.tier != trusted) {
				j.cancel(errCutShort)
			}
		}
	})
}

func (s *Scheduler) overdue(j *job) bool { return s.config.Clock.Since(j.began) >= s.config.Patience }

func (s *Scheduler) anyOverdue() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.ContainsFunc(slices.Collect(maps.Keys(s.crew.jobs)), s.overdue)
}

// everyPatience calls do at that interval until ctx ends, but not while there is no work, so that rest costs nothing.
func (s *Scheduler) everyPatience(ctx context.Context, do func()) {
	for {
		if busy := s.whileIdle(); busy != nil {
			select {
			case <-ctx.Done():
				return
			case <-busy:
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-s.config.Clock.After(s.config.Patience):
			do()
		}
	}
}

// whileIdle returns a channel that is closed when a job begins, or nil if there is something to supervise already.
func (s *Scheduler) whileIdle() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := &s.crew
	if len(c.jobs)+len(c.parked[suspect])+len(c.parked[slow])+c.halvings > 0 {
		return nil
	}
	if c.busy == nil {
		c.busy = make(chan struct{})
	}
	return c.busy
}
