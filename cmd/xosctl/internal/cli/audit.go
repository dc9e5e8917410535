package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/xosync/xosync/cmd/xosctl/internal/render"
	"github.com/xosync/xosync/models"
	"github.com/xosync/xosync/pkg/records"
)

func init() { register(groupRead, auditCommand) }

// auditRows is how many entries a table shows unless --limit says otherwise.
const auditRows = 100

func auditCommand(a *app) *cobra.Command {
	var (
		filter models.AuditFilter
		output listFormat
		limit  uint
	)
	cmd := &cobra.Command{
		Use:   "audit [MODEL [NAME]]",
		Short: "List who wrote what, what was refused, and failed logins",
		Long: `List who wrote what, what was refused, and failed logins, oldest first. It needs xoscore.

The record may be one that no longer exists. Its NAME is the one that it had at the time, or id:N.`,
		Example: `  xosctl audit --since 1h
  xosctl audit resource shop
  xosctl audit --user ann@example.org --since 2026-03-01 --until 2026-04-01 -o json`,
		Args:              between(0, 2),
		ValidArgsFunction: a.completeRecords,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := selectRecord(cmd, args, &filter); err != nil {
				return err
			}
			if !cmd.Flags().Changed("limit") && !output.json() {
				limit = auditRows
			}
			core, err := a.client()
			if err != nil {
				return err
			}
			entries, more, err := core.Audit(cmd.Context(), filter, int(limit))
			switch {
			case err != nil:
				return err
			case more:
				a.notef("These are the latest %d entries; --limit 0 lists the older ones too.", len(entries))
			}
			if output.json() {
				return printJSON(a, entries)
			} else if len(entries) == 0 {
				a.notef("No entries found.")
				return nil
			}
			rows := [][]string{{"TIME", "USER", "SOURCE", "VERB", "RECORD", "DETAIL"}}
			for _, e := range entries {
				rows = append(rows, auditRow(e))
			}
			a.out.Table(rows)
			return nil
		},
	}
	output.addTo(cmd)
	flags := cmd.Flags()
	flags.StringVar(&filter.User, "user", "", "only the entries of the user of this `name`")
	flags.Var((*timeFlag)(&filter.Since), "since", "only from this `time` on: an age such as 2h or 7d, a date, or an RFC 3339 time")
	flags.Var((*timeFlag)(&filter.Until), "until", "only before this `time`")
	flags.UintVar(&limit, "limit", 0, fmt.Sprintf("only the latest `N` entries; 0 is all (default %d for a table, and all for JSON)", auditRows))
	return cmd
}

func selectRecord(cmd *cobra.Command, args []string, filter *models.AuditFilter) (err error) {
	if len(args) == 0 {
		return nil
	}
	var names []string
	if filter.Model, names, err = splitModel(records.ParseModel, args); err != nil || len(names) == 0 {
		return err
	} else if len(names) > 1 {
		return usage(cmd)
	}
	filter.Name, filter.ID = nameOrID(names[0])
	return nil
}

// nameOrID reads NAME or id:N, for a record that may not be there to look up.
func nameOrID(word string) (name string, id int32) {
	digits, marked := strings.CutPrefix(word, "id:")
	if n, err := strconv.ParseInt(digits, 10, 32); marked && err == nil && n > 0 {
		return "", int32(n)
	}
	return word, 0
}

func auditRow(e models.AuditEntry) []string {
	record := e.Model
	if e.Name != "" {
		record += "/" + e.Name
	} else if e.ID != 0 {
		record += fmt.Sprint("/id:", e.ID)
	}
	if e.Refused {
		e.Message = "refused: " + e.Message
	}
	details := slices.DeleteFunc([]string{strings.Join(e.Fields, ", "), e.Message, e.Note}, func(text string) bool { return text == "" })
	row := []string{e.Time.Local().Format(time.RFC3339), e.User, e.Source, e.Verb, record}
	for i, cell := range row {
		row[i] = cmp.Or(render.Line(cell), "-")
	}
	return append(row, render.Line(strings.Join(details, "; ")))
}

// timeFlag is a moment, given as such or by its age.
type timeFlag time.Time

func (f *timeFlag) Set(word string) error {
	if count, inDays := strings.CutSuffix(word, "d"); inDays {
		if days, err := strconv.ParseUint(count, 10, 16); err == nil {
			word = fmt.Sprint(24*days, "h")
		}
	}
	if age, err := time.ParseDuration(word); err == nil && age >= 0 {
		*f = timeFlag(time.Now().Add(-age))
		return nil
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", time.DateTime, time.DateOnly} {
		if moment, err := time.ParseInLocation(layout, word, time.Local); err == nil {
			*f = timeFlag(moment)
			return nil
		}
	}
	return errors.New("it takes an age such as 2h or 7d, a date such as 2026-03-01, or a time such as 2026-03-01T12:00:00Z")
}

func (f *timeFlag) String() string {
	if time.Time(*f).IsZero() {
		return ""
	}
	return time.Time(*f).Format(time.RFC3339)
}

func (*timeFlag) Type() string { return "time" }
