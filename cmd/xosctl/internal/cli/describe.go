package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/xosync/xosync/cmd/xosctl/internal/records"
	"github.com/xosync/xosync/cmd/xosctl/internal/render"
	"github.com/xosync/xosync/models"
	"github.com/xosync/xosync/pkg/manifest"
	"github.com/xosync/xosync/pkg/recordgraph"
)

func init() { register(groupRead, describeCommand) }

func describeCommand(a *app) *cobra.Command {
	var scope records.Scope
	var showSecrets bool
	cmd := &cobra.Command{
		Use:   "describe MODEL NAME...",
		Short: "Show a record, why it is in its state, what it depends on and what depends on it",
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
			graph := g.Snapshot()
			for i, r := range found {
				if g.Err() != nil {
					break
				}
				if i > 0 {
					a.out.Linef("")
				}
				a.describe(cmd.Context(), g, graph, r, showSecrets)
			}
			a.warnUnreadable(g)
			return g.Err()
		},
	}
	addScopeFlags(cmd, &scope)
	addShowSecretsFlag(cmd, &showSecrets)
	return cmd
}

func (a *app) describe(ctx context.Context, g *records.Graph, graph *recordgraph.Graph, r models.Record, showSecrets bool) {
	now, key := time.Now(), models.KeyOf(r)
	var head [][]string
	add := func(title, value string) {
		if value != "" {
			head = append(head, []string{title + ":", render.Line(value)})
		}
	}
	add("Name", records.Name(r))
	add("Model", r.GetLeafModelName())
	add("ID", fmt.Sprint(r.GetId()))
	add("Namespace", g.Namespace(r))
	add("Cluster", g.Cluster(r))
	head = append(head, []string{"State:", a.out.State(models.StateOf(r))})
	add("Why", g.Why(r, now))
	add("Object", r.GetBackendHandle())
	add("Pod IP", models.Get(r, "pod_ip").Text())
	add("Created", moment(r.GetCreated(), now))
	add("Edited", moment(r.GetUpdated(), now))
	a.out.Table(head)

	a.out.Linef("\nFields:")
	for line := range strings.Lines(render.Sheet{Graph: g, ShowSecrets: showSecrets}.Text(r)) {
		fmt.Fprint(a.out, "  ", line)
	}
	docs, _ := manifest.Parse([]byte(models.Get(r, "resource_definition").Text())) // The status says why there are none.
	var objects [][]string
	for _, object := range manifest.Objects(docs) {
		objects = append(objects, []string{render.Line("  " + object.GetKind() + "/" + object.GetName()), render.Line(object.GetNamespace())})
	}
	if !a.describeObjects(ctx, g, r) {
		a.section("Objects", objects)
	}
	needs := a.neighbours(g, graph.Needs(key), now)
	for _, missing := range graph.Missing(key) {
		needs = append([][]string{{"  " + render.Line(missing), "Missing"}}, needs...)
	}
	a.section("Depends on", needs)
	a.section("Needed by", a.neighbours(g, graph.NeededBy(key), now))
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

// neighbours returns a row for each edge, those that need attention first.
func (a *app) neighbours(g *records.Graph, edges []recordgraph.Edge, now time.Time) (rows [][]string) {
	edges = slices.Clone(edges)
	slices.SortStableFunc(edges, func(a, b recordgraph.Edge) int { return byUrgency(a.Record, b.Record) })
	for _, edge := range edges {
		rows = append(rows, a.stateRow("  ", g, edge.Record, now))
	}
	return rows
}

func (a *app) stateRow(prefix string, g *records.Graph, r models.Record, now time.Time) []string {
	return []string{prefix + render.Line(records.Label(r)), a.out.State(models.StateOf(r)), render.Line(g.Why(r, now))}
}

func byUrgency(a, b models.Record) int {
	return cmp.Compare(slices.Index(records.States, models.StateOf(a)), slices.Index(records.States, models.StateOf(b)))
}
