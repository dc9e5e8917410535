package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/xosync/xosync/cmd/xosctl/internal/records"
	"github.com/xosync/xosync/models"
	"github.com/xosync/xosync/pkg/coreclient"
	"github.com/xosync/xosync/pkg/recipe"
)

func init() {
	register(groupLifecycle, confirmCommand)
	register(groupLifecycle, abandonCommand)
}

func confirmCommand(a *app) *cobra.Command {
	var scope records.Scope
	var write writeFlags
	cmd := &cobra.Command{
		Use:   "confirm [MODEL NAME...]",
		Short: "Let deletions that xosync holds go ahead",
		Long: `Let deletions that xosync holds as a mass delete go ahead: all that have been made up to now, or those of the
named records and of what they took along.`,
		Example: `  xosctl confirm --dry-run
  xosctl confirm --service edge --wait
  xosctl confirm namespace staging`,
		ValidArgsFunction: a.completeRecords,
		RunE: func(cmd *cobra.Command, args []string) error {
			owing, err := a.findOwing(cmd, args, scope, len(args) == 0)
			if err != nil {
				return err
			}
			return a.settleDeletions(cmd.Context(), write, owing, models.ConfirmDeletion(true), "confirmed")
		},
	}
	addScopeFlags(cmd, &scope)
	write.add(cmd)
	return cmd
}

func abandonCommand(a *app) *cobra.Command {
	var scope records.Scope
	var write writeFlags
	cmd := &cobra.Command{
		Use:   "abandon MODEL NAME...",
		Short: "Let deleted records go, and leave their objects in the cluster",
		Long: `Let deleted records go, with those that they took along, and leave their objects in the cluster.

This is for a record that stays Deleting because xosync can no longer reach its objects. It needs no running xosync.`,
		Example:           "  xosctl abandon resource shop",
		Args:              between(1, many),
		ValidArgsFunction: a.completeRecords,
		RunE: func(cmd *cobra.Command, args []string) error {
			owing, err := a.findOwing(cmd, args, scope, false)
			if err != nil {
				return err
			}
			return a.settleDeletions(cmd.Context(), write, owing, models.Values{"backend_need_reap": models.Flag(true)}, "its objects are abandoned")
		},
	}
	addScopeFlags(cmd, &scope)
	write.add(cmd)
	return cmd
}

// findOwing returns those of the named records, and of what they took along, that wait for their objects to be removed.
func (a *app) findOwing(cmd *cobra.Command, args []string, scope records.Scope, all bool) ([]models.Record, error) {
	g, err := a.graph(cmd.Context())
	if err != nil {
		return nil, err
	}
	named, err := findDeleted(cmd, g, args, scope, all)
	owing := slices.DeleteFunc(withDeletedBelow(g, named), func(r models.Record) bool { return !models.Owing(r) })
	if g.Err() != nil {
		return nil, g.Err()
	}
	if err == nil && len(owing) == 0 {
		err = errors.New("no deletion waits for xosync")
	}
	return owing, err
}

func (a *app) settleDeletions(ctx context.Context, flags writeFlags, list []models.Record, values models.Values, note string) error {
	if !flags.dryRun {
		if err := a.keepBooks(ctx, list, values); err != nil {
			return err
		}
	}
	var changes recipe.Plan
	for _, r := range list {
		changes = append(changes, recipe.Change{Action: recipe.Deleted, Before: r, Record: r, Note: note})
	}
	a.report(changes, flags)
	return a.settle(ctx, flags, changes)
}

// keepBooks writes bookkeeping fields as a synchronizer does, which is no edit. A record that has gone meanwhile is passed over.
func (a *app) keepBooks(ctx context.Context, list []models.Record, values models.Values) error {
	ops := make([]coreclient.Op, len(list))
	for i, r := range list {
		ops[i] = bookkeeping(r, values)
	}
	const most = 1000
	for ops := range slices.Chunk(ops, most) {
		outcomes, err := a.core.Write(ctx, coreclient.Each, ops)
		if err != nil {
			return err
		}
		for i, outcome := range outcomes {
			if outcome.Err != nil && !coreclient.IsNotFound(outcome.Err) {
				return fmt.Errorf("%s: %w", models.Describe(ops[i].Record), outcome.Err)
			}
		}
	}
	return nil
}

func bookkeeping(r models.Record, values models.Values) coreclient.Op {
	record := models.New(models.Of(r), values)
	models.Set(record, "id", models.Number(r.GetId()))
	return coreclient.Op{
		Verb: coreclient.Update, Record: record, Fields: slices.Sorted(maps.Keys(values)), Synchronizer: true, IfCreated: r.GetCreated(), Brief: true,
	}
}

// confirming runs a deletion whose records the user has agreed to, so that xosync does not hold it.
func (a *app) confirming(ctx context.Context, doomed []models.Record, deletion func() error) error {
	doomed = slices.DeleteFunc(slices.Clone(doomed), func(r models.Record) bool {
		return !models.Leaf(r).Bookkept || !r.GetXosManaged() || !r.GetBackendNeedDelete() && models.StateOf(r) != models.StatePending
	})
	err := a.keepBooks(ctx, doomed, models.ConfirmDeletion(true))
	if err == nil {
		err = deletion()
	}
	if err != nil {
		_ = a.keepBooks(ctx, doomed, models.ConfirmDeletion(false)) // the first error is the one that explains
	}
	return err
}
