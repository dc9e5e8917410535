package cli

import (
	"fmt"
	"regexp"

	"github.com/spf13/cobra"

	"github.com/xosync/xosync/models"
	"github.com/xosync/xosync/pkg/ops"
)

func init() { register(groupLifecycle, rebindCommand) }

var uidPattern = regexp.MustCompile(`^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)

func rebindCommand(a *app) *cobra.Command {
	var uid string
	write := writeFlags{verb: "rebound"}
	cmd := &cobra.Command{
		Use:   "rebind [CLUSTER]",
		Short: "Let xosync work on another cluster than the one that it used before",
		Long: `Bind a KubernetesService to another cluster, or to one that was emptied. xosync then makes all of its objects there.
What is in the old cluster stays as it is.

The record's status gives the command with --to. Without --to, it is bound to the cluster of the first xosync to look.`,
		Example: "  xosctl rebind kubernetes --to 0b0f7c1e-5a4d-4c57-9d0e-3f6a1c2b8e90 --wait",
		Args:    between(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			binding := models.Bind()
			if cmd.Flags().Changed("to") {
				if binding = models.Bind(uid); !uidPattern.MatchString(uid) {
					return fmt.Errorf("--to takes the UID that the status of the KubernetesService gives, not %q", uid)
				}
			}
			g, err := a.graph(cmd.Context())
			if err != nil {
				return err
			}
			service, err := g.Only(models.KubernetesService, append(args, "")[0], "its name")
			if err != nil {
				return err
			}
			if !write.dryRun {
				if service, err = ops.Rebind(cmd.Context(), a.core, service, binding); err != nil {
					return err
				}
			}
			done := ops.Plan{{Action: ops.Changed, Record: service}}
			a.report(done, write)
			return a.settle(cmd.Context(), write, done)
		},
	}
	write.add(cmd)
	cmd.Flags().StringVar(&uid, "to", "", "the cluster's `UID`, as the record's status gives it")
	return cmd
}
