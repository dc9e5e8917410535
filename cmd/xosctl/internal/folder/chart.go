package folder

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/xosync/xosync/cmd/xosctl/internal/chart"
	"github.com/xosync/xosync/pkg/yamlfile"
)

// chartSettings gives each setting that is about a chart the place of its value.
func chartSettings(s *chart.Settings) map[string]any {
	return map[string]any{
		"chart": &s.Path, "repo": &s.Repo, "version": &s.Version, "plain_http": &s.PlainHTTP,
		"values": &s.Values.JSON, "values_files": &s.Values.Files,
		"kube_version": &s.KubeVersion, "api_versions": &s.APIVersions, "no_lookup": &s.NoLookup,
		"create_namespace": &s.CreateNamespace, "skip_crds": &s.SkipCRDs, "skip_schema_validation": &s.SkipSchema,
	}
}

var chartKeys = slices.Sorted(maps.Keys(chartSettings(&chart.Settings{})))

func chartSetting(entry yamlfile.Entry, value any, s *chart.Settings) error {
	text, err := json.Marshal(value)
	switch place := chartSettings(s)[entry.Key].(type) {
	case *string:
		// As it is written, since the version 1.10 is not the number 1.1.
		if *place = yamlfile.Text(entry.Value); *place == "" {
			return fmt.Errorf("%s must be text", entry.Key)
		}
	case *bool:
		if json.Unmarshal(text, place) != nil {
			return fmt.Errorf("%s must be true or false", entry.Key)
		}
	case *[]string:
		switch {
		case entry.Key != "values" && json.Unmarshal(text, place) != nil:
			return fmt.Errorf("%s must be a list of names", entry.Key)
		case entry.Key == "values" && !yamlfile.IsMap(entry.Value):
			return errors.New("values must be a map; name files with values_files")
		case entry.Key == "values":
			*place = []string{string(text)}
		}
	}
	return err
}

// anchor makes the settings' paths start from the subfolder, which is itself the chart unless they name another.
func anchor(dir string, s *chart.Settings) {
	within := func(path string) string {
		if filepath.IsAbs(path) {
			return path
		}
		return filepath.Join(dir, path)
	}
	for i, file := range s.Values.Files {
		s.Values.Files[i] = within(file)
	}
	path := within(cmp.Or(s.Path, "."))
	if _, err := os.Stat(path); s.Path == "" || s.Repo == "" && (err == nil || !s.IsRemote()) {
		s.Path = path
	}
}
