package records

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"strings"

	"github.com/xosync/xosync/models"
)

// Data returns the keys of a ConfigMap or a Secret as they are stored, and false if they are no JSON object of strings.
func Data(r models.Record) (map[string]string, bool) {
	var keys map[string]string
	err := json.Unmarshal([]byte(cmp.Or(strings.TrimSpace(models.Get(r, "data").Text()), "{}")), &keys)
	return keys, err == nil && keys != nil
}

// DataValue is Data the other way round.
func DataValue(keys map[string]string) models.Value {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(keys) // Neither strings nor a Builder can fail.
	return models.Text(strings.TrimSpace(text.String()))
}

// Plain returns a value of r's data as a pod sees it: decoded, for a Secret whose value is base64.
func Plain(r models.Record, stored string) string {
	if models.Leaf(r) == models.KubernetesSecret {
		if plain, err := base64.StdEncoding.DecodeString(stored); err == nil {
			return string(plain)
		}
	}
	return stored
}
