package mirror

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc/codes"

	"github.com/xosync/xosync/models"
	"github.com/xosync/xosync/pkg/coreclient"
)

// ErrNotCurrent is returned for a call that needs the core, while it is away or has not been read in full.
var ErrNotCurrent = errors.New("the core is not connected")

const (
	firstReconnectDelay = 100 * time.Millisecond
	maxReconnectDelay   = 3 * time.Second
)

// session is the time from one complete read until the connection is lost.
type session struct {
	*Mirror
	connection int64
	features   coreclient.Features
	// cluster is the one that reads are limited to, or 0.
	cluster   int32
	caughtUp  atomic.Bool
	done      <-chan struct{}
	refreshes chan refresh
	// turn says which of the lists the next idle poll starts with, since each reads only some of them.
	turn int
	// editedUpTo is, for each shared model, the time up to which its edits have been listed.
	editedUpTo map[*models.Model]float64
}

// Run keeps the mirror current until ctx ends. It waits for a core that is not up, and rides out its loss.
func (m *Mirror) Run(ctx context.Context) {
	var writer sync.WaitGroup
	defer writer.Wait()
	writer.Go(func() { m.writeBatches(ctx) })

	delay, reported := firstReconnectDelay, ""
	for {
		err := m.runSession(ctx)
		if m.session.Swap(nil) != nil {
			delay, reported = firstReconnectDelay, ""
		}
		if ctx.Err() != nil {
			return
		}
		if errors.Is(err, errOtherCluster) {
			continue
		}
		if err.Error() != reported {
			reported = err.Error()
			m.config.Log.Warn("cannot read the core; trying again", zap.Error(err))
		}
		if !m.sleep(ctx, m.spread(delay)) {
			return
		}
		delay = min(2*delay, maxReconnectDelay)
	}
}

// Current reports whether the mirror has read every record on the present connection.
func (m *Mirror) Current() bool {
	_, err := m.current()
	return err == nil
}

// Features returns what the core offers. While the mirror is not current, that is nothing.
func (m *Mirror) Features() coreclient.Features {
	if s := m.session.Load(); s != nil {
		return s.features
	}
	return coreclient.Features{}
}

func (m *Mirror) current() (*session, error) {
	m.switching.RLock()
	defer m.switching.RUnlock()
	if s := m.session.Load(); s != nil && s.connected() {
		return s, nil
	}
	return nil, ErrNotCurrent
}

// connected reports whether the session lasts. A restore ends it without ending the connection.
func (s *session) connected() bool {
	select {
	case <-s.done:
		return false
	default:
		return s.connection == s.config.Client.Connection()
	}
}

func (m *Mirror) runSession(ctx context.Context) (err error) {
	if m.config.Prepare != nil {
		if err := m.config.Prepare(ctx); err != nil {
			return err
		}
	}
	s := &session{Mirror: m, connection: m.config.Client.Connection(), refreshes: make(chan refresh)}
	if s.features, err = m.config.Client.Features(ctx); err != nil {
		return err
	}
	if s.cluster, err = s.findCluster(ctx); err != nil {
		return err
	}
	defer m.feed.Close()
	if err := m.feed.Open(ctx, s.cluster); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	s.done = ctx.Done()
	// The core behind the next stream may be another, so the session ends with this one.
	group.Go(func() error { return m.feed.Broken(ctx) })
	group.Go(func() error {
		if err := s.catchUp(ctx); err != nil {
			return err
		}
		if s.polled() {
			s.editedUpTo = map[*models.Model]float64{}
			for _, model := range s.config.Shared {
				s.noteEdits(model, s.All(model))
			}
			group.Go(func() error { return s.poll(ctx) })
		}
		group.Go(func() error { return s.resync(ctx) })
		return s.follow(ctx)
	})
	return group.Wait()
}

// readAll reads every record. The period is that of a Batch.
func (s *session) readAll(ctx context.Context, period time.Duration) error {
	read := s.begin()
	defer s.end()
	if err := s.listEach(ctx, read, s.views, nil); err != nil {
		return err
	}
	if !s.connected() {
		return ErrNotCurrent
	}
	read.listed, read.period = s.views, period
	s.complete(read)
	return nil
}

// complete takes in a reading after which the mirror lacks nothing. The first makes the session the current one.
func (s *session) complete(read *reading) {
	read.complete = true
	s.caughtUp.Store(true)
	// Observers act on the batch at once, so the session must be in place before it. But no write may pass until the
	// rows are those of the new connection, so writes wait for this lock.
	s.switching.Lock()
	defer s.switching.Unlock()
	first := s.session.Swap(s) != s
	s.absorb(read)
	if first {
		s.config.Log.Info("read the core", zap.Int("records", len(read.found)), zap.Bool("extras", s.features.Extras))
		s.markLoaded()
	}
}

func (s *session) resync(ctx context.Context) error {
	interval := s.config.ResyncInterval
	if !s.polled() {
		interval = cmp.Or(s.config.ConfinedResyncInterval, interval)
	}
	for s.sleep(ctx, s.spread(interval)) {
		if err := s.survive(s.readAll(ctx, interval)); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// survive logs an error that the session can outlast, and returns any other.
func (s *session) survive(err error) error {
	switch code := coreclient.Code(err); {
	case err == nil && !s.connected():
		return ErrNotCurrent
	case err == nil:
		return nil
	case !s.connected(), code == codes.Unimplemented, code == codes.Unavailable, code == codes.Canceled:
		return err
	}
	s.config.Log.Warn("cannot read the core", zap.Error(err))
	return nil
}

func (m *Mirror) sleep(ctx context.Context, d time.Duration) bool {
	timer := m.config.Clock.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C():
		return true
	case <-ctx.Done():
		return false
	}
}

// viewFor returns the listed model that holds a model's records, or nil.
func (m *Mirror) viewFor(model *models.Model) *models.Model {
	for _, view := range m.views {
		if model.Is(view) {
			return view
		}
	}
	return nil
}
