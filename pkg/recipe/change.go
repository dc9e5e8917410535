package recipe

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"google.golang.org/grpc/codes"

	"github.com/xosync/xosync/models"
	"github.com/xosync/xosync/pkg/coreclient"
)

// Action is what a Change does to its record.
type Action string

// The actions.
const (
	Created   Action = "created"
	Changed   Action = "changed"
	Unchanged Action = "unchanged"
	Deleted   Action = "deleted"
	// Kept is for a record that a deletion spares.
	Kept Action = "kept"
	// Absent is for a record that a deletion does not find.
	Absent Action = "absent"
)

// Change is what is to happen, or has happened, to one record.
type Change struct {
	// Node is the name of the recipe's node, if the change comes from a recipe.
	Node   string
	Action Action
	// Before is the record as it was read. It is nil for one that is Created or Absent.
	Before models.Record
	// Record is the record as it should be, and after Commit as it was stored.
	Record models.Record
	// Fields are those that a Created or Changed record is sent.
	Fields []string
	// Links gives the links to records that the same Plan creates, as indexes into it.
	Links map[string]int
	// Note is a remark for the user.
	Note string
}

// Edit returns the change that turns before, which is nil for a new record, into after.
func Edit(before, after models.Record) Change {
	change := Change{Action: Created, Before: before, Record: after}
	for _, f := range models.Of(after).Fields {
		v := models.Get(after, f.Name)
		if v.IsSet() && (before == nil || !same(models.Get(before, f.Name), v, f)) {
			change.Fields = append(change.Fields, f.Name)
		}
	}
	switch {
	case before == nil:
	case len(change.Fields) == 0:
		change.Action = Unchanged
	default:
		change.Action = Changed
	}
	return change
}

// Delete returns the change that deletes a record, or that keeps one that is write-protected.
func Delete(r models.Record) Change {
	if r.GetWriteProtect() {
		return Change{Action: Kept, Before: r, Record: r, Note: "write_protect is set"}
	}
	return Change{Action: Deleted, Before: r, Record: r}
}

// same takes empty text and link 0 for unset, since those are how a field is cleared.
func same(a, b models.Value, f *models.Field) bool {
	if f.Kind == models.KindString || f.Kind == models.KindLink {
		return a.Text() == b.Text() && a.Int() == b.Int()
	}
	return a == b
}

// Plan is a list of changes, each after those that it links to.
type Plan []Change

// attempts is how often Commit plans before it gives way to another writer.
const attempts = 8

// Commit makes a plan and carries it out: on xoscore all of it or none, and on the real core change by change until one
// fails. If xoscore reports that a record was edited after it was read, Commit plans again, so that no edit is lost.
func Commit(ctx context.Context, core *coreclient.Client, plan func() (Plan, error)) (Plan, error) {
	for attempt := 1; ; attempt++ {
		p, err := plan()
		if err != nil {
			return nil, err
		}
		switch err := p.write(ctx, core, coreclient.Atomic); {
		case err == nil:
			return p, nil
		case coreclient.Code(err) != codes.Aborted || attempt == attempts:
			return nil, err
		}
	}
}

// Fit rewrites the plan's text as the core would store it, since the real core takes escapes in place of other
// characters than ASCII. A change that was only such a difference becomes Unchanged. Commit and Try call it.
func (p Plan) Fit(features coreclient.Features) error {
	var faults []error
	for i := range p {
		change := &p[i]
		if change.Action != Created && change.Action != Changed {
			continue
		}
		stored, err := features.Storable(change.Record)
		if err == nil && slices.Contains(change.Fields, models.OptionsField) {
			err = models.CheckClusterOptions(change.Record)
		}
		if !features.Extras && change.Action == Changed && slices.Contains(change.Fields, "password") {
			err = errors.New(unhashed + ", so a new one would be stored as plain text; delete the user and create it again")
		}
		if err != nil {
			faults = append(faults, fmt.Errorf("%s: %w", change.subject(), err))
			continue
		}
		if given := change.Record; change.Action == Changed && len(change.Fields) > 0 {
			change.Fields = slices.DeleteFunc(change.Fields, func(field string) bool {
				return models.Get(stored, field) != models.Get(given, field) && models.Get(stored, field) == models.Get(change.Before, field)
			})
			if len(change.Fields) == 0 {
				change.Action = Unchanged
			}
		}
		change.Record = stored
	}
	return errors.Join(faults...)
}

// Try checks the changes without storing them. xoscore runs them in full; for the real core only their text is checked.
func (p Plan) Try(ctx context.Context, core *coreclient.Client) error {
	return p.write(ctx, core, coreclient.DryRun)
}

func (p Plan) write(ctx context.Context, core *coreclient.Client, mode coreclient.Mode) error {
	features, err := core.Features(ctx)
	if err != nil {
		return err
	}
	if err := p.Fit(features); err != nil {
		return err
	}
	order, ops := p.operations()
	if len(ops) == 0 || mode == coreclient.DryRun && !features.Extras {
		return nil
	}
	outcomes, err := core.Write(ctx, mode, ops)
	if err != nil {
		return err
	}
	for i, outcome := range outcomes {
		if outcome.Err == nil {
			continue
		}
		err := p[order[i]].refusal(outcome.Err)
		if i > 0 && !features.Extras {
			err = fmt.Errorf("%w (this core has no transactions, so the %d writes before it stay; it is safe to run again)", err, i)
		}
		return err
	}
	for i, outcome := range outcomes {
		if outcome.Record != nil && mode != coreclient.DryRun {
			p[order[i]].Record = outcome.Record
		}
	}
	return nil
}

// refusal names the change in the core's error, in place of the core's own words for its record.
func (c Change) refusal(err error) error {
	message := err.Error()
	for _, r := range []models.Record{c.Before, c.Record} {
		if r != nil {
			message = strings.TrimPrefix(message, describe(r)+": ")
		}
	}
	return &coreclient.Error{Code: coreclient.Code(err), Message: c.subject() + ": " + message}
}

// operations returns the writes, and for each the index of its change.
func (p Plan) operations() (order []int, ops []coreclient.Op) {
	var deletions []int
	for i, change := range p {
		switch change.Action {
		case Created, Changed:
			order = append(order, i)
		case Deleted:
			deletions = append(deletions, i)
		}
	}
	// A cascade must not reach a record before its own deletion does, which would then fail.
	slices.SortStableFunc(deletions, func(a, b int) int { return depth(models.Leaf(p[b].Record)) - depth(models.Leaf(p[a].Record)) })
	order = append(order, deletions...)

	position := make(map[int]int, len(order))
	for _, i := range order {
		change := p[i]
		op := coreclient.Op{Record: models.New(models.Of(change.Record), nil), Links: map[string]int{}}
		for _, field := range change.Fields {
			models.Set(op.Record, field, models.Get(change.Record, field))
		}
		for field, target := range change.Links {
			op.Links[field] = position[target]
		}
		if change.Action != Created {
			models.Set(op.Record, "id", models.Number(change.Before.GetId()))
			op.Verb, op.IfCreated = coreclient.Delete, change.Before.GetCreated()
		}
		if change.Action == Changed {
			op.Verb, op.Fields, op.IfUpdated, op.Touch = coreclient.Update, change.Fields, change.Before.GetUpdated(), true
		}
		position[i], ops = len(ops), append(ops, op)
	}
	return order, ops
}

// depth is the length of the longest chain of links from a model to others.
func depth(m *models.Model) (longest int) {
	for _, f := range m.Fields {
		if f.Kind == models.KindLink && !m.Is(f.Target) {
			longest = max(longest, depth(f.Target)+1)
		}
	}
	return longest
}

func (c Change) subject() string {
	switch {
	case c.Node != "":
		return fmt.Sprintf("node %q (%s)", c.Node, models.Of(c.Record))
	case c.Before != nil:
		return models.Describe(c.Before)
	default:
		return "cannot create " + describe(c.Record)
	}
}

// describe names a record that may have no id yet.
func describe(r models.Record) string { return strings.TrimSuffix(models.Describe(r), " (id 0)") }
