package recordgraph

import (
	"slices"

	"github.com/xosync/xosync/models"
)

// Deletion is what becomes of other records when some are deleted.
type Deletion struct {
	// Taken are the live records that go too, each after one that it links to.
	Taken []models.Record
	// Cleared are the links that records which stay lose.
	Cleared []Reference
}

// Reference is a link of a record.
type Reference struct {
	Record models.Record
	Link   *models.Field
}

// Weak reports whether a link is cleared when its target is deleted. Any other link takes its record along.
// The removal of a user, or of an image that is only a default, must not remove workloads.
//
// The real core follows every link, so its clients have to clear these before they delete.
func Weak(link *models.Field) bool {
	return link.Owner == models.Slice && (link.Relation == "creator" || link.Relation == "default_image")
}

// backlinks asks a reader that knows other services' models too.
func backlinks(from ChildReader, r models.Record) []*models.Backlink {
	if wider, ok := from.(interface {
		Backlinks(models.Record) []*models.Backlink
	}); ok {
		return wider.Backlinks(r)
	}
	return models.Leaf(r).Backlinks
}

// Delete returns what the deletion of the records does to the others.
func Delete(from ChildReader, roots ...models.Record) (d Deletion) {
	queue := slices.Clone(roots)
	goes := make(map[models.Key]bool, len(roots))
	for _, r := range roots {
		goes[models.KeyOf(r)] = true
	}
	for i := 0; i < len(queue); i++ {
		for _, back := range backlinks(from, queue[i]) {
			for _, child := range from.Children(queue[i], back.Field) {
				if key := models.KeyOf(child); Weak(back.Field) {
					d.Cleared = append(d.Cleared, Reference{child, back.Field})
				} else if !child.GetDeleted() && !goes[key] {
					goes[key], queue = true, append(queue, child)
				}
			}
		}
	}
	d.Taken = queue[len(roots):]
	d.Cleared = slices.DeleteFunc(d.Cleared, func(ref Reference) bool { return goes[models.KeyOf(ref.Record)] })
	return d
}
