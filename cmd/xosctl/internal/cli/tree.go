package cli

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/xosync/xosync/models"
	"github.com/xosync/xosync/pkg/recordgraph"
	"github.com/xosync/xosync/pkg/records"
)

func init() { register(groupRead, treeCommand) }

func treeCommand(a *app) *cobra.Command {
	var scope records.Scope
	var output listFormat
	cmd := &cobra.Command{
		Use:   "tree MODEL NAME",
		Short: "Draw all that a record depends on, and all that depends on it",
		Long: `Draw all that a record depends on, and all that depends on it, each with its state.

A record that is reached in several ways is drawn once, at the nearest.`,
		Example: `  xosctl tree pod web
  xosctl tree namespace shop`,
		Args:              between(1, 2),
		ValidArgsFunction: a.completeRecords,
		RunE: func(cmd *cobra.Command, args []string) error {
			g, r, err := a.lookUp(cmd, args, scope)
			if err != nil {
				return err
			}
			graph, now := g.Snapshot(), time.Now()
			if output.json() {
				return a.printTree(g, graph, r)
			}
			rows := [][]string{a.stateRow("", g, r, now)}
			var draw func(branches map[models.Key][]models.Record, key models.Key, indent string)
			draw = func(branches map[models.Key][]models.Record, key models.Key, indent string) {
				for i, child := range branches[key] {
					twig, below := "├── ", "│   "
					if i == len(branches[key])-1 {
						twig, below = "└── ", "    "
					}
					rows = append(rows, a.stateRow(indent+twig, g, child, now))
					draw(branches, models.KeyOf(child), indent+below)
				}
			}
			for _, side := range []struct {
				title string
				edges func(models.Key) []recordgraph.Edge
			}{{"Depends on:", graph.Needs}, {"Needed by:", graph.NeededBy}} {
				if branches := spanningTree(models.KeyOf(r), side.edges); len(branches) > 0 {
					rows = append(rows, []string{""}, []string{side.title})
					draw(branches, models.KeyOf(r), "")
				}
			}
			if g.Err() == nil {
				a.out.Table(rows)
				a.warnUnreadable(g)
			}
			for _, missing := range graph.Missing(models.KeyOf(r)) {
				a.notef("warning: it also depends on %s, which is missing", missing)
			}
			return g.Err()
		},
	}
	addScopeFlags(cmd, &scope)
	output.addTo(cmd)
	return cmd
}

// branch is a record in a tree. Only the root has both sides.
type branch struct {
	summary
	DependsOn []branch `json:"dependsOn,omitempty"`
	NeededBy  []branch `json:"neededBy,omitempty"`
	Missing   []string `json:"missing,omitempty"`
}

func (a *app) printTree(g *records.Graph, graph *recordgraph.Graph, r models.Record) error {
	key := models.KeyOf(r)
	needs, neededBy := spanningTree(key, graph.Needs), spanningTree(key, graph.NeededBy)
	var grow func(r models.Record, needs, neededBy map[models.Key][]models.Record) branch
	grow = func(r models.Record, needs, neededBy map[models.Key][]models.Record) branch {
		b := branch{summary: summarize(g, r)}
		for _, next := range needs[models.KeyOf(r)] {
			b.DependsOn = append(b.DependsOn, grow(next, needs, nil))
		}
		for _, next := range neededBy[models.KeyOf(r)] {
			b.NeededBy = append(b.NeededBy, grow(next, nil, neededBy))
		}
		return b
	}
	root := grow(r, needs, neededBy)
	if root.Missing = graph.Missing(key); g.Err() != nil {
		return g.Err()
	}
	a.warnUnreadable(g)
	return printObject(a, root)
}

// spanningTree returns the children of each record that can be reached from root, breadth first.
func spanningTree(root models.Key, edges func(models.Key) []recordgraph.Edge) map[models.Key][]models.Record {
	branches, seen := map[models.Key][]models.Record{}, map[models.Key]bool{root: true}
	for queue := []models.Key{root}; len(queue) > 0; queue = queue[1:] {
		for _, edge := range edges(queue[0]) {
			if key := models.KeyOf(edge.Record); !seen[key] {
				seen[key], queue = true, append(queue, key)
				branches[queue[0]] = append(branches[queue[0]], edge.Record)
			}
		}
	}
	return branches
}
