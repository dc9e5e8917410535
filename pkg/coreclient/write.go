package coreclient

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/xosync/xosync/models"
	"github.com/xosync/xosync/proto/xospb"
)

// Verb is what an Op does.
type Verb = xospb.Operation_Verb

// The verbs.
const (
	Create = xospb.Operation_CREATE
	Update = xospb.Operation_UPDATE
	Delete = xospb.Operation_DELETE
)

// Op is one write.
type Op struct {
	Verb Verb
	// Record holds the fields to write, and for Update and Delete the id.
	Record models.Record
	// Fields limits an Update to these. A user's edit dirties the record on either core.
	Fields []string
	// Synchronizer allows feedback fields, and leaves `updated` alone unless Touch is set.
	Synchronizer bool
	// Touch dirties the record.
	Touch bool
	// Links sets link fields, by name, to the records of earlier ops of the same Write, by index.
	Links map[string]int

	// The conditions below hold on xoscore only. The real core has none, and the write goes ahead.

	// IfUnreferenced fails a Delete with FailedPrecondition while a live record points to this one.
	IfUnreferenced bool
	// IfCreated, unless 0, fails with NotFound if the id has gone to another record.
	IfCreated float64
	// IfUpdated, unless 0, fails with Aborted if the record has been edited since.
	IfUpdated float64
	// Brief lets the outcome hold the bookkeeping fields alone.
	Brief bool
	// Results, from models.EncodeResults, are stored with a synchronizer's Update. See Features.Synchronizers.
	Results []byte
}

// Outcome is the result of one Op. Record is nil after a Delete.
type Outcome struct {
	Record models.Record
	Err    error
}

// Mode says how the ops of a Write relate.
type Mode int

// The modes.
const (
	// Each op stands alone.
	Each Mode = iota
	// Atomic ops end at the first failure. xoscore then stores none; the real core keeps those before it.
	Atomic
	// DryRun is Atomic with nothing stored. The real core fails it with Unimplemented.
	DryRun
)

// Do makes one write.
func (c *Client) Do(ctx context.Context, op Op) (models.Record, error) {
	outcomes, err := c.Write(ctx, Each, []Op{op})
	if err != nil {
		return nil, err
	}
	return outcomes[0].Record, outcomes[0].Err
}

// Write makes the writes in order: in one call on xoscore, and one by one on the real core.
// With an error, any of them may or may not have been stored.
//
// What the real core cannot store (see Features.Storable) is not sent. In an Atomic write nothing then is, and the
// error, with code InvalidArgument, names every such record.
func (c *Client) Write(ctx context.Context, mode Mode, ops []Op) ([]Outcome, error) {
	return withFeatures(ctx, c, func(features Features) ([]Outcome, error) {
		switch {
		case features.Extras:
			return c.writeBatch(ctx, mode, ops)
		case mode == DryRun:
			return nil, &Error{Code: codes.Unimplemented, Message: "this core cannot try a write without storing it"}
		}
		return c.writeOneByOne(ctx, mode, ops)
	})
}

func (c *Client) writeOneByOne(ctx context.Context, mode Mode, ops []Op) ([]Outcome, error) {
	outcomes := make([]Outcome, len(ops))
	requests := make([]models.Record, len(ops))
	var refusals []error
	for i, op := range ops {
		if requests[i], outcomes[i].Err = (Features{}).Storable(op.sent()); outcomes[i].Err != nil {
			refusals = append(refusals, fmt.Errorf("%s: %w", op.subject(), outcomes[i].Err))
		}
	}
	if mode == Atomic && len(refusals) > 0 {
		return nil, errors.Join(refusals...)
	}
	cascaded := false
	for i, op := range ops {
		if outcomes[i].Err == nil {
			outcomes[i].Record, outcomes[i].Err = c.writePlain(ctx, op, requests[i], outcomes[:i])
		}
		// No order of the models keeps every deletion ahead of a cascade, since other services' links may form circles.
		if op.Verb == Delete && mode == Atomic {
			if cascaded && IsNotFound(outcomes[i].Err) {
				outcomes[i].Err = nil
			}
			cascaded = cascaded || models.Leaf(op.Record).Served != nil
		}
		if outcomes[i].Err != nil && mode == Atomic {
			return outcomes[:i+1], nil
		}
	}
	return outcomes, nil
}

// sent is the part of the record that the op writes. The real core validates every field that it gets, stored or not.
func (op Op) sent() models.Record {
	if op.Verb == Create || op.Verb == Update && len(op.Fields) == 0 {
		return op.Record
	}
	part := models.New(models.Of(op.Record), models.Values{"id": models.Number(op.Record.GetId())})
	for _, field := range op.Fields {
		if value := models.Get(op.Record, field); value.IsSet() {
			models.Set(part, field, value)
		}
	}
	return part
}

func (op Op) subject() string {
	return strings.TrimSuffix(models.Describe(op.Record), " (id 0)")
}

func (c *Client) writeBatch(ctx context.Context, mode Mode, ops []Op) ([]Outcome, error) {
	request := &xospb.WriteRequest{Atomic: mode != Each, DryRun: mode == DryRun, Origin: c.origin}
	for _, op := range ops {
		data, err := proto.Marshal(op.Record)
		if err != nil {
			return nil, &Error{Code: codes.InvalidArgument, Message: op.subject() + " holds text that is not UTF-8"}
		}
		operation := &xospb.Operation{
			Verb: op.Verb, Model: models.Of(op.Record).Name, Record: data, UpdateFields: op.updateFields(),
			Synchronizer: op.Synchronizer, AlwaysUpdateTimestamp: op.Touch, Links: map[string]int32{},
			IfUnreferenced: op.IfUnreferenced, IfCreated: op.IfCreated, IfUpdated: op.IfUpdated, Brief: op.Brief, Results: op.Results,
		}
		for field, index := range op.Links {
			operation.Links[field] = int32(index)
		}
		request.Operations = append(request.Operations, operation)
	}
	reply, err := c.extras.Write(ctx, request)
	if err != nil {
		return nil, err
	}
	if n := len(reply.Outcomes); n > len(ops) || n < len(ops) && (mode == Each || n == 0 || reply.Outcomes[n-1].Code == 0) {
		return nil, &Error{Code: codes.Internal, Message: "the core's reply does not match the writes that were sent"}
	}
	outcomes := make([]Outcome, len(reply.Outcomes))
	for i, outcome := range reply.Outcomes {
		if outcome.Code != 0 {
			outcomes[i].Err = &Error{Code: codes.Code(outcome.Code), Message: outcome.Message}
		} else if ops[i].Verb != Delete {
			outcomes[i].Record, outcomes[i].Err = unpack(models.Of(ops[i].Record), outcome.Record)
		}
	}
	return outcomes, nil
}

func (c *Client) writePlain(ctx context.Context, op Op, request models.Record, earlier []Outcome) (models.Record, error) {
	m := models.Of(request)
	for field, index := range op.Links {
		if index < 0 || index >= len(earlier) || earlier[index].Record == nil {
			return nil, &Error{Code: codes.FailedPrecondition, Message: field + " links to a record that was not saved"}
		}
		models.Set(request, field, models.Number(earlier[index].Record.GetId()))
	}
	if op.Synchronizer {
		ctx = metadata.AppendToOutgoingContext(ctx, "caller_kind", "synchronizer")
	}
	if op.Verb == Delete {
		return nil, c.conn.Invoke(ctx, method("Delete", m), &xospb.ID{Id: request.GetId()}, &emptypb.Empty{})
	}
	verb := "Create"
	if op.Verb == Update {
		verb = "Update"
		if op.Touch {
			ctx = metadata.AppendToOutgoingContext(ctx, "always_update_timestamp", "1")
		}
		if fields := op.updateFields(); len(fields) > 0 {
			ctx = metadata.AppendToOutgoingContext(ctx, "update_fields", strings.Join(fields, ","))
		}
	}
	reply := models.New(m, nil)
	switch err := c.conn.Invoke(ctx, method(verb, m), request, reply); {
	case Code(err) == codes.DataLoss && op.Verb == Update:
		return nil, unreadable(m, []int32{request.GetId()})
	case err != nil:
		return nil, err
	}
	return reply, nil
}

// updateFields adds `updated` where the write is to dirty the record, since the real core stores listed fields only.
func (op Op) updateFields() []string {
	if op.Verb != Update {
		return nil
	}
	if len(op.Fields) > 0 && (op.Touch || !op.Synchronizer) && !slices.Contains(op.Fields, "updated") {
		return append(slices.Clip(op.Fields), "updated")
	}
	return op.Fields
}
