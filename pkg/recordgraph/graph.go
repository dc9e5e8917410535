package recordgraph

import (
	"cmp"
	"slices"

	"github.com/xosync/xosync/models"
)

// Graph is a Reader over a fixed set of records. It is built in time linear in them, is immutable, and is safe for
// concurrent use.
type Graph struct {
	records  []models.Record
	byKey    map[models.Key]models.Record
	byModel  map[*models.Model][]models.Record
	byName   map[string][]models.Record
	children map[reference][]models.Record
}

type reference struct {
	link   *models.Field
	target int32
}

// New builds the graph. A record that is given as several models of its family is kept as the most derived,
// so the lists of all of models.All may be passed together.
func New(records []models.Record) *Graph {
	g := &Graph{
		byKey: make(map[models.Key]models.Record, len(records)), byModel: map[*models.Model][]models.Record{},
		byName: make(map[string][]models.Record, len(records)), children: map[reference][]models.Record{},
	}
	for _, r := range records {
		if known := g.byKey[models.KeyOf(r)]; known == nil || models.Of(r).Is(models.Of(known)) {
			g.byKey[models.KeyOf(r)] = r
		}
	}
	for _, r := range g.byKey {
		g.records = append(g.records, r)
	}
	slices.SortFunc(g.records, func(a, b models.Record) int {
		return cmp.Or(cmp.Compare(a.GetId(), b.GetId()), cmp.Compare(models.Of(a).Name, models.Of(b).Name))
	})
	own := map[*models.Model][]models.Record{}
	for _, r := range g.records {
		own[models.Of(r)] = append(own[models.Of(r)], r)
		g.byName[models.Name(r)] = append(g.byName[models.Name(r)], r)
		for m := models.Leaf(r); m != nil; m = m.Base {
			g.byModel[m] = append(g.byModel[m], r)
		}
		for _, link := range linksOf(r) {
			to := reference{link, models.Get(r, link.Name).Int()}
			g.children[to] = append(g.children[to], r)
		}
	}
	others := slices.DeleteFunc(g.records, func(r models.Record) bool { return models.Of(r).Served == nil })
	slices.SortStableFunc(others, func(a, b models.Record) int { return cmp.Compare(models.Of(a).Name, models.Of(b).Name) })
	g.records = make([]models.Record, 0, len(g.byKey))
	for _, m := range models.All() {
		g.records = append(g.records, own[m]...)
	}
	g.records = append(g.records, others...)
	return g
}

// Parent implements Reader.
func (g *Graph) Parent(r models.Record, link *models.Field) models.Record {
	return g.byKey[models.KeyFor(link.Target, models.Get(r, link.Name).Int())]
}

// Children implements Reader. Like the other lists, its result must not be changed.
func (g *Graph) Children(r models.Record, link *models.Field) []models.Record {
	return g.children[reference{link, r.GetId()}]
}

// Find implements Reader.
func (g *Graph) Find(m *models.Model, match Match) (found []models.Record) {
	candidates := g.byModel[m]
	if match.Name != "" {
		candidates = g.byName[match.Name]
	}
	for _, r := range candidates {
		if models.Leaf(r).Is(m) && match.Holds(r) {
			found = append(found, r)
		}
	}
	return found
}

// Records returns every record once, in order of model and id.
func (g *Graph) Records() []models.Record { return g.records }

// Get returns the record with that key, or nil.
func (g *Graph) Get(key models.Key) models.Record { return g.byKey[key] }

// Needs returns what the record with that key depends on directly.
func (g *Graph) Needs(key models.Key) (edges []Edge) {
	if r := g.byKey[key]; r != nil {
		edges, _ = Needs(g, r)
	}
	return edges
}

// NeededBy returns what depends on the record with that key directly.
func (g *Graph) NeededBy(key models.Key) []Edge {
	if r := g.byKey[key]; r != nil {
		return NeededBy(g, r)
	}
	return nil
}

// Missing names what the record with that key depends on but the graph lacks.
func (g *Graph) Missing(key models.Key) (missing []string) {
	if r := g.byKey[key]; r != nil {
		_, missing = Needs(g, r)
	}
	return missing
}
