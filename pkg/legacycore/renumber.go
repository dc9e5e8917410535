package legacycore

import (
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/descriptorpb"

	"github.com/xosync/xosync/models"
)

// LoadOtherService restarts the core as if another service had loaded its models, which gives every reverse list a new
// field number: often one that another list had before. It returns when the core is back.
func (p *Proxy) LoadOtherService() {
	p.restart(func() { p.shift++ })
}

func (p *Proxy) listShift() int32 {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.shift
}

func shiftSchema(file *descriptorpb.FileDescriptorProto, by int32) {
	for _, message := range file.MessageType {
		for _, field := range message.Field {
			if strings.HasSuffix(field.GetName(), "_ids") {
				field.Number = new(field.GetNumber() + by)
			}
		}
	}
}

// shiftReply turns the reverse lists into unknown fields, which are sent under any number.
func shiftReply(reply proto.Message, by int32) {
	if by == 0 {
		return
	}
	for _, r := range recordsIn(reply) {
		var wire []byte
		message := r.ProtoReflect()
		for _, back := range models.Of(r).Backlinks {
			field := message.Descriptor().Fields().ByNumber(protowire.Number(back.Number))
			for i, ids := 0, message.Get(field).List(); i < ids.Len(); i++ {
				wire = protowire.AppendVarint(protowire.AppendTag(wire, protowire.Number(back.Number+by), protowire.VarintType), uint64(ids.Get(i).Int()))
			}
			message.Clear(field)
		}
		message.SetUnknown(wire)
	}
}
