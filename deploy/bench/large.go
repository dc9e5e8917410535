package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/xosync/xosync/models"
	"github.com/xosync/xosync/pkg/coreclient"
)

const scaleMethod = `Each run has a new, warmed API server. xosync syncs %d dirty KubernetesConfigMaps, which are then deleted, and
a new xosync and xoscore sync %d. Both are timed from the start of xosync until a watch has seen them all.`

const resyncMethod = `Saves start %s apart, without waiting for each other, while %d records are resynced. The direct apply is on the idle cluster.
"periodic" runs xosync with --resync-interval=%s, so that one full resync follows another, for %d saves a run.
"all dirty" has default flags: one call dirties every record, and saves start for as long as some of a sample are dirty.
Their costs include the resync's.`

const (
	// constantResync is the time between the end of one complete read and the next.
	constantResync = 10 * time.Millisecond
	// resyncSaves spans several resyncs.
	resyncSaves = 75
)

// largeRows measures resync on what the last run of scale leaves.
func (b *bench) largeRows(ctx context.Context) error {
	small, large := &series{name: fmt.Sprint(b.objects, " records")}, &series{name: fmt.Sprint(b.large(), " records")}
	runs := 1
	if b.wants("scale") {
		runs = b.runs
	}
	for run := range runs {
		progress("run %d of %d", run+1, runs)
		err := b.scaleRun(ctx, small, large, func(s *site) error {
			if run < runs-1 {
				return nil
			}
			if b.wants("scale") {
				b.section("Scale", scaleMethod, b.objects, b.large())
				b.compare(small, small, large)
				b.judge(verdict{"scale", fmt.Sprintf("%d records against %d", b.large(), b.objects), large.against(small), atMost, 12, "× the time"})
			}
			if b.wants("resync") {
				return s.resyncRow(ctx)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// scaleRun calls then with the large site still running.
func (b *bench) scaleRun(ctx context.Context, small, large *series, then func(*site) error) error {
	c, err := startCluster(ctx)
	if err != nil {
		return err
	}
	defer c.stop()
	if b.wants("scale") {
		if err := b.warm(ctx, c); err != nil {
			return err
		}
		result, err := b.runXosync(ctx, c, asRecords, "scale-small")
		if err != nil {
			return err
		}
		small.add(result.cost, result.inCluster)
		if err := c.clear(ctx, b.objects); err != nil {
			return err
		}
	}
	s, err := b.newSite(ctx, c, asRecords, b.large())
	if err != nil {
		return err
	}
	defer s.stop()
	result, err := s.sync(ctx, "scale-large")
	if err != nil {
		return err
	}
	large.add(result.cost, result.inCluster)
	return then(s)
}

func (r *report) judgeWrites(row, work string, spent cost) {
	r.judge(verdict{row, work, spent.writes, atMost, 0, "writes to the cluster"})
	r.judge(verdict{row, work, spent.commits, atMost, 0, "writes to the core"})
}

func (s *site) resyncRow(ctx context.Context) error {
	direct, periodic, dirty := &series{name: "direct apply"}, &series{name: "save, periodic"}, &series{name: "save, all dirty"}
	err := s.restartFor(ctx, "resync-periodic", []string{"--resync-interval", constantResync.String()}, func(ctx context.Context) error {
		before, err := s.passes(ctx)
		if err != nil {
			return err
		}
		for range s.runs {
			if err := s.timeUnderLoad(ctx, periodic, func(started int) (bool, error) { return started < resyncSaves, nil }); err != nil {
				return err
			}
		}
		// Passes beyond the saves' own are the proof that the flag had its effect.
		return until(ctx, time.Second, func() (bool, error) {
			after, err := s.passes(ctx)
			return int(after-before) >= s.size+len(periodic.seconds), err
		})
	})
	if err != nil {
		return err
	}
	err = s.restartFor(ctx, "resync-dirty", nil, func(ctx context.Context) error {
		for range s.runs {
			if err := s.core.awaitEnacted(ctx, s.model); err != nil {
				return err
			}
			if err := s.timeAlone(ctx, direct, s.applyChange); err != nil {
				return err
			}
			if err := s.editAmidDirty(ctx, dirty); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	s.section("Edits during a resync", resyncMethod, editGap, s.size, constantResync, min(resyncSaves, s.size))
	s.compare(direct, direct, periodic, dirty)
	s.judge(verdict{"resync", fmt.Sprintf("one edit during periodic resyncs of %d", s.size), periodic.against(direct), under, 100, "× one apply"})
	s.judge(verdict{"resync", fmt.Sprintf("one edit while %d are dirty", s.size), dirty.against(direct), under, 100, "× one apply"})
	return nil
}

// restartFor does the work once a new xosync has passed over the records.
func (s *site) restartFor(ctx context.Context, profile string, args []string, work func(context.Context) error) error {
	if s.xosync != nil {
		if err := s.stopXosync(); err != nil {
			return err
		}
	}
	if err := s.startXosync(args...); err != nil {
		return err
	}
	if err := s.xosync.supervise(ctx, func(ctx context.Context) error { return s.awaitPasses(ctx, len(s.stored)) }); err != nil {
		return err
	}
	return s.profiled(ctx, s.xosync, profile, work)
}

func (s *site) editAmidDirty(ctx context.Context, into *series) error {
	const sampleSize = 20
	var (
		touches []coreclient.Op
		sample  []int32
	)
	for i, record := range s.stored {
		touches = append(touches, coreclient.Op{
			Verb: coreclient.Update, Record: models.New(s.model, models.Values{"id": models.Number(record.GetId())}),
			Fields: []string{"updated"}, Touch: true, Brief: true,
		})
		if i%max(1, s.size/sampleSize) == 0 {
			sample = append(sample, record.GetId())
		}
	}
	var touched float64
	return s.timeUnderLoad(ctx, into, func(started int) (bool, error) {
		if started == 0 {
			records, err := s.core.store(ctx, touches, len(touches))
			if err == nil {
				touched = models.Revision(records[len(records)-1])
			}
			return true, err
		}
		records, err := s.core.client.GetMany(ctx, s.model, sample)
		// A record that is dirty from one of the saves says nothing about the resync.
		return slices.ContainsFunc(records, func(r models.Record) bool { return models.Dirty(r) && models.Revision(r) <= touched }), err
	})
}
