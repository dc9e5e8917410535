package store

import (
	"context"
	"database/sql"
	"hash/crc32"
	"math"
	"strconv"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/xosync/xosync/models"
	"github.com/xosync/xosync/pkg/internal/shallow"
)

// key identifies a record in the database: its family in the upper half, and its id in the lower.
type key int64

var familyKeys = func() map[*models.Model]key {
	keys := map[*models.Model]key{}
	for _, m := range models.All() {
		keys[m] = key(crc32.ChecksumIEEE([]byte(m.Root().Name))&math.MaxInt32) << 32
	}
	return keys
}()

func keyOf(m *models.Model, id int32) key { return familyKeys[m] | key(uint32(id)) }

func lastKey(m *models.Model) key { return keyOf(m, math.MaxInt32) }

func (k key) id() int32 { return int32(k) }

// The values of the column state.
const (
	stateClean = iota
	stateDirty
	stateDeleted
)

// inlineBytes is the most of a bulk field that is stored in the record's head.
const inlineBytes = 2048

// bulkField returns the model's field that holds its payload, or nil.
func bulkField(m *models.Model) *models.Field {
	if f := m.Field("resource_definition"); f != nil {
		return f
	}
	return m.Field("data")
}

// encrypted reports whether records of a leaf model are stored encrypted, where there is a key.
func encrypted(m *models.Model) bool {
	return m == models.KubernetesSecret || m == models.KubernetesResourceInstance
}

// row is a stored record. Once made it is never changed, so it can be shared.
type row struct {
	key    key
	model  *models.Model
	record models.Record
	// edits is the number of the latest revision.
	edits int32
	// bulky says that the bulk field is stored apart, and partial that it has not been read into record.
	bulky, partial bool
	// share, unless nil, is stored in place of the definition.
	share *Share
	// size is about that of the record on the wire.
	size int
}

func (r *row) get(field string) models.Value { return models.Get(r.record, field) }

// with returns a copy of the row with some fields changed.
func (r *row) with(values models.Values) *row {
	next := *r
	next.record = shallow.With(r.record, values)
	return &next
}

// view returns the record as a caller sees it: as its model or a base of that, and without a password.
func (r *row) view(m *models.Model) models.Record {
	if m != r.model {
		return shallow.As(r.record, m)
	}
	record := shallow.With(r.record, nil)
	if m == models.User {
		models.Set(record, "password", models.Value{})
	}
	return record
}

// parent returns the key that a link field points to, or 0.
func (r *row) parent(f *models.Field) key {
	if r == nil || !r.get(f.Name).IsSet() {
		return 0
	}
	return keyOf(f.Target, r.get(f.Name).Int())
}

func (r *row) parents() (keys []key) {
	for _, f := range r.model.Fields {
		if f.Kind == models.KindLink && r.parent(f) != 0 {
			keys = append(keys, r.parent(f))
		}
	}
	return keys
}

func (r *row) state() int {
	switch {
	case r.record.GetDeleted():
		return stateDeleted
	case models.Dirty(r.record):
		return stateDirty
	default:
		return stateClean
	}
}

// uniqueField returns the field that no two records of the family may share, or nil. A model has at most one.
func uniqueField(m *models.Model) *models.Field {
	for _, f := range m.Fields {
		if f.Name != "id" && (f.Unique || f.UniqueWith != "") {
			return f
		}
	}
	return nil
}

// claim returns the text that must be unique among all records. As in SQL, a pair with an unset half claims nothing.
func (r *row) claim() sql.NullString {
	f := uniqueField(r.model)
	if f == nil || f.UniqueWith != "" && !r.get(f.UniqueWith).IsSet() {
		return sql.NullString{}
	}
	name := r.get(f.Name).String()
	return sql.NullString{Valid: true, String: r.model.Root().Name + " " + strconv.Itoa(len(name)) + " " + name + r.get(f.UniqueWith).String()}
}

// stored is a row as the tables hold it.
type stored struct {
	Key   int64  `json:"key"`
	Model string `json:"model"`
	Edits int32  `json:"edits"`
	Bulky bool   `json:"bulky,omitempty"`
	Head  []byte `json:"head"`
	Bulk  []byte `json:"bulk,omitempty"`
}

func (s *stored) columns() columns {
	return columns{&s.Key, &s.Model, &s.Edits, &s.Bulky, &s.Head, &s.Bulk}
}

const (
	selectHeads = `SELECT key, model, edits, bulky, head, NULL FROM records `
	selectWhole = `SELECT r.key, model, edits, bulky, head, (SELECT body FROM bulks b WHERE bulky AND b.key = r.key) FROM records r `
)

func (s *Store) decode(from *stored) (*row, error) {
	r := &row{
		key: key(from.Key), model: models.Named(from.Model), edits: from.Edits,
		bulky: from.Bulky, partial: from.Bulky && from.Bulk == nil, size: len(from.Head) + len(from.Bulk),
	}
	if r.model == nil {
		return nil, status.Errorf(codes.FailedPrecondition, "%s is a model of a newer xoscore", from.Model)
	}
	r.record = models.New(r.model, nil)
	head, err := s.keys.Unwrap(from.Key, from.Head)
	if err == nil {
		err = proto.Unmarshal(head, r.record)
	}
	if err == nil {
		err = r.takeShare()
	}
	if f := bulkField(r.model); err == nil && f != nil && from.Bulk != nil {
		var bulk []byte
		bulk, err = s.keys.Unwrap(from.Key, from.Bulk)
		models.Set(r.record, f.Name, models.Text(string(bulk)))
	}
	if err != nil {
		return nil, status.Errorf(codes.DataLoss, "cannot read %s (id %d): %v", r.model, r.key.id(), err)
	}
	return r, nil
}

func (t *tx) encode(r *row, record models.Record) ([]byte, error) {
	data, err := proto.Marshal(r.withShare(record))
	if err != nil {
		return nil, err
	}
	return t.wrap(r.key, data, encrypted(r.model))
}

// load returns one row, or nil. Unless whole is set, it may be partial.
func (s *Store) load(ctx context.Context, db *statements, k key, whole bool) (*row, error) {
	query := selectHeads + `WHERE key = $1`
	if whole {
		query = selectWhole + `WHERE r.key = $1`
	}
	var from stored
	if found, err := db.one(ctx, query, args{int64(k)}, from.columns()...); !found || err != nil {
		return nil, err
	}
	r, err := s.decode(&from)
	if err == nil && whole {
		err = s.expand(ctx, db, r)
	}
	if err != nil {
		return nil, err
	}
	return r, nil
}

// loadHeads returns those of the rows that exist, in order. They may be partial.
func (s *Store) loadHeads(ctx context.Context, db *statements, keys []key) (rows []*row, err error) {
	if len(keys) == 0 {
		return nil, nil
	}
	var from stored
	d := s.engine.dialect()
	err = db.each(ctx, selectHeads+`WHERE key `+d.among+` ORDER BY key`, args{d.list(keys)}, from.columns(), func() error {
		r, err := s.decode(&from)
		rows = append(rows, r)
		return err
	})
	return rows, err
}

// save stores r in place of old, which is nil for a new record, and keeps the tables beside it in step.
func (t *tx) save(old, r *row) error {
	head, err := t.saveBulk(old, r)
	if err != nil {
		return err
	}
	data, err := t.encode(r, head)
	if err != nil {
		return err
	}
	k, name, claim := int64(r.key), models.Name(r.record), r.claim()
	switch {
	case old == nil:
		err = t.exec(`INSERT INTO records (key, state, edits, bulky, head, name, claim, model, calm) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)`,
			k, r.state(), r.edits, r.bulky, data, name, claim, r.model.Name, r.calm())
	case name != models.Name(old.record) || claim != old.claim():
		err = t.exec(`UPDATE records SET state = $2, edits = $3, bulky = $4, head = $5, name = $6, claim = $7, calm = $8 WHERE key = $1`,
			k, r.state(), r.edits, r.bulky, data, name, claim, r.calm())
	// SQLite rewrites the index entries of every column that is named. Only a clean record can be calm.
	case r.state() != stateClean && r.state() == old.state():
		err = t.exec(`UPDATE records SET edits = $2, bulky = $3, head = $4 WHERE key = $1`, k, r.edits, r.bulky, data)
	default:
		err = t.exec(`UPDATE records SET state = $2, edits = $3, bulky = $4, head = $5, calm = $6 WHERE key = $1`, k, r.state(), r.edits, r.bulky, data, r.calm())
	}
	if err != nil {
		return err
	}
	t.rows[r.key] = r
	return t.saveLinks(r, old, r)
}

// saveBulk stores a long bulk field apart, and returns the rest of the record.
func (t *tx) saveBulk(old, r *row) (models.Record, error) {
	f := bulkField(r.model)
	if f == nil || r.partial || r.share != nil {
		return r.record, nil
	}
	text := r.get(f.Name).Text()
	if r.bulky = len(text) > inlineBytes; !r.bulky {
		if old != nil && old.bulky {
			return r.record, t.exec(`DELETE FROM bulks WHERE key = $1`, int64(r.key))
		}
		return r.record, nil
	}
	head := r.with(models.Values{f.Name: {}}).record
	if old != nil && old.get(f.Name).Text() == text {
		return head, nil
	}
	body, err := t.wrap(r.key, []byte(text), encrypted(r.model))
	if err != nil {
		return nil, err
	}
	return head, t.exec(`INSERT INTO bulks (key, body) VALUES ($1, $2) ON CONFLICT (key) DO UPDATE SET body = excluded.body`, int64(r.key), body)
}

// saveLinks changes the child's links from those of one row to those of another. Either may be nil.
func (t *tx) saveLinks(child, from, to *row) error {
	t.noteMove(from, to)
	for _, f := range child.model.Fields {
		if f.Kind != models.KindLink {
			continue
		}
		was, now := from.parent(f), to.parent(f)
		if was != now && was != 0 {
			if err := t.exec(`DELETE FROM links WHERE parent = $1 AND field = $2 AND child = $3`, int64(was), f.Name, int64(child.key)); err != nil {
				return err
			}
			t.reapable = append(t.reapable, was)
		}
		if was != now && now != 0 {
			if err := t.exec(`INSERT INTO links (parent, field, child) VALUES ($1, $2, $3)`, int64(now), f.Name, int64(child.key)); err != nil {
				return err
			}
		}
	}
	return nil
}
