package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"reflect"

	"github.com/spf13/cobra"

	"github.com/xosync/xosync/cmd/xosctl/internal/chart"
	"github.com/xosync/xosync/cmd/xosctl/internal/folder"
	"github.com/xosync/xosync/cmd/xosctl/internal/input"
	"github.com/xosync/xosync/cmd/xosctl/internal/watchdog"
	"github.com/xosync/xosync/models"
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

A subfolder holds manifests, a kustomization or a chart. Its options, dependencies and cluster, and a chart's address and
values, are in its file ` + folder.SettingsFile + `. If one file is broken, nothing is stored.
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
	if err := checkSizeOnDisk(paths); err != nil {
		return source, err
	}
	var faults yamlfile.Errors
	size := 0
	for _, path := range paths {
		member, settings, err := folder.Member(path)
		faults.Add(err)
		member.Cluster = cmp.Or(member.Cluster, f.service)
		err = a.readDefinition(ctx, path, &member, settings)
		if size += len(member.Definition); size > folder.MaxSize {
			return source, sourceTooLarge(path)
		} else if errors.Is(err, watchdog.ErrStopped) {
			return source, err
		}
		faults.Add(err)
		source.Members = append(source.Members, member)
	}
	if source.Commit == "" {
		source.Commit = folder.Commit(ctx, dir)
	}
	return source, faults.Err()
}

// checkSizeOnDisk refuses too many plain manifests before any is parsed. What a chart makes is known only afterwards.
func checkSizeOnDisk(subfolders []string) error {
	var size int64
	for _, path := range subfolders {
		if _, settings, _ := folder.Member(path); !settings.IsChart() {
			// A subfolder that is too large by itself is left to the error that names its file.
			size += min(input.Size(settings.Path), yamlfile.MaxSize)
		}
		if size > folder.MaxSize {
			return sourceTooLarge(path)
		}
	}
	return nil
}

func sourceTooLarge(with string) error {
	return fmt.Errorf("with %s, the subfolders' definitions are larger than the limit of %d MiB; split them among several sources", with, folder.MaxSize>>20)
}

// readDefinition reads a subfolder as apply -R -f would, or the chart that its settings name.
func (a *app) readDefinition(ctx context.Context, path string, member *ops.Member, settings chart.Settings) error {
	files := fileFlags{paths: []string{settings.Path}, recursive: true, name: member.Name, chart: chartFlags{Settings: settings}, storing: true}
	var stated models.Options
	_ = json.Unmarshal(member.Options["namespace"], &stated.Namespace) // Either may be left out.
	_ = json.Unmarshal(member.Options["adopt"], &stated.Adopt)
	_ = json.Unmarshal(member.Options["service_account"], &stated.ServiceAccount)
	files.namespace = stated.Namespace
	files.destination = ops.Resource{Service: member.Cluster, Options: func(o *models.Options) {
		o.Namespace, o.Adopt, o.ServiceAccount = stated.Namespace, stated.Adopt, stated.ServiceAccount
	}}
	plain := chart.Settings{Location: chart.Location{Path: path}}
	if !files.isChart() && !reflect.DeepEqual(settings, plain) {
		return fmt.Errorf("%s has settings for a chart, and %s is none; name one with the setting chart", filepath.Join(path, folder.SettingsFile), settings.Path)
	}
	s, err := a.load(ctx, &files)
	switch {
	case err != nil && files.isChart():
		return fmt.Errorf("%s: %w", path, err)
	case err != nil:
		return err
	case len(s.recipes) > 0:
		return fmt.Errorf("%s holds a recipe, and a subfolder must make one resource record; store recipes with `xosctl apply`", path)
	}
	member.Definition = s.resources[0].Definition
	// A chart settles its namespace where the settings leave it open.
	if s.resources[0].Options(&stated); stated.Namespace != "" {
		member.Options["namespace"], err = json.Marshal(stated.Namespace)
	}
	return err
}
