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
	"github.com/xosync/xosync/pkg/ops"
	"github.com/xosync/xosync/pkg/records"
)

func init() { register(groupRead, historyCommand) }

func historyCommand(a *app) *cobra.Command {
	var scope records.Scope
	var number int32
	var showSecrets bool
	var output listFormat
	cmd := &cobra.Command{
		Use:   "history [MODEL] NAME",
		Short: "List a record's latest edits, with who made them and when",
		Long:  "List a record's latest edits, with who made them and when. With no MODEL, NAME is a resource record's.",
		Example: `  xosctl history shop
  xosctl history configmap settings --revision 3`,
		Args:              between(1, 2),
		ValidArgsFunction: a.completeRecords,
		RunE: func(cmd *cobra.Command, args []string) error {
			g, r, err := a.lookUp(cmd, orResource(args), scope)
			if err != nil {
				return err
			}
			edits, err := ops.History(cmd.Context(), a.core, r)
			if err != nil {
				return err
			}
			if !cmd.Flags().Changed("revision") {
				if output.json() {
					return printJSON(a, historyEntries(edits))
				}
				a.out.Table(historyRows(edits, time.Now()))
				return nil
			}
			i, err := edits.Index(number)
			if err != nil {
				return err
			}
			change, earlier := ops.Change{Record: edits[i].Record, Fields: edits[i].Fields}, "nothing earlier is kept"
			if i > 0 {
				change.Before, earlier = edits[i-1].Record, fmt.Sprint("revision ", edits[i-1].Number)
			}
			diff := a.diffTo(output, func(screen render.Screen) {
				screen.Diff(render.Sheet{Graph: g, ShowSecrets: showSecrets}, nil, change, earlier, fmt.Sprint("revision ", number))
			})
			if output.json() && g.Err() == nil {
				entry := historyEntries(edits)[i]
				entry.Diff = diff
				return printObject(a, entry)
			}
			return g.Err()
		},
	}
	addScopeFlags(cmd, &scope)
	output.addTo(cmd)
	addShowSecretsFlag(cmd, &showSecrets)
	cmd.Flags().Int32Var(&number, "revision", 0, "show what the edit of this `number` changed")
	return cmd
}

type historyEntry struct {
	Revision int32     `json:"revision"`
	Time     time.Time `json:"time"`
	User     string    `json:"user"`
	Fields   []string  `json:"fields"`
	Note     string    `json:"note"`
	Diff     string    `json:"diff,omitempty"`
}

func historyEntries(edits ops.Revisions) (list []historyEntry) {
	for _, edit := range edits {
		list = append(list, historyEntry{
			Revision: edit.Number, Time: models.Time(edit.Time).UTC(), User: edit.User, Fields: append([]string{}, edit.Fields...), Note: edit.Note,
		})
	}
	return list
}

func historyRows(edits ops.Revisions, now time.Time) [][]string {
	rows := [][]string{{"REVISION", "TIME", "AGE", "USER", "CHANGED"}}
	hasCharts := slices.ContainsFunc(edits, func(edit ops.Revision) bool { return releaseOf(edit.Record, true) != nil })
	if hasCharts {
		rows[0] = append(rows[0], "CHART", "DIGEST")
	}
	for _, edit := range edits {
		changed := cmp.Or(strings.Join(edit.Fields, ", "), "(nothing)")
		if edit.Number == 1 {
			changed = "(created)"
		}
		if edit.Note != "" {
			changed += " (" + edit.Note + ")"
		}
		rows = append(rows, []string{
			fmt.Sprint(edit.Number), models.Time(edit.Time).Format(time.RFC3339), render.Age(edit.Time, now),
			cmp.Or(render.Line(edit.User), "-"), render.Line(changed),
		})
		if hasCharts {
			rows[len(rows)-1] = append(rows[len(rows)-1], chartColumns(edit.Record)...)
		}
	}
	return rows
}
