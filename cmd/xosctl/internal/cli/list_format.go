package cli

import (
	"encoding/json"
	"errors"

	"github.com/spf13/cobra"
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
