package records

import (
	"slices"

	"google.golang.org/grpc/codes"

	"github.com/xosync/xosync/models"
	"github.com/xosync/xosync/pkg/coreclient"
	"github.com/xosync/xosync/pkg/recordgraph"
	"github.com/xosync/xosync/proto/xospb"
)

// Reader returns the Graph as recordgraph reads it.
func (g *Graph) Reader() recordgraph.Witness { return reader{g} }

type reader struct{ g *Graph }

func (r reader) Parent(record models.Record, link *models.Field) models.Record {
	if parent := r.g.Follow(record, link.Name); parent != nil {
		return r.g.Leaf(parent)
	}
	return nil
}

func (r reader) Children(record models.Record, link *models.Field) []models.Record {
	return r.g.leaves(r.g.Linking(link, record))
}

func (r reader) Find(m *models.Model, match recordgraph.Match) []models.Record {
	var found []models.Record
	switch {
	case match.Name != "":
		found = r.g.Named(m, match.Name)
	case match.Field != "":
		found = r.g.containing(m, match.Field, match.Text)
	default:
		found = r.g.All(m)
	}
	return r.g.leaves(slices.DeleteFunc(found, func(record models.Record) bool { return !match.Holds(record) }))
}

func (r reader) Presence() []models.Presence {
	g := r.g
	if !g.heard && g.err == nil {
		g.heard = true
		g.presence, g.err = g.core.Presence(g.ctx)
	}
	return g.presence
}

// containing returns at least the records whose field contains the text.
func (g *Graph) containing(m *models.Model, field, text string) []models.Record {
	if g.err != nil || g.inBulk(m) {
		return g.All(m)
	}
	condition := coreclient.Equal(field, text)
	condition.Operator = xospb.QueryElement_CONTAINS
	found := g.where(m, condition)
	if coreclient.Code(g.err) != codes.PermissionDenied {
		return found
	}
	// A read-only account may not search a field that can hold secrets, but may read it without them.
	g.err = nil
	return g.All(m)
}

// Namespace returns the namespace of those of the record's objects that name none, or "".
func (g *Graph) Namespace(r models.Record) string {
	return recordgraph.DefaultNamespace(g.Reader(), g.Leaf(r))
}

// Namespaces returns every namespace that the record is known to have objects in.
func (g *Graph) Namespaces(r models.Record) []string {
	names, _ := recordgraph.Namespaces(g.Reader(), g.Leaf(r))
	return names
}

// Cluster returns the name of the record's KubernetesService, or "".
func (g *Graph) Cluster(r models.Record) string {
	if cluster := recordgraph.Cluster(g.Reader(), g.Leaf(r)); cluster != nil {
		return models.Name(cluster)
	}
	return ""
}
