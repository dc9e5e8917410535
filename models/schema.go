package models

import (
	"slices"

	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/xosync/xosync/models/internal/xproto"
)

// Schema is the models of one core: those of this package, and on a real XOS core those of other services too.
// The nil Schema has this package's alone. A Schema is immutable.
//
// Records of the other models work with every function of this package, but have no Go type of their own.
type Schema struct {
	others []*Model
	links  []*Backlink
}

// Learn returns the schema of a core, from the file that declares its models and from their xproto source, which may be empty.
func Learn(file *descriptorpb.FileDescriptorProto, source string) (*Schema, error) {
	others, links, err := xproto.Learn(all, file, source)
	return &Schema{others, links}, err
}

// Others returns the models that are not this package's, by name.
func (s *Schema) Others() []*Model {
	if s == nil {
		return nil
	}
	return slices.Clone(s.others)
}

// All returns this package's models, and then the others.
func (s *Schema) All() []*Model { return append(All(), s.Others()...) }

// Named returns the model of exactly that name, or nil.
func (s *Schema) Named(name string) *Model {
	if s == nil || len(s.others) == 0 {
		return byName[name]
	}
	return s.others[0].Served.Peers[name]
}

// Backlinks returns the links that can point to a record of m, whichever service declares them.
func (s *Schema) Backlinks(m *Model) []*Backlink {
	links := slices.Clip(m.Backlinks)
	if s == nil || m.Served != nil {
		return links
	}
	for _, link := range s.links {
		if m.Is(link.Field.Target) {
			links = append(links, link)
		}
	}
	return links
}

// served is a record of a model that was learnt from a core.
type served struct {
	*dynamicpb.Message
	model *Model
}

func (r *served) GetId() int32                { return Get(r, "id").Int() }
func (r *served) GetLeafModelName() string    { return Get(r, "leaf_model_name").Text() }
func (r *served) GetCreated() float64         { return Get(r, "created").Number() }
func (r *served) GetUpdated() float64         { return Get(r, "updated").Number() }
func (r *served) GetEnacted() float64         { return Get(r, "enacted").Number() }
func (r *served) GetChangedByPolicy() float64 { return Get(r, "changed_by_policy").Number() }
func (r *served) GetDeleted() bool            { return Get(r, "deleted").Flag() }
func (r *served) GetNoSync() bool             { return Get(r, "no_sync").Flag() }
func (r *served) GetLazyBlocked() bool        { return Get(r, "lazy_blocked").Flag() }
func (r *served) GetWriteProtect() bool       { return Get(r, "write_protect").Flag() }
func (r *served) GetXosManaged() bool         { return Get(r, "xos_managed").Flag() }
func (r *served) GetBackendCode() int32       { return Get(r, "backend_code").Int() }
func (r *served) GetBackendStatus() string    { return Get(r, "backend_status").Text() }
func (r *served) GetBackendHandle() string    { return Get(r, "backend_handle").Text() }
func (r *served) GetBackendNeedDelete() bool  { return Get(r, "backend_need_delete").Flag() }
func (r *served) GetBackendNeedReap() bool    { return Get(r, "backend_need_reap").Flag() }
