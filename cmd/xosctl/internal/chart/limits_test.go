package chart

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"text/template"

	"github.com/Masterminds/sprig/v3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func release(t *testing.T, source, values string) (Result, error) {
	dir := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(dir, "templates"), 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(dir, File), []byte("{apiVersion: v2, name: shop, version: 1.0.0}"), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "templates", "a.yaml"), []byte(source), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "values.yaml"), []byte(values), 0o600))
	c, err := Open(t.Context(), Location{Path: dir})
	require.NoError(t, err)
	return c.Release(t.Context(), Request{Name: "shop", Namespace: "shop", Warn: func(string) {}})
}

func TestATemplateCannotAskForAnyAmountOfText(t *testing.T) {
	for _, source := range []string{
		`{{ repeat 9000000000 "x" }}`, `{{ repeat 99999 "\n" | indent 99999 }}`, `{{ nindent 9000000000 "" }}`,
		`{{ randAlphaNum 9000000000 }}`, `{{ randBytes 9000000000 }}`,
		`{{ repeat 99999 "x" | replace "x" (repeat 99999 "y") }}`, `{{ until 99999 | join (repeat 99999 "y") }}`,
		`{{ range 33 }}#{{ repeat 1048576 "x" }}{{ end }}`,
	} {
		_, err := release(t, source, "")
		assert.ErrorContains(t, err, "the limit of 32 MiB", source)
	}
	_, err := release(t, `{{ define "a" }}{{ include "a" . }}{{ end }}{{ include "a" . }}`, "")
	require.ErrorContains(t, err, "nested reference name: a")
	assert.Less(t, len(err.Error()), 5000)
}

func TestATemplateCannotCountForEver(t *testing.T) {
	for _, source := range []string{
		`{{ until 9000000000 }}`, `{{ until -9000000000 }}`, `{{ untilStep 9000000000000000000 -9000000000000000000 -3 }}`,
		`{{ range until 4000 }}{{ $row := untilStep 0 8000 2 }}{{ end }}`,
		`{{ $none := untilStep 9000000000 0 1 }}{{ until 10000001 }}`,
	} {
		_, err := release(t, source, "")
		assert.ErrorContains(t, err, "templates/a.yaml", source)
		assert.ErrorContains(t, err, "the limit of 10000000 numbers", source)
	}
}

func TestAChartReadsTheSameHoweverItIsSaved(t *testing.T) {
	const source = "apiVersion: v1\nkind: A\nmetadata: {name: a}\ntext: |\n  a\n  b\n---\napiVersion: v1\nkind: {{ .Values.kind }}\nmetadata: {name: b}\n"
	for name, save := range map[string]func(string) string{
		"CRLF":   strings.NewReplacer("\n", "\r\n").Replace,
		"CR":     strings.NewReplacer("\n", "\r").Replace,
		"UTF-16": func(text string) string { return "\xff\xfe" + strings.Join(strings.Split(text, ""), "\x00") + "\x00" },
	} {
		result, err := release(t, save(source), save("kind: A\n---\nkind: B\n"))
		require.NoError(t, err, name)
		assert.Contains(t, result.Definition, "text: |\n  a\n  b\n", name)
		assert.Contains(t, result.Definition, "kind: B", name)
	}
}

func TestBoundedFunctionsGiveWhatHelmsDo(t *testing.T) {
	const source = `{{ repeat 2 "ab" }} {{ replace "" "-" "ab" }} {{ replace "a" "" "aba" }} {{ list 1 "b" nil | join "," }} {{ join "," "a" }}
{{ join "," nil }} {{ indent 2 "a\nb" }} {{ nindent 0 "a" }} {{ randAlpha 5 | len }} {{ randBytes 3 | len }}
{{ until 3 }} {{ until 0 | toJson }} {{ until -2 }} {{ untilStep 1 8 3 }} {{ untilStep 8 1 -3 }} {{ untilStep 1 8 0 }} {{ untilStep 8 1 1 }}`
	var want, got strings.Builder
	require.NoError(t, template.Must(template.New("").Funcs(sprig.TxtFuncMap()).Parse(source)).Execute(&want, nil))
	require.NoError(t, template.Must(template.New("").Funcs(sprig.TxtFuncMap()).Funcs(boundedFuncs()).Parse(source)).Execute(&got, nil))
	assert.Equal(t, want.String(), got.String())
}

func TestAnAnswerPastTheLimitIsNotRead(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", strconv.Itoa(maxDownload+1))
	}))
	t.Cleanup(server.Close)
	for _, l := range []Location{{Path: "shop", Repo: server.URL}, {Path: server.URL + "/shop.tgz"}} {
		_, err := Open(t.Context(), l)
		assert.ErrorContains(t, err, "larger than the limit of 100 MiB", l.Path)
	}
}
