package assign

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/xosync/xosync/cmd/xosctl/internal/render"
	"github.com/xosync/xosync/models"
	"github.com/xosync/xosync/pkg/manifest"
	"github.com/xosync/xosync/pkg/ops"
	"github.com/xosync/xosync/pkg/records"
	"github.com/xosync/xosync/pkg/yamlfile"
)

// Form is a record as text for an editor: a resource record's manifests, and for any other its fields as YAML.
type Form struct {
	Text []byte

	record models.Record
	fields *yaml.Node
}

// NewForm writes the record out. Secret values are left out unless they are to be shown.
func NewForm(g *records.Graph, r models.Record, showSecrets bool) (*Form, error) {
	if models.Of(r) == models.KubernetesResourceInstance {
		definition := models.Get(r, ops.DefinitionField)
		if render.Value(r, ops.DefinitionField, showSecrets) != definition {
			return nil, errors.New("the manifests may hold secret values; add --show-secrets to open them")
		}
		return &Form{Text: []byte(definition.Text()), record: r}, nil
	}
	form := &Form{record: r, fields: render.Map()}
	for _, f := range render.UserFields(models.Of(r)) {
		value := render.Scalar(f, render.Value(r, f.Name, showSecrets))
		if target := linkTarget(g, r, f); target != nil {
			value = render.Text(records.Name(target))
		}
		if keys, ok := records.Data(r); f.Name == "data" && ok {
			value = render.Map()
			for _, key := range slices.Sorted(maps.Keys(keys)) {
				text := records.Plain(r, keys[key])
				if models.Of(r) == models.KubernetesSecret && !showSecrets || !utf8.ValidString(text) {
					text = render.Hidden
				}
				value.Content = append(value.Content, render.Text(key), render.Text(text))
			}
		}
		form.fields.Content = append(form.fields.Content, render.Key(records.FieldWord(f)), value)
	}
	text := bytes.NewBufferString(fmt.Sprintf("# %s\n# Save to store your changes; an empty file cancels. Links go by name.\n", render.Line(models.Describe(r))))
	if models.Of(r) == models.KubernetesSecret {
		text.WriteString("# Write values in plain text. One that is left as " + render.Hidden + " stays as it is.\n")
	}
	err := render.WriteYAML(text, form.fields)
	form.Text = text.Bytes()
	return form, errors.Join(err, g.Err())
}

func linkTarget(g *records.Graph, r models.Record, f *models.Field) models.Record {
	if f.Kind != models.KindLink {
		return nil
	}
	return g.Follow(r, f.Name)
}

// Plan returns the changes that the edited text makes to the record as it is now. It fails where someone else has
// changed the same field since the form was written.
func (f *Form) Plan(g *records.Graph, edited []byte) (ops.Plan, error) {
	current := g.Get(models.Of(f.record), f.record.GetId())
	if current == nil || current.GetDeleted() {
		return nil, fmt.Errorf("%s has been deleted meanwhile", records.Label(f.record))
	}
	d := Change(g, current)
	fill := f.fillFields
	if f.fields == nil {
		fill = fillDefinition
	}
	if err := fill(d, edited); err != nil {
		return nil, err
	}
	plan := d.Plan()
	for _, field := range plan[len(plan)-1].Fields {
		if models.Get(current, field) != models.Get(f.record, field) {
			return nil, fmt.Errorf("someone else has changed %s meanwhile; edit the record again", field)
		}
	}
	return plan, plan[len(plan)-1].Check(g)
}

func fillDefinition(d *Draft, edited []byte) error {
	if _, err := manifest.Parse(edited); err != nil {
		return err
	}
	text, err := yamlfile.Decode(edited)
	models.Set(d.Record, ops.DefinitionField, models.Text(text))
	return err
}

func (f *Form) fillFields(d *Draft, edited []byte) error {
	root, err := yamlfile.Document(edited)
	if err != nil || root == nil {
		return err
	}
	if !yamlfile.IsMap(root) {
		return yamlfile.Errorf(root.Line, "write the record as FIELD: VALUE lines")
	}
	faults := yamlfile.RepeatedKeys(root)
	for _, e := range yamlfile.Entries(root) {
		var err error
		switch shown := yamlfile.Lookup(f.fields, e.Key); {
		case e.Key == "data" && (yamlfile.IsMap(e.Value) || yamlfile.IsNull(e.Value) && yamlfile.IsMap(shown)):
			err = fillData(d, shown, e.Value)
		case e.Value.Kind != yaml.ScalarNode:
			err = fmt.Errorf("%s must be one value; put text in quotes", yamlfile.Quote(e.Key))
		case shown == nil || shown.Value != e.Value.Value || yamlfile.IsNull(shown) != yamlfile.IsNull(e.Value):
			err = d.Set(e.Key, yamlfile.Text(e.Value))
		}
		if err != nil {
			faults.Addf(e.KeyNode.Line, "%v", err)
		}
	}
	return faults.Err()
}

func fillData(d *Draft, shown, edited *yaml.Node) error {
	if !yamlfile.IsMap(shown) {
		models.Set(d.Record, "data", models.Text("{}"))
	}
	was := map[string]string{}
	for _, e := range yamlfile.Entries(shown) {
		was[e.Key] = e.Value.Value
	}
	data := Data{}
	for _, e := range yamlfile.Entries(edited) {
		old, known := was[e.Key]
		delete(was, e.Key)
		switch text := yamlfile.Text(e.Value); {
		case e.Value.Kind != yaml.ScalarNode:
			return fmt.Errorf("the value of %s must be text; put it in quotes", yamlfile.Quote(e.Key))
		case known && text == old:
		case text == render.Hidden:
			return fmt.Errorf("the key %s is new, so it needs its value written out", yamlfile.Quote(e.Key))
		default:
			if err := data.add(e.Key, text); err != nil {
				return err
			}
		}
	}
	return d.SetData(data, slices.Sorted(maps.Keys(was)))
}
