package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/xosync/xosync/cmd/xosctl/internal/render"
	"github.com/xosync/xosync/models"
	"github.com/xosync/xosync/pkg/recordgraph"
	"github.com/xosync/xosync/pkg/records"
)

func init() { register(groupRead, statusCommand) }

// statusRows is what fits on one screen.
const statusRows = 20

func statusCommand(a *app) *cobra.Command {
	var scope records.Scope
	var all, check bool
	var output listFormat
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show everything that is not OK, and why",
		Long: `Show everything that is not OK, and why. JSON is a list of all those records, and is empty if there are none.

With --check the exit status is 1 if anything needs attention.`,
		Example: `  xosctl status
  xosctl status -n shop --all
  xosctl status --check -o json`,
		Args: between(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			g, err := a.graph(cmd.Context())
			if err != nil {
				return err
			}
			list, omitted := g.Survey(scope)
			list = slices.DeleteFunc(list, func(r models.Record) bool { return recordgraph.Foreign(g.Reader(), r) })
			troubled := byUrgency(g, slices.DeleteFunc(slices.Clone(list), func(r models.Record) bool { return g.Status(r).Settled() }))
			if err := g.CheckScope(scope); err != nil && (check || g.Err() != nil) {
				return err
			}
			a.warnUnreadable(g)
			if output.json() {
				err = printJSON(a, summaries(g, troubled))
			} else {
				unheard := unheardClusters(g, list)
				a.noteDoubts(cmd.Context(), unheard)
				a.printSilences(unheard)
				a.printStatus(g, tally(g, list, omitted), troubled, all)
			}
			if err = cmp.Or(g.Err(), err); err == nil && check && len(troubled)+len(g.Unreadable) > 0 {
				return exitStatus(1)
			}
			return err
		},
	}
	addScopeFlags(cmd, &scope)
	output.addTo(cmd)
	cmd.Flags().BoolVar(&all, "all", false, "list every record that is not OK, however many")
	cmd.Flags().BoolVar(&check, "check", false, "exit with 1 if anything needs attention")
	return cmd
}

func (a *app) printStatus(g *records.Graph, counts string, troubled []models.Record, all bool) {
	if len(troubled) == 0 {
		a.out.Linef("Nothing needs attention: %s.", counts)
		return
	}
	shown := troubled
	if !all {
		shown = troubled[:min(len(troubled), statusRows)]
	}
	rows, now := [][]string{{"RECORD", "NAMESPACE", "STATE", "WHY"}}, time.Now()
	for _, r := range shown {
		rows = append(rows, slices.Insert(a.stateRow("", g, r, now), 1, cmp.Or(render.Line(strings.Join(g.Namespaces(r), ",")), "-")))
	}
	a.out.Table(rows)
	if len(troubled) > len(shown) {
		a.out.Linef("and %d more, which --all lists", len(troubled)-len(shown))
	}
	a.out.Linef("\n%s. For more: xosctl describe %s", counts, records.Ref(troubled[0]))
}

// tally reads like "1 Failed, 12 OK". The records that were omitted from the list are OK.
func tally(g *records.Graph, list []models.Record, omitted int) string {
	counts := map[models.State]int{models.StateOK: omitted}
	for _, r := range list {
		counts[g.Status(r).State]++
	}
	var parts []string
	for _, state := range recordgraph.States() {
		if counts[state] > 0 {
			parts = append(parts, fmt.Sprint(counts[state], " ", state))
		}
	}
	return cmp.Or(strings.Join(parts, ", "), "no records")
}
