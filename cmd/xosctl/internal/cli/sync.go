package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/xosync/xosync/cmd/xosctl/internal/folder"
	"github.com/xosync/xosync/pkg/ops"
	"github.com/xosync/xosync/pkg/yamlfile"
)

func init() { register(groupFiles, syncCommand) }

func syncCommand(a *app) *cobra.Command {
	var f sourceFlags
	var write writeFlags
	cmd := &cobra.Command{
		Use:   "sync DIR --source NAME",
		Short: "Make the records of a source match a folder, in which each subfolder is one record",
		Long: `Make the records of a source match a folder, in which each subfolder is one resource record of its name.

A subfolder's options, dependencies and cluster are in its file ` + folder.SettingsFile + `. If one file is broken, nothing is stored.
Only --prune deletes, and only records of this source.`,
		Example: `  xosctl sync apps --source production --prune --dry-run
  xosctl sync apps --source production --prune --wait`,
		Args: between(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			source, err := a.readSource(cmd.Context(), args[0], &f)
			if err != nil {
				return err
			}
			return a.write(source.Noted(cmd.Context()), write, ops.Sync(source))
		},
	}
	f.add(cmd)
	write.add(cmd)
	return cmd
}

// sourceFlags say how a folder is kept as records.
type sourceFlags struct {
	source  ops.Source
	service string
}

func (f *sourceFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.source.Name, "source", "", "`name` that marks the records of this folder")
	flags.BoolVar(&f.source.Prune, "prune", false, "delete the source's records whose subfolders are gone")
	flags.BoolVarP(&f.source.Confirmed, "yes", "y", false, "prune even if that is more than half of the source's records")
	flags.BoolVar(&f.source.TakeOver, "take-over", false, "take records of the same names that were made by hand or by another source")
	flags.StringVar(&f.source.Commit, "commit", "", "`version` to note in history and the audit log (default: the folder's Git commit)")
	flags.StringVar(&f.service, "service", "", "`name` of the KubernetesService for subfolders that name none")
}

// readSource reads every subfolder, and reports the faults of all of them together.
func (a *app) readSource(ctx context.Context, dir string, f *sourceFlags) (ops.Source, error) {
	source := f.source
	if source.Name == "" {
		return source, errors.New("give the folder's records a name with --source, such as --source production")
	}
	paths, err := folder.Subfolders(dir, func(notice string) { a.notef("warning: %s", notice) })
	if err != nil {
		return source, err
	}
	var faults yamlfile.Errors
	for _, path := range paths {
		member, err := folder.Member(path)
		faults.Add(err)
		member.Cluster = cmp.Or(member.Cluster, f.service)
		member.Definition, err = a.readDefinition(ctx, path, member)
		faults.Add(err)
		source.Members = append(source.Members, member)
	}
	if source.Commit == "" {
		source.Commit = folder.Commit(ctx, dir)
	}
	return source, faults.Err()
}

// readDefinition reads a subfolder as apply -R -f would.
func (a *app) readDefinition(ctx context.Context, path string, member ops.Member) (string, error) {
	files := fileFlags{paths: []string{path}, recursive: true, name: member.Name}
	_ = json.Unmarshal(member.Options["namespace"], &files.namespace) // It may be left out.
	s, err := a.load(ctx, &files)
	switch {
	case err != nil:
		return "", err
	case len(s.recipes) > 0:
		return "", fmt.Errorf("%s holds a recipe, and a subfolder must make one resource record; store recipes with `xosctl apply`", path)
	}
	return s.resources[0].Definition, nil
}
