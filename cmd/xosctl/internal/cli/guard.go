package cli

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/xosync/xosync/cmd/xosctl/internal/render"
	"github.com/xosync/xosync/models"
	"github.com/xosync/xosync/pkg/coreclient"
	"github.com/xosync/xosync/pkg/ops"
	"github.com/xosync/xosync/pkg/records"
)

// guardFlags ask xoscore to undo an edit that fails.
type guardFlags struct {
	on       bool
	deadline time.Duration
}

func (f *guardFlags) add(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.on, "rollback-on-failure", false, "have xoscore return a resource record to its last good revision if this edit fails")
	cmd.Flags().DurationVar(&f.deadline, "deadline", 0, "with --rollback-on-failure, how long the record gets to turn OK (default: --timeout)")
}

func (f guardFlags) within(timeout time.Duration) time.Duration {
	for _, limit := range []time.Duration{f.deadline, timeout} {
		if limit > 0 {
			return limit
		}
	}
	return defaultTimeout
}

// guarded returns the context to write with. It refuses a core that would store the edit and not guard it.
func (a *app) guarded(cmd *cobra.Command, f guardFlags) (context.Context, error) {
	switch {
	case cmd.Flags().Changed("deadline") && (!f.on || f.deadline <= 0):
		return nil, errors.New("--deadline must be above 0, and goes with --rollback-on-failure")
	case !f.on:
		return cmd.Context(), nil
	}
	timeout, err := cmd.Flags().GetDuration("timeout")
	if err != nil {
		return nil, err
	}
	core, err := a.client()
	if err == nil {
		_, err = core.Guard(cmd.Context(), 0)
	}
	return coreclient.WithGuard(cmd.Context(), f.within(timeout)), err
}

// settleGuards waits for the core's verdict on each guarded edit, if the flags ask for that.
func (a *app) settleGuards(ctx context.Context, f guardFlags, write writeFlags, changes ops.Plan) error {
	var faults []error
	for _, change := range changes {
		switch {
		case !f.on || change.Action != ops.Created && change.Action != ops.Changed:
		case models.Leaf(change.Record) != models.KubernetesResourceInstance:
			a.notef("warning: %s is not rolled back on failure; only resource records are", render.Line(records.Label(change.Record)))
		case write.wait && !write.dryRun:
			// The edit and its rollback each get the deadline.
			limit := 2*f.within(write.timeout) + write.timeout
			if write.timeout == 0 {
				limit = 0
			}
			faults = append(faults, ops.WaitForGuard(ctx, a.core, change.Record, limit))
		}
	}
	return errors.Join(faults...)
}
