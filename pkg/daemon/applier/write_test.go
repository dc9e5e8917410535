package applier

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
)

func TestTheServersParserReadsAnApplyAsItWasMeant(t *testing.T) {
	// With no indentation, each of these starts a line, where YAML gives it a meaning unless it is quoted.
	texts := map[string]any{}
	for _, text := range []string{"---", "...", "%YAML 1.1", "# no comment", "- item", "? key", `{"`, "two\nlines", "\u0085\u2028\ufeff", "no", ""} {
		texts[text] = text
	}
	sent := map[string]any{
		"texts": texts, "empty": map[string]any{}, "none": []any{},
		"list": []any{int64(-1), -0.5, nil, true, "---", []any{int64(-2)}, map[string]any{"name": "a"}},
	}
	data, err := encode(&unstructured.Unstructured{Object: sent})
	require.NoError(t, err)

	read := map[string]any{}
	require.NoError(t, yaml.Unmarshal(data, &read))
	assert.Equal(t, sent, read)
	assert.Equal(t, 4, strings.Count(string(data), "{\n")+strings.Count(string(data), "{}"), "no brace has tokens after it on its line")
}
