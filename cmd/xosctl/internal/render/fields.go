package render

import (
	"bytes"
	"encoding/json"
	"io"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/xosync/xosync/models"
	"github.com/xosync/xosync/pkg/recordgraph"
	"github.com/xosync/xosync/pkg/yamlfile"
)

// Hidden stands in the place of a secret value.
const Hidden = "(hidden)"

// Value returns a field as it may be shown.
func Value(r models.Record, field string, showSecrets bool) models.Value {
	if f := models.Of(r).Field(field); f != nil && (!showSecrets || field == "password" && models.Of(r) == models.User) {
		return recordgraph.Redacted(r, f, Hidden)
	}
	return models.Get(r, field)
}

// Scalar returns a value as a YAML node that reads back the same.
func Scalar(f *models.Field, v models.Value) *yaml.Node {
	switch {
	case !v.IsSet():
		return &yaml.Node{Kind: yaml.ScalarNode, Value: "null"}
	case f.Kind == models.KindString:
		return Text(v.Text())
	case f.Kind == models.KindFloat:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: strconv.FormatFloat(v.Number(), 'f', -1, 32)}
	default:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: v.String()}
	}
}

// Text returns a string as a YAML node: plain or as a block where that reads back the same, and else in quotes.
func Text(text string) *yaml.Node {
	n := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text}
	var written bytes.Buffer
	err := WriteYAML(&written, Map(Key("a"), Map(Key("b"), n)))
	root, _ := yamlfile.Document(written.Bytes())
	if read := yamlfile.Lookup(root, "a", "b"); err == nil && read != nil {
		if value, _ := yamlfile.Scalar(read); value == text {
			return n
		}
	}
	n.Style = yaml.DoubleQuotedStyle
	return n
}

// Key returns a YAML node for a word that needs no quotes.
func Key(word string) *yaml.Node { return &yaml.Node{Kind: yaml.ScalarNode, Value: word} }

// Map returns a YAML map of alternating keys and values.
func Map(content ...*yaml.Node) *yaml.Node {
	return &yaml.Node{Kind: yaml.MappingNode, Content: content}
}

// List returns a YAML list.
func List(items ...*yaml.Node) *yaml.Node { return &yaml.Node{Kind: yaml.SequenceNode, Content: items} }

// WriteYAML writes one document.
func WriteYAML(w io.Writer, n *yaml.Node) error {
	encoder := yaml.NewEncoder(w)
	encoder.SetIndent(2)
	if err := encoder.Encode(n); err != nil {
		return err
	}
	return encoder.Close()
}

// stateKey is the one key of JSON and YAML output that is no field.
const stateKey = "state"

// YAML returns every field of the record under its name on the wire, and its state.
func YAML(r models.Record, state models.State, showSecrets bool) *yaml.Node {
	n := Map()
	for _, f := range models.Of(r).Fields {
		n.Content = append(n.Content, Key(f.Name), Scalar(f, Value(r, f.Name, showSecrets)))
	}
	n.Content = append(n.Content, Key(stateKey), Key(string(state)))
	return n
}

// JSON is YAML's counterpart.
func JSON(r models.Record, state models.State, showSecrets bool) json.RawMessage {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	text.WriteString("{")
	for _, f := range models.Of(r).Fields {
		text.WriteString(strconv.Quote(f.Name) + ":")
		if v := Value(r, f.Name, showSecrets); v.IsSet() && f.Kind == models.KindString {
			_ = encoder.Encode(v.Text()) // Neither a string nor a Builder can fail.
		} else {
			text.WriteString(Scalar(f, v).Value)
		}
		text.WriteString(",")
	}
	return json.RawMessage(text.String() + strconv.Quote(stateKey) + ":" + strconv.Quote(string(state)) + "}")
}
