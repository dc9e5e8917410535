package cli

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/xosync/xosync/models"
	"github.com/xosync/xosync/pkg/ops"
	"github.com/xosync/xosync/pkg/records"
)

func init() { register(groupEdit, undeleteCommand) }

func undeleteCommand(a *app) *cobra.Command {
	var scope records.Scope
	var all bool
	write := writeFlags{verb: "undeleted"}
	cmd := &cobra.Command{
		Use:   "undelete (MODEL NAME... | [MODEL] --all)",
		Short: "Bring back deleted records, with those that their deletion took along",
		Long: `Bring back deleted records, with those that their deletion took along and those that they need.

The objects of a deletion that xosync holds are untouched. Objects that it has already removed are made again,
but the data of a deleted volume does not come back.`,
		Example: `  xosctl undelete cluster kubernetes
  xosctl undelete resource shop --wait
  xosctl undelete --all`,
		ValidArgsFunction: a.completeRecords,
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.write(cmd.Context(), write, func(g *records.Graph) (ops.Plan, error) {
				named, err := findDeleted(cmd, g, args, scope, all)
				if err != nil {
					return nil, err
				}
				return planRevival(g, named, all)
			})
		},
	}
	addScopeFlags(cmd, &scope)
	write.add(cmd)
	cmd.Flags().BoolVar(&all, "all", false, "every record that is being deleted, or every one of the model")
	return cmd
}

// findDeleted returns the deleted records that MODEL NAME... names, or with all, those of the model or of every model.
func findDeleted(cmd *cobra.Command, g *records.Graph, args []string, scope records.Scope, all bool) (found []models.Record, err error) {
	if all {
		return allDeleted(cmd, g, args, scope)
	}
	refs, err := references(cmd, g, args)
	if err != nil {
		return nil, err
	}
	for _, ref := range refs {
		matches, err := g.Matches(ref.model, ref.name, scope)
		if err != nil {
			return nil, err
		}
		switch deleted := onlyDeleted(matches); len(deleted) {
		case 0:
			return nil, fmt.Errorf("%s is not deleted", records.Label(matches[0]))
		case 1:
			found = append(found, g.Leaf(deleted[0]))
		default:
			return nil, g.Ambiguous(ref.name, deleted)
		}
	}
	return found, nil
}

func allDeleted(cmd *cobra.Command, g *records.Graph, args []string, scope records.Scope) ([]models.Record, error) {
	if len(args) > 1 {
		return nil, usage(cmd)
	}
	found := onlyDeleted(g.Everything())
	if len(args) == 1 {
		m, err := records.ParseModel(args[0])
		if err != nil {
			return nil, err
		}
		found = slices.DeleteFunc(found, func(r models.Record) bool { return !models.Leaf(r).Is(m) })
	}
	if found = g.Within(scope, found); len(found) == 0 {
		return nil, errors.New("no record is being deleted")
	}
	return found, nil
}

func onlyDeleted(list []models.Record) []models.Record {
	return slices.DeleteFunc(slices.Clone(list), func(r models.Record) bool { return !r.GetDeleted() })
}

// withDeletedBelow returns the records, and the deleted ones that link to them, directly or not.
func withDeletedBelow(g *records.Graph, roots []models.Record) (list []models.Record) {
	seen := map[models.Key]bool{}
	for queue := slices.Clone(roots); len(queue) > 0; queue = queue[1:] {
		r := queue[0]
		if seen[models.KeyOf(r)] {
			continue
		}
		seen[models.KeyOf(r)], list = true, append(list, r)
		for _, back := range models.Leaf(r).Backlinks {
			for _, child := range onlyDeleted(g.Linking(back.Field, r)) {
				queue = append(queue, g.Leaf(child))
			}
		}
	}
	return list
}

// revival plans to bring records back, each after those that it links to.
type revival struct {
	g    *records.Graph
	plan ops.Plan
	// wanted are the records that may come back, and back says of those that were looked at whether they do.
	wanted, back map[models.Key]bool
}

// planRevival passes over a record that has been made again meanwhile, unless it was asked for by name.
func planRevival(g *records.Graph, named []models.Record, all bool) (ops.Plan, error) {
	v := &revival{g: g, wanted: map[models.Key]bool{}, back: map[models.Key]bool{}}
	list := withDeletedBelow(g, named)
	for _, r := range list {
		v.wanted[models.KeyOf(r)] = true
	}
	for _, r := range named {
		v.wantParents(r)
	}
	for _, r := range list {
		v.add(r)
	}
	for _, r := range named {
		if !all && !v.back[models.KeyOf(r)] {
			return nil, fmt.Errorf("%s cannot come back, since it or a record that it links to has been made again under its name", records.Label(r))
		}
	}
	return v.plan, nil
}

func (v *revival) deletedParents(r models.Record) (parents []models.Record) {
	for _, f := range models.Of(r).Fields {
		if f.Kind != models.KindLink {
			continue
		}
		if parent := v.g.Get(f.Target, models.Get(r, f.Name).Int()); parent != nil && parent.GetDeleted() {
			parents = append(parents, v.g.Leaf(parent))
		}
	}
	return parents
}

func (v *revival) wantParents(r models.Record) {
	for _, parent := range v.deletedParents(r) {
		if key := models.KeyOf(parent); !v.wanted[key] {
			v.wanted[key] = true
			v.wantParents(parent)
		}
	}
}

// add reports whether the record comes back. One that another deletion would have taken along as well does not.
func (v *revival) add(r models.Record) bool {
	key := models.KeyOf(r)
	if back, seen := v.back[key]; seen || !v.wanted[key] {
		return back
	}
	v.back[key] = false
	if slices.ContainsFunc(v.deletedParents(r), func(parent models.Record) bool { return !v.add(parent) }) {
		return false
	}
	if v.madeAgain(r) {
		v.plan = append(v.plan, ops.Change{Action: ops.Kept, Before: r, Record: r, Note: "it stays deleted, since another has its name now"})
		return false
	}
	after := models.Clone(r)
	models.Set(after, "deleted", models.Flag(false))
	change := ops.Edit(r, after)
	if r.GetBackendNeedReap() {
		models.Set(after, "backend_need_reap", models.Flag(false))
		change = ops.Edit(r, after)
		change.Note = "its objects are made again, but the data of a deleted volume does not come back"
	}
	v.plan, v.back[key] = append(v.plan, change), true
	return true
}

// madeAgain reports whether a later record has the same name and place.
func (v *revival) madeAgain(r models.Record) bool {
	later := slices.DeleteFunc(records.Live(v.g.Named(models.Of(r), models.Name(r))), func(other models.Record) bool {
		return other.GetId() < r.GetId() || records.Name(other) != records.Name(r)
	})
	return models.Name(r) != "" && slices.ContainsFunc(later, func(other models.Record) bool {
		return models.Get(other, "owner") == models.Get(r, "owner") && models.Get(other, "service") == models.Get(r, "service") &&
			v.g.Namespace(other) == v.g.Namespace(r)
	})
}
