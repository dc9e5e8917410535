package ops

import (
	"github.com/xosync/xosync/models"
	"github.com/xosync/xosync/pkg/manifest"
	"github.com/xosync/xosync/pkg/recordgraph"
	"github.com/xosync/xosync/pkg/records"
)

// Situation is what a chart has to know of its record before it is rendered.
type Situation struct {
	// Definition is the one that is stored, or "" if there is no record yet.
	Definition string
	// Namespace is as recordgraph.DefaultNamespace will give it once the resource is applied.
	Namespace string
	// Adopts says that the record will have the option adopt, and Adopted that it has it already.
	Adopts, Adopted bool
}

// Situation goes by the resource's name, service and options, and not by its definition.
func (spec Resource) Situation(g *records.Graph) (s Situation, err error) {
	spec.NameGuessed = false
	change, err := spec.Change(g)
	if err != nil {
		return s, err
	}
	// Options that cannot be read adopt nothing; the record's status reports them.
	after, _ := models.OptionsOf(change.Record, models.Options{})
	s.Namespace, s.Adopts = recordgraph.DefaultNamespace(g.Reader(), change.Record), after.Adopt
	if change.Before != nil {
		before, _ := models.OptionsOf(change.Before, models.Options{})
		s.Definition, s.Adopted = models.Get(change.Before, DefinitionField).Text(), before.Adopt
	}
	return s, g.Err()
}

// countRollback gives a chart's restored definition the next revision, as Helm does, unless only that number differs.
func countRollback(present, after models.Record) {
	stored := models.Get(present, DefinitionField)
	now, _ := manifest.ReleaseOf(stored.Text())
	then, objects := manifest.ReleaseOf(models.Get(after, DefinitionField).Text())
	if now == nil || then == nil {
		return
	}
	if then.Revision = now.Revision; then.Stamp(objects) != stored.Text() {
		then.Revision++
	}
	models.Set(after, DefinitionField, models.Text(then.Stamp(objects)))
}
