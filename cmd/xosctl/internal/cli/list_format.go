package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/xosync/xosync/cmd/xosctl/internal/render"
)

// listFormat is the -o of a command that prints a list, as a table or as JSON.
type listFormat string

func (f *listFormat) addTo(cmd *cobra.Command) {
	*f = "table"
	cmd.Flags().VarP(f, "output", "o", "`format`: table or json")
	completeFlag(cmd, "output", words("table", "json"))
}

func (f *listFormat) Set(word string) error {
	if word != "table" && word != "json" {
		return errors.New("it takes table or json")
	}
	*f = listFormat(word)
	return nil
}

func (f *listFormat) String() string { return string(*f) }
func (*listFormat) Type() string     { return "format" }
func (f *listFormat) json() bool     { return *f == "json" }

// printJSON writes an empty list as [], never as null.
func printJSON[T any](a *app, list []T) error { return printObject(a, append([]T{}, list...)) }

func printObject[T any](a *app, value T) error {
	encoder := json.NewEncoder(a.out)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// printRows writes a table whose first row has the titles. In JSON each other row is an object of strings, with the
// titles in lower case as its keys.
func (a *app) printRows(output listFormat, rows [][]string) error {
	if !output.json() {
		a.plainTable(rows)
		return nil
	}
	list := make([]map[string]string, len(rows)-1)
	for i, row := range rows[1:] {
		list[i] = map[string]string{}
		for column, title := range rows[0] {
			list[i][strings.ToLower(title)] = row[column]
		}
	}
	return printJSON(a, list)
}

// plainTable prints rows of users' text, with "-" for an empty cell.
func (a *app) plainTable(rows [][]string) {
	for _, row := range rows {
		for i, cell := range row {
			row[i] = cmp.Or(render.Line(cell), "-")
		}
	}
	a.out.Table(rows)
}

// documentFormat is the flag -o of a command that prints YAML unless it is asked for JSON.
type documentFormat string

func (f *documentFormat) addTo(cmd *cobra.Command) {
	*f = "yaml"
	cmd.Flags().VarP(f, "output", "o", "yaml or json")
	completeFlag(cmd, "output", words("yaml", "json"))
}

func (f *documentFormat) Set(word string) error {
	if word != "yaml" && word != "json" {
		return errors.New("it takes yaml or json")
	}
	*f = documentFormat(word)
	return nil
}

func (f *documentFormat) String() string { return string(*f) }
func (*documentFormat) Type() string     { return "format" }
func (f *documentFormat) json() bool     { return *f == "json" }
