package scheduler

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"go.uber.org/zap"

	"github.com/xosync/xosync/models"
	"github.com/xosync/xosync/pkg/daemon/mirror"
	"github.com/xosync/xosync/pkg/internal/shallow"
)

// A rehearsal runs in a copy of the scheduler, which reads the proposed records in place of the mirror's and has no
// workers. So plans, claims and duties are worked out by the very code that will carry them out.

// Rehearsal is what would happen to one record.
type Rehearsal struct {
	// Pass stores nothing. Its Work is made for it alone.
	Pass *Pass
	// Work is to Sync, or with Removes to Delete. It is nil for a record that is left as it is.
	Work    Work
	Removes bool
	// Note, unless empty, says why the work would not be done at once.
	Note string
}

// Rehearse returns what would be done if the proposals were stored now: for each of their records that concerns this
// cluster, and for each other whose objects they change. It writes nothing, and the scheduler need not be running.
func (s *Scheduler) Rehearse(ctx context.Context, proposals []models.Proposal) (rehearsals []Rehearsal, err error) {
	if err := s.mirror.Refresh(ctx, mirror.EditsAndDeletions); err != nil {
		return nil, fmt.Errorf("xosync cannot read the core just now: %w", err)
	}
	s.planAll()
	stored := &widened{Mirror: s.mirror, ctx: ctx}
	records := newOverlay(stored, models.Seconds(s.config.Clock.Now()))
	twin := s.twin(records)
	defer twin.queue.ShutDown()
	if twin.services.own == nil {
		return nil, errors.New("xosync has not found its KubernetesService")
	}
	changes, err := records.lay(proposals)
	if err != nil {
		return nil, err
	}
	for _, n := range twin.reach(changes) {
		rehearsal, concerned := twin.rehearse(ctx, n)
		if ctx.Err() != nil {
			return nil, ctx.Err()
		} else if concerned {
			rehearsals = append(rehearsals, rehearsal)
		}
	}
	if stored.err != nil {
		return nil, fmt.Errorf("xosync cannot read the core just now: %w", stored.err)
	}
	return rehearsals, nil
}

// twin returns a copy that shares the plans, which it only reads.
func (s *Scheduler) twin(records *overlay) *Scheduler {
	t := newScheduler(Config{Mirror: s.mirror, Steps: s.config.Steps, Log: zap.NewNop(), Clock: s.config.Clock})
	t.records, t.rehearsing = records, records
	s.mu.Lock()
	t.services, t.services.all = s.services, maps.Clone(s.services.all)
	for key, n := range s.nodes {
		t.nodes[key] = &node{key: key, record: n.record, version: n.version, planned: n.planned, plan: n.plan, topics: slices.Clip(n.topics)}
	}
	s.mu.Unlock()
	for key, n := range t.nodes {
		plan := n.plan
		n.plan = nil
		if t.setPlan(n, plan); n.planned != n.version {
			t.unplanned.Put(key, n)
		}
		for _, topic := range n.topics {
			t.readers.Add(topic, key)
		}
	}
	return t
}

// reach takes in the changes, and returns the nodes that they give work to, the changed ones first.
func (s *Scheduler) reach(changes []mirror.Change) (reached []*node) {
	before := make(map[models.Key]*Plan, len(s.nodes))
	for key, n := range s.nodes {
		before[key] = n.plan
	}
	s.observe(mirror.Batch{Changes: changes})
	readers := slices.SortedFunc(maps.Keys(s.unplanned), compareKeys)
	s.planAll()

	listed := map[models.Key]bool{}
	list := func(key models.Key) {
		if n := s.nodes[key]; n != nil && !listed[key] {
			listed[key], reached = true, append(reached, n)
		}
	}
	for _, change := range changes {
		list(change.Key)
	}
	for _, key := range readers {
		if was, is := before[key], s.nodes[key].plan; was != nil && is != nil && (was.Digest != is.Digest || was.Home != is.Home || was.Blocked != is.Blocked) {
			list(key)
		}
	}
	// What a record gives up, another may have been waiting for.
	for _, n := range slices.Clone(reached) {
		if before[n.key] == nil {
			continue
		}
		for _, claim := range before[n.key].Claims {
			if !s.claimants.Has(claim, n.key) {
				for _, key := range slices.SortedFunc(s.claimants.Values(claim), compareKeys) {
					list(key)
				}
			}
		}
	}
	for _, n := range reached {
		if n.plan == before[n.key] {
			s.outdate(n) // the Work of a shared plan may be running
		}
	}
	return reached
}

// rehearse goes through a pass up to its work, and reports whether the record concerns this cluster.
func (s *Scheduler) rehearse(ctx context.Context, n *node) (r Rehearsal, concerned bool) {
	now, ok := s.planOf(n)
	if !ok {
		return r, false
	}
	p := &Pass{Record: now.record, Register: models.RegisterOf(now.record), s: s, node: n, snapshot: now, stored: now.record}
	ours, r := p.plan.Home == p.service, Rehearsal{Pass: p, Work: p.plan.Work}
	if ours && p.Register.Service != p.service && p.Register.Service != 0 && !p.Record.GetDeleted() {
		p.Register = models.Register{} // its old cluster lets go first
	}
	switch duty := s.dutyOf(p); {
	case duty == none:
		r.Work, r.Note = nil, "is suspended, so nothing happens until it is resumed"
		return r, ours && models.Suspended(p.Record) && !p.Record.GetDeleted()
	case p.Register.Version > models.RegisterVersion:
		r.Work = Verdict(Invalid(errors.New("a later release of xosync has written this record; upgrade")))
		return r, true
	case duty != apply:
		r.Removes = true
		return r, true
	}
	if p.plan.Prepare != nil {
		if err := p.plan.Prepare(ctx, p); errors.Is(err, errChanged) {
			return s.rehearse(ctx, n)
		} else if err != nil {
			r.Work = Verdict(Failed(err))
		}
	}
	if p.reshaped() {
		p.Record = s.rehearsing.touched(p.Record)
	}
	if r.Note = p.plan.Blocked; s.onCycle(p) {
		r.Work = Verdict(Failed(s.cycleError(p)))
	}
	return r, true
}

// keep is Pass.store in a rehearsal.
func (p *Pass) keep(values models.Values) models.Record {
	p.stored = shallow.With(p.stored, values)
	p.node.record = p.stored
	return p.stored
}
