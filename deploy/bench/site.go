package main

import (
	"context"
	"errors"
	"time"

	"github.com/xosync/xosync/models"
)

// A site is a core with records, and the xosync that takes them to a cluster.
type site struct {
	*bench
	cluster *cluster
	core    *core
	// xosync is nil until it is started.
	xosync *daemon
	// stored are the records that stand for the first size ConfigMaps, which are of the model.
	stored []models.Record
	model  *models.Model
	size   int
	// edits counts the changes to each ConfigMap, and turn all of them.
	edits []int
	turn  int
}

// newSite stores n ConfigMaps in a new core, where they are dirty.
func (b *bench) newSite(ctx context.Context, c *cluster, as shape, n int) (s *site, err error) {
	s = &site{bench: b, cluster: c, size: n, edits: make([]int, n)}
	if s.core, err = b.startCore(ctx); err != nil {
		return nil, err
	}
	ops := as(s.core, n)
	s.model = models.Of(ops[0].Record)
	if s.stored, err = s.core.store(ctx, ops, batchSize); err != nil {
		s.stop()
		return nil, err
	}
	return s, nil
}

func (s *site) stop() {
	if s.xosync != nil {
		s.xosync.Kill()
	}
	s.core.stop()
}

func (s *site) startXosync(args ...string) (err error) {
	if s.profiles != "" {
		args = append(args, "--pprof")
	}
	s.xosync, err = s.startDaemon("xosync", s.core.dir, append(s.core.env(synchronizer), "KUBECONFIG="+s.cluster.Kubeconfig), args...)
	return err
}

// startMeter counts the running xosync, if there is one.
func (s *site) startMeter(ctx context.Context) (*meter, error) {
	m := &meter{cluster: s.cluster, core: s.core}
	if s.xosync != nil {
		m.contender = s.xosync.cpu
	}
	return m, m.start(ctx)
}

// A firstSync is timed from the start of xosync.
type firstSync struct {
	inCluster, enacted float64
	cost               cost
}

// sync starts xosync, and leaves it running once all is enacted.
func (s *site) sync(ctx context.Context, profile string) (result firstSync, err error) {
	all := s.cluster.expectFirst(s.size)
	m, err := s.startMeter(ctx)
	if err != nil {
		return result, err
	}
	if err := s.startXosync(); err != nil {
		return result, err
	}
	m.contender = s.xosync.cpu
	err = s.profiled(ctx, s.xosync, profile, func(ctx context.Context) (err error) {
		if result.inCluster, err = all.secondsSince(ctx, s.xosync.began); err != nil {
			return err
		}
		if err := s.core.awaitEnacted(ctx, s.model); err != nil {
			return err
		}
		result.enacted = time.Since(s.xosync.began).Seconds()
		result.cost, err = m.read(ctx, s.size)
		return err
	})
	return result, err
}

func (s *site) stopXosync() error {
	xosync := s.xosync
	s.xosync = nil
	return xosync.supervise(context.Background(), func(context.Context) error { return xosync.Stop() })
}

func (s *site) passes(ctx context.Context) (float64, error) {
	return s.xosync.metric(ctx, "xosync_passes_total", nil)
}

// awaitPasses returns once a restarted xosync has made n passes.
func (s *site) awaitPasses(ctx context.Context, n int) error {
	// Each look costs xosync a little, so the pause grows with the time that has passed.
	for {
		passes, err := s.passes(ctx)
		if err == nil && int(passes) >= n {
			return nil
		}
		if cause := sleep(ctx, max(5*time.Millisecond, time.Since(s.xosync.began)/25)); cause != nil {
			return errors.Join(err, cause)
		}
	}
}
