package ops

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/xosync/xosync/models"
	"github.com/xosync/xosync/pkg/coreclient"
	"github.com/xosync/xosync/pkg/healthrules"
	"github.com/xosync/xosync/pkg/records"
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
	// Node is the name of the recipe's node, if the change comes from one.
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

	// applies says that the change stands for the record's whole definition, even where that is as it was.
	applies bool
	// prelude are edits that are stored before the plan, and are not reported.
	prelude Plan
	// confirms are the records whose deletion a person has agreed to, and rebuilt those that it changes.
	confirms, rebuilt []models.Record
}

// Edit returns the change that turns before, which is nil for a new record, into after.
func Edit(before, after models.Record) Change {
	change := Change{Action: Created, Before: before, Record: after}
	for _, f := range models.Of(after).Fields {
		v := models.Get(after, f.Name)
		if v.IsSet() && (before == nil || !records.Same(models.Get(before, f.Name), v, f)) {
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

// Removal returns the change that deletes a record, or that keeps one that is write-protected.
func Removal(r models.Record) Change {
	if r.GetWriteProtect() && !r.GetDeleted() {
		return Change{Action: Kept, Before: r, Record: r, Note: "write_protect is set"}
	}
	return Change{Action: Deleted, Before: r, Record: r}
}

// Check refuses an edit that links to a record that is gone, or that gives the record the key of another.
func (c Change) Check(g *records.Graph) error {
	for _, field := range c.Fields {
		f := models.Of(c.Record).Field(field)
		if _, pending := c.Links[field]; f.Kind == models.KindLink && !pending && models.Get(c.Record, field).Int() != 0 {
			if target := g.Follow(c.Record, field); target == nil || target.GetDeleted() {
				return fmt.Errorf("the %s id:%d does not exist any more; name another with `xosctl set %s %s=NAME`",
					f.Target, models.Get(c.Record, field).Int(), records.Ref(c.Before), f.Relation)
			}
		}
	}
	if !slices.ContainsFunc(records.Key(models.Of(c.Record)), func(field string) bool { return slices.Contains(c.Fields, field) }) {
		return nil
	}
	return g.CheckUnique(c.Record, "")
}

// Plan is a list of changes, each after those that it links to.
type Plan []Change

// Fit rewrites the plan's text as the core would store it, since the real core takes escapes in place of other
// characters than ASCII. A change that was only such a difference becomes Unchanged. Compute, Try and Commit call it.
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
		if err == nil && (change.Action == Created || slices.Contains(change.Fields, models.OptionsField)) {
			err = healthrules.Check(change.Record)
		}
		if !features.Extras && change.Action == Changed && models.Of(change.Record) == models.User && slices.Contains(change.Fields, "password") {
			err = errors.New("this core hashes a password only when it creates the user, so a new one would be stored as plain text; delete the user and create it again")
		}
		if err != nil {
			faults = append(faults, &RefusalError{*change, err})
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
