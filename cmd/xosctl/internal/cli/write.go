package cli

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/xosync/xosync/cmd/xosctl/internal/render"
	"github.com/xosync/xosync/models"
	"github.com/xosync/xosync/pkg/ops"
	"github.com/xosync/xosync/pkg/records"
)

const defaultTimeout = 5 * time.Minute

// writeFlags are the flags of every command that changes records.
type writeFlags struct {
	dryRun, wait bool
	timeout      time.Duration
	// verb, unless empty, is said in place of "changed".
	verb string
}

func (f *writeFlags) add(cmd *cobra.Command) {
	cmd.Flags().VarPF((*dryRunValue)(&f.dryRun), "dry-run", "", "say what would happen, and store nothing").NoOptDefVal = "true"
	cmd.Flags().BoolVar(&f.wait, "wait", false, "wait until the cluster has followed, and fail if it cannot")
	addTimeoutFlag(cmd, &f.timeout)
}

// dryRunValue is a boolean flag that also takes kubectl's words.
type dryRunValue bool

func (v *dryRunValue) String() string   { return strconv.FormatBool(bool(*v)) }
func (v *dryRunValue) Type() string     { return "bool" }
func (v *dryRunValue) IsBoolFlag() bool { return true }

func (v *dryRunValue) Set(word string) error {
	on, known := map[string]bool{"true": true, "client": true, "server": true, "false": false, "none": false}[word]
	if *v = dryRunValue(on); !known {
		return errors.New("it takes no value")
	}
	return nil
}

func addTimeoutFlag(cmd *cobra.Command, timeout *time.Duration) {
	cmd.Flags().DurationVar(timeout, "timeout", defaultTimeout, "how long to wait at most; 0 is no limit")
}

// write commits a plan, says what became of each record, and waits if the flags ask for that.
func (a *app) write(ctx context.Context, flags writeFlags, op ops.Operation) error {
	done, err := a.commit(ctx, flags.dryRun, op)
	if err != nil {
		return err
	}
	a.report(done, flags)
	return a.settle(ctx, flags, done)
}

// commit stores a plan, or in a dry run only has it checked.
func (a *app) commit(ctx context.Context, dryRun bool, op ops.Operation) (ops.Plan, error) {
	core, err := a.client()
	if err != nil {
		return nil, err
	}
	if dryRun {
		return ops.Try(ctx, core, op)
	}
	return ops.Commit(ctx, core, op)
}

// report prints a line for each change.
func (a *app) report(changes ops.Plan, flags writeFlags) {
	for _, change := range changes {
		line := records.Label(change.Record) + " " + string(change.Action)
		if change.Action == ops.Changed && flags.verb != "" {
			line = records.Label(change.Record) + " " + flags.verb
		}
		if change.Note != "" {
			line += " (" + change.Note + ")"
		}
		if flags.dryRun {
			line += " (dry run)"
		}
		a.out.Linef("%s", render.Line(line))
	}
}

// settle waits for the cluster to follow stored changes, if the flags ask for that.
func (a *app) settle(ctx context.Context, flags writeFlags, changes ops.Plan) error {
	if !flags.wait || flags.dryRun {
		return nil
	}
	return ops.Wait(ctx, a.core, changes, a.waiting(flags.timeout))
}

// await waits until the records are at the goal.
func (a *app) await(ctx context.Context, goal ops.Goal, list []models.Record, timeout time.Duration) error {
	return ops.WaitFor(ctx, a.core, goal, list, a.waiting(timeout))
}

// waiting has a wait show its progress on standard error.
func (a *app) waiting(timeout time.Duration) ops.WaitOptions {
	options := ops.WaitOptions{Timeout: timeout, Report: render.NewProgress(a.err).Report}
	if timeout == defaultTimeout {
		options.Overtime = models.DefaultHold // so that a script which knows nothing of holds still finishes
	}
	return options
}
