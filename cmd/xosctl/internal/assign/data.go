package assign

import (
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/xosync/xosync/models"
	"github.com/xosync/xosync/pkg/records"
	"github.com/xosync/xosync/pkg/yamlfile"
)

// maxDataBytes is the most that Kubernetes stores in a ConfigMap or a Secret.
const maxDataBytes = 1 << 20

var validKey = regexp.MustCompile(`^[-._a-zA-Z0-9]{1,253}$`)

// Data is keys for a ConfigMap or a Secret, with their values not encoded.
type Data map[string]string

// ReadData reads --from-literal and --from-file as kubectl does. A file's bytes are kept exactly.
func ReadData(literals, files []string) (Data, error) {
	data := Data{}
	for _, literal := range literals {
		key, value, ok := strings.Cut(literal, "=")
		if !ok {
			return nil, errors.New("--from-literal takes KEY=VALUE")
		}
		if err := data.add(key, value); err != nil {
			return nil, err
		}
	}
	for _, source := range files {
		if err := data.addPath(source); err != nil {
			return nil, err
		}
	}
	return data, nil
}

func (data Data) add(key, value string) error {
	if !validKey.MatchString(key) || key == "." || strings.HasPrefix(key, "..") {
		return fmt.Errorf("%s cannot be a key; use only letters, digits, '-', '_' and '.' (for a file, write KEY=PATH)", yamlfile.Quote(key))
	}
	if _, repeated := data[key]; repeated {
		return fmt.Errorf("the key %s is given twice", key)
	}
	data[key] = value
	return nil
}

func (data Data) addPath(source string) error {
	key, path, named := strings.Cut(source, "=")
	if _, err := os.Stat(source); err == nil || !named {
		key, path, named = filepath.Base(source), source, false
	}
	if entries, err := os.ReadDir(path); err == nil && !named {
		for _, entry := range entries {
			file := filepath.Join(path, entry.Name())
			if info, err := os.Stat(file); err == nil && info.Mode().IsRegular() {
				if err := data.addPath(file); err != nil {
					return err
				}
			}
		}
		return nil
	}
	content, err := yamlfile.ReadFile(path)
	if err != nil {
		return err
	}
	return data.add(key, string(content))
}

// SetData adds or replaces keys of a ConfigMap or a Secret, encoding a Secret's, and removes others.
func (d *Draft) SetData(data Data, remove []string) error {
	if len(data)+len(remove) == 0 {
		return nil
	}
	m := models.Of(d.Record)
	if m != models.KubernetesConfigMap && m != models.KubernetesSecret {
		return fmt.Errorf("a %s has no keys; those flags are for a configmap or a secret", m)
	}
	stored, ok := records.Data(d.Record)
	if !ok {
		return errors.New("data is not a JSON object of strings, so no key can be changed; replace it whole, with data='{}'")
	}
	original := maps.Clone(stored)
	for _, key := range remove {
		if _, present := stored[key]; !present {
			return fmt.Errorf("there is no key %s to remove", yamlfile.Quote(key))
		}
		delete(stored, key)
	}
	for _, key := range slices.Sorted(maps.Keys(data)) {
		switch stored[key] = data[key]; {
		case m == models.KubernetesSecret:
			stored[key] = base64.StdEncoding.EncodeToString([]byte(data[key]))
		case !utf8.ValidString(data[key]):
			return fmt.Errorf("the value of %s is not text in UTF-8; convert it, or put it in a secret", key)
		}
	}
	size := 0
	for _, value := range stored {
		size += len(records.Plain(d.Record, value))
	}
	if size > maxDataBytes {
		return fmt.Errorf("the values come to %d bytes, and Kubernetes takes at most %d in one object; split them", size, maxDataBytes)
	}
	if !maps.Equal(stored, original) {
		models.Set(d.Record, "data", records.DataValue(stored))
	}
	return nil
}
