package xproto

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"

	"github.com/xosync/xosync/proto/xospb"
)

// Served is what only a model has that was learnt from a core.
type Served struct {
	Message protoreflect.MessageDescriptor
	// Key has the fields that the model declares for recipes to find its records by. It may be empty.
	Key []string
	// Synced says that a synchronizer is declared for the model.
	Synced bool
	// Peers are all models of the same core, by name.
	Peers map[string]*Model
}

// Learn returns the models in a core's file that are not among the known ones, by name, and the links that they add.
// The known models are not changed. The core's xproto source may be empty, at the cost of keys, defaults and help texts.
func Learn(known []*Model, file *descriptorpb.FileDescriptorProto, source string) ([]*Model, []*Backlink, error) {
	// The messages need none of the imports but for their options, whose types are our own.
	described, err := protodesc.FileOptions{AllowUnresolvable: true}.New(file, &protoregistry.Files{})
	if err != nil {
		return nil, nil, fmt.Errorf("the core's schema is not valid: %w", err)
	}
	l := learner{known: known, peers: map[string]*Model{}, outlines: skim(source), finished: map[*Model]bool{}}
	for _, m := range known {
		l.peers[m.Name] = m
	}
	for i := range described.Messages().Len() {
		// Every model has the bookkeeping of XOSBase, and no list has.
		if message := described.Messages().Get(i); l.peers[string(message.Name())] == nil && message.Fields().ByName("leaf_model_name") != nil {
			m := &Model{Name: string(message.Name()), Bookkept: true, Served: &Served{Message: message, Peers: l.peers}}
			l.learnt, l.peers[m.Name] = append(l.learnt, m), m
		}
	}
	slices.SortFunc(l.learnt, func(a, b *Model) int { return cmp.Compare(a.Name, b.Name) })
	for _, m := range l.learnt {
		l.finish(m)
	}
	for _, m := range l.learnt {
		for base := m.Base; base != nil && m.Backlinks == nil; base = base.Base {
			if base.Served == nil {
				m.Backlinks = slices.Clone(base.Backlinks)
			}
		}
		for _, link := range l.links {
			if m.Is(link.Field.Target) {
				m.Backlinks = append(m.Backlinks, link)
			}
		}
	}
	return l.learnt, l.links, nil
}

type learner struct {
	known, learnt []*Model
	peers         map[string]*Model
	outlines      map[string]outline
	// finished is false for a model whose base is being looked for.
	finished map[*Model]bool
	links    []*Backlink
}

// finish fills a model in, after its base. It reports false for one that is under way, so bases cannot form a circle.
func (l *learner) finish(m *Model) bool {
	if done, begun := l.finished[m]; begun || m.Served == nil {
		return done || m.Served == nil
	}
	l.finished[m] = false
	outline := l.outlines[m.Name]
	m.Description, m.Served.Synced = outline.options["description"], outline.options.flag("sync_implemented", false)
	m.App, _, _ = strings.Cut(proto.GetExtension(m.Served.Message.Options(), xospb.E_ContentTypeId).(string), ".")
	if m.Base = l.baseOf(m); m.Base != nil && m.Base.Served != nil {
		m.Served.Key = slices.Clone(m.Base.Served.Key)
	}
	for i, all := 0, m.Served.Message.Fields(); i < all.Len(); i++ {
		if f := l.inherited(m, all.Get(i)); f != nil {
			m.Fields = append(m.Fields, f)
		} else {
			l.declare(m, all.Get(i), outline)
		}
	}
	m.index()
	l.finished[m] = true
	return true
}

func (l *learner) baseOf(m *Model) *Model {
	if outline, found := l.outlines[m.Name]; found {
		for _, name := range outline.bases {
			if base := l.peers[name]; base != nil && l.finish(base) {
				return base
			}
		}
		return nil
	}
	// Without the source, the fields tell. They are trusted only for the families of services and their instances,
	// whose fields are too many to be shared by chance.
	var best *Model
	for _, base := range slices.Concat(l.known, l.learnt) {
		smaller := base.Served == nil || base.Served.Message.Fields().Len() < m.Served.Message.Fields().Len()
		if !smaller || !l.finish(base) || base.Root() != l.peers["Service"] && base.Root() != l.peers["ServiceInstance"] {
			continue
		}
		if extends(m, base) && (best == nil || len(base.Fields) > len(best.Fields)) {
			best = base
		}
	}
	return best
}

func extends(m, base *Model) bool {
	return !slices.ContainsFunc(base.Fields, func(f *Field) bool {
		same := m.Served.Message.Fields().ByName(protoreflect.Name(f.Name))
		return same == nil || int32(same.Number()) != f.Number
	})
}

// inherited returns the field as the model's base has it, or as XOSBase does, or else nil.
func (l *learner) inherited(m *Model, field protoreflect.FieldDescriptor) *Field {
	f := cmp.Or(m.Base, l.peers["Site"]).Field(string(field.Name()))
	if f == nil || f.Number != int32(field.Number()) || m.Base == nil && f.Owner != nil {
		return nil
	}
	return f
}

var wireKinds = map[protoreflect.Kind]Kind{
	protoreflect.StringKind: String, protoreflect.BoolKind: Bool, protoreflect.Int32Kind: Int, protoreflect.Uint32Kind: Uint,
	protoreflect.FloatKind: Float, protoreflect.DoubleKind: Time,
}

// declare adds one of a model's own fields. It marks none as NotBlank, since a service's Python code may fill any in.
func (l *learner) declare(m *Model, field protoreflect.FieldDescriptor, outline outline) {
	// Only stored fields have presence.
	if !field.HasPresence() || wireKinds[field.Kind()] == 0 {
		return
	}
	option := func(extension protoreflect.ExtensionType) any { return proto.GetExtension(field.Options(), extension) }
	f := &Field{
		Name: string(field.Name()), Number: int32(field.Number()), Kind: wireKinds[field.Kind()], Owner: m,
		MaxLength: int(option(xospb.E_Val).(*xospb.ValRule).GetMaxLength()), Hidden: option(xospb.E_GuiHidden).(bool),
		Feedback: option(xospb.E_FeedbackState).(bool), Bookkeeping: option(xospb.E_BookkeepingState).(bool),
	}
	if key := option(xospb.E_ForeignKey).(*xospb.ForeignKeyRule); l.peers[key.GetModelName()] != nil {
		f.Kind, f.Relation, f.Target, f.Reverse = Link, strings.TrimSuffix(f.Name, "_id"), l.peers[key.GetModelName()], key.GetReverseFieldName()
		l.links = append(l.links, &Backlink{Name: f.Reverse, Field: f})
	}
	declared, found := outline.fields[cmp.Or(f.Relation, f.Name)]
	if found && f.Kind == Time && declared["content_type"] != "date" {
		f.Kind = Float
	}
	if text, found := declared["default"]; found && text != "None" {
		f.Default, _ = f.Parse(text) // one that is Python stays unknown
	}
	f.Help, f.NotNull = declared["help_text"], declared["modifier"] == "required"
	m.Fields = append(m.Fields, f)

	var keys []string
	if other, found := declared["tosca_key_one_of"]; found {
		keys = []string{other, other + "_id", f.Name}
	} else if declared.flag("tosca_key", false) {
		keys = []string{f.Name}
	}
	for _, name := range keys {
		if m.Served.Message.Fields().ByName(protoreflect.Name(name)) != nil && !slices.Contains(m.Served.Key, name) {
			m.Served.Key = append(m.Served.Key, name)
		}
	}
}
