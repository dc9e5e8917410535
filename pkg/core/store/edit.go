package store

import (
	"slices"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/xosync/xosync/models"
)

var (
	// stamped are the fields that only the store sets.
	stamped = []string{"id", "created", "updated", "leaf_model_name"}
	// progress are the fields in which synchronizers note how far they have come.
	progress = []string{
		"enacted", "policed", "changed_by_step", "changed_by_policy",
		"backend_need_delete", "backend_need_reap", "backend_need_delete_policy",
	}
)

func (w *writing) create(op Op, values models.Values) (*row, error) {
	m := models.Of(op.Record)
	now := models.Number(models.Seconds(w.store.now()))
	r := &row{model: m, edits: 1, record: models.New(m, models.Values{"created": now, "updated": now, "leaf_model_name": models.Text(m.Name)})}
	var given []*models.Field
	for _, f := range m.Fields {
		if v, ok := values[f.Name]; ok {
			models.Set(r.record, f.Name, v)
			given = append(given, f)
		} else if f.Default.IsSet() {
			models.Set(r.record, f.Name, f.Default)
		}
	}
	if err := w.fillCreator(r); err != nil {
		return nil, err
	}
	given, err := w.admit(op, nil, r, given)
	if err != nil {
		return nil, err
	}
	if given, err = w.reshare(op, nil, r, given); err != nil {
		return nil, err
	}
	if err := w.check(nil, r, m.Fields); err != nil {
		return nil, err
	}
	if err := checkOptions(op, nil, r); err != nil {
		return nil, err
	}
	id, err := w.nextID(m)
	if err != nil {
		return nil, err
	}
	r.key = keyOf(m, id)
	models.Set(r.record, "id", models.Number(id))
	return r, w.put(nil, r, given)
}

func (w *writing) fillCreator(r *row) error {
	if r.model != models.Slice || r.get("creator_id").IsSet() {
		return nil
	}
	author, err := w.load(keyOf(models.User, w.Author.ID), false)
	if author != nil && !author.record.GetDeleted() {
		models.Set(r.record, "creator_id", models.Number(w.Author.ID))
	}
	return err
}

// put stores a record that the batch named, with a revision if that has a new number.
func (w *writing) put(old, r *row, changed []*models.Field) error {
	w.report(r, w.origin)
	if r.record.GetDeleted() {
		w.reapable = append(w.reapable, r.key)
	}
	if err := w.save(old, r); err != nil || old != nil && old.edits == r.edits {
		return err
	}
	if err := w.saveRevision(r, w.Author, changed); err != nil {
		return err
	}
	return w.noteGuard(old, r)
}

func (w *writing) update(op Op, old *row, values models.Values) (*row, error) {
	changed, err := permittedChanges(op, old, values)
	if err != nil {
		return nil, err
	}
	r := old.with(nil)
	for _, f := range changed {
		models.Set(r.record, f.Name, values[f.Name])
	}
	if changed, err = w.admit(op, old, r, changed); err != nil {
		return nil, err
	}
	if changed, err = w.reshare(op, old, r, changed); err != nil {
		return nil, err
	}
	checked, deleting := changed, r.record.GetDeleted() && !old.record.GetDeleted()
	if old.record.GetDeleted() && !r.record.GetDeleted() {
		// A record that comes back needs live parents, and its objects anew.
		checked = r.model.Fields
		models.Set(r.record, "backend_need_reap", models.Flag(false))
		models.Set(r.record, "enacted", models.Value{})
	}
	if err := w.check(old, r, checked); err != nil {
		return nil, err
	}
	if err := checkOptions(op, old, r); err != nil {
		return nil, err
	}
	if r.model == models.User && isAdmin(old) && !isAdmin(r) {
		if err := w.keepAnAdmin(map[key]bool{r.key: true}); err != nil {
			return nil, err
		}
	}
	moved := w.stamp(op, old, r, changed)
	if len(changed) == 0 && !moved {
		return old, nil
	}
	if len(changed) > 0 && !op.Synchronizer {
		r.edits++
	}
	if !deleting {
		return r, w.put(old, r, changed)
	}
	// Setting `deleted` is a deletion like any other.
	doomed, err := w.planDeletion(old, op.IfUnreferenced)
	if err != nil {
		return nil, err
	}
	if err := w.put(old, r, changed); err != nil {
		return nil, err
	}
	err = w.delete(doomed)
	return w.rows[r.key], err
}

// permittedChanges returns the fields that the update is to change.
//
// Many clients save the whole record that they read earlier. Such a copy, known by its timestamps, must not undo what
// happened since, so its bookkeeping counts only where update_fields names it.
func permittedChanges(op Op, old *row, values models.Values) (changed []*models.Field, err error) {
	isCopy := op.Fields == nil && (op.Record.GetCreated() != 0 || op.Record.GetUpdated() != 0)
	for _, f := range old.model.Fields {
		v, given := values[f.Name]
		switch {
		case !given || v == old.get(f.Name):
			continue
		case f.Name == "deleted" && isCopy:
			continue
		case op.Synchronizer:
		case slices.Contains(progress, f.Name) && (isCopy || op.Fields == nil && v == models.Flag(false)):
			continue
		case f.Feedback && isCopy && outdated(op.Record, old):
			continue
		case f.Feedback:
			return nil, status.Errorf(codes.PermissionDenied, "%s: only a synchronizer may change %s; leave it out, or read the record again", models.Describe(old.record), f.Name)
		}
		changed = append(changed, f)
	}
	return changed, nil
}

// outdated reports whether a synchronizer is seen to have worked on the record since the copy was read.
func outdated(copied models.Record, current *row) bool {
	differs := func(field string) bool { return models.Get(copied, field) != current.get(field) }
	return differs("updated") || differs("deleted") || slices.ContainsFunc(progress, differs) ||
		models.RegisterOf(copied).String() != models.RegisterOf(current.record).String()
}

// stamp sets the times that the update moves, and reports whether there were any.
func (w *writing) stamp(op Op, old, r *row, changed []*models.Field) (moved bool) {
	// The new revision must lie past every earlier one and past `enacted`, whatever the clock says.
	latest := max(models.Revision(old.record), models.Revision(r.record), old.record.GetEnacted(), r.record.GetEnacted())
	next := models.Number(max(models.Seconds(w.store.now()), models.Seconds(models.Time(latest).Add(time.Microsecond))))
	substantial := slices.ContainsFunc(changed, func(f *models.Field) bool {
		return !f.Feedback && !slices.Contains(progress, f.Name)
	})
	move := func(field string, moves bool) {
		if moves {
			models.Set(r.record, field, next)
			moved = true
		}
	}
	move("updated", !op.Synchronizer || op.Touch && (op.Fields == nil || slices.Contains(op.Fields, "updated")))
	move("changed_by_step", op.StepSave && substantial)
	move("changed_by_policy", op.PolicySave && substantial)
	return moved
}
