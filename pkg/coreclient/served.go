package coreclient

import (
	"context"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/xosync/xosync/models"
	"github.com/xosync/xosync/proto/xospb"
)

// servedModels holds for one connection, since the real core restarts to load a service's models.
type servedModels struct {
	connection int64
	schema     *models.Schema
}

// Models returns the core's models, other services' included. Every method that takes a model or a record works with them.
func (c *Client) Models(ctx context.Context) (*models.Schema, error) {
	now := &servedModels{connection: c.Connection()}
	if known := c.served.Load(); known != nil && known.connection == now.connection {
		return known.schema, nil
	}
	features, err := c.Features(ctx)
	if err != nil || features.Extras {
		return nil, err
	}
	if now.schema, err = c.learnModels(ctx); err != nil {
		return nil, err
	}
	c.served.Store(now)
	return now.schema, nil
}

func (c *Client) learnModels(ctx context.Context) (*models.Schema, error) {
	file, err := c.Schema(ctx)
	if Code(err) == codes.Unimplemented {
		return nil, nil // XOS before 3.2.5 has no reflection
	} else if err != nil {
		return nil, c.explain(reflectionMethod, nil, err)
	}
	source, err := xospb.NewUtilityClient(c.conn).GetXproto(ctx, &emptypb.Empty{})
	if err != nil && Code(err) != codes.Unimplemented {
		return nil, err
	}
	return models.Learn(file, source.GetXproto())
}

// knownModel returns a model by name, without a call.
func (c *Client) knownModel(name string) *models.Model {
	if known := c.served.Load(); known != nil {
		return known.schema.Named(name)
	}
	return models.Named(name)
}

// filterServed is filter for a model that has no Go type for its list, which is a message of nothing but records.
func (c *Client) filterServed(ctx context.Context, m *models.Model, query *xospb.Query) (records []models.Record, err error) {
	var reply emptypb.Empty
	if err := c.conn.Invoke(ctx, method("Filter", m), query, &reply); err != nil {
		return nil, err
	}
	for wire := reply.ProtoReflect().GetUnknown(); len(wire) > 0; {
		_, _, tagSize := protowire.ConsumeTag(wire) // decoding has checked the tags
		data, size := protowire.ConsumeBytes(wire[tagSize:])
		if size < 0 {
			return nil, &Error{Code: codes.Internal, Message: "the core sent a malformed list of " + m.Name}
		}
		record, err := unpack(m, data)
		if err != nil {
			return nil, err
		}
		records, wire = append(records, record), wire[tagSize+size:]
	}
	return records, nil
}
