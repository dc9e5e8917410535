package cli

import (
	"bytes"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/xosync/xosync/cmd/xosctl/internal/export"
	"github.com/xosync/xosync/models"
	"github.com/xosync/xosync/pkg/records"
	"github.com/xosync/xosync/pkg/yamlfile"
)

func init() { register(groupFiles, exportCommand) }

func exportCommand(a *app) *cobra.Command {
	var scope records.Scope
	var showSecrets, kubernetesOnly bool
	var output documentFormat
	cmd := &cobra.Command{
		Use:   "export [MODEL [NAME...]]",
		Short: "Print records as a recipe that makes the same model on another core",
		Long: `Print records, and all that they depend on, as a recipe that makes the same model on another core.

Records of pods that xosync only found in the cluster are left out. Passwords become inputs of the recipe, and so do
secret values unless --show-secrets is given.`,
		Example: `  xosctl export --show-secrets > model.yaml
  xosctl export pod web
  xosctl export -n shop`,
		ValidArgsFunction: a.completeRecords,
		RunE: func(cmd *cobra.Command, args []string) error {
			g, err := a.graph(cmd.Context())
			if err != nil {
				return err
			}
			roots, named, err := selection(cmd, g, args, scope)
			if err != nil {
				return err
			}
			graph, whole := g.Snapshot(), len(args) == 0 && !kubernetesOnly
			if whole || slices.ContainsFunc(roots, func(r models.Record) bool { return models.Leaf(r).Served != nil }) {
				graph = g.WholeSnapshot()
			}
			if whole {
				fit, unfit := export.Others(graph)
				roots = append(roots, g.Within(scope, fit)...)
				if unfit = g.Within(scope, unfit); len(unfit) > 0 {
					a.notef("Records of other services that have no name, or need one that has none, are left out: %d, such as %s.", len(unfit), records.Label(unfit[0]))
				}
			}
			if err := errors.Join(append(g.Unreadable, g.Err())...); err != nil {
				return err
			}
			list := export.Closure(graph, slices.DeleteFunc(roots, func(r models.Record) bool {
				return !named && (models.RegisterOf(r).Pulled || models.Leaf(r) == models.KubernetesServiceInstance && !r.GetXosManaged())
			}))
			if len(list) == 0 {
				return errors.New("there are no such records to export")
			}
			if showSecrets && a.readOnly(g) {
				return errors.New("a read-only account is not shown secret values; leave out --show-secrets, or log in as an admin")
			}
			var recipe bytes.Buffer
			inputs, err := export.Write(&recipe, list, showSecrets)
			if err == nil {
				err = a.printDocument(output, recipe.Bytes())
			}
			if len(inputs) > 0 {
				a.notef("Secret values are left out. Add --show-secrets, or give apply these inputs:\n  %s", strings.Join(inputs, "\n  "))
			}
			return err
		},
	}
	addScopeFlags(cmd, &scope)
	output.addTo(cmd)
	addShowSecretsFlag(cmd, &showSecrets)
	cmd.Flags().BoolVar(&kubernetesOnly, "kubernetes-only", false, "leave out the records of other services' models, which xoscore does not have")
	return cmd
}

func (a *app) printDocument(output documentFormat, text []byte) error {
	if !output.json() {
		_, err := a.out.Write(text)
		return err
	}
	root, err := yamlfile.Document(text)
	if err != nil {
		return err
	}
	value, err := yamlfile.Value(root)
	if err != nil {
		return err
	}
	return printObject(a, value)
}

// readOnly reports whether the core may have masked what it sent, so that a recipe would hold the masks as values.
func (a *app) readOnly(g *records.Graph) bool {
	config, _ := a.config() // It has been read before.
	return slices.ContainsFunc(records.Live(g.All(models.User)), func(user models.Record) bool {
		is := func(field string) bool { return models.Get(user, field).Flag() }
		return strings.EqualFold(models.Name(user), config.Username) && (is("is_readonly") || !is("is_admin") && !is("is_appuser"))
	})
}
