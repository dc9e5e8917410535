package cli

import (
	"github.com/spf13/cobra"

	"github.com/xosync/xosync/pkg/ops"
)

func init() { register(groupFiles, applyCommand) }

func applyCommand(a *app) *cobra.Command {
	var target targetFlags
	var write writeFlags
	cmd := &cobra.Command{
		Use:   "apply -f PATH",
		Short: "Store a recipe, Kubernetes manifests or an application template",
		Long: `Store a recipe, Kubernetes manifests or an application template. The kind of each file is told by its content.

A recipe creates or changes the records that it describes. Manifests become one resource record, as written, and an
object that is dropped from them is deleted from the cluster. Options that no flag names stay as they are.`,
		Example: `  xosctl apply -f recipe.yaml --wait
  xosctl apply -f manifests/ --name shop -n shop --depends-on database
  helm template shop ./chart | xosctl apply -f - --name shop
  xosctl apply -f template.yaml --name blog --input replicas=2`,
		Args: between(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			operations, err := a.planApply(cmd.Context(), &target)
			if err != nil {
				return err
			}
			var all ops.Plan
			for _, op := range operations {
				changes, err := a.commit(cmd.Context(), write.dryRun, op)
				if err != nil {
					return err
				}
				a.report(changes, write)
				all = append(all, changes...)
			}
			return a.settle(cmd.Context(), write, all)
		},
	}
	target.add(cmd)
	write.add(cmd)
	return cmd
}
