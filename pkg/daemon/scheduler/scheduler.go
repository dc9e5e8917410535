package scheduler

import (
	"context"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap"
	"k8s.io/utils/clock"

	"github.com/xosync/xosync/models"
	"github.com/xosync/xosync/pkg/daemon/internal/backlog"
	"github.com/xosync/xosync/pkg/daemon/internal/multimap"
	"github.com/xosync/xosync/pkg/daemon/mirror"
)

// Config configures a Scheduler.
type Config struct {
	// Mirror must keep the model of every step, and must not be running yet.
	Mirror *mirror.Mirror
	Steps  []Step
	// Service names the KubernetesService to serve. If it is empty, there must be only one.
	Service string
	Workers int
	// Admit, if set, is asked before each pass. Its error, which may be Barred, keeps the pass from doing any work.
	Admit func(context.Context) error
	// OnHold, if set, has mass deletes held, and is told of each. It must not block or call the scheduler.
	OnHold func(message string)
	// History, if set, returns the earlier versions of a record on xoscore, newest first.
	History func(context.Context, models.Record) ([]models.Record, error)
	// Patience, if not 0, is how long all workers may be stuck before others take their places.
	Patience time.Duration
	// Crowded, if set along with Patience, reports whether calls that hang leave the cluster no room for others.
	Crowded func(context.Context) bool
	Log     *zap.Logger
	// Metrics may be nil.
	Metrics prometheus.Registerer
	// Clock is the real one if nil.
	Clock clock.WithTicker
}

// Scheduler runs steps over the records of a mirror.
type Scheduler struct {
	config     Config
	mirror     *mirror.Mirror
	steps      map[*models.Model]Step
	queue      queue
	metrics    metrics
	fatal      chan error
	roundBegun chan struct{}
	// records is the mirror, except in the copy that a rehearsal runs in. There it is rehearsing, which is otherwise nil.
	records    source
	rehearsing *overlay

	// mu is taken inside the mirror's lock, so the mirror is never called with it held.
	mu       sync.Mutex
	services services
	nodes    map[models.Key]*node
	// unplanned are the nodes whose plan is missing or outdated.
	unplanned backlog.Map[models.Key, *node]
	// readers are the records whose plan read a topic.
	readers multimap.Map[mirror.Topic, models.Key]
	// claimants and dependants are derived from the plans.
	claimants  multimap.Map[string, models.Key]
	dependants multimap.Map[models.Key, models.Key]
	// waiters are woken once, when the record that they wait for changes or settles.
	waiters multimap.Map[models.Key, models.Key]
	cycles  cycles
	// deletedParts are, for each record, the deleted ones that it was built from.
	deletedParts multimap.Map[models.Key, models.Key]
	deletions    deletions
	crew         crew
	round        round
}

// node is the scheduler's state for one record. Its fields are guarded by Scheduler.mu, except where noted.
type node struct {
	key    models.Key
	record models.Record
	// firstBatch is the batch of the mirror that brought the record.
	firstBatch uint64
	// version counts the changes to anything that the plan reads. planned and settled are the versions that the plan,
	// and the last stored verdict, were made from.
	version, planned, settled uint64
	plan                      *Plan
	topics                    []mirror.Topic
	failures                  int
	// suspectedAt is in seconds, as a revision is.
	suspectedAt float64
	// applied is the last version that was applied in full.
	applied version
	// planning is held while the plan is made.
	planning sync.Mutex
	tier     tier
	// spared says that the record was undeleted before its deletion had begun.
	spared bool

	// The rest belongs to the worker that has the record.

	// unsure says that a write may or may not have been stored, so the next must not be skipped as unchanged.
	unsure bool
	// waitingSince, unless nil, is when a wait that is not stored yet was first seen.
	waitingSince *time.Time
	told         *notice
}

// New returns a scheduler that does nothing until it is run.
func New(config Config) *Scheduler {
	s := newScheduler(config)
	s.metrics = newMetrics(s, config.Metrics)
	s.mirror.Observe(s.observe)
	return s
}

func newScheduler(config Config) *Scheduler {
	if config.Clock == nil {
		config.Clock = clock.RealClock{}
	}
	config.Workers = max(config.Workers, 1)
	s := &Scheduler{
		config: config, mirror: config.Mirror, records: config.Mirror, steps: map[*models.Model]Step{}, queue: newQueue(config.Clock), fatal: make(chan error, 1),
		roundBegun: make(chan struct{}, 1),
		services:   services{name: config.Service, all: map[models.Key]models.Record{}},
		nodes:      map[models.Key]*node{},
		readers:    multimap.Map[mirror.Topic, models.Key]{},
		claimants:  multimap.Map[string, models.Key]{}, dependants: multimap.Map[models.Key, models.Key]{},
		waiters:      multimap.Map[models.Key, models.Key]{},
		deletedParts: multimap.Map[models.Key, models.Key]{},
		deletions:    deletions{open: map[models.Key]*deletion{}}, crew: crew{jobs: map[*job]struct{}{}},
	}
	s.cycles = newCycles(func(key models.Key) *Plan {
		if n := s.nodes[key]; n != nil {
			return n.plan
		}
		return nil
	})
	for _, step := range config.Steps {
		s.steps[step.Model()] = step
	}
	return s
}

// Models returns the models of the steps, for the mirror.
func Models(steps []Step) []*models.Model {
	list := make([]*models.Model, len(steps))
	for i, step := range steps {
		list[i] = step.Model()
	}
	return list
}

// Run works until ctx ends, and returns once no pass is running. It fails only if it cannot tell which service is its own.
func (s *Scheduler) Run(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer s.crew.group.Wait()
	defer s.queue.ShutDown()
	defer cancel()
	s.mu.Lock()
	s.hire(ctx)
	s.mu.Unlock()
	s.crew.group.Go(func() { s.serveRounds(ctx) })
	if s.config.Patience > 0 {
		s.crew.group.Go(func() { s.supervise(ctx) })
	}
	if s.config.Patience > 0 && s.config.Crowded != nil {
		s.crew.group.Go(func() { s.makeRoom(ctx) })
	}
	select {
	case err := <-s.fatal:
		return err
	case <-ctx.Done():
		return nil
	}
}

// Service returns the KubernetesService that is served, or nil while there is none.
func (s *Scheduler) Service() models.Record {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.services.own
}

// Wake asks for a pass over a record, because something that it holds has changed.
func (s *Scheduler) Wake(key models.Key) { s.queue.addTo(prompt, key) }

// WakeAll asks for a pass over every record, behind any edits.
func (s *Scheduler) WakeAll() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for key := range s.nodes {
		s.queue.addTo(background, key)
	}
}
