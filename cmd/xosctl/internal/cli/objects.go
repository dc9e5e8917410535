package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/xosync/xosync/cmd/xosctl/internal/render"
	"github.com/xosync/xosync/models"
	"github.com/xosync/xosync/pkg/recordgraph"
	"github.com/xosync/xosync/pkg/records"
)

func init() { register(groupRead, objectsCommand) }

func objectsCommand(a *app) *cobra.Command {
	var scope records.Scope
	var output listFormat
	cmd := &cobra.Command{
		Use:   "objects [MODEL] NAME",
		Short: "List a record's Kubernetes objects, each with its state and the cause",
		Long: `List a record's Kubernetes objects, each with its state and the cause, as xosync last saw them.
With no MODEL, NAME is a resource record's. It needs xoscore.`,
		Example: `  xosctl objects shop
  xosctl objects pod web -o json`,
		Args:              between(1, 2),
		ValidArgsFunction: a.completeRecords,
		RunE: func(cmd *cobra.Command, args []string) error {
			g, r, err := a.lookUp(cmd, orResource(args), scope)
			if err != nil {
				return err
			}
			objects, remark, err := a.objectsOf(cmd.Context(), g, r)
			if err != nil {
				return err
			}
			if remark != "" {
				a.notef("%s", remark)
			}
			if output.json() {
				return printJSON(a, objects)
			}
			if len(objects) > 0 {
				a.out.Table(append([][]string{{"OBJECT", "NAMESPACE", "STATE", "MESSAGE"}}, a.objectRows("", objects)...))
			}
			return nil
		},
	}
	addScopeFlags(cmd, &scope)
	output.addTo(cmd)
	return cmd
}

// objectsOf returns the results of a record's objects, and what their reader has to bear in mind.
func (a *app) objectsOf(ctx context.Context, g *records.Graph, r models.Record) (objects []models.ObjectResult, remark string, err error) {
	results, err := a.core.Results(ctx, r)
	switch {
	case err != nil:
		return nil, "", err
	case results == nil:
		return nil, fmt.Sprintf("No synchronizer has reported on the objects of %s.", records.Label(r)), nil
	case results.Revision < models.Revision(r):
		remark = "These are the objects of an earlier edit, since the latest has not been applied."
	case results.Omitted > 0:
		remark = fmt.Sprintf("There was no room for %d more objects, of which none is in more trouble than these.", results.Omitted)
	}
	return recordgraph.ObjectsOf(g.Reader(), r, results), remark, g.Err()
}

// objectRows has a row for each object, and under it one for each of its pods and warnings.
func (a *app) objectRows(indent string, objects []models.ObjectResult) (rows [][]string) {
	for _, o := range objects {
		namespace := cmp.Or(render.Line(o.Namespace), "-")
		rows = append(rows, []string{indent + render.Line(o.Kind+"/"+o.Name), namespace, a.out.ObjectState(o.State), render.Line(o.Message)})
		for _, pod := range o.Pods {
			rows = append(rows, []string{indent + render.Line("  Pod/"+pod.Name), namespace, a.out.ObjectState(pod.State), render.Line(pod.Message)})
		}
		for _, warning := range o.Warnings {
			rows = append(rows, []string{"", "", "", "warning: " + render.Line(warning)})
		}
	}
	return rows
}

// describeObjects writes the section on a record's objects, those in trouble first. It reports whether there are results.
func (a *app) describeObjects(ctx context.Context, g *records.Graph, r models.Record) bool {
	objects, remark, err := a.objectsOf(ctx, g, r)
	if err != nil || len(objects) == 0 {
		return false // The definition names the objects then.
	}
	slices.SortStableFunc(objects, func(x, y models.ObjectResult) int { return x.State.Compare(y.State) })
	a.section("Objects", a.objectRows("  ", objects))
	if remark != "" {
		a.out.Linef("  %s", render.Line(remark))
	}
	return true
}
