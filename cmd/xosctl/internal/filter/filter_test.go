package filter

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/xosync/xosync/models"
)

// FuzzFilter holds that a condition and its negation split the records between them.
func FuzzFilter(f *testing.F) {
	f.Add("name", "web")
	f.Add("enabled", "TRUE")
	f.Add("latitude", "1.50")
	f.Add("name~(", "")
	list := []models.Record{models.New(models.Site, models.Values{"name": models.Text("web"), "enabled": models.Flag(true), "latitude": models.Number(1.5)})}
	f.Fuzz(func(t *testing.T, field, value string) {
		is, err := Parse(models.Site, []string{field + "==" + value}, nil)
		if err != nil || models.Site.Field(field) == nil {
			return
		}
		isNot, err := Parse(models.Site, []string{field + "!=" + value}, nil)
		require.NoError(t, err)
		require.Len(t, append(isNot.Apply(nil, list), is.Apply(nil, list)...), 1)
	})
}
