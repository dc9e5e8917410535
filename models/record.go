package models

import (
	"fmt"
	"strconv"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/xosync/xosync/proto/xospb"
)

// Record is the message of any model, such as *xospb.KubernetesConfigMap. Its methods are the bookkeeping that all share.
type Record interface {
	proto.Message
	GetId() int32
	GetLeafModelName() string
	GetCreated() float64
	GetUpdated() float64
	GetEnacted() float64
	GetChangedByPolicy() float64
	GetDeleted() bool
	GetNoSync() bool
	GetLazyBlocked() bool
	GetWriteProtect() bool
	GetXosManaged() bool
	GetBackendCode() int32
	GetBackendStatus() string
	GetBackendHandle() string
	GetBackendNeedDelete() bool
	GetBackendNeedReap() bool
}

// Values holds some fields of a record, by name.
type Values map[string]Value

var messageTypes = func() map[*Model]protoreflect.MessageType {
	types := make(map[*Model]protoreflect.MessageType, len(all))
	for _, m := range all {
		t, err := protoregistry.GlobalTypes.FindMessageByName(xospb.File_xos_proto.Package().Append(protoreflect.Name(m.Name)))
		if err != nil {
			panic(fmt.Errorf("%s has no message; run make generate: %w", m, err))
		}
		types[m] = t
	}
	return types
}()

var byMessageType = func() map[protoreflect.MessageType]*Model {
	found := make(map[protoreflect.MessageType]*Model, len(all))
	for m, t := range messageTypes {
		found[t] = m
	}
	return found
}()

// New returns a record of the model with the given fields set and no others.
func New(m *Model, values Values) Record {
	var r Record
	if m.Served != nil {
		r = &served{dynamicpb.NewMessage(m.Served.Message), m}
	} else {
		r = messageTypes[m].New().Interface().(Record)
	}
	for name, v := range values {
		Set(r, name, v)
	}
	return r
}

// Clone returns a copy that can be changed without touching r.
func Clone(r Record) Record {
	if r, ok := r.(*served); ok {
		return &served{proto.CloneOf(r.Message), r.model}
	}
	return proto.Clone(r).(Record)
}

// Of returns the model whose message r is. The record may be of a model derived from that: see Leaf.
func Of(r Record) *Model {
	if m := generatedModel(r); m != nil {
		return m
	}
	if r, ok := r.(*served); ok {
		return r.model
	}
	return byMessageType[r.ProtoReflect().Type()]
}

// Leaf returns the record's most derived model, as far as this schema knows it.
func Leaf(r Record) *Model {
	named := byName
	if r, ok := r.(*served); ok {
		named = r.model.Served.Peers
	}
	if leaf := named[r.GetLeafModelName()]; leaf != nil {
		return leaf
	}
	return Of(r)
}

// As returns a new record of another model of r's family, with the stored fields that both have.
func As(r Record, m *Model) Record {
	out := New(m, nil)
	for _, f := range m.Fields {
		Set(out, f.Name, Get(r, f.Name))
	}
	return out
}

// Name returns what people call the record: its name, a user's e-mail address, or "" if it has neither.
func Name(r Record) string { return Get(r, NameField(Of(r))).Text() }

// NameField returns the field that Name reads, which the model may lack. Another service's model without a name goes by
// the first text in its key.
func NameField(m *Model) string {
	if m == User {
		return "email"
	}
	if m.Served != nil && m.Field("name") == nil {
		for _, field := range m.Served.Key {
			if f := m.Field(field); f != nil && f.Kind == KindString {
				return field
			}
		}
	}
	return "name"
}

// Describe names a record in a message, as in `KubernetesConfigMap "web" (id 3)`. It leaves out an id that only stands
// in for the one that the core has yet to give.
func Describe(r Record) string {
	text := Leaf(r).String()
	if name := Name(r); name != "" {
		text += " " + strconv.Quote(name)
	}
	if r.GetId() >= FirstProposedID {
		return text
	}
	return text + " (id " + strconv.Itoa(int(r.GetId())) + ")"
}

// Key identifies a record, whichever model of its family it is seen as.
type Key struct {
	// Root is the topmost base of the record's model.
	Root *Model
	ID   int32
}

// KeyFor returns the key of the record of m with that id.
func KeyFor(m *Model, id int32) Key { return Key{Root: m.Root(), ID: id} }

// KeyOf returns the record's key.
func KeyOf(r Record) Key { return KeyFor(Of(r), r.GetId()) }

func (k Key) String() string { return fmt.Sprintf("%s (id %d)", k.Root, k.ID) }
