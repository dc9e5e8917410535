package records

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/xosync/xosync/models"
)

func TestModelNames(t *testing.T) {
	for _, m := range models.All() {
		for _, word := range append(ShortNames(m), m.Name, m.Plural(), ModelWord(m), ModelWord(m)+"S") {
			found, err := ParseModel(word)
			require.NoError(t, err)
			require.Equal(t, m, found, word)
		}
	}
}
