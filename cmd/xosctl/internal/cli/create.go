package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/xosync/xosync/cmd/xosctl/internal/assign"
	"github.com/xosync/xosync/models"
	"github.com/xosync/xosync/pkg/ops"
	"github.com/xosync/xosync/pkg/records"
)

func init() { register(groupEdit, createCommand) }

func createCommand(a *app) *cobra.Command {
	var f fieldFlags
	cmd := &cobra.Command{
		Use:   "create MODEL NAME [FIELD=VALUE...]",
		Short: "Make a record",
		Long: `Make a record. A link is given by its target's name, and a mount's name is its path.

What has one obvious value is filled in: the cluster, your site, and for a pod a slice and a record of its image.`,
		Example: `  xosctl create namespace shop
  xosctl create configmap settings -n shop --from-literal mode=fast --from-file nginx.conf
  xosctl create secret login -n shop --from-literal password=opensesame
  xosctl create pod web -n shop --image nginx:1.27 --wait
  xosctl create configmount /etc/settings -n shop pod=web configmap=settings
  xosctl create site placeholder-sitename`,
		Args: between(1, many),
		ValidArgsFunction: func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
			if len(args) == 1 {
				return nil, cobra.ShellCompDirectiveNoFileComp
			}
			return a.completeFields(cmd, args, typed)
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			g, err := a.graph(cmd.Context())
			if err != nil {
				return err
			}
			m, rest, err := splitModel(g.ParseModel, args)
			if err != nil {
				return err
			}
			// kubectl's users write `create secret generic NAME`.
			if m == models.KubernetesSecret && len(rest) > 1 && rest[0] == "generic" && !strings.Contains(rest[1], "=") {
				rest = rest[1:]
			}
			config, err := a.config()
			if err != nil {
				return err
			}
			if err := f.load(); err != nil {
				return err
			}
			return a.write(cmd.Context(), f.write, func(g *records.Graph) (ops.Plan, error) {
				return planCreation(assign.New(g, m, f.scope), &f, rest, config.Username)
			})
		},
	}
	f.add(cmd)
	return cmd
}

func planCreation(d *assign.Draft, f *fieldFlags, args []string, user string) (ops.Plan, error) {
	if len(args) > 0 && !strings.Contains(args[0], "=") {
		if err := d.SetName(args[0]); err != nil {
			return nil, err
		}
		args = args[1:]
	}
	if err := f.fill(d, args); err != nil {
		return nil, err
	}
	withoutDomain := []*models.Model{models.KubernetesResourceInstance, models.KubernetesService}
	if f.scope.Namespace != "" && slices.Contains(withoutDomain, models.Of(d.Record)) {
		if err := models.EditOptions(d.Record, func(o *models.Options) { o.Namespace = f.scope.Namespace }); err != nil {
			return nil, err
		}
	}
	if err := d.Complete(user); err != nil {
		return nil, err
	}
	return d.Plan(), nil
}
