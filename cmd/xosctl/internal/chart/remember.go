package chart

import (
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/xosync/xosync/pkg/manifest"
)

const masked = "=***"

var (
	plainKey  = regexp.MustCompile(`^[-_/.a-zA-Z0-9]+$`)
	secretKey = regexp.MustCompile(`(?i)pass|pwd|secret|token|credential|(api|access|private|licen[sc]e)[-_]?key`)
	// slight is what holds too little to be a secret by itself, such as a count, a port or a switch.
	slight = regexp.MustCompile(`^(\d{0,3}|true|false)$`)
)

// remember lists the values for the record. A template can turn a password into a hash, or leave it unused, so the
// burden of proof is on showing: a value is shown only if it is slight or the objects show it anyway, and never if it
// came from an encrypted file, has a key like a password's, or is in a Secret.
func (v Values) remember(objects []object) (shown, secret []string) {
	var open, hidden strings.Builder
	for _, o := range objects {
		if o.GetKind() != crdKind {
			sortText(o.Object, &open, &hidden)
		}
	}
	isSecret := func(key, text string) bool {
		switch {
		case text == "" || text == "true" || text == "false":
			return false
		case v.secrets[text] || secretKey.MatchString(key):
			return true
		}
		return !slight.MatchString(text) && (strings.Contains(hidden.String(), text) || !strings.Contains(open.String(), text))
	}
	add := func(path, key string, value any) {
		hide := false
		eachScalar(key, value, func(key, text string) { hide = hide || isSecret(key, text) })
		line := strings.TrimPrefix(path+"="+compactJSON(value), "=")
		if hide {
			secret, line = append(secret, line), path+masked
		}
		shown = append(shown, line)
	}
	if len(v.data) > 0 {
		eachLeaf("", "", v.data, add)
	}
	return shown, secret
}

// eachLeaf descends as far as --set-json can name the way, which is through maps with plain keys.
func eachLeaf(path, key string, value any, visit func(path, key string, value any)) {
	fields, _ := value.(table)
	keys := slices.Sorted(maps.Keys(fields))
	if len(keys) == 0 || slices.ContainsFunc(keys, func(key string) bool { return !plainKey.MatchString(key) }) {
		visit(path, key, value)
		return
	}
	for _, key := range keys {
		eachLeaf(strings.TrimPrefix(path+"."+strings.ReplaceAll(key, ".", `\.`), "."), key, fields[key], visit)
	}
}

// eachScalar visits every scalar but null, with the nearest key above it.
func eachScalar(key string, value any, visit func(key, text string)) {
	switch v := value.(type) {
	case nil:
	case table:
		for key, inner := range v {
			eachScalar(key, inner, visit)
		}
	case []any:
		for _, inner := range v {
			eachScalar(key, inner, visit)
		}
	case float64:
		visit(key, strconv.FormatFloat(v, 'f', -1, 64))
	default:
		visit(key, fmt.Sprint(v))
	}
}

// sortText writes the text of Secrets, wherever they are embedded, to hidden, and all other text to open.
func sortText(value any, open, hidden *strings.Builder) {
	switch v := value.(type) {
	case table:
		for key, inner := range v {
			if key != "stringData" && (key != "data" || v["kind"] != "Secret") {
				sortText(inner, open, hidden)
				continue
			}
			eachScalar(key, inner, func(_, text string) {
				decoded, _ := base64.StdEncoding.DecodeString(text) // What is not base64 counts as it is.
				hidden.WriteString(text + "\x00" + string(decoded) + "\x00")
			})
		}
	case []any:
		for _, inner := range v {
			sortText(inner, open, hidden)
		}
	default:
		eachScalar("", v, func(_, text string) { open.WriteString(text + "\x00") })
	}
}

// remembered is the reverse of remember. What was secret stays so.
func remembered(r *manifest.Release) (Values, error) {
	v := Values{data: table{}, secrets: map[string]bool{}}
	shown := slices.DeleteFunc(slices.Clone(r.Values), func(line string) bool { return strings.HasSuffix(line, masked) })
	if len(shown)+len(r.SecretValues) != len(r.Values) {
		return v, errors.New("the record's secret values are hidden from this account")
	}
	set := func(lines []string) error {
		for _, line := range lines {
			if setJSON(line, v.data) != nil {
				return errors.New("the values in the record's definition have been edited, and cannot be read")
			}
		}
		return nil
	}
	if err := set(r.SecretValues); err != nil {
		return v, err
	}
	eachScalar("", v.data, func(_, text string) { v.secrets[text] = true })
	return v, set(shown)
}

// Unmasked returns a release's values, with the secret ones in full if it has them.
func Unmasked(r *manifest.Release) []string {
	values, secrets := append([]string{}, r.Values...), r.SecretValues
	for i, line := range values {
		if strings.HasSuffix(line, masked) && len(secrets) > 0 {
			values[i], secrets = secrets[0], secrets[1:]
		}
	}
	return values
}
