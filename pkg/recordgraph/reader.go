package recordgraph

import (
	"slices"
	"strings"

	"github.com/xosync/xosync/models"
)

// Reader finds records. It returns each as its most derived model, and lists in order of id. One whose reads can fail
// returns nothing and keeps the error, which its owner checks before it acts on an answer.
type Reader interface {
	ChildReader
	// Parent returns the live or deleted record that a link of r points to, or nil.
	Parent(r models.Record, link *models.Field) models.Record
	// Find returns the live and deleted records of a model, or of one derived from it, that match.
	Find(m *models.Model, match Match) []models.Record
}

// ChildReader is the part of a Reader that Delete needs.
type ChildReader interface {
	// Children returns the records whose link points to r. While r is live, it may leave out deleted ones.
	Children(r models.Record, link *models.Field) []models.Record
}

// Match selects records. The zero Match selects all.
type Match struct {
	// Name, unless empty, is the record's whole name.
	Name string
	// Field, unless empty, must contain Text.
	Field, Text string
}

// Holds reports whether the record matches.
func (m Match) Holds(r models.Record) bool {
	return (m.Name == "" || models.Name(r) == m.Name) && (m.Field == "" || strings.Contains(models.Get(r, m.Field).Text(), m.Text))
}

// follow returns the record at the end of a chain of links from r, or nil where r is nil or the chain breaks.
func follow(from Reader, r models.Record, links ...string) models.Record {
	for _, name := range links {
		if r == nil || models.Get(r, name).Int() == 0 {
			return nil
		}
		r = from.Parent(r, models.Of(r).Field(name))
	}
	return r
}

// members returns the records of a model whose link points to r, as far as they count for it.
func members(from Reader, r models.Record, m *models.Model, link string) []models.Record {
	return slices.DeleteFunc(countingFor(r, from.Children(r, m.Field(link))), func(child models.Record) bool { return !models.Leaf(child).Is(m) })
}

// countingFor returns the live records of a list, and the deleted ones too if r is deleted: they go in order.
func countingFor(r models.Record, list []models.Record) []models.Record {
	return slices.DeleteFunc(slices.Clone(list), func(other models.Record) bool { return other.GetDeleted() && !r.GetDeleted() })
}

// distinct leaves out nil and repeated records.
func distinct(list []models.Record) []models.Record {
	seen := map[models.Key]bool{}
	return slices.DeleteFunc(list, func(r models.Record) (again bool) {
		if r == nil {
			return true
		}
		again, seen[models.KeyOf(r)] = seen[models.KeyOf(r)], true
		return again
	})
}
