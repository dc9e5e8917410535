package mirror

import (
	"context"
	"slices"
	"time"

	"google.golang.org/grpc/codes"

	"github.com/xosync/xosync/models"
	"github.com/xosync/xosync/pkg/coreclient"
	"github.com/xosync/xosync/pkg/internal/shallow"
)

const (
	// maxBatch is the most writes that go to xoscore in one call.
	maxBatch = 256
	// maxBatchResults is the size of results at which a batch is full.
	maxBatchResults = 4 * models.MaxResultsBytes
	writeTimeout    = time.Minute
	// The bounds of the time between calls while writes keep meeting, since a commit costs more than many writes in it.
	leastLinger, mostLinger = 10 * time.Millisecond, 80 * time.Millisecond
)

type write struct {
	op   coreclient.Op
	done chan coreclient.Outcome
	// stale reports whether the caller or its session is gone.
	stale func() bool
}

// Update stores some fields of a record as the synchronizer, which does not dirty it. It fails with NotFound if the
// record is gone. The reply holds at least the bookkeeping fields as they are now.
func (m *Mirror) Update(ctx context.Context, record models.Record, values models.Values) (models.Record, error) {
	return m.Write(ctx, updateOp(record, values))
}

// Report is Update, and stores the encoded results of the record's objects in the same write, unless they are nil.
func (m *Mirror) Report(ctx context.Context, record models.Record, values models.Values, results []byte) (models.Record, error) {
	op := updateOp(record, values)
	op.Results = results
	return m.Write(ctx, op)
}

// Touch is Update, and dirties the record too.
func (m *Mirror) Touch(ctx context.Context, record models.Record, values models.Values) (models.Record, error) {
	op := updateOp(record, values)
	op.Touch, op.Fields = true, append(op.Fields, "updated")
	return m.Write(ctx, op)
}

func updateOp(record models.Record, values models.Values) coreclient.Op {
	op := coreclient.Op{
		Verb: coreclient.Update, Record: models.New(models.Of(record), values),
		Synchronizer: true, IfCreated: record.GetCreated(), Brief: true,
	}
	models.Set(op.Record, "id", models.Number(record.GetId()))
	for name := range values {
		op.Fields = append(op.Fields, name)
	}
	slices.Sort(op.Fields)
	return op
}

// Write makes one write, and returns when the mirror shows it. On xoscore, concurrent writes share a call and a commit.
// An Update must name its Fields, and a Create must not be Brief.
func (m *Mirror) Write(ctx context.Context, op coreclient.Op) (models.Record, error) {
	s, err := m.current()
	if err != nil {
		return nil, err
	}
	// The real core has no conditional writes.
	if known := m.Get(models.KeyOf(op.Record)); op.IfCreated != 0 && known != nil && known.GetCreated() != op.IfCreated {
		return nil, &coreclient.Error{Code: codes.NotFound, Message: "the id now belongs to " + models.Describe(known)}
	}
	// Counting as a read keeps the tombstone of a record that is reaped before its Create returns.
	began := m.begin().began
	defer m.end()
	outcome := s.send(ctx, op)
	if op.Verb == coreclient.Create && (!s.connected() || inDoubt(outcome.Err)) {
		// The stream leaves out our own writes, and there is no id to ask for.
		m.wantAll()
	}
	if !s.connected() {
		if op.Verb != coreclient.Create {
			m.Want(models.Of(op.Record), op.Record.GetId())
		}
		return nil, ErrNotCurrent
	}
	switch {
	case op.Verb == coreclient.Create && outcome.Err == nil:
		if s.viewFor(models.Of(op.Record)) != nil {
			s.absorb(&reading{began: began, found: []models.Record{models.Clone(outcome.Record)}})
		}
	case op.Verb == coreclient.Update && outcome.Err == nil:
		if edited := s.overlay(op, outcome.Record); edited {
			return outcome.Record, m.Reread(ctx, op.Record)
		}
	case op.Verb == coreclient.Delete && outcome.Err == nil:
		return nil, m.Reread(ctx, op.Record)
	case op.Verb != coreclient.Create:
		// The record may be gone, or the write may have been stored after all.
		m.Want(models.Of(op.Record), op.Record.GetId())
	}
	return outcome.Record, outcome.Err
}

// inDoubt reports whether a write that ended so may have been stored, though it did not succeed.
func inDoubt(err error) bool {
	return !slices.Contains([]codes.Code{
		codes.OK, codes.AlreadyExists, codes.InvalidArgument, codes.FailedPrecondition, codes.NotFound, codes.PermissionDenied,
	}, coreclient.Code(err))
}

// overlay puts an update's fields into the mirror, and reports whether the reply shows a change that the mirror lacks.
// The reply itself is never taken in: its revision would then stand beside fields that were read before it.
func (m *Mirror) overlay(op coreclient.Op, reply models.Record) (edited bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	key := models.KeyOf(op.Record)
	r := m.rows[key]
	if r == nil || r.record == nil {
		return false
	}
	if r.written == nil {
		r.written, m.guarded[key] = map[string]tick{}, struct{}{}
	}
	m.now++
	record := shallow.With(r.record, nil)
	for _, field := range op.Fields {
		if v := models.Get(op.Record, field); v.IsSet() {
			models.Set(record, field, v)
			r.written[field] = m.now
		}
	}
	change := m.store(key, record)
	change.Own = true
	m.notify(Batch{Changes: []Change{change}})
	return later(reply, record)
}

// send waits for the outcome. Beside xoscore the time limit is on each batch, and so also on those ahead of this write.
func (s *session) send(ctx context.Context, op coreclient.Op) coreclient.Outcome {
	if !s.features.Extras {
		ctx, cancel := context.WithTimeout(ctx, writeTimeout)
		defer cancel()
		record, err := s.config.Client.Do(ctx, op)
		return coreclient.Outcome{Record: record, Err: err}
	}
	w := &write{op: op, done: make(chan coreclient.Outcome, 1), stale: func() bool { return ctx.Err() != nil || !s.connected() }}
	select {
	case s.writes <- w:
	case <-s.done:
		return coreclient.Outcome{Err: ErrNotCurrent}
	case <-ctx.Done():
		return coreclient.Outcome{Err: ctx.Err()}
	}
	select {
	case outcome := <-w.done:
		return outcome
	case <-s.done:
		return coreclient.Outcome{Err: ErrNotCurrent}
	case <-ctx.Done():
		return coreclient.Outcome{Err: ctx.Err()}
	}
}

// writeBatches sends a lone write at once, and together all those that arrive while a call is under way.
func (m *Mirror) writeBatches(ctx context.Context) {
	for linger := time.Duration(0); ; {
		select {
		case <-ctx.Done():
			return
		case first := <-m.writes:
			batch, began := m.gather(first), time.Now()
			m.writeBatch(ctx, batch)
			linger = nextLinger(linger, len(batch))
			time.Sleep(linger - time.Since(began))
		}
	}
}

// nextLinger returns the least time from one call to the next. It grows only as long as waiting fills the batches.
func nextLinger(last time.Duration, batch int) time.Duration {
	switch {
	case batch > 1 && batch < maxBatch/2:
		return min(2*last+leastLinger, mostLinger)
	case last < 2*leastLinger:
		return 0
	}
	return last / 2
}

// gather adds the writes that are waiting to the first, as far as one call has room.
func (m *Mirror) gather(first *write) []*write {
	batch := []*write{first}
	for size := len(first.op.Results); len(batch) < maxBatch && size < maxBatchResults && len(m.writes) > 0; {
		next := <-m.writes
		batch, size = append(batch, next), size+len(next.op.Results)
	}
	return batch
}

func (m *Mirror) writeBatch(ctx context.Context, batch []*write) {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	// A write that has queued through a lost connection could reach another core.
	batch = slices.DeleteFunc(batch, func(w *write) bool {
		stale := w.stale()
		if stale {
			w.done <- coreclient.Outcome{Err: context.Canceled}
		}
		return stale
	})
	if len(batch) == 0 {
		return
	}
	ops := make([]coreclient.Op, len(batch))
	for i, w := range batch {
		ops[i] = w.op
	}
	outcomes, err := m.config.Client.Write(ctx, coreclient.Each, ops)
	for i, w := range batch {
		if err != nil {
			w.done <- coreclient.Outcome{Err: err}
		} else {
			w.done <- outcomes[i]
		}
	}
}
