package cli

import (
	"cmp"
	"context"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/xosync/xosync/cmd/xosctl/internal/render"
	"github.com/xosync/xosync/pkg/ops"
)

func (a *app) fleetPlan() *cobra.Command {
	var (
		f      fleetFlags
		output listFormat
	)
	cmd := &cobra.Command{
		Use:   "plan -f PATH --name NAME",
		Short: "Show what a fleet apply would do, for each group of clusters that would change alike",
		Long: `Show what a fleet apply would do. It asks each cluster, and shows those that would change alike as one group.

It changes nothing. The exit status is 0 for no change, 1 for changes, and 2 for a refusal or an error.`,
		Example: "  xosctl fleet plan -f app.yaml --name shop --clusters env=prod --stage ring=canary",
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 {
				a.fail(usage(cmd))
				return statusTrouble
			}
			differs, refused, err := a.planFleet(cmd.Context(), &f, output)
			switch {
			case err != nil:
				a.fail(err)
				return statusTrouble
			case refused:
				return statusTrouble
			case differs:
				return statusDiffers
			}
			return nil
		},
	}
	// These are taken so that one line of a script can serve both commands.
	new(followFlags).add(cmd)
	cmd.Flags().VisitAll(func(flag *pflag.Flag) { flag.Hidden = true })
	f.add(cmd)
	output.addTo(cmd)
	cmd.SetFlagErrorFunc(func(_ *cobra.Command, err error) error {
		a.fail(err)
		return statusTrouble
	})
	return cmd
}

func (a *app) planFleet(ctx context.Context, f *fleetFlags, output listFormat) (differs, refused bool, err error) {
	spec, applied, err := a.applyFleet(ctx, f, true)
	if err != nil {
		return false, false, err
	}
	groups, err := ops.PlanFleet(ctx, a.core, spec, applied.Status)
	if err != nil {
		return false, false, err
	}
	differs = applied.NewVersion || applied.NewPolicy || slices.ContainsFunc(groups, func(g ops.FleetGroup) bool { return len(g.Changes) > 0 })
	refused = slices.ContainsFunc(groups, func(g ops.FleetGroup) bool { return g.Error != "" || ops.Forecast{Forecast: g.Forecast}.Refused() })
	if output.json() {
		return differs, refused, printJSON(a, groups)
	}
	for i, stage := range applied.Status.Stages {
		var names []string
		for _, m := range stage.Members {
			names = append(names, m.Cluster)
		}
		a.out.Linef("stage %d (%s): %s", i+1, render.Line(stage.Name), render.Clusters(names))
	}
	for _, g := range groups {
		if a.out.Linef("\n== %s", render.Clusters(g.Clusters)); g.Error != "" || g.Unasked != "" {
			a.out.Linef("No plan: %s", render.Line(cmp.Or(g.Error, g.Unasked)))
		} else {
			a.out.Forecast(ops.Forecast{Forecast: g.Forecast, Clusters: g.Clusters[:1]})
		}
	}
	return differs, refused, nil
}
