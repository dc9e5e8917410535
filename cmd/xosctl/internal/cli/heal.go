package cli

import (
	"crypto/rand"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/xosync/xosync/models"
	"github.com/xosync/xosync/pkg/ops"
	"github.com/xosync/xosync/pkg/records"
)

func init() { register(groupLifecycle, healCommand) }

const healIDLength = 12

func healCommand(a *app) *cobra.Command {
	var scope records.Scope
	write := writeFlags{verb: "marked for healing"}
	cmd := &cobra.Command{
		Use:   "heal RECORD [POD...]",
		Short: "Replace the pods of a record with new ones",
		Long: `Replace the pods of a resource record or a pod record with new ones: those that are named, or all.

A POD is NAME or NAMESPACE/NAME. With --wait it returns once the old pods are gone and the new ones are ready.`,
		Example: `  xosctl heal shop --wait
  xosctl heal shop web-5d8f7b9c4-x2x7q
  xosctl heal pod/web`,
		Args:              between(1, many),
		ValidArgsFunction: a.completeResource,
		RunE: func(cmd *cobra.Command, args []string) error {
			request := &models.Heal{ID: strings.ToLower(rand.Text()[:healIDLength]), Pods: args[1:]}
			return a.write(cmd.Context(), write, func(g *records.Graph) (ops.Plan, error) {
				r, err := findRecord(g, args[0], scope, models.KubernetesResourceInstance, models.KubernetesServiceInstance)
				switch {
				case err != nil:
					return nil, err
				case !r.GetXosManaged():
					return nil, fmt.Errorf("%s only describes what something else runs; heal the record that made it", records.Label(r))
				case models.Suspended(r):
					return nil, fmt.Errorf("%s is suspended; first run `xosctl resume %s`", records.Label(r), records.Ref(r))
				}
				after := models.Clone(r)
				err = models.EditOptions(after, func(o *models.Options) { o.Heal = request })
				return ops.Plan{ops.Edit(r, after)}, err
			})
		},
	}
	addScopeFlags(cmd, &scope)
	write.add(cmd)
	return cmd
}
