package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/xosync/xosync/cmd/xosctl/internal/assign"
	"github.com/xosync/xosync/pkg/ops"
	"github.com/xosync/xosync/pkg/records"
)

func init() { register(groupEdit, setCommand) }

func setCommand(a *app) *cobra.Command {
	var f fieldFlags
	cmd := &cobra.Command{
		Use:   "set MODEL NAME [FIELD=VALUE...]",
		Short: "Change fields, keys or options of a record",
		Long:  "Change fields, keys or options of a record. A link is given by its target's name, and FIELD= clears a field.",
		Example: `  xosctl set pod web image=nginx:1.28 --wait
  xosctl set configmap settings --from-literal mode=safe --remove-key nginx.conf
  xosctl set resource shop --drift report
  xosctl set user alice@example.org --set-file password=alice.txt`,
		Args:              between(1, many),
		ValidArgsFunction: a.completeFields,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := f.load(); err != nil {
				return err
			}
			return a.write(cmd.Context(), f.write, func(g *records.Graph) (ops.Plan, error) {
				r, rest, err := findOne(cmd, g, args, f.scope)
				if err != nil {
					return nil, err
				}
				if len(rest)+len(f.assignments)+len(f.data)+len(f.removed) == 0 && f.options.changed() == "" {
					return nil, errors.New("there is nothing to set; add FIELD=VALUE, or one of the flags in --help")
				}
				d := assign.Change(g, r)
				if err := f.fill(d, rest); err != nil {
					return nil, err
				}
				plan := d.Plan()
				return plan, plan[len(plan)-1].Check(g)
			})
		},
	}
	f.add(cmd)
	cmd.Flags().StringArrayVar(&f.removed, "remove-key", nil, "`key` to take out of a configmap or a secret")
	return cmd
}
