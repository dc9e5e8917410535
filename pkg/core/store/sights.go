package store

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	"github.com/xosync/xosync/models"
	"github.com/xosync/xosync/pkg/core/store/internal/sight"
)

// The values of the column level.
const (
	levelEnded = iota
	levelOutline
	levelWhole
)

const (
	// topicCluster is the cluster of the rows that hold topics.
	topicCluster = -1
	// sightsSetting holds sightsVersion once the table sights is complete. Raise that when the rules of sight change.
	sightsSetting, sightsVersion = "sights", "1"
	// sightsChunk is how many records' rows are worked out at once.
	sightsChunk = 1000
)

// sightKey is the primary key of the table sights.
type sightKey struct {
	cluster  int32
	key, via key
}

type sightRow struct {
	model string
	level int
}

// outlook is what a transaction has yet to bring into the table sights.
type outlook struct {
	// moved are the records whose own rows may be out of date, with true for those that the transaction made.
	moved  map[key]bool
	topics map[sight.Topic]struct{}
}

// noteMove takes in a change from one row to another, either of which may be nil. An attempt that is undone need not
// take this back, since the rows are worked out from what is stored at the end.
func (t *tx) noteMove(from, to *row) {
	var before, after models.Record
	if from != nil {
		before = from.record
	}
	if to != nil {
		after = to.record
	}
	topics := sight.Touched(before, after, func(m *models.Model, id int32) models.Record {
		// An error only costs an answer that is worked out in vain.
		if r, _ := t.load(keyOf(m, id), false); r != nil {
			return r.record
		}
		return nil
	})
	if len(topics) == 0 {
		return
	}
	if t.outlook.moved == nil {
		t.outlook = outlook{map[key]bool{}, map[sight.Topic]struct{}{}}
	}
	k := cmp.Or(to, from).key
	t.outlook.moved[k] = t.outlook.moved[k] || from == nil
	for _, topic := range topics {
		t.outlook.topics[topic] = struct{}{}
	}
}

// indexer brings the table sights up to date, in the commit that outdates it.
type indexer struct {
	*tx
	stamp  int64
	source *sightSource
	made   map[key]bool
	// dependants are the negated keys of the records whose depends_on has to be followed again.
	dependants map[key]bool
	// shown are the changes of what a cluster sees, other than the making of a record.
	shown []Change
}

func (t *tx) newIndexer(stamp int64) *indexer {
	return &indexer{tx: t, stamp: stamp, source: newSightSource(t), made: t.outlook.moved, dependants: map[key]bool{}}
}

// update works out the rows of the records that have moved, and of those that rest on them.
func (x *indexer) update() error {
	if len(x.outlook.moved) == 0 {
		return nil
	}
	subjects, err := x.restingOn(slices.Collect(maps.Keys(x.outlook.topics)))
	if err != nil {
		return err
	}
	subjects = slices.AppendSeq(subjects, maps.Keys(x.outlook.moved))
	return x.index(subjects, false)
}

// restingOn returns the records whose own rows rest on the topics, and notes the dependants that do.
func (x *indexer) restingOn(topics []sight.Topic) (subjects []key, err error) {
	keys, d := make([]key, len(topics)), x.store.engine.dialect()
	for i, topic := range topics {
		keys[i] = key(topic)
	}
	found, err := x.db.keys(x.ctx, `SELECT via FROM sights WHERE cluster = -1 AND key `+d.among+` AND level > 0`, d.list(keys))
	for _, via := range found {
		if via < 0 {
			x.dependants[via] = true
		} else {
			subjects = append(subjects, via)
		}
	}
	return subjects, err
}

// index works out the rows of the subjects, and then those of the dependants, which read the former.
// With forget it keeps few records in memory.
func (x *indexer) index(subjects []key, forget bool) error {
	slices.Sort(subjects)
	for chunk := range slices.Chunk(slices.Compact(subjects), sightsChunk) {
		var names []sight.Topic
		err := x.replace(chunk, func(r *row) sight.Answer {
			answer, name := sight.Of(x.source, r.record), models.Name(r.record)
			names = append(names, sight.Named(r.model, name, sight.Everyone))
			for _, s := range answer.Sights {
				if s.Whole {
					names = append(names, sight.Named(r.model, name, s.Cluster))
				}
			}
			if sight.Depends(r.record) {
				x.dependants[-r.key] = true
			}
			return answer
		})
		if err == nil && len(names) > 0 {
			_, err = x.restingOn(names)
		}
		if err != nil {
			return err
		}
		if forget {
			clear(x.rows)
		}
	}
	for chunk := range slices.Chunk(slices.Sorted(maps.Keys(x.dependants)), sightsChunk) {
		if err := x.replace(chunk, func(r *row) sight.Answer { return sight.OfDependencies(x.source, r.record) }); err != nil {
			return err
		}
	}
	return nil
}

// replace stores new answers for some values of via, and writes only the rows that differ.
func (x *indexer) replace(vias []key, ask func(*row) sight.Answer) error {
	stored, err := x.storedRows(vias)
	if err != nil {
		return err
	}
	wanted := map[sightKey]sightRow{}
	for _, r := range x.source.loadAll(vias) {
		via, answer := r.key, ask(r)
		if vias[0] < 0 {
			via = -via
		}
		for _, topic := range answer.Topics {
			wanted[sightKey{topicCluster, key(topic), via}] = sightRow{level: levelOutline}
		}
		for _, s := range answer.Sights {
			m := models.Of(s.Record)
			at, level := sightKey{s.Cluster, keyOf(m, s.Record.GetId()), via}, levelOutline
			if s.Whole {
				level = levelWhole
			}
			wanted[at] = sightRow{m.Name, max(level, wanted[at].level)}
		}
	}
	if x.source.err != nil {
		return x.source.err
	}
	for at, old := range stored {
		if now, kept := wanted[at]; !kept {
			wanted[at] = sightRow{old.model, levelEnded}
		} else if now == old {
			delete(wanted, at)
		}
	}
	return x.storeRows(wanted)
}

func (x *indexer) storedRows(vias []key) (map[sightKey]sightRow, error) {
	var (
		at     sightKey
		value  sightRow
		stored = map[sightKey]sightRow{}
		d      = x.store.engine.dialect()
	)
	err := x.db.each(x.ctx, `SELECT cluster, key, via, model, level FROM sights WHERE via `+d.among+` AND level > 0`, args{d.list(vias)},
		columns{&at.cluster, &at.key, &at.via, &value.model, &value.level}, func() error {
			stored[at] = value
			return nil
		})
	return stored, err
}

func (x *indexer) storeRows(rows map[sightKey]sightRow) error {
	if len(rows) == 0 {
		return nil
	}
	list := make([]args, 0, len(rows))
	for at, value := range rows {
		list = append(list, args{at.cluster, at.key, at.via, value.model, value.level})
		if at.cluster != topicCluster && (at.key != at.via || !x.made[at.key]) {
			x.shown = append(x.shown, Change{Model: value.model, ID: at.key.id(), Cluster: audience(at.cluster)})
		}
	}
	text, err := json.Marshal(list)
	if err != nil {
		return err
	}
	// Without a WHERE, SQLite would take ON CONFLICT for a join's condition.
	return x.exec(`INSERT INTO sights (cluster, key, via, model, level, stamp)
		SELECT CAST(value->>0 AS INTEGER), CAST(value->>1 AS BIGINT), CAST(value->>2 AS BIGINT), value->>3, CAST(value->>4 AS INTEGER), CAST($2 AS BIGINT)
		FROM `+x.store.engine.dialect().elements+` WHERE true
		ON CONFLICT (cluster, key, via) DO UPDATE SET model = excluded.model, level = excluded.level, stamp = excluded.stamp`, string(text), x.stamp)
}

// rebuildSights fills the table afresh. No cursor from before is valid afterwards.
func (t *tx) rebuildSights() error {
	t.outlook = outlook{}
	for _, table := range []string{"sights", "commits"} {
		if err := t.exec(`DELETE FROM ` + table); err != nil {
			return err
		}
	}
	stamp, err := t.newStamp()
	if err != nil {
		return err
	}
	all, err := t.db.keys(t.ctx, `SELECT key FROM records`)
	if err != nil {
		return err
	}
	if err := t.newIndexer(stamp).index(all, true); err != nil {
		return err
	}
	return t.set(sightsSetting, sightsVersion)
}

// ensureSights builds the table, and the column calm, for a database that an earlier release has left.
func (t *tx) ensureSights() error {
	if version, err := setting(t.ctx, t.db, sightsSetting); err != nil || version == sightsVersion {
		return err
	}
	clean, err := t.db.keys(t.ctx, `SELECT key FROM records WHERE state = 0`)
	if err != nil {
		return err
	}
	for chunk := range slices.Chunk(clean, sightsChunk) {
		source := newSightSource(t)
		for _, r := range source.loadAll(chunk) {
			if source.err == nil && r.calm() != 0 {
				source.err = t.markCalm(r)
			}
		}
		if clear(t.rows); source.err != nil {
			return source.err
		}
	}
	return t.rebuildSights()
}

// adoptChanges indexes what a replica of an earlier release has written, during an upgrade.
func (t *tx) adoptChanges(changes []Change) error {
	for _, c := range changes {
		m := models.Named(c.Model)
		if m == nil {
			continue
		}
		r, err := t.load(keyOf(m, c.ID), false)
		if err != nil {
			return err
		}
		if r == nil {
			r = &row{key: keyOf(m, c.ID), model: m, record: models.New(m, models.Values{"id": models.Number(c.ID), "leaf_model_name": models.Text(m.Name)})}
		}
		if err := t.markCalm(r); err != nil {
			return err
		}
		t.noteMove(r, nil)
		t.report(r, c.Origin)
	}
	return nil
}
