package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/xosync/xosync/models"
	"github.com/xosync/xosync/pkg/ops"
	"github.com/xosync/xosync/pkg/records"
)

func init() { register(groupLifecycle, waitCommand) }

func waitCommand(a *app) *cobra.Command {
	var scope records.Scope
	var condition string
	var timeout time.Duration
	cmd := &cobra.Command{
		Use:   "wait [MODEL [NAME...]]",
		Short: "Wait until records are OK, or gone",
		Long: `Wait until records are OK, or gone. With no name it waits for every record of the model, and with no model for all.

It fails at the timeout, and as soon as a record has been Failed for a few seconds.`,
		Example: `  xosctl wait pod web --timeout 2m
  xosctl wait resource shop --for delete
  xosctl wait -n shop`,
		ValidArgsFunction: a.completeRecords,
		RunE: func(cmd *cobra.Command, args []string) error {
			goal, known := map[string]ops.Goal{
				"ok": ops.Ready, "ready": ops.Ready, "delete": ops.Reaped, "deleted": ops.Reaped,
			}[strings.TrimPrefix(strings.ToLower(condition), "condition=")]
			if !known {
				return fmt.Errorf("--for takes ready or delete, not %q", condition)
			}
			g, err := a.graph(cmd.Context())
			if err != nil {
				return err
			}
			list, err := waitList(cmd, g, args, scope, goal)
			if err := cmp.Or(g.Err(), err); err != nil {
				return err
			}
			if len(list) == 0 && goal == ops.Ready {
				return errors.New("there is no such record to wait for; `xosctl get all` lists those that exist")
			}
			return a.await(cmd.Context(), goal, list, timeout)
		},
	}
	addScopeFlags(cmd, &scope)
	addTimeoutFlag(cmd, &timeout)
	cmd.Flags().StringVar(&condition, "for", "ready", "`what` to wait for: ready or delete")
	completeFlag(cmd, "for", words("ready", "delete"))
	return cmd
}

func waitList(cmd *cobra.Command, g *records.Graph, args []string, scope records.Scope, goal ops.Goal) (list []models.Record, err error) {
	if goal == ops.Reaped && (len(args) > 1 || len(args) == 1 && strings.Contains(args[0], "/")) {
		return notYetGone(cmd, g, args, scope)
	}
	list, named, err := selection(cmd, g, args, scope)
	return slices.DeleteFunc(list, func(r models.Record) bool {
		return !named && (r.GetDeleted() != (goal == ops.Reaped) || goal == ops.Ready && models.Suspended(r))
	}), err
}

// notYetGone returns those of the named records that still exist.
func notYetGone(cmd *cobra.Command, g *records.Graph, args []string, scope records.Scope) (list []models.Record, err error) {
	refs, err := references(cmd, g, args)
	for _, ref := range refs {
		found, err := g.Matches(ref.model, ref.name, scope)
		if _, gone := errors.AsType[*records.NotFoundError](err); err != nil && !gone {
			return nil, err
		}
		// Where some are deleted, the live ones are namesakes that are meant to stay.
		if slices.ContainsFunc(found, models.Record.GetDeleted) {
			found = slices.DeleteFunc(found, func(r models.Record) bool { return !r.GetDeleted() })
		}
		list = append(list, found...)
	}
	return list, err
}
