package scheduler

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"google.golang.org/grpc/codes"

	"github.com/xosync/xosync/models"
	"github.com/xosync/xosync/pkg/coreclient"
	"github.com/xosync/xosync/pkg/daemon/mirror"
	"github.com/xosync/xosync/pkg/internal/shallow"
)

// maxRegister is the length of backend_register on the real core.
const maxRegister = 1024

// Pass is one run of a record's Work.
type Pass struct {
	// Record is the record as the pass read it, or the version of it that is to be kept up.
	Record models.Record
	// Register may be changed. It is stored by Hold, and with the verdict.
	Register models.Register
	// Bulk says that the pass is one of many, or a retry, and should let a single edit go first.
	Bulk bool

	s    *Scheduler
	node *node
	snapshot
	// stored is the record with this pass's own writes.
	stored models.Record
	beyond beyond
	// editing says that the work is on an edit that is not applied in full.
	editing bool
}

// Hold stores the register, and that a deletion must wait for xosync. It comes before the first write to the cluster,
// so that nothing can be made that is not on record. It fails if the record has been deleted meanwhile.
func (p *Pass) Hold(ctx context.Context) error {
	p.Register.Service = p.service
	text, fits := registerText(p.Register)
	// An edit's notes must never be taken for those of the version before it. With no new notes, no write is needed.
	if p.editing && text != models.Get(p.stored, "backend_register").Text() {
		p.noteDigest()
		text, fits = registerText(p.Register)
	}
	if !fits {
		return fmt.Errorf("xosync's notes on this record need %d characters, and backend_register holds %d; split the record", len(text), maxRegister)
	}
	reply, err := p.store(ctx, models.Values{
		"backend_need_delete": models.Flag(true), "backend_need_reap": models.Flag(false), "backend_register": models.Text(text),
	}, nil)
	if err == nil && reply.GetDeleted() != p.Record.GetDeleted() {
		return errChanged
	}
	return err
}

// Confirm fails if the record has been edited or suspended since it was read. The real core's polls do not show a
// suspension, so a write that no edit called for comes after this check. A core that is away is no objection.
func (p *Pass) Confirm(ctx context.Context) error {
	if !p.s.mirror.Features().Extras {
		if err := p.s.mirror.Reread(ctx, p.Record); err != nil && !errors.Is(err, mirror.ErrNotCurrent) {
			return Interruption{err}
		}
	}
	return p.unchanged()
}

// Refresh reads what has been stored up to now, and brings all claims up to date. It fails if this record has changed.
// It comes before any deletion.
func (p *Pass) Refresh(ctx context.Context, depth mirror.Depth) error {
	if err := p.s.mirror.Refresh(ctx, depth); err != nil {
		return Interruption{err}
	}
	p.s.planAll()
	return p.unchanged()
}

func (p *Pass) unchanged() error {
	p.s.mu.Lock()
	defer p.s.mu.Unlock()
	now := p.node.record
	if p.node.version != p.version || models.Revision(now) != models.Revision(p.record) || models.Suspended(now) != models.Suspended(p.record) {
		return errChanged
	}
	return nil
}

// Replan has the plan made again, because it rests on notes in the register that have changed. It returns the error that
// ends the pass.
func (p *Pass) Replan() error {
	p.s.mu.Lock()
	defer p.s.mu.Unlock()
	if p.s.nodes[p.node.key] == p.node {
		p.s.queue.addTo(prompt, p.s.outdate(p.node))
	}
	return errChanged
}

// Claimant returns another live record that has the claim, or nil. The answer is as current as the last Refresh.
// This record is passed again when that one changes.
func (p *Pass) Claimant(claim string) models.Record {
	p.s.mu.Lock()
	defer p.s.mu.Unlock()
	for _, key := range slices.SortedFunc(p.s.claimants.Values(claim), compareKeys) {
		if key != p.node.key {
			p.s.waitFor(key, p.node.key)
			return p.s.nodes[key].record
		}
	}
	return nil
}

// Holder returns the record with that key, live or deleted, or nil if the core has none; and whether it still wants what
// it holds under the claim. This record is passed again when that one changes.
func (p *Pass) Holder(key models.Key, claim string) (record models.Record, wants bool) {
	p.s.mu.Lock()
	n := p.s.nodes[key]
	if n != nil && key != p.node.key {
		p.s.waitFor(key, p.node.key)
	}
	p.s.mu.Unlock()
	if n == nil {
		return p.hiddenHolder(key)
	}
	other, ok := p.s.planOf(n)
	if !ok {
		return nil, false
	}
	p.s.mu.Lock()
	defer p.s.mu.Unlock()
	claims := p.s.claimants.Has(claim, key)
	// What a record of another service holds in this cluster is that service's affair, unless it is on its way out of ours.
	foreign := other.plan.Home != p.service && models.RegisterOf(other.record).Service != p.service
	return other.record, claims || foreign || other.plan.Opaque && !other.record.GetDeleted()
}

// refusal is a write that the core will not take, however often it is tried.
type refusal struct{ cause error }

func (r refusal) Error() string { return "the core refuses to store the outcome: " + r.cause.Error() }

// store writes those of the values that the record does not hold already, and returns its bookkeeping as it is now.
// The results, which may be nil, go with them.
func (p *Pass) store(ctx context.Context, values models.Values, results []byte) (models.Record, error) {
	if p.s.rehearsing != nil {
		return p.keep(values), nil
	}
	if !p.node.unsure {
		maps.DeleteFunc(values, func(name string, v models.Value) bool {
			old := models.Get(p.stored, name)
			return old == v || !old.IsSet() && v == models.Text("")
		})
	}
	if len(values) == 0 {
		return p.stored, nil
	}
	// A restore has taken back the edit that this pass speaks of.
	if now := p.s.mirror.Get(p.node.key); now != nil && models.Revision(now) < models.Revision(p.Record) {
		return nil, errChanged
	}
	reply, err := p.s.mirror.Report(ctx, p.stored, values, results)
	if coreclient.Code(err) == codes.InvalidArgument {
		return nil, refusal{err}
	}
	if err != nil {
		// After a lost connection the mirror reads everything again, which settles the doubt.
		p.node.unsure = p.node.unsure || !errors.Is(err, mirror.ErrNotCurrent)
		return nil, p.interrupted(err)
	}
	p.node.unsure = false
	p.s.crew.progress.Add(1)
	p.stored = shallow.With(p.stored, values)
	return reply, nil
}
