package render

import (
	"bytes"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/xosync/xosync/models"
	"github.com/xosync/xosync/pkg/yamlfile"
)

func TestTablesAlignDespiteColorsAndWideLetters(t *testing.T) {
	var out strings.Builder
	s := Screen{Writer: &out, Color: true}
	s.Table([][]string{{"NAME", "STATE", "WHY"}, {"東京都", s.State(models.StateOK), ""}, {"e\u0301", s.State(models.StateFailed), "why"}})
	require.Equal(t, "NAME     STATE    WHY\n東京都   OK\ne\u0301        Failed   why\n", sgr.ReplaceAllString(out.String(), ""))
}

func TestTextCannotSteerTheTerminal(t *testing.T) {
	require.Equal(t, `\x1b[2J a\rb \u202e\u009b`, Line("\x1b[2J\na\rb\t\u202e\u009b"))
}

func TestInvalidDataOfASecretIsHiddenWhole(t *testing.T) {
	for _, data := range []string{"canary", `["canary"]`, `{"key": ["canary"]}`, `{"key": "canary"`} {
		r := models.New(models.KubernetesSecret, models.Values{"data": models.Text(data)})
		require.NotContains(t, string(JSON(r, models.StateOK, false))+Sheet{}.Text(r), "canary")
	}
}

// FuzzText holds that export and edit read back exactly the text that they wrote.
func FuzzText(f *testing.F) {
	for _, seed := range []string{"", "no", "1.10", "null", " a\nb", "\n\na", "a \nb\n\n", "\ta\n", "a\r\nb", "---\n...\n", "é\u2028\u0085\ufeff", "# a"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if !utf8.ValidString(text) {
			return
		}
		var file bytes.Buffer
		require.NoError(t, WriteYAML(&file, Map(Key("a"), Map(Key("b"), Map(Key("c"), Text(text), Key("d"), Key("e"))))))
		root, err := yamlfile.Document(file.Bytes())
		require.NoError(t, err)
		require.Equal(t, text, yamlfile.Text(yamlfile.Lookup(root, "a", "b", "c")))
	})
}
