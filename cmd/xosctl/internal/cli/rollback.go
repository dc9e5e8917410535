package cli

import (
	"github.com/spf13/cobra"

	"github.com/xosync/xosync/pkg/ops"
	"github.com/xosync/xosync/pkg/records"
)

func init() { register(groupLifecycle, rollbackCommand) }

func rollbackCommand(a *app) *cobra.Command {
	var scope records.Scope
	var number int32
	write := writeFlags{verb: "rolled back"}
	cmd := &cobra.Command{
		Use:   "rollback [MODEL] NAME",
		Short: "Return a record to an earlier revision",
		Long: `Return a record to an earlier revision: by default the latest that differs from the present one.
With no MODEL, NAME is a resource record's.

The rollback is a new edit, so it can be undone in turn. Suspension, write protection and passwords stay as they are.`,
		Example: `  xosctl rollback shop --wait
  xosctl rollback configmap settings --to-revision 2`,
		Args:              between(1, 2),
		ValidArgsFunction: a.completeRecords,
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.write(cmd.Context(), write, func(g *records.Graph) (ops.Plan, error) {
				r, _, err := findOne(cmd, g, orResource(args), scope)
				if err != nil {
					return nil, err
				}
				return ops.Rollback(r, number)(g)
			})
		},
	}
	addScopeFlags(cmd, &scope)
	write.add(cmd)
	cmd.Flags().Int32Var(&number, "to-revision", 0, "the revision's `number`, as history lists it")
	return cmd
}
