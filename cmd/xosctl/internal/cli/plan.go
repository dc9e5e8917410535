package cli

import (
	"errors"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/xosync/xosync/pkg/ops"
	"github.com/xosync/xosync/pkg/records"
)

func init() { register(groupFiles, planCommand) }

// planner is the command plan with its subcommands, each of which takes the arguments of its namesake.
type planner struct {
	*app
	output planFormat
}

func planCommand(a *app) *cobra.Command {
	p := &planner{app: a, output: "text"}
	cmd := p.apply("plan -f PATH", "Show what an apply, a delete, a rollback or a sync would do in the cluster")
	cmd.Long = `Show what an apply would do to each object in the cluster, with a diff against the live object. It changes nothing.

xosync answers through xoscore with its own decisions, which the API server checks in a dry run, so it needs no kubeconfig.
The exit status is 0 for no change, 1 for changes, and 2 for a refusal or an error.`
	cmd.Example = `  xosctl plan -f manifests/ --name shop -n shop
  xosctl plan delete resource shop
  xosctl plan rollback shop
  xosctl plan sync apps --source production --prune -o markdown`
	cmd.PersistentFlags().VarP(&p.output, "output", "o", "`format`: text, json or markdown")
	completeFlag(cmd, "output", words("text", "json", "markdown"))
	cmd.SetFlagErrorFunc(func(_ *cobra.Command, err error) error {
		a.fail(err)
		return statusTrouble
	})
	cmd.AddCommand(p.apply("apply -f PATH", "Show what an apply would do, as plan -f does"), p.delete(), p.rollback(), p.sync())
	return cmd
}

func (p *planner) apply(use, short string) *cobra.Command {
	var target targetFlags
	cmd := p.command(use, short, between(0, 0), func(cmd *cobra.Command, _ []string) ([]ops.Operation, error) {
		return p.planApply(cmd.Context(), &target)
	})
	cmd.Example = "  xosctl plan apply -f recipe.yaml -o json"
	target.add(cmd)
	return cmd
}

func (p *planner) delete() *cobra.Command {
	var f deleteFlags
	cmd := p.command(deleteUse, "Show what a delete would do", cobra.ArbitraryArgs, func(cmd *cobra.Command, args []string) ([]ops.Operation, error) {
		preview, err := p.previewDeletion(cmd, args, &f)
		return []ops.Operation{preview.Delete(f.options(false))}, err
	})
	cmd.Example = "  xosctl plan delete resource shop --delete-claims"
	cmd.ValidArgsFunction = p.completeRecords
	f.add(cmd)
	return cmd
}

func (p *planner) rollback() *cobra.Command {
	var f rollbackFlags
	cmd := p.command(rollbackUse, "Show what a rollback would do", between(1, 2), func(cmd *cobra.Command, args []string) ([]ops.Operation, error) {
		return []ops.Operation{f.operation(cmd, args)}, nil
	})
	cmd.Example = "  xosctl plan rollback shop --to-revision 2"
	cmd.ValidArgsFunction = p.completeRecords
	f.add(cmd)
	return cmd
}

func (p *planner) sync() *cobra.Command {
	var f sourceFlags
	cmd := p.command("sync DIR --source NAME", "Show what a sync would do", between(1, 1), func(cmd *cobra.Command, args []string) ([]ops.Operation, error) {
		source, err := p.readSource(cmd.Context(), args[0], &f)
		return []ops.Operation{ops.Sync(source)}, err
	})
	cmd.Example = "  xosctl plan sync apps --source production --prune"
	f.add(cmd)
	return cmd
}

func (p *planner) command(use, short string, check cobra.PositionalArgs, read func(*cobra.Command, []string) ([]ops.Operation, error)) *cobra.Command {
	cmd := &cobra.Command{
		Use: use, Short: short, Args: cobra.ArbitraryArgs,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := check(cmd, args); err != nil {
				return p.show(ops.Forecast{}, err)
			}
			operations, err := read(cmd, args)
			if err == nil {
				_, err = p.client()
			}
			if err != nil {
				return p.show(ops.Forecast{}, err)
			}
			return p.show(ops.PlanObjects(cmd.Context(), p.core, operations...))
		},
	}
	// These mean nothing to a plan, and are taken so that one line of a script can serve both commands.
	new(writeFlags).add(cmd)
	new(guardFlags).add(cmd)
	cmd.Flags().VisitAll(func(flag *pflag.Flag) { flag.Hidden = true })
	return cmd
}

// show prints what is known, and returns the exit status.
func (p *planner) show(forecast ops.Forecast, failure error) error {
	for _, change := range forecast.Records {
		if change.Note != "" {
			forecast.Notes = append(forecast.Notes, records.Label(change.Record)+" "+string(change.Action)+": "+change.Note)
		}
	}
	switch forecast.Incomplete = forecast.Incomplete || failure != nil; {
	case p.output == "markdown":
		p.out.ForecastMarkdown(forecast, failure)
	case failure != nil && len(forecast.Changes) == 0:
	case p.output == "json":
		for _, note := range forecast.Notes {
			p.notef("note: %s", note)
		}
		failure = errors.Join(failure, printJSON(p.app, forecast.Changes))
	default:
		p.out.Forecast(forecast)
	}
	switch {
	case failure != nil:
		p.fail(failure)
		return statusTrouble
	case forecast.Refused():
		return statusTrouble
	case len(forecast.Changes) > 0 || forecast.Incomplete:
		return statusDiffers
	}
	return nil
}

// planFormat is the -o of plan.
type planFormat string

func (f *planFormat) Set(word string) error {
	known := map[string]planFormat{"text": "text", "table": "text", "json": "json", "markdown": "markdown", "md": "markdown"}
	if known[word] == "" {
		return errors.New("it takes text, json or markdown")
	}
	*f = known[word]
	return nil
}

func (f *planFormat) String() string { return string(*f) }
func (*planFormat) Type() string     { return "format" }
