package cli

import (
	"github.com/spf13/cobra"

	"github.com/xosync/xosync/pkg/ops"
	"github.com/xosync/xosync/pkg/records"
)

func init() { register(groupLifecycle, rollbackCommand) }

func rollbackCommand(a *app) *cobra.Command {
	var f rollbackFlags
	write := writeFlags{verb: "rolled back"}
	cmd := &cobra.Command{
		Use:   rollbackUse,
		Short: "Return a record to an earlier revision",
		Long: `Return a record to an earlier revision: by default the latest that differs from the present one.
With no MODEL, NAME is a resource record's.

The rollback is a new edit, so it can be undone in turn. Suspension, write protection and passwords stay as they are.`,
		Example: `  xosctl rollback shop --wait
  xosctl rollback configmap settings --to-revision 2`,
		Args:              between(1, 2),
		ValidArgsFunction: a.completeRecords,
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.write(cmd.Context(), write, f.operation(cmd, args))
		},
	}
	f.add(cmd)
	write.add(cmd)
	return cmd
}

const rollbackUse = "rollback [MODEL] NAME"

type rollbackFlags struct {
	scope  records.Scope
	number int32
}

func (f *rollbackFlags) add(cmd *cobra.Command) {
	addScopeFlags(cmd, &f.scope)
	cmd.Flags().Int32Var(&f.number, "to-revision", 0, "the revision's `number`, as history lists it")
}

func (f *rollbackFlags) operation(cmd *cobra.Command, args []string) ops.Operation {
	return func(g *records.Graph) (ops.Plan, error) {
		r, _, err := findOne(cmd, g, orResource(args), f.scope)
		if err != nil {
			return nil, err
		}
		return ops.Rollback(r, f.number)(g)
	}
}
