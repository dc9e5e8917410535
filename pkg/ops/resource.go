package ops

import (
	"cmp"
	"errors"
	"fmt"
	"maps"

	"github.com/xosync/xosync/models"
	"github.com/xosync/xosync/pkg/manifest"
	"github.com/xosync/xosync/pkg/recordgraph"
	"github.com/xosync/xosync/pkg/records"
)

// DefinitionField is the field that holds the manifests.
const DefinitionField = "resource_definition"

// Resource is what a resource record should hold.
type Resource struct {
	Name string
	// NameGuessed says that the user did not choose the name, so a namesake may be another application.
	NameGuessed bool
	// Service names the KubernetesService. It may be empty where the core has only one.
	Service    string
	Definition string
	// Options, unless nil, edits the options that the record has already.
	Options func(*models.Options)
}

// Apply stores each resource as a record. Options that a resource does not edit stay as they are.
func Apply(resources ...Resource) Operation { return each(resources, Resource.Change) }

// Remove deletes the record of each resource, where there is one.
func Remove(resources ...Resource) Operation { return each(resources, Resource.removal) }

func each(resources []Resource, one func(Resource, *records.Graph) (Change, error)) Operation {
	return func(g *records.Graph) (plan Plan, err error) {
		for _, spec := range resources {
			change, err := one(spec, g)
			if err != nil {
				return nil, err
			}
			plan = append(plan, change)
		}
		return plan, nil
	}
}

// findResource returns the live resource record of that name, or nil, and the KubernetesService that it belongs under.
func findResource(g *records.Graph, name, service string) (record, owner models.Record, err error) {
	if name == "" {
		return nil, nil, errors.New("the record needs a name; give one with --name")
	}
	if owner, err = g.Only(models.KubernetesService, service, "--service"); err != nil {
		return nil, nil, err
	}
	var found []models.Record
	for _, r := range records.Live(g.Named(models.KubernetesResourceInstance, name)) {
		if recordgraph.ClusterID(g.Reader(), r) == owner.GetId() {
			found = append(found, r)
		}
	}
	switch len(found) {
	case 0:
		return nil, owner, g.Err()
	case 1:
		return found[0], owner, nil
	default:
		return nil, nil, fmt.Errorf("the name %q is ambiguous: %d resource records of %s have it; rename one with `xosctl set resource %s name=NEW`",
			name, len(found), models.Name(owner), records.ByID(found[1]))
	}
}

// Change returns the change that makes the record hold the resource, for an Operation that does more than Apply.
func (spec Resource) Change(g *records.Graph) (Change, error) {
	before, owner, err := findResource(g, spec.Name, spec.Service)
	if err != nil {
		return Change{}, err
	}
	after := models.New(models.KubernetesResourceInstance, models.Values{"name": models.Text(spec.Name), "owner": models.Number(owner.GetId())})
	if before != nil {
		after = models.Clone(before)
	}
	models.Set(after, DefinitionField, models.Text(spec.Definition))
	if spec.Options != nil {
		if err := models.EditOptions(after, spec.Options); err != nil {
			return Change{}, err
		}
	}
	if before != nil && spec.NameGuessed {
		err = checkSame(before, after)
	}
	change := Edit(before, after)
	if change.applies = true; change.Action == Changed && SourceOf(before) != "" {
		change.Note = "the next sync of " + SourceOf(before) + " undoes this"
	}
	return change, err
}

func (spec Resource) removal(g *records.Graph) (Change, error) {
	found, _, err := findResource(g, spec.Name, spec.Service)
	if found == nil {
		absent := models.New(models.KubernetesResourceInstance, models.Values{"name": models.Text(spec.Name)})
		return Change{Action: Absent, Record: absent}, err
	}
	if spec.NameGuessed {
		_, err = spec.Change(g)
	}
	return Removal(found), err
}

// checkSame refuses to take a record that was found by a guessed name for what may be another application, or a second
// copy of it. Replacing one deploy.yaml by another would prune all that the first one runs.
func checkSame(stored, given models.Record) error {
	const cure = "say which record is meant with --name"
	// Options that cannot be read name no namespace.
	was, _ := models.OptionsOf(stored, models.Options{})
	is, _ := models.OptionsOf(given, models.Options{})
	if namespace := cmp.Or(was.Namespace, "default"); namespace != cmp.Or(is.Namespace, "default") {
		return fmt.Errorf("the record %q is for the namespace %s, not %s; %s", models.Name(stored), namespace, cmp.Or(is.Namespace, "default"), cure)
	}
	held := identities(models.Get(stored, DefinitionField).Text())
	for object := range identities(models.Get(given, DefinitionField).Text()) {
		if held[object] {
			return nil
		}
	}
	if len(held) == 0 {
		return nil
	}
	return fmt.Errorf("the record %q holds none of these objects, so it may be another application; %s", models.Name(stored), cure)
}

func identities(definition string) map[[3]string]bool {
	// A definition that cannot be read holds nothing that could be recognised.
	docs, _ := manifest.Parse([]byte(definition))
	set := map[[3]string]bool{}
	for _, object := range manifest.Objects(docs) {
		set[[3]string{object.GetKind(), object.GetNamespace(), object.GetName()}] = true
	}
	// Applications that share a Namespace may each declare it, so it counts only where there is nothing else.
	others := maps.Clone(set)
	if maps.DeleteFunc(others, func(object [3]string, _ bool) bool { return object[0] == "Namespace" }); len(others) > 0 {
		return others
	}
	return set
}
