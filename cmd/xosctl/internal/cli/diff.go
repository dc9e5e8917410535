package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/xosync/xosync/cmd/xosctl/internal/render"
	"github.com/xosync/xosync/models"
	"github.com/xosync/xosync/pkg/ops"
	"github.com/xosync/xosync/pkg/records"
)

func init() { register(groupFiles, diffCommand) }

// The exit statuses of diff, as diff(1) and kubectl have them.
const (
	statusDiffers exitStatus = 1
	statusTrouble exitStatus = 2
)

func diffCommand(a *app) *cobra.Command {
	var target targetFlags
	var showSecrets bool
	var output listFormat
	trouble := func(_ *cobra.Command, err error) error {
		a.fail(err)
		return statusTrouble
	}
	cmd := &cobra.Command{
		Use:   "diff -f PATH",
		Short: "Show what apply would change in the records",
		Long: `Show what apply would change in the records, with secret values masked.

The exit status is 0 for no change, 1 for changes and 2 for an error.`,
		Example: `  xosctl diff -f recipe.yaml
  xosctl diff -f manifests/ --name shop`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 {
				return trouble(cmd, usage(cmd))
			}
			differs, err := a.diff(cmd.Context(), &target, showSecrets, output)
			if err != nil {
				return trouble(cmd, err)
			}
			if differs {
				return statusDiffers
			}
			return nil
		},
	}
	target.add(cmd)
	output.addTo(cmd)
	addShowSecretsFlag(cmd, &showSecrets)
	cmd.SetFlagErrorFunc(trouble)
	return cmd
}

func (a *app) diff(ctx context.Context, target *targetFlags, showSecrets bool, output listFormat) (differs bool, err error) {
	operations, err := a.planApply(ctx, target)
	if err != nil {
		return false, err
	}
	core, err := a.client()
	if err != nil {
		return false, err
	}
	differences := []difference{}
	for _, op := range operations {
		preview, err := ops.Compute(ctx, core, op)
		if err != nil {
			return false, err
		}
		for _, change := range preview.Plan {
			if change.Action == ops.Unchanged {
				continue
			}
			text := a.diffTo(output, func(screen render.Screen) {
				screen.Diff(render.Sheet{Graph: preview.Graph, ShowSecrets: showSecrets}, preview.Plan, change, "stored", "file")
			})
			differences = append(differences, difference{change.Action, models.Leaf(change.Record).Name, records.Name(change.Record), change.Fields, text})
		}
		if err := preview.Graph.Err(); err != nil {
			return false, err
		}
	}
	if output.json() {
		err = printJSON(a, differences)
	}
	return len(differences) > 0, err
}

// diffTo has a diff drawn on standard output, or for JSON returns it as plain text.
func (a *app) diffTo(output listFormat, draw func(render.Screen)) string {
	var text strings.Builder
	if output.json() {
		draw(render.NewScreen(&text))
	} else {
		draw(a.out)
	}
	return text.String()
}

type difference struct {
	Action ops.Action `json:"action"`
	Model  string     `json:"model"`
	Name   string     `json:"name"`
	Fields []string   `json:"fields"`
	Diff   string     `json:"diff"`
}
