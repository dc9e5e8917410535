package ops

import (
	"fmt"
	"slices"

	"github.com/xosync/xosync/models"
	"github.com/xosync/xosync/pkg/recordgraph"
	"github.com/xosync/xosync/pkg/records"
)

// Delete deletes records, and with them those that link to them. It refuses one that is write-protected.
func Delete(list ...models.Record) Operation {
	return func(*records.Graph) (plan Plan, err error) {
		for _, r := range list {
			if r.GetWriteProtect() && !r.GetDeleted() {
				return nil, fmt.Errorf("%s is write-protected; first run `xosctl set %s write_protect=false`", records.Label(r), records.Ref(r))
			}
			plan = append(plan, Removal(r))
		}
		return plan, nil
	}
}

// DeleteAll joins operations that delete into one, which names each record once. What one of them would keep and
// another deletes is deleted.
func DeleteAll(parts ...Operation) Operation {
	return func(g *records.Graph) (plan Plan, err error) {
		for _, part := range parts {
			changes, err := part(g)
			if err != nil {
				return nil, err
			}
			plan = append(plan, changes...)
		}
		listed := map[models.Key]bool{}
		for _, r := range plan.Deleted() {
			listed[models.KeyOf(r)] = false
		}
		return slices.DeleteFunc(plan, func(change Change) bool {
			again, goes := listed[models.KeyOf(change.Record)]
			if change.Action == Deleted {
				listed[models.KeyOf(change.Record)] = true
			}
			return again || goes && change.Action == Kept
		}), nil
	}
}

// Deleted returns the records that the plan names for deletion.
func (p Plan) Deleted() (list []models.Record) {
	for _, change := range p {
		if change.Action == Deleted {
			list = append(list, change.Record)
		}
	}
	return list
}

// Doomed returns every record that would be deleted: those that are named, and then those that they take along.
func (p Preview) Doomed() []models.Record { return slices.Concat(p.Plan.Deleted(), p.Taken) }

// effects returns what a plan's deletions do to other records, and refuses to take one that is write-protected.
func effects(g *records.Graph, p Plan) (recordgraph.Deletion, error) {
	deletion := recordgraph.Delete(g.Reader(), p.Deleted()...)
	for _, r := range deletion.Taken {
		if r.GetWriteProtect() {
			return deletion, fmt.Errorf("this would delete %s too, which is write-protected; first run `xosctl set %s write_protect=false`", records.Label(r), records.Ref(r))
		}
	}
	return deletion, g.Err()
}

// DeleteOptions say how the records of a Preview are to go.
type DeleteOptions struct {
	// GracePeriod, unless nil, is the seconds that pods get to end.
	GracePeriod *int64
	// Claims deletes a StatefulSet's volume claims with it.
	Claims bool
	// SkipHooks runs none of a chart's delete hooks. It also frees a deletion that waits for one.
	SkipHooks bool
	// Confirmed says that a person has agreed to the preview, so that xosync does not hold it as a mass delete.
	Confirmed bool
}

// Delete returns the operation that deletes exactly the records of the preview, whatever has their names by then.
func (p Preview) Delete(options DeleteOptions) Operation {
	return func(g *records.Graph) (plan Plan, err error) {
		plan = slices.Clone(p.Plan)
		if i := slices.IndexFunc(plan, func(change Change) bool { return change.Action == Deleted }); i >= 0 {
			if plan[i].rebuilt = p.Rebuilt; options.Confirmed {
				plan[i].confirms = p.Doomed()
			}
			plan[i].prelude, err = options.edits(g, p.Doomed())
		}
		return plan, err
	}
}

// edits store the options in the records, which is where xosync finds them when it removes the objects.
func (options DeleteOptions) edits(g *records.Graph, doomed []models.Record) (plan Plan, err error) {
	for _, r := range doomed {
		if options.GracePeriod == nil && !options.Claims && !options.SkipHooks || !models.Leaf(r).Is(models.ServiceInstance) {
			continue
		}
		if r = g.Get(models.Leaf(r), r.GetId()); r == nil {
			continue
		}
		after := models.Clone(r)
		err := models.EditOptions(after, func(o *models.Options) {
			o.SkipHooks = o.SkipHooks || options.SkipHooks
			if o.DeleteClaims = o.DeleteClaims || options.Claims; options.GracePeriod != nil {
				o.GracePeriodSeconds = options.GracePeriod
			}
		})
		if err != nil {
			return nil, fmt.Errorf("%s: %w", records.Label(r), err)
		}
		plan = append(plan, Edit(r, after))
	}
	return plan, nil
}
