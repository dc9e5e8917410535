package cli

import (
	"github.com/spf13/cobra"

	"github.com/xosync/xosync/pkg/ops"
)

func init() { register(groupFiles, applyCommand) }

func applyCommand(a *app) *cobra.Command {
	var target targetFlags
	var write writeFlags
	var guard guardFlags
	cmd := &cobra.Command{
		Use:   "apply -f PATH",
		Short: "Store a recipe, manifests, a chart, a kustomization or an application template",
		Long: `Store a recipe, Kubernetes manifests, a Helm chart, a kustomization or an application template. The kind of each
file is told by its content, and one that is encrypted with SOPS is decrypted by your own sops.

A recipe creates or changes the records that it describes. Manifests become one resource record, as written, and an
object that is dropped from them is deleted from the cluster. Options that no flag names stay as they are.

A chart is a folder, a .tgz, an oci:// reference or REPOSITORY/NAME. Its release is --name, in the namespace -n.`,
		Example: `  xosctl apply -f recipe.yaml --wait
  xosctl apply -f manifests/ --name shop -n shop --depends-on database
  xosctl apply -f ./chart --name shop -n shop --values production.yaml --set replicaCount=2
  xosctl apply -f overlays/production --name shop
  xosctl apply -f template.yaml --name blog --input replicas=2`,
		Args: between(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			operations, err := a.planApply(cmd.Context(), &target)
			if err != nil {
				return err
			}
			ctx, err := a.guarded(cmd, guard)
			if err != nil {
				return err
			}
			var all ops.Plan
			for _, op := range operations {
				changes, err := a.commit(ctx, write.dryRun, op)
				if err != nil {
					return err
				}
				a.report(changes, write)
				all = append(all, changes...)
			}
			if err := a.settleGuards(cmd.Context(), guard, write, all); err != nil {
				return err
			}
			if err := a.settle(cmd.Context(), write, all); err != nil {
				return err
			}
			if target.notes != "" {
				a.notef("NOTES:\n%s", target.notes)
			}
			return nil
		},
	}
	target.add(cmd)
	write.add(cmd)
	guard.add(cmd)
	return cmd
}
