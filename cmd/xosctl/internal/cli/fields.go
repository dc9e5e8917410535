package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/xosync/xosync/cmd/xosctl/internal/assign"
	"github.com/xosync/xosync/models"
	"github.com/xosync/xosync/pkg/records"
	"github.com/xosync/xosync/pkg/yamlfile"
)

// fieldFlags are the flags that create and set share.
type fieldFlags struct {
	scope                      records.Scope
	options                    optionFlags
	write                      writeFlags
	image                      string
	literals, files, fromFiles []string
	removed                    []string

	// assignments and data are what load makes of the flags.
	assignments []string
	data        assign.Data
}

func (f *fieldFlags) add(cmd *cobra.Command) {
	addScopeFlags(cmd, &f.scope)
	f.options.addAs(cmd, "default-namespace", "")
	f.write.add(cmd)
	flags := cmd.Flags()
	flags.StringVar(&f.image, "image", "", "a pod's `image`, as NAME:TAG")
	flags.StringArrayVar(&f.literals, "from-literal", nil, "`KEY=VALUE` for a configmap or a secret, in plain text")
	flags.StringArrayVar(&f.files, "from-file", nil, "`[KEY=]PATH` of a file, or a directory of files, for a configmap or a secret")
	flags.StringArrayVar(&f.fromFiles, "set-file", nil, "`FIELD=PATH` of a file that holds a field's text, such as a password")
}

// load reads the files that the flags name, once, since one may be a pipe.
func (f *fieldFlags) load() (err error) {
	if f.image != "" {
		f.assignments = append(f.assignments, "image="+f.image)
	}
	for _, source := range f.fromFiles {
		field, path, ok := strings.Cut(source, "=")
		if !ok {
			return errors.New("--set-file takes FIELD=PATH")
		}
		content, err := yamlfile.ReadFile(path)
		if err != nil {
			return err
		}
		text, err := yamlfile.Decode(content)
		if err != nil {
			return yamlfile.InFile(path, err)
		}
		if line := strings.TrimRight(text, "\n"); !strings.Contains(line, "\n") {
			text = line
		}
		f.assignments = append(f.assignments, field+"="+text)
	}
	f.data, err = assign.ReadData(f.literals, f.files)
	return err
}

// fill gives a draft the arguments and the flags.
func (f *fieldFlags) fill(d *assign.Draft, arguments []string) error {
	if err := errors.Join(d.Assign(arguments), d.Assign(f.assignments), d.SetData(f.data, f.removed)); err != nil {
		return err
	}
	edit, m := f.options.edit(), models.Of(d.Record)
	if edit == nil {
		return nil
	}
	if m.Field(models.OptionsField) == nil {
		return fmt.Errorf("a %s has no options of its own; give --%s to its cluster, as the default for all its records", m, f.options.changed())
	}
	return models.EditOptions(d.Record, edit)
}
