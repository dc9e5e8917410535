package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/xosync/xosync/deploy/chaos/internal/oracle"
)

// trial is one workload on one rig.
type trial struct {
	options
	rig      rig
	editor   *editor
	stranger stranger
	audit    auditLog
	world    *oracle.World
	workload *oracle.Workload
	// rand picks the faults and the pauses.
	rand *rand.Rand
	// journal has every step and fault, to be read beside the programs' logs.
	journal *log.Logger
	// unclaimed are the records that have not been seen to say OK since their last edit.
	unclaimed []*oracle.Record

	began  time.Time
	killed int
	// tally counts what has been done and checked, by name.
	tally map[string]int
	// rests are the times that the system took to come to rest.
	rests []time.Duration
}

// inTrial gives a scenario a system at rest with the usual number of records. It keeps the logs of one that fails.
func inTrial(scenario func(*trial, context.Context) error) func(context.Context, options) error {
	return func(ctx context.Context, o options) error {
		dir, err := os.MkdirTemp("", "xosync-chaos-")
		if err != nil {
			return err
		}
		journal, err := os.Create(filepath.Join(dir, "journal.log"))
		if err != nil {
			return err
		}
		defer journal.Close()
		t := &trial{
			options: o, rig: rig{dir: dir}, workload: oracle.NewWorkload(o.seed), rand: rand.New(rand.NewPCG(o.seed, 2)),
			journal: log.New(journal, "", log.Ltime|log.Lmicroseconds|log.LUTC), began: time.Now(), tally: map[string]int{},
		}
		if err = t.start(ctx); err == nil {
			err = scenario(t, ctx)
		}
		if t.editor != nil {
			t.editor.client.Close()
		}
		if err = errors.Join(err, t.rig.stop()); err != nil {
			t.journal.Print(err)
			return &failure{err, dir, t.killed}
		}
		t.summarize()
		return os.RemoveAll(dir)
	}
}

// failure is the error of a trial.
type failure struct {
	error
	dir   string
	kills int
}

func (f *failure) Error() string {
	return fmt.Sprintf("%v\nthe journal and the logs are in %s", f.error, f.dir)
}
func (f *failure) Unwrap() error { return f.error }

func (t *trial) start(ctx context.Context) (err error) {
	if err := t.rig.start(ctx, t.options); err != nil {
		return err
	}
	t.audit.path = t.rig.cluster.AuditLog
	if t.editor, err = newEditor(t.rig.coreAddr, t.rig.password); err != nil {
		return err
	}
	if err := t.editor.setOptions(ctx, usualOptions); err != nil {
		return err
	}
	if t.stranger, err = newStranger(t.rig.cluster.Config); err != nil {
		return err
	}
	strangers, err := t.stranger.moveIn(ctx)
	if err != nil {
		return err
	}
	t.world = oracle.NewWorld(strangers)
	if err := t.perform(ctx, t.workload.Populate(t.world)); err != nil {
		return err
	}
	if err := t.rest(ctx); err != nil {
		return err
	}
	// The copy must outlive its original's record, and keep its namespace from being deleted.
	if original, ok := t.workload.Original(t.world); ok {
		ref, live, err := t.stranger.copy(ctx, original, "copy")
		t.world.AddStranger(ref, live)
		return err
	}
	return nil
}

// maxStepGap is about as long as a pass takes, so that the next step of an action may land at any point of one.
const maxStepGap = 20 * time.Millisecond

func (t *trial) perform(ctx context.Context, action oracle.Action) error {
	t.tally["action: "+action.Name]++
	for i, step := range action.Steps {
		if i > 0 {
			pause(ctx, time.Duration(t.rand.Int64N(int64(maxStepGap))))
		}
		t.journal.Printf("%s: %s", action.Name, step)
		if step.Record == nil {
			if err := t.stranger.tamper(ctx, step); err != nil {
				t.journal.Printf("  missed: %v", err)
			} else {
				t.tally["objects tampered with"]++
			}
		} else if err := t.editor.write(ctx, step); err != nil {
			return fmt.Errorf("%s: %w", step, err)
		} else {
			t.journal.Printf("  acknowledged as id %d", t.editor.ids[step.Record.Serial].ID)
			t.tally["acknowledged edits"]++
			t.unclaimed = append(t.unclaimed, step.Record)
		}
		t.world.Apply(step)
	}
	return nil
}

func (t *trial) progress(format string, args ...any) {
	line := fmt.Sprintf(format, args...)
	t.journal.Print(line)
	fmt.Fprintf(t.out, "%6s  %s\n", time.Since(t.began).Round(time.Second), line)
}

func (t *trial) summarize() {
	slices.Sort(t.rests)
	t.progress("no promise was broken; %d rests took %s in the median and %s at most",
		len(t.rests), t.rests[len(t.rests)/2].Round(time.Second/10), t.rests[len(t.rests)-1].Round(time.Second/10))
	for _, name := range slices.Sorted(maps.Keys(t.tally)) {
		fmt.Fprintf(t.out, "%14d %s\n", t.tally[name], name)
	}
}

func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

// within repeats try until it succeeds, and returns its last error if the time runs out.
func within(ctx context.Context, limit time.Duration, try func() error) error {
	for began := time.Now(); ; {
		if err := try(); err == nil || time.Since(began) > limit || !pause(ctx, 200*time.Millisecond) {
			return err
		}
	}
}
