package models

import (
	"fmt"

	"google.golang.org/protobuf/reflect/protoreflect"
)

// cell is the place of one stored field in a generated message. At most one member is set.
type cell struct {
	text     **string
	flag     **bool
	signed   **int32
	unsigned **uint32
	float    **float32
	time     **float64
}

// Get returns a stored field by its name or relation. It is unset if the model has no such field.
func Get(r Record, field string) Value {
	switch c := cellOf(r, field); {
	case c.text != nil && *c.text != nil:
		return Text(**c.text)
	case c.flag != nil && *c.flag != nil:
		return Flag(**c.flag)
	case c.signed != nil && *c.signed != nil:
		return Number(**c.signed)
	case c.unsigned != nil && *c.unsigned != nil:
		return Number(**c.unsigned)
	case c.float != nil && *c.float != nil:
		return Number(float64(**c.float))
	case c.time != nil && *c.time != nil:
		return Number(**c.time)
	case c == cell{}:
		return getByDescriptor(r, field)
	}
	return Value{}
}

// Set changes a stored field; an unset Value clears it. It panics if the model has no such field.
func Set(r Record, field string, v Value) {
	switch c := cellOf(r, field); {
	case c.text != nil:
		*c.text = fresh(v, v.Text())
	case c.flag != nil:
		*c.flag = fresh(v, v.Flag())
	case c.signed != nil:
		*c.signed = fresh(v, v.Int())
	case c.unsigned != nil:
		*c.unsigned = fresh(v, uint32(v.Number()))
	case c.float != nil:
		*c.float = fresh(v, float32(v.Number()))
	case c.time != nil:
		*c.time = fresh(v, v.Number())
	default:
		setByDescriptor(r, field, v)
	}
}

// fresh gives a value a place of its own, since a shallow copy of the record may share the old one.
func fresh[T string | bool | int32 | uint32 | float32 | float64](v Value, content T) *T {
	if !v.IsSet() {
		return nil
	}
	return new(content)
}

// getByDescriptor is Get for a record that has no generated type.
func getByDescriptor(r Record, field string) Value {
	f := Of(r).Field(field)
	if f == nil {
		return Value{}
	}
	msg := r.ProtoReflect()
	fd := msg.Descriptor().Fields().ByNumber(protoreflect.FieldNumber(f.Number))
	if !msg.Has(fd) {
		return Value{}
	}
	switch v := msg.Get(fd); f.Kind {
	case KindString:
		return Text(v.String())
	case KindBool:
		return Flag(v.Bool())
	case KindUint:
		return Number(uint32(v.Uint()))
	case KindInt, KindLink:
		return Number(v.Int())
	default:
		return Number(v.Float())
	}
}

// setByDescriptor is Set for a record that has no generated type.
func setByDescriptor(r Record, field string, v Value) {
	f := Of(r).Field(field)
	if f == nil {
		panic(fmt.Sprintf("models: %s has no field %q", Of(r), field))
	}
	msg := r.ProtoReflect()
	fd := msg.Descriptor().Fields().ByNumber(protoreflect.FieldNumber(f.Number))
	switch msg.Clear(fd); {
	case !v.IsSet():
	case f.Kind == KindString:
		msg.Set(fd, protoreflect.ValueOfString(v.Text()))
	case f.Kind == KindBool:
		msg.Set(fd, protoreflect.ValueOfBool(v.Flag()))
	case f.Kind == KindUint:
		msg.Set(fd, protoreflect.ValueOfUint32(uint32(v.Number())))
	case fd.Kind() == protoreflect.FloatKind:
		msg.Set(fd, protoreflect.ValueOfFloat32(float32(v.Number())))
	case fd.Kind() == protoreflect.DoubleKind:
		msg.Set(fd, protoreflect.ValueOfFloat64(v.Number()))
	default:
		msg.Set(fd, protoreflect.ValueOfInt32(v.Int()))
	}
}
