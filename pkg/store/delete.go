package store

import (
	"slices"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/xosync/xosync/models"
)

// creatorField is the one link that a deletion does not follow: removing a user must not remove their workloads.
const creatorField = "creator_id"

// deletion is what goes with a record.
type deletion struct {
	// records start with the one that was named.
	records []key
	// orphans are the slices that lose their creator.
	orphans []key
}

// planDeletion finds the live records that depend on root, and refuses if one of them has to stay.
func (w *writing) planDeletion(root *row, ifUnreferenced bool) (deletion, error) {
	plan, seen := deletion{records: []key{root.key}}, map[key]bool{root.key: true}
	losesAdmin := false
	for i := 0; i < len(plan.records); i++ {
		r, err := w.load(plan.records[i], false)
		switch {
		case err != nil:
			return plan, err
		case i > 0 && ifUnreferenced:
			return plan, status.Errorf(codes.FailedPrecondition, "%s is in use by %s", models.Describe(root.record), models.Describe(r.record))
		case i == 0 && r.record.GetWriteProtect():
			return plan, status.Errorf(codes.FailedPrecondition, "%s has write_protect set", models.Describe(r.record))
		case r.record.GetWriteProtect():
			return plan, status.Errorf(codes.FailedPrecondition, "deleting %s would delete %s, which has write_protect set", models.Describe(root.record), models.Describe(r.record))
		case r.model == models.User && !w.Author.Admin:
			return plan, errNotAdmin
		case len(r.model.Backlinks) == 0:
			continue
		}
		losesAdmin = losesAdmin || r.model == models.User && isAdmin(r)
		var (
			field        string
			child, state int64
		)
		if err := w.db.each(w.ctx, selectChildren+`WHERE parent = $1`, args{int64(r.key)}, columns{new(int64), &field, &child, &state}, func() error {
			if field == creatorField && !ifUnreferenced {
				plan.orphans = append(plan.orphans, key(child))
			} else if state != stateDeleted && !seen[key(child)] {
				plan.records, seen[key(child)] = append(plan.records, key(child)), true
			}
			return nil
		}); err != nil {
			return plan, err
		}
	}
	if losesAdmin {
		return plan, w.keepAnAdmin(seen)
	}
	return plan, nil
}

const selectChildren = `SELECT parent, field, child, (SELECT state FROM records WHERE key = child) FROM links `

func (w *writing) delete(plan deletion) error {
	var cleared []clearedLink
	for _, k := range plan.orphans {
		cleared = append(cleared, clearedLink{k, models.Slice.Field(creatorField)})
	}
	if err := w.noteDeletion(plan.records, cleared); err != nil {
		return err
	}
	if err := w.setOnAll(plan.records[:1], w.origin, deletedValues); err != nil {
		return err
	}
	if err := w.setOnAll(plan.records[1:], 0, deletedValues); err != nil {
		return err
	}
	w.reapable = append(w.reapable, plan.records...)
	return w.setOnAll(plan.orphans, 0, models.Values{creatorField: {}})
}

var deletedValues = models.Values{"deleted": models.Flag(true), "enacted": {}, "policed": {}}

func (t *tx) setOnAll(keys []key, origin uint64, values models.Values) error {
	for _, k := range keys {
		old, err := t.load(k, false)
		if err != nil {
			return err
		}
		t.report(old, origin)
		if err := t.save(old, old.with(values)); err != nil {
			return err
		}
	}
	return nil
}

// reap purges the deleted records that nothing holds any longer, and then the parents that this frees.
// It goes in rounds, so that a parent is looked at once for each level below it, not once for each child.
func (t *tx) reap() error {
	for len(t.reapable) > 0 {
		round := t.reapable
		t.reapable = nil
		slices.Sort(round)
		for _, k := range slices.Compact(round) {
			if err := t.purgeIfFree(k); err != nil {
				return err
			}
		}
	}
	return nil
}

// awaitsCleanup reports whether a synchronizer or a model policy has asked to see the deletion, and has not yet let go.
func awaitsCleanup(r *row) bool {
	return (r.record.GetBackendNeedDelete() || r.get("backend_need_delete_policy").Flag()) && !r.record.GetBackendNeedReap()
}

func (t *tx) purgeIfFree(k key) error {
	r, err := t.load(k, false)
	if err != nil || r == nil || !r.record.GetDeleted() || awaitsCleanup(r) {
		return err
	}
	if len(r.model.Backlinks) > 0 {
		if children, err := t.db.keys(t.ctx, `SELECT child FROM links WHERE parent = $1 LIMIT 1`, int64(k)); err != nil || len(children) > 0 {
			return err
		}
	}
	if err := t.purge(k); err != nil {
		return err
	}
	t.rows[k] = nil
	t.report(r, 0)
	return t.saveLinks(r, r, nil)
}
