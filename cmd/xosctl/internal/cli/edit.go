package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"

	"github.com/spf13/cobra"

	"github.com/xosync/xosync/cmd/xosctl/internal/assign"
	"github.com/xosync/xosync/pkg/ops"
	"github.com/xosync/xosync/pkg/records"
	"github.com/xosync/xosync/pkg/yamlfile"
)

func init() { register(groupEdit, editCommand) }

func editCommand(a *app) *cobra.Command {
	var scope records.Scope
	var write writeFlags
	var showSecrets bool
	cmd := &cobra.Command{
		Use:   "edit MODEL NAME",
		Short: "Change a record in your editor",
		Long: `Change a record in $EDITOR: a resource record's manifests, and any other record's fields.

If the result cannot be stored, your text is kept in a file.`,
		Example: `  xosctl edit configmap settings
  EDITOR="code --wait" xosctl edit resource shop --wait`,
		Args:              between(1, 2),
		ValidArgsFunction: a.completeRecords,
		RunE: func(cmd *cobra.Command, args []string) error {
			g, r, err := a.lookUp(cmd, args, scope)
			if err != nil {
				return err
			}
			if err := records.CheckLive(r); err != nil {
				return err
			}
			form, err := assign.NewForm(g, r, showSecrets)
			if err != nil {
				return err
			}
			return a.edit(cmd.Context(), form, write)
		},
	}
	addScopeFlags(cmd, &scope)
	addShowSecretsFlag(cmd, &showSecrets)
	write.add(cmd)
	return cmd
}

func (a *app) edit(ctx context.Context, form *assign.Form, write writeFlags) error {
	file, err := os.CreateTemp("", "xosctl-edit-*.yaml")
	if err != nil {
		return err
	}
	keep := false
	defer func() {
		if !keep {
			_ = os.Remove(file.Name()) // It is only a copy.
		}
	}()
	if _, err := file.Write(form.Text); errors.Join(err, file.Close()) != nil {
		return fmt.Errorf("cannot write %s; set TMPDIR to a directory with room", file.Name())
	}
	if err := a.runEditor(ctx, file.Name()); err != nil {
		return err
	}
	edited, err := yamlfile.ReadFile(file.Name())
	if err == nil && (bytes.Equal(edited, form.Text) || len(bytes.TrimSpace(edited)) == 0) {
		a.notef("Edit cancelled; nothing was changed.")
		return nil
	}
	var changes ops.Plan
	if err == nil {
		changes, err = a.commit(ctx, write.dryRun, func(g *records.Graph) (ops.Plan, error) { return form.Plan(g, edited) })
	}
	if keep = err != nil; keep {
		return fmt.Errorf("%w\nNothing was stored; your text is in %s", err, file.Name())
	}
	a.report(changes, write)
	return a.settle(ctx, write, changes)
}

func (a *app) runEditor(ctx context.Context, path string) error {
	editor := cmp.Or(os.Getenv("EDITOR"), os.Getenv("VISUAL"), "vi")
	// The variable is a command line, as it is for git. The path stays an argument.
	cmd := exec.CommandContext(ctx, "sh", "-c", editor+` "$1"`, "sh", path)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = a.in, a.out.Writer, a.err.Writer
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("the editor %q failed (%w), so nothing was changed; name another in EDITOR", editor, err)
	}
	return nil
}
