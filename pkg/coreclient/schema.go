package coreclient

import (
	"context"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	reflectionpb "google.golang.org/grpc/reflection/grpc_reflection_v1"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"

	"github.com/xosync/xosync/models"
	"github.com/xosync/xosync/proto/xospb"
)

const (
	// reflectionMethod is the only version that the real core has. Its messages are those of v1.
	reflectionMethod  = "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo"
	reflectionTimeout = time.Minute

	reverseSuffix = "_ids"
	// foreignList is the field number under which a record keeps the reverse lists of models that we do not know.
	foreignList protowire.Number = 1999
)

// Schema returns the file that declares the core's models and their service, as the core describes it now.
func (c *Client) Schema(ctx context.Context) (*descriptorpb.FileDescriptorProto, error) {
	ctx, cancel := context.WithTimeout(ctx, reflectionTimeout)
	defer cancel()
	stream, err := c.conn.NewStream(ctx, &reflectionpb.ServerReflection_ServiceDesc.Streams[0], reflectionMethod)
	if err != nil {
		return nil, err
	}
	// A failure to send shows, with its cause, as the failure to receive.
	_ = stream.SendMsg(&reflectionpb.ServerReflectionRequest{
		MessageRequest: &reflectionpb.ServerReflectionRequest_FileContainingSymbol{FileContainingSymbol: xospb.Xos_ServiceDesc.ServiceName},
	})
	reply := &reflectionpb.ServerReflectionResponse{}
	if err := stream.RecvMsg(reply); err != nil {
		return nil, err
	}
	files := reply.GetFileDescriptorResponse().GetFileDescriptorProto()
	if len(files) == 0 {
		return nil, &Error{Code: codes.FailedPrecondition, Message: "it does not describe the service xos.xos"}
	}
	file := &descriptorpb.FileDescriptorProto{}
	return file, proto.Unmarshal(files[0], file)
}

// reverseLists has the names of each model's reverse lists, by the numbers that the core gives them. The real core
// numbers them anew whenever it loads a service's models, for which it restarts, so they hold for one connection.
type reverseLists struct {
	connection int64
	names      map[string]map[protowire.Number]protoreflect.Name
}

// nameReverseLists moves the reverse lists in a reply to the fields that have their names in our schema.
func (c *Client) nameReverseLists(ctx context.Context, reply proto.Message) error {
	for _, r := range recordsOf(reply) {
		if models.Of(r).Served != nil || !mayHoldLists(r) {
			continue
		}
		lists, err := c.reverseListsNow(ctx)
		if err != nil {
			return err
		}
		if names := lists.names[models.Of(r).Name]; names != nil {
			if err := renumber(r, names); err != nil {
				return err
			}
		}
	}
	return nil
}

// recordsOf returns the record that a reply is, or those that it lists.
func recordsOf(reply proto.Message) (records []models.Record) {
	if r, ok := reply.(models.Record); ok {
		return []models.Record{r}
	}
	message := reply.ProtoReflect()
	if items := message.Descriptor().Fields().ByName("items"); items != nil && items.IsList() && items.Message() != nil {
		for i, list := 0, message.Get(items).List(); i < list.Len(); i++ {
			records = append(records, recordsOf(list.Get(i).Message().Interface())...)
		}
	}
	return records
}

func mayHoldLists(r models.Record) bool {
	message := r.ProtoReflect()
	for _, back := range models.Of(r).Backlinks {
		if message.Has(message.Descriptor().Fields().ByNumber(protowire.Number(back.Number))) {
			return true
		}
	}
	return len(message.GetUnknown()) > 0
}

func (c *Client) reverseListsNow(ctx context.Context) (*reverseLists, error) {
	lists := &reverseLists{connection: c.Connection(), names: map[string]map[protowire.Number]protoreflect.Name{}}
	if known := c.reverse.Load(); known != nil && known.connection == lists.connection {
		return known, nil
	}
	features, err := c.Features(ctx)
	if err != nil {
		return nil, err
	}
	var schema *descriptorpb.FileDescriptorProto
	if !features.Extras {
		// Without reflection, our own numbers are the best guess.
		if schema, err = c.Schema(ctx); err != nil && Code(err) != codes.Unimplemented {
			return nil, c.explain(reflectionMethod, nil, err)
		}
	}
	for _, message := range schema.GetMessageType() {
		names := map[protowire.Number]protoreflect.Name{}
		for _, field := range message.Field {
			if strings.HasSuffix(field.GetName(), reverseSuffix) {
				names[protowire.Number(field.GetNumber())] = protoreflect.Name(field.GetName())
			}
		}
		lists.names[message.GetName()] = names
	}
	c.reverse.Store(lists)
	return lists, nil
}

// renumber goes back to the record's wire form, where each list still has the number that the core gave it.
func renumber(r models.Record, names map[protowire.Number]protoreflect.Name) error {
	wire, err := proto.Marshal(r)
	if err != nil {
		return err
	}
	renumbered := make([]byte, 0, len(wire))
	for len(wire) > 0 {
		number, kind, size := protowire.ConsumeField(wire)
		if size < 0 {
			return protowire.ParseError(size)
		}
		_, _, tagSize := protowire.ConsumeTag(wire)
		if name, isList := names[number]; isList {
			number = foreignList
			if ours := r.ProtoReflect().Descriptor().Fields().ByName(name); ours != nil {
				number = ours.Number()
			}
		}
		renumbered, wire = append(protowire.AppendTag(renumbered, number, kind), wire[tagSize:size]...), wire[size:]
	}
	return proto.Unmarshal(renumbered, r)
}
