package mirror

import (
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/xosync/xosync/models"
	"github.com/xosync/xosync/pkg/internal/shallow"
)

// tick orders the reads and writes of one mirror. A read that began before a row last changed may hold older news than the row.
type tick uint64

type row struct {
	// record is nil once the record is gone, for as long as a read that saw it may still come back.
	record models.Record
	// model is the record's, kept here so that a search reads no record.
	model  *models.Model
	readAt tick
	// written says when fields were set through the mirror, for as long as a read that lacks them may still come back.
	written map[string]tick
}

// overlaps tracks the reads under way.
type overlaps struct {
	now   tick
	reads int
	// guarded are the rows that are gone or have written fields.
	guarded map[models.Key]struct{}
}

// reading is the result of one or more calls, to be taken in at once.
type reading struct {
	began   tick
	found   []models.Record
	checked []models.Key
	// listed and listedDeleted are the views of which all records, or all deleted ones, were listed.
	listed, listedDeleted []*models.Model
	// listedDirty says that every dirty record was listed.
	listedDirty bool
	// complete says that the mirror lacks nothing once it has taken this in.
	complete   bool
	period     time.Duration
	unreadable map[*models.Model][]int32
}

// begin starts a reading, which must be ended.
func (m *Mirror) begin() *reading {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.now++
	m.reads++
	return &reading{began: m.now, unreadable: map[*models.Model][]int32{}}
}

func (m *Mirror) end() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.reads--; m.reads > 0 {
		return
	}
	for key := range m.guarded {
		if r := m.rows[key]; r.record == nil {
			delete(m.rows, key)
		} else {
			r.written = nil
		}
	}
	m.guarded = map[models.Key]struct{}{}
}

// absorb takes in a reading, and reports whether it held a new edit or deletion.
func (m *Mirror) absorb(read *reading) (news bool) {
	for i, record := range read.found {
		read.found[i] = asLeaf(record)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.now++
	batch := Batch{Complete: read.complete, Period: read.period}
	seen := make(map[models.Key]bool, len(read.found))
	for _, record := range read.found {
		key := models.KeyOf(record)
		seen[key] = true
		if change, changed := m.take(key, record, read.began); changed {
			batch.Changes = append(batch.Changes, change)
			news = news || change.Old == nil || later(change.New, change.Old)
		}
	}
	m.noteUnreadable(read, seen)
	for _, key := range m.missing(read, seen) {
		batch.Changes = append(batch.Changes, m.replace(key, nil))
	}
	for _, change := range batch.Changes {
		if change.Old != nil && !change.Old.GetDeleted() && (change.New == nil || change.New.GetDeleted()) {
			m.doubtChildren(change.Old)
		}
	}
	m.notify(batch)
	return news
}

// doubtChildren has the records that a deletion should have taken with it read again. One that nothing holds may be
// reaped before any poll has listed it as deleted.
func (m *Mirror) doubtChildren(parent models.Record) {
	for _, link := range models.Of(parent).Backlinks {
		children := Linked(link.Field, parent.GetId())
		for id := range m.index.Values(children) {
			if child := m.rows[children.key(id)].record; !child.GetDeleted() {
				m.Want(models.Of(child), id)
			}
		}
	}
}

// share returns the mirror's own copy of a record that has not changed, so that a resync does not double the memory.
func (m *Mirror) share(record models.Record) models.Record {
	record = asLeaf(record)
	if held := m.Get(models.KeyOf(record)); held != nil && proto.Equal(held, record) {
		return held
	}
	return record
}

func asLeaf(record models.Record) models.Record {
	leaf := models.Leaf(record)
	if leaf == models.Of(record) || viewOf(leaf) != viewOf(models.Of(record)) {
		return record
	}
	return shallow.As(record, leaf)
}

func (m *Mirror) take(key models.Key, record models.Record, began tick) (Change, bool) {
	r := m.rows[key]
	if r == nil {
		return m.replace(key, record), true
	}
	if r.record != nil {
		record = r.withWritesSince(began, record)
		if proto.Equal(record, r.record) {
			return Change{}, false
		}
	}
	if r.readAt < began || r.record != nil && later(record, r.record) {
		return m.replace(key, record), true
	}
	// Two reads overlapped and disagree. Unless the revisions tell which is newer, only a third can.
	if r.record == nil || !later(r.record, record) {
		m.Want(models.Of(record), key.ID)
	}
	return Change{}, false
}

// withWritesSince returns a record that was read, with the fields that have been written since. It changes only a copy,
// since the record may be shared.
func (r *row) withWritesSince(began tick, read models.Record) models.Record {
	record := read
	for field, at := range r.written {
		if at <= began {
			continue
		}
		if record == read {
			record = shallow.With(read, nil)
		}
		models.Set(record, field, models.Get(r.record, field))
	}
	return record
}

// later reports whether a is known to come after b. A deletion does not move the revision.
func later(a, b models.Record) bool {
	return models.Revision(a) > models.Revision(b) || models.Revision(a) == models.Revision(b) && a.GetDeleted() && !b.GetDeleted()
}

// missing returns the records that the reading would have found if they still existed. Those that it only casts doubt
// on are read again.
func (m *Mirror) missing(read *reading, seen map[models.Key]bool) (keys []models.Key) {
	gone := func(key models.Key, r *row) bool {
		return r != nil && r.record != nil && !seen[key] && r.readAt < read.began
	}
	for _, key := range read.checked {
		switch r := m.rows[key]; {
		case gone(key, r):
			keys, seen[key] = append(keys, key), true
		case r == nil:
			m.replace(key, nil)
		case r.record != nil && !seen[key]:
			m.Want(models.Of(r.record), key.ID)
		}
	}
	if len(read.listed) > 0 {
		for key, r := range m.rows {
			if gone(key, r) {
				keys = append(keys, key)
			}
		}
		return keys
	}
	for _, view := range read.listedDeleted {
		for key := range m.deleted.Values(view) {
			if gone(key, m.rows[key]) {
				keys = append(keys, key)
			}
		}
	}
	if read.listedDirty {
		for key := range m.dirty {
			// It has been suspended, enacted by someone else, or deleted.
			if r := m.rows[key]; gone(key, r) {
				m.Want(models.Of(r.record), key.ID)
			}
		}
	}
	return keys
}

// noteUnreadable updates the list of rows that the core cannot send, and counts them as seen so that they stay.
func (m *Mirror) noteUnreadable(read *reading, seen map[models.Key]bool) {
	for _, view := range m.views {
		ids := slices.Clone(read.unreadable[view])
		for _, id := range ids {
			if !slices.Contains(m.unreadable[view], id) {
				m.config.Log.Sugar().Errorf("the core cannot send %s: it holds non-ASCII text; overwrite that text", models.KeyFor(view, id))
			}
		}
		for _, id := range m.unreadable[view] {
			if !slices.Contains(read.listed, view) && !seen[models.KeyFor(view, id)] {
				ids = append(ids, id)
			}
		}
		slices.Sort(ids)
		m.unreadable[view] = slices.Compact(ids)
		for _, id := range m.unreadable[view] {
			seen[models.KeyFor(view, id)] = true
		}
	}
}

// replace stores what was read of a record, nil if it is gone.
func (m *Mirror) replace(key models.Key, record models.Record) Change {
	if record != nil {
		model := models.Of(record)
		record = shallow.Sharing(record, m.latest[model])
		m.latest[model] = record
	}
	change := m.store(key, record)
	m.rows[key].readAt = m.now
	if record == nil {
		m.guarded[key] = struct{}{}
	}
	return change
}

func (m *Mirror) store(key models.Key, record models.Record) Change {
	r := m.rows[key]
	if r == nil {
		r = &row{}
		m.rows[key] = r
	}
	change := Change{Key: key, Old: r.record, New: record}
	if r.record = record; record != nil {
		r.model = models.Of(record)
	}
	if m.dirty.Delete(key); change.Old != nil {
		m.deleted.Remove(viewOf(models.Of(change.Old)), key)
	}
	if record != nil && record.GetDeleted() {
		m.deleted.Add(viewOf(models.Of(record)), key)
	} else if record != nil && models.Dirty(record) {
		m.dirty.Put(key, struct{}{})
	}
	before, after := Topics(change.Old), Topics(change.New)
	if slices.Equal(before, after) {
		return change
	}
	for _, topic := range before {
		m.index.Remove(topic, key.ID)
	}
	for _, topic := range after {
		if topic != Itself(key) {
			m.index.Add(topic, key.ID)
		}
	}
	return change
}

func (m *Mirror) notify(batch Batch) {
	if len(batch.Changes) == 0 && !batch.Complete {
		return
	}
	for _, observe := range m.observers {
		observe(batch)
	}
}
