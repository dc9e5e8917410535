// Package assign turns what a user types, in a command line or an editor, into changes to a record.
//
// Links are given by name, and an image that has no record yet gets one. No error holds a text value.
package assign

import (
	_ "crypto/sha256" // for the digests in image references
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/distribution/reference"

	"github.com/xosync/xosync/models"
	"github.com/xosync/xosync/pkg/ops"
	"github.com/xosync/xosync/pkg/records"
)

// Draft is a record that is being made or changed.
type Draft struct {
	// Record has the assignments so far.
	Record models.Record

	graph  *records.Graph
	scope  records.Scope
	before models.Record
	// extra creates the records that pending links point to.
	extra   ops.Plan
	pending map[string]int
}

// New starts a new record. Links are looked up in the scope first.
func New(g *records.Graph, m *models.Model, scope records.Scope) *Draft {
	return &Draft{Record: models.New(m, nil), graph: g, scope: scope, pending: map[string]int{}}
}

// Change starts an edit. Links are looked up near the record first.
func Change(g *records.Graph, r models.Record) *Draft {
	d := New(g, models.Of(r), records.Scope{Namespace: g.Namespace(r), Service: g.Cluster(r)})
	d.before, d.Record = r, models.Clone(r)
	return d
}

// Assign takes FIELD=VALUE arguments.
func (d *Draft) Assign(assignments []string) error {
	var faults []error
	for i, assignment := range assignments {
		if field, text, ok := strings.Cut(assignment, "="); ok {
			faults = append(faults, d.Set(field, text))
		} else {
			faults = append(faults, fmt.Errorf("argument %d after the name is not FIELD=VALUE; put a value with spaces in quotes", i+1))
		}
	}
	return errors.Join(faults...)
}

// Set gives a field the value that the text stands for. Empty text clears a link.
func (d *Draft) Set(field, text string) error {
	f, err := records.ParseField(models.Of(d.Record), field)
	switch {
	case err != nil:
		return err
	case !records.Settable(f):
		return fmt.Errorf("%s is kept by the core or the synchronizer, and cannot be set", f.Name)
	case text == "" && (f.NotBlank || f.Name == "name"):
		return fmt.Errorf("%s cannot be empty", field)
	case !utf8.ValidString(text):
		return fmt.Errorf("%s must be text in UTF-8", field)
	case text != "" && len(f.Choices) > 0 && !slices.Contains(f.Choices, text):
		return fmt.Errorf("%s must be one of %s", field, strings.Join(f.Choices, ", "))
	case f.Kind == models.KindLink && (field != f.Name || text == ""):
		return d.link(f, text)
	}
	v, err := f.Parse(text)
	if err == nil {
		models.Set(d.Record, f.Name, v)
	}
	return err
}

func (d *Draft) link(f *models.Field, name string) error {
	delete(d.pending, f.Name)
	if name == "" {
		models.Set(d.Record, f.Name, models.Number(0))
		return nil
	}
	target, err := d.find(f.Target, name)
	if _, missing := errors.AsType[*records.NotFoundError](err); missing && f.Target == models.Image && !strings.HasPrefix(name, "id:") {
		image, err := imageValues(name)
		if err == nil {
			d.linkToNew(f.Name, models.New(models.Image, image))
		}
		return err
	}
	if err != nil {
		return err
	}
	if target.GetDeleted() {
		return fmt.Errorf("%s is being deleted, so nothing can link to it", records.Label(target))
	}
	models.Set(d.Record, f.Name, models.Number(target.GetId()))
	return nil
}

// find looks in the draft's namespace, then in its cluster, then anywhere. What is mounted must be in the namespace.
func (d *Draft) find(m *models.Model, name string) (r models.Record, err error) {
	if m == models.Image {
		// An image's name without a tag means no tag, not any.
		images := slices.DeleteFunc(records.Live(d.graph.Named(m, name)), func(r models.Record) bool { return records.Name(r) != name })
		if len(images) > 0 {
			return images[0], nil
		}
		if !strings.Contains(name, ":") {
			return nil, &records.NotFoundError{}
		}
	}
	for _, scope := range []records.Scope{d.scope, {Service: d.scope.Service}, {}} {
		r, err = d.graph.Find(m, name, scope)
		_, missing := errors.AsType[*records.NotFoundError](err)
		if !missing || m.Is(models.KubernetesData) || m == models.KubernetesServiceInstance {
			break
		}
	}
	if err == nil && m == models.Image && r.GetDeleted() {
		return nil, &records.NotFoundError{}
	}
	return r, err
}

func (d *Draft) linkToNew(field string, target models.Record) {
	d.pending[field], d.extra = len(d.extra), append(d.extra, ops.Edit(nil, target))
}

// imageValues returns the fields of the Image for a reference. One with a digest is kept whole as the name.
func imageValues(text string) (models.Values, error) {
	ref, err := reference.ParseNormalizedNamed(text)
	if err != nil {
		return nil, fmt.Errorf("%q is not the name of an image: %w", text, err)
	}
	values := models.Values{"name": models.Text(text), "kind": models.Text("container")}
	if tagged, ok := ref.(reference.Tagged); ok && !strings.Contains(text, "@") {
		values["name"], values["tag"] = models.Text(strings.TrimSuffix(text, ":"+tagged.Tag())), models.Text(tagged.Tag())
	}
	return values, nil
}

// Plan returns the changes: those that create what the record links to, and then its own.
func (d *Draft) Plan() ops.Plan {
	change := ops.Edit(d.before, d.Record)
	change.Links = d.pending
	for field := range d.pending {
		if d.before != nil {
			change.Action, change.Fields = ops.Changed, append(change.Fields, field)
		}
	}
	return append(slices.Clone(d.extra), change)
}
