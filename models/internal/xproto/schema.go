// Package xproto reads XOS's model language into a schema, with the field numbers that XOS's own generator would assign.
//
// It covers the forms that the models of this project use, and refuses any other with its file and line.
package xproto

import "slices"

// Kind is the type of a field's value.
type Kind uint8

// The kinds of value. The zero Kind is that of an unset Value.
const (
	String Kind = iota + 1
	Bool
	Int
	Uint
	Float
	// Time is seconds since the epoch, with microsecond precision.
	Time
	// Link is the id of another record.
	Link
)

// Model describes one kind of record.
type Model struct {
	Name        string
	App         string
	Description string
	// Base is the model whose row and id this one shares. It is nil for a model that derives from XOSBase or from nothing.
	Base *Model
	// Fields are the stored fields, inherited ones included, in order of number.
	Fields []*Field
	// Backlinks are the links that can point to a record of this model, inherited ones included.
	Backlinks []*Backlink
	// Bookkept says that the model derives from XOSBase.
	Bookkept bool
	// Served is nil but for another service's model, which was learnt from a core.
	Served *Served

	byName map[string]*Field
}

// Field describes one stored field.
type Field struct {
	// Name is the name on the wire. That of a link ends in "_id".
	Name   string
	Number int32
	Kind   Kind
	Help   string
	// Owner is the model that declares the field; it is nil for a field of XOSBase.
	Owner *Model

	Default Value
	// MaxLength is the real core's limit in characters, or 0.
	MaxLength int
	Choices   []string
	NotNull   bool
	NotBlank  bool
	Unique    bool
	// UniqueWith names a field with which this one is unique as a pair.
	UniqueWith string

	Feedback    bool
	Bookkeeping bool
	Hidden      bool

	// Relation is a link's name without "_id", Target the model that it points to and Reverse its name from there.
	Relation string
	Target   *Model
	Reverse  string
}

// Backlink is a link seen from its target.
type Backlink struct {
	// Name is the reverse relation's name. The list of ids on the wire is Name + "_ids".
	Name string
	// Number is that list's field number.
	Number int32
	// Field is the link itself; its Owner is the model that points here.
	Field *Field
}

// Field finds a field by its name on the wire, or a link by its relation. It returns nil if there is none.
func (m *Model) Field(name string) *Field { return m.byName[name] }

// Root is the topmost base. Models with one root share their ids.
func (m *Model) Root() *Model {
	for m.Base != nil {
		m = m.Base
	}
	return m
}

// Is reports whether m is other or derives from it.
func (m *Model) Is(other *Model) bool {
	return m != nil && (m == other || m.Base.Is(other))
}

// Plural is the name of the message that lists records of this model.
func (m *Model) Plural() string { return m.Name + "s" }

func (m *Model) String() string { return m.Name }

func (m *Model) index() {
	slices.SortFunc(m.Fields, func(a, b *Field) int { return int(a.Number - b.Number) })
	m.byName = make(map[string]*Field, len(m.Fields))
	for _, f := range m.Fields {
		m.byName[f.Name] = f
		if f.Kind == Link {
			m.byName[f.Relation] = f
		}
	}
}
