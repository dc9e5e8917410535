// Package mirror keeps a copy of a core's records in memory, and writes through to the core.
//
// Guarantees:
//   - Nothing is reported before one complete, successful read, and a failed read removes nothing.
//   - On one connection a record never goes back to an older edit, nor loses a field written through the mirror,
//     however reads and writes overlap.
//   - After a lost connection nothing is written until the mirror has caught up. That takes a read of every record,
//     since the core may be another, unless the core proves by a cursor that it is not.
//   - Polling finds every record that turns dirty, stops being so, or is deleted and not yet reaped, and the periodic
//     resync every other change. xoscore's stream only makes that sooner.
//   - An edit of a shared model needs no resync, even if someone else has enacted it first.
//   - A deletion is not reported before those that it cascaded to.
//
// A mirror that is Confined to a cluster does not poll. A record that the cluster ceases to see is reported as gone, never
// as deleted, and that does not happen while the cluster holds its objects.
//
// Records are shared: callers must not change them.
package mirror

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
	"k8s.io/utils/clock"

	"github.com/xosync/xosync/models"
	"github.com/xosync/xosync/pkg/coreclient"
	"github.com/xosync/xosync/pkg/daemon/internal/backlog"
	"github.com/xosync/xosync/pkg/daemon/internal/multimap"
)

// Config configures a Mirror.
type Config struct {
	Client *coreclient.Client
	// Models are the models to keep. A record is held as its leaf model where that is known.
	Models []*models.Model
	// Shared are those of the models whose records others enact too, so that an edit may never show as dirty.
	Shared         []*models.Model
	PollInterval   time.Duration
	ResyncInterval time.Duration
	// ConfinedResyncInterval, unless 0, replaces ResyncInterval while the mirror is Confined. The stream then reports
	// every change, so a resync is only a check.
	ConfinedResyncInterval time.Duration
	// Cluster, if set, limits the mirror to what one cluster sees, where the core can do that. It returns the
	// KubernetesService that is served, or nil, and the name to find one by, which is empty for the only one.
	Cluster func() (own models.Record, name string)
	// Prepare, if set, runs before each complete read on a new connection, and again when the core lacks a model.
	Prepare func(context.Context) error
	Log     *zap.Logger
	// Clock is the real one if nil.
	Clock clock.Clock
}

// Change is one record's difference from what the mirror held. Old is nil for a new record, New for one that is gone.
type Change struct {
	Key      models.Key
	Old, New models.Record
	// Own says that the change is an update made through the mirror.
	Own bool
}

// Batch is what one read or write changed.
type Batch struct {
	Changes []Change
	// Complete says that every record was read, or is known not to have changed.
	Complete bool
	// Period, unless 0, says that only the clock called for this complete read, and is about the time until the next.
	Period time.Duration
}

// Mirror is safe for concurrent use.
type Mirror struct {
	config Config
	// views are the models that are listed to get Config.Models, each after those that it links to.
	views []*models.Model

	session atomic.Pointer[session]
	// switching is held while a complete read is taken in.
	switching  sync.RWMutex
	loaded     chan struct{}
	markLoaded func()
	feed       *coreclient.Feed
	writes     chan *write

	mu        sync.RWMutex
	rows      map[models.Key]*row
	index     multimap.Map[Topic, int32]
	observers []func(Batch)
	// latest is the last record that was read of each model, with which the next shares the values that they have in common.
	latest map[*models.Model]models.Record
	// dirty, and deleted by view, are what a poll can find missing, so that its cost does not grow with the rest.
	dirty   backlog.Map[models.Key, struct{}]
	deleted multimap.Map[*models.Model, models.Key]
	// unreadable are the ids, by view, of rows that the core cannot send.
	unreadable map[*models.Model][]int32
	overlaps
}

// New returns a mirror that is empty until it is run.
func New(config Config) *Mirror {
	if config.Clock == nil {
		config.Clock = clock.RealClock{}
	}
	m := &Mirror{
		config: config, loaded: make(chan struct{}), writes: make(chan *write, maxBatch),
		deleted: multimap.Map[*models.Model, models.Key]{}, latest: map[*models.Model]models.Record{},
		feed: config.Client.NewFeed(), overlaps: overlaps{guarded: map[models.Key]struct{}{}},
		rows: map[models.Key]*row{}, index: multimap.Map[Topic, int32]{}, unreadable: map[*models.Model][]int32{},
	}
	m.markLoaded = sync.OnceFunc(func() { close(m.loaded) })
	for _, view := range models.All() {
		if slices.ContainsFunc(config.Models, func(model *models.Model) bool { return viewOf(model) == view }) {
			m.views = append(m.views, view)
		}
	}
	return m
}

// viewOf returns the topmost base that has all of a model's fields. Listing that gets the model and its siblings in one call.
func viewOf(model *models.Model) *models.Model {
	for model.Base != nil && len(model.Base.Fields) == len(model.Fields) {
		model = model.Base
	}
	return model
}

// Observe has f called with every later batch, in order, before any reader can see it. f must not block or call the mirror.
func (m *Mirror) Observe(f func(Batch)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.observers = append(m.observers, f)
}

// Loaded is closed after the first complete read.
func (m *Mirror) Loaded() <-chan struct{} { return m.loaded }

// PollInterval returns the longest time between two polls.
func (m *Mirror) PollInterval() time.Duration { return m.config.PollInterval }

// Get returns a record, live or deleted, or nil.
func (m *Mirror) Get(key models.Key) models.Record {
	m.mu.RLock()
	defer m.mu.RUnlock()
	if r := m.rows[key]; r != nil {
		return r.record
	}
	return nil
}

// All returns the records of a model and of those derived from it, live or deleted, in order of id.
func (m *Mirror) All(model *models.Model) []models.Record {
	m.mu.RLock()
	defer m.mu.RUnlock()
	var found []numbered
	root := model.Root()
	for key, r := range m.rows {
		if key.Root == root && r.record != nil && r.model.Is(model) {
			found = append(found, numbered{key.ID, r.record})
		}
	}
	return byID(found)
}

// Find returns the records that are Named or Linked as the topic says, live or deleted, in order of id.
func (m *Mirror) Find(topic Topic) []models.Record {
	m.mu.RLock()
	defer m.mu.RUnlock()
	var found []numbered
	for id := range m.index.Values(topic) {
		found = append(found, numbered{id, m.rows[topic.key(id)].record})
	}
	return byID(found)
}

// AnyLive reports whether Find would return a record that is not deleted.
func (m *Mirror) AnyLive(topic Topic) bool {
	m.mu.RLock()
	defer m.mu.RUnlock()
	for id := range m.index.Values(topic) {
		if !m.rows[topic.key(id)].record.GetDeleted() {
			return true
		}
	}
	return false
}

// Unreadable returns the rows that the real core cannot send. The mirror keeps what it last read of them, if anything.
func (m *Mirror) Unreadable() (keys []models.Key) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	for _, view := range m.views {
		for _, id := range m.unreadable[view] {
			keys = append(keys, models.KeyFor(view, id))
		}
	}
	return keys
}

// numbered has the id beside the record, so that sorting reads no record.
type numbered struct {
	id     int32
	record models.Record
}

func byID(found []numbered) []models.Record {
	slices.SortFunc(found, func(a, b numbered) int { return int(a.id - b.id) })
	records := slices.Grow([]models.Record(nil), len(found))
	for _, f := range found {
		records = append(records, f.record)
	}
	return records
}
