package store

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/xosync/xosync/models"
	"github.com/xosync/xosync/proto/xospb"
)

// Sight is how much of a record a cluster sees.
type Sight int

// The sights.
const (
	// Unseen records are no concern of the cluster's.
	Unseen Sight = levelEnded
	// Outlined records bear on the cluster's own, which link to them or depend on them. It does not see their payload.
	Outlined Sight = levelOutline
	// Owned records belong to the cluster, or have objects that it still holds, or are unused images that any may tend.
	Owned Sight = levelWhole
)

// Sees says how much of a record a cluster sees.
func (s *Store) Sees(ctx context.Context, cluster int32, m *models.Model, id int32) (Sight, error) {
	sight, err := s.sees(ctx, s.reads, cluster, m, id)
	return sight, s.explain(err)
}

// sees does not show the writes of a transaction that is under way, even on its own connection.
func (s *Store) sees(ctx context.Context, db *statements, cluster int32, m *models.Model, id int32) (Sight, error) {
	if m == models.Site {
		return Outlined, nil
	}
	sights, err := s.sightsOf(ctx, db, cluster, []key{keyOf(m, id)})
	return sights[keyOf(m, id)], err
}

func (s *Store) sightsOf(ctx context.Context, db *statements, cluster int32, keys []key) (map[key]Sight, error) {
	var (
		k      key
		level  Sight
		sights = make(map[key]Sight, len(keys))
		d      = s.engine.dialect()
	)
	err := db.each(ctx, `SELECT key, level FROM sights WHERE cluster IN ($2, 0) AND key `+d.among, args{d.list(keys), max(cluster, 0)}, columns{&k, &level}, func() error {
		sights[k] = max(sights[k], level)
		return nil
	})
	return sights, err
}

// confined reports whether the search is limited to what a cluster sees. Any cluster may list the Sites, one of which
// each slice needs, and look up an Image by its name, since there is only one for all who use it.
func (q *search) confined() bool {
	return q.Cluster != 0 && q.Model != models.Site && (q.Model != models.Image || !q.Beyond && q.equality(isName) == nil)
}

func isName(f *models.Field) bool { return f.Name == "name" || f.Name == "email" }

// seenCandidates is candidates for a cluster, at a cost that depends on its records alone.
func (q *search) seenCandidates(ctx context.Context, after key) (keys []key, err error) {
	// One query covers all leaf models. One for each would go through the others' rows again for every chunk.
	var leaves []string
	values := args{nil, int64(after), int64(lastKey(q.Model))}
	for _, leaf := range models.All() {
		if leaf.Is(q.Model) {
			values = append(values, leaf.Name)
			leaves = append(leaves, fmt.Sprint("$", len(values)))
		}
	}
	query := `SELECT DISTINCT key FROM sights s WHERE cluster = $1 AND key > $2 AND key <= $3 AND model IN (` + strings.Join(leaves, ", ") + `) AND level > 0`
	switch q.Query.GetKind() {
	case xospb.Query_SYNCHRONIZER_DIRTY_OBJECTS:
		query += ` AND (SELECT state FROM records r WHERE r.key = s.key) = 1`
	case xospb.Query_SYNCHRONIZER_DELETED_OBJECTS:
		query += ` AND (SELECT state FROM records r WHERE r.key = s.key) = 2`
	}
	clusters := []int32{max(q.Cluster, 0)}
	if q.Model == models.Image {
		clusters = append(clusters, 0)
	}
	for _, cluster := range clusters {
		values[0] = cluster
		found, err := q.store.reads.keys(ctx, query+` ORDER BY key`+limit, values...)
		if err != nil {
			return nil, err
		}
		keys = append(keys, found...)
	}
	slices.Sort(keys)
	keys = slices.Compact(keys)
	return keys[:min(chunkKeys, len(keys))], nil
}

// confine returns the rows as the cluster sees them. The sights are read after the rows, so that a cluster which has
// lost a record cannot get a later version of it.
func (q *search) confine(ctx context.Context, rows []*row) ([]*row, error) {
	if !q.confined() || len(rows) == 0 {
		return rows, nil
	}
	keys := make([]key, len(rows))
	for i, r := range rows {
		keys[i] = r.key
	}
	sights, err := q.store.sightsOf(ctx, q.store.reads, q.Cluster, keys)
	seen := rows[:0]
	for _, r := range rows {
		switch sight := sights[r.key]; {
		case sight == Owned:
			seen = append(seen, r)
		case sight == Outlined:
			models.Withhold(r.record) // nothing else holds this row
			r.partial = false
			seen = append(seen, r)
		case q.Beyond && len(q.IDs) > 0:
			stub := models.New(r.model, models.Values{"id": r.get("id"), "created": r.get("created"), "leaf_model_name": r.get("leaf_model_name")})
			models.Withhold(stub)
			seen = append(seen, &row{key: r.key, model: r.model, record: stub})
		}
	}
	return seen, err
}
