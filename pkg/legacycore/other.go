package legacycore

import (
	"cmp"
	_ "embed"
	"slices"
	"strings"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/xosync/xosync/models"
	"github.com/xosync/xosync/proto/xospb"
)

//go:embed other.xproto
var otherSource string

// otherMessages are what the real core's generator makes of otherSource.
func otherMessages() []*descriptorpb.DescriptorProto {
	type field = descriptorpb.FieldDescriptorProto
	scalar := func(name string, kind descriptorpb.FieldDescriptorProto_Type) *field {
		return &field{Name: &name, Type: &kind, Options: &descriptorpb.FieldOptions{}}
	}
	text := func(name string, limit int32) *field {
		f := scalar(name, descriptorpb.FieldDescriptorProto_TYPE_STRING)
		proto.SetExtension(f.Options, xospb.E_Val, &xospb.ValRule{MaxLength: limit})
		return f
	}
	link := func(name, target, reverse string) *field {
		f := scalar(name+"_id", descriptorpb.FieldDescriptorProto_TYPE_INT32)
		proto.SetExtension(f.Options, xospb.E_ForeignKey, &xospb.ForeignKeyRule{ModelName: target, ReverseFieldName: reverse})
		return f
	}
	message := func(name string, base *models.Model, own ...*field) *descriptorpb.DescriptorProto {
		m := &descriptorpb.DescriptorProto{Name: &name, Options: &descriptorpb.MessageOptions{}}
		proto.SetExtension(m.Options, xospb.E_ContentTypeId, "garden."+strings.ToLower(name))
		like := cmp.Or(base, models.Site)
		for _, f := range protodesc.ToDescriptorProto(models.New(like, nil).ProtoReflect().Descriptor()).Field {
			if stored := like.Field(f.GetName()); stored != nil && (base != nil || stored.Owner == nil) {
				m.Field = append(m.Field, f)
			}
		}
		level := m.Field[len(m.Field)-1].GetNumber()/100 + 1
		for i, f := range own {
			f.Number, m.Field = new(100*level+int32(i)+1), append(m.Field, f)
		}
		for i, f := range m.Field {
			f.OneofIndex, f.Proto3Optional = new(int32(i)), nil
			m.OneofDecl = append(m.OneofDecl, &descriptorpb.OneofDescriptorProto{Name: new(f.GetName() + "_present")})
		}
		return m
	}
	blossom := text("blossom", 0)
	proto.SetExtension(blossom.Options, xospb.E_FeedbackState, true)
	return []*descriptorpb.DescriptorProto{
		message("GardenService", models.Service, text("motto", 20)),
		message("Colour", nil, text("name", 30), scalar("hue", descriptorpb.FieldDescriptorProto_TYPE_DOUBLE), link("favourite_of", "Plant", "favourites")),
		message("Plant", models.ServiceInstance, scalar("height", descriptorpb.FieldDescriptorProto_TYPE_INT32), link("colour", "Colour", "plants"), text("password", 30), blossom),
		message("Seed", nil, text("batch", 0), scalar("sown", descriptorpb.FieldDescriptorProto_TYPE_BOOL)),
		message("Hose", nil, link("source", "Service", "hoses"), link("plant", "ServiceInstance", "hoses"), link("slice", "Slice", "hoses"),
			scalar("litres", descriptorpb.FieldDescriptorProto_TYPE_UINT32)),
	}
}

// otherService keeps the records of other.xproto in memory. A derived record has its base's row in the backend too.
// It filters by equality alone, and reaps at once.
type otherService struct {
	schema *models.Schema

	mu      sync.Mutex
	records []models.Record
	lastID  int32
}

func newOtherService() (*otherService, error) {
	file := protodesc.ToFileDescriptorProto(xospb.File_xos_proto)
	file.MessageType = append(file.MessageType, otherMessages()...)
	schema, err := models.Learn(file, otherSource)
	return &otherService{schema: schema}, err
}

// serve answers the call if it is for one of the service's models. A nil service has none.
func (o *otherService) serve(c *call, stream grpc.ServerStream) (served bool, err error) {
	verb, name := splitName(c.method)
	if o == nil || models.Named(name) != nil || o.schema.Named(name) == nil {
		return false, nil
	}
	m := o.schema.Named(name)
	request := map[string]proto.Message{"List": &emptypb.Empty{}, "Filter": &xospb.Query{}, "Get": &xospb.ID{}, "Delete": &xospb.ID{}}[verb]
	if request == nil {
		request = models.New(m, nil)
	}
	if err := stream.RecvMsg(request); err != nil {
		return true, err
	}
	if c.invoke(xospb.Utility_AuthenticatedNoOp_FullMethodName, nil, &emptypb.Empty{}, &emptypb.Empty{}) != nil {
		return true, c.refusal()
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	reply, err := o.answer(c, verb, m, request)
	if err != nil {
		return true, err
	}
	return true, stream.SendMsg(reply)
}

func (o *otherService) answer(c *call, verb string, m *models.Model, request proto.Message) (proto.Message, error) {
	identified, ok := request.(interface{ GetId() int32 })
	if !ok {
		query, _ := request.(*xospb.Query)
		return o.list(m, query)
	}
	if verb == "Create" {
		return o.create(c, request.(models.Record))
	}
	r := o.find(models.KeyFor(m, identified.GetId()))
	switch {
	case r == nil && verb == "Delete":
		return nil, exception("%s matching query does not exist.", m)
	case r == nil:
		return nil, envelope(codes.NotFound, "XOSNotFound", "not found")
	case verb == "Update":
		proto.Merge(r, request)
		models.Set(r, "updated", models.Number(models.Seconds(time.Now())))
	case verb == "Delete":
		if o.cascade(models.KeyOf(r)); m.Base == nil {
			return &emptypb.Empty{}, nil
		}
		return &emptypb.Empty{}, c.invoke("/xos.xos/Delete"+m.Base.Name, nil, request, &emptypb.Empty{})
	}
	return r, nil
}

func (o *otherService) find(key models.Key) models.Record {
	for _, r := range o.records {
		if models.KeyOf(r) == key {
			return r
		}
	}
	return nil
}

func (o *otherService) list(m *models.Model, query *xospb.Query) (proto.Message, error) {
	var wire []byte
	for _, r := range o.records {
		if models.Of(r) != m || query.GetKind() == xospb.Query_SYNCHRONIZER_DELETED_OBJECTS || slices.ContainsFunc(query.GetElements(), func(e *xospb.QueryElement) bool {
			return models.Get(r, e.Name).Text() != e.GetSValue() || models.Get(r, e.Name).Int() != e.GetIValue()
		}) {
			continue
		}
		item, err := proto.Marshal(r)
		if err != nil {
			return nil, err
		}
		wire = protowire.AppendBytes(protowire.AppendTag(wire, 1, protowire.BytesType), item)
	}
	reply := &emptypb.Empty{}
	reply.ProtoReflect().SetUnknown(wire)
	return reply, nil
}

func (o *otherService) create(c *call, r models.Record) (proto.Message, error) {
	m, now := models.Of(r), models.Number(models.Seconds(time.Now()))
	o.lastID++
	id := o.lastID
	if m.Base != nil {
		row := models.New(m.Base, nil)
		if err := c.invoke("/xos.xos/Create"+m.Base.Name, nil, models.As(r, m.Base), row); err != nil {
			return nil, err
		}
		id = row.GetId()
	}
	for _, f := range m.Fields {
		if !models.Get(r, f.Name).IsSet() {
			models.Set(r, f.Name, f.Default)
		}
	}
	for field, v := range (models.Values{"id": models.Number(id), "created": now, "updated": now, "leaf_model_name": models.Text(m.Name)}) {
		models.Set(r, field, v)
	}
	o.records = append(o.records, r)
	return r, nil
}

// cascade removes a record, and those of this service that link to it.
func (o *otherService) cascade(key models.Key) {
	o.records = slices.DeleteFunc(o.records, func(r models.Record) bool { return models.KeyOf(r) == key })
	for _, r := range slices.Clone(o.records) {
		if o.find(models.KeyOf(r)) != nil && slices.ContainsFunc(models.Of(r).Fields, func(f *models.Field) bool {
			return f.Target != nil && models.KeyFor(f.Target, models.Get(r, f.Name).Int()) == key
		}) {
			o.cascade(models.KeyOf(r))
		}
	}
}

// amend adds the service's part to the reply of any other call.
func (o *otherService) amend(reply proto.Message) {
	if o == nil {
		return
	}
	if source, ok := reply.(*xospb.XProtos); ok {
		source.Xproto += otherSource
	}
	if !strings.HasPrefix(string(reply.ProtoReflect().Descriptor().Name()), "Service") {
		return
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, base := range recordsIn(reply) {
		if r := o.find(models.KeyOf(base)); r != nil {
			models.Set(base, "leaf_model_name", models.Text(r.GetLeafModelName()))
		}
	}
}
