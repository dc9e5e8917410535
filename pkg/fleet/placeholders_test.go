package fleet_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/xosync/xosync/pkg/fleet"
)

func TestPlaceholders(t *testing.T) {
	labels := map[string]string{"region": "eu", "example.com/tier": "1", "empty": ""}
	for _, c := range []struct{ cluster, definition, want, fault string }{
		{"paris", "${cluster.name}-${cluster.labels.region}", "paris-eu", ""},
		{"paris", "${cluster.labels.example.com/tier}", "1", ""},
		{"paris", "${cluster.labels.size:-small} ${cluster.labels.empty:-x}.", "small .", ""},
		{"paris", "$${cluster.name} ${cluster.name} $${cluster.other} ${HOME}", "${cluster.name} paris ${cluster.other} ${HOME}", ""},
		{"paris", "${cluster.labels.size}", "", "no label size"},
		{"paris", "a\n${cluster.label.region}", "", "line 2"},
		{"paris", "${cluster.name", "", "line 1"},
		{"a\nkind: Secret", "${cluster.name}", "", "needs a name of letters"},
	} {
		got, err := fleet.Content{Definition: c.definition}.DefinitionFor(c.cluster, labels)
		if c.fault != "" {
			assert.ErrorContains(t, err, c.fault, c.definition)
		} else if assert.NoError(t, err, c.definition) {
			assert.Equal(t, c.want, got)
		}
	}
}
