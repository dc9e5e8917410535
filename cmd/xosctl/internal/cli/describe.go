package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/xosync/xosync/cmd/xosctl/internal/render"
	"github.com/xosync/xosync/models"
	"github.com/xosync/xosync/pkg/manifest"
	"github.com/xosync/xosync/pkg/recordgraph"
	"github.com/xosync/xosync/pkg/records"
)

func init() { register(groupRead, describeCommand) }

func describeCommand(a *app) *cobra.Command {
	var scope records.Scope
	var showSecrets bool
	var output listFormat
	cmd := &cobra.Command{
		Use:   "describe MODEL NAME...",
		Short: "Show a record, why it is in its state, what it depends on and what depends on it",
		Long: `Show a record, why it is in its state, what it depends on and what depends on it.

JSON gives one object for one NAME, and else a list.`,
		Example: `  xosctl describe pod web
  xosctl describe secret/login -n shop --show-secrets`,
		ValidArgsFunction: a.completeRecords,
		RunE: func(cmd *cobra.Command, args []string) error {
			g, err := a.graph(cmd.Context())
			if err != nil {
				return err
			}
			found, err := findAll(cmd, g, args, scope)
			if err != nil {
				return err
			}
			defer a.warnUnreadable(g)
			if output.json() {
				return a.describeJSON(cmd.Context(), g, found, showSecrets)
			}
			for i, r := range found {
				near := neighboursOf(g, r)
				if g.Err() != nil {
					break
				}
				if i > 0 {
					a.out.Linef("")
				}
				a.describe(cmd.Context(), g, r, near, showSecrets)
			}
			return g.Err()
		},
	}
	addScopeFlags(cmd, &scope)
	addShowSecretsFlag(cmd, &showSecrets)
	output.addTo(cmd)
	return cmd
}

// neighbours are the records next to one, those that need attention first.
type neighbours struct {
	needs, neededBy []models.Record
	missing         []string
}

func neighboursOf(g *records.Graph, r models.Record) neighbours {
	needs, missing := recordgraph.Needs(g.Reader(), r)
	ends := func(edges []recordgraph.Edge) (list []models.Record) {
		for _, edge := range edges {
			list = append(list, edge.Record)
		}
		return byUrgency(g, list)
	}
	return neighbours{ends(needs), ends(recordgraph.NeededBy(g.Reader(), r)), missing}
}

type description struct {
	summary
	Chart     *releaseSummary       `json:"chart,omitempty"`
	Fields    json.RawMessage       `json:"fields"`
	Objects   []models.ObjectResult `json:"objects"`
	DependsOn []summary             `json:"dependsOn"`
	Missing   []string              `json:"missing"`
	NeededBy  []summary             `json:"neededBy"`
}

func (a *app) describeJSON(ctx context.Context, g *records.Graph, found []models.Record, showSecrets bool) error {
	var list []description
	for _, r := range found {
		near := neighboursOf(g, r)
		objects, _, _ := a.objectsOf(ctx, g, r) // The real core keeps none.
		list = append(list, description{
			summary: summarize(g, r), Fields: render.JSON(r, g.Status(r).State, showSecrets), Objects: append([]models.ObjectResult{}, objects...),
			Chart: releaseOf(r, showSecrets), DependsOn: summaries(g, near.needs), Missing: append([]string{}, near.missing...), NeededBy: summaries(g, near.neededBy),
		})
	}
	switch {
	case g.Err() != nil:
		return g.Err()
	case len(list) == 1:
		return printObject(a, list[0])
	}
	return printJSON(a, list)
}

func (a *app) describe(ctx context.Context, g *records.Graph, r models.Record, near neighbours, showSecrets bool) {
	now := time.Now()
	var head [][]string
	add := func(title, value string) {
		if value != "" {
			head = append(head, []string{title + ":", render.Line(value)})
		}
	}
	add("Name", records.Name(r))
	add("Model", r.GetLeafModelName())
	add("ID", fmt.Sprint(r.GetId()))
	add("Namespace", strings.Join(g.Namespaces(r), ", "))
	add("Cluster", g.Cluster(r))
	head = append(head, []string{"State:", a.out.State(g.Status(r).State)})
	add("Why", g.Why(r, now))
	add("Object", r.GetBackendHandle())
	add("Pod IP", models.Get(r, "pod_ip").Text())
	add("Created", moment(r.GetCreated(), now))
	add("Edited", moment(r.GetUpdated(), now))
	a.out.Table(head)

	a.describeRelease(r, showSecrets)
	a.out.Linef("\nFields:")
	for line := range strings.Lines(render.Sheet{Graph: g, ShowSecrets: showSecrets}.Text(r)) {
		fmt.Fprint(a.out, "  ", line)
	}
	docs, _ := manifest.Parse([]byte(models.Get(r, "resource_definition").Text())) // The status says why there are none.
	var objects, needs, neededBy [][]string
	for _, object := range manifest.Objects(docs) {
		objects = append(objects, []string{render.Line("  " + object.GetKind() + "/" + object.GetName()), render.Line(object.GetNamespace())})
	}
	if !a.describeObjects(ctx, g, r) {
		a.section("Objects", objects)
	}
	for _, missing := range near.missing {
		needs = append(needs, []string{"  " + render.Line(missing), "Missing"})
	}
	for _, other := range near.needs {
		needs = append(needs, a.stateRow("  ", g, other, now))
	}
	for _, other := range near.neededBy {
		neededBy = append(neededBy, a.stateRow("  ", g, other, now))
	}
	a.section("Depends on", needs)
	a.section("Needed by", neededBy)
}

func moment(seconds float64, now time.Time) string {
	return fmt.Sprintf("%s (%s ago)", models.Time(seconds).Format(time.RFC3339), render.Age(seconds, now))
}

func (a *app) section(title string, rows [][]string) {
	const mostShown = 30
	if len(rows) == 0 {
		return
	}
	a.out.Linef("\n%s:", title)
	a.out.Table(rows[:min(len(rows), mostShown)])
	if len(rows) > mostShown {
		a.out.Linef("  and %d more", len(rows)-mostShown)
	}
}
