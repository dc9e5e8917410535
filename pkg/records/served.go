package records

import (
	"errors"
	"slices"
	"strings"

	"github.com/xosync/xosync/models"
	"github.com/xosync/xosync/pkg/recordgraph"
)

// Models returns the models of the core, with those of other services.
func (g *Graph) Models() *models.Schema {
	if g.err != nil {
		return nil
	}
	schema, err := g.core.Models(g.ctx)
	g.err = err
	return schema
}

// ParseModel is the function ParseModel for every model that the core serves. It asks only about a word that may be none of our own.
func (g *Graph) ParseModel(word string) (*models.Model, error) {
	m, unknown := ParseModel(word)
	// A word with a capital that is only a short name of ours, such as Port, may be another model's exact name.
	if unknown == nil && (strings.EqualFold(word, m.Name) || word == strings.ToLower(word)) {
		return m, nil
	}
	schema, err := g.core.Models(g.ctx)
	if err != nil {
		return nil, errors.Join(unknown, err)
	}
	return parseModel(word, schema)
}

// WholeSnapshot is Snapshot with the records of other services' models.
func (g *Graph) WholeSnapshot() *recordgraph.Graph {
	all := slices.Clone(g.Snapshot().Records())
	for _, m := range g.Models().Others() {
		all = append(all, g.All(m)...)
	}
	return recordgraph.New(all)
}

// Backlinks makes a deletion take along the records of other services, as the real core does.
func (r reader) Backlinks(record models.Record) []*models.Backlink {
	schema := r.g.Models()
	if leaf := schema.Named(record.GetLeafModelName()); leaf != nil {
		return schema.Backlinks(leaf)
	}
	return schema.Backlinks(models.Of(record))
}

// servedKey is Key for another service's model: the fields that it declares as its key, else its name and its
// parents, else its links, else all that can be set. A name goes first.
func servedKey(m *models.Model) (key []string) {
	own := func(keep func(*models.Field) bool) (names []string) {
		for _, f := range m.Fields {
			if f.Owner != nil && Settable(f) && keep(f) {
				names = append(names, f.Name)
			}
		}
		return names
	}
	for _, key = range [][]string{
		slices.Clone(m.Served.Key),
		own(func(f *models.Field) bool {
			parent := f.Kind == models.KindLink && f.NotNull && (f.Owner.Served != nil || f.Relation == "owner")
			return m.Field("name") != nil && (f.Name == "name" || parent)
		}),
		own(func(f *models.Field) bool { return f.Kind == models.KindLink }),
		own(func(*models.Field) bool { return true }),
		{"id"},
	} {
		if len(key) > 0 {
			break
		}
	}
	if i := slices.Index(key, models.NameField(m)); i > 0 {
		key[0], key[i] = key[i], key[0]
	}
	return key
}

// KeyName returns the first field of a model's Key, which names a record and must be given. It is "" for another
// service's model whose records are known by links or numbers, of which any may be given.
func KeyName(m *models.Model) string {
	if first := Key(m)[0]; m.Served == nil || first == models.NameField(m) {
		return first
	}
	return ""
}
