package recordgraph

import (
	"encoding/json"
	"strings"

	"github.com/xosync/xosync/models"
	"github.com/xosync/xosync/pkg/manifest"
)

// Sensitive reports whether the field of a record that is seen as m can hold a secret value, or a digest of one.
func Sensitive(m *models.Model, f *models.Field) bool {
	switch f.Name {
	case definitionField, "backend_register", "password":
		return true
	case "data":
		return models.KubernetesSecret.Is(m)
	}
	return false
}

// Redact takes the secret values out of a record, in place, so that every field is as Redacted gives it.
func Redact(r models.Record, mask string) {
	for _, f := range models.Of(r).Fields {
		if Sensitive(models.Leaf(r), f) {
			models.Set(r, f.Name, Redacted(r, f, mask))
		}
	}
}

// Redacted returns a field without its secret values. The mask stands for a password, and for each value of a Secret's
// data. A definition keeps its form, as manifest.MaskSecrets describes.
func Redacted(r models.Record, f *models.Field, mask string) models.Value {
	value := models.Get(r, f.Name)
	if value.Text() == "" || !Sensitive(models.Leaf(r), f) {
		return value
	}
	switch f.Name {
	case definitionField:
		return models.Text(manifest.MaskSecrets(value.Text()))
	case "data":
		return models.Text(keysOnly(value.Text(), mask))
	case "backend_register":
		return models.Text(withoutDigest(models.RegisterOf(r)))
	}
	return models.Text(mask)
}

// keysOnly keeps the keys of a Secret. Of text that is no JSON object it keeps nothing.
func keysOnly(data, mask string) string {
	var values map[string]json.RawMessage
	if json.Unmarshal([]byte(data), &values) != nil {
		return mask
	}
	keys := make(map[string]string, len(values))
	for key := range values {
		keys[key] = mask
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(keys) // Neither strings nor a Builder can fail.
	return strings.TrimSpace(text.String())
}

// withoutDigest drops the digest of a record's objects, against which guesses at their secrets could be tested.
func withoutDigest(register models.Register) string {
	if register.Version == 0 {
		return "{}"
	}
	register.Digest = ""
	return register.String()
}
