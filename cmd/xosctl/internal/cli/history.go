package cli

import (
	"cmp"
	"fmt"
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
			a.out.Diff(render.Sheet{Graph: g, ShowSecrets: showSecrets}, nil, change, earlier, fmt.Sprint("revision ", number))
			return g.Err()
		},
	}
	addScopeFlags(cmd, &scope)
	addShowSecretsFlag(cmd, &showSecrets)
	cmd.Flags().Int32Var(&number, "revision", 0, "show what the edit of this `number` changed")
	return cmd
}

func historyRows(edits ops.Revisions, now time.Time) [][]string {
	rows := [][]string{{"REVISION", "TIME", "AGE", "USER", "CHANGED"}}
	for _, edit := range edits {
		changed := cmp.Or(strings.Join(edit.Fields, ", "), "(nothing)")
		if edit.Number == 1 {
			changed = "(created)"
		}
		rows = append(rows, []string{
			fmt.Sprint(edit.Number), models.Time(edit.Time).Format(time.RFC3339), render.Age(edit.Time, now),
			cmp.Or(render.Line(edit.User), "-"), render.Line(changed),
		})
	}
	return rows
}
