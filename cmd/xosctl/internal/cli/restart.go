package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/xosync/xosync/models"
	"github.com/xosync/xosync/pkg/records"
)

func init() { register(groupLifecycle, restartCommand) }

func restartCommand(a *app) *cobra.Command {
	var scope records.Scope
	write := writeFlags{verb: "marked for a restart"}
	cmd := &cobra.Command{
		Use:   "restart RECORD [WORKLOAD...]",
		Short: "Roll the pods of a record's workloads",
		Long: `Roll the pods of a resource record's Deployments, StatefulSets and DaemonSets: those that are named, or all.

A WORKLOAD is NAME or KIND/NAME. Each replaces its pods by its own update strategy, and a later apply does not undo that.
With --wait it returns once the rollouts are done.`,
		Example: `  xosctl restart shop --wait
  xosctl restart shop Deployment/web`,
		Args:              between(1, many),
		ValidArgsFunction: a.completeResource,
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.write(cmd.Context(), write, request(args[0], scope, func(r models.Record, o *models.Options) error {
				o.Restart = &models.Restart{ID: newRequestID(), Workloads: args[1:]}
				return checkWorkloads(r, args[1:])
			}))
		},
	}
	addScopeFlags(cmd, &scope)
	write.add(cmd)
	return cmd
}

func checkWorkloads(r models.Record, names []string) error {
	documents, err := documentsOf(r)
	if err != nil {
		return err
	}
	var workloads []string
	for _, document := range documents {
		if u := document.Object; u.GroupVersionKind().Group == "apps" && slices.Contains([]string{"Deployment", "StatefulSet", "DaemonSet"}, u.GetKind()) {
			workloads = append(workloads, u.GetKind()+"/"+u.GetName())
		}
	}
	if len(workloads) == 0 {
		return fmt.Errorf("%s has no Deployment, StatefulSet or DaemonSet; `xosctl heal` replaces other pods", records.Label(r))
	}
	for _, name := range names {
		if !slices.ContainsFunc(workloads, func(w string) bool { return strings.EqualFold(w, name) || strings.HasSuffix(w, "/"+name) }) {
			return fmt.Errorf("%s has no workload %q; it has %s", records.Label(r), name, strings.Join(workloads, ", "))
		}
	}
	return nil
}
