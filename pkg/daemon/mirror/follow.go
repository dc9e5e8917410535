package mirror

import (
	"context"
	"time"

	"github.com/xosync/xosync/models"
	"github.com/xosync/xosync/pkg/coreclient"
)

// firstSearch is how soon a session whose KubernetesService does not exist looks for it. The time grows from there to
// the poll interval.
const firstSearch = 200 * time.Millisecond

// follow reads what the feed names, as soon as it does. It makes no call while nothing changes.
func (s *session) follow(ctx context.Context) error {
	var refreshes <-chan refresh
	if !s.polled() {
		refreshes = s.refreshes
	}
	for search := firstSearch; ; {
		interval := s.config.PollInterval
		if s.cluster != 0 && s.Get(models.KeyFor(models.KubernetesService, s.cluster)) == nil {
			if cluster, err := s.findCluster(ctx); err == nil && cluster != s.cluster {
				return errOtherCluster
			}
			interval = min(interval, search)
			search = interval + interval/4
		}
		var err error
		retry := s.config.Clock.NewTimer(interval)
		select {
		case <-ctx.Done():
			err = ctx.Err()
		case first := <-refreshes:
			requests := drain(refreshes, first)
			if err = s.feed.Flush(ctx); err == nil {
				err = s.catchUp(ctx)
			}
			for _, request := range requests {
				request.done <- err
			}
		case <-s.feed.Ready():
			err = s.catchUp(ctx)
		case <-retry.C():
			err = s.catchUp(ctx)
		}
		retry.Stop()
		if err := s.survive(err); err != nil {
			return err
		}
	}
}

// catchUp takes the feed's news and reads what it names. The first call makes the session the current one.
func (s *session) catchUp(ctx context.Context) (err error) {
	news := s.feed.Take()
	if news.All {
		err = s.readAll(ctx, 0)
	} else {
		err = s.fetch(ctx, news.Changes)
	}
	// Polls make up for a failed read. Without them, nothing else would name these records again.
	if err != nil && !s.polled() {
		s.feed.Keep(news)
	}
	return err
}

// polled reports whether the session polls. One that is limited to a cluster relies on the stream alone, which reports
// every change or breaks.
func (s *session) polled() bool { return s.cluster == 0 }

// Want asks for a record to be read soon, and does not wait.
func (m *Mirror) Want(model *models.Model, id int32) {
	m.feed.Add(coreclient.Change{Model: model, ID: id})
}

// wantAll has every record read before long, unless polls will find what the mirror lacks.
func (m *Mirror) wantAll() { m.feed.Keep(coreclient.News{All: m.Confined()}) }
