package records

import (
	"cmp"
	"slices"

	"github.com/xosync/xosync/models"
)

// Assume makes the Graph answer as if these records, each of its own model, were stored. It writes nothing.
func (g *Graph) Assume(list ...models.Record) {
	if g.assumed == nil {
		g.assumed = map[models.Key]models.Record{}
	}
	for _, r := range list {
		g.assumed[models.KeyOf(r)] = r
	}
	clear(g.linking)
	clear(g.named)
}

// assumedAs returns an assumed record as the given model, or nil.
func (g *Graph) assumedAs(m *models.Model, id int32) models.Record {
	switch r := g.assumed[models.KeyFor(m, id)]; {
	case r == nil || !models.Leaf(r).Is(m):
		return nil
	case models.Of(r) == m:
		return r
	default:
		return models.As(r, m)
	}
}

// WithAssumed lays all the assumed records of a model over a list that was read from the core directly.
func (g *Graph) WithAssumed(m *models.Model, list []models.Record) []models.Record {
	return g.withAssumed(m, list, func(models.Record) bool { return true })
}

// withAssumed returns a copy of the core's answer, as it would be with the assumed records.
func (g *Graph) withAssumed(m *models.Model, found []models.Record, matches func(models.Record) bool) []models.Record {
	if found = slices.Clone(found); len(g.assumed) == 0 {
		return found
	}
	found = slices.DeleteFunc(found, func(r models.Record) bool { return g.assumed[models.KeyOf(r)] != nil })
	for key := range g.assumed {
		if key.Root != m.Root() {
			continue
		}
		if r := g.assumedAs(m, key.ID); r != nil && matches(r) {
			found = append(found, r)
		}
	}
	slices.SortFunc(found, func(a, b models.Record) int { return cmp.Compare(a.GetId(), b.GetId()) })
	return found
}

func (q question) matches(r models.Record) bool {
	v := models.Get(r, q.field)
	if q.model.Field(q.field).Kind == models.KindString {
		return v.Text() == q.text
	}
	return v.Int() == q.number
}
