package main

import "context"

const latencyMethod = `xosync has synced %d KubernetesConfigMaps. Each kind of edit comes %d times a run, alone and %s apart, and the
kinds go in a shuffled order. A direct apply lasts until its call returns. A save lasts from before its call to xoscore until a watch
has seen the content. An outside edit lasts from before its own patch, which is among its calls, until a watch has seen
the old content again.`

func (b *bench) latencyRows(ctx context.Context) error {
	c, err := startCluster(ctx)
	if err != nil {
		return err
	}
	defer c.stop()
	s, err := b.newSite(ctx, c, asRecords, b.objects)
	if err != nil {
		return err
	}
	defer s.stop()
	if _, err := s.sync(ctx, "setup"); err != nil {
		return err
	}

	type kind struct {
		series
		do edit
	}
	applyChange := &kind{series{name: "direct apply, change"}, s.applyChange}
	applyNew := &kind{series{name: "direct apply, new"}, s.applyNew}
	saveChange := &kind{series{name: "save, change"}, s.saveChange}
	saveNew := &kind{series{name: "save, new"}, s.saveNew}
	drift := &kind{series{name: "outside edit"}, s.tamper}
	kinds := []*kind{applyChange}
	if b.wants("save") {
		kinds = append(kinds, saveChange, applyNew, saveNew)
	}
	if b.wants("drift") {
		kinds = append(kinds, drift)
	}
	err = b.profiled(ctx, s.xosync, "edits", func(ctx context.Context) error {
		for run := range b.runs {
			for _, k := range shuffled(kinds, run) {
				if err := s.timeAlone(ctx, &k.series, k.do); err != nil {
					return err
				}
			}
		}
		return nil
	})
	if err != nil {
		return err
	}

	b.section("Single edits", latencyMethod, b.objects, b.samples, editGap)
	b.compare(&applyChange.series, &applyChange.series, &saveChange.series, &drift.series)
	const unit = "× one apply"
	if b.wants("save") {
		b.compare(&applyNew.series, &applyNew.series, &saveNew.series)
		b.judge(verdict{"save", "one save of a change", saveChange.against(&applyChange.series), under, 2, unit})
		b.judge(verdict{"save", "one save of a new record", saveNew.against(&applyNew.series), atMost, 4, unit})
	}
	if b.wants("drift") {
		b.judge(verdict{"drift", "an outside edit until it is undone", drift.against(&applyChange.series), atMost, 10, unit})
	}
	return nil
}
