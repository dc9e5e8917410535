package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/xosync/xosync/cmd/xosctl/internal/render"
	"github.com/xosync/xosync/models"
	"github.com/xosync/xosync/pkg/manifest"
	"github.com/xosync/xosync/pkg/records"
)

func init() { register(groupLifecycle, testCommand) }

func testCommand(a *app) *cobra.Command {
	var scope records.Scope
	write := writeFlags{wait: true}
	cmd := &cobra.Command{
		Use:   "test RECORD",
		Short: "Run the test hooks of a chart",
		Long: `Run the test hooks of a resource record, one after the other, and wait for them.

It fails at the first test that fails. That leaves the record's own state as it is.`,
		Example:           "  xosctl test shop",
		Args:              between(1, 1),
		ValidArgsFunction: a.completeResource,
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			done, err := a.commit(ctx, false, request(args[0], scope, askForTests))
			if err == nil {
				err = a.settle(ctx, write, done)
			}
			if err != nil {
				return err
			}
			r, err := a.core.Get(ctx, models.KubernetesResourceInstance, done[0].Record.GetId())
			if err != nil {
				return err
			}
			switch run := models.RegisterOf(r).Hooks; {
			case run.Operation != "test":
				return errors.New("no test was run; the cluster's xosync may be of a release that knows no hooks")
			case run.Failure != "":
				return fmt.Errorf("a test has failed: %s", render.Line(run.Failure))
			}
			a.out.Linef("%s passed its tests", render.Line(records.Label(r)))
			return nil
		},
	}
	addScopeFlags(cmd, &scope)
	addTimeoutFlag(cmd, &write.timeout)
	return cmd
}

func askForTests(r models.Record, o *models.Options) error {
	documents, err := documentsOf(r)
	isTest := func(d manifest.Document) bool {
		return strings.Contains(d.Object.GetAnnotations()["helm.sh/hook"], "test")
	}
	if o.TestID = newRequestID(); err == nil && !slices.ContainsFunc(documents, isTest) {
		return fmt.Errorf("%s has no test hooks", records.Label(r))
	}
	return err
}
