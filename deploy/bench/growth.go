package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/xosync/xosync/deploy/bench/internal/workload"
	"github.com/xosync/xosync/models"
	"github.com/xosync/xosync/pkg/coreclient"
)

const restartMethod = `With %d, %d and again %[1]d synced KubernetesConfigMaps on a new API server, xosync is stopped and started, and timed until
it has made a pass for each record. Writes are counted over all restarts of the larger, and for %[3]s after the last.`

const renameMethod = `With %d, %d and again %[1]d synced KubernetesConfigMaps on a new API server, all records get a new name, %[3]d to a call.
That is timed from the first call until a watch has seen every new object and the deletion of every old one, and all are OK.
Each run follows %[4]s of rest. Memory is xosync's resident set at the larger size, at rest before the first run and after the last.`

const (
	// afterRestart is longer than the default poll interval.
	afterRestart = 6 * time.Second
	// growthTarget is how many times as long ten times the records may take.
	growthTarget = 11
)

// atBothSizes runs a measurement on a synced site of a size, and on another of ten times that, and judges their ratio.
// The smaller is measured before and after the larger, since the machine's speed drifts over the minutes between.
func (b *bench) atBothSizes(ctx context.Context, row, work string, size int, describe func(), measure func(*site, context.Context, *series) error) error {
	sizes := []int{size, 10 * size}
	both := []*series{{name: fmt.Sprint(sizes[0], " records")}, {name: fmt.Sprint(sizes[1], " records")}}
	for _, i := range []int{0, 1, 0} {
		progress("with %d records", sizes[i])
		if err := b.onSyncedSite(ctx, sizes[i], func(s *site) error { return measure(s, ctx, both[i]) }); err != nil {
			return err
		}
	}
	describe()
	b.compare(both[0], both...)
	b.judge(verdict{row, fmt.Sprintf("%s %d records against %d", work, 10*size, size), both[1].against(both[0]), atMost, growthTarget, "× the time"})
	return nil
}

func (b *bench) onSyncedSite(ctx context.Context, n int, work func(*site) error) error {
	c, err := startCluster(ctx)
	if err != nil {
		return err
	}
	defer c.stop()
	s, err := b.newSite(ctx, c, asRecords, n)
	if err != nil {
		return err
	}
	defer s.stop()
	if _, err := s.sync(ctx, "setup"); err != nil {
		return err
	}
	return work(s)
}

func (b *bench) restartRow(ctx context.Context) error {
	size := 2 * b.objects
	describe := func() { b.section("Restart", restartMethod, size, 10*size, afterRestart) }
	return b.atBothSizes(ctx, "restart", "a restart with", size, describe, func(s *site, ctx context.Context, into *series) error {
		if err := s.stopXosync(); err != nil {
			return err
		}
		whole, err := s.startMeter(ctx)
		if err != nil {
			return err
		}
		for run := range s.runs {
			if err := s.timeRestart(ctx, into); err != nil {
				return err
			}
			if run == s.runs-1 && s.size > size {
				err = sleep(ctx, afterRestart)
			}
			if err := errors.Join(err, s.stopXosync()); err != nil {
				return err
			}
		}
		spent, err := whole.read(ctx, s.size)
		if err == nil && s.size > size {
			s.judgeWrites("restart", fmt.Sprintf("restarts with %d synced records", s.size), spent)
		}
		return err
	})
}

func (s *site) timeRestart(ctx context.Context, into *series) error {
	m, err := s.startMeter(ctx)
	if err != nil {
		return err
	}
	if err := s.startXosync(); err != nil {
		return err
	}
	m.contender = s.xosync.cpu
	return s.profiled(ctx, s.xosync, "restart", func(ctx context.Context) error {
		if err := s.awaitPasses(ctx, len(s.stored)); err != nil {
			return err
		}
		took := time.Since(s.xosync.began).Seconds()
		spent, err := m.read(ctx, s.size)
		into.add(spent, took)
		return err
	})
}

func (b *bench) renameRow(ctx context.Context) error {
	var memory []float64
	describe := func() {
		b.section("Renames", renameMethod, b.objects, b.large(), batchSize, beforeRest)
		b.table(fmt.Sprintf("memory\t%.0f MiB before, %.0f after", memory[0], memory[b.runs]))
	}
	rest := func(ctx context.Context, s *site) error {
		if err := sleep(ctx, beforeRest); err != nil || s.size == b.objects {
			return err
		}
		resident, _, err := s.xosync.memory()
		memory = append(memory, resident)
		return err
	}
	return b.atBothSizes(ctx, "rename", "renaming", b.objects, describe, func(s *site, ctx context.Context, into *series) error {
		for run := range s.runs {
			if err := rest(ctx, s); err != nil {
				return err
			}
			err := s.profiled(ctx, s.xosync, "rename", func(ctx context.Context) error { return s.timeRename(ctx, run, into) })
			if err != nil {
				return err
			}
		}
		return rest(ctx, s)
	})
}

// timeRename moves each record from the name that the run before gave it.
func (s *site) timeRename(ctx context.Context, run int, into *series) error {
	var renames []coreclient.Op
	var expected []content
	for i, record := range s.stored {
		before, after := workload.Name(run*s.size+i), workload.Name((run+1)*s.size+i)
		renames = append(renames, coreclient.Op{
			Verb: coreclient.Update, Fields: []string{"name"}, Brief: true,
			Record: models.New(s.model, models.Values{"id": models.Number(record.GetId()), "name": models.Text(after)}),
		})
		expected = append(expected, content{after, workload.Value(workload.Name(i), 0)}, content{before, deleted})
	}
	all := s.cluster.expect(expected...)
	m, err := s.startMeter(ctx)
	if err != nil {
		return err
	}
	began := time.Now()
	if _, err := s.core.store(ctx, renames, batchSize); err != nil {
		return err
	}
	if _, err := all.secondsSince(ctx, began); err != nil {
		return err
	}
	if err := s.core.awaitOK(ctx, s.model, s.stored); err != nil {
		return err
	}
	took := time.Since(began).Seconds()
	spent, err := m.read(ctx, s.size)
	into.add(spent, took)
	return err
}
